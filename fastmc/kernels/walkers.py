"""Points that move about a log density, on a free scale where they need no bounds."""

import math
from typing import NamedTuple

import numpy as np

from .block import Block, Stack, apply_stack
from .jit import Floats, inline, kernel
from .sources import Parts, add_log_densities, replace_ruled_out


class Target(NamedTuple):
    """The density `prior * exp(power * f)`, where f is the first function of the stack."""

    stack: Stack
    prior: Parts  #: may be empty
    bounds: Floats  #: for each axis: the low and high of its transform, and those of its range
    power: float


class Walkers(NamedTuple):
    """The one point of a chain, or up to a block of particles. Each has a row."""

    points: Floats
    logs: Floats  #: the log of the prior with the Jacobian, and f
    proposed: Floats
    log_ratios: Floats  #: of the chance to propose the way back, over that of the way there
    scratch: Floats  #: one more row, for a move to use


class Modes(NamedTuple):
    """Each array has an entry for each, as in a geometry. There are none if there is only one."""

    centres: Floats
    factors: Floats
    inverses: Floats
    log_volumes: Floats


class Geometry(NamedTuple):
    """What the moves know of the target's shape: about `centre + z @ factor`, for Student's z."""

    centre: Floats
    scales: Floats  #: of the axes
    factor: Floats  #: for NUTS it may be a single row, which stands for a diagonal
    inverse: Floats
    freedom: float
    archive: Floats  #: a row for each of some earlier points
    modes: Modes


@inline
def natural(free: float, low: float, high: float) -> tuple[float, float, float, float]:
    """Returns x, its slope, the log of the slope's size, and the slope of that."""
    if low == -math.inf and high == math.inf:
        return free, 1.0, 0.0, 0.0
    if low == -math.inf or high == math.inf:
        slope = np.exp(free) if high == math.inf else -np.exp(free)
        return (low if high == math.inf else high) + slope, slope, free, 1.0
    odds = np.exp(-abs(free))
    share = odds / (1.0 + odds)
    gap = (high - low) * share
    slope = gap * (1.0 - share)
    if free < 0.0:
        return low + gap, slope, np.log(slope), 1.0 - 2.0 * share
    return high - gap, slope, np.log(slope), 2.0 * share - 1.0


@kernel
def to_natural(bounds: Floats, points: Floats, x: Floats, log_jacobian: Floats) -> None:
    """`x` gets a column for each point. One that floats cannot tell from a bound is ruled out."""
    for i in range(len(points)):
        total = 0.0
        for axis in range(len(bounds)):
            low, high = bounds[axis, 0], bounds[axis, 1]
            x[axis, i], _, log_slope, _ = natural(points[i, axis], low, high)
            total += log_slope if bounds[axis, 2] < x[axis, i] < bounds[axis, 3] else -math.inf
        log_jacobian[i] = total


@inline
def evaluate(target: Target, points: Floats, block: Block) -> bool:
    """Leaves both logs of each point in the block, and says whether f is finite or -inf."""
    count = len(points)
    to_natural(target.bounds, points, block.x, block.log_weight)
    if len(target.prior.starts):
        replace_ruled_out(block, count)
        add_log_densities(target.prior, 1.0, block)
    if not replace_ruled_out(block, count):
        block.y[:, :count] = 0.0
        return True
    apply_stack(target.stack, block, count)
    valid = True
    for i in range(count):
        valid &= block.y[0, i] < math.inf
    return valid


@inline
def squared_length(z: Floats) -> float:
    total = 0.0
    for axis in range(len(z)):
        total += z[axis] * z[axis]
    return total


@kernel
def add_product(out: Floats, weight: float, vector: Floats, matrix: Floats) -> None:
    """`out += weight * vector @ matrix`, where a single row stands for a diagonal."""
    if len(matrix) == 1:
        for j in range(len(out)):
            out[j] += weight * vector[j] * matrix[0, j]
        return
    for i in range(len(vector)):
        row, term = matrix[i], weight * vector[i]
        for j in range(len(out)):
            out[j] += term * row[j]
