"""exp, log and their relatives, without the calls and table look-ups that stop vectorisation.

Each is good to about 2 ulp and treats zeros, subnormals, infinities and NaN as C99 does.
Conditions only choose between two values, so LLVM turns them into masks. Each series has the fewest
terms that keep its error to a small part of an ulp.
"""

import decimal
import math
import sys
from decimal import Decimal

import numpy as np

from .double_double import ordered_sum, split, two_product
from .jit import inline, scalar_kernel
from .machine import as_bits, as_float, fma, muladd, rarely, unsigned
from .polynomial import series

# The first part of ln 2 has 32 significant bits, so its product with an exponent is exact.
with decimal.localcontext(decimal.Context(prec=50)):
    LN2_HIGH, LN2_LOW = split(Decimal(2).ln(), bits=32)
    LOG2_E, LOG2_E_LOW = split(1 / Decimal(2).ln())
    LOG10_E, LOG10_E_LOW = split(1 / Decimal(10).ln())
    TWO_THIRDS_LOW = split(Decimal(2) / 3)[1]

#: Adding this rounds a float below 2**51 to an integer, which then stands in the sum's low bits.
ROUNDER = 1.5 * 2.0**52
SMALLEST_NORMAL = sys.float_info.min
LARGEST = sys.float_info.max  # LLVM turns a comparison with infinity into slower tests of bits
ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
BEYOND_RANGE = 750.0  # exp overflows at 709.8 and underflows at -745.2

_LN2 = math.log(2)

#: Up to this exponent, `power` needs no more of the logarithm than `log` computes.
_MODEST_EXPONENT = 5.0

#: The bits of 2**(j / 512), less what adding the number of steps to the exponent adds to them.
_STEPS, _STEP_SHIFT = 512, 52 - 9
_STEP_BITS = np.exp2(np.arange(_STEPS) / _STEPS).view(np.int64) - (np.arange(_STEPS) << _STEP_SHIFT)

_R, _S_SQUARED = (-0.347, 0.347), (0.0, 0.0295)
_exp_tail = series(lambda k: 1 / math.factorial(k + 2), 10, _R)  # (exp(r) - 1 - r) / r²
_sinh_tail = series(lambda k: 1 / math.factorial(2 * k + 3), 7, (0.0, 1.0))  # (sinh(x) - x) / x³
_atanh_tail = series(lambda k: 2 / (2 * k + 3), 7, _S_SQUARED)  # (2 atanh(s) - 2s) / s³, in s²
_atanh_far_tail = series(lambda k: 2 / (2 * k + 5), 8, _S_SQUARED)  # the same, a term later


@inline
def clip(x: float, low: float, high: float) -> float:
    """Limits x to [low, high], and keeps NaN."""
    x = low if x < low else x
    return high if x > high else x


@inline
def _reduce(x: float, rounder: float) -> tuple[float, float, float]:
    """Returns a power of two, k and x - k LN2_HIGH, for the k whose k ln 2 is nearest to x.

    What `rounder` has beyond `ROUNDER` is added to k for that power's exponent bits.
    """
    rounded = muladd(x, LOG2_E, rounder)
    k = rounded - rounder
    return as_float(as_bits(rounded) << 52), k, muladd(k, -LN2_HIGH, x)


@inline
def exp_of_parts(x: float, correction: float, factor: float = 1.0) -> float:
    """Returns factor * exp(x + correction), for a factor that is a power of two near 1."""
    # 2**k comes in two factors, as it may be out of range where the result is not. A result of
    # zero is not multiplied out, because CPUs take far longer over an underflow.
    rounder = ROUNDER + (1023 + 64) if x < 0.0 else ROUNDER + (1023 - 64)
    near, k, high = _reduce(BEYOND_RANGE if x > BEYOND_RANGE else x, rounder)
    r = muladd(k, -LN2_LOW, high) + correction
    scaled = 0.0 if x < -745.2 else muladd(near, muladd(r * r, _exp_tail(r), r), near)
    return scaled * (factor * 2.0**-64 if x < 0.0 else factor * 2.0**64)


