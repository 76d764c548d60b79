"""Bisection on arrays, down to neighbouring floats or whole numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

_SIGN = np.int64(-(2**63))


def _ordered(bits: Any) -> Any:
    """Takes a float's bits to an integer that has the float's order, and back."""
    return np.where(bits < 0, _SIGN - bits, bits)


def middle(low: Any, high: Any) -> Any:
    """Halves the number of floats between two, so that 64 rounds serve for any magnitude."""
    one, other = _ordered(low.view(np.int64)), _ordered(high.view(np.int64))
    return _ordered((one & other) + ((one ^ other) >> 1)).view(np.float64)


def first(holds: Callable[[Any], Any], low: Any, high: Any, whole: bool) -> Any:
    """The least x from `low` on at which `holds`, which then holds up to `high`; or `high`."""
    low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
    high = np.where(holds(low), low, high)
    while True:
        half = np.floor(low / 2 + high / 2) if whole else middle(low, high)
        still_open = (low < half) & (half < high)
        if not still_open.any():
            return high
        held = holds(half)
        low = np.where(still_open & ~held, half, low)
        high = np.where(still_open & held, half, high)
