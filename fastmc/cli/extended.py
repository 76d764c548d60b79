"""Writes a user's table back with new columns, in their separator, decimal mark and encoding."""

import csv
import io
import itertools
import math
from collections.abc import Mapping
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ..engine.files import inert
from ..kernels.jit import Floats
from ..results.summary import digits
from .tables import Table


def _text(value: float, spec: str = "") -> str:
    """A group without data has no raw estimate, and its cell stays empty."""
    return "" if math.isnan(value) else format(value, spec)


class Extended:
    """`table` with the columns `new`, which have an entry for each row in `row_indices`."""

    def __init__(
        self, table: Table, new: Mapping[str, Floats], row_indices: NDArray[np.intp]
    ) -> None:
        self.table, self._new, self._row_indices = table, new, row_indices

    def _added(self, names: list[str]) -> list[str]:
        """The new columns' names, numbered if the table has any of them already."""
        taken = {name.strip().casefold() for name in names}
        plain = added = [
            "raw_estimate" if key == "raw" else f"posterior_{key}" for key in self._new
        ]
        numbers = itertools.count(2)
        while not taken.isdisjoint(added):
            number = next(numbers)
            added = [f"{name}_{number}" for name in plain]
        return added

    def _align_new_rows(self, row_count: int) -> list[list[float]]:
        """Return the new cells of the first `row_count` rows, with NaN for skipped rows."""
        rows = np.full((row_count, len(self._new)), np.nan)
        rows[self._row_indices] = np.column_stack(list(self._new.values()))
        return rows.tolist()

    def first_rows(self) -> list[list[str]]:
        """With the header, to be shown."""
        shown, rows = [[*self.table.names, *self._new]], self.table.iterate_text_rows("replace")
        next(rows)
        new_rows = self._align_new_rows(self._row_indices[-1] + 1)
        for values, (cells, _) in zip(new_rows, rows, strict=False):
            specs = (4 if key == "std" else digits(*values[-2:]) for key in self._new)
            numbers = [_text(v, f".{spec}g") for v, spec in zip(values, specs, strict=True)]
            shown.append([" ".join(cell.split()) for cell in cells] + numbers)
        return shown

    def write(self, stream: IO[bytes], separator: str | None) -> None:
        """A line that needs no change is copied, with its own quotes and spaces."""
        table, mark = self.table, self.table.output_decimal
        text = io.TextIOWrapper(stream, table.encoding, "surrogateescape", newline="")
        separator = separator or (table.separator if table.separator in ",;\t|" else ",")
        writer = csv.writer(text, delimiter=separator, lineterminator="\n")
        new_rows = self._align_new_rows(table.row_count)
        numbers = ([_text(v).replace(".", mark) for v in row] for row in new_rows)
        added = itertools.chain([self._added(table.names)], numbers)
        for (cells, line), new in zip(
            table.iterate_text_rows("surrogateescape"), added, strict=True
        ):
            safe = [*map(inert, cells)]
            if line is not None and safe == cells and separator == table.separator != mark:
                text.write(separator.join([line, *new]) + "\n")
            else:
                writer.writerow(safe + new)
        text.detach()
