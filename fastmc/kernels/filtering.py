"""The bootstrap particle filter (Gordon, Salmond and Smith 1993).

A block's stream depends on the time and on its number, so threads may share a step's blocks.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .block import BLOCK, Block, Stack, apply_stack
from .exponential import exp
from .generator import Words, seed_lanes
from .jit import Floats, Integers, inline, interleaved, kernel, summing
from .machine import as_bits, as_float, unsigned
from .moments import MEAN, SQUARES, UNIT, WEIGHT, add_values, merge
from .numba_internals import stack_array
from .sources import KEY_ROWS, draw_key

#: The particles are resampled when fewer than this share of them are effective.
RESAMPLED_BELOW = 0.5

#: What is kept of a block's weights: the largest log, and in that unit their sum and squares.
TOP, TOTAL, TOTAL_OF_SQUARES = range(3)


class Model(NamedTuple):
    """Each stack has an entry for each time."""

    initial: Stack
    transition: Stack
    observation: Stack
    observed: Any  #: whether each time has an observation
    key: Words
    offsets: Floats  #: a uniform for each time's resampling


class Cloud(NamedTuple):
    states: Floats  #: (2, axes, n): resampling moves them from one side to the other
    log_weights: Floats  #: since the last resampling
    ancestors: Any  #: n, and one to spare
    sums: Floats  #: (blocks, 3)
    moments: Floats  #: (blocks + 1, axes, FIELDS), with the last for all blocks


class History(NamedTuple):
    mean: Floats
    var: Floats
    ess: Floats
    log_mean_weight: Floats
    resampled: Any  #: after that time
    sides: Integers  #: of the states


@kernel
def gather(cloud: Cloud, side: int, resampled: bool, first: int, count: int, x: Floats) -> None:
    """Puts the particles' states below the key, in a block for `transition`."""
    picks = cloud.ancestors[first:]
    for axis in range(cloud.states.shape[1]):
        states, out = cloud.states[side, axis], x[KEY_ROWS + axis]
        if resampled:
            for i in range(count):
                out[i] = states[unsigned(picks[i])]
        else:
            states = states[first:]
            for i in range(count):
                out[i] = states[i]
    if resampled:
        cloud.log_weights[first : first + count] = 0.0


@kernel
def keep_states(cloud: Cloud, side: int, first: int, count: int, y: Floats) -> bool:
    finite = True
    for axis in range(len(y)):
        new, out = y[axis], cloud.states[side, axis][first:]
        for i in range(count):
            out[i] = new[i]
            finite &= abs(new[i]) < math.inf
    return finite


@inline
def _ordered(bits: int) -> int:
    """Integers that sort as floats do, whose maximum vectorises. It is its own inverse."""
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@summing
def _sums(weights: Floats) -> tuple[float, float]:
    total, squares = 0.0, 0.0
    for i in range(len(weights)):
        total += weights[i]
        squares += weights[i] * weights[i]
    return total, squares


@interleaved
def exponentiate(logs: Floats, top: float, weights: Floats) -> None:
    for i in range(len(logs)):
        weights[i] = exp(logs[i] - max(top, -1e308))


@kernel
def weigh_block(cloud: Cloud, number: int, count: int, observing: Block) -> bool:
    logs, weights = cloud.log_weights[number * BLOCK :][:count], stack_array(BLOCK)[:count]
    likelihoods, highest, valid = observing.y[0], _ordered(as_bits(-math.inf)), True
    for i in range(count):
        logs[i] += likelihoods[i]
        valid &= likelihoods[i] < math.inf
        highest = max(highest, _ordered(as_bits(logs[i])))
    sums, top = cloud.sums[number], as_float(_ordered(highest))
    exponentiate(logs, top, weights)
    sums[TOP], (sums[TOTAL], sums[TOTAL_OF_SQUARES]) = top, _sums(weights)
    for axis in range(len(observing.x)):
        cloud.moments[number, axis][:] = 0.0
        if sums[TOTAL] > 0.0:
            add_values(cloud.moments[number, axis], observing.x[axis][:count], weights)
    return valid


