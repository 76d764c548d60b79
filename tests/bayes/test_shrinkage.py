import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import special, stats

import fastmc as fm
from fastmc.bayes import shrink_binomial, shrink_normal, shrink_poisson
from fastmc.bayes.condensed import Condensed

HITS, TRIALS = np.array([0, 12, 30, 3, 45]), np.array([4, 80, 90, 5, 100])
EFFECTS, STDERRS = np.array([2.0, -1, 0.5, 1, 6]), np.array([2.0, 1, 3, 1.5, 4])


@pytest.fixture
def columns(data_folder):
    return lambda name, *names: [pd.read_csv(data_folder / f"{name}.csv")[key] for key in names]


@pytest.mark.parametrize(
    ("shrink", "data", "exact"),
    [
        (shrink_binomial, "efron_morris hits at_bats", [210.550836, 582.685985, -45.343896]),
        (shrink_binomial, "rat_tumors tumors rats", [2.341614, 14.114804, -156.568930]),
        (shrink_binomial, "lahman_career hits at_bats", [101.358693, 287.317234, -21743.174084]),
        (shrink_poisson, "pumps failures hours", [0.822965, 1.261653, -32.257836]),
    ],
)
def test_published_empirical_fits(shrink, data, exact, columns):
    fit = shrink(*columns(*data.split()), method="empirical")
    assert_allclose(list(fit.parameters.values()), exact[:2], rtol=1e-7, atol=5e-7)
    assert fit.log_evidence == pytest.approx(exact[2], abs=5e-7)


def test_published_full_fits(columns):
    close = {"rtol": 0, "atol": 6e-7}
    rats = shrink_binomial(*columns("rat_tumors", "tumors", "rats"))
    found = [rats.groups.mean()[-1], rats.groups.std()[-1], rats.prior.mean()]
    assert_allclose(found, [0.210857, 0.075260, 0.144297], **close)
    assert (rats.log_evidence, *rats.hyperposterior.mean()) == (None, math.inf, math.inf)

    hyperprior = fm.Exponential(1), fm.Gamma(0.1, rate=1)
    pumps = shrink_poisson(
        *columns("pumps", "failures", "hours"), hyperprior=hyperprior
    ).hyperposterior
    assert_allclose(
        [*pumps.mean(), *pumps.std()], [0.697169, 0.926807, 0.270775, 0.542821], **close
    )

    hyperprior = fm.Normal(0, 5), fm.Cauchy(0, 5).truncate(0)
    schools = shrink_normal(*columns("eight_schools", "effect", "stderr"), hyperprior=hyperprior)
    found = [*schools.hyperposterior.mean(), *schools.hyperposterior.std(), schools.log_evidence]
    assert_allclose(found, [4.396821, 3.597705, 3.317704, 3.219958, -31.311347], **close)


def on_a_grid(marginal, conditional, first, second):
    """Gauss's product rule under a uniform hyperprior: the evidence, and the first group's law."""
    nodes, weights = special.roots_legendre(400)
    a, b = (low + (high - low) * (nodes + 1) / 2 for low, high in (first, second))
    a, b, weights = a[:, None], b[None], np.outer(weights, weights) / 4
    weights = weights * np.exp(marginal(a[..., None], b[..., None]).sum(axis=2))
    return math.log(weights.sum()), conditional(a, b), weights / weights.sum()


