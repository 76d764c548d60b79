"""Sums over many groups, for the marginal likelihood of a hierarchy."""

from .exponential import log1p
from .jit import Floats, interleaved, kernel, summing
from .machine import as_bits, as_float, unsigned
from .stirling import LARGE, excess, large_excess
from .vectors import VECTOR, add_powers

#: A number's exponent and so many more bits name its cell. Over a cell, so many terms of Taylor's
#: series fit a function to rounding, if that is smooth for z > 0.
CELL_BITS, POWERS = 5, VECTOR

SHIFT = 52 - CELL_BITS
_WITHIN, _ONE = (1 << SHIFT) - 1, 0x3FF << 52


@kernel
def add_moments(z: Floats, weights: Floats, first: int, moments: Floats) -> None:
    """Adds the powers of each z's place in its cell, from -1 to 1, to that cell's row.

    The rows start with cell `first`, and a z below that is left out. Empty weights are all 1.
    """
    for i in range(len(z)):
        bits = as_bits(z[i])
        if (bits >> SHIFT) >= first:
            t = 2.0 * as_float(_ONE | ((bits & _WITHIN) << CELL_BITS)) - 3.0
            row = moments[unsigned((bits >> SHIFT) - first)]
            add_powers(row, weights[i] if len(weights) else 1.0, t)


@summing
def _log_ways(a: float, is_large: bool, counts: Floats, weights: Floats) -> float:
    total = 0.0
    for i in range(len(counts)):
        x = counts[i]
        at_sum = large_excess(a + x) if is_large else excess(a + x)
        total += weights[i] * (at_sum + (a - 1.0) * log1p(x / a) + x * log1p(a / x))
    return total


@interleaved
def sum_log_ways(shapes: Floats, counts: Floats, weights: Floats, out: Floats) -> None:
    """For each a, the weighted sum of log[Γ(a + x) / (Γ(a) x!)] over positive counts x."""
    size = own = 0.0
    for i in range(len(counts)):
        size, own = size + weights[i], own + weights[i] * excess(counts[i])
    for j in range(len(shapes)):
        a = shapes[j]  # a constant flag gives each case a loop of its own
        ways = (
            _log_ways(a, True, counts, weights)
            if a >= LARGE
            else _log_ways(a, False, counts, weights)
        )
        out[j] = ways - size * excess(a) - own
