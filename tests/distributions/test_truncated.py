"""Truncation where tails underflow or cancel, against mpmath."""

import math

import mpmath
import numpy as np
import pytest
from scipy import stats

import fastmc as fm


def test_the_far_tail_of_a_normal():
    dist = fm.Normal().truncate(45, math.inf)
    assert (dist.mean(), dist.std()) == pytest.approx((45.0222003, 0.0221894), abs=5e-8)
    assert (
        stats.kstest(dist.sample(100_000, rng=1), stats.truncnorm(45, math.inf).cdf).pvalue > 1e-4
    )


# Each has its log density up to a constant, and points that cover its mass, for the quadrature.
@pytest.mark.parametrize(
    ("dist", "log_density", "points"),
    [
        (fm.Normal().truncate(30), lambda x: -x * x / 2, [30, 30.1, 31, 33]),
        (fm.Normal().truncate(31), lambda x: -x * x / 2, [31, 31.1, 32, 34]),
        (fm.Normal().truncate(None, -300), lambda x: -x * x / 2, [-300.2, -300.01, -300]),
        (fm.Normal().truncate(1, 1.002), lambda x: -x * x / 2, [1, 1.002]),
        (fm.Normal().truncate(1, 1.00001), lambda x: -x * x / 2, [1, 1.00001]),
        (fm.Gamma(3, rate=2).truncate(900), lambda x: 2 * mpmath.log(x) - 2 * x, [900, 903, 930]),
        (fm.Gamma(500, rate=1).truncate(0, 2), lambda x: 499 * mpmath.log(x) - x, [1.6, 1.95, 2]),
        (
            fm.Beta(900, 2).truncate(0, 0.1),
            lambda x: mpmath.log(x**899 * (1 - x)),
            [0.09, 0.099, 0.1],
        ),
        (
            fm.Beta(1e-6, 1e-6).truncate(1e-3, 0.6),
            lambda x: (1e-6 - 1) * mpmath.log(x - x * x),
            [1e-3, 0.01, 0.1, 0.6],
        ),
        (
            fm.LogNormal(0, 0.1).truncate(99),
            lambda x: -50 * mpmath.log(x) ** 2 - mpmath.log(x),
            [99, 100, 103, 120],
        ),
        (
            fm.Cauchy().truncate(-1, 1e6),
            lambda x: -mpmath.log1p(x * x),
            [-1, *np.logspace(0, 6, 7)],
        ),
        (
            fm.StudentT(4).truncate(1e3),
            lambda x: -2.5 * mpmath.log(4 + x * x),
            [1e3, 1e4, 1e6, math.inf],
        ),
    ],
    ids=lambda value: str(value) if isinstance(value, fm.Distribution) else "",
)
def test_answers_and_draws(dist, log_density, points):
    x = dist.ppf(0.3)
    with mpmath.workdps(30):

        def integral(weight, points):
            return mpmath.quad(lambda t: weight(t) * mpmath.exp(log_density(t) - top), points)

        top = log_density(mpmath.mpf(x))
        total = integral(lambda t: 1, points)
        mean = integral(lambda t: t, points) / total
        std = float(mpmath.sqrt(integral(lambda t: (t - mean) ** 2, points) / total))
        below = float(integral(lambda t: 1, [*(p for p in points if p < x), x]) / total)
    assert dist.logpdf(x) == pytest.approx(-float(mpmath.log(total)), abs=1e-9)
    assert (below, dist.cdf(x), dist.sf(x), dist.sf(dist.isf(0.7))) == pytest.approx(
        (0.3, 0.3, 0.7, 0.7), 1e-9
    )
    assert dist.mean() == pytest.approx(float(mean), abs=1e-9 * std)
    assert dist.std() == pytest.approx(std, 1e-9)
    assert stats.kstest(dist.sample(100_000, rng=1), dist.cdf).pvalue > 1e-4


@pytest.mark.parametrize(
    ("dist", "reference", "low", "high"),
    [
        (fm.Poisson(0.5), stats.poisson(0.5), 1, 40),
        (fm.Poisson(3), stats.poisson(3), 400, 430),
        (fm.Poisson(1e5), stats.poisson(1e5), 90_000, 99_900),
        (fm.Poisson(1e5), stats.poisson(1e5), 115_000, 116_000),
        (fm.Binomial(5000, 0.5), stats.binom(5000, 0.5), 0, 17),
        (fm.NegativeBinomial(2, 1e-3), stats.nbinom(2, 1e-3), 500, 9000),
        (fm.BetaBinomial(50, 0.5, 0.5), stats.betabinom(50, 0.5, 0.5), 3, 45),
    ],
    ids=lambda value: str(value) if isinstance(value, fm.Distribution) else "",
)
def test_truncated_counts(dist, reference, low, high):
    cut, k, n = dist.truncate(low - 0.5, high), np.arange(low, high + 1), 10**6
    chances = np.exp(reference.logpmf(k) - reference.logpmf(k).max())
    chances /= chances.sum()
    mean = chances @ k
    std = math.sqrt(chances @ (k - mean) ** 2)
    assert cut.support() == (low, high)
    np.testing.assert_allclose(cut.pdf(k), chances, 1e-8, 1e-300)
    np.testing.assert_allclose(cut.cdf(k), np.cumsum(chances), 0, 1e-9)
    assert (cut.mean(), cut.std()) == pytest.approx((mean, std), 1e-8)
    assert cut.median() == k[np.searchsorted(np.cumsum(chances), 0.5)]
    seen = np.bincount((cut.sample(n, rng=1) - low).astype(int), minlength=len(k))
    assert abs(np.cumsum(seen / n - chances)).max() < stats.kstwo.isf(1e-4, n)


def test_mass_piled_on_an_edge_is_kept():
    """Nearly half of Gamma(0.001) lies below the smallest float."""
    dist, n = fm.Gamma(1e-3, rate=1).truncate(0, 1e-5), 10**6
    exact = (np.array([1e-300, 1e-100]) / 1e-5) ** 1e-3
    seen = (dist.sample(n, rng=1)[:, None] < [1e-300, 1e-100]).mean(axis=0)
    assert abs(seen - exact).max() < 4 * 0.5 / math.sqrt(n)
    assert dist.mean() == pytest.approx(1e-5 * 1e-3 / 1.001, 1e-4)


def test_a_heavy_tail_keeps_its_infinite_moments():
    assert (fm.Cauchy().truncate(0).mean(), fm.Cauchy().truncate(high=0).mean()) == (
        math.inf,
        -math.inf,
    )
    half = fm.StudentT(2).truncate(0)
    assert (half.mean(), half.std()) == pytest.approx((math.sqrt(2), math.inf))


@pytest.mark.parametrize("df", [2.001, 2.49, 2.51])
def test_moments_that_reach_past_the_floats(df):
    half = fm.StudentT(df).truncate(high=0)
    assert half.mean() == pytest.approx(-2 * df / (df - 1) * stats.t(df).pdf(0))
    assert half.var() + half.mean() ** 2 == pytest.approx(df / (df - 2))


def test_limits_that_cut_nothing_change_nothing():
    assert type(fm.Beta(2, 3).truncate(-1, 1)) is fm.Beta
