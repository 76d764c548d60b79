import math
import pickle
from math import exp, inf, log

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

import fastmc as fm
from fastmc.bayes import beta_binomial, catalan_coin, flat, gamma_poisson, jeffreys, posterior

LEVELS = np.array([1e-4, 0.025, 0.5, 0.9])


def powers(p, a, b):
    return a * log(p) + b * log(1 - p)


def bell(x, centre, sd):
    return -(((x - centre) / sd) ** 2) / 2


def no_data(x):
    return 0.0


def two_bells(x, one, other, sd):
    return np.logaddexp(bell(x, one, sd), bell(x, other, sd))


def check_same(found, exact, digits=10):
    x, unit, tolerance = exact.ppf(LEVELS), np.ptp(exact.interval(0.68)), 10.0**-digits
    assert_allclose(found.cdf(x), exact.cdf(x), rtol=0, atol=tolerance)
    assert_allclose(found.sf(x), exact.sf(x), rtol=0, atol=tolerance)
    close = {"rtol": 1e-15, "atol": tolerance * unit}
    assert_allclose(found.ppf(LEVELS[1:]), x[1:], **close)
    assert_allclose(found.isf(0.1), exact.isf(0.1), **close)
    assert_allclose(found.hdr(), exact.hdr(), **close)
    assert_allclose(found.mean(), exact.mean(), rtol=tolerance, atol=close["atol"])
    assert_allclose(found.std(), exact.std(), rtol=tolerance)
    assert_allclose(found.mode(), exact.mode(), rtol=1e-15, atol=1e-7 * unit)
    assert_allclose(found.logpdf(x[2]), exact.logpdf(x[2]), rtol=0, atol=10 * tolerance)


@pytest.mark.parametrize(
    ("a", "b"),
    [(7, 5), (1, 1), (1, 11), (11, 1), (0.5, 0.5), (0.2, 3), (3, 0.2), (1.01, 1.3), (6001, 14001)],
)
def test_betas_with_modes_inside_at_a_limit_and_singular(a, b):
    found = posterior(powers, fm.Uniform(), args=(a - 1.0, b - 1.0))
    check_same(found, fm.Beta(a, b))
    assert found.log_evidence == pytest.approx(special.betaln(a, b), rel=1e-13, abs=1e-10)


def test_the_python_backend_agrees():
    check_same(posterior(powers, fm.Uniform(), args=(-0.5, 2), backend="python"), fm.Beta(0.5, 3))


@given(st.floats(-1, 1), st.integers(-40, 60), st.integers(-10, 3))
def test_one_mode_however_narrow_or_far(place, size, narrowness):
    centre, sd = place * 10.0**size, 10.0 ** (size + narrowness)
    found = posterior(bell, flat(), args=(centre, sd))
    check_same(found, fm.Normal(centre, sd), digits=9)
    assert found.log_evidence is None


@pytest.mark.parametrize(
    "prior",
    [
        fm.Cauchy(1e3, 0.1),
        fm.StudentT(1.5),
        fm.StudentT(2),
        fm.StudentT(2.1),
        fm.Cauchy().truncate(0),
        fm.Normal().truncate(45),
        fm.LogNormal(0, 3),
        3 + fm.Gamma(0.5, rate=1),
        -fm.Gamma(3, rate=1e-9),
    ],
    ids=str,
)
def test_heavy_tails_keep_the_moments_that_they_have(prior):
    found = posterior(no_data, prior)
    check_same(found, prior)
    assert found.log_evidence == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize(
    "exact", [fm.Gamma(10, rate=7e10), fm.Gamma(10, rate=1e-10), fm.StudentT(3, 5e11, 5e5)], ids=str
)
def test_a_mode_near_the_end_of_the_first_scan(exact):
    check_same(
        posterior(lambda x, d: d.logpdf(x), flat(exact.support()[0]), args=(exact,)), exact, 9
    )


def test_a_singularity_with_half_its_mass_below_the_smallest_float():
    found = posterior(no_data, fm.Gamma(0.001, rate=0.001))
    assert_allclose(
        [found.mean(), found.var(), found.cdf(1e-300)],
        [1, 1000, special.gammainc(0.001, 1e-303)],
        1e-10,
    )


def test_a_sharp_likelihood():
    found = posterior(lambda p: 6000 * log(p) + 14000 * log(1 - p), fm.Uniform())
    assert found.mean() == pytest.approx(0.300019998, abs=1e-9)
    assert found.log_evidence == pytest.approx(-12222.0992045, abs=1e-7)


