"""Each family's log density at one point. Python, the pipeline and users' compiled code share them.

What does not depend on x is written where it belongs, and LLVM moves it out of a loop.
"""

import math

import numpy as np

from .exponential import LARGEST, log, log1p
from .form import Form
from .jit import inline
from .machine import muladd
from .stirling import HALF_LOG_TAU, excess, log_binomial, log_poisson, times

_LOG_PI = math.log(math.pi)


@inline
def _standardized(f: Form, x: float) -> float:
    return (x - f.loc) * (1.0 / f.scale)


@inline
def _scaled(f: Form, constant: float) -> float:
    return constant + f.offset - log(abs(f.scale))


@inline
def _density(f: Form, x: float, constant: float, varying: float) -> float:
    """From the two terms of the standard form's log density."""
    outside = (x < max(f.low, -LARGEST)) | (x > min(f.high, LARGEST))
    return -math.inf if outside else _scaled(f, constant) + varying


@inline
def _log_ratio(value: float, centre: float, difference: float) -> float:
    """log(value / centre), with the digits near 0 that a huge shape magnifies."""
    ratio = value * (1.0 / centre)
    lost = (difference * (1.0 / centre) - (ratio - 1.0)) * (2.0 - ratio)
    return log(ratio) + (lost if abs(ratio - 1.0) < 0.5 else 0.0)


@inline
def _log1p_square(z: float) -> float:
    huge = abs(z) > 1e150
    return log1p(abs(z) if huge else z * z) * (2.0 if huge else 1.0)


@inline
def uniform(f: Form, x: float) -> float:
    return _density(f, x, 0.0, 0.0 if x == x else math.nan)


@inline
def normal(f: Form, x: float) -> float:
    """An infinite x needs no test here, so that none is left unless it is truncated."""
    z = _standardized(f, x)
    inside = muladd(-0.5 * z, z, _scaled(f, -HALF_LOG_TAU))
    return -math.inf if (x < f.low) | (x > f.high) else inside


@inline
def exponential(f: Form, x: float) -> float:
    return _density(f, x, 0.0, -_standardized(f, x))


@inline
def gamma(f: Form, x: float) -> float:
    """Measured from the mean, so that no large terms cancel."""
    z = _standardized(f, x)
    from_mean = times(f.a - 1.0, _log_ratio(z, f.a, z - f.a)) - (z - f.a)
    return _density(f, x, -excess(f.a), -math.inf if z * (1.0 / f.a) > LARGEST else from_mean)


@inline
def beta(f: Form, x: float) -> float:
    """Measured from the mean, as `gamma` is."""
    a, b = f.a, f.b
    p, q = a / (a + b), b / (a + b)
    # 1 - z is measured from the far end, so that it is not zero for any x short of it.
    z, rest = _standardized(f, x), (f.end - x) * (1.0 / f.scale)
    above = z - p if p < q else q - rest
    left, right = _log_ratio(z, p, above), _log_ratio(rest, q, -above)
    at_mean = excess(a + b) - excess(a) - excess(b) + log(a + b)
    return _density(f, x, at_mean, times(a - 1.0, left) + times(b - 1.0, right) + 0.0 * z)


@inline
def log_normal(f: Form, x: float) -> float:
    z = _standardized(f, x)
    log_z = log(z)
    value = -0.5 * ((log_z - f.a) * (1.0 / f.b)) ** 2 - log_z
    return _density(f, x, -log(f.b) - HALF_LOG_TAU, -math.inf if z == 0.0 else value)


@inline
def student_t(f: Form, x: float) -> float:
    half = 0.5 * f.a
    at_zero = excess(half + 0.5) - excess(half) + (half - 0.5) * log1p(1.0 / f.a) - 0.5
    fall = (half + 0.5) * _log1p_square(_standardized(f, x) * (1.0 / math.sqrt(f.a)))
    return _density(f, x, at_zero - HALF_LOG_TAU, -fall)


@inline
def cauchy(f: Form, x: float) -> float:
    return _density(f, x, -_LOG_PI, -_log1p_square(_standardized(f, x)))


@inline
def _count(f: Form, x: float) -> float:
    z = _standardized(f, x)
    return np.rint(z) if f.step else z


@inline
def _mass(f: Form, x: float, log_standard: float) -> float:
    """A count that was shifted or scaled is recognised to within the rounding of that."""
    size = abs(f.scale)
    between = abs(f.loc + f.scale * _count(f, x) - x) > 1e-15 * (abs(x) + abs(f.loc))
    outside = (x < f.low - 0.5 * size) | (x > f.high + 0.5 * size) | (abs(x) > LARGEST)
    inside = log_standard + f.offset if x == x else x
    return -math.inf if between | outside else inside


@inline
def poisson(f: Form, x: float) -> float:
    return _mass(f, x, log_poisson(_count(f, x), f.a))


@inline
def binomial(f: Form, x: float) -> float:
    k = _count(f, x)
    return _mass(f, x, log_binomial(k, f.a - k, f.b, 1.0 - f.b))


@inline
def negative_binomial(f: Form, x: float) -> float:
    k = _count(f, x)
    return _mass(f, x, log_binomial(f.a, k, f.b, 1.0 - f.b) - log1p(k / f.a))


@inline
def beta_binomial(f: Form, x: float) -> float:
    """Likelihood times prior over posterior, all at the posterior's mean."""
    k = _count(f, x)
    n, a, b = f.a, f.b, f.c
    hits, misses, total = a + k, b + (n - k), a + b + n
    p, q = hits / total, misses / total
    # A beta density at p is a binomial's chance times a b / ((a + b) p q).
    prior = log_binomial(a, b, p, q) + log(a / (a + b) * b)
    posterior = excess(total) - excess(hits) - excess(misses) + log(p * misses)
    return _mass(f, x, log_binomial(k, n - k, p, q) + prior - posterior)
