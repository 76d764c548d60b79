import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import fastmc as fm


@pytest.mark.parametrize(
    ("heads", "flips", "terms", "mean"),
    [
        (6, 10, 1, 0.583333333333333),
        (6, 10, 10, 0.575739214735822),
        (6, 10, 100, 0.572547158659339),
        (6, 10, 1000, 0.572112226843627),
        (6, 10, 10_000, 0.572067115521174),
        (5100, 10_000, 1000, 0.509969955940688),
    ],
)
def test_truncated_means(heads, flips, terms, mean, backend):
    result = fm.catalan_sum(heads, flips, terms, backend=backend)
    assert result.mean == pytest.approx(mean, rel=1e-14)
    error = abs(mean - fm.catalan_sum(heads, flips).mean)
    assert error <= result.error_bound
    assert flips > terms or result.error_bound < 3 * error


@pytest.mark.parametrize(
    ("heads", "flips", "expected"),
    [
        (6, 10, (0.572062084257206, 0.0166776466192398, -2.24525101474317)),
        (0, 10, (0.0908342390609686, 0.0068511841816502, -2.62937268313528)),
        (9, 10, (0.818982387475538, 0.0120867424401993, -2.5258138721503)),
        (353, 1000, (0.353646353646354, 0.00022812436147604, -6.79898055447918)),
        (5100, 10_000, (0.509951317223661, 2.49577928788168e-5, -8.86380330906352)),
        (700_000, 1_000_000, (0.6999993000007, 2.0999985999951e-7, -13.7854698740038)),
    ],
)
def test_the_whole_series(heads, flips, expected):
    result = fm.catalan_sum(heads, flips)
    assert (result.mean, result.var, result.log_evidence) == pytest.approx(
        expected, rel=1e-12, abs=0
    )
    assert result.error_bound == 0


@pytest.mark.parametrize(("x", "n"), [(0, 0), (0, 1), (1, 1), (1, 2), (3, 7), (0, 70), (59, 60)])
def test_the_whole_series_against_quadrature(x, n):
    def moment(k):
        return mpmath.quad(lambda t: t ** (x + k) * (1 - t) ** (n - x) / max(t, 1 - t), [0, 0.5, 1])

    with mpmath.workdps(40):
        total, first, second = map(moment, range(3))
        evidence = math.comb(n, x) * total / (2 * mpmath.log(2))
        expected = first / total, second / total - (first / total) ** 2, mpmath.log(evidence)
    result = fm.catalan_sum(x, n)
    assert (result.mean, result.var, result.log_evidence) == pytest.approx(expected, 1e-12, 1e-15)


coins = st.integers(0, 3000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@given(coins, st.integers(1, 9000))
def test_any_truncated_sum_matches_the_definition(coin, terms):
    (x, n), k = coin, np.arange(1, terms + 1)
    weights = stats.betabinom.pmf(x, n, k, k) / (2 * math.log(2) * k * (2 * k - 1))
    means, variances = stats.beta.stats(x + k, n - x + k)
    mean = np.average(means, weights=weights)
    var = np.average(variances + (means - mean) ** 2, weights=weights)
    result = fm.catalan_sum(x, n, terms)
    assert (result.mean, result.var) == pytest.approx((mean, var), rel=1e-9, abs=0)
    assert result.log_evidence == pytest.approx(math.log(weights.sum()), abs=1e-9)
    assert abs(result.mean - fm.catalan_sum(x, n).mean) <= result.error_bound


@pytest.mark.parametrize(
    ("x", "n", "terms"), [(6, 10, 10**8), (0, 10**12, 50), (4 * 10**11, 10**12, 10**4)]
)
def test_long_sums_and_huge_counts_reach_the_exact_value(x, n, terms):
    truncated, exact = fm.catalan_sum(x, n, terms), fm.catalan_sum(x, n)
    assert abs(truncated.mean - exact.mean) <= truncated.error_bound < 2e-9
    assert truncated.var == pytest.approx(exact.var, rel=1e-7, abs=0)


@pytest.mark.parametrize("terms", [None, [[[1]], [[50]]]])
def test_arguments_broadcast(terms):
    heads, flips = np.arange(4), [[3], [10]]
    result = fm.catalan_sum(heads, flips, terms)
    one_by_one = np.vectorize(lambda *row: fm.catalan_sum(*row).var)(heads, flips, terms)
    np.testing.assert_array_equal(result.var, one_by_one)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((11, 10), "heads must not exceed flips"),
        (([1, 5], [2, 4]), "5 in 4"),
        ((-1, 10), "heads must be a whole number"),
        ((1.5, 10), "heads must be a whole number"),
        ((1, math.nan), "flips must be a whole number"),
        ((1, 10, 0), "terms must be a whole number"),
        (([1, 2], [3, 4, 5]), "must broadcast"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        fm.catalan_sum(*arguments)