@scalar_kernel
def exp(x: float) -> float:
    return exp_of_parts(x, -0.0)


@scalar_kernel
def exp_singly(x: float) -> float:
    """For a loop that is not vectorised, where a table halves the work (Tang 1989)."""
    if rarely(not abs(x) < 700.0):
        return exp(x)
    rounded = muladd(x, _STEPS * LOG2_E, ROUNDER)
    k, steps = rounded - ROUNDER, as_bits(rounded)
    r = muladd(k, -LN2_LOW / _STEPS, muladd(k, -LN2_HIGH / _STEPS, x))
    power = as_float(_STEP_BITS[unsigned(steps & (_STEPS - 1))] + (steps << _STEP_SHIFT))
    return muladd(power, muladd(r * r, muladd(r, muladd(r, 1 / 24, 1 / 6), 0.5), r), power)


@scalar_kernel
def expm1(x: float) -> float:
    # Outside these limits the result is -1 or infinite. 2**k itself overflows before that.
    half, k, high = _reduce(clip(x, -40.0, 710.0), ROUNDER + (1023 - 1))
    low = k * -LN2_LOW
    r = high + low
    result = 2.0 * muladd(half, muladd(r * r, _exp_tail(r), low), muladd(half, high, half - 0.5))
    return x if abs(x) < 2.0**-54 else result


@scalar_kernel
def tanh(x: float) -> float:
    growth = expm1(2.0 * clip(abs(x), 0.0, 20.0))  # tanh(20) rounds to 1
    return math.copysign(growth / (growth + 2.0), x)


@scalar_kernel
def cosh(x: float) -> float:
    half = exp_of_parts(abs(x), -0.0, 0.5)
    return half + 0.25 / half


@scalar_kernel
def sinh(x: float) -> float:
    half, square = exp_of_parts(abs(x), -0.0, 0.5), x * x
    near_zero = muladd(abs(x) * square, _sinh_tail(square), abs(x))
    return math.copysign(near_zero if square < 1.0 else half - 0.25 / half, x)


@inline
def _split(x: float) -> tuple[float, float]:
    """Returns k and f, where x = 2**k (1 + f) and √½ <= 1 + f < √2, for a normal x > 0."""
    k = (as_bits(x) - ROOT_HALF_BITS) >> 52
    return as_float(as_bits(ROUNDER) + k) - ROUNDER, as_float(as_bits(x) - (k << 52)) - 1.0


@inline
def _split_any(x: float) -> tuple[float, float]:
    subnormal = x < SMALLEST_NORMAL
    k, f = _split(x * 2.0**54 if subnormal else x)
    return k - 54.0 if subnormal else k, f


@inline
def _log_less_f(k: float, f: float, correction: float) -> float:
    """Returns log(2**k (1 + f)) + correction, less its large terms k LN2_HIGH and f."""
    # log(1 + f) = 2 atanh(s) and 2s = f - s f, which leaves the rounding of s in a small term.
    s = f / (2.0 + f)
    excess = muladd(-(s * s), _atanh_tail(s * s), f)
    return muladd(-s, excess, muladd(k, LN2_LOW, correction))


@inline
def _log_of_parts(k: float, f: float, correction: float) -> float:
    return muladd(k, LN2_HIGH, f + _log_less_f(k, f, correction))


@inline
def _log_or_limit(x: float, value: float) -> float:
    """Returns `value` for a finite x > 0, and log(x) for any other."""
    limit = -math.inf if x == 0.0 else math.nan if x < 0.0 else x
    return value if (x > 0.0) & (x <= LARGEST) else limit


@inline
def log_of_normal(x: float) -> float:
    """log(x) at less cost, for an x that is known to be positive, finite and not subnormal."""
    k, f = _split(x)
    return _log_of_parts(k, f, -0.0)


