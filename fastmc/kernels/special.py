"""erf, erfc and lgamma for all floats, in a form that LLVM vectorises."""

import math

import numpy as np
lazy from scipy.special import erfcx

from .double_double import two_product
from .exponential import exp_of_parts, log
from .jit import inline, scalar_kernel
from .machine import muladd
from .polynomial import interpolant, series
from .stirling import HALF_LOG_TAU, LARGE, remainder
from .trigonometric import cos_tail, sin_tail

_CENTRE, _FARTHEST = 4.0, 27.3  # beyond which erfc is 0


def _scaled_erfc(t: float) -> float:
    """It stays between 1 and 1.3 (Shepherd and Laframboise 1981)."""
    x = _CENTRE * (1 + t) / (1 - t)
    return (1 + 2 * x) * erfcx(x)


_erfc_factor = interpolant(_scaled_erfc, 22, (-1.0, (_FARTHEST - _CENTRE) / (_FARTHEST + _CENTRE)))

# erf(x) / x - 1, in x², for |x| <= 1.
_erf_tail = series(
    lambda k: 2 / math.sqrt(math.pi) * (-1) ** k / (math.factorial(k) * (2 * k + 1)) - (k == 0),
    13,
    (0.0, 1.0),
)


@inline
def _upper_tail(x: float) -> float:
    """erfc(|x|)."""
    size = _FARTHEST if abs(x) > _FARTHEST else abs(x)
    square, square_low = two_product(size, size)
    factor = _erfc_factor((size - _CENTRE) / (size + _CENTRE)) / (1.0 + 2.0 * size)
    return exp_of_parts(-square, -square_low) * factor


@scalar_kernel
def erfc(x: float) -> float:
    tail = _upper_tail(x)
    return 1.0 if x == 0.0 else 2.0 - tail if x < 0.0 else tail


@scalar_kernel
def erf(x: float) -> float:
    far = math.copysign(1.0 - _upper_tail(x), x)
    return muladd(x, _erf_tail(x * x), x) if abs(x) < 1.0 else far


@scalar_kernel
def lgamma(x: float) -> float:
    """Stirling's series, from 8 steps up if need be, and for a negative x Euler's reflection."""
    size = abs(x)
    y, m = size + LARGE if size < LARGE else size, size * (size + 8.0)
    value = (y - 0.5) * (log(y) - 1.0) + (HALF_LOG_TAU - 0.5) + remainder(y)
    skipped = (m + 7.0) * (m + 12.0) * (m + 15.0) * (size + 4.0)  # (x + 1) ... (x + 7)
    half = 0.5 * math.pi * abs(x - np.rint(x))
    square = half * half
    sine = muladd(half * square, sin_tail(square), half) * muladd(square, cos_tail(square), 1.0)
    if x < 0.0:
        value, factor = -value, sine * (2.0 / math.pi) * (1.0 / skipped if size < LARGE else size)
    else:
        factor = size * skipped if size < LARGE else 1.0
    value -= log(factor)
    return 0.0 if (x == 1.0) | (x == 2.0) else math.inf if size == math.inf else value
