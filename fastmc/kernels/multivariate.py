"""The multivariate normal. Its table is d, the mean, the Cholesky factor and that one's inverse.

Draws lie in a flat array, with axis j from `j * stride` on.
"""

import numpy as np

from .block import BLOCK, ROW
from .form import OFFSET, TABLE
from .generator import Words
from .jit import Floats, inline, kernel
from .machine import muladd, unsigned
from .numba_internals import stack_array
from .quantiles import KEPT, invert_normal
from .variates import fill_normal

MEAN = TABLE + 1

#: Draws that go through the matrix together: few enough to stay in registers.
_TILE = 64

_UNTRUNCATED = np.eye(1, KEPT + 1, KEPT)[0]


@inline
def _add_row_times(
    row: Floats, start: int, centred: bool, x: Floats, stride: int, axes: int, out: Floats
) -> None:
    """Adds to `out` the product of a matrix row, which begins at `start`, with the first axes."""
    for k in range(axes):
        entry, centre = row[unsigned(start + k)], row[unsigned(MEAN + k)] if centred else 0.0
        for i in range(len(out)):
            out[i] = muladd(entry, x[unsigned(k * stride + i)] - centre, out[i])


@kernel
def correlate(row: Floats, out: Floats) -> None:
    """Takes independent standard normals to the distribution."""
    d, total = int(row[TABLE]), stack_array(_TILE)
    for first in range(0, BLOCK, _TILE):
        x = out[first:]
        for j in range(d - 1, -1, -1):  # from the last, since each reads those before it
            total[:] = row[MEAN + j]
            _add_row_times(row, MEAN + d + j * d, False, x, ROW, j + 1, total)
            for i in range(_TILE):
                x[unsigned(j * ROW + i)] = total[i]


@kernel
def draw_multivariate_normal(lanes: Words, row: Floats, out: Floats) -> None:
    for j in range(int(row[TABLE])):
        fill_normal(lanes, out[j * ROW : j * ROW + BLOCK])
    correlate(row, out)


@kernel
def invert_multivariate_normal(row: Floats, out: Floats) -> None:
    for j in range(int(row[TABLE])):
        invert_normal(_UNTRUNCATED, out[j * ROW : j * ROW + BLOCK])
    correlate(row, out)


@inline
def _add_tile(
    row: Floats, d: int, x: Floats, stride: int, sign: float, white: Floats, out: Floats
) -> None:
    for j in range(d):
        white[:] = 0.0
        _add_row_times(row, MEAN + d + (d + j) * d, True, x, stride, j + 1, white)
        for i in range(len(white)):
            out[i] -= 0.5 * sign * white[i] ** 2
    for i in range(len(white)):
        out[i] += sign * row[OFFSET]


@kernel
def add_multivariate_normal(row: Floats, x: Floats, sign: float, out: Floats) -> None:
    white = stack_array(_TILE)
    for first in range(0, BLOCK, _TILE):
        _add_tile(row, int(row[TABLE]), x[first:], ROW, sign, white, out[first:])


@kernel
def evaluate(row: Floats, points: Floats, out: Floats) -> None:
    """The log density of points that follow one another in a flat array."""
    d = int(row[TABLE])
    for i in range(len(out)):
        out[i] = log_density(row, points[i * d : (i + 1) * d])


@inline
def log_density(row: Floats, x: Floats) -> float:
    """At one point."""
    out = stack_array(1)
    out[0] = 0.0
    _add_tile(row, len(x), x, 1, 1.0, stack_array(1), out)
    return out[0]