@inline
def _propagate(
    model: Model,
    cloud: Cloud,
    history: History,
    blocks: tuple[Block, Block],
    time: int,
    number: int,
) -> bool:
    moving, observing, first = blocks[0], blocks[1], number * BLOCK
    count = min(BLOCK, len(cloud.log_weights) - first)
    moving.entry[0] = observing.entry[0] = time
    seed_lanes(model.key, time * len(cloud.sums) + number, moving.lanes)
    draw_key(None, moving, 0, 0)
    if time:
        gather(cloud, history.sides[time - 1], history.resampled[time - 1], first, count, moving.x)
    moving.log_weight[0] = count  # which tells Python, after an error, what was under way
    apply_stack(model.transition if time else model.initial, moving, count)
    if not keep_states(cloud, history.sides[time], first, count, moving.y):
        return False
    moving.log_weight[0] = -count
    if model.observed[time]:
        apply_stack(model.observation, observing, count)
    else:
        observing.y[0][:count] = 0.0
    return weigh_block(cloud, number, count, observing)


@kernel
def resample(cloud: Cloud, top: float, total: float, offset: float) -> None:
    """Systematically (Kitagawa 1996), with no branch to guess.

    A place's ancestor is the number of particles whose copies have ended by there.
    """
    ancestors, n, weights = cloud.ancestors, len(cloud.log_weights), stack_array(BLOCK)
    reached, scale, filled, ended = offset, n / total, 0, 0
    for i in range(n):
        ancestors[i] = 0
    for first in range(0, n, BLOCK):
        logs = cloud.log_weights[first : first + BLOCK]
        exponentiate(logs, top, weights)
        for i in range(len(logs)):
            reached += weights[i] * scale
            filled = min(int(reached), n)
            ancestors[unsigned(filled)] += 1
    for i in range(filled):
        ancestors[i] = ended = ended + ancestors[i]
    ancestors[filled:n] = ended  # which rounding may have left out


@kernel
def conclude(cloud: Cloud, history: History, time: int, offset: float) -> bool:
    """Adds up a step's blocks in order, and says whether any particle has weight."""
    top, total, squares, merged = -math.inf, 0.0, 0.0, cloud.moments[-1]
    for number in range(len(cloud.sums)):
        top = max(top, cloud.sums[number, TOP])
    if top == -math.inf:
        return False
    merged[:] = 0.0
    for number in range(len(cloud.sums)):
        scale = np.exp(cloud.sums[number, TOP] - top)
        total += scale * cloud.sums[number, TOTAL]
        squares += scale * scale * cloud.sums[number, TOTAL_OF_SQUARES]
        for axis in range(len(merged)):
            row = cloud.moments[number, axis]
            merge(merged[axis], (scale * row[WEIGHT], row[MEAN], scale * row[SQUARES], row[UNIT]))
    for axis in range(len(merged)):
        history.mean[time, axis] = merged[axis, MEAN]
        history.var[time, axis] = (
            merged[axis, SQUARES] / total * merged[axis, UNIT] * merged[axis, UNIT]
        )
    n = len(cloud.log_weights)
    history.ess[time] = total * total / squares
    history.log_mean_weight[time] = top + np.log(total / n)
    if time + 1 < len(history.ess):
        history.resampled[time] = history.ess[time] < RESAMPLED_BELOW * n
        history.sides[time + 1] = history.sides[time] ^ history.resampled[time]
    if history.resampled[time]:
        resample(cloud, top, total, offset)
    return True


@kernel
def run_filter(
    model: Model,
    cloud: Cloud,
    history: History,
    blocks: tuple[Block, Block],
    start: int,
    stop: int,
    concluding: bool,
) -> int:
    """Runs blocks `start` to `stop`, counted through all times. Returns where it had to stop."""
    size = len(cloud.sums)
    for place in range(start, stop):
        time, number = divmod(place, size)
        if not _propagate(model, cloud, history, blocks, time, number):
            return place
        if (
            concluding
            and number + 1 == size
            and not conclude(cloud, history, time, model.offsets[time])
        ):
            return place
    return stop
