"""p-values must exceed 1e-4, and rates and evidences lie within 4 binomial standard errors."""

import math

import numpy as np
import pytest
from scipy import special, stats

import fastmc as fm

N = 100_000
ROOT = math.sqrt(math.tau)


def coin(p):
    return p**6 * (1 - p) ** 4


def bell(x, centre=0.0, sd=1.0):
    return math.exp(-0.5 * ((x - centre) / sd) ** 2)


# The density, the proposal, the distribution of the draws, the integral and the lowest bound.
CASES = {
    "coin": (coin, fm.Uniform(), stats.beta(7, 5), special.beta(7, 5), coin(0.6)),
    "tiny values": (lambda p: 1e-200 * p, fm.Uniform(), stats.beta(2, 1), 0.5e-200, 1e-200),
    "wider normal": (bell, fm.Normal(0, 2), stats.norm(), ROOT, 2 * ROOT),
    "its own shape": (bell, fm.Normal(), stats.norm(), ROOT, ROOT),
    "narrow": (lambda x: bell(x, 7, 0.004), fm.Uniform(0, 10), stats.norm(7, 0.004),
               0.004 * ROOT, 10),
    "top at an edge": (lambda x: bell(x) * (abs(x) < 2), fm.Normal(0, 0.8), stats.truncnorm(-2, 2),
                       ROOT * math.erf(2**0.5), bell(2) / stats.norm(0, 0.8).pdf(2)),
    "top at infinity": (lambda x: bell(x) * (1 + math.erf(x)), fm.Normal(), stats.skewnorm(2**0.5),
                        ROOT, 2 * ROOT),
    "singular": (lambda x: x**-0.5 * (1 - x), fm.Beta(0.5, 1), stats.beta(0.5, 2), 4 / 3, 2),
    "gamma": (lambda x: x * math.exp(-x), fm.Exponential(0.5), stats.gamma(2), 1, 4 / math.e),
}  # fmt: skip


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_draws_rate_and_evidence(case, given):
    density, proposal, reference, integral, bound = case
    samples = fm.rejection_sample(density, proposal, N, bound=bound if given else None, rng=1)
    assert samples.values.shape == (N,)
    assert stats.kstest(samples.values, reference.cdf).pvalue > 1e-4
    assert 1 <= samples.bound / bound < 1.02
    assert samples.acceptance_rate == pytest.approx(integral / samples.bound, rel=4 / N**0.5)
    assert samples.log_evidence == pytest.approx(math.log(integral), abs=4 / N**0.5)


@pytest.mark.parametrize("bound", [None, 6000 * math.log(0.3) + 14_000 * math.log(0.7)])
def test_a_sharp_likelihood_in_logs(bound):
    def log_density(p, heads, tails):
        return heads * math.log(p) + tails * math.log1p(-p)

    samples = fm.rejection_sample(
        log_density, fm.Uniform(), N, log=True, bound=bound, args=(6000, 14_000), rng=1
    )
    assert abs(samples.mean() - 0.300019998) < 4 * samples.std() / N**0.5
    assert samples.log_evidence == pytest.approx(-12222.0992045, abs=4 / N**0.5)


def test_rounding_noise_at_an_edge_is_not_growth():
    samples = fm.rejection_sample(lambda x: (1 - math.cos(x)) / x**2, fm.Uniform(0, 5), N, rng=1)
    integral = special.sici(5)[0] - (1 - math.cos(5)) / 5
    assert samples.log_evidence == pytest.approx(math.log(integral), abs=4 / N**0.5)


def test_a_density_near_underflow_works_and_one_beyond_asks_for_logs():
    samples = fm.rejection_sample(lambda p: p**500 * (1 - p) ** 510, fm.Uniform(), N, rng=1)
    assert stats.kstest(samples.values, stats.beta(501, 511).cdf).pvalue > 1e-4
    with pytest.raises(ValueError, match="log=True"):
        fm.rejection_sample(lambda p: p**6000 * (1 - p) ** 14_000, fm.Uniform(), N, rng=1)


def test_several_dimensions():
    def density(x):
        return bell(x[0]) * bell(x[1], 0.5 * x[0], 0.7) * x[2]

    proposal = [fm.Normal(0, 1.5), fm.Normal(0, 1.5), fm.Uniform()]
    samples = fm.rejection_sample(density, proposal, N, rng=1)
    a, b, c = samples.values.T
    for values, reference in (
        (a, stats.norm()),
        (b - a / 2, stats.norm(0, 0.7)),
        (c, stats.beta(2, 1)),
    ):
        assert stats.kstest(values, reference.cdf).pvalue > 1e-4
    assert 1 <= samples.bound / (math.tau * 1.5**2) < 1.02


