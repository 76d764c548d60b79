"""Ways to place points in the unit cube. Each kernel fills a block's `x`.

A block of replicated points has 32 points of each replicate: point p of replicate r is in column
`p * replicates + r`. Every run of 2**k points that starts at 0 is evenly spread by itself.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .block import BLOCK, Block
from .exponential import log
from .generator import as_uniform, fill_uniform
from .jit import Floats, inline, kernel
from .machine import lowest_bit, reversed_bits, unsigned
from .numba_internals import stack_array

#: The most replicates, and the points of each in a block.
REPLICATES = 32
POINTS = BLOCK // REPLICATES

#: The binary digits of a point that are placed with care. The rest are random.
DIGITS = 32

#: Each axis has so many words of `keys` for each replicate.
KEYS = 5

# From Vegdahl's (2021) search for a better hash of the kind of Laine and Karras (2011).
MULTIPLIERS = 0x3D20ADEA, 0x05526C56, 0x53A22864
TAIL_MULTIPLIER = 0x9E3779B1

_u32 = np.uint32


class Points(NamedTuple):
    number: int  #: the replicates or, for a grid, the points along an axis
    keys: NDArray[Any]  #: (axes, KEYS * REPLICATES) random words
    directions: NDArray[Any]  #: (axes, ...) Sobol's direction numbers, or a lattice's generator
    allocation: Floats  #: for strata, a map of the curve through them, or nothing


@inline
def _scrambled(digits: Any, add: Any, multiply: Any) -> Any:
    """Owen's (1995) scramble of digits in reverse: each bit is flipped by a hash of those below."""
    x = _u32(digits ^ _u32(digits * _u32(MULTIPLIERS[0])))
    x = _u32(_u32(x + add) * _u32(multiply | _u32(1)))
    x = _u32(x ^ _u32(x * _u32(MULTIPLIERS[1])))
    return reversed_bits(_u32(x ^ _u32(x * _u32(MULTIPLIERS[2]))))


@inline
def _point(digits: Any, keys: Any, r: int) -> float:
    head = _scrambled(digits, keys[r], keys[REPLICATES + r])
    tail = _u32(_u32(head * _u32(TAIL_MULTIPLIER)) + keys[2 * REPLICATES + r]) >> _u32(12)
    return as_uniform(np.uint64(head) << np.uint64(20) | np.uint64(tail))


@inline
def _fill_net(points: Points, axis: int, start: int, x: Floats) -> None:
    """One axis of Sobol's points, in the order of the Gray code."""
    keys, directions = points.keys[axis], points.directions[axis]
    digits, gray = _u32(0), start ^ (start >> 1)
    while gray:
        digits, gray = _u32(digits ^ directions[unsigned(lowest_bit(gray))]), gray & (gray - 1)
    for p in range(POINTS):
        column = unsigned(p * points.number)
        for r in range(REPLICATES):  # what lies beyond `number` is overwritten or never used
            x[column + unsigned(r)] = _point(digits, keys, r)
        digits = _u32(digits ^ directions[unsigned(lowest_bit((p + 1) | POINTS))])


