"""Runs source -> function -> sink over a range of draws, on any backend and number of threads."""

import contextlib
from collections.abc import Callable, Generator
from typing import Any

import numpy as np

from ..kernels.block import BLOCK, ROW, Block, Stack, Stage, run_blocks
from ..kernels.generator import LANES, seed_lanes
from ..kernels.jit import Floats
from ..kernels.machine import aligned_empty
from ..plain import TWINS
from . import backends
from .batches import Batches
from .block_function import BlockFunction, noting
from .streams import Seed, key_of
from .workers import Scheduler

_NONE = np.empty(0, np.int64)
_NO_FUNCTION = Stack(_NONE, np.zeros(1, np.int64), _NONE, _NONE[None])


class RefusedBlock(Exception):
    """A sink met a value that it cannot take. The first `count` columns of `block` hold it."""

    def __init__(self, block: Block, first: int, count: int) -> None:
        self.block, self.first, self.count = block, first, count


def new_block(dimension: int, results: int) -> Block:
    rows = aligned_empty((3 + dimension + results, ROW))
    rows[2 + dimension :] = 0.0
    lanes, x, y = (
        rows[0, : 4 * LANES].view(np.uint64),
        rows[2 : 2 + dimension],
        rows[3 + dimension :],
    )
    return Block(lanes, x, rows[2 + dimension], rows[1], y, np.zeros(1, np.int64))


class Source:
    """A source kernel with its data, on the random streams of one seed."""

    def __init__(
        self, stage: Stage, dimension: int, seed: Seed, backend: str, filled: int = BLOCK
    ) -> None:
        """It fills the first `filled` columns of a block, which still counts as a whole one."""
        self.filled = filled
        self.stage, self.dimension, self.key, self.backend = stage, dimension, key_of(seed), backend

    def first_draws(self, count: int = BLOCK) -> Floats:
        """Returns up to a block of draws as columns, or none if the target rules them all out."""
        block, count = new_block(self.dimension, 0), min(count, BLOCK)
        backends.runner(seed_lanes, self.backend)(self.key, 0, block.lanes)
        draw = backends.runner(self.stage.function, self.backend)
        return block.x[:, : count if draw(self.stage.data, block, 0, count) else 0]


class Pipeline:
    """A source and, unless the draws themselves are wanted, a function to apply to them."""

    def __init__(
        self, source: Source, function: BlockFunction | None, workers: int, batched: bool = False
    ) -> None:
        """`batched` lets blocks be made ahead of their sink, which must then draw nothing."""
        self._source, self._function = source, function
        has_kernels = source.stage.function in TWINS and not backends.is_plain(source.backend)
        self._compiled = has_kernels and (function is None or function.backend == "numba")
        self._batched = batched and has_kernels and function is not None and function.takes_batches
        # Python code holds the GIL, so that threads would gain nothing; nor need it expect them.
        self._scheduler = Scheduler(workers if self._compiled else 1)
        self._stack = function.stack(self._compiled) if function else _NO_FUNCTION

    def run(
        self,
        sink: Callable[..., bool],
        new_record: Callable[[int, int], Any],
        start: int,
        stop: int,
        longest: int = 4096,
    ) -> contextlib.closing[Generator[tuple[Any, int]]]:
        """Gives an iterator over the tasks for draws `start` to `stop`, in their order.

        A task has up to `longest` chunks. Its sink's data is `new_record(first, end)`, which is
        yielded with `end`. A task that fails yields what it has and raises when the next is asked
        for, so a caller that needs no more never sees an error from draws that ran ahead.
        """

        def task(first: int, end: int) -> tuple[Any, int, Exception | None]:
            record = new_record(first, end)
            try:
                self.fill(Stage(sink, record), first, end)
            except Exception as error:
                return record, end, error
            return record, end, None

        def records() -> Generator[tuple[Any, int]]:
            with contextlib.closing(self._scheduler.in_order(task, start, stop, longest)) as tasks:
                for record, end, error in tasks:
                    yield record, end
                    if error is not None:
                        raise error

        return contextlib.closing(records())

    def fill(self, sink: Stage, start: int, stop: int) -> None:
        """One task, on this thread."""
        source, function = self._source, self._function
        block = new_block(source.dimension, int(self._stack.results[-1]))
        run = self._runner(sink, block)
        if not (self._batched and function):
            for first, end in self._scheduler.steps(start, stop):
                self._check(block, run(first, end), end)
            return
        batches = Batches(
            self._without_function, source.stage, function, sink, block, source.filled
        )
        for step, step_end in self._scheduler.steps(start, stop, batches.size):
            for first in range(step, step_end, batches.size):
                end = min(first + batches.size, step_end)
                reached = batches.run(first, end)
                if reached is None:
                    reached = run(first, end)
                self._check(block, reached, end)

    def _check(self, block: Block, reached: int, end: int) -> None:
        if reached < end:
            raise RefusedBlock(
                block, reached, min(BLOCK, end - reached) * self._source.filled // BLOCK
            )

    def _runner(self, sink: Stage, block: Block) -> Callable[[int, int], int]:
        """Links the stages once, for all the steps of a task."""
        source, function = self._source, self._function
        draws, sink = (_linked if self._compiled else self._interpreted)(source.stage, sink, block)
        loop = backends.caller(run_blocks, source.backend, self._compiled)

        def run(first: int, end: int) -> int:
            try:
                return loop(draws, self._stack, sink, block, source.key, source.filled, first, end)
            except Exception:
                if function is not None:
                    with noting((entry := function.entry(block.entry[0])).where):
                        entry.explain(block.x[:, : source.filled])
                        raise
                raise

        return run

    def _without_function(
        self, source: Stage, sink: Stage, block: Block
    ) -> Callable[[int, int], int]:
        source, sink = _linked(source, sink, block)
        key, filled = self._source.key, self._source.filled
        return backends.on_ranges(run_blocks, source, _NO_FUNCTION, sink, block, key, filled)

    def _interpreted(self, source: Stage, sink: Stage, block: Block) -> list[Stage]:
        backend = self._source.backend
        return [Stage(backends.runner(kernel, backend), data) for kernel, data in (source, sink)]


def _linked(source: Stage, sink: Stage, block: Block) -> list[Stage]:
    """With their addresses. A sink takes its data and the block by reference."""
    return [
        Stage(backends.address(kernel, (data, block, 0, 0), references), data)
        for (kernel, data), references in [(source, 0), (sink, 2)]
    ]
