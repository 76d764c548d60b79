"""Plain estimates lie within 4 standard errors of exact values; their sd within a share."""

import functools
import math
import warnings

import numpy as np
import pytest
from scipy import special

import fastmc as fm

integrate = functools.partial(fm.integrate, method="plain")
expect = functools.partial(fm.expect, method="plain")

N = 4_000_000
TAIL = 0.00134989803163009


def assert_near(estimate, exact, sd=None, within=0.01):
    assert np.all(estimate.converged)
    assert np.all(abs(estimate.value - exact) <= 4 * estimate.stderr)
    if sd is not None:
        assert estimate.stderr * math.sqrt(estimate.n) == pytest.approx(sd, rel=within)


@pytest.mark.parametrize(("proposal", "variance"), [(None, 64.8), (3 * fm.Beta(2, 1), 10.125)])
def test_integral_of_a_square(proposal, variance):
    estimate = integrate(lambda x: x**2, 0, 3, proposal=proposal, n=N, rng=1)
    assert_near(estimate, 9, math.sqrt(variance))


def test_a_proposal_of_the_integrands_own_shape_is_exact():
    estimate = integrate(lambda x: x**2, 0, 3, proposal=3 * fm.Beta(3, 1), n=N, rng=1)
    assert_near(estimate, 9)
    assert estimate.stderr < 1e-13
    assert estimate.ess == pytest.approx(N)


@pytest.mark.parametrize(
    ("proposal", "sd", "within"),
    [
        (None, 0.0367161518535684, 0.03),
        (fm.Normal(4, 1), 0.00309036098452965, 0.01),
        (3 + fm.Exponential(3), 0.000209001395894295, 0.01),
    ],
)
def test_normal_tail(proposal, sd, within):
    estimate = expect(lambda z: z > 3, fm.Normal(), proposal=proposal, n=N, rng=1)
    assert_near(estimate, TAIL, sd, within)


def test_a_proposal_with_rare_huge_weights_is_right_or_says_that_it_may_not_be():
    with warnings.catch_warnings(action="ignore", category=fm.ConvergenceWarning):
        estimate = expect(lambda z: z > 3, fm.Normal(), proposal=3 + fm.Exponential(9), n=N, rng=1)
    assert estimate.pareto_k > 0.4
    assert not estimate.converged or abs(estimate.value - TAIL) < 4 * estimate.stderr


def test_exponentials():
    assert_near(expect(math.exp, fm.Normal(), n=N, rng=1), 1.64872127070013, 4.67077427**0.5, 0.03)
    assert_near(integrate(math.exp, 0, 1, n=N, rng=1), math.e - 1, 0.242035607452765**0.5)


def in_ball(x):
    return np.sum(x**2) < 1


@pytest.mark.parametrize(
    ("d", "volume"),
    [(2, math.pi), (3, 4.18879020478639), (5, 5.26378901391432), (10, 2.55016403987735)],
)
def test_unit_ball(d, volume):
    assert_near(integrate(in_ball, [-1] * d, [1] * d, rng=1), volume)


def test_unit_ball_in_twenty_dimensions_needs_a_proposal():
    estimate = integrate(in_ball, -1, np.ones(20), proposal=fm.Normal(0, 0.22), rng=1)
    assert_near(estimate, 0.0258068913900141)
    with pytest.warns(fm.ConvergenceWarning):
        assert not integrate(in_ball, -1, np.ones(20), rng=1).converged


def test_two_groups():
    rates = [fm.Gamma(24, rate=49), fm.Gamma(34, rate=58)]
    assert_near(expect(lambda x: x[1] > x[0], rates, n=N, rng=1), 0.754722549166478)


def test_several_results_from_the_same_draws():
    def summaries(p):
        return p, (p - 1 / 3) ** 2, p <= 0.5, math.log(p / (1 - p))

    estimate = expect(summaries, fm.Beta(4, 8), n=N, rng=1)
    assert_near(estimate, [1 / 3, 0.0170940170940171, 0.88671875, -0.759523809523809])
    assert estimate.value[0] == expect(lambda p: p, fm.Beta(4, 8), n=N, rng=1).value


def test_infinite_limits_with_a_proposal():
    estimate = integrate(lambda x: np.exp(-x * x), -np.inf, np.inf, proposal=fm.Normal(), rng=1)
    assert_near(estimate, math.sqrt(math.pi))


@pytest.mark.parametrize("edge", [7, 35])
def test_far_tails_keep_their_error_bar(edge):
    estimate = expect(
        lambda z, k: z > k, fm.Normal(), proposal=fm.Normal(edge, 1), args=(edge,), rng=1
    )
    assert_near(estimate, special.ndtr(-edge))
    assert 1e-3 < estimate.stderr / estimate.value < 1e-2


@pytest.mark.parametrize(("scale", "offset"), [(1e-250, 0), (1e250, 0), (1, 1e9)])
def test_extreme_sizes(scale, offset):
    estimate = expect(lambda z, a, b: a * z + b, fm.Normal(), args=(scale, offset), rng=1)
    assert_near(estimate, offset, scale)


def test_singular_densities_on_both_sides_of_a_weight():
    estimate = expect(
        lambda x: x, 2 + 3 * fm.Beta(0.5, 0.5), proposal=2 + 3 * fm.Beta(0.3, 0.3), rng=1
    )
    assert_near(estimate, 3.5)


@pytest.mark.parametrize("constant", [1, 0.1])
def test_a_constant_is_exact(constant, backend):
    estimate = integrate(lambda x: constant, [0] * 3, [2] * 3, n=5000, backend=backend)
    assert (estimate.value, estimate.stderr, estimate.converged) == (8 * constant, 0, True)


@pytest.mark.parametrize("n", [2, 1023, 1024, 1025, 16_384, 16_385, 100_000])
def test_exactly_n_draws_are_averaged_and_traced(n):
    draws = fm.Normal(1, 2).sample(n, rng=1)
    estimate = expect(lambda x: x, fm.Normal(1, 2), n=n, rng=1, trace=True)
    trace = estimate.trace
    assert (estimate.n, trace.n[-1]) == (n, n)
    assert (trace.mean[-1], trace.stderr[-1]) == (estimate.value, estimate.stderr)
    assert estimate == expect(lambda x: x, fm.Normal(1, 2), n=n, rng=1)
    np.testing.assert_allclose(trace.mean, [draws[:m].mean() for m in trace.n], rtol=1e-12)
    errors = [draws[:m].std(ddof=1) / m**0.5 for m in trace.n]
    np.testing.assert_allclose(trace.stderr, errors, rtol=1e-12)
