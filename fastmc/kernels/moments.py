"""Means and variances: sums of deviations for each block, then Welford's merge (Chan 1979).

Moments are kept in a row of four floats. Squared deviations are counted in a `unit` near the size
of the values, so that the spread of values like 1e-200 or 1e200 is neither zero nor infinite.
"""

from typing import Any

import numpy as np

from .block import BLOCK
from .exponential import SMALLEST_NORMAL
from .jit import Floats, inline, kernel, summing
from .machine import as_bits, as_float
from .numba_internals import stack_array

#: The total weight, the mean, the weighted sum of ((value - mean) / unit)², and the unit, a power
#: of two. A row of zeros stands for no values.
WEIGHT, MEAN, SQUARES, UNIT = range(4)
FIELDS = 4

type Moments = tuple[float, float, float, float]
type Sums = tuple[float, float, float]  #: of weights, weighted deviations, and weighted squares

_EXPONENT_BITS = 0x7FF << 52

#: A first pass stands if its squares are within this factor of 1, and it cancels four bits at most.
_MODEST, _CANCELLED = 2.0**200, 15 / 16

_TILE_ROWS, _TILE_COLUMNS = 4096, 1024  # long runs for the prefetcher, and sums for the L1 cache


@inline
def load(row: Floats) -> Moments:
    return row[WEIGHT], row[MEAN], row[SQUARES], row[UNIT]


@inline
def merge(row: Floats, other: Moments) -> None:
    """Adds the moments of more values to a row."""
    weight, mean, squares, unit = other
    if weight > 0.0:
        total, common = row[WEIGHT] + weight, max(row[UNIT], unit)
        share, inverse = weight / total, 1.0 / common
        between = (mean * inverse - row[MEAN] * inverse) ** 2 * row[WEIGHT] * share
        within = row[SQUARES] * (row[UNIT] * inverse) ** 2 + squares * (unit * inverse) ** 2
        # Moving the heavier mean keeps it exact when the other is far away but light.
        if share < 0.5:
            mean = row[MEAN] + (mean - row[MEAN]) * share
        else:
            mean += (row[MEAN] - mean) * (row[WEIGHT] / total)
        row[WEIGHT], row[MEAN], row[SQUARES], row[UNIT] = total, mean, within + between, common


@inline
def _weight(weights: Any, i: int) -> float:
    if weights is None:
        return 1.0
    return weights[i]


@inline
def _unit(bits: int) -> float:
    return min(max(as_float(bits & _EXPONENT_BITS), SMALLEST_NORMAL), 1 / SMALLEST_NORMAL)


@inline
def _corrected(weight: float, centre: float, drift: float, squares: float, unit: float) -> Moments:
    """From the sums of deviations from a centre near the mean, and of their squares."""
    shift = drift / weight
    return weight, centre + shift * unit, max(squares - drift * shift, 0.0), unit


@inline
def _deviation(value: float, centre: float, inverse_unit: float) -> float:
    """Apart from the sums, whose terms may be regrouped."""
    return (value - centre) * inverse_unit


@summing
def _deviations(values: Floats, weights: Any, centre: float, inverse_unit: float) -> Sums:
    weight, drift, squares = 0.0, 0.0, 0.0
    for i in range(len(values)):
        deviation = _deviation(values[i], centre, inverse_unit)
        drift += _weight(weights, i) * deviation
        squares += _weight(weights, i) * deviation * deviation
        if weights is not None:
            weight += weights[i]
    return float(len(values)) if weights is None else weight, drift, squares


@summing
def _centre_and_unit(values: Floats, weights: Any, weight: float) -> tuple[float, float]:
    total, largest = 0.0, 0
    for i in range(len(values)):
        total += _weight(weights, i) * values[i]
        largest = max(largest, as_bits(abs(values[i])))
    return total / weight, _unit(largest)


@inline
def _is_sound(weight: float, centre: float, drift: float, squares: float) -> bool:
    """Whether deviations from the first value serve, as they nearly always do."""
    size = centre * centre + squares
    return 1 / _MODEST < size < _MODEST and drift * drift <= _CANCELLED * weight * squares


@inline
def _of_block(values: Floats, weights: Any) -> Moments:
    centre: float = np.float64(values[0])
    weight, drift, squares = _deviations(values, weights, centre, 1.0)
    if _is_sound(weight, centre, drift, squares):
        return _corrected(weight, centre, drift, squares, 1.0)
    centre, unit = _centre_and_unit(values, weights, weight)
    _, drift, squares = _deviations(values, weights, centre, 1.0 / unit)
    return _corrected(weight, centre, drift, squares, unit)


@kernel
def add_values(row: Floats, values: Floats, weights: Any) -> None:
    """Adds values to a row of moments."""
    for start in range(0, len(values), BLOCK):
        block_weights = None if weights is None else weights[start : start + BLOCK]
        merge(row, _of_block(values[start : start + BLOCK], block_weights))


@kernel
def add_series(rows: Floats, series: Floats, weights: Any) -> None:
    """Adds `series[j]` to `rows[j]`, for each j."""
    for j in range(len(series)):
        add_values(rows[j], series[j], weights)


@inline
def _add_tile(rows: Floats, tile: Floats, left: int, weights: Any) -> None:
    """A row from each half goes at once, which halves the traffic to the columns' sums."""
    drift, squares = stack_array(_TILE_COLUMNS), stack_array(_TILE_COLUMNS)
    seen, column = stack_array(_TILE_COLUMNS).view(np.int64), stack_array(_TILE_ROWS)[: len(tile)]
    half, odd = divmod(len(tile), 2)
    centre, weight = tile[0][left:], _weight(weights, 0) * odd
    for j in range(len(rows)):
        drift[j], squares[j], seen[j] = 0.0, 0.0, as_bits(centre[j])
    for i in range(odd, odd + half):
        one, other = tile[i][left:], tile[i + half][left:]
        v, w = _weight(weights, i), _weight(weights, i + half)
        weight += v + w
        for j in range(len(rows)):
            a, b = one[j] - np.float64(centre[j]), other[j] - np.float64(centre[j])
            drift[j] += v * a + w * b
            squares[j] += v * a * a + w * b * b
            seen[j] |= as_bits(one[j]) | as_bits(other[j])
    for j in range(len(rows)):
        sums = weight, np.float64(centre[j]), drift[j], squares[j]
        if not seen[j]:
            merge(rows[j], (weight, 0.0, 0.0, SMALLEST_NORMAL))
        elif _is_sound(*sums):
            merge(rows[j], _corrected(*sums, 1.0))
        else:
            for i in range(len(tile)):
                column[i] = tile[i, left + j]
            add_values(rows[j], column, weights)


@kernel
def add_columns(rows: Floats, table: Floats, weights: Any) -> None:
    """Adds `table[:, j]` to `rows[j]`, for each j, with vectors that run along the table's rows."""
    for top in range(0, len(table), _TILE_ROWS):
        own = None if weights is None else weights[top : top + _TILE_ROWS]
        for left in range(0, len(rows), _TILE_COLUMNS):
            _add_tile(rows[left : left + _TILE_COLUMNS], table[top : top + _TILE_ROWS], left, own)


@kernel
def merge_rows(rows: Floats, others: Floats) -> None:
    """Adds the moments `others[j]` to `rows[j]`, for each j."""
    for j in range(len(rows)):
        merge(rows[j], load(others[j]))