@pytest.mark.parametrize(
    ("shrink", "data", "ranges", "marginal", "conditional"),
    [
        (
            shrink_binomial,
            (HITS, TRIALS),
            [(0.5, 9), (1, 30)],
            lambda a, b: stats.betabinom(TRIALS, a, b).logpmf(HITS),
            lambda a, b: stats.beta(a, b + 4),
        ),
        (
            shrink_poisson,
            (HITS, TRIALS),
            [(0.5, 9), (1, 30)],
            lambda a, b: stats.nbinom(a, b / (b + TRIALS)).logpmf(HITS),
            lambda a, b: stats.gamma(a + 0 * b, scale=1 / (b + 4)),
        ),
        (
            shrink_normal,
            (EFFECTS, STDERRS),
            [(-9, 9), (0, 5)],
            lambda m, t: stats.norm(m, np.hypot(t, STDERRS)).logpdf(EFFECTS),
            lambda m, t: stats.norm((4 * m + 2 * t * t) / (4 + t * t), 2 * t / np.hypot(2, t)),
        ),
    ],
)
def test_full_bayes_against_a_grid(shrink, data, ranges, marginal, conditional):
    fit = shrink(*data, hyperprior=[fm.Uniform(*limits) for limits in ranges])
    evidence, each, weights = on_a_grid(marginal, conditional, *ranges)
    groups, mean = fit.groups, np.sum(weights * each.mean())
    std = math.sqrt(np.sum(weights * (each.var() + (each.mean() - mean) ** 2)))
    assert fit.log_evidence == pytest.approx(evidence, abs=1e-4)
    assert_allclose([groups.mean()[0], groups.std()[0]], [mean, std], rtol=0, atol=1e-4 * std)
    below = np.vectorize(lambda x: np.sum(weights * each.cdf(x)))
    assert_allclose(below(np.array(groups.interval())[:, 0]), [0.025, 0.975], rtol=0, atol=2e-4)
    assert np.diff(below(groups[0].hdr())).sum() == pytest.approx(0.95, abs=2e-4)


@pytest.mark.parametrize(
    "hyperprior", [lambda a, b: -2.5 * math.log(a + b), lambda x: -2.5 * np.log(x.sum())]
)
def test_a_hyperprior_may_be_a_log_density(hyperprior):
    fit = shrink_binomial(HITS, TRIALS, hyperprior=hyperprior)
    assert_allclose(fit.groups.interval(), shrink_binomial(HITS, TRIALS).groups.interval(), 1e-9)


def simulated(shrink, rng, first, second, count):
    sizes = rng.integers(1, 30, count)
    if shrink is shrink_binomial:
        truth = rng.beta(first, second, count)
        return truth, rng.binomial(sizes, truth), sizes
    if shrink is shrink_poisson:
        truth = rng.gamma(first, 1 / second, count)
        return truth, rng.poisson(truth * sizes), sizes
    truth = rng.normal(first, second, count)
    return truth, rng.normal(truth, sizes / 10), sizes / 10


HYPERPRIORS = {
    shrink_binomial: (fm.LogNormal(1, 0.7), fm.LogNormal(2, 0.7)),
    shrink_poisson: (fm.LogNormal(1, 0.7), fm.LogNormal(2, 0.7)),
    shrink_normal: (fm.Normal(0, 2), fm.Normal(0, 1).truncate(0)),
}


def coverage(shrink, count, runs, **options):
    """Of the groups' 90% intervals, and its standard error across runs."""
    rng, shares = np.random.default_rng(1), []
    for first, second in zip(
        *(dist.sample(runs, rng=rng) for dist in HYPERPRIORS[shrink]), strict=True
    ):
        truth, *data = simulated(shrink, rng, first, second, count)
        levels = shrink(*data, **options).groups.cdf(truth)
        shares.append(np.mean(abs(levels - 0.5) < 0.45))
    return np.mean(shares), stats.sem(shares)


@pytest.mark.parametrize("shrink", HYPERPRIORS)
@pytest.mark.parametrize(("count", "runs"), [(5, 150), (500, 30)])
def test_full_intervals_are_calibrated(shrink, count, runs):
    share, error = coverage(shrink, count, runs, hyperprior=HYPERPRIORS[shrink])
    assert abs(share - 0.9) < 3.5 * error < 0.07


def test_that_calibration_catches_empirical_intervals():
    share, error = coverage(shrink_binomial, 5, 150, method="empirical")
    assert share < 0.9 - 3.5 * error


