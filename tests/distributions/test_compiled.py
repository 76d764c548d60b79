"""Distributions inside compiled code give what they give outside."""

import numba
import numpy as np
import pytest
from scipy import stats

import fastmc as fm

Y, COUNTS = np.array([0.5, 2.0, 7.0]), np.array([[0, 3], [9, 4]])
COV = np.array([[2.0, 0.9, -0.3], [0.9, 1.0, 0.0], [-0.3, 0.0, 0.5]])
HALF_CAUCHY, NORMAL = fm.Cauchy(0, 5).truncate(0), fm.MultivariateNormal(Y, COV)

CALLS = {
    "Uniform": lambda p: fm.Uniform(high=p).pdf(0.3),
    "Normal": lambda p: fm.Normal(1, p).logpdf(2),
    "Exponential": lambda p: fm.Exponential(p, loc=-1).logpdf(2.0),
    "Gamma": lambda p: fm.Gamma(p, rate=3).logpdf(2.0) + fm.Gamma(2, scale=p).cdf(2.0),
    "Beta": lambda p: fm.Beta(p, 2).logpdf(0.3) + fm.Beta(3, p).ppf(0.3),
    "LogNormal": lambda p: fm.LogNormal(1, p).logpdf(2.0) + fm.LogNormal(1, p).var(),
    "StudentT": lambda p: fm.StudentT(p, scale=2).logpdf(2.0) + fm.StudentT(3, p).isf(0.1),
    "Cauchy": lambda p: fm.Cauchy(p).logpdf(2.0) + fm.Cauchy(p).truncate(0, np.inf).logpdf(2.0),
    "Poisson": lambda p: fm.Poisson(p).logpdf(2) + fm.Poisson(p).truncate(low=1).logpdf(2),
    "Binomial": lambda p: fm.Binomial(10, p).logpdf(2) + fm.Binomial(10, p).sf(2),
    "NegativeBinomial": lambda p: fm.NegativeBinomial(2.5, p).logpdf(2),
    "BetaBinomial": lambda p: fm.BetaBinomial(10, p, 2).logpdf(2) + fm.BetaBinomial(9, p, 2).mean(),
    "MultivariateNormal": lambda p: fm.MultivariateNormal(p * Y, COV).logpdf(Y),
    "narrow": lambda p: (
        fm.Normal(0, 1e15 * p).truncate(0, p).pdf(0.3) + fm.Normal().truncate(None, p).pdf(0)
    ),
    "operators": lambda p: (
        (3 - fm.Beta(2, 3) * 4 / p).logpdf(1.0) + (-(p + fm.Exponential())).cdf(-2)
    ),
    "array of points": lambda p: fm.Poisson(p).logpdf(COUNTS).sum(),
    "arrays of parameters": lambda p: (
        fm.Normal(p * Y, Y).logpdf(Y[::-1]).sum() + fm.Normal(Y).pdf(p)[0]
    ),
    "made outside": lambda p: HALF_CAUCHY.logpdf(p) + NORMAL.logpdf(p * Y),
}


@pytest.mark.parametrize("f", CALLS.values(), ids=CALLS)
def test_in_a_function_of_a_draw(f):
    draws = fm.Uniform(0.4, 0.9)
    estimate = fm.expect(f, draws, n=100, rng=1, backend="numba")
    assert estimate.value == pytest.approx(np.mean([f(p) for p in draws.sample(100, rng=1)]), 1e-12)


def test_in_a_users_own_compiled_code():
    @numba.njit
    def log_posterior(mu, tau, y, prior):
        return fm.Normal(mu, tau).logpdf(y).sum() + prior.logpdf(mu) + HALF_CAUCHY.logpdf(tau)

    exact = (
        stats.norm(1, 2).logpdf(Y).sum() + stats.t(3).logpdf(1) + stats.halfcauchy(0, 5).logpdf(2)
    )
    assert log_posterior(1.0, 2.0, Y, fm.StudentT(3)) == pytest.approx(exact, 1e-13)
    with pytest.raises(ValueError, match="sd must be positive"):
        log_posterior(1.0, -2.0, Y, fm.StudentT(3))


def test_compiled_code_may_be_the_first_to_name_a_family(python):
    code = """
        import numba, fastmc as fm
        print(round(numba.njit(lambda k: fm.Poisson(2.0).pdf(k))(0), 6))
    """
    assert python(code) == "0.135335"


def test_a_distribution_in_args_is_a_run_time_value():
    def f(x, dist):
        return dist.pdf(x)

    fm.expect(f, fm.Uniform(), args=(fm.Normal(0, 1),), rng=1)
    with numba.core.event.install_recorder("numba:compile") as recorder:
        estimate = fm.expect(f, fm.Uniform(), args=(fm.Normal(1, 2),), rng=1)
    assert not recorder.buffer
    assert abs(estimate.value - (0.5 - stats.norm.cdf(-0.5))) < 4 * estimate.stderr


def test_a_changed_global_distribution_takes_effect():
    def f(x):
        return prior.pdf(x)

    for high in 2, 4:
        prior = fm.Uniform(0, high)
        assert fm.expect(f, fm.Uniform(), n=100, rng=1).value == pytest.approx(1 / high)


def test_a_bad_parameter_on_one_late_draw_is_an_error_even_if_the_value_hides_it():
    with pytest.raises(ValueError, match="sd must be positive and finite, not -"):
        fm.expect(lambda z: fm.Normal(0, z + 4).logpdf(0.0) > -2, fm.Normal(), rng=1)


def test_gamma_must_name_its_second_parameter_here_too():
    with pytest.raises(TypeError, match="exactly one of rate= and scale="):
        numba.njit(lambda: fm.Gamma(2.0, 3.0).pdf(1.0))()


def test_arrays_of_other_shapes_are_refused_by_compiled_code_and_run_in_python():
    with pytest.raises(ValueError, match="must have one shape"):
        numba.njit(lambda: fm.Normal(Y).pdf(Y[:2]))()
    with pytest.warns(fm.PerformanceWarning):
        estimate = fm.expect(
            lambda p: fm.Normal(Y[:, None]).pdf(p * Y).sum(), fm.Uniform(), n=20, rng=1
        )
    assert estimate.backend == "python"
