"""The families of counts. p-values must exceed 1e-4, and means lie within 4 standard errors."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import fastmc as fm

# Single draws change method at a mean of 10, tables at 2,048 counts, and densities at 8.
CASES = [
    *((fm.Poisson, stats.poisson, (rate,)) for rate in (1e-3, 0.7, 9.99, 10, 37.5, 2e3, 2e4, 1e6)),
    *(
        (fm.Binomial, stats.binom, given)
        for given in [
            (1, 0.5),
            (19, 0.5),
            (20, 0.5),
            (99, 0.9),
            (101, 0.9),
            (2047, 0.4),
            (10**6, 0.3),
            (10**12, 3e-12),
        ]
    ),
    *(
        (fm.NegativeBinomial, stats.nbinom, given)
        for given in [(0.05, 0.1), (1, 0.5), (7.5, 0.3), (3, 1e-3), (1e4, 0.99)]
    ),
    *(
        (fm.BetaBinomial, stats.betabinom, given)
        for given in [
            (10, 1, 1),
            (12, 0.3, 0.6),
            (40, 7, 21),
            (2047, 2, 0.5),
            (2048, 2, 0.5),
            (5000, 30, 3),
        ]
    ),
]
each_case = pytest.mark.parametrize(
    ("family", "scipys", "given"), CASES, ids=[str(family(*given)) for family, _, given in CASES]
)


def fit(draws, reference):
    """Pearson's test, on up to 100 bins of which none is nearly empty."""
    edges = np.unique(reference.ppf(np.linspace(2e-4, 1 - 2e-4, 100)))
    expected = np.diff([0, *reference.cdf(edges), 1]) * len(draws)
    seen = np.bincount(np.searchsorted(edges, draws), minlength=len(expected))
    if expected[-1] < 5:
        seen, expected = (np.append(a[:-2], a[-2:].sum()) for a in (seen, expected))
    return stats.chisquare(seen, expected).pvalue


@each_case
def test_answers_match_scipy(family, scipys, given):
    dist, reference = family(*given), scipys(*given)
    levels = np.array([1e-6, 0.01, 0.31, 0.77, 0.9999])
    x = np.array([*reference.ppf(levels), -1, 0, 2.5])
    np.testing.assert_allclose(dist.pdf(x), reference.pmf(x), 1e-8)
    np.testing.assert_allclose(dist.cdf(x), reference.cdf(np.floor(x)), 1e-8, 1e-9)
    np.testing.assert_allclose(dist.sf(x), reference.sf(np.floor(x)), 1e-8, 1e-9)
    assert dist.ppf(levels).tolist() == dist.isf(1 - levels).tolist() == x[:5].tolist()
    for question in "mean", "var", "support":
        assert getattr(dist, question)() == pytest.approx(getattr(reference, question)(), rel=1e-12)
    around = reference.pmf(dist.mode() + np.array([-1, 0, 1]))
    assert around[1] >= max(*around, *reference.pmf(x)) * (1 - 1e-9)


@each_case
def test_draws_fit(family, scipys, given):
    assert fit(family(*given).sample(10**6, rng=1), scipys(*given)) > 1e-4


@each_case
def test_single_draws_fit(family, scipys, given):
    """With arrays of parameters, each draw is made by itself."""
    draws = family(*(np.full(4, value) for value in given)).sample(250_000, rng=1)
    assert fit(draws.ravel(), scipys(*given)) > 1e-4


@pytest.mark.parametrize("rate", [3, 1e5])
def test_each_count_has_its_own_chance_far_into_the_tails(rate):
    n, reference = 10**8, stats.poisson(rate)
    low, middle, high = reference.ppf([1e-6, 0.5, 1 - 1e-6])
    exact = np.array([reference.cdf(low), reference.pmf(middle), reference.sf(high)])
    seen = fm.expect(lambda k: (k <= low, k == middle, k > high), fm.Poisson(rate), n=n, rng=1)
    assert (abs(seen.value - exact) < 4 * np.sqrt(exact / n)).all()


@pytest.mark.parametrize(
    ("dist", "mean", "var"),
    [
        (fm.Binomial(10**10, 0.3), 3e9, 2.1e9),
        (fm.Binomial(10**15, 1 - 2**-40), 1e15 * (1 - 2**-40), 1e15 * 2**-40),
        (fm.Poisson(1e15), 1e15, 1e15),
        (fm.NegativeBinomial(1e12, 0.25), 3e12, 12e12),
        (fm.BetaBinomial(10**12, 1e14, 1e14), 5e11, 0.25e12 * 1.005),
    ],
    ids=str,
)
@pytest.mark.parametrize("shift", [0, [0]], ids=["table", "singly"])
def test_huge_counts(dist, mean, var, shift):
    n = 400_000
    draws = (dist + shift).sample(n, rng=1)
    z = (draws - mean) / math.sqrt(var)
    assert abs(z.mean()) < 4 / math.sqrt(n)
    assert abs(z.var() - 1) < 4 * math.sqrt(2 / n)
    assert abs(np.mean(draws % 2) - 0.5) < 4 * 0.5 / math.sqrt(n)


