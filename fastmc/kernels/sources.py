"""Stages that fill a block with draws.

Their own source only hands out work, so it is quick enough to interpret when a part needs Python.
"""

import math
from typing import Any, NamedTuple

from .block import BLOCK, ROW, Block
from .exponential import clip
from .form import INNER_HIGH, INNER_LOW, LOC, SCALE
from .generator import BATCH, fill_uniform
from .jit import Floats, Integers, inline, kernel
from .machine import call

#: The rows of a block that hold the key of its simulations' stream, in their first column.
KEY_ROWS = 4


class Parts(NamedTuple):
    """Independent distributions, each of one axis or of several in a row."""

    functions: Any  #: a kernel for each, for `call`
    axes: Integers  #: the first axis of each, and then the number of axes
    starts: Integers  #: where each one's row of parameters starts
    rows: Floats


class Importance(NamedTuple):
    """How to draw from a proposal, and the log densities whose difference is the log weight."""

    draws: Parts
    proposal: Parts
    target: Parts


@inline
def row_and_draws(parts: Parts, part: int, block: Block) -> tuple[Floats, Floats]:
    """A part's axes come as one flat array, in which they lie `ROW` apart."""
    first, last = parts.axes[part], parts.axes[part + 1] - 1
    return parts.rows[parts.starts[part] :], block.x.reshape(-1)[first * ROW : last * ROW + BLOCK]


@kernel
def place(row: Floats, x: Floats) -> None:
    """Takes draws from a standard form to their own."""
    loc, scale, low, high = row[LOC], row[SCALE], row[INNER_LOW], row[INNER_HIGH]
    if (loc, scale, low, high) == (0.0, 1.0, -math.inf, math.inf):
        return
    for i in range(len(x)):
        x[i] = clip(loc + scale * x[i], low, high)


@inline
def _draw(parts: Parts, block: Block) -> None:
    for part in range(len(parts.starts)):
        row, x = row_and_draws(parts, part, block)
        call(parts.functions[part], (block.lanes, row, x))
        place(row, x)


@kernel
def draw_independent(parts: Parts, block: Block, first: int, count: int) -> bool:
    _draw(parts, block)
    return True


@inline
def add_log_densities(parts: Parts, sign: float, block: Block) -> None:
    for part in range(len(parts.starts)):
        row, x = row_and_draws(parts, part, block)
        call(parts.functions[part], (row, x, sign, block.log_weight[:BLOCK]))


@kernel
def replace_ruled_out(block: Block, count: int) -> bool:
    """Makes each draw of weight zero a copy of one that has weight, and says if there is any.

    The copy keeps its weight of zero, and the function needs no mask to stay inside the target.
    """
    log_weight, ruled_out = block.log_weight, 0
    for i in range(count):
        ruled_out += log_weight[i] == -math.inf
    if ruled_out in (0, count):
        return ruled_out == 0
    allowed = 0
    while log_weight[allowed] == -math.inf:
        allowed += 1
    for axis in range(len(block.x)):
        x = block.x[axis]
        stand_in = x[allowed]
        for i in range(BLOCK):
            x[i] = stand_in if log_weight[i] == -math.inf else x[i]
    return True


@inline
def add_weights(proposal: Parts, target: Parts, block: Block, count: int) -> bool:
    add_log_densities(target, 1.0, block)
    add_log_densities(proposal, -1.0, block)
    return replace_ruled_out(block, count)


@kernel
def draw_weighted(source: Importance, block: Block, first: int, count: int) -> bool:
    _draw(source.draws, block)
    block.log_weight[:] = 0.0
    return add_weights(source.proposal, source.target, block, count)


@kernel
def draw_key(nothing: None, block: Block, first: int, count: int) -> bool:
    """For a function that makes its own draws: 208 random bits to start its stream from."""
    fill_uniform(block.lanes, block.x[0][:BATCH])
    for axis in range(1, KEY_ROWS):
        block.x[axis, 0] = block.x[0, axis]
    return True
