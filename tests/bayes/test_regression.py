import math
import pickle

import mpmath
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

import fastmc as fm
from fastmc.bayes import linear_regression

RNG = np.random.default_rng(1)
X = np.column_stack([np.ones(9), RNG.normal(size=(9, 2))])
Y = X @ [1, 2, -3] + RNG.normal(0, 0.5, 9)
SDS, NEW = np.array([5, 1, 2.0]), np.array([1, 0.5, -1])


def given_noise(noise, X=X, y=Y):
    """The textbook's mean, covariance and log evidence."""
    cov = np.linalg.inv(X.T @ X / noise**2 + np.diag(SDS**-2.0))
    marginal = stats.multivariate_normal(cov=X * SDS**2 @ X.T + noise**2 * np.eye(len(y)))
    return cov @ X.T @ y / noise**2, cov, marginal.logpdf(y)


@pytest.mark.parametrize("rows", [9, 3, 2])
def test_known_noise(rows):
    fit = linear_regression(X[:rows], Y[:rows], prior_sd=SDS, noise_sd=0.5)
    mean, cov, evidence = given_noise(0.5, X[:rows], Y[:rows])
    assert_allclose([fit.mean(), fit.mode(), fit.median(), fit.var()], [mean] * 3 + [np.diag(cov)])
    assert_allclose(fit.cov, cov, atol=1e-14)
    assert fit.log_evidence == pytest.approx(evidence, rel=1e-12)
    assert fit.logpdf(NEW) == pytest.approx(stats.multivariate_normal(mean, cov).logpdf(NEW))
    new = fit.predictive(NEW)
    assert_allclose([new.mean(), new.var()], [NEW @ mean, NEW @ cov @ NEW + 0.25])


def test_unknown_noise_against_quadrature():
    prior = fm.Gamma(2, rate=2)
    fit = linear_regression(X, Y, prior_sd=SDS, noise_sd=prior)

    def weighted(noise):
        mean, cov, evidence = given_noise(noise)
        new = stats.norm(NEW @ mean, math.sqrt(NEW @ cov @ NEW + noise**2))
        below = stats.norm(mean[1], math.sqrt(cov[1, 1])).cdf(1.7)
        figures = [1, noise, *mean, *(np.diag(cov) + mean**2), below, new.cdf(6)]
        return np.multiply(figures, math.exp(evidence) * prior.pdf(noise))

    total, *figures = integrate.quad_vec(weighted, 0.05, 30, epsrel=1e-10, points=[0.3, 1])[0]
    found = [fit.noise.mean(), *fit.mean(), *(fit.var() + fit.mean() ** 2)]
    found += [fit[1].cdf(1.7), fit.predictive([NEW, NEW]).cdf(6)[0]]
    assert_allclose(found, np.divide(figures, total), rtol=1e-7)
    assert fit.log_evidence == pytest.approx(math.log(total), rel=1e-8)
    peak = optimize.minimize(lambda b: -fit.logpdf(b), fit.mean(), tol=1e-10).x
    assert_allclose([fit.mode(), given_noise(fit.penalty**0.5)[0]], [peak] * 2, rtol=1e-6)


def test_the_published_regression(data_folder):
    kids = pd.read_csv(data_folder / "kidiq.csv").assign(one=1)
    fit = linear_regression(
        kids[["one", "mom_iq"]], kids.kid_score, prior_sd=1e6, noise_sd=fm.Cauchy(0, 2.5)
    )
    found = [*fit.mean(), fit.noise.mean(), *fit.std(), fit.noise.std()]
    assert_allclose(
        found, [25.799778, 0.609975, 18.277474, 5.924525, 0.058591, 0.622714], atol=1e-6
    )