@pytest.mark.parametrize("shrink", HYPERPRIORS)
@pytest.mark.parametrize("count", [40, 5000])
def test_the_empirical_fit_is_the_peak_of_the_likelihood(shrink, count):
    _, x, sizes = simulated(shrink, np.random.default_rng(1), 2, 3, count)
    marginal = {
        shrink_binomial: lambda a, b: stats.betabinom(sizes, a, b).logpmf(x),
        shrink_poisson: lambda a, b: stats.nbinom(a, b / (b + sizes)).logpmf(x),
        shrink_normal: lambda a, b: stats.norm(a, np.hypot(b, sizes)).logpdf(x),
    }[shrink]
    fit = shrink(x, sizes, method="empirical")
    best = np.array(list(fit.parameters.values()))
    assert fit.log_evidence == pytest.approx(marginal(*best).sum(), rel=1e-12)
    for step in np.array([[1, 0], [0, 1], [1, 1], [-1, 0], [0, -1], [-1, -1]]) * 1e-4:
        assert marginal(*best * (1 + step)).sum() < fit.log_evidence
    again = shrink(x, sizes, prior=fit.prior)
    assert (again.groups, again.log_evidence) == (fit.groups, pytest.approx(fit.log_evidence))


@given(st.integers(0, 2**32), st.floats(0, 30), st.floats(-20, 20))
def test_condensed_sums_are_the_sums(seed, span, log_shift):
    z, weights = np.exp(np.random.default_rng(seed).uniform(0, [[span], [1]], (2, 300)))
    condensed, shift = Condensed.of(z, weights, backend="auto"), np.exp([log_shift])
    for term in (lambda z, c: np.log1p(z / c)), (lambda z, c: 1 / (z + c)):
        assert_allclose(condensed.sums(term, shift), [[weights @ term(z, shift)]], rtol=1e-12)


def test_no_spread_gives_the_pooled_posterior():
    fit = shrink_binomial([9, 10, 10, 11, 10, 10], 40, method="empirical")
    assert fit.pooled
    assert fit.log_evidence == pytest.approx(-11.74058995, abs=1e-8)
    assert (fit.prior, fit.groups) == (fm.Beta(60, 180), fm.Beta([60] * 6, 180))
    assert shrink_poisson([4, 8], [1, 2], method="empirical").groups[1] == fm.Gamma(12, rate=3)
    assert shrink_normal([1, 1, 2, 2], 2, method="empirical").groups[0] == fm.Normal(1.5, 1)
    assert shrink_binomial([0, 0], 10, method="empirical").groups[0] == fm.Beta(0.5, 20.5)


@pytest.mark.parametrize("method", ["full", "empirical"])
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_defaults_have_no_units(method, unit):
    def intervals(unit):
        rates = shrink_poisson(HITS, TRIALS / unit, method=method).groups.interval()
        effects = shrink_normal(3 * EFFECTS * unit, STDERRS * unit, method=method).groups.interval()
        return np.divide([rates, effects], unit)

    assert_allclose(intervals(unit), intervals(1), rtol=1e-6)


@pytest.mark.parametrize(
    ("shrink", "data"),
    [
        (shrink_binomial, ([3], [10])),
        (shrink_binomial, ([0, 0, 1, 0], [10, 20, 4, 0])),
        (shrink_poisson, ([0, 0, 0], [1, 2, 0])),
        (shrink_poisson, ([0, 0, 1000], [1, 2, 3])),
        (shrink_normal, ([3], [1])),
        (shrink_normal, ([3, 1e6], [1, 1])),
        (shrink_normal, (np.ma.masked_invalid([1, math.nan, 2]), 1)),
    ],
)
def test_the_default_posteriors_exist_for_scant_data(shrink, data):
    groups = shrink(*data).groups
    low, high = groups.interval(0.5)
    assert_allclose(
        [groups.cdf(high), groups.cdf(np.maximum(low, 1e-300)) >= 0.2499],
        [[0.75] * len(low), [1] * len(low)],
        1e-6,
    )


@pytest.mark.parametrize("hits", [[0, 0, 0, 1], [0, 50, 25, 50], [3, 9, 4, 20]])
def test_one_group_by_itself_and_its_mirror_image(hits):
    groups, mirrored = (shrink_binomial(x, 50).groups for x in (hits, 50 - np.array(hits)))
    one, (low, high) = groups[0], groups.interval()
    assert_allclose([one.mean(), *one.interval()], [groups.mean()[0], low[0], high[0]])
    assert_allclose(one.hdr(), (1 - mirrored)[0].hdr(), atol=1e-3 * one.std())
    assert np.diff(one.cdf(one.hdr())).sum() == pytest.approx(0.95, abs=1e-6)