def log_choose(n, k):
    return mpmath.loggamma(n + 1) - mpmath.loggamma(k + 1) - mpmath.loggamma(n - k + 1)


def log_beta(a, b):
    return mpmath.loggamma(a) + mpmath.loggamma(b) - mpmath.loggamma(a + b)


EXACT = {
    fm.Poisson: lambda k, rate: k * mpmath.log(rate) - rate - mpmath.loggamma(k + 1),
    fm.Binomial: lambda k, n, p: log_choose(n, k) + k * mpmath.log(p) + (n - k) * mpmath.log1p(-p),
    fm.NegativeBinomial: lambda k, n, p: (
        log_choose(n + k - 1, k) + n * mpmath.log(p) + k * mpmath.log1p(-p)
    ),
    fm.BetaBinomial: lambda k, n, a, b: (
        log_choose(n, k) + log_beta(a + k, b + n - k) - log_beta(a, b)
    ),
}


@pytest.mark.parametrize(
    ("family", "given"),
    [
        *((fm.Poisson, (rate,)) for rate in (1e-300, 1e-9, 7.9, 8.1, 1e10, 1e15)),
        *(
            (fm.Binomial, given)
            for given in [(10, 1e-200), (1e10, 0.3), (1e15, 1e-14), (1e9, 1 - 1e-9)]
        ),
        *((fm.NegativeBinomial, given) for given in [(1e-50, 0.5), (2, 1e-12), (1e15, 1 - 1e-14)]),
        *(
            (fm.BetaBinomial, given)
            for given in [(9, 1e-60, 1e-50), (1e12, 0.5, 3), (30, 1e15, 2e15)]
        ),
    ],
)
def test_mass_functions_keep_their_digits(family, given, backend):
    dist = family(*given)
    points = np.array([0, 1, 7, 8, 9, *dist.sample(5, rng=1)])
    with mpmath.workdps(150):
        exact = [float(EXACT[family](*map(mpmath.mpf, (k, *given)))) for k in points]
    np.testing.assert_allclose(dist.logpdf(points, backend=backend), exact, 1e-12, 1e-9)


@pytest.mark.parametrize(
    ("dist", "value"),
    [
        (fm.Poisson(0), 0),
        (fm.Binomial(0, 0.3), 0),
        (fm.Binomial(7, 0), 0),
        (fm.Binomial(7, 1), 7),
        (fm.NegativeBinomial(3, 1), 0),
        (fm.BetaBinomial(0, 1, 2), 0),
        (fm.Poisson(3).truncate(4, 4), 4),
    ],
    ids=str,
)
def test_a_certain_count(dist, value):
    assert dist.pdf([value - 1, value, value + 1]) == pytest.approx([0, 1, 0])
    assert (dist.mean(), dist.std(), dist.median(), dist.mode()) == (value, 0, value, value)
    assert dist.hdr().tolist() == [[value, value]]
    assert {*dist.sample(2000, rng=1), *(dist + np.zeros(1)).sample(2000, rng=1).flat} == {value}


@given(st.floats(-50, 50), st.floats(0.01, 10), st.sampled_from([-1, 1]), st.floats(0.05, 0.95))
def test_shifted_and_scaled_counts(shift, factor, sign, p):
    dist, k = shift + sign * factor * fm.Binomial(6, p), np.arange(7)[::sign]
    x, chances = shift + sign * factor * k, stats.binom(6, p).pmf(k)
    np.testing.assert_allclose(dist.pdf(x), chances, 1e-12)
    assert not dist.pdf(x + factor / 3).any()
    for nudge in 0, factor / 2:
        np.testing.assert_allclose(dist.cdf(x + nudge), np.cumsum(chances), 1e-12)
    assert dist.ppf(dist.cdf(x)).tolist() == dist.isf(dist.sf(x) + 0).tolist() == x.tolist()
    assert set(dist.sample(300, rng=1)) <= set(x)
    assert dist.truncate(x[2], x[4]).pdf(x[2:5]) == pytest.approx(chances[2:5] / chances[2:5].sum())


def test_an_exact_tie_is_not_left_to_rounding():
    assert [fm.Binomial(n, 0.5).median() for n in range(1, 40, 2)] == list(range(20))
