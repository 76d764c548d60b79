"""Special functions that Python can call on arrays, and compiled code on numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
lazy from scipy import special

from ..kernels.jit import compiled_as, portable
from ..kernels.numba_internals import scipy_function


def _from_scipy(name: str) -> Callable[..., Any]:
    def function(*arguments: Any) -> Any:
        return getattr(special, name)(*arguments)

    @compiled_as(function)
    def _(*arguments: Any) -> Any:
        external = scipy_function(name, len(arguments))
        return lambda *arguments: external(*arguments, 0)

    return function


ndtr, ndtri, expit = _from_scipy("ndtr"), _from_scipy("ndtri"), _from_scipy("expit")
_stdtr, _betaln = _from_scipy("stdtr"), _from_scipy("betaln")
_betainc, _betaincinv = _from_scipy("betainc"), _from_scipy("betaincinv")
_betaincc, _betainccinv = _from_scipy("betaincc"), _from_scipy("betainccinv")
_gammainc, _gammaincinv = _from_scipy("gammainc"), _from_scipy("gammaincinv")
_gammaincc, _gammainccinv = _from_scipy("gammaincc"), _from_scipy("gammainccinv")


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`np.where`, but numbers stay numbers."""
    return np.where(condition, chosen, otherwise)[()]


@compiled_as(where)
def _where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    if isinstance(condition, types.Boolean):
        return lambda condition, chosen, otherwise: chosen if condition else otherwise
    return None


#: From this shape on, SciPy cuts its series for the lower tail short: at 1e10, five standard
#: deviations out, `gammainc` is ten times too small. Temme's expansions (1979, 1992) take over.
_HUGE_SHAPE = 2e5


@portable
def gamma_tail(a: Any, z: Any, upper: bool) -> Any:
    """The mass of Gamma(a) below z, or above it."""
    usual = _gammaincc(a, z) if upper else _gammainc(a, z)
    far = (a > _HUGE_SHAPE) & (z < a - 4 * np.sqrt(a)) & (z > 0.9 * a)
    if not np.any(far):
        return usual
    v, gap = (z - a) / (z + a), (z - a) / a
    s = v * v
    # η²/2 = gap - log(1 + gap), by the series of atanh v.
    eta = -np.sqrt(2 * v * (gap - s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9 + s / 5.5))))))
    bell = np.exp(-0.5 * a * eta * eta) / np.sqrt(2 * np.pi * a)
    below = ndtr(eta * np.sqrt(a)) - bell * (1 / gap - 1 / eta - (1 / 540 + eta / 288) / a)
    return where(far, 1 - below if upper else below, usual)


@portable
def gamma_quantile(a: Any, q: Any, upper: bool) -> Any:
    """The inverse of `gamma_tail`."""
    usual = _gammainccinv(a, q) if upper else _gammaincinv(a, q)
    far = (a > _HUGE_SHAPE) & (q > 0) & (q < 1)
    if not np.any(far):
        return usual
    first = (-ndtri(q) if upper else ndtri(q)) / np.sqrt(a)
    eta = first + (first * (1 / 36 + first / 1620) - 1 / 3 - 7 / 405 / a) / a
    late = 1 / 4320 + eta * (1 / 17010 - eta * (139 / 5443200))
    gap = eta * (1 + eta * (1 / 3 + eta * (1 / 36 + eta * (eta * late - 1 / 270))))
    return where(far, a + a * gap, usual)


#: With both shapes this large SciPy's beta functions lose their digits, and a beta is a normal with
#: a little skew (Cornish and Fisher).
_HUGE_SHAPES = 1e10


@portable
def _beta_moments(a: Any, b: Any) -> tuple[Any, Any, Any]:
    """The mean, the sd and a sixth of the skewness, for huge shapes."""
    p, q = a / (a + b), b / (a + b)
    return p, np.sqrt(p * q / (a + b + 1)), (q - p) / np.sqrt(p * q * (a + b)) / 3


@portable
def beta_tail(a: Any, b: Any, x: Any, upper: bool) -> Any:
    """The mass of Beta(a, b) below x, or above it."""
    huge = np.minimum(a, b) > _HUGE_SHAPES
    modest = where(huge, 1.0, a)  # SciPy would also take long
    usual = _betaincc(modest, b, x) if upper else _betainc(modest, b, x)
    if not np.any(huge):
        return usual
    mean, sd, skew = _beta_moments(a, b)
    z = np.minimum(np.maximum((x - mean) / sd, -40), 40)
    return where(huge, ndtr((z - skew * (z * z - 1)) * (-1 if upper else 1)), usual)


@portable
def beta_quantile(a: Any, b: Any, q: Any, upper: bool) -> Any:
    """The inverse of `beta_tail`."""
    huge = np.minimum(a, b) > _HUGE_SHAPES
    modest = where(huge, 1.0, a)
    usual = _betainccinv(modest, b, q) if upper else _betaincinv(modest, b, q)
    if not np.any(huge):
        return usual
    (mean, sd, skew), z = _beta_moments(a, b), -ndtri(q) if upper else ndtri(q)
    return where(huge, mean + sd * (z + skew * (z * z - 1)), usual)


#: Beyond this t, Student's tail is a pure power, and SciPy's t² would soon overflow.
_HUGE_T = 1e100


@portable
def _log_student_factor(df: Any) -> Any:
    """The log of that power's factor."""
    return (df / 2 - 1) * np.log(df) - _betaln(df / 2, 0.5)


@portable
def student_tail(df: Any, t: Any) -> Any:
    """The mass of Student's distribution above t."""
    far = np.exp(_log_student_factor(df) - df * np.log(np.abs(t)))
    return where(np.abs(t) > _HUGE_T, where(t > 0, far, 1 - far), _stdtr(df, -t))


@portable
def student_quantile(df: Any, q: Any) -> Any:
    """The inverse of `student_tail`."""
    # The mass beyond ±t is a beta's tail in x = df / (df + t²). Each of x and 1 - x is found by
    # itself, since either may be tiny.
    tail = np.minimum(q, 1 - q)
    x, rest = _betaincinv(df / 2, 0.5, 2 * tail), _betainccinv(0.5, df / 2, 2 * tail)
    far = np.exp((_log_student_factor(df) - np.log(tail)) / df)
    return np.copysign(where(far > _HUGE_T, far, np.sqrt(df * rest / x)), 0.5 - q)