def test_a_group_without_data_may_have_no_variance():
    summary = shrink_poisson([0, 3, 9, 0], [1, 2, 3, 0]).groups.summary()
    assert np.isfinite(summary.std).tolist() == [True, True, True, False]


def test_narrow_hyperpriors():
    pair = shrink_normal(EFFECTS, STDERRS, hyperprior=(fm.Uniform(4, 4.05), fm.Exponential()))
    alike = shrink_normal(
        EFFECTS, STDERRS, hyperprior=lambda m, t: -t if 4 < m < 4.05 else -math.inf
    )
    means = [pickle.loads(pickle.dumps(fit)).hyperposterior.mean() for fit in (pair, alike)]
    assert_allclose(*means, rtol=1e-7)
    with pytest.warns(fm.ConvergenceWarning, match="spikes"):
        shrink_normal(
            EFFECTS, STDERRS, hyperprior=lambda m, t: np.logaddexp(7 - 1e6 * m * m, -m * m / 99) - t
        )


def test_groups_are_drawn_jointly():
    fit, n = pickle.loads(pickle.dumps(shrink_normal(EFFECTS, STDERRS))), 50_000
    draws = fit.groups.sample(n, rng=1)
    assert stats.kstest(draws[:, 1], fit.groups[1].cdf).pvalue > 0.001

    def product(mu, tau):
        means = [
            (mu * s * s + y * tau * tau) / (s * s + tau * tau)
            for y, s in zip(EFFECTS, STDERRS, strict=True)
        ]
        return means[0] * means[2]

    estimate = fm.expect(lambda theta: theta[0] * theta[2], fit.groups, n=n, rng=1)
    assert abs(estimate.value - fit.hyperposterior.expect(product)) < 4 * estimate.stderr
    assert abs(estimate.value - fit.groups.mean()[[0, 2]].prod()) > 10 * estimate.stderr


def test_many_groups_pin_the_population_down():
    _, x, n = simulated(shrink_binomial, np.random.default_rng(1), 2, 3, 200_000)
    full, empirical = (shrink_binomial(x, n, method=m).groups[:99] for m in ("full", "empirical"))
    assert_allclose(full.hdr(), empirical.hdr(), atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"method": "empirical"}, {"prior": fm.Beta(2, 5)}])
def test_the_table_and_the_plot(options):
    fit = shrink_binomial(HITS, TRIALS, **options)
    table, dots = fit.to_pandas(), fit.plot(Figure().subplots()).lines[0]
    assert_allclose(dots.get_data(), [HITS / TRIALS, table["mean"]])
    assert_allclose(fit.groups.cdf(table["high"]), 0.975)
    x, y = fit.groups[:2].plot(Figure().subplots()).lines[1].get_data()
    assert_allclose(y, fit.groups[1].pdf(x))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: shrink_binomial([1, 9], [5, 5]), "there are 9 in 5 at index 1"),
        (lambda: shrink_binomial([], []), "one entry for each group"),
        (lambda: shrink_binomial([0, 0], 0), "must have data"),
        (lambda: shrink_binomial([0, 5], 5), "default hyperprior needs a group with both"),
        (lambda: shrink_binomial([0, 5], 5, method="empirical"), "no highest point"),
        (lambda: shrink_binomial(HITS, TRIALS, method="ml"), "method must be one of"),
        (lambda: shrink_binomial(HITS, TRIALS, prior=fm.Normal()), "prior must be one Beta"),
        (lambda: shrink_binomial(HITS, TRIALS, hyperprior=fm.Normal()), "a pair of distributions"),
        (lambda: shrink_binomial(HITS, TRIALS, hyperprior=lambda a, b: 0.0), "does not exist"),
        (lambda: shrink_binomial(HITS, TRIALS, hyperprior=lambda a, b: math.nan), "returned nan"),
        (
            lambda: shrink_binomial(1, 2, method="empirical", hyperprior=max),
            "leave one of them out",
        ),
        (lambda: shrink_binomial([1, 1], 1e14), "add up to 1e14"),
        (lambda: shrink_normal([1, 2], [1, 0]), "stderrs must be positive"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