def test_the_bound_is_found_in_ten_dimensions():
    samples = fm.rejection_sample(
        lambda x: np.exp(-np.sum(x**2) / 2), [fm.Normal(0, 1.2)] * 10, 10, rng=1
    )
    assert 1 <= samples.bound / (1.2 * ROOT) ** 10 < 1.02


@pytest.mark.parametrize("backend", ["numpy", "python"])
@pytest.mark.parametrize(
    ("density", "proposal", "log"),
    [
        (coin, fm.Uniform(), False),
        (lambda x: np.exp(-(x**4)), fm.Normal(), False),
        (lambda x: -(x[0] ** 4) - 30 * x[1], [fm.Normal(), fm.Uniform()], True),
    ],
)
def test_backends_keep_the_same_draws(density, proposal, log, backend):
    compiled, other = (
        fm.rejection_sample(density, proposal, 500, log=log, rng=1, backend=name)
        for name in ("numba", backend)
    )
    np.testing.assert_allclose(other.values, compiled.values, atol=1e-14)
    assert other.acceptance_rate == compiled.acceptance_rate


def test_a_given_bound_that_is_too_low_is_an_error(backend):
    with pytest.raises(ValueError, match=r"bound=0\.001 is too low.*at least 0\.00119"):
        fm.rejection_sample(coin, fm.Uniform(), 10, bound=0.001, rng=1, backend=backend)


def test_a_spike_that_the_search_missed_restarts_the_sampling():
    def density(x):
        return 10.0 if 0.41237 < x < 0.41239 else 1.0

    assert fm.rejection_sample(density, fm.Uniform(), 1, rng=1).bound < 2
    n = 3_000_000
    samples = fm.rejection_sample(density, fm.Uniform(), n, rng=1)
    expected = n * 2e-4 / (1 + 1.8e-4)
    assert samples.bound >= 10
    assert abs(np.sum(abs(samples.values - 0.41238) < 1e-5) - expected) < 4 * expected**0.5


@pytest.mark.parametrize(
    ("density", "proposal", "log"),
    [
        (lambda x: 1 / (1 + x * x), fm.Normal(), False),
        (lambda x: bell(x, 0, 1.01), fm.Normal(), False),
        (lambda x: bell(x, 0.1), fm.Normal(), False),
        (lambda x: -abs(x), fm.Normal(0, 50), True),
        (lambda x: x * math.exp(-x), fm.Exponential(), False),
        (lambda x: x**-0.5, fm.Uniform(), False),
        (lambda x: 1.0, fm.Beta(1, 2), False),
        (lambda x: bell(x[0] - x[1], 0, 0.5) * bell(x[0] + x[1], 0, 2), [fm.Normal()] * 2, False),
    ],
)
def test_a_ratio_without_a_bound_asks_for_heavier_tails(density, proposal, log):
    with pytest.raises(ValueError, match="heavier-tailed"):
        fm.rejection_sample(density, proposal, 10, log=log, rng=1)


@pytest.mark.parametrize("bound", [None, 3])
@pytest.mark.parametrize("density", [lambda x: bell(x) * (x > 7), lambda x: x > 7, lambda x: 0.0])
def test_endless_rejection_stops_and_gives_the_acceptance_rate(density, bound):
    with pytest.raises(ValueError, match="acceptance rate"):
        fm.rejection_sample(density, fm.Normal(), 100, bound=bound, rng=1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"density": lambda x: x - 0.5}, "not negative"),
        ({"density": lambda x: math.sqrt(x - 0.5)}, "returned NaN at x = 0"),
        ({"density": lambda x: math.inf, "bound": 1}, "returned inf"),
        ({"density": lambda x: (x, x)}, "one number"),
        ({"bound": 0}, "bound must be positive"),
        ({"n": 0}, "n must be a positive"),
        ({"proposal": None}, "proposal must be"),
    ],
)
def test_bad_input(changes, message, backend):
    arguments = {"density": coin, "proposal": fm.Uniform(), "n": 10, "rng": 1, "backend": backend}
    with pytest.raises((ValueError, TypeError), match=message):
        fm.rejection_sample(**arguments | changes)
