"""Continuous families against SciPy and mpmath. p-values exceed 1e-4; counts lie within 4 sd."""

import math
import pickle

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

import fastmc as fm

PAIRS = [
    (fm.Uniform(-2, 5), stats.uniform(-2, 7)),
    (fm.Normal(3, 0.5), stats.norm(3, 0.5)),
    (fm.Exponential(9, loc=3), stats.expon(3, 1 / 9)),
    (3 + fm.Exponential(9), stats.expon(3, 1 / 9)),
    (fm.Gamma(9, scale=2), stats.gamma(9, scale=2)),
    *((fm.Gamma(a, rate=4), stats.gamma(a, scale=0.25)) for a in (0.05, 0.999, 1, 1.001, 2.5, 1e4)),
    *(
        (fm.Beta(a, b), stats.beta(a, b))
        for a, b in [(1, 1), (0.5, 0.5), (0.1, 3), (7, 0.6), (400, 900)]
    ),
    (1 + 3 * fm.Beta(2, 1), stats.beta(2, 1, 1, 3)),
    (1 - fm.Beta(2, 5), stats.beta(5, 2)),
    (-(fm.Normal(1, 2) - 3) / 4, stats.norm(0.5, 0.5)),
    (np.float64(-2) * fm.Uniform(), stats.uniform(-2, 2)),
    (-fm.Exponential(), stats.weibull_max(1)),
    (-fm.Gamma(1, rate=1), stats.weibull_max(1)),
    *((fm.LogNormal(1, s), stats.lognorm(s, scale=math.e)) for s in (0.01, 1, 4)),
    *((fm.StudentT(df, 1, 2), stats.t(df, 1, 2)) for df in (1.5, 1.999, 2.001, 5, 16.1, 1e4)),
    (fm.Cauchy(-1, 3), stats.cauchy(-1, 3)),
    (fm.Normal(1, 2).truncate(0, 4), stats.truncnorm(-0.5, 1.5, 1, 2)),
    (-2 * fm.Normal().truncate(1), stats.truncnorm(-math.inf, -1, scale=2)),
    ((-fm.Normal()).truncate(None, 5).truncate(-1, 9), stats.truncnorm(-1, 5)),
    (fm.Exponential(2, loc=1).truncate(high=3), stats.truncexpon(4, 1, 0.5)),
    (fm.StudentT(1, 0, 5).truncate(0), stats.halfcauchy(0, 5)),
    (fm.Beta(0.2, 1).truncate(0, 1e-6), stats.beta(0.2, 1, scale=1e-6)),
]
each_pair = pytest.mark.parametrize(("dist", "reference"), PAIRS, ids=[str(p[0]) for p in PAIRS])


@each_pair
def test_answers_match_scipy(dist, reference, backend):
    levels = np.array([1e-3, 0.1, 0.5, 0.9, 0.999])
    x = np.array([*reference.ppf(levels), -100, 1e6])
    np.testing.assert_allclose(dist.logpdf(x, backend=backend), reference.logpdf(x), 1e-10, 1e-10)
    np.testing.assert_allclose(dist.pdf(x), reference.pdf(x), 1e-9)
    np.testing.assert_allclose(dist.cdf(x), reference.cdf(x), 1e-9)
    np.testing.assert_allclose(dist.sf(x), reference.sf(x), 1e-9)
    np.testing.assert_allclose(dist.ppf(levels), x[:5], 1e-9, 1e-15)
    np.testing.assert_allclose(dist.isf(1 - levels), x[:5], 1e-9, 1e-15)
    for question in "mean", "var", "std", "median", "support":
        expected = getattr(reference, question)()
        assert getattr(dist, question)() == pytest.approx(expected, rel=1e-12, nan_ok=True)
    assert dist.interval(0.9) == pytest.approx(reference.interval(0.9))
    assert dist.logpdf([-np.inf, np.inf]).tolist() == [-np.inf, -np.inf]
    assert math.isnan(dist.logpdf(math.nan))


