import math
import pickle

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import fastmc as fm
from fastmc import bayes

FIBRES = [31, 29, 19, 18, 31, 28, 34, 27, 34, 30, 16, 18]
FIBRES += [26, 27, 27, 18, 24, 22, 28, 24, 21, 17, 24]


def fibres_log_likelihood(rate):
    return fm.Poisson(rate).logpdf(FIBRES).sum()


# The mean, variance, median, interval, highest-density region and log evidence.
COIN = [
    7 / 12,
    0.0186965811965812,
    0.588109590941843,
    0.307904715011677,
    0.832511905936293,
    0.318232194588766,
    0.841427635458318,
    -math.log(11),
]
UNDER_GAMMA = [
    24.6610169491525,
    1.04495834530307,
    24.6468940944056,
    22.6979095352896,
    26.7043816391742,
    22.6704426209586,
    26.6753844524987,
    -74.90981608114,
]
UNDER_UNIFORM = [
    24.9565217391304,
    1.08506616257089,
    24.9420304826783,
    22.9563830356144,
    27.0390112448948,
    22.9282052839376,
    27.0092523925995,
    -75.110650862409,
]


@pytest.mark.parametrize(
    ("make", "exact"),
    [
        (lambda: bayes.beta_binomial(6, 10), COIN),
        (lambda: bayes.posterior(lambda p: fm.Binomial(10, p).logpdf(6), fm.Uniform()), COIN),
        (lambda: bayes.gamma_poisson(FIBRES, fm.Gamma(9, rate=0.6)), UNDER_GAMMA),
        (lambda: bayes.gamma_poisson(FIBRES, stats.gamma(9, scale=1 / 0.6)), UNDER_GAMMA),
        (lambda: bayes.posterior(fibres_log_likelihood, fm.Gamma(9, rate=0.6)), UNDER_GAMMA),
        (lambda: bayes.gamma_poisson(FIBRES, fm.Uniform(0, 100)), UNDER_UNIFORM),
        (lambda: bayes.gamma_poisson(FIBRES, fm.Uniform(-50, 100)), UNDER_UNIFORM),
        (lambda: bayes.posterior(fibres_log_likelihood, fm.Uniform(0, 100)), UNDER_UNIFORM),
    ],
)
def test_known_posteriors(make, exact):
    p = make()
    figures = [p.mean(), p.var(), p.median(), *p.interval(), *p.hdr()[0], p.log_evidence]
    assert_allclose(figures, exact, rtol=1e-11)


def test_estimates_stand_beside_the_posterior():
    summary = bayes.gamma_poisson(FIBRES, fm.Gamma(9, rate=0.6)).summary()
    estimates = [summary.mle, summary.mle_stderr, summary.mom, summary.mom_stderr]
    assert_allclose(estimates, [24.91304347826087, 1.04075732205] * 2, rtol=1e-11)
    assert "24.91 ± 1.041" in repr(summary)
    assert summary.to_pandas().loc[0, "mle"] == summary.mle
    unequal = bayes.normal_normal([1, 5], [1, 2], bayes.flat()).summary()
    estimates = [unequal.mle, unequal.mle_stderr, unequal.mom, unequal.mom_stderr]
    assert_allclose(estimates, [1.8, 1.25**-0.5, 3, 5**0.5 / 2])


def test_normal_normal_against_the_joint_density():
    y, sd = np.array([3.0, -1.0, 4.5]), np.array([1.0, 2.0, 0.5])
    p = bayes.normal_normal(y, sd, fm.Normal(1, 3))
    precision = 1 / 9 + np.sum(sd**-2.0)
    assert_allclose([p.mean(), p.var()], [(1 / 9 + y @ sd**-2.0) / precision, 1 / precision])
    joint = stats.multivariate_normal(np.ones(3), 9 + np.diag(sd**2))
    assert p.log_evidence == pytest.approx(joint.logpdf(y), rel=1e-13)


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 10**6)), min_size=2, max_size=6))
def test_updating_in_steps_is_updating_at_once(rows):
    x, n = np.array([(hits, hits + misses) for hits, misses in rows]).T
    for update, prior in [
        (bayes.beta_binomial, fm.Beta(0.3, 2)),
        (lambda x, n, prior: bayes.gamma_poisson(x, prior, exposure=n), fm.Gamma(2, rate=3)),
        (lambda x, n, prior: bayes.normal_normal(x, n + 1, prior), fm.Normal(5, 100)),
    ]:
        whole, first = update(x, n, prior), update(x[:1], n[:1], prior)
        second = update(x[1:], n[1:], first)
        assert_allclose([second.mean(), second.std()], [whole.mean(), whole.std()], rtol=1e-12)
        steps = first.log_evidence + second.log_evidence
        assert steps == pytest.approx(whole.log_evidence, rel=1e-9, abs=1e-9)


def test_the_evidence_of_huge_counts_keeps_its_digits():
    with mpmath.workdps(40):
        x, n = 3 * 10**11, 10**12
        exact = mpmath.log(
            mpmath.binomial(n, x) * mpmath.beta(x + 2, n - x + 5) / mpmath.beta(2, 5)
        )
    assert bayes.beta_binomial(x, n, fm.Beta(2, 5)).log_evidence == pytest.approx(
        float(exact), 1e-12
    )