@kernel
def sobol(points: Points, block: Block, first: int) -> None:
    for axis in range(len(block.x)):
        _fill_net(points, axis, first // REPLICATES, block.x[axis])


@kernel
def latin_hypercube(points: Points, block: Block, first: int) -> None:
    """Each axis takes the points of one dimension in an order of its own (Burley 2020)."""
    for axis in range(len(block.x)):
        keys = points.keys[axis]
        for p in range(POINTS):
            place = reversed_bits(_u32(first // REPLICATES + p))
            out = block.x[axis][p * points.number :]
            for r in range(REPLICATES):
                shuffled = _scrambled(place, keys[3 * REPLICATES + r], keys[4 * REPLICATES + r])
                out[r] = _point(shuffled, keys, r)


@inline
def _fill_lattice(points: Points, axis: int, start: int, x: Floats) -> None:
    """One axis of a rank-1 lattice, shifted at random, in the order that lets it grow."""
    shifts, generator = points.keys[axis].view(np.uint64), points.directions[axis, 0]
    for p in range(POINTS):
        place = np.uint64(_u32(reversed_bits(_u32(start + p)) * generator)) << np.uint64(32)
        column = unsigned(p * points.number)
        for r in range(points.keys.shape[1] // KEYS):  # a constant would stop vectorisation
            x[column + unsigned(r)] = as_uniform((place + shifts[r]) >> np.uint64(12))


@kernel
def folded_lattice(points: Points, block: Block, first: int) -> None:
    """A lattice suits periodic functions, and folding makes any function one (Hickernell 2002)."""
    for axis in range(len(block.x)):
        x = block.x[axis]
        _fill_lattice(points, axis, first // REPLICATES, x)
        for i in range(BLOCK):
            x[i] = 2.0 * min(x[i], 1.0 - x[i])


@kernel
def smoothed_lattice(points: Points, block: Block, first: int) -> None:
    """Korobov's change of variables makes two derivatives periodic too, at a cost in variance."""
    jacobian = stack_array(BLOCK)
    jacobian[:] = 1.0
    for axis in range(len(block.x)):
        x = block.x[axis]
        _fill_lattice(points, axis, first // REPLICATES, x)
        for i in range(POINTS * points.number):
            u = min(x[i], 1.0 - x[i])
            near = u * u * u * (10.0 + u * (6.0 * u - 15.0))
            x[i] = near if x[i] < 0.5 else min(1.0 - near, 1.0 - 2.0**-53)
            jacobian[i] *= 30.0 * (u * (1.0 - u)) ** 2
    add_logs(jacobian, block.log_weight)


@kernel
def stretch(edges: Floats, u: Floats, jacobian: Floats) -> None:
    """Maps equal parts of (0, 1) onto those between `edges`, and multiplies by the slope."""
    parts = len(edges) - 1
    for i in range(len(u)):
        along = u[i] * parts
        part = unsigned(np.int32(along))
        width = edges[part + unsigned(1)] - edges[part]
        u[i] = edges[part] + width * (along - np.floor(along))
        jacobian[i] *= width * parts


@kernel
def add_logs(jacobian: Floats, log_weight: Floats) -> None:
    """Moves a product of slopes into the log weights."""
    for i in range(len(jacobian)):
        log_weight[i], jacobian[i] = log_weight[i] + log(jacobian[i]), 1.0


@kernel
def strata(points: Points, block: Block, first: int) -> None:
    """Spreads points evenly along a curve that halves each axis in turn (Morton's order).

    So 2**k of them lie one in each of 2**k equal boxes, unless `allocation` crowds them.
    """
    axes, used = len(block.x), POINTS * points.number
    along, cell = stack_array(BLOCK), stack_array(BLOCK)
    along[:] = 0.5
    _fill_net(points, 0, first // REPLICATES, along)
    if len(points.allocation):
        cell[:] = 1.0
        stretch(points.allocation, along[:used], cell)
        add_logs(cell, block.log_weight)
    place, digits = along.view(np.int64), cell.view(np.int64)
    for i in range(BLOCK):
        place[i] = min(np.int64(along[i] * 2.0**DIGITS), 2**DIGITS - 1)
    for axis in range(axes):
        x, size = block.x[axis][:BLOCK], 1.0
        digits[:] = 0
        for digit in range(DIGITS - 1 - axis, -1, -axes):
            size *= 0.5
            for i in range(BLOCK):
                digits[i] = 2 * digits[i] + (place[i] >> digit & 1)
        fill_uniform(block.lanes, x)
        for i in range(BLOCK):
            x[i] = min((digits[i] + x[i]) * size, 1.0 - 2.0**-53)


@kernel
def mirrored(points: Points, block: Block, first: int) -> None:
    """Pairs of neighbouring columns, u and 1 - u."""
    half = stack_array(BLOCK)[: BLOCK // 2]
    for axis in range(len(block.x)):
        x = block.x[axis]
        fill_uniform(block.lanes, half)
        for i in range(BLOCK // 2):
            x[2 * i], x[2 * i + 1] = half[i], 1.0 - half[i]


@kernel
def midpoints(points: Points, block: Block, first: int) -> None:
    rest, side = stack_array(BLOCK), float(points.number)
    for i in range(BLOCK):
        rest[i] = first + i
    for axis in range(len(block.x)):
        x = block.x[axis]
        for i in range(BLOCK):
            higher = np.floor(rest[i] / side)
            x[i], rest[i] = (rest[i] - higher * side + 0.5) / side, higher