@each_pair
def test_draws_fit(dist, reference):
    assert stats.kstest(dist.sample(200_000, rng=1), reference.cdf).pvalue > 1e-4


@each_pair
def test_draws_reach_both_tails(dist, reference):
    def beyond(x, low, high):
        return x < low, x > high

    n, share = 20_000_000, 1e-5
    limits = reference.ppf(share), reference.isf(share)
    counts = fm.expect(beyond, dist, args=limits, n=n, rng=1).value * n
    assert abs(counts - n * share).max() < 4 * math.sqrt(n * share)


def test_normal_draws_reach_five_and_a_half_sd():
    n = 2 * 10**9
    expected = 2 * stats.norm.sf(5.5) * n
    count = fm.expect(lambda z: abs(z) > 5.5, fm.Normal(), n=n, rng=1).value * n
    assert abs(count - expected) < 4 * math.sqrt(expected)


@each_pair
def test_the_twin_makes_the_same_draws(dist, reference):
    compiled, plain = (dist.sample(1500, rng=1, backend=name) for name in ("numba", "python"))
    np.testing.assert_allclose(compiled, plain, rtol=1e-12, atol=1e-14)


def test_huge_and_tiny_shapes():
    z = (fm.Gamma(1e18, rate=1).sample(100_000, rng=1) - 1e18) / 1e9
    assert stats.kstest(z, "norm").pvalue > 1e-4
    near_one = fm.Beta(1e-4, 3e-4).sample(100_000, rng=1) > 0.5
    assert abs(near_one.mean() - 0.25) < 4 * math.sqrt(0.25 * 0.75 / 100_000)


@pytest.mark.parametrize("a", [1e-50, 14.9, 15.1, 1e8, 1e15])
@pytest.mark.parametrize("b", [1e-3, 3.0, 1e15])
def test_densities_keep_their_digits_at_extreme_shapes(a, b):
    log, lgamma = mpmath.log, mpmath.loggamma
    gamma, beta = fm.Gamma(a, rate=1), fm.Beta(a, b)
    with mpmath.workdps(90):
        a, b = mpmath.mpf(a), mpmath.mpf(b)
        for x in map(mpmath.mpf, gamma.sample(5, rng=1)):
            exact = (a - 1) * log(x) - x - lgamma(a)
            assert gamma.logpdf(float(x)) == pytest.approx(exact, abs=1e-7)
        for x in map(mpmath.mpf, beta.sample(5, rng=1)):
            exact = (a - 1) * log(x) + (b - 1) * log(1 - x) + lgamma(a + b) - lgamma(a) - lgamma(b)
            assert beta.logpdf(float(x)) == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize("a", [1e4, 1.99e5, 2.01e5, 1e8, 1e10])
@pytest.mark.parametrize("z", [-30, -5, -4.01, -3.99, 0, 6])
def test_gamma_tails_at_huge_shapes(a, z):
    """Here `scipy.special.gammainc` is wrong by up to a factor of ten."""
    dist, x, way = fm.Gamma(a, rate=1), a + z * math.sqrt(a), 1 if z > 0 else -1
    with mpmath.workdps(40):
        at_x = (a - 1) * mpmath.log(x) - x - mpmath.loggamma(a)
        width = mpmath.mpf(way * min(math.sqrt(a), abs(x / (a - 1 - x))))
        steps = [t for t in (0, 1, 3, 10, 40) if x + t * width > 0]
        fall = mpmath.quad(
            lambda t: mpmath.exp((a - 1) * mpmath.log1p(t * width / x) - t * width), steps
        )
        exact = float(mpmath.exp(at_x) * fall * abs(width))
    tail, quantile = (dist.sf, dist.isf) if z > 0 else (dist.cdf, dist.ppf)
    assert tail(x) == pytest.approx(exact, rel=1e-9, abs=0)
    assert quantile(exact) == pytest.approx(x, abs=1e-8 * math.sqrt(a))


