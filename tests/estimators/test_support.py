import math

import numpy as np
import pytest

import fastmc as fm


@pytest.mark.parametrize(
    ("f", "dist", "proposal"),
    [
        (lambda z: z > 2.999, fm.Normal(), 3 + fm.Exponential(3)),
        (lambda z: abs(z) > 3, fm.Normal(), 3 + fm.Exponential(3)),
        (lambda z: z > 3 or -1.1 < z < -1.05, fm.Normal(), 3 + fm.Exponential(3)),
        (lambda z: z > 3, fm.Normal(), fm.Uniform(3, 8)),
        (lambda x: x, fm.Beta(2, 2), fm.Uniform(5, 6)),
        (lambda x: x[0] > 6 and x[1] > 2, [fm.Normal()] * 2, [fm.Normal(6), 3 + fm.Exponential()]),
    ],
)
def test_a_proposal_that_misses_part_of_the_integrand_is_an_error(f, dist, proposal, backend):
    with pytest.raises(ValueError, match="does not cover"):
        fm.expect(f, dist, proposal=proposal, n=100, rng=1, backend=backend)


@pytest.mark.parametrize("upper", [3, math.inf])
def test_the_same_for_an_integral(upper):
    with pytest.raises(ValueError, match="does not cover"):
        fm.integrate(lambda x: math.exp(-x), 0, upper, proposal=2.9 * fm.Beta(2, 1))


@pytest.mark.parametrize(
    ("f", "limits", "proposal", "exact"),
    [
        (lambda x: x >= 0.5, (0, 1), fm.Uniform(0.5, 1.5), 0.5),
        (lambda x: 2.0, (0.1, 0.8), 0.1 + 0.7 * fm.Beta(1, 0.9), 1.4),  # 0.1 + 0.7 < 0.8
        (lambda x: np.exp(-x) * (x > 0), (-np.inf, np.inf), fm.Exponential(0.5), 1),
    ],
)
def test_gaps_where_the_integrand_is_zero_are_fine(f, limits, proposal, exact):
    estimate = fm.integrate(f, *limits, proposal=proposal, rng=1)
    assert abs(estimate.value - exact) < 4 * estimate.stderr


def test_f_is_never_called_where_the_target_has_no_mass(backend):
    def f(x):
        if not (0 <= x[0] <= 1 and 0 <= x[1] <= 1):
            raise AssertionError("outside")
        return x[0] * x[1]

    options = {"proposal": fm.Normal(0.5, 1), "n": 20_000, "rng": 1, "backend": backend}
    for estimate in (
        fm.integrate(f, [0, 0], [1, 1], **options),
        fm.expect(f, [fm.Beta(2, 2), fm.Uniform()], **options),
    ):
        assert abs(estimate.value - 0.25) < 4 * estimate.stderr


def test_a_proposal_that_never_lands_inside(backend):
    with pytest.warns(fm.ConvergenceWarning, match="zero on all"):
        estimate = fm.integrate(math.log, 0, 1, proposal=fm.Normal(-50), n=2000, backend=backend)
    assert (estimate.value, estimate.converged) == (0, False)
