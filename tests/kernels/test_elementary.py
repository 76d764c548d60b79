import itertools
import math
import sys

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmc.kernels import exponential, special, trigonometric

RNG = np.random.default_rng(1)
COUNT = 1000
TINY, HUGE = 5e-324, sys.float_info.max
SPECIAL = [0.0, TINY, 2e-308, 0.5, 1.0, 2.0, 3.0, 7.5, 745.5, 1e22, HUGE, math.inf]
SPECIAL += [-value for value in SPECIAL] + [math.nan]


def between(low, high):
    return RNG.uniform(low, high, COUNT)


def sizes(low, high):
    return 10 ** between(low, high) * RNG.choice([-1, 1], COUNT)


def worst_ulps(kernel, exact, *columns):
    with mpmath.workprec(120):
        truths = [(kernel(*row), exact(*row)) for row in np.transpose(columns).tolist()]
        return max(abs(float((got - truth) / math.ulp(float(truth)))) for got, truth in truths)


# Among the angles are floats that lie very near to a multiple of π/2.
ANGLES = [between(-7, 7), sizes(-20, 10.8), np.arange(1, 500) * (math.pi / 2)]
ANGLES += [[6411027962775774 * 2.0**-47, 8444920710073313 * 2.0**-22]]
PERIODIC = trigonometric.sin, trigonometric.cos, trigonometric.tan
FUNCTIONS = [
    (exponential.exp_singly, mpmath.exp, np.exp, [between(-1, 1), between(-745, 709.78)]),
    (exponential.exp, mpmath.exp, np.exp, [between(-1, 1), between(-745, 709.78), sizes(-20, 0)]),
    (exponential.exp2, lambda x: mpmath.power(2, x), np.exp2, [between(-1074, 1023)]),
    (
        exponential.exp10,
        lambda x: mpmath.power(10, x),
        lambda x: np.power(10, x),
        [between(-320, 308)],
    ),
    (
        exponential.expm1,
        mpmath.expm1,
        np.expm1,
        [between(-2, 2), between(-50, 709.78), sizes(-320, 0)],
    ),
    (
        exponential.log,
        mpmath.log,
        np.log,
        [between(0.5, 2), abs(sizes(-323, 308)), 1 + sizes(-15, -1)],
    ),
    (
        exponential.log1p,
        mpmath.log1p,
        np.log1p,
        [between(-1, 2), abs(sizes(0, 308)), sizes(-320, -1)],
    ),
    (exponential.tanh, mpmath.tanh, np.tanh, [between(-1, 1), between(-25, 25), sizes(-320, 0)]),
    (
        exponential.log2,
        lambda x: mpmath.log(x, 2),
        np.log2,
        [between(0.5, 2), abs(sizes(-323, 308))],
    ),
    (exponential.log10, mpmath.log10, np.log10, [between(0.5, 2), abs(sizes(-323, 308))]),
    (
        exponential.sinh,
        mpmath.sinh,
        np.sinh,
        [between(-2, 2), between(-710.4, 710.4), sizes(-320, 0)],
    ),
    (exponential.cosh, mpmath.cosh, np.cosh, [between(-2, 2), between(-710.4, 710.4)]),
    (trigonometric.atan, mpmath.atan, np.arctan, [between(-3, 3), sizes(-320, 308)]),
    (trigonometric.tan, mpmath.tan, np.tan, ANGLES),
    (trigonometric.sin, mpmath.sin, np.sin, ANGLES),
    (trigonometric.cos, mpmath.cos, np.cos, ANGLES),
]
each_function = pytest.mark.parametrize(
    ("kernel", "exact", "numpy", "ranges"), FUNCTIONS, ids=[row[0].__name__ for row in FUNCTIONS]
)


def is_served(kernel, x):
    return kernel not in PERIODIC or not abs(x) > trigonometric.LARGEST_ANGLE


def assert_as_numpy(got, expected, context):
    if math.isfinite(expected) and expected != 0:
        assert abs(got - expected) <= 4 * math.ulp(expected), context
    else:
        assert repr(got) == repr(float(expected)), context  # which tells -0.0 from 0.0


@each_function
def test_error_is_about_two_ulp_at_most(kernel, exact, numpy, ranges):
    assert worst_ulps(kernel, exact, np.concatenate(ranges)) < 2.5


@each_function
@np.errstate(all="ignore")
def test_special_values(kernel, exact, numpy, ranges):
    for x in SPECIAL:
        if is_served(kernel, x):
            assert_as_numpy(kernel(x), numpy(x), x)


def test_the_parts_of_pi():
    with mpmath.workprec(200):
        assert float(rest := mpmath.pi - math.pi) == trigonometric.PI_LOW
        assert float(rest - trigonometric.PI_LOW) == trigonometric.PI_LOWEST


def test_whole_logarithms_are_exact():
    assert [exponential.log10(float(10**k)) for k in range(23)] == list(range(23))
    assert [exponential.log2(2.0**k) for k in range(-1074, 1024)] == list(range(-1074, 1024))


def test_power_is_good_to_two_ulp_even_where_the_exponent_magnifies_errors():
    near_one = between(0.6, 1.5)
    bases = np.concatenate([between(0, 10), near_one, near_one, abs(sizes(-320, 308))])
    exponents = [between(-20, 20), between(-700, 700) / np.log(near_one), between(4, 6)]
    exponents = np.concatenate([*exponents, between(-0.95, 0.95)])
    assert worst_ulps(exponential.power, mpmath.power, bases, exponents) < 2


@np.errstate(all="ignore")
def test_power_of_special_values():
    for x, y in itertools.product(SPECIAL, repeat=2):
        assert_as_numpy(exponential.power(x, y), np.float64(x) ** np.float64(y), (x, y))


@given(st.floats(), st.floats())
def test_any_floats_give_what_numpy_gives(x, y):
    with np.errstate(all="ignore"):
        assert_as_numpy(exponential.power(x, y), np.float64(x) ** np.float64(y), "power")
        for kernel, _, numpy, _ in FUNCTIONS:
            if is_served(kernel, x):
                assert_as_numpy(kernel(x), numpy(x), kernel.__name__)


@pytest.mark.parametrize("name", ["erf", "erfc"])
def test_error_functions(name):
    kernel, points = getattr(special, name), [between(-1, 1), between(-6, 27), sizes(-300, 0)]
    assert worst_ulps(kernel, getattr(mpmath, name), np.concatenate(points)) < 6
    np.testing.assert_allclose([*map(kernel, SPECIAL)], [*map(getattr(math, name), SPECIAL)], 2e-15)


def test_lgamma():
    """Near its zeros, at 1 and 2 among others, the error is small only beside 1."""
    points = np.concatenate(
        [between(-20, 20), between(0, 3), sizes(-300, 14), 10 ** between(14, 305)]
    )
    exact = [float(mpmath.loggamma(mpmath.mpf(x)).real) for x in points]
    np.testing.assert_allclose([*map(special.lgamma, points)], exact, rtol=1e-15, atol=1e-14)
    edges = [1, 2, 0, -0.0, -3, -1e22, math.inf, -math.inf, HUGE, math.nan]
    np.testing.assert_array_equal(
        [special.lgamma(float(x)) for x in edges], [0, 0, *[math.inf] * 7, math.nan]
    )
