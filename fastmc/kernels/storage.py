"""The stages that keep draws: for the caller, or for a function that takes many blocks at once."""

from typing import NamedTuple

from .block import BLOCK, Block
from .jit import Floats, inline, kernel, sink
from .machine import unsigned


class Store(NamedTuple):
    out: Floats  #: flat, with one draw after another
    first: int  #: the number of the draw that it starts with


class Batch(NamedTuple):
    """The used columns of consecutive blocks, side by side. It starts at a multiple of `size`."""

    size: int  #: counted as a run's draws are, in whole blocks
    filled: int  #: the columns of a whole block
    x: Floats
    y: Floats
    weights: Floats  #: the log weights and the baseline, or no rows if the source has neither


@inline
def _copy(source: Floats, target: Floats, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@sink
def into_batch(batch: Batch, block: Block, first: int, count: int) -> bool:
    start = first % batch.size // BLOCK * batch.filled
    for axis in range(len(block.x)):
        _copy(block.x[axis], batch.x[axis][start:], count)
    if len(batch.weights):
        _copy(block.log_weight, batch.weights[0][start:], count)
        _copy(block.baseline, batch.weights[1][start:], count)
    return True


@kernel
def from_batch(batch: Batch, block: Block, first: int, count: int) -> bool:
    """A source that has the function's values too."""
    start = first % batch.size // BLOCK * batch.filled
    for axis in range(len(block.x)):
        _copy(batch.x[axis][start:], block.x[axis], count)
    for result in range(len(block.y)):
        _copy(batch.y[result][start:], block.y[result], count)
    if len(batch.weights):
        _copy(batch.weights[0][start:], block.log_weight, count)
        _copy(batch.weights[1][start:], block.baseline, count)
    return True


@sink
def store_block(store: Store, block: Block, first: int, count: int) -> bool:
    axes = len(block.x)
    out = store.out[(first - store.first) * axes :]
    if axes == 1:
        for i in range(count):
            out[i] = block.x[0, i]
    else:
        for i in range(count):
            for axis in range(axes):
                out[unsigned(i * axes + axis)] = block.x[axis, i]
    return True


@kernel
def no_source(nothing: None, block: Block, first: int, count: int) -> bool:
    """For a sink that makes its own draws."""
    return True
