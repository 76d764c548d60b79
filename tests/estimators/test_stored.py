"""`expect` over stored draws."""

import math

import numpy as np
import pytest
from scipy import signal, stats

import fastmc as fm

RUNS = 300


def independent(rng):
    return fm.Samples(rng.normal(size=4000))


def weighted(rng):
    x = rng.normal(0.5, 1.5, size=4000)
    return fm.Samples(x, stats.norm.logpdf(x) - stats.norm(0.5, 1.5).logpdf(x) - 2000)


def chains(rng):
    shocks = rng.normal(0, math.sqrt(1 - 0.7**2), size=(4, 3100, 1))
    return fm.Samples(signal.lfilter([1], [1, -0.7], shocks, axis=1)[:, 100:])


def resampled(rng):
    return weighted(rng).resample(20_000, rng=rng)


@pytest.mark.parametrize("make", [independent, weighted, chains, resampled])
def test_the_interval_holds_the_truth_in_95_of_100_runs(make):
    rng, truth = np.random.default_rng(1), np.array([1, stats.norm.sf(1)])
    estimates = [fm.expect(lambda z: (z * z, z > 1), make(rng)) for _ in range(RUNS)]
    held = np.mean(
        [(low < truth) & (truth < high) for low, high in map(fm.Estimate.interval, estimates)],
        axis=0,
    )
    assert held.min() > 0.95 - 4 * math.sqrt(0.95 * 0.05 / RUNS)
    # Nor may it pass by being wide.
    spread = np.std([e.value for e in estimates], 0)
    claimed = np.mean([e.stderr for e in estimates], 0)
    assert (claimed < 1.5 * spread).all()


def test_it_is_the_plain_mean_of_the_stored_draws(backend):
    draws = np.random.default_rng(1).gamma([24, 34], [1 / 49, 1 / 58], size=(20_000, 2))
    estimate = fm.expect(
        lambda x, c: x[1] - c * x[0], fm.Samples(draws), args=(2,), backend=backend
    )
    terms = draws[:, 1] - 2 * draws[:, 0]
    assert (estimate.value, estimate.stderr) == pytest.approx((terms.mean(), stats.sem(terms)))
    assert (estimate.n, estimate.ess, estimate.converged) == (20_000, 20_000, True)


def test_a_draw_without_weight_is_never_evaluated():
    x = np.random.default_rng(1).normal(size=1000)
    estimate = fm.expect(math.log, fm.Samples(x, np.where(x > 0, 0, -np.inf)))
    assert estimate.value == pytest.approx(np.log(x[x > 0]).mean())


def test_doubts_about_the_draws_or_the_terms_are_passed_on():
    rng = np.random.default_rng(1)
    apart = fm.Samples(rng.normal(size=(2, 500, 1)) + np.reshape([0, 5], (2, 1, 1)))
    with pytest.warns(fm.ConvergenceWarning, match="R-hat"):
        assert not fm.expect(lambda z: z, apart).converged
    with pytest.warns(fm.ConvergenceWarning, match="zero on all"):
        none = fm.expect(lambda z: z > 7, independent(rng))
    assert none.interval() == pytest.approx((0, 1 - 0.025 ** (1 / 4000)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "NaN at x = -1.0"),
        ({"n": 2}, "n must be left out or at least 3"),
        ({"proposal": fm.Normal()}, "are for new draws"),
    ],
)
def test_errors(options, message):
    with pytest.raises(ValueError, match=message):
        fm.expect(math.sqrt, fm.Samples([1, 4, -1]), **options)
