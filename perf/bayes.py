"""Posteriors against SciPy's quadrature and UNU.RAN, and shrinkage against its optimiser."""

import math
import tracemalloc
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy import integrate, optimize, special
from scipy.stats import sampling

import fastmc as fm
from fastmc.bench.case import numpy_rng
from fastmc.bench.timing import race

from .contest import contest, geometric_mean, ratios, table, verdict

MASS, DRAWS, GROUPS = 0.95, 10**6, 200_000


class Model(NamedTuple):
    name: str
    log_likelihood: Any
    args: tuple
    prior: Any
    log_prior: Any  # for the peer, written out
    limits: tuple[float, float]  # that the peer is told

    def posterior(self):
        return fm.bayes.posterior(self.log_likelihood, self.prior, args=self.args)

    def density(self):
        """Returns it scaled to a height of 1, and its mode."""

        def log_density(x):
            return self.log_likelihood(x, *self.args) + self.log_prior(x)

        best = optimize.minimize_scalar(
            lambda x: -log_density(x), bounds=self.limits, options={"xatol": 1e-10}
        )
        return (lambda x: math.exp(log_density(x) + best.fun)), best.x


def _logistic(slope, x, y):
    return np.sum(y * slope * x - np.log1p(np.exp(slope * x)))


def _models():
    rng = numpy_rng()
    counts, noisy = rng.poisson(25, 23).astype(float), 3 + rng.standard_cauchy(200)
    x = rng.normal(size=1000)
    y = (rng.random(1000) < special.expit(0.8 * x)).astype(float)
    inside = 1e-12, 1 - 1e-12
    return [
        Model(
            "6 of 10",
            lambda p: 6 * math.log(p) + 4 * math.log(1 - p),
            (),
            fm.Uniform(),
            lambda p: 0.0,
            inside,
        ),
        Model(
            "a rate from 23 counts",
            lambda r, k: np.sum(k * math.log(r) - r),
            (counts,),
            fm.Gamma(9, rate=0.6),
            lambda r: 8 * math.log(r) - 0.6 * r,
            (1, 100),
        ),
        Model(
            "a Cauchy's centre, 200 data",
            lambda m, d: -np.sum(np.log1p((d - m) ** 2)),
            (noisy,),
            fm.Normal(0, 10),
            lambda m: -m * m / 200,
            (0, 6),
        ),
        Model(
            "a logistic slope, 1,000 data",
            _logistic,
            (x, y),
            fm.Normal(0, 5),
            lambda b: -b * b / 50,
            (-1, 3),
        ),
    ]


def _by_quad(model):
    (density, mode), (low, high) = model.density(), model.limits

    def area(f, a, b):
        return integrate.quad(f, a, b, points=[mode] if a < mode < b else None)[0]

    total = area(density, low, high)
    mean = area(lambda x: x * density(x), low, high) / total
    variance = area(lambda x: (x - mean) ** 2 * density(x), low, high) / total
    sd = math.sqrt(variance)
    near = max(low, mean - 5 * sd), min(high, mean + 5 * sd)

    def quantile(q):
        return optimize.brentq(lambda x: area(density, low, x) / total - q, *near, xtol=1e-10)

    def ends(level):
        return [optimize.brentq(lambda x: density(x) - level, mode, end) for end in near]

    level = optimize.brentq(lambda t: area(density, *ends(t)) / total - MASS, 0.02, 0.5, xtol=1e-10)
    interval = quantile((1 - MASS) / 2), quantile((1 + MASS) / 2)
    figures = {"mean": mean, "std": sd, "median": quantile(0.5), "mode": mode}
    return figures | {"interval": interval, "hdr": [ends(level)]}


def posterior():
    def compare(model):
        expected = _by_quad(model)
        contenders = {
            "fastmc": lambda: model.posterior().summary(MASS),
            "quad": lambda: _by_quad(model),
        }

        def is_right(figures):
            return all(np.allclose(figures[key], expected[key], 1e-6) for key in expected)

        return contest(model.name, 1, contenders, is_right)

    contests = [compare(model) for model in _models()]
    rows = [
        [c.work, *(f"{t / 1e6:.2f}" for t in c.nanoseconds.values()), verdict(c.ratio, 10)]
        for c in contests
    ]
    header = ["Work", "fastmc, ms", "`quad` and `brentq`, ms", "Ratio"]
    return f"{table(header, rows)}\n\nGeometric mean: {verdict(geometric_mean(contests), 10)}."


