"""`sample` and `logpdf` against NumPy, `mkl_random` and SciPy."""

import functools

import numpy as np
from scipy import stats

import fastmc as fm
from fastmc.bench.case import numpy_rng

from . import mkl_peers
from .contest import contest, ratios, table, verdict
from .peer_process import PeerContender

GOAL_FAMILIES = [
    (fm.Normal(), "standard_normal", ()),
    (fm.Exponential(), "standard_exponential", ()),
    *((fm.Gamma(a, rate=1), "standard_gamma", (a,)) for a in (0.3, 2.5, 100)),
    *((fm.Beta(a, b), "beta", (a, b)) for a, b in [(0.5, 0.5), (4, 8)]),
    *((fm.Poisson(rate), "poisson", (rate,)) for rate in (0.5, 4, 100, 1e6)),
    *((fm.Binomial(n, p), "binomial", (n, p)) for n, p in [(1, 0.5), (100, 0.3), (10**10, 0.3)]),
]


def _has_mean_of(dist):
    return lambda x: np.all(abs(x.mean(axis=0) - dist.mean()) < 6 * dist.std() / len(x) ** 0.5)


def _against_numpy_and_mkl(dist, method, parameters, n):
    contenders = {
        "fastmc": lambda: dist.sample(n, rng=1, workers=1),
        "NumPy": functools.partial(getattr(numpy_rng(), method), *parameters, size=n),
    }
    if max(parameters, default=0) < 2**31:  # its counts have 32 bits
        ways = {"standard_normal": ["ICDF", "BoxMuller"], "poisson": ["POISNORM", "PTPE"]}
        for way in ways.get(method, [None]):
            contenders[f"MKL {way}"] = PeerContender(
                mkl_peers.create_sampler, method, parameters, n, way
            )
    times = contest(str(dist), n, contenders, _has_mean_of(dist)).nanoseconds
    ours, numpy, *mkl = times.values()
    level = [f"{min(mkl):.2f}", verdict(min(mkl) / ours, 1)] if mkl else ["missing", ""]
    return [f"`{dist}`", f"{n:,}", f"{ours:.2f}", f"{numpy:.2f}", verdict(numpy / ours, 4), *level]


def sample():
    rows = [_against_numpy_and_mkl(*family, 10**6) for family in GOAL_FAMILIES]
    for n in 10**5, 10**7:
        rows += [_against_numpy_and_mkl(*GOAL_FAMILIES[i], n) for i in (0, 1, 3, 8)]
    header = ["Work", "Draws", "fastmc, ns", "NumPy, ns", "Ratio", "`mkl_random`, ns", "Ratio"]
    return table(header, rows)


def poisson_fit():
    """Pearson's test, on the counts that are expected twenty times at least."""
    n, rows = 5 * 10**7, []
    for rate in 4, 100, 10**6:
        draws = {"fastmc": functools.partial(fm.Poisson(rate).sample, n, rng=1)}
        draws["NumPy"] = functools.partial(numpy_rng().poisson, rate, n)
        for way in "POISNORM", "PTPE":
            draws[f"MKL's {way}"] = PeerContender(
                mkl_peers.create_sampler, "poisson", (rate,), n, way
            )
        rows.append([f"{rate:,}"])
        for draw in draws.values():
            seen = np.bincount(draw().astype(np.intp))
            due = n * stats.poisson.pmf(np.arange(len(seen)), rate)
            seen, due = seen[due > 20], due[due > 20]
            rows[-1].append(f"{stats.chi2.sf(np.sum((seen - due) ** 2 / due), len(due)):.2g}")
    return table(["Rate", *draws], rows)


def sample_others():
    n, rng = 10**6, numpy_rng()
    each, cov = rng.uniform(0.5, 50, 1000), np.eye(10) + 0.5

    def compare(work, dist, peer):
        size = n // np.size(dist.median())
        contenders = {
            "fastmc": lambda: dist.sample(size, rng=1, workers=1),
            "Peer": lambda: peer(size),
        }
        middle = dist.median()
        share = dist.cdf(middle) if np.any(dist.step) else 0.5
        return contest(work, n, contenders, lambda x: abs(np.mean((x <= middle) - share)) < 0.003)

    def numpys(dist, method, *parameters, work=None):
        draw = getattr(rng, method)
        return work or f"`{dist}`", dist, lambda n: draw(*parameters, (n, *dist.draw_shape))

    cases = [
        numpys(fm.LogNormal(0, 1), "lognormal", 0, 1),
        numpys(fm.StudentT(5), "standard_t", 5),
        numpys(fm.Cauchy(), "standard_cauchy"),
        numpys(fm.NegativeBinomial(3, 0.2), "negative_binomial", 3, 0.2),
        (
            "`BetaBinomial(50, 2, 3)`",
            fm.BetaBinomial(50, 2, 3),
            lambda n: rng.binomial(50, rng.beta(2, 3, n)),
        ),
        (
            "`MultivariateNormal`, d = 10",
            fm.MultivariateNormal(np.zeros(10), cov),
            lambda n: rng.multivariate_normal(np.zeros(10), cov, n, method="cholesky"),
        ),
        (
            "`Normal().truncate(45)`, against SciPy",
            fm.Normal().truncate(45),
            lambda n: stats.truncnorm.rvs(45, np.inf, size=n, random_state=rng),
        ),
        numpys(fm.Normal(each, each), "normal", each, each, work="1,000 normals"),
        numpys(fm.Gamma(each, scale=1), "standard_gamma", each, work="1,000 gammas"),
        numpys(fm.Beta(each, 3), "beta", each, 3, work="1,000 betas"),
        numpys(fm.Poisson(each), "poisson", each, work="1,000 Poissons"),
        numpys(fm.Binomial(100, each / 60), "binomial", 100, each / 60, work="1,000 binomials"),
    ]
    return ratios([compare(*case) for case in cases], 2, "value")


def logpdf():
    def compare(dist, peer):
        x = dist.sample(10**6, rng=1)
        contenders = {"fastmc": lambda: dist.logpdf(x), "SciPy": lambda: peer(x)}
        exact = peer(x)
        return contest(f"`{dist}`", len(x), contenders, lambda logs: np.allclose(logs, exact))

    cases = [
        (fm.Normal(1, 2), stats.norm(1, 2).logpdf),
        (fm.Gamma(3, scale=2), stats.gamma(3, scale=2).logpdf),
        (fm.StudentT(4), stats.t(4).logpdf),
        (fm.Poisson(7), stats.poisson(7).logpmf),
        (fm.Binomial(100, 0.3), stats.binom(100, 0.3).logpmf),
        (fm.BetaBinomial(50, 2, 3), stats.betabinom(50, 2, 3).logpmf),
    ]
    return ratios([compare(*case) for case in cases], 2, "value")
