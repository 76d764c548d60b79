"""The unit of work, and the one loop that takes it from a source, by a function, to a sink."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from .generator import seed_lanes
from .jit import Floats, Integers, inline, kernel
from .machine import ask, call_or_interpret, reference

#: Draws in a block: few enough to stay in the L1 cache, enough to hide the cost of a call.
BLOCK = 1024

#: The length of a block's rows. The spare cache line keeps rows out of each other's cache sets.
ROW = BLOCK + 8

#: Blocks in a chunk. Each chunk has a random stream of its own.
CHUNK = 16


class Block(NamedTuple):
    """A worker's memory. Column i of each array belongs to draw i."""

    lanes: NDArray[Any]  #: the generator's state
    x: Floats  #: the draws, a row for each axis
    log_weight: Floats  #: log(target / proposal), if the source has a proposal
    baseline: Floats  #: what to take off the weighted value, if the source has a surrogate
    y: Floats  #: the function's values, a row for each result
    entry: Integers  #: its one item says which entry of the stack `y` belongs to


class Stage(NamedTuple):
    """A step of the pipeline: what `call` can call, and the first argument to give it."""

    function: Any
    data: Any


class Stack(NamedTuple):
    """The functions that are applied to a block, once for each entry of a sweep."""

    functions: Any
    results: Any  #: the first row of `y` that each fills, and then the number of rows
    starts: Any  #: where each one's arguments start
    words: Any  #: the arguments, in a row for each entry


@kernel
def call_from_python(function: Any, arguments: tuple[Any, ...]) -> None:
    """Spares each user's function a wrapper for Python, which would be slow to compile."""
    call_or_interpret(function, arguments)


@inline
def apply_stack(stack: Stack, block: Block, count: int) -> None:
    words = stack.words[block.entry[0]]
    for i in range(len(stack.functions)):
        own = block.y[stack.results[i] : stack.results[i + 1]]
        call_or_interpret(stack.functions[i], (words[stack.starts[i] :], block.x, own, count))


@kernel
def run_blocks(
    source: Stage,
    stack: Stack,
    sink: Stage,
    block: Block,
    key: NDArray[Any],
    filled: int,
    start: int,
    stop: int,
) -> int:
    """Runs draws `start` to `stop`, where `start` begins a chunk or follows the previous call.

    Only `filled` of a block's columns are used. The source says whether there is anything to
    evaluate, and the sink whether to go on. Returns the first draw of the block that the sink
    refused, which is left in `block`, or else `stop`.
    """
    sunk = reference(sink.data), reference(block)
    for first in range(start, stop, BLOCK):
        if first % (CHUNK * BLOCK) == 0:
            seed_lanes(key, first // (CHUNK * BLOCK), block.lanes)
        count = min(BLOCK, stop - first) * filled // BLOCK
        has_mass = ask(source.function, (source.data, block, first, count))
        for entry in range(len(stack.words)):
            block.entry[0] = entry
            if has_mass:
                apply_stack(stack, block, count)
            else:
                block.y[:] = 0.0
            if not ask(sink.function, (*sunk, first, count)):
                return first
    return stop