def posterior_draws():
    def compare(model):
        ours, (density, mode) = model.posterior(), model.density()
        domain = tuple(ours.ppf([1e-12, 1 - 1e-12]))
        peers = {
            "polynomial": sampling.NumericalInversePolynomial(
                SimpleNamespace(pdf=density), center=mode, domain=domain, random_state=numpy_rng()
            ),
            "Hermite": sampling.NumericalInverseHermite(
                ours, domain=domain, random_state=numpy_rng()
            ),
        }
        contenders = {"fastmc": lambda: ours.sample(DRAWS, rng=1, workers=1)}
        contenders |= {name: lambda peer=peer: peer.rvs(DRAWS) for name, peer in peers.items()}
        allowed = 5 * ours.std() / math.sqrt(DRAWS)
        return contest(
            model.name, DRAWS, contenders, lambda x: abs(x.mean() - ours.mean()) < allowed
        )

    return ratios([compare(model) for model in _models()], 2, "draw")


def _groups(count, most_trials):
    rng = numpy_rng()
    trials = rng.integers(1, most_trials + 1, count).astype(float)
    return rng.binomial(trials.astype(int), rng.beta(20, 60, count)).astype(float), trials


def _by_optimiser(x, n):
    y = n - x

    def loss(logs):
        a, b = np.exp(logs)
        value = special.betaln(x + a, y + b).mean() - special.betaln(a, b)
        shared = special.digamma(a + b) - special.digamma(n + (a + b)).mean()
        slopes = [
            special.digamma(z + c).mean() - special.digamma(c) + shared for z, c in ((x, a), (y, b))
        ]
        return -value, -np.multiply(slopes, (a, b))

    p = x.sum() / n.sum()
    size = p * (1 - p) / max(np.average((x / n - p) ** 2 - p * (1 - p) / n, weights=n), 1e-9) - 1
    start = np.log([p * size, (1 - p) * size])
    options = {"ftol": 1e-14, "gtol": 1e-7}
    a, b = np.exp(optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
    return (x + a) / (n + (a + b))


def shrink():
    rows = []
    for most in 20, 1000, 10**6:
        x, n = _groups(GROUPS, most)
        expected = _by_optimiser(x, n)
        contenders = {
            method: lambda m=method, x=x, n=n: fm.bayes.shrink_binomial(
                x, n, method=m
            ).groups.mean()
            for method in ("empirical", "full")
        }
        contenders["SciPy"] = lambda x=x, n=n: _by_optimiser(x, n)
        raced = contest("", 1, contenders, lambda means, e=expected: np.allclose(means, e, 1e-3))
        empirical, full, peer = (t / 1e6 for t in raced.nanoseconds.values())
        rows.append(
            [
                f"up to {most:,}",
                f"{peer:.0f}",
                f"{empirical:.1f}",
                verdict(peer / empirical, 10),
                f"{full:.1f}",
                verdict(peer / full, 1),
            ]
        )
    header = [
        f"Trials in {GROUPS:,} groups",
        "SciPy, ms",
        "Empirical, ms",
        "Ratio",
        "Full, ms",
        "Ratio",
    ]
    return table(header, rows)


def shrink_scaling():
    rows = []
    for count in 20_000, 200_000, 2_000_000:
        x, n = _groups(count, 1000)
        row = [f"{count:,}"]
        for method in "empirical", "full":

            def fit(x=x, n=n, method=method):
                return fm.bayes.shrink_binomial(x, n, method=method).groups

            groups = fit()
            seconds = race({"fit": lambda: fit().mean(), "intervals": groups.interval}, 2)
            tracemalloc.start()
            fit().interval()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            row += [*(f"{t:.3f}" for t in seconds.values()), f"{peak / 1e6:.0f}"]
        rows.append(row)
    columns = ["fit and means, s", "intervals, s", "peak, MB"]
    return table(["Groups", *(f"{m}: {c}" for m in ("Empirical", "Full") for c in columns)], rows)
