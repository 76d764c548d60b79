"""Running means whose sums are carried in two floats, so that rounding does not build up.

`sums` holds those two floats for each series, and `seen` is the number of values already in them:
a long series can come in parts.
"""

import math

from .double_double import two_sum
from .jit import Floats, inline, kernel
from .machine import unsigned
from .numba_internals import stack_array

_TILE = 256
_NARROW = 4  # columns, up to which a row is too short for vectors


@inline
def _carry(high: float, low: float, value: float) -> tuple[float, float]:
    high, error = two_sum(high, value)
    return high, low + error if abs(high) < math.inf else 0.0


@kernel
def running_mean(values: Floats, seen: int, sums: Floats, out: Floats) -> None:
    """For one series: partial sums within a tile, and then a vector pass that adds and divides."""
    partial, steps = stack_array(_TILE), stack_array(_TILE)
    for i in range(_TILE):
        steps[i] = i + 1.0
    high, low = sums[0], sums[1]
    for start in range(0, len(values), _TILE):
        tile, means = values[start : start + _TILE], out[start : start + _TILE]
        total, whole = 0.0, len(tile) // 8 * 8
        for group in range(0, whole, 8):
            # Only one addition in eight waits for the groups before, so groups overlap in time.
            within = 0.0
            for i in range(8):
                within += tile[unsigned(group + i)]
                partial[unsigned(group + i)] = total + within
            total += within
        for i in range(whole, len(tile)):
            total += tile[i]
            partial[i] = total
        before = float(seen + start)
        for i in range(len(tile)):
            means[i] = (high + (low + partial[i])) / (before + steps[i])
        high, low = _carry(high, low, total)
    sums[0], sums[1] = high, low


@inline
def _by_columns(table: Floats, seen: int, sums: Floats, out: Floats) -> None:
    values, means, own = stack_array(_TILE), stack_array(_TILE), stack_array(2)
    for start in range(0, len(table), _TILE):
        tile, target = table[start : start + _TILE], out[start : start + _TILE]
        for j in range(table.shape[1]):
            for i in range(len(tile)):
                values[i] = tile[i, j]
            own[0], own[1] = sums[0, j], sums[1, j]
            running_mean(values[: len(tile)], seen + start, own, means)
            sums[0, j], sums[1, j] = own[0], own[1]
            for i in range(len(tile)):
                target[i, j] = means[i]


@kernel
def running_means(table: Floats, seen: int, sums: Floats, out: Floats) -> None:
    """For the series in a table's columns, with vectors that run along its rows."""
    if table.shape[1] <= _NARROW:
        _by_columns(table, seen, sums, out)
        return
    high, low = sums[0], sums[1]
    for i in range(len(table)):
        values, means = table[i], out[i]
        for j in range(len(values)):
            high[j], low[j] = _carry(high[j], low[j], values[j])
            means[j] = (high[j] + low[j]) / (seen + i + 1)
