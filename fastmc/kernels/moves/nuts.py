"""The No-U-Turn Sampler (Hoffman and Gelman 2014), with multinomial picks (Betancourt 2017).

Momenta are in the coordinates that the geometry's factor whitens. The target's stack gives the
gradient after the density.
"""

import math
from typing import NamedTuple

import numpy as np

from ..block import Block
from ..jit import Floats, inline, kernel, summing
from ..metropolis import Chain, adapted, next_normal, next_uniform, record
from ..walkers import Target, add_product, evaluate, natural

DEEPEST = 10

#: A trajectory has diverged if its energy rises by this much, or one step spans so many scales.
_DIVERGENT, _LONGEST_STEP = 1000.0, 10.0

_JITTER = 0.2  # of the step, so that no trajectory keeps in time with the target's period

POINT, MOMENTUM, FORCE = range(3)
GOES_ON, TURNED, DIVERGED, REFUSED = range(4)


class Dynamics(NamedTuple):
    factor: Floats
    transposed: Floats
    aim: float
    gain: float


class Tree(NamedTuple):
    """A chain's working memory."""

    ends: Floats  #: the point, momentum and force at the earliest and at the latest end
    picked: Floats  #: the point that the newest half offers, and its two logs
    momenta: Floats  #: summed over the whole trajectory, and over its newest half
    marks: Floats  #: for each size of subtree: its first momentum, and the sum of those before
    scratch: Floats
    counts: Floats  #: of this trajectory's steps, and the sum of their chances of acceptance
    diverged: Floats  #: 1 for each row that did


@summing
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inline
def _add(out: Floats, weight: float, values: Floats) -> None:
    for i in range(len(out)):
        out[i] += weight * values[i]


@inline
def _copy(out: Floats, values: Floats) -> None:
    for i in range(len(values)):
        out[i] = values[i]


@inline
def _find_force(
    target: Target, dynamics: Dynamics, end: Floats, block: Block, slopes: Floats
) -> bool:
    if not evaluate(target, end[: POINT + 1], block):
        return False
    is_possible, valid = block.log_weight[0] + block.y[0, 0] > -math.inf, True
    for axis in range(len(slopes)):
        _, slope, _, bend = natural(
            end[POINT, axis], target.bounds[axis, 0], target.bounds[axis, 1]
        )
        slopes[axis], end[FORCE, axis] = block.y[1 + axis, 0] * slope + bend, 0.0
        valid &= not (is_possible and math.isnan(block.y[1 + axis, 0]))
    add_product(end[FORCE], 1.0, slopes, dynamics.transposed)
    return valid


@inline
def _energy(end: Floats, block: Block) -> float:
    return 0.5 * _dot(end[MOMENTUM], end[MOMENTUM]) - block.log_weight[0] - block.y[0, 0]


@inline
def _has_turned(total: Floats, first: Floats, last: Floats) -> bool:
    return _dot(total, first) <= 0.0 or _dot(total, last) <= 0.0


@inline
def _subtree_has_turned(tree: Tree, momentum: Floats, leaf: int, depth: int) -> bool:
    """Adds a leaf's momentum, and tests each subtree that ends with it."""
    total = tree.momenta[1]
    for level in range(depth):
        if leaf % (2 << level):
            break
        _copy(tree.marks[level, 0], momentum)
        _copy(tree.marks[level, 1], total)
    _add(total, 1.0, momentum)
    for level in range(depth):
        if (leaf + 1) % (2 << level):
            break
        _copy(tree.scratch, total)
        _add(tree.scratch, -1.0, tree.marks[level, 1])
        if _has_turned(tree.scratch, tree.marks[level, 0], momentum):
            return True
    return False


@inline
def _double(
    target: Target,
    dynamics: Dynamics,
    chain: Chain,
    tree: Tree,
    step: float,
    depth: int,
    energy: float,
) -> tuple[int, float]:
    """Adds 2**depth leapfrog steps at one end. Returns how that ended, and their log weight."""
    end, block, log_weight = tree.ends[int(step > 0.0)], chain.block, -math.inf
    tree.momenta[1][:] = 0.0
    for leaf in range(1 << depth):
        tree.counts[0] += 1.0
        _add(end[MOMENTUM], 0.5 * step, end[FORCE])
        if not step**2 * _dot(end[MOMENTUM], end[MOMENTUM]) < _LONGEST_STEP**2 * len(tree.scratch):
            return DIVERGED, log_weight
        add_product(end[POINT], step, end[MOMENTUM], dynamics.factor)
        if not _find_force(target, dynamics, end, block, tree.scratch):
            return REFUSED, log_weight
        _add(end[MOMENTUM], 0.5 * step, end[FORCE])
        gain = energy - _energy(end, block)
        if not gain > -_DIVERGENT:
            return DIVERGED, log_weight
        tree.counts[1] += np.exp(min(gain, 0.0))
        log_weight = np.logaddexp(log_weight, gain)
        if next_uniform(chain.stream) < np.exp(gain - log_weight):
            _copy(tree.picked, end[POINT])
            tree.picked[-2], tree.picked[-1] = block.log_weight[0], block.y[0, 0]
        if _subtree_has_turned(tree, end[MOMENTUM], leaf, depth):
            return TURNED, log_weight
    return GOES_ON, log_weight


@inline
def _trajectory(target: Target, dynamics: Dynamics, chain: Chain, tree: Tree, step: float) -> int:
    point, stream, start = chain.walkers.points[0], chain.stream, tree.ends[0]
    for axis in range(len(point)):
        start[POINT, axis], start[MOMENTUM, axis] = point[axis], next_normal(stream)
    if not _find_force(target, dynamics, start, chain.block, tree.scratch):
        return REFUSED
    for part in range(3):
        _copy(tree.ends[1, part], start[part])
    _copy(tree.momenta[0], start[MOMENTUM])
    energy, log_weight = _energy(start, chain.block), 0.0
    for depth in range(DEEPEST):
        signed = step if next_uniform(stream) < 0.5 else -step
        ending, added = _double(target, dynamics, chain, tree, signed, depth, energy)
        if ending != GOES_ON:
            return ending
        if next_uniform(stream) < np.exp(min(added - log_weight, 0.0)):
            _copy(point, tree.picked[:-2])
            _copy(chain.walkers.logs[0], tree.picked[-2:])
        log_weight = np.logaddexp(log_weight, added)
        _add(tree.momenta[0], 1.0, tree.momenta[1])
        if _has_turned(tree.momenta[0], tree.ends[0, MOMENTUM], tree.ends[1, MOMENTUM]):
            break
    return TURNED


@kernel
def run_nuts(
    target: Target, dynamics: Dynamics, chain: Chain, tree: Tree, start: int, stop: int
) -> bool:
    """Fills rows `start` to `stop`, or leaves a value that is not allowed in the block."""
    tuning = chain.tuning
    for row in range(start, stop):
        step, tree.counts[:] = tuning.steps[0, 0], 0.0
        jittered = step * (1.0 + _JITTER * (2.0 * next_uniform(chain.stream) - 1.0))
        ending = _trajectory(target, dynamics, chain, tree, jittered)
        if ending == REFUSED:
            return False
        acceptance, tree.diverged[row] = tree.counts[1] / tree.counts[0], ending == DIVERGED
        tuning.steps[0, 0] = adapted(step, acceptance, dynamics.aim, dynamics.gain, row)
        tuning.tries[0] += 1
        tuning.accepted[0] += acceptance
        record(chain, row)
    return True
