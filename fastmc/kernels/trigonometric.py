"""sin, cos, tan and atan to about 2 ulp, in a form that LLVM vectorises.

Multiples of π are taken off in three parts (Cody and Waite 1980), which serves up to a limit.
"""

import math

from .double_double import two_product, two_sum
from .exponential import ROUNDER
from .jit import inline, scalar_kernel
from .machine import as_bits, as_float, fma, muladd
from .polynomial import series

LARGEST_ANGLE = 2.0**36

#: What `math.pi` leaves out of π, and what that leaves out.
PI_LOW, PI_LOWEST = 1.2246467991473532e-16, -2.9947698097183397e-33

_SIGN = -(2**63)


def _sin_term(k: int) -> float:
    return -((-1) ** k) / math.factorial(2 * k + 3)


# (sin(r) - r) / r³ and (cos(r) - 1) / r², in r², for |r| <= π/4; then the first up to π/2.
sin_tail = series(_sin_term, 6, (0.0, 0.617))
cos_tail = series(lambda k: -((-1) ** k) / math.factorial(2 * k + 2), 7, (0.0, 0.617))
_wide_sin_tail = series(lambda k: _sin_term(k + 1), 7, (0.0, 2.468))  # from its second term on

# (atan(t) - t) / t³ in t², for |t| <= 1/2.
_atan_tail = series(lambda k: -((-1) ** k) / (2 * k + 3), 13, (0.0, 0.25))


@inline
def _signed(value: float, sign: int) -> float:
    """Negates a value if the top bit of `sign` is set."""
    return as_float(as_bits(value) ^ (sign & _SIGN))


@inline
def _sin_after(size: float, half_turns: float) -> float:
    """sin(size - half_turns π), for an angle that comes to π/2 at most."""
    r = fma(-half_turns, PI_LOWEST, fma(-half_turns, PI_LOW, fma(-half_turns, math.pi, size)))
    square = r * r
    return muladd(r * square, muladd(square, _wide_sin_tail(square), -1 / 6), r)


@scalar_kernel
def sin(x: float) -> float:
    rounded = muladd(abs(x), 1 / math.pi, ROUNDER)
    return _signed(_sin_after(abs(x), rounded - ROUNDER), as_bits(x) ^ (as_bits(rounded) << 63))


@scalar_kernel
def cos(x: float) -> float:
    rounded = muladd(abs(x), 1 / math.pi, 0.5) + ROUNDER
    return _signed(_sin_after(abs(x), (rounded - ROUNDER) - 0.5), as_bits(rounded) << 63)


@scalar_kernel
def tan(x: float) -> float:
    rounded = muladd(abs(x), 2 / math.pi, ROUNDER)
    half_turns = 0.5 * (rounded - ROUNDER)
    rest, rest_low = two_product(-half_turns, PI_LOW)
    r, r_low = two_sum(fma(-half_turns, math.pi, abs(x)), rest)
    r_low, square = r_low + muladd(-half_turns, PI_LOWEST, rest_low), r * r
    sine = r + muladd(r * square, sin_tail(square), r_low)
    cosine = 1.0 + muladd(square, cos_tail(square), -r * r_low)
    is_odd = as_bits(rounded) & 1
    return _signed((-cosine if is_odd else sine) / (sine if is_odd else cosine), as_bits(x))


@scalar_kernel
def atan(x: float) -> float:
    size = abs(x)  # its angle is measured from the nearest of 0, π/4 and π/2
    small, large = size < 0.5, size > 2.0
    base = 0.0 if small else 1.0 if large else 0.5
    t = (size if small else -1.0 if large else size - 1.0) / (
        1.0 if small else size if large else size + 1.0
    )
    rest = muladd(t * (t * t), _atan_tail(t * t), base * (PI_LOW / 2))
    return math.copysign(base * (math.pi / 2) + (t + rest), x)