@pytest.mark.parametrize(
    ("one", "other", "sd"), [(0.0, 200.0, 1.0), (1000.0, 1010.0, 0.1), (-1e6, 3.0, 1e-3)]
)
def test_two_modes(one, other, sd):
    found = posterior(two_bells, flat(), args=(one, other, sd))
    reach = sd * special.ndtri(0.95) * np.array([-1, 1])
    assert_allclose(found.hdr(0.9), [one + reach, other + reach], rtol=1e-14, atol=1e-9 * sd)
    assert found.cdf((one + other) / 2) == pytest.approx(0.5, abs=1e-10)


def test_points_show_a_spike_on_a_plateau():
    def spiked(x):
        return math.log1p(1e9 * exp(bell(x, 0.123456, 1e-9)))

    found = posterior(spiked, fm.Uniform(), points=[0.123456001])
    assert found.log_evidence == pytest.approx(math.log1p(math.sqrt(math.tau)), rel=1e-10)


@pytest.mark.parametrize(
    ("log_likelihood", "prior", "evidence"),
    [
        (lambda x: -0.9 * log(abs(x - 0.3)), fm.Uniform(), 10 * (0.3**0.1 + 0.7**0.1)),
        (lambda x: -0.5 * log(abs(x)), fm.Uniform(-1, 1), 2),
        (lambda x: log(-log(x)), fm.Uniform(), 1),
        (lambda x: -5 * log(x) if x > 3.3 else -inf, fm.Uniform(0, 10), (3.3**-4 - 1e-4) / 40),
        (lambda x: -abs(x - 0.7), fm.Uniform(0, 2), 1 - (exp(-0.7) + exp(-1.3)) / 2),
        (lambda x: log(math.sin(x) / x), fm.Uniform(-1, 1), special.sici(1)[0]),
        (lambda x: 50 * math.cos(40 * x), fm.Uniform(0, math.tau), special.i0(50)),
        (lambda x: -x, stats.halflogistic(), 2 * log(2) - 1),
    ],
)
def test_poles_steps_kinks_and_many_modes(log_likelihood, prior, evidence):
    assert posterior(log_likelihood, prior).log_evidence == pytest.approx(log(evidence), abs=1e-10)


def test_the_region_of_a_level_density_holds_its_mass():
    box = posterior(lambda x: 0.0 if 2 < x < 3 else -inf, fm.Uniform(0, 10))
    assert_allclose(box.hdr(0.9), [[2.05, 2.95]])
    step = posterior(lambda x: 0.0 if x < 0.3 else -1.0, fm.Uniform())
    assert_allclose(step.hdr(0.9), [[0, step.ppf(0.9)]])


def test_a_formula_may_fail_where_there_is_no_mass():
    def logistic(x):
        return 3 * log(exp(x) / (1 + exp(x))) + 2 * log(1 / (1 + exp(x)))

    assert posterior(logistic, flat()).mean() == pytest.approx(0.5, rel=1e-10)
    found = posterior(lambda x: fm.Normal(0, exp(x)).logpdf(1.0), fm.Normal())
    exact = mpmath.quad(lambda x: mpmath.npdf(1, 0, mpmath.exp(x)) * mpmath.npdf(x), [-5, 0, 12])
    assert found.log_evidence == pytest.approx(log(exact), rel=1e-10)


def test_a_noisy_formula_gives_the_digits_that_it_has():
    found = posterior(lambda rate: 1e12 * log(rate) - rate, flat(0))
    assert_allclose([found.mean() - 1e12, found.std()], [0, 1e6], atol=1e3)


def dispersion(r):
    return math.lgamma(r + 3) - math.lgamma(r) + r * log(r / (r + 2)) + 3 * log(2 / (r + 2))


@pytest.mark.parametrize(
    ("log_likelihood", "prior"),
    [
        (no_data, flat()),
        (lambda x: -log(x), fm.Uniform()),
        (lambda x: -log(1 - x), fm.Uniform()),
        (lambda x: -log(abs(x - 0.3)), fm.Uniform()),
        (lambda x: -log(1 + x * x) / 2, flat()),
        (lambda x: -math.log1p(exp(-x)), flat()),
        (lambda x: x * x, fm.Normal()),
        (dispersion, flat(0)),
    ],
)
def test_a_posterior_that_does_not_exist(log_likelihood, prior):
    with pytest.raises(ValueError, match="the posterior does not exist"):
        posterior(log_likelihood, prior)


