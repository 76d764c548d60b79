"""A user's function for every combination of some parameters' values, on the same draws."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..kernels.block import BLOCK, ROW, Stack
from ..kernels.jit import Floats
from . import arguments, functions, signatures
from .block_function import BlockFunction, noting
from .compiled import CompiledFunction

#: Each takes some 40 kB while a run lasts, and 8 kB more for each task in flight.
MOST_RESULTS = 100_000

type Over = dict[str, np.ndarray]


def checked(over: Any) -> Over | None:
    """Returns copies of the values, as bools, integers or floats."""
    if over is None:
        return None
    if not isinstance(over, Mapping) or not all(isinstance(name, str) for name in over):
        raise TypeError("over must map parameters' names to their values, such as {'k': [1, 2]}")
    arguments.grid_shape("over", over, MOST_RESULTS)
    columns = {}
    for name, given in over.items():
        values = arguments.real_array(f"over[{name!r}]", given)
        if values.ndim != 1:
            raise ValueError(
                f"over[{name!r}] must be a list of numbers, not of shape {values.shape}"
            )
        if np.ma.is_masked(values) or np.isnan(values).any():
            raise ValueError(f"over[{name!r}] must have no missing values")
        kind = {"b": bool, "i": np.int64, "u": np.int64}.get(values.dtype.kind, np.float64)
        columns[name] = np.array(values, kind if values.max().item() < 2**63 else np.float64)
    return columns


def stack_for_each(one: BlockFunction, columns: Mapping[int, np.ndarray], compiled: bool) -> Stack:
    """An entry for each row of the columns, which replace the numbers at some places of `args`."""
    if isinstance(one, CompiledFunction):
        return one.stack(compiled)._replace(words=one.packed.for_each(columns))

    def fill(words: Any, x: Floats, y: Floats, count: int) -> None:
        changes = {place: column[words[0]].item() for place, column in columns.items()}
        one.varied(changes, "").fill(x, y, count)

    rows = np.arange(max(map(len, columns.values())))[:, None]
    return one.stack(False)._replace(functions=[fill], words=rows)


class Swept(BlockFunction):
    """Each combination is an entry. The results are those of each entry in turn."""

    def __init__(
        self,
        f: Callable[..., Any],
        args: Any,
        over: Over,
        prepare: Callable[[Callable[..., Any], tuple[Any, ...]], BlockFunction],
    ) -> None:
        args, self._names = functions.checked_args("f", f, args), list(over)
        signatures.check_names("f", f, self._names, None, *args)
        grids = np.meshgrid(*over.values(), indexing="ij")
        self.entries = grids[0].size
        f, args, places = signatures.with_places(f, args, dict.fromkeys(over))
        self._columns = {place: grid.ravel() for place, grid in zip(places, grids, strict=True)}
        self._one = self._prepared(prepare, f, args, self.entries // 2)
        for index in self._telling() if isinstance(self._one, CompiledFunction) else ():
            with noting(self._where(index)):
                agrees = functions.still_agrees(self._one.varied(self._changes(index), ""))  # type: ignore[arg-type]
            if not agrees:
                self._one = self._prepared(prepare, f, args, index)
                break
        self.backend, self.draw = self._one.backend, self._one.draw
        self.value = (*grids[0].shape, *self._one.value)
        if math.prod(self.value) > MOST_RESULTS:
            raise ValueError(
                f"over gives {math.prod(self.value):,} results, but the limit is {MOST_RESULTS:,}"
            )

    def _prepared(self, prepare: Any, f: Any, args: tuple[Any, ...], index: int) -> BlockFunction:
        with noting(self._where(index)):
            return prepare(f, arguments.replaced(args, self._changes(index)))

    def _telling(self) -> list[int]:
        """The entries to compare with the interpreter: those with each parameter's extremes."""
        columns = self._columns.values()
        found = [int(pick(column)) for column in columns for pick in (np.argmin, np.argmax)]
        return [*dict.fromkeys([*found, self.entries - 1])]

    def _changes(self, index: Any) -> dict[int, Any]:
        return {place: column[index].item() for place, column in self._columns.items()}

    def entry(self, index: int) -> BlockFunction:
        return self._one.varied(self._changes(index), self._where(index))

    def _where(self, index: int) -> str:
        return arguments.written(dict(zip(self._names, self._changes(index).values(), strict=True)))

    def name_of(self, result: int) -> str:
        index, own = divmod(result, self._one.results)
        return ", ".join(filter(None, [self._where(index), self._one.name_of(own)]))

    def stack(self, compiled: bool) -> Stack:
        return stack_for_each(self._one, self._columns, compiled)

    def fill(self, x: Floats, y: Floats, count: int) -> None:
        y[:, :count] = self.at(x[:, :count])

    def at(self, points: Floats) -> Floats:
        (fill,), _, _, table = self.stack(False)
        values = np.empty((self.entries, self._one.results, points.shape[1]))
        x, y = np.empty((len(points), ROW)), np.empty((self._one.results, ROW))
        for start in range(0, points.shape[1], BLOCK):
            count = min(BLOCK, points.shape[1] - start)
            x[:, :count], filled = points[:, start : start + count], y[:, :count]
            for index, (words, out) in enumerate(
                zip(table, values[..., start : start + count], strict=True)
            ):
                try:
                    fill(words, x, y, count)
                except Exception:
                    with noting(self._where(index)):
                        self.entry(index).explain(x[:, :count])
                        raise
                out[:] = filled
        return values.reshape(self.results, -1)
