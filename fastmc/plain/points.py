"""Points in the unit cube, one at a time and on Python's integers."""

import functools
import operator
from collections.abc import Callable

import numpy as np

from ..kernels.block import BLOCK, Block
from ..kernels.jit import Floats
from ..kernels.points import DIGITS, KEYS, MULTIPLIERS, POINTS, REPLICATES, TAIL_MULTIPLIER, Points
from .variates import uniforms

MASK = 2**DIGITS - 1


def reverse(word: int) -> int:
    return int(f"{word:032b}"[::-1], 2)


def scrambled(x: int, add: int, multiply: int) -> int:
    x ^= x * MULTIPLIERS[0]
    x = (x + add) * (multiply | 1)
    x ^= x * MULTIPLIERS[1]
    x ^= x * MULTIPLIERS[2]
    return reverse(x & MASK)


def _axis(
    points: Points, axis: int, first: int, digits: Callable[[int, list[int]], int]
) -> list[float]:
    """`digits(index, keys)` gives a point's digits in reverse, before the scramble."""
    replicates, values = points.keys[axis].reshape(KEYS, -1).T.tolist()[: points.number], []
    for index in range(first // REPLICATES, first // REPLICATES + POINTS):
        for keys in replicates:
            head = scrambled(digits(index, keys), *keys[:2])
            tail = (head * TAIL_MULTIPLIER + keys[2] & MASK) >> 12
            values.append(((head << 20) + tail + 0.5) / 2**52)
    return values + [0.5] * (BLOCK - len(values))


def _net(points: Points, axis: int, first: int) -> list[float]:
    directions = points.directions[axis].tolist()

    @functools.cache
    def digits(index: int) -> int:
        gray = index ^ index >> 1
        return functools.reduce(
            operator.xor, (v for k, v in enumerate(directions) if gray >> k & 1), 0
        )

    return _axis(points, axis, first, lambda index, keys: digits(index))


def sobol(points: Points, block: Block, first: int) -> None:
    block.x[:, :BLOCK] = [_net(points, axis, first) for axis in range(len(block.x))]


def latin_hypercube(points: Points, block: Block, first: int) -> None:
    for axis, x in enumerate(block.x):
        x[:BLOCK] = _axis(
            points, axis, first, lambda index, keys: scrambled(reverse(index), *keys[3:])
        )


def _lattice(points: Points, axis: int, first: int) -> Floats:
    shifts, generator = points.keys[axis].view(np.uint64).tolist(), int(points.directions[axis, 0])
    indices = range(first // REPLICATES, first // REPLICATES + POINTS)
    places = [
        (reverse(i) * generator << 32) + shift for i in indices for shift in shifts[: points.number]
    ]
    return np.array([((place % 2**64 >> 12) + 0.5) / 2**52 for place in places])


def folded_lattice(points: Points, block: Block, first: int) -> None:
    for axis, x in enumerate(block.x):
        x[: POINTS * points.number] = 1 - abs(2 * _lattice(points, axis, first) - 1)


def smoothed_lattice(points: Points, block: Block, first: int) -> None:
    for axis, x in enumerate(block.x):
        u = _lattice(points, axis, first)
        x[: len(u)] = np.minimum(10 * u**3 - 15 * u**4 + 6 * u**5, 1 - 2**-53)
        block.log_weight[: len(u)] += np.log(30 * u**2 * (1 - u) ** 2)


def stretch(edges: Floats, u: Floats, jacobian: Floats) -> None:
    parts = len(edges) - 1
    jacobian[: len(u)] *= np.diff(edges)[(u * parts).astype(int)] * parts
    u[:] = np.interp(u * parts, np.arange(parts + 1), edges)


def strata(points: Points, block: Block, first: int) -> None:
    along, slopes = np.array(_net(points, 0, first)), np.ones(BLOCK)
    if len(points.allocation):
        stretch(points.allocation, along, slopes)
    block.log_weight[:BLOCK] += np.log(slopes)
    places = [f"{min(int(t * 2**DIGITS), MASK):032b}" for t in along]
    for axis, x in enumerate(block.x):
        cells = (place[axis :: len(block.x)] for place in places)
        pairs = zip(cells, uniforms(block.lanes, BLOCK), strict=True)
        x[:BLOCK] = [
            min((int("0" + cell, 2) + u) / 2 ** len(cell), 1 - 2**-53) for cell, u in pairs
        ]


def mirrored(points: Points, block: Block, first: int) -> None:
    for x in block.x:
        x[:BLOCK] = [v for u in uniforms(block.lanes, BLOCK // 2) for v in (u, 1 - u)]


def midpoints(points: Points, block: Block, first: int) -> None:
    side = points.number
    for axis, x in enumerate(block.x):
        x[:BLOCK] = [(i // side**axis % side + 0.5) / side for i in range(first, first + BLOCK)]