def test_a_mode_narrower_than_floats_has_not_converged():
    with pytest.warns(fm.ConvergenceWarning, match="narrow"):
        assert not posterior(bell, fm.Uniform(), args=(0.3, 1e-20)).converged


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: posterior(lambda x: log(x), fm.Normal()), "log_likelihood returned NaN at x = -"),
        (lambda: posterior(lambda x: inf, fm.Normal()), "log_likelihood returned inf"),
        (lambda: posterior(lambda x: -inf, fm.Normal()), "zero at every point"),
        (
            lambda: posterior(lambda x: fm.Normal(0, x).logpdf(1), fm.Normal()),
            "sd must be positive",
        ),
        (lambda: posterior(lambda x: (x, x), fm.Normal()), "must return one number"),
        (lambda: posterior(lambda b: b - np.log(1 + np.exp(b)), fm.Cauchy()), "overflows"),
        (lambda: posterior(lambda b: log(exp(bell(b, 50, 1))), fm.Normal(0, 0.5)), "underflows"),
        (lambda: fm.Normal(0, 30).transform(special.expit), "within the rounding of 1"),
        (lambda: posterior(3, fm.Normal()), "log_likelihood must be a function"),
        (
            lambda: posterior(no_data, fm.Uniform(), points=[2]),
            "points must lie in the prior's range",
        ),
        (lambda: fm.Normal().transform(lambda x: x * x), "only rise or only fall"),
        (lambda: fm.Normal().transform(math.log), "function returned NaN"),
        (lambda: fm.Poisson(3).transform(np.exp), "continuous"),
        (lambda: jeffreys(lambda t: fm.Uniform(0, t), 0, inf), "keep its support"),
        (lambda: jeffreys(lambda t: fm.Normal(), 0, 1), "must change with its parameter"),
        (lambda: jeffreys(lambda t: t, 0, 1), "model must return a distribution"),
        (lambda: catalan_coin(11, 10), "heads must not exceed flips"),
        (lambda: catalan_coin([1, 2], 10), "single numbers"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("backend", ["auto", "python"])
def test_a_chain_of_posteriors_keeps_the_data_that_each_one_saw(backend):
    """The second observation lies 500 sd out in the first posterior's tail."""
    data, current, evidence = np.empty(1), fm.Normal(0, 10), 0.0
    for data[0] in 0, 500, 3:
        current = posterior(lambda m: fm.Normal(m, 1).logpdf(data[0]), current, backend=backend)
        evidence += current.log_evidence
    exact = fm.bayes.normal_normal([0, 500, 3], 1, fm.Normal(0, 10))
    check_same(current, exact, digits=9)
    assert evidence == pytest.approx(exact.log_evidence, rel=1e-13)


def test_later_changes_reach_neither_a_posterior_nor_its_copies():
    state = {"y": np.array([1.0, 2, 3])}
    first = posterior(lambda m: -np.sum((m - state["y"]) ** 2) / 2, flat(), backend="python")
    state["y"] += 9
    for each in first, pickle.loads(pickle.dumps(first)):
        assert each.logpdf(2) == pytest.approx(fm.Normal(2, 3**-0.5).logpdf(2))


@pytest.mark.parametrize(
    "make",
    [
        lambda: posterior(powers, fm.Uniform(), args=(-0.5, 4)),
        lambda: posterior(two_bells, flat(), args=(0.0, 9.0, 1.0)),
        lambda: posterior(no_data, fm.Cauchy()),
    ],
)
def test_draws_are_the_quantiles_of_the_uniforms(make):
    dist = make()
    draws, uniforms = dist.sample(100_000, rng=1), fm.Uniform().sample(100_000, rng=1)
    assert_allclose(dist.cdf(draws), uniforms, rtol=0, atol=3e-11)
    assert np.array_equal(draws, pickle.loads(pickle.dumps(dist)).sample(100_000, rng=1, workers=1))


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "plain"}, {"method": "sobol"}, {"proposal": fm.Beta(2, 2), "n": 2**16}],
)
def test_expectations_under_a_posterior(options):
    estimate = fm.expect(
        lambda p: p * p, posterior(powers, fm.Uniform(), args=(6, 4)), rng=1, **options
    )
    assert abs(estimate.value - 7 * 8 / (12 * 13)) < 4 * estimate.stderr + 1e-11


