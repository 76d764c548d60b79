"""SciPy's distributions as arguments. Tolerances are 4 standard errors."""

import math

import numpy as np
import pytest
from scipy import special, stats

import fastmc as fm
from fastmc.distributions.axes import distribution

needs_classes = pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="an older SciPy")


@pytest.mark.parametrize(
    "frozen",
    [
        *(family(2, 3) for family in (stats.uniform, stats.norm, stats.expon, stats.cauchy)),
        *(family(scale=2) for family in (stats.halfnorm, stats.halfcauchy)),
        *(family(3, 1, 2) for family in (stats.gamma, stats.erlang, stats.chi2, stats.t)),
        stats.lognorm(s=0.5, scale=3),
        stats.beta(2, b=3, loc=-1),
        stats.truncnorm(-1, 2, 5, 3),
        stats.truncexpon(2, scale=3),
        stats.poisson(3, loc=2),
        stats.bernoulli(0.3),
        stats.geom(0.3),
        stats.binom(9, 0.3),
        stats.nbinom(2.5, 0.3),
        stats.betabinom(9, 2, 3),
        stats.norm([1, 2], 3),
    ],
    ids=lambda frozen: frozen.dist.name,
)
def test_a_frozen_family_that_we_have_becomes_ours(frozen):
    ours, x = distribution("dist", frozen), frozen.ppf([[0.1], [0.45], [0.9]])
    assert isinstance(ours, fm.Distribution)
    np.testing.assert_allclose(ours.cdf(x), frozen.cdf(x), 1e-12)
    np.testing.assert_allclose(ours.support(), frozen.support())


@needs_classes
def test_a_class_that_we_have_becomes_ours():
    gamma = stats.make_distribution(stats.gamma)(a=2.5)
    for theirs, ours in [
        (stats.Normal(), fm.Normal()),
        (stats.Normal(mu=1, sigma=2), fm.Normal(1, 2)),
        (stats.Uniform(a=1, b=3), fm.Uniform(1, 3)),
        (stats.Binomial(n=9, p=0.3), fm.Binomial(9, 0.3)),
        (stats.make_distribution(stats.poisson)(mu=3), fm.Poisson(3)),
        (1 - 2 * gamma, 1 - fm.Gamma(2.5, scale=2)),
        (stats.truncate(stats.Normal(mu=1, sigma=2), lb=0), fm.Normal(1, 2).truncate(0)),
        (stats.truncate(2 * stats.Normal() + 1, ub=4), fm.Normal(1, 2).truncate(high=4)),
        (2 * stats.truncate(gamma, lb=1), 2 * fm.Gamma(2.5, scale=1).truncate(1)),
    ]:
        assert distribution("dist", theirs) == ours


def test_the_fast_path_gives_our_own_bits():
    def mean(dist):
        return fm.expect(lambda x: x[0] * x[2], dist, rng=1).value

    ours = [fm.Gamma(2, scale=3), fm.MultivariateNormal([1, 2], [[2, 1], [1, 2]])]
    theirs = [stats.gamma(2, scale=3), stats.multivariate_normal([1, 2], [[2, 1], [1, 2]])]
    assert mean(theirs) == mean(ours)


def check(estimate, exact):
    assert estimate.converged
    assert abs(estimate.value - exact) < 4 * estimate.stderr


class Triangle(stats.rv_continuous):
    def _pdf(self, x):
        return 2 * x

    def _ppf(self, q):
        return np.sqrt(q)


@pytest.mark.parametrize(
    "dist",
    [
        stats.weibull_min(2, 1, 3),
        stats.hypergeom(20, 7, 12),
        stats.t(math.inf, 2),
        stats.logistic,
        Triangle(a=0, b=1, name="norm")(),
        stats.rv_discrete(values=([0.5, 2, 7], [0.2, 0.5, 0.3])),
    ],
)
def test_any_other_still_works(dist, backend):
    check(fm.expect(lambda x: x, dist, n=20_000, rng=1, backend=backend), dist.mean())