@pytest.mark.parametrize("df", [1e-3, 0.5, 1.5, 15.9, 16.1, 1e12])
@pytest.mark.parametrize("t", [1e-9, 2.0, 30.0, 1e99, 1e101, 1e200])
def test_students_t_far_out(df, t):
    dist, v = fm.StudentT(df), mpmath.mpf(df)
    with mpmath.workdps(60):
        x = v / (v + mpmath.mpf(t) ** 2)
        density = (v + 1) / 2 * mpmath.log(x) - mpmath.log(mpmath.sqrt(v) * mpmath.beta(v / 2, 0.5))
        tail = float(
            mpmath.betainc(v / 2, 0.5, 0, x, regularized=True) / 2
            if df < 1e6
            else mpmath.ncdf(-min(t, 99))
        )
    assert dist.logpdf([t, -t]) == pytest.approx([float(density)] * 2, rel=1e-13)
    assert dist.sf(t) == pytest.approx(tail, rel=1e-6 if df > 1e6 else 1e-12, abs=0)
    if 0 < tail < 0.499:
        assert dist.ppf(tail) == pytest.approx(-t, rel=1e-9)


@pytest.mark.parametrize("a", [0.99e10, 1.01e10, 1e16])
def test_beta_tails_at_huge_shapes(a):
    dist = fm.Beta(a, 3 * a)
    x, half = dist.mean() - 2 * dist.std(), 12 * dist.std()
    nodes, weights = np.polynomial.legendre.leggauss(80)
    exact = half * weights @ dist.pdf(x + half * (nodes - 1))
    assert dist.cdf(x) == pytest.approx(exact, 1e-6)
    assert dist.ppf(exact) == pytest.approx(x, abs=1e-6 * dist.std())


def test_draws_with_a_fraction_of_a_degree_of_freedom():
    assert stats.kstest(fm.StudentT(0.1).sample(200_000, rng=1), stats.t(0.1).cdf).pvalue > 1e-4


def test_from_moments():
    assert fm.Gamma.from_moments(15, 5) == fm.Gamma(9, rate=0.6)
    beta = fm.Beta.from_moments(0.25, 0.075)
    assert beta.logpdf([0.1, 0.4]) == pytest.approx(
        stats.beta(8.08333, 24.25).logpdf([0.1, 0.4]), 1e-4
    )
    for family in (
        fm.Uniform,
        fm.Normal,
        fm.Exponential,
        fm.Gamma,
        fm.LogNormal,
        fm.NegativeBinomial,
    ):
        dist = family.from_moments([3, 4], 2.5)
        np.testing.assert_allclose([dist.mean(), dist.std()], [[3, 4], [2.5, 2.5]])


def test_three_heads_in_ten():
    posterior = fm.Beta(4, 8)
    answers = posterior.mean(), posterior.var(), posterior.cdf(0.5), posterior.ppf(0.1)
    assert answers == pytest.approx([1 / 3, 0.0170940170940171, 0.88671875, 0.169233341982069])

    def log_odds(p):
        t = math.log(p / (1 - p))
        return t, (t + 0.759523809523809) ** 2

    estimate = fm.expect(log_odds, posterior, rng=1)
    assert (
        abs(estimate.value - [-0.759523809523809, 0.416959970431147]) < 4 * estimate.stderr
    ).all()


def test_densities_at_the_edges():
    assert fm.Beta(1, 2).pdf([0, 1]) == pytest.approx([2, 0])
    assert [fm.Gamma(a, rate=3).pdf(0) for a in (0.5, 1, 2)] == pytest.approx([math.inf, 3, 0])


shapes = st.floats(1e-3, 1e6)


@given(shapes, shapes, st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.sampled_from([-1, 1]))
def test_every_draw_has_a_finite_density(a, b, shift, factor, sign):
    for family in fm.Beta(a, b), fm.Gamma(a, rate=b), fm.Exponential(a), fm.Uniform(0, a):
        dist = shift + sign * factor * family
        assert np.isfinite(dist.logpdf(dist.sample(500, rng=1))).all()


