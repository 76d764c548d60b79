"""The source of every method but plain sampling: points in the unit cube, a map, and quantiles.

As in `sources`, its own source only hands out work.
"""

from typing import Any, NamedTuple

from .block import BLOCK, Block
from .exponential import clip
from .jit import Floats, inline, kernel
from .machine import ask, call
from .points import Points, add_logs, stretch
from .sources import Parts, add_weights, place, row_and_draws
from .surrogate import Train, fill_baseline

_AXES_IN_A_PRODUCT = 8  # of slopes, which must stay within the range of floats


class Inversion(NamedTuple):
    fill: Any  #: a kernel of `points`, for `call`
    invert: Any  #: likewise `invert`
    points: Points
    kept: Floats  #: if it has columns, the points as they were before the map are copied to it
    edges: Floats  #: a row for each axis that `stretch` takes, or none
    train: Train | None  #: a surrogate of the terms, at those points
    quantiles: Parts
    proposal: Parts  #: these two are empty if there are no weights
    target: Parts


@kernel
def keep_points(block: Block, first: int, count: int, kept: Floats) -> None:
    """Also puts something harmless in the columns that are not used."""
    for axis in range(len(block.x)):
        x, copy = block.x[axis], kept[axis][first : first + count]
        x[count:] = 0.5
        for i in range(len(copy)):
            copy[i] = x[i]


@kernel
def apply_map(edges: Floats, block: Block) -> None:
    jacobian = block.y[0][:BLOCK]  # which the function has yet to fill
    jacobian[:] = 1.0
    for axis in range(len(edges)):
        x = block.x[axis][:BLOCK]
        stretch(edges[axis], x, jacobian)
        for i in range(BLOCK):
            x[i] = clip(x[i], 2.0**-1000, 1.0 - 2.0**-53)
        if (axis + 1) % _AXES_IN_A_PRODUCT == 0 or axis + 1 == len(edges):
            add_logs(jacobian, block.log_weight)


@inline
def _fill_any_baseline(train: Train | None, block: Block, count: int) -> None:
    if train is not None:  # Numba decides this by type only for an argument
        fill_baseline(train, block, count)


@kernel
def invert(quantiles: Parts, proposal: Parts, target: Parts, block: Block, count: int) -> bool:
    """Takes a block from the unit cube to its draws, and says if any has weight."""
    for part in range(len(quantiles.starts)):
        row, x = row_and_draws(quantiles, part, block)
        call(quantiles.functions[part], (row, x))
        place(row, x)
    return len(target.starts) == 0 or add_weights(proposal, target, block, count)


@kernel
def draw_by_inversion(source: Inversion, block: Block, first: int, count: int) -> bool:
    block.log_weight[:] = 0.0
    call(source.fill, (source.points, block, first))
    keep_points(block, first, count, source.kept)
    _fill_any_baseline(source.train, block, count)
    if len(source.edges):
        apply_map(source.edges, block)
    return ask(source.invert, (source.quantiles, source.proposal, source.target, block, count))
