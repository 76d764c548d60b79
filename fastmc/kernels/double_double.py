"""Sums and products together with their rounding errors (Dekker 1971; Knuth, TAOCP 4.2.2)."""

import math
from decimal import Decimal
from fractions import Fraction

from .jit import inline
from .machine import fma


def split(constant: Decimal | Fraction, bits: int = 53) -> tuple[float, float]:
    """Returns a constant rounded to so many significant bits, and what rounding left out."""
    mantissa, exponent = math.frexp(constant)
    high = math.ldexp(round(mantissa * 2**bits), exponent - bits)
    return high, float(Fraction(constant) - Fraction(high))


@inline
def two_sum(a: float, b: float) -> tuple[float, float]:
    """Returns the rounded a + b, and what rounding left out."""
    total = a + b
    b_share = total - a
    return total, (a - (total - b_share)) + (b - b_share)


@inline
def ordered_sum(larger: float, smaller: float) -> tuple[float, float]:
    """`two_sum` at half the cost, where the first term is zero or no smaller in magnitude."""
    total = larger + smaller
    return total, smaller - (total - larger)


@inline
def two_product(a: float, b: float) -> tuple[float, float]:
    """Returns the rounded a * b, and what rounding left out."""
    product = a * b
    return product, fma(a, b, -product)