@needs_classes
def test_any_other_class_still_works():
    mixture = stats.Mixture([stats.Normal(), stats.Normal(mu=4.0)], weights=[0.25, 0.75])
    for dist, mean in (mixture, 3), (stats.exp(stats.Normal()), math.exp(0.5)):
        check(fm.expect(lambda x: x, dist, n=20_000, rng=1), mean)
    check(fm.expect(lambda x: x, mixture, proposal=3 * stats.Logistic(), n=20_000, rng=1), 3)


def test_others_as_proposals_targets_and_axes():
    options = {"n": 50_000, "rng": 1}
    check(
        fm.expect(lambda z: z > 3, stats.norm, proposal=stats.laplace(3), **options),
        stats.norm.sf(3),
    )
    check(
        fm.expect(lambda x: x, stats.rayleigh(), proposal=fm.Exponential(), **options),
        math.sqrt(math.pi / 2),
    )
    check(fm.integrate(lambda x: math.exp(-x), 0, math.inf, proposal=stats.lomax(2), **options), 1)
    check(fm.expect(lambda k: k, fm.Poisson(3), proposal=stats.planck(0.3), **options), 3)
    axes = [fm.Poisson(3), stats.dirichlet([1, 3]), stats.laplace([1, 2])]
    check(fm.expect(lambda x: x[0] * x[2] * x[4], axes, **options), 3 * 0.75 * 2)
    target = fm.MultivariateNormal([0, 0], [[1, 0.5], [0.5, 1]])
    proposal = stats.multivariate_t([0, 0], df=4)
    check(fm.expect(lambda x: x[0] * x[1], target, proposal=proposal, **options), 0.5)
    samples = fm.rejection_sample(lambda z: math.exp(-z * z / 2), stats.laplace(), 20_000, rng=1)
    assert stats.kstest(samples.values, "norm").pvalue > 1e-4


def test_a_periodic_density_counts_only_once():
    estimate = fm.expect(math.cos, stats.vonmises(2), proposal=fm.Normal(0, 2), n=50_000, rng=1)
    check(estimate, special.i1(2) / special.i0(2))


def test_a_seed_fixes_their_draws_and_no_global_state_is_used():
    before = stats.laplace.random_state.get_state()[1:3]
    values = [
        fm.expect(lambda x: x, stats.laplace(), n=50_000, rng=seed, workers=workers).value
        for seed, workers in [(1, 1), (1, 3), (2, 1)]
    ]
    assert values[0] == values[1] != values[2]
    np.testing.assert_equal(stats.laplace.random_state.get_state()[1:3], before)


@pytest.mark.parametrize(
    ("dist", "proposal", "message"),
    [
        (stats.gamma, None, r"dist needs its parameters, as in scipy.stats.gamma\(a\)"),
        (
            stats.norm(0, -1),
            None,
            r"dist has parameters that are not valid: scipy.stats.norm\(0, -1\)",
        ),
        (fm.Uniform(0, 3), stats.rv_histogram(([1, 0, 1], [0, 1, 2, 3])), "does not cover"),
        (fm.Normal(0, 2), stats.vonmises(0.5), "does not cover"),
        (stats.rv_discrete(values=([1, 1.5, 3], [0.2, 0.3, 0.5])), fm.Poisson(2), "x = 1.5"),
        (fm.Normal(), stats.rayleigh(), "does not cover the target's support"),
        (fm.Normal(), stats.skellam(2, 3), "is discrete, but must be continuous"),
        (stats.dirichlet([1, 2]), fm.Uniform(), "gives no importance weights"),
        (stats.wishart(3, np.eye(2)), None, "must be a number or a vector"),
    ],
)
def test_bad_input(dist, proposal, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fm.expect(lambda x: 1.0, dist, proposal=proposal, n=100)