def test_sample_fills_out_and_starts_alike_for_any_n():
    out = np.empty(40_000)
    assert fm.Beta(2, 3).sample(40_000, rng=1, out=out) is out
    assert np.array_equal(out[:777], fm.Beta(2, 3).sample(777, rng=1))


def test_a_distribution_is_a_value():
    dist = 3 + 2 * fm.Gamma(9, rate=0.6)
    assert repr(dist) == "3 + 2 * Gamma(9, rate=0.6)"
    assert len({dist, pickle.loads(pickle.dumps(dist)), dist + 1}) == 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fm.Normal(0, -1), "sd must be positive"),
        (lambda: fm.Normal(math.nan), "mean must be finite"),
        (lambda: fm.Normal("0"), "mean must be a real number"),
        (lambda: fm.Uniform(1, 1), "low must be below high"),
        (lambda: fm.Uniform(-1e308, 1e308), "too wide"),
        (lambda: fm.Exponential(0), "rate must be positive"),
        (lambda: fm.Gamma(2), "one of rate= and scale="),
        (lambda: fm.Gamma(2, rate=1, scale=1), "one of rate= and scale="),
        (lambda: fm.Gamma(0, rate=1), "shape must be positive"),
        (lambda: fm.Beta(1, -1), "b must be positive"),
        (lambda: fm.LogNormal(0, 0), "sigma must be positive"),
        (lambda: fm.StudentT(0), "df must be positive"),
        (lambda: fm.Cauchy(math.inf), "loc must be finite"),
        (lambda: fm.Poisson(-1), "rate must be finite and not negative"),
        (lambda: fm.Binomial(2.5, 0.5), "n must be a whole number"),
        (lambda: fm.Binomial(2, 1.5), "p must lie between 0 and 1, not 1.5"),
        (lambda: fm.NegativeBinomial(2, 0), "p must be positive"),
        (lambda: fm.BetaBinomial(2, 1, math.nan), "b must be positive"),
        (lambda: fm.Normal(0, [1, 2, -3]), "sd must be positive and finite, not -3 at index 2"),
        (lambda: fm.Normal([0, 1], [1, 2, 3]), r"must broadcast, but have shapes \(2,\) and"),
        (lambda: fm.Normal(np.ma.masked_equal([0, 1], 1)), "mean must be finite"),
        (lambda: fm.Beta.from_moments(0.5, 0.6), "sd must be below"),
        (lambda: fm.Normal().truncate(2, 1), "low must be below high"),
        (lambda: fm.Normal().truncate(math.nan), "low must be below high"),
        (lambda: fm.Beta(2, 2).truncate(1, 2), "some of the distribution between them"),
        (lambda: fm.Poisson(2).truncate(1.2, 1.8), "some of the distribution between them"),
        (lambda: fm.Poisson(0).truncate(1), "some of the distribution between them"),
        (lambda: [1, -1] * fm.Beta(2, 3), "same sign"),
        (lambda: fm.Normal([0, 1]).pdf([1, 2, 3]), "x must broadcast against"),
        (lambda: fm.Normal([0, 1]).truncate([1, 2, 3]), "low must broadcast against"),
        (lambda: fm.MultivariateNormal([0, 0]) * [1, 2, 3], "the operand must broadcast"),
        (lambda: fm.Gamma(1e-5, rate=1).plot(Figure().subplots()), "has no curve"),
        (lambda: 0 * fm.Normal(), "must not be zero"),
        (lambda: fm.Normal() + fm.Normal(), "unsupported operand"),
        (lambda: fm.Normal().ppf(2), "between 0 and 1"),
        (lambda: fm.Normal().sample(0), "n must be a positive"),
        (lambda: fm.Normal().sample(5, out=np.empty(4)), "out must be"),
        (lambda: fm.Normal().sample(5, out=np.empty(5, np.float32)), "out must be"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