@pytest.mark.parametrize("noise", [0.5, fm.Exponential()])
def test_a_fit_is_the_next_prior(noise):
    whole = linear_regression(X, Y, prior_sd=SDS, noise_sd=noise)
    fit, evidence = linear_regression(X[:2], Y[:2], prior_sd=SDS, noise_sd=noise), 0
    for rows in slice(2, 5), slice(5, 9):
        evidence, fit = evidence + fit.log_evidence, linear_regression(X[rows], Y[rows], prior=fit)
    assert_allclose([fit.mean(), fit.std()], [whole.mean(), whole.std()], rtol=1e-9)
    assert evidence + fit.log_evidence == pytest.approx(whole.log_evidence, rel=1e-10)


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_the_default_noise_prior_has_no_units(unit):
    fit, scaled = (linear_regression(X, Y * u, prior_sd=SDS * u) for u in (1, unit))
    assert_allclose(np.divide(scaled.interval(), unit), fit.interval(), rtol=1e-7)


def test_draws_are_joint():
    fit, n = linear_regression(X, Y, prior_sd=SDS), 200_000
    draws = pickle.loads(pickle.dumps(fit)).sample(n, rng=1)
    assert stats.kstest(draws[:, 2], fit[2].cdf).pvalue > 0.001
    for each in fit, linear_regression(X, Y, prior_sd=SDS, noise_sd=1):
        estimate = fm.expect(lambda b: b[1] * b[2], each, n=n, rng=1)
        assert abs(estimate.value - each.cov[1, 2] - each.mean()[1:].prod()) < 4 * estimate.stderr


def test_names_least_squares_and_the_plot():
    frame = pd.DataFrame(X, columns=["one", "a", "b"])
    fit = linear_regression(frame, Y, prior_sd=SDS)
    summary, (best, squares, *_) = fit.summary(), np.linalg.lstsq(X, Y)
    assert_allclose(
        [summary.mle, summary.mle_stderr**2], [best, squares / 6 * np.diag(np.linalg.inv(X.T @ X))]
    )
    assert summary.names == ("one", "a", "b")
    assert fit["b"].mean() == pytest.approx(fit.mean()[2])
    assert_allclose(fit.predictive(frame[["b", "one", "a"]]).mean(), X @ fit.mean())
    row = pd.Series({"b": 2, "one": 1, "a": 0})
    assert fit.predictive(row).mean() == pytest.approx(fit.mean() @ [1, 0, 2])
    labels = fit.plot(Figure().subplots()).get_yticklabels()
    assert [label.get_text() for label in labels] == list(frame)


def test_columns_of_very_different_sizes():
    t = np.linspace(0, 1000, 50)
    fit = linear_regression(
        np.vander(t, 7, increasing=True), np.sin(t / 100), prior_sd=10, noise_sd=1
    )
    with mpmath.workdps(80):
        powers = mpmath.matrix([[mpmath.mpf(v) ** k for k in range(7)] for v in t])
        cov = (powers.T * powers + mpmath.eye(7) / 100) ** -1
        exact = (cov * powers.T * mpmath.matrix(np.sin(t / 100)))[0], cov[0, 0]
    assert_allclose([fit.mean()[0], fit.var()[0]], np.array(exact, float), rtol=1e-7)


def test_an_exact_fit_and_collinear_columns():
    exact = linear_regression(X, X @ [1, 2, 3], prior_sd=10).summary()
    assert_allclose(exact.interval, [[1, 2, 3]] * 2, rtol=1e-9)
    twice = linear_regression(X[:, [1, 1]], 4 * X[:, 1], prior_sd=1e6, noise_sd=0.01)
    assert_allclose(twice.mean(), [2, 2], rtol=1e-3)
    assert np.isnan(twice.summary().mle).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: linear_regression(X, Y), "needs prior_sd"),
        (lambda: linear_regression(X, Y[1:], prior_sd=1), "a row for each entry of y"),
        (lambda: linear_regression(X, Y * math.nan, prior_sd=1), "y must be finite"),
        (lambda: linear_regression(X, Y, prior_sd=[1, 2]), "prior_sd must be one number or 3"),
        (lambda: linear_regression(X, Y, prior_sd=1, noise_sd=0), "noise_sd must be positive"),
        (lambda: linear_regression(X, Y, prior=fm.Normal()), "an earlier regression"),
        (lambda: linear_regression(X, Y, prior_sd=1).predictive([1, 2]), "X must have 3 columns"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
