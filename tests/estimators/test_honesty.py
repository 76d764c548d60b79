"""Plain error bars hold the truth as often as they say, or the result says that they may not."""

import dataclasses
import functools
import math
import warnings

import numpy as np
import pytest
from scipy import stats

import fastmc as fm

integrate = functools.partial(fm.integrate, method="plain")
expect = functools.partial(fm.expect, method="plain")

RUNS = 500
TAIL = stats.norm.sf(3)


def calibration(run, exact):
    """Returns the shares of runs that converge, and that converge and miss the truth."""
    with warnings.catch_warnings(action="ignore", category=fm.ConvergenceWarning):
        estimates = [run(rng=seed) for seed in range(RUNS)]
    converged = [estimate.interval() for estimate in estimates if estimate.converged]
    return len(converged) / RUNS, sum(not low <= exact <= high for low, high in converged) / RUNS


def on_unit_interval(f, n):
    return functools.partial(integrate, f, 0, 1, n=n)


def tail(n, proposal=None):
    return functools.partial(expect, lambda z: z > 3, fm.Normal(), n=n, proposal=proposal)


SOUND = {
    "smooth, few draws": (on_unit_interval(math.exp, 20), math.e - 1),
    "smooth": (on_unit_interval(math.exp, 5000), math.e - 1),
    "peak": (
        on_unit_interval(lambda x: math.exp(-1e5 * (x - 0.5) ** 2), 20_000),
        (math.pi / 1e5) ** 0.5,
    ),
    "singular": (on_unit_interval(lambda x: x**-0.25, 20_000), 4 / 3),
    "skewed": (functools.partial(expect, math.exp, fm.Normal(), n=20_000), math.exp(0.5)),
    "probability": (tail(100_000), TAIL),
    "weighted": (tail(5000, fm.Normal(4, 1)), TAIL),
}
DOUBTFUL = {
    "rare event": (tail(2000), TAIL),
    "rare payoff": (on_unit_interval(lambda x: max(x - 0.999, 0), 5000), 5e-7),
    "infinite variance": (on_unit_interval(lambda x: x**-0.7, 100_000), 1 / 0.3),
    "light proposal": (tail(100_000, 3 + fm.Exponential(20)), TAIL),
}


@pytest.mark.parametrize(("run", "exact"), SOUND.values(), ids=SOUND)
def test_intervals_cover_in_about_95_percent(run, exact):
    converged, missed = calibration(run, exact)
    assert converged >= 0.95
    assert abs(missed - 0.05) < 3 * math.sqrt(0.05 * 0.95 / RUNS)


@pytest.mark.parametrize(("run", "exact"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_hard_problems_seldom_claim_an_interval_that_misses(run, exact):
    assert calibration(run, exact)[1] <= 0.08


def test_the_calibration_catches_a_bar_that_is_too_short():
    def overconfident(rng):
        estimate = integrate(math.exp, 0, 1, n=1000, rng=rng)
        return dataclasses.replace(estimate, stderr=0.7 * estimate.stderr)

    assert calibration(overconfident, math.e - 1)[1] > 0.08


def test_an_event_that_never_happens():
    with pytest.warns(fm.ConvergenceWarning, match="zero on all.*proposal") as caught:
        estimate = expect(lambda z: z > 7, fm.Normal(), n=10**6, rng=1)
    assert caught[0].filename == __file__
    assert (estimate.value, estimate.converged) == (0, False)
    assert estimate.interval() == pytest.approx((0, 1 - 0.025**1e-6))


def test_an_event_that_always_happens_has_an_interval():
    estimate = integrate(lambda x: x < 7, 0, 2, n=1000, rng=1)
    assert estimate.interval() == pytest.approx((2 * 0.025**1e-3, 2))


def test_each_result_converges_or_not_by_itself(backend):
    with pytest.warns(fm.ConvergenceWarning, match="result 1: f was zero"):
        estimate = integrate(lambda x: (x, 0), 0, 1, n=100, rng=1, backend=backend)
    assert estimate.converged.tolist() == [True, False]


def test_one_draw_has_no_error_bar():
    with pytest.warns(fm.ConvergenceWarning, match="one draw"):
        assert integrate(lambda x: x, 0, 1, n=1).interval() == (-math.inf, math.inf)


def test_an_integral_that_does_not_exist():
    with pytest.warns(fm.ConvergenceWarning):
        assert not integrate(lambda x: 1 / x, 0, 1, rng=1).converged


@pytest.mark.parametrize(
    ("f", "dist", "proposal"),
    [
        (lambda x: x, fm.Beta(0.1, 0.1), fm.Beta(0.05, 0.05)),
        (math.log, fm.Gamma(0.001, rate=1), None),
        (lambda x: math.log(1 - x), fm.Beta(0.05, 0.05), None),
    ],
)
def test_mass_that_floats_cannot_resolve_is_reported_where_it_matters(f, dist, proposal):
    with pytest.warns(fm.ConvergenceWarning, match="closer to an edge"):
        assert not expect(f, dist, proposal=proposal, rng=1).converged
    harmless = expect(lambda x: x < 0.5, dist, rng=1)
    assert abs(harmless.value - dist.cdf(0.5)) < 4 * harmless.stderr


def test_diagnostics_describe_the_weighted_terms():
    z = fm.Normal(4, 1).sample(100_000, rng=1)
    terms = (z > 3) * np.exp(8 - 4 * z)
    estimate = tail(100_000, fm.Normal(4, 1))(rng=1)
    assert estimate.ess == pytest.approx(terms.sum() ** 2 / (terms @ terms), rel=1e-10)
    assert estimate.pareto_k < 0


@pytest.mark.parametrize("k", [0.2, 0.8])
def test_pareto_k_finds_a_known_shape(k):
    # Drawing Exponential(1 - k) from Exponential(1) gives weights with exactly this Pareto tail.
    with warnings.catch_warnings(action="ignore", category=fm.ConvergenceWarning):
        estimate = expect(lambda x: 1, fm.Exponential(1 - k), proposal=fm.Exponential(), rng=1)
    assert abs(estimate.pareto_k - k) < 3 * (1 + k) / math.sqrt(512)
    assert estimate.converged == (k < 0.5)