def test_shifting_scaling_and_truncating():
    dist = posterior(powers, fm.Uniform(), args=(6, 4))
    check_same(3 - 2 * dist, 3 - 2 * fm.Beta(7, 5))
    check_same(dist.truncate(0.7), fm.Beta(7, 5).truncate(0.7))


def test_another_scale_gains_the_jacobian():
    log_odds = beta_binomial(3, 10).transform(lambda p: log(p / (1 - p)))
    assert_allclose(
        [log_odds.mean(), log_odds.var()], [-0.759523809523809, 0.416959970431147], 1e-11
    )
    t = np.array([-9, 0.0, 2])
    assert_allclose(
        fm.Uniform().transform(special.logit).pdf(t), np.exp(t) / (1 + np.exp(t)) ** 2, 1e-10
    )
    check_same(fm.Normal().transform(np.exp), fm.LogNormal(0, 1))
    falling = fm.Gamma(5, rate=2).transform(lambda x: 1 / x)
    assert_allclose([falling.mean(), falling.var(), falling.mode()], [1 / 2, 1 / 12, 1 / 3], 1e-9)
    check_same(fm.Beta(0.5, 10).transform(lambda p: 1 - p), fm.Beta(10, 0.5), 9)
    assert fm.Normal(100, 1).transform(lambda x: x * x).mean() == pytest.approx(10_001, rel=1e-11)


def test_a_scale_that_loses_mass_has_not_converged():
    with pytest.warns(fm.ConvergenceWarning, match="0.0008 of the mass"):
        assert not fm.Gamma(0.01, rate=1).transform(np.log).converged


@pytest.mark.parametrize(
    ("model", "limits", "density"),
    [
        (fm.Poisson, (0, inf), lambda x: x**-0.5),
        (lambda m: fm.Normal(m, 2), (-inf, inf), np.ones_like),
        (lambda s: fm.Normal(1, s), (0, inf), lambda x: 1 / x),
        (lambda t: fm.Poisson(exp(t) * np.array([1, 2.0])), (-inf, inf), lambda x: np.exp(x / 2)),
        (lambda a: fm.Gamma(a, rate=2), (0, inf), lambda x: special.polygamma(1, x) ** 0.5),
        (stats.geom, (0, 1), lambda x: 1 / x / np.sqrt(1 - x)),
        (lambda s: stats.weibull_min(2, scale=s), (0, inf), lambda x: 1 / x),
        (lambda s: fm.Normal(0, s).truncate(0), (0, inf), lambda x: 1 / x),
    ],
)
def test_improper_jeffreys_priors(model, limits, density):
    prior, x = jeffreys(model, *limits), np.array([1e-4, 0.3, 0.5, 0.9 * min(limits[1], 25)])
    assert isinstance(prior, fm.bayes.Improper)
    assert_allclose(prior.pdf(x) / prior.pdf(0.5), density(x) / density(x[2:3]), rtol=1e-9)


@pytest.mark.parametrize(
    ("family", "start"),
    [
        (fm.Normal, (0.3, 2)),
        (fm.Cauchy, (0.3, 2)),
        (lambda m, s: fm.StudentT(4, m, s), (0.3, 2)),
        (lambda a, b: fm.Gamma(a, rate=b), (3, 2)),
        (fm.Beta, (3, 2)),
        (fm.LogNormal, (0.3, 0.5)),
        (lambda a, b: fm.Exponential(a * b), (3, 2)),
        (lambda a, b: fm.NegativeBinomial(3, a * b), (0.4, 0.5)),
    ],
)
def test_the_known_informations_are_the_mean_squared_score(family, start):
    def model(t):
        return family(start[0] + t / 3, start[1] * (1 + t * t))

    def information(t):
        x = np.arange(2000.0) if model(t).step else model(t).ppf((np.arange(10**5) + 0.5) / 10**5)
        score = (model(t + 1e-6).logpdf(x) - model(t - 1e-6).logpdf(x)) / 2e-6
        return np.average(score**2, weights=model(t).pdf(x) if model(t).step else None)

    prior = jeffreys(model, 0, 1)
    assert (prior.pdf(0.8) / prior.pdf(0.2)) ** 2 == pytest.approx(
        information(0.8) / information(0.2), 2e-3
    )


