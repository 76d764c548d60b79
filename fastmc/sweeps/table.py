"""The results of a sweep."""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
lazy import pandas as pd

from ..engine import arguments, files
from ..engine.streams import Seed
from ..results import grid_plots
from ..results.traces import Z_95
from .grid import REPEAT_NAME, Grid
from .store import Store

#: pandas would keep six decimals, which leave a small error bar one digit.
_PRINTED = {"index": False, "max_rows": 30, "max_cols": 20, "float_format": "{:.7g}".format}


class Sweep(Mapping[str, np.ndarray]):
    """A column for each parameter and result: `table["value"]` is an array shaped like the grid.

    A result that a parameter shares its name with is `result_<name>`.

    Attributes
    ----------
    shape
        That of the grid, or `(n,)` for a list of points.
    axes
        The values along each axis of a grid, or None.
    parameters
        The names of the columns that are parameters.
    seed
        Pass it as `rng` to repeat the sweep.
    """

    def __init__(self, grid: Grid, results: Sequence[Mapping[str, Any]], seed: Seed | None) -> None:
        self.shape, self.axes, self.seed = grid.shape, grid.axes, seed
        self._columns = _columns(grid.points, self.shape, stacked=False)
        self.parameters = tuple(self._columns)
        for name, column in _columns(results, self.shape, stacked=True).items():
            while name in self._columns:
                name = f"result_{name}"
            self._columns[name] = column

    @classmethod
    def load(cls, store: Any) -> Self:
        """All the points that a store holds so far, as a list of points. It needs no function."""
        with contextlib.closing(Store(store, create=False)) as opened:
            seed, outcomes = opened.read()
        points = [json.loads(key) for key in outcomes]
        for point in points:
            point.pop(REPEAT_NAME, None)
        grid = Grid(points, list(outcomes), None)
        return cls(grid, [outcome.result for outcome in outcomes.values()], seed)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._columns:
            raise KeyError(f"there is no column {name!r}, only {', '.join(self)}")
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sweep):
            return NotImplemented
        return self.shape == other.shape and bool(self.to_pandas().equals(other.to_pandas()))

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each point. An array's entries are `name[0]` and so on."""
        flat = {}
        for name, column in self.items():
            for index in np.ndindex(column.shape[len(self.shape) :]):
                flat[f"{name}{list(index) or ''}"] = column[(..., *index)].ravel()
        return pd.DataFrame(flat)

    def to_csv(self, path: Any = None) -> str | None:
        """Writes that table, whole or not at all, or returns it as text if there is no path."""
        frame = self.to_pandas().rename(columns=files.inert)
        for name in frame.select_dtypes(exclude=["number", "bool"]):
            frame[name] = frame[name].map(lambda cell: files.inert(str(cell)), na_action="ignore")
        if path is None or hasattr(path, "write"):
            return frame.to_csv(path, index=False)
        with files.replacing(Path(path)) as draft:
            return frame.to_csv(draft, index=False)

    def plot(self, ax: Any = None, *, column: str | None = None) -> Any:
        """Draws a column, by default the first result: lines in their 95% bands, or a heat map."""
        results = [name for name in self if name not in self.parameters]
        column = arguments.choice("column", column or next(iter(results), ""), results)
        prefix = "" if column in ("value", "mean") else f"{column}_"
        band = None
        if f"{prefix}low" in results and f"{prefix}high" in results:
            band = self[f"{prefix}low"], self[f"{prefix}high"]
        elif f"{prefix}stderr" in results:
            band = tuple(self[column] + z * self[f"{prefix}stderr"] for z in (-Z_95, Z_95))
        if self.axes:
            return grid_plots.plot_grid(ax, self.axes, self[column], band, column)
        points = {name: self[name] for name in self.parameters}
        return grid_plots.plot_points(ax, points, self[column], band, column)

    def __repr__(self) -> str:
        return self.to_pandas().to_string(min_rows=10, **_PRINTED)

    def _repr_html_(self) -> str:
        return self.to_pandas().to_html(**_PRINTED)


def _columns(
    rows: Sequence[Mapping[str, Any]], shape: tuple[int, ...], stacked: bool
) -> dict[str, np.ndarray]:
    columns = {}
    for name in {name: None for row in rows for name in row}:
        column = _column([row.get(name) for row in rows], stacked)
        columns[name] = column.reshape(*shape, *column.shape[1:])
    return columns


def _column(cells: list[Any], stacked: bool) -> np.ndarray:
    """A missing number is NaN. Lists of one shape are `stacked`, and what else differs is kept."""
    kinds = set(map(type, cells))
    if stacked and kinds <= {list, type(None)}:
        shapes = {np.shape(cell) for cell in cells if cell is not None}
        if len(shapes) == 1:
            blank = np.full(shapes.pop(), np.nan)
            return np.array([blank if cell is None else cell for cell in cells])
    if kinds in ({bool}, {str}):
        return np.array(cells)
    are_numbers = all(issubclass(kind, int | float | np.number | None) for kind in kinds)
    if are_numbers and kinds != {bool, type(None)}:
        return np.array([np.nan if cell is None else cell for cell in cells])
    return np.fromiter(cells, object, len(cells))
