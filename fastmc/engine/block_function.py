"""A user's function in the form that the pipeline runs, whichever backend runs it."""

import abc
import contextlib
import copy
import math
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from ..kernels.block import BLOCK, ROW, Stack
from ..kernels.jit import Floats

#: How far two ways of running a function may differ. What is looked for is gross, such as an
#: integer that wraps around; NumPy may round to float32 what compiled code keeps in float64.
TOLERANCE = 1e-6


@contextlib.contextmanager
def noting(where: str) -> Iterator[None]:
    """Adds the parameters' values to what a user's function raises."""
    try:
        yield
    except Exception as error:
        if where:
            error.add_note(f"with {where}")
        raise


class BlockFunction(abc.ABC):
    backend: str
    draw: tuple[int, ...]  #: the shape of what the user's function takes: () or (d,)
    value: tuple[int, ...]  #: the shape of what it returns: () or (k,), after the axes of a sweep
    entries = 1  #: the combinations of parameters that it runs for
    takes_batches = False  #: whether `fill` takes any number of columns, and gains by many
    where = ""  #: the values of those parameters, if it is one such entry

    @property
    def results(self) -> int:
        return math.prod(self.value)

    def stack(self, compiled: bool) -> Stack:
        """For a loop that is compiled, or one that is not."""
        functions = [lambda words, x, y, count: self.fill(x, y, count)]
        return Stack(functions, [0, self.results], [0], np.empty((1, 0), np.int64))

    def entry(self, index: int) -> BlockFunction:
        return self

    def varied(self, changes: Mapping[int, Any], where: str) -> Self:
        """The same function, with other numbers at some places of its `args`."""
        twin = copy.copy(self)
        twin.where = where
        twin._vary(changes)
        return twin

    def _vary(self, changes: Mapping[int, Any]) -> None:
        raise NotImplementedError

    def shaped(self, entries: Any) -> Any:
        """An array of an item for each result, or the only one if the value is a number."""
        if self.value:
            return np.array(entries).reshape(self.value)
        return entries[0] if type(entries[0]) in (float, bool) else np.array(entries).item()

    def name_of(self, result: int) -> str:
        return f"result {result}" if self.value else ""

    @abc.abstractmethod
    def fill(self, x: Floats, y: Floats, count: int) -> None:
        """Writes the values of the first `count` columns of a block's `x` to its `y`."""

    def explain(self, x: Floats) -> None:
        """After `fill` raised on the draws `x`, raises a more telling error if there is one."""
        return

    def at(self, points: Floats) -> Floats:
        """Returns a column of values for each column of `points`."""
        values = np.empty((self.results, points.shape[1]))
        x, y = np.empty((len(points), ROW)), np.empty((self.results, ROW))
        for start in range(0, points.shape[1], BLOCK):
            count = min(BLOCK, points.shape[1] - start)
            x[:, :count] = points[:, start : start + count]
            self.fill(x, y, count)
            values[:, start : start + count] = y[:, :count]
        return values

    def show(self, point: Floats, number: int | None = None) -> str:
        """Writes a draw for a message, with every digit. `number` is its place in the run."""
        shown = point[:20].tolist() if self.draw else float(point[0])
        more = f" and {len(point) - 20} more axes" if len(point) > 20 else ""
        return f"x = {shown}{more}" + (self.where and f" with {self.where}")
