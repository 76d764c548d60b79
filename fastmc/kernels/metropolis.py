"""The loop of a chain, or of a block of particles: pick a move, propose, evaluate, decide."""

import math
from typing import Any, NamedTuple

import numpy as np

from .block import Block
from .jit import Floats, Integers, inline, kernel, scalar_kernel
from .machine import call
from .stream import Stream, normal, uniform
from .walkers import Geometry, Target, Walkers, evaluate

#: Its multiples spread evenly, so that each move gets its share of any stretch of steps.
_GOLDEN = (math.sqrt(5) - 1) / 2

#: This share of the steps is shortened, by a factor whose log has this mean, for narrow places.
_SHORTENED, _LOG_SHORTENING = 0.2, 1.5

_HALF_LIFE = 20  # the tries of a step after which it is adapted half as fast


class Mix(NamedTuple):
    """The moves. Each array has a row for each."""

    moves: Any  #: for `call`
    shares: Floats  #: cumulative
    directions: Integers  #: that it takes in turn
    aims: Floats  #: the acceptance rate to which its steps are adapted
    longest: Floats
    gain: float  #: of that adaptation, which is 0 once draws count


class Tuning(NamedTuple):
    """What a chain has learnt and counted of each move."""

    steps: Floats  #: for each direction
    tries: Integers
    jumps: Floats  #: the sum of the expected squares of its jumps along each axis
    accepted: Floats  #: the expected number


class Chain(NamedTuple):
    walkers: Walkers
    stream: Stream
    block: Block
    tuning: Tuning
    rows: Floats  #: gets the first walker's point and log density, every so many steps


@scalar_kernel
def next_uniform(stream: Stream) -> float:
    """For a loop that is interpreted when the user's function is, on the same compiled stream."""
    return uniform(stream)


@scalar_kernel
def next_normal(stream: Stream) -> float:
    return normal(stream)


@inline
def adapted(step: float, acceptance: float, aim: float, gain: float, tries: int) -> float:
    """Robbins and Monro (1951)."""
    return step * np.exp(gain * (acceptance - aim) / (1.0 + tries / _HALF_LIFE))


@inline
def record(chain: Chain, row: int) -> None:
    point, out = chain.walkers.points[0], chain.rows[row]
    for axis in range(len(point)):
        out[axis] = point[axis]
    out[len(point)] = chain.walkers.logs[0, 0] + chain.walkers.logs[0, 1]


@kernel
def decide(walkers: Walkers, block: Block, power: float, stream: Stream, jumps: Floats) -> float:
    """Metropolis and Hastings' rule. Returns the mean chance of acceptance."""
    total = 0.0
    for i in range(len(walkers.points)):
        point, proposed, logs = walkers.points[i], walkers.proposed[i], walkers.logs[i]
        gain = block.log_weight[i] - logs[0] + power * (block.y[0, i] - logs[1])
        gain += walkers.log_ratios[i]
        chance = np.exp(min(gain, 0.0)) if gain > -700.0 else 0.0
        total, walkers.log_ratios[i] = total + chance, 0.0
        if chance > 0.0:
            for axis in range(len(point)):
                jumps[axis] += chance * (proposed[axis] - point[axis]) ** 2
        if uniform(stream) < chance:
            logs[0], logs[1] = block.log_weight[i], block.y[0, i]
            for axis in range(len(point)):
                point[axis] = proposed[axis]
    return total / len(walkers.points)


@inline
def _learn(tuning: Tuning, mix: Mix, move: int, acceptance: float, is_telling: bool) -> None:
    if mix.gain and is_telling:
        rounds, turn = divmod(tuning.tries[move], mix.directions[move])
        step = adapted(tuning.steps[move, turn], acceptance, mix.aims[move], mix.gain, rounds)
        tuning.steps[move, turn] = min(step, mix.longest[move])
    tuning.tries[move] += 1
    tuning.accepted[move] += acceptance


@kernel
def run_moves(
    target: Target, shape: Geometry, mix: Mix, chain: Chain, thin: int, start: int, stop: int
) -> bool:
    """Takes steps `start` to `stop`, or leaves a value that is not allowed in the block."""
    walkers, stream, block, tuning = chain.walkers, chain.stream, chain.block, chain.tuning
    for number in range(start, stop):
        move = 0
        while mix.shares[move] <= number * _GOLDEN % 1.0:
            move += 1
        turn = tuning.tries[move] % mix.directions[move]
        step, is_short = tuning.steps[move, turn], next_uniform(stream) < _SHORTENED
        length = step * next_uniform(stream) ** _LOG_SHORTENING if is_short else step
        call(mix.moves[move], (shape, walkers, stream, length, turn))
        if not evaluate(target, walkers.proposed, block):
            return False
        acceptance = decide(walkers, block, target.power, stream, tuning.jumps[move])
        _learn(tuning, mix, move, acceptance, not is_short)
        if thin and (number + 1) % thin == 0:
            record(chain, number // thin)
    return True