@inline
def minus_log(u: float) -> float:
    """-log(u) of a uniform draw, at still less cost, and to about 3 ulp."""
    k = (as_bits(u) - ROOT_HALF_BITS) >> 52
    mantissa = as_float(as_bits(u) - (k << 52))
    s = (1.0 - mantissa) / (1.0 + mantissa)
    return muladd(s, muladd(s * s, _atanh_tail(s * s), 2.0), float(np.int32(k)) * -_LN2)


@scalar_kernel
def log(x: float) -> float:
    k, f = _split_any(x)
    return _log_or_limit(x, _log_of_parts(k, f, -0.0))


@inline
def _log_in_two(k: float, first: float, rest: float) -> tuple[float, float]:
    """Returns k LN2_HIGH + first + rest, and what rounding left out."""
    high, low = ordered_sum(k * LN2_HIGH, first)
    return ordered_sum(high, low + rest)


@inline
def _scaled_log(x: float, factor: float, factor_low: float) -> float:
    """log(x) times a constant in two parts, rounded once: whole results come out whole."""
    k, f = _split_any(x)
    high, low = _log_in_two(k, f, _log_less_f(k, f, -0.0))
    return _log_or_limit(x, fma(high, factor, muladd(high, factor_low, low * factor)))


@scalar_kernel
def log2(x: float) -> float:
    return _scaled_log(x, LOG2_E, LOG2_E_LOW)


@scalar_kernel
def log10(x: float) -> float:
    return _scaled_log(x, LOG10_E, LOG10_E_LOW)


@scalar_kernel
def log1p(x: float) -> float:
    rounded = 1.0 + x
    k, f = _split(rounded)
    # This is 1 / rounded to 12%, and the better the nearer that is to 1.
    inverse = as_float(max((2 * 1023 << 52) - as_bits(rounded), 0))
    result = _log_or_limit(rounded, _log_of_parts(k, f, (x - (rounded - 1.0)) * inverse))
    return x if rounded == 1.0 else result


@inline
def _long_log(k: float, f: float) -> tuple[float, float]:
    """Returns log(2**k (1 + f)) - k LN2_HIGH in two parts, to 63 bits."""
    divisor, divisor_low = ordered_sum(2.0, f)
    inverse = 1.0 / divisor
    s = f * inverse
    s_low = (fma(-s, divisor, f) - s * divisor_low) * inverse
    square, square_low = two_product(s, s)
    cube, cube_low = two_product(square, s)
    third, third_low = two_product(cube, 2 / 3)
    third_low += muladd(muladd(square_low, s, cube_low), 2 / 3, cube * TWO_THIRDS_LOW)
    rest = muladd(cube * square, _atanh_far_tail(square), third_low)
    rest = muladd(2.0 * s_low, muladd(square, square + 1.0, 1.0), muladd(k, LN2_LOW, rest))
    high, low = ordered_sum(2.0 * s, third)
    return high, low + rest


@scalar_kernel
def power(x: float, y: float) -> float:
    size = abs(x)
    k, f = _split_any(size)
    # With a constant exponent, as in x**1.7, only one of these is compiled.
    first, rest = (f, _log_less_f(k, f, -0.0)) if abs(y) <= _MODEST_EXPONENT else _long_log(k, f)
    high, low = _log_in_two(k, first, rest)
    high = -math.inf if size == 0.0 else high if size <= LARGEST else size
    exponent, exponent_low = two_product(y, high)
    exponent_low = muladd(y, low, exponent_low) if abs(exponent) < BEYOND_RANGE else 0.0
    result = 1.0 if (size == 1.0) & (abs(y) == math.inf) else exp_of_parts(exponent, exponent_low)

    whole = np.trunc(y) == y
    odd = whole & (np.trunc(0.5 * y) != 0.5 * y)
    result = math.copysign(result, x) if odd else result
    result = math.nan if (x < 0.0) & (size <= LARGEST) & (not whole) else result
    return 1.0 if (y == 0.0) | ((x == 1.0) & (y != y)) else result


@scalar_kernel
def exp2(x: float) -> float:
    return power(2.0, x)


@scalar_kernel
def exp10(x: float) -> float:
    return power(10.0, x)