def test_the_predictive_distributions_are_the_evidence_of_new_data():
    coin, rate = bayes.beta_binomial(6, 10), bayes.gamma_poisson([3, 5], fm.Exponential(2))
    mean = bayes.normal_normal([1, 2], 3, fm.Normal(0, 4))
    for predicted, updated in [
        (coin.predictive(12).logpdf(5), bayes.beta_binomial(5, 12, coin)),
        (rate.predictive(2.5).logpdf(5), bayes.gamma_poisson(5, rate, exposure=2.5)),
        (mean.predictive().logpdf(5), bayes.normal_normal(5, 3, mean)),
    ]:
        assert predicted == pytest.approx(updated.log_evidence, rel=1e-12)


def test_axis_pools_as_a_reduction_does():
    x = np.arange(6).reshape(2, 3)
    assert bayes.beta_binomial(x, 10) == fm.Beta(16, 46)
    rows = bayes.beta_binomial(x, 10, fm.Beta([1, 2], 1), axis=1)
    assert rows == fm.Beta([4, 14], [28, 19])
    assert rows[1].log_evidence == pytest.approx(
        bayes.beta_binomial(x[1], 10, fm.Beta(2, 1)).log_evidence
    )
    assert bayes.beta_binomial(x, 10, axis=()).log_evidence == pytest.approx(
        np.full((2, 3), -math.log(11))
    )
    means = bayes.beta_binomial([353, 4], [1000, 10], fm.Beta(7, 21), axis=()).mean()
    assert_allclose(means, [0.350194552529, 0.289473684211], rtol=1e-11)


def test_masked_entries_are_no_data():
    masked, prior = np.ma.masked_invalid([2, math.nan, 4]), fm.Gamma(1, rate=1)
    assert (
        bayes.gamma_poisson(masked, prior).summary()
        == bayes.gamma_poisson(pd.Series([2, 4]), prior).summary()
    )
    assert (
        bayes.normal_normal(masked, 1, fm.Normal()).summary()
        == bayes.normal_normal([2, 4], 1, fm.Normal()).summary()
    )


def test_a_posterior_serves_as_any_distribution_does():
    men, women = (
        bayes.gamma_poisson(x, fm.Gamma(1, rate=1), exposure=t) for x, t in [(23, 48), (33, 57)]
    )
    estimate = fm.expect(lambda x: x[1] > x[0], [men, women], rng=1)
    assert abs(estimate.value - 0.754722549166478) < 4 * estimate.stderr
    inside = fm.integrate(lambda x: men.pdf(x), 0, 5, rng=1, backend="numba")
    assert abs(inside.value - 1) < 4 * inside.stderr + 1e-12
    assert not hasattr(2 * men, "log_evidence")
    assert men.truncate(0.5).mean() == fm.Gamma(24, rate=49).truncate(0.5).mean()
    assert pickle.loads(pickle.dumps(men)).summary() == men.summary()


def test_improper_priors_give_no_evidence():
    rate = bayes.gamma_poisson([2, 5], bayes.flat(0))
    assert (rate, rate.log_evidence) == (fm.Gamma(8, rate=2), None)
    cut = bayes.normal_normal(0, 1, bayes.flat(0))
    assert (cut.mean(), cut.log_evidence) == (pytest.approx(math.sqrt(2 / math.pi)), None)


@pytest.mark.parametrize("prior", [fm.Beta(7, 21), bayes.flat(0), stats.triang(0.5)])
def test_the_plot_shows_prior_likelihood_and_posterior(prior):
    ax = bayes.beta_binomial(4, 10, prior).plot(Figure().subplots())
    x, y = ax.lines[1].get_data()
    assert x[y.argmax()] == pytest.approx(0.4, abs=0.002)
    labels = " ".join(line.get_label() for line in ax.lines)
    assert all(word in labels for word in ("posterior", "likelihood", "prior"))


def test_the_plot_takes_in_a_prior_and_data_that_disagree():
    ax = bayes.normal_normal([10, 11], 1, fm.Normal(0, 0.5)).plot(Figure().subplots())
    first, last = ax.get_xlim()
    assert first < -1
    assert last > 12


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: bayes.beta_binomial([1, 11], 10),
            "not exceed trials, but there are 11 in 10 at index 1",
        ),
        (lambda: bayes.beta_binomial(1.5, 10), "successes must be a whole number"),
        (lambda: bayes.beta_binomial([1, 2], [3, 4, 5]), "must have the same length"),
        (lambda: bayes.beta_binomial(1, 2, fm.Uniform(2, 3)), "prior must have some of its mass"),
        (lambda: bayes.beta_binomial(1, 2, fm.Poisson(1)), "continuous"),
        (
            lambda: bayes.beta_binomial(1, 2, fm.Samples([0.1, 0.2])),
            "prior must be one distribution",
        ),
        (lambda: bayes.beta_binomial([1, 1], 2, axis=1), "axis must be"),
        (lambda: bayes.beta_binomial([1, 1], 2, fm.Normal(), axis=()), "prior must be a Beta"),
        (lambda: bayes.beta_binomial([1, 1], 2, fm.Beta([1, 2, 3], 1), axis=()), "must broadcast"),
        (
            lambda: bayes.gamma_poisson(1, fm.Exponential(), exposure=0),
            "must be 0 where the exposure",
        ),
        (lambda: bayes.gamma_poisson([], bayes.flat(0)), "does not exist"),
        (lambda: bayes.normal_normal([1, math.nan], 1, fm.Normal()), "data must be finite"),
        (lambda: bayes.normal_normal(1, 0, fm.Normal()), "sd must be positive"),
        (lambda: bayes.normal_normal([1, 2], [1, 2], fm.Normal()).predictive(), "sd must be given"),
        (lambda: bayes.flat(1, 0), "lower must be a number below upper"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
