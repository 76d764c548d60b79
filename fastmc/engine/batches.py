"""Gives a function that runs in NumPy many blocks at once, which spreads the cost of its call.

The compiled loop runs twice: from the source into a batch, and from the batch into the sink.
"""

import math
from collections.abc import Callable

import numpy as np

from ..kernels.block import BLOCK, CHUNK, Block, Stage
from ..kernels.machine import aligned_empty
from ..kernels.sources import draw_independent
from ..kernels.storage import Batch, from_batch, into_batch
from .block_function import BlockFunction

#: The most values in a batch's draws, which should stay in the L2 cache with their temporaries.
_MOST_VALUES = 2**16

#: Links a source to a sink on a block. That runs a range of draws, and returns how far it got.
type Linker = Callable[[Stage, Stage, Block], Callable[[int, int], int]]


def draws_in_a_batch(dimension: int) -> int:
    """It divides a chunk, so that batches are the same for any tasks."""
    return BLOCK * math.gcd(CHUNK, 1 << (_MOST_VALUES // (BLOCK * dimension) >> 1).bit_length())


class Batches:
    """For a sink that draws nothing itself."""

    def __init__(
        self,
        link: Linker,
        source: Stage,
        function: BlockFunction,
        sink: Stage,
        block: Block,
        filled: int,
    ) -> None:
        self._function, self._lanes = function, block.lanes
        self.size = draws_in_a_batch(len(block.x))
        counts = len(block.x), len(block.y), 0 if source.function is draw_independent else 2
        rows = [aligned_empty((count, self.size)) for count in counts]
        self._batch = batch = Batch(self.size, filled, *rows)
        self._draw = link(source, Stage(into_batch, batch), block)
        self._sink = link(Stage(from_batch, batch), sink, block)

    def run(self, first: int, end: int) -> int | None:
        """Returns how far the sink got, or None if the draws must be made again block by block."""
        lanes, reached = self._lanes.copy(), None
        self._draw(first, end)
        if self._is_evaluated((end - first) * self._batch.filled // BLOCK):
            lanes = self._lanes.copy()
            reached = self._sink(first, end)
        self._lanes[:] = lanes
        return reached

    def _is_evaluated(self, count: int) -> bool:
        # Only a block that has some weight has had its draws brought inside the target.
        batch = self._batch
        if len(batch.weights):
            starts = np.arange(0, count, batch.filled)
            if np.maximum.reduceat(batch.weights[0, :count], starts).min() == -math.inf:
                return False
        try:
            self._function.fill(batch.x, batch.y, count)
        except Exception:  # which is raised again, with its draw, by the block that has it
            return False
        return True
