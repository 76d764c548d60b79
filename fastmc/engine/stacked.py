"""Several functions of the same draws, as one."""

import itertools
from collections.abc import Sequence

import numpy as np

from ..kernels.block import Stack
from ..kernels.jit import Floats
from . import backends
from .block_function import BlockFunction


class Stacked(BlockFunction):
    """Its results are those of each function in turn. It runs as the slowest of them does.

    Only the first may have several entries.
    """

    def __init__(self, functions: Sequence[BlockFunction]) -> None:
        self._functions, self.draw = functions, functions[0].draw
        self.value, self.entries = (sum(f.results for f in functions),), functions[0].entries
        self.where = functions[0].where
        self.backend = max((f.backend for f in functions), key=backends.BACKENDS.index)

    def stack(self, compiled: bool) -> Stack:
        stacks = [function.stack(compiled) for function in self._functions]
        functions = [stack.functions[0] for stack in stacks]
        words = [np.broadcast_to(s.words, (self.entries, s.words.shape[1])) for s in stacks]
        return Stack(
            np.array(functions) if compiled else functions,
            np.cumsum([0, *(stack.results[-1] for stack in stacks)]),
            np.cumsum([0, *(each.shape[1] for each in words)]),
            np.ascontiguousarray(np.hstack(words)),
        )

    def entry(self, index: int) -> BlockFunction:
        return Stacked([function.entry(index) for function in self._functions])

    def fill(self, x: Floats, y: Floats, count: int) -> None:
        firsts = itertools.accumulate((f.results for f in self._functions), initial=0)
        for function, first in zip(self._functions, firsts, strict=False):
            function.fill(x, y[first : first + function.results], count)

    def at(self, points: Floats) -> Floats:
        return np.vstack([function.at(points) for function in self._functions])

    def explain(self, x: Floats) -> None:
        for function in self._functions:
            function.explain(x)

    def show(self, point: Floats, number: int | None = None) -> str:
        return self._functions[0].show(point, number)
