"""Arrays of parameters, and the multivariate normal. Tolerances are 4 standard errors."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats

import fastmc as fm

A, B = np.array([[0.6], [3.0]]), np.array([0.2, 0.5, 0.55])
MAKERS = {
    "Uniform": lambda a, b: fm.Uniform(b, a),
    "Normal": fm.Normal,
    "Exponential": fm.Exponential,
    "Gamma": lambda a, b: fm.Gamma(a, rate=b),
    "Beta": fm.Beta,
    "LogNormal": fm.LogNormal,
    "StudentT": fm.StudentT,
    "Cauchy": fm.Cauchy,
    "Poisson": lambda a, b: fm.Poisson(20 * a * b),
    "Binomial": lambda a, b: fm.Binomial(np.round(10 * a), b),
    "NegativeBinomial": fm.NegativeBinomial,
    "BetaBinomial": lambda a, b: fm.BetaBinomial(9, a, b),
    "moved": lambda a, b: a - b * fm.Gamma(2, rate=1),
    "truncated": lambda a, b: fm.Normal(-15 * a, 1).truncate(b),
    "truncated counts": lambda a, b: fm.Poisson(a).truncate(10 * b),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_each_element_is_its_own_distribution(make):
    dist, n = make(A, B), 20_000
    draws, levels = dist.sample(n, rng=1), np.array([0.1, 0.6])
    assert draws.shape == (n, 2, 3)
    x = dist.ppf(levels[:, None, None])
    for i, j in np.ndindex(2, 3):
        one = make(A[i, 0], B[j])
        for question in "mean", "std", "median", "mode":
            expected = pytest.approx(getattr(one, question)(), nan_ok=True)
            assert getattr(dist, question)()[i, j] == expected
            assert getattr(dist[i, j], question)() == expected
        np.testing.assert_allclose(dist.logpdf(x)[:, i, j], one.logpdf(one.ppf(levels)), 1e-9)
        np.testing.assert_allclose(dist.hdr()[i, j, : len(one.hdr())], one.hdr(), 1e-9)
        shares = (draws[:, i, j, None] <= x[:, i, j]).mean(axis=0)
        assert abs(shares - one.cdf(x[:, i, j])).max() < 4 * 0.5 / math.sqrt(n)
    assert pickle.loads(pickle.dumps(dist)) == dist != make(A, B / 2)


@pytest.mark.parametrize("shape", [0.05, 0.999, 1, 1.001, 40])
def test_single_gammas_fit(shape):
    draws = fm.Gamma([shape] * 2, rate=1).sample(200_000, rng=1).ravel()
    assert stats.kstest(draws, stats.gamma(shape).cdf).pvalue > 1e-4


def test_the_same_bits_for_any_workers_and_any_n():
    dist = fm.Poisson([1, 20, 300])
    draws = dist.sample(10**6, rng=1, workers=1)
    assert np.array_equal(draws, dist.sample(10**6, rng=1, workers=3))
    assert np.array_equal(draws[:777], dist.sample(777, rng=1))


def test_a_later_change_to_the_parameters_is_not_seen():
    means = np.zeros(3)
    dist = fm.Normal(means)
    means += 1
    dist.mean()[:] = 2
    assert dist.mean().tolist() == [0, 0, 0]


def test_a_vector_of_parameters_is_as_many_axes():
    estimate = fm.expect(lambda x: x[1] > x[0], fm.Gamma([24, 34], rate=[49, 58]), rng=1)
    assert abs(estimate.value - 0.754722549166478) < 4 * estimate.stderr


MEAN, COV = [1.0, -2.0, 0.5], [[2.0, 0.9, -0.3], [0.9, 1.0, 0.0], [-0.3, 0.0, 0.5]]
NORMAL = fm.MultivariateNormal(MEAN, COV)


def test_multivariate_answers(backend):
    x, reference = NORMAL.sample(6, rng=1).reshape(2, 3, 3), stats.multivariate_normal(MEAN, COV)
    np.testing.assert_allclose(NORMAL.logpdf(x, backend=backend), reference.logpdf(x), 1e-12)
    assert NORMAL.logpdf([math.inf, math.inf, 0]) == -math.inf
    # Sheppard's formula for an orthant.
    orthant = 1 / 8 + (math.asin(0.9 / math.sqrt(2)) + math.asin(-0.3)) / (4 * math.pi)
    assert (NORMAL.cdf(MEAN), NORMAL.sf(MEAN)) == pytest.approx((orthant, orthant), abs=1e-4)
    assert NORMAL.summary() == fm.Normal(MEAN, np.sqrt(np.diag(COV))).summary()
    assert fm.MultivariateNormal([-1, 5, 0], np.multiply(COV, 4)) == 1 - 2 * NORMAL


def test_multivariate_draws():
    n = 500_000
    white = np.linalg.solve(np.linalg.cholesky(COV), (NORMAL.sample(n, rng=1) - MEAN).T)
    assert abs(np.cov(white) - np.eye(3)).max() < 4 * math.sqrt(2 / n)
    assert stats.kstest((white**2).sum(axis=0), stats.chi2(3).cdf).pvalue > 1e-4


@pytest.mark.parametrize(
    "proposal",
    [
        None,
        fm.StudentT(4, 0, 2),
        [fm.Exponential(0.5), fm.MultivariateNormal([1, -2], 4), fm.StudentT(4)],
    ],
)
def test_a_multivariate_normal_among_other_axes(proposal):
    dist = [fm.Exponential(), NORMAL]
    estimate = fm.expect(lambda x: x[0] * x[1] * x[2], dist, proposal=proposal, rng=1)
    assert abs(estimate.value - (0.9 - 2)) < 4 * estimate.stderr < 0.2


def test_rejection_from_a_multivariate_normal():
    proposal = fm.MultivariateNormal([0, 0], [[1, 0.5], [0.5, 1]])
    samples = fm.rejection_sample(lambda x: proposal.pdf(x) * (x.min() > 0), proposal, 10**5, rng=1)
    assert samples.values.min() > 0
    assert abs(math.exp(samples.log_evidence) - 1 / 3) < 4 * math.sqrt(2 / 9 / 3e5)


@pytest.mark.parametrize(
    ("cov", "message"),
    [
        ([[1, 2], [2, 1]], "cov must be positive definite"),
        ([[1, 0.5], [0, 1]], "cov must be symmetric"),
        ([1, -1], "cov must have a positive diagonal"),
        ([[1, 0], [0, math.nan]], "cov must be finite"),
        (np.eye(3), r"shapes are \(2,\) and \(3, 3\)"),
    ],
)
def test_a_bad_covariance(cov, message):
    with pytest.raises(ValueError, match=message):
        fm.MultivariateNormal([0, 0], cov)