def test_jeffreys_over_the_whole_range_of_floats():
    assert jeffreys(fm.Poisson, 1, 1e300).mean() == pytest.approx(1e300 / 3, rel=1e-9)
    scale = jeffreys(lambda s: fm.Normal(0, s), 1, 1e300)
    assert scale.median() == pytest.approx(1e150, rel=1e-7)


def test_jeffreys_keeps_its_digits_for_huge_shapes():
    shapes = np.array([1e12, 1e15, 1e18])  # whose information is 1 / (2 shape²)
    prior = jeffreys(lambda a: fm.Gamma(a, rate=a), 0, inf)
    assert_allclose(prior.pdf(shapes) * shapes, math.sqrt(0.5), rtol=1e-9)


def test_jeffreys_for_counts_that_spread_widely():
    def information(n):
        k = np.arange(1e5)
        score = special.digamma(n + k) - special.digamma(n) + math.log(0.001)
        return stats.nbinom(n, 0.001).pmf(k) @ score**2

    prior = jeffreys(lambda n: 0.5 * fm.NegativeBinomial(n, 0.001), 0.3, 4)
    ratio = (prior.pdf(3.5) / prior.pdf(0.4)) ** 2
    assert ratio == pytest.approx(information(3.5) / information(0.4), rel=1e-8)


def test_jeffreys_gives_one_posterior_in_every_parametrisation():
    check_same(jeffreys(lambda p: fm.Binomial(10, p), 0, 1), fm.Beta(0.5, 0.5))
    prior = jeffreys(lambda t: fm.Binomial(1, 1 / (1 + exp(-t))), -inf, inf)
    log_odds = posterior(lambda t: 3 * t - 10 * math.log1p(exp(t)), prior)
    t = np.array([-2, 0, 0.7])
    assert_allclose(log_odds.cdf(t), fm.Beta(3.5, 7.5).cdf(special.expit(t)), rtol=1e-10)
    rate = gamma_poisson([2, 5], jeffreys(fm.Poisson, 0, inf))
    check_same(rate, fm.Gamma(7.5, rate=2))
    assert rate.log_evidence is None


@pytest.mark.parametrize(
    ("coin", "exact"),
    [
        ((6, 10, 1), [0.583333333333333]),
        ((6, 10, 10), [0.575739214735822]),
        ((6, 10, 100), [0.572547158659339]),
        ((6, 10, 1000), [0.572112226843627]),
        ((6, 10, 10_000), [0.572067115521174]),
        ((6, 10), [0.572062084257206, 0.0166776466192398, -2.24525101474317]),
        ((0, 10), [0.0908342390609686, 0.0068511841816502, -2.62937268313528]),
        ((9, 10), [0.818982387475538, 0.0120867424401993, -2.5258138721503]),
        ((353, 1000), [0.353646353646354, 0.00022812436147604, -6.79898055447918]),
        ((5100, 10_000, 1000), [0.509969955940688]),
        ((5100, 10_000), [0.509951317223661, 2.49577928788168e-5, -8.86380330906352]),
        ((700_000, 10**6), [0.6999993000007, 2.0999985999951e-7, -13.7854698740038]),
    ],
)
def test_the_hierarchical_coin(coin, exact):
    found = catalan_coin(*coin)
    assert_allclose(
        [found.mean(), found.var(), found.log_evidence][: len(exact)], exact, rtol=1e-11
    )


def test_the_coin_is_its_mixture():
    k, x = np.arange(1, 31), np.array([0.1, 0.5, 0.62])
    prior = 1 / (2 * log(2) * k * (2 * k - 1))
    weights = prior * stats.betabinom(10, k, k).pmf(6)
    coin, shares = catalan_coin(6, 10, terms=30), weights / weights.sum()
    assert coin.log_evidence == pytest.approx(log(weights.sum()), rel=1e-12)
    assert_allclose(coin.weights(np.append(k, 31)), np.append(shares, 0), rtol=1e-11)
    assert_allclose(coin.cdf(x), stats.beta(6 + k, 4 + k).cdf(x[:, None]) @ shares, rtol=1e-10)
    assert_allclose(
        coin.prior.pdf(x), stats.beta(k, k).pdf(x[:, None]) @ prior / prior.sum(), 1e-11
    )
    assert_allclose(catalan_coin(6, 10).prior.pdf(x), 1 / (2 * log(2) * np.maximum(x, 1 - x)))
