import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import special, stats

import fastmc as fm
from fastmc.bayes import posterior
from perf.models import eight_schools


def agrees(samples, log_evidence, means, errors=4.5):
    assert samples.converged
    assert abs(samples.log_evidence - log_evidence) < errors * samples.log_evidence_stderr < 0.5
    known = slice(len(means))
    assert (abs(samples.mean()[known] - means) < errors * samples.mcse()[known]).all()


def measured(x):
    """Each is seen once, as 1 ± 0.1."""
    return -50 * np.sum((x - 1) ** 2) - len(x) * math.log(0.1 * math.sqrt(math.tau))


@pytest.mark.parametrize("axes", [1, 3, 15])
def test_normal_evidence(axes):
    samples = posterior(measured, [fm.Normal(0, 10)] * axes, rng=1)
    assert samples.values.shape == (8192, axes)
    agrees(samples, axes * stats.norm(0, 100.01**0.5).logpdf(1), [100 / 100.01] * axes)


def test_bounded_priors_of_every_origin():
    def log_likelihood(x):
        return (
            6 * math.log(x[0])
            + 4 * math.log1p(-x[0])
            + 2 * math.log(x[1])
            - x[1]
            + np.log(1.0 * (x[2] > 1))
        )

    earlier = posterior(lambda rate: 0.0, fm.Exponential())
    samples = posterior(log_likelihood, [fm.Beta(0.5, 0.5), earlier, stats.laplace()], rng=1)
    agrees(
        samples,
        special.betaln(6.5, 4.5) - math.log(math.pi) + math.log(2 / 8) - 1 - math.log(2),
        [6.5 / 11, 1.5, 2],
    )


def test_a_multivariate_prior():
    cov = np.array([[1, 0.5], [0.5, 1]])
    samples = posterior(measured, fm.MultivariateNormal([0, 0], cov), rng=1)
    total = cov + 0.01 * np.eye(2)
    agrees(
        samples,
        stats.multivariate_normal([0, 0], total).logpdf([1, 1]),
        cov @ np.linalg.solve(total, [1, 1]),
    )


def test_eight_schools(data_folder):
    def log_likelihood(x, effects, errors):
        return np.sum(
            -0.5 * ((effects - x[0] - x[1] * x[2:]) / errors) ** 2
            - np.log(errors * math.sqrt(math.tau))
        )

    model = eight_schools(data_folder)
    priors = [fm.Normal(0, 5), fm.Cauchy(0, 5).truncate(0), *[fm.Normal()] * 8]
    agrees(posterior(log_likelihood, priors, args=model.args, rng=1), -31.311347, model.means)


@pytest.mark.parametrize("scale", [100, 1e6])
def test_a_regression_under_vague_priors(scale):
    rng = np.random.default_rng(0)
    rows = np.column_stack([np.ones(50), rng.normal(size=50)])
    y = rows @ [1, 2] + rng.normal(size=50) / 2
    exact = fm.bayes.linear_regression(rows, y, prior_sd=1000, noise_sd=fm.Uniform(0, scale))
    priors = [fm.Normal(0, 1000), fm.Normal(0, 1000), fm.Uniform(0, scale)]
    samples = posterior(lambda p: fm.Normal(rows @ p[:2], p[2]).logpdf(y).sum(), priors, rng=3)
    agrees(samples, exact.log_evidence, exact.mean())


def test_a_prior_with_half_its_mass_below_all_floats():
    samples = posterior(lambda p: 3 * np.log(p[0]) - 2 * p[0], [fm.Gamma(1e-3, rate=1e-3)], rng=1)
    exact = 1e-3 * math.log(1e-3) - math.lgamma(1e-3) + math.lgamma(3.001) - 3.001 * math.log(2.001)
    agrees(samples, exact, [3.001 / 2.001])


def two_modes(x, sd):
    first = math.log(0.3) - 0.5 * np.sum((x - 20) ** 2) / sd**2 - len(x) * math.log(sd)
    return np.logaddexp(first, math.log(0.7) - 0.5 * np.sum((x + 20) ** 2))


@pytest.mark.parametrize(("axes", "sd"), [(2, 1.0), (3, 0.2), (4, 0.2), (8, 1.0)])
def test_far_modes_get_their_weights(axes, sd):
    samples = posterior(two_modes, [fm.Uniform(-50, 50)] * axes, args=(sd,), rng=1)
    agrees(samples, axes * math.log(math.sqrt(math.tau) / 100), [-8])
    share = fm.expect(lambda x: x[0] > 0, samples)
    assert abs(share.value - 0.3) < 4 * share.stderr < 0.05


def test_the_evidences_error_is_calibrated():
    runs = [posterior(measured, [fm.Normal(0, 10)] * 2, n=2048, rng=seed) for seed in range(100)]
    exact = 2 * stats.norm(0, 100.01**0.5).logpdf(1)
    scores = np.array([(run.log_evidence - exact) / run.log_evidence_stderr for run in runs])
    assert abs(scores.mean()) < 4 / math.sqrt(100)
    assert abs(scores.std() - 1) < 4 / math.sqrt(200)


def test_the_bits_do_not_depend_on_the_workers():
    first = posterior(measured, [fm.Normal()] * 4, workers=1)
    again = posterior(measured, [fm.Normal()] * 4, workers=3, rng=first.seed)
    assert_array_equal(again.values, first.values)
    assert "log evidence" in repr(first.summary())


def test_particles_that_can_neither_mix_nor_agree_are_doubted():
    def comb(x):
        return np.log(1.0 * (np.sum((x - np.rint(x)) ** 2) < 1e-4))

    with pytest.warns(fm.ConvergenceWarning):
        assert not posterior(comb, [fm.Uniform(0, 1e6)] * 2, rng=1).converged


@pytest.mark.parametrize(
    ("f", "prior", "more", "message"),
    [
        (measured, [fm.Normal(), fm.bayes.flat()], {}, "must be proper"),
        (measured, [fm.Normal(), fm.Poisson(2)], {}, "must be continuous"),
        (measured, [], {}, "1 to 10,000 entries"),
        (measured, [fm.Normal()], {"n": 5}, "n must lie between"),
        (measured, [fm.Normal()], {"points": [1]}, "points are for one parameter"),
        (lambda x: -np.inf, [fm.Normal()] * 2, {}, "-inf at all"),
        (lambda x: np.log(x[0]), [fm.Normal()] * 2, {}, r"returned NaN at x = \[-"),
        (measured, fm.Samples([1.0, 2.0]), {}, "not Samples"),
    ],
)
def test_bad_input(f, prior, more, message):
    with pytest.raises((ValueError, TypeError), match=message):
        posterior(f, prior, rng=1, **more)
