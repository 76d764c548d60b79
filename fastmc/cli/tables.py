"""A table that was read from a file: finds its columns and converts them to numbers."""

import math
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..kernels.jit import Floats
from . import cells, layout

#: An array of numbers, or a list of text cells.
type Column = NDArray[np.generic] | list[str]
#: The cells of a row, and its line in the file if that can be copied in place of them.
type TextRow = tuple[list[str], str | None]

_MAX_LISTED_NAMES = 30
#: Among a few small counts, one is often the sum of the others by coincidence.
_MAX_COINCIDENTAL_SUM, _MAX_COINCIDENTAL_TERM_COUNT = 20, 5


@dataclass(frozen=True)
class Table:
    """Named columns of equal length.

    Attributes
    ----------
    source
        The name of the file, for messages.
    numeric_indices
        The columns that are mostly numbers, without an unnamed index column.
    row_numbers, row_unit
        The position of each row in the file, and whether that is a "line", a "row" or an "index".
    decimal
        The decimal mark of all text cells. If None, it is inferred for each column.
    is_point_ambiguous
        Whether the point in a text cell such as 1.234 may be a thousands separator.
    separator, output_decimal, encoding
        The format in which the table is written back.
    read_text_rows
        For a text file, yields its header and the rows with the given `row_numbers`. The second
        argument is the codec's error handler.
    chain_count
        The number of chains that the rows are concatenated from, if the file states it.
    stan_method
        For Stan output, the inference method, such as "sample" or "variational".
    """

    source: str
    names: list[str]
    columns: Sequence[Column]
    numeric_indices: Sequence[int]
    row_numbers: Sequence[int]
    row_unit: str = "index"
    decimal: str | None = None
    is_point_ambiguous: bool = False
    separator: str = ","
    output_decimal: str = "."
    encoding: str = "utf-8"
    read_text_rows: Callable[[Sequence[int], str], Iterator[TextRow]] | None = None
    chain_count: int | None = None
    stan_method: str | None = None

    @property
    def row_count(self) -> int:
        return len(self.row_numbers)

    @property
    def numeric_names(self) -> list[str]:
        return [self.names[index] for index in self.numeric_indices]

    def find_column(self, name: str) -> str:
        """Return the column name that equals `name`, or else does but for case, spaces and `_`."""
        matches = [name] * self.names.count(name) or [
            column for column in self.names if _normalize_name(column) == _normalize_name(name)
        ]
        if len(matches) == 1:
            return matches[0]
        names = format_names(self.names)
        cause = f"{len(matches)} columns match {name!r}" if matches else f"no column is {name!r}"
        hint = "; rename one" if matches else cells.format_encoding_hint(names)
        raise ValueError(f"{self.source}: {cause} among {names}{hint}")

    def find_malformed_columns(self) -> list[str]:
        """Return the non-numeric columns whose first cell is like NA or 12 kg."""
        return [
            name
            for name, column in self._iterate_text_columns()
            if column[0].strip() and layout.VALUE.fullmatch(column[0].strip())
        ]

    def find_sparse_columns(self) -> list[str]:
        """Return the non-numeric columns that have only missing values and numbers."""
        return [
            name
            for name, column in self._iterate_text_columns()
            if all(cells.MISSING.fullmatch(c) or cells.is_number(c) for c in map(str.strip, column))
            and "".join(column).strip()
        ]

    def parse_column(
        self, name: str, *, allow_missing: bool = False, allow_minus_infinity: bool = False
    ) -> Floats:
        """Return the finite value of each row. With `allow_missing`, a missing value is NaN."""
        name = self.find_column(name)
        index = self.names.index(name)
        column, values = self.columns[index], self._convert_column(index)
        is_valid = np.isfinite(values) | (allow_minus_infinity & (values == -np.inf))
        for row in map(int, np.flatnonzero(~is_valid)):
            cell = str(column[row]).strip()
            if not (allow_missing and cells.MISSING.fullmatch(cell)):
                cause = cells.describe_invalid_cell(cell, row == 0 and self.row_unit != "index")
                raise ValueError(f"{self.format_location(row, name)}: {cause}")
        if self.row_unit != "index" and not self.stan_method and _ends_with_sum(values):
            self._report_total_row(index, values)
        return values

    def drop_first_rows(self, row_count: int) -> Table:
        columns = [column[row_count:] for column in self.columns]
        return replace(self, columns=columns, row_numbers=self.row_numbers[row_count:])

    def format_location(self, row: int, name: str | None = None) -> str:
        column = "" if name is None else f", column {name!r}"
        return f"{self.source}: {self.row_unit} {self.row_numbers[row]}{column}"

    def iterate_text_rows(self, errors: str) -> Iterator[TextRow]:
        """Yield the header and then each row. `errors` is the codec's error handler."""
        if self.read_text_rows:
            yield from self.read_text_rows(self.row_numbers, errors)
            return
        yield self.names, None
        for row in zip(*self.columns, strict=True):
            yield [str(cell) if cell == cell else "" for cell in row], None  # NaN is left empty

    def _iterate_text_columns(self) -> Iterator[tuple[str, list[str]]]:
        numeric_indices = set(self.numeric_indices)
        for index, column in enumerate(self.columns):
            is_row_index = index == 0 and self.names[0] in ("x0", "Unnamed: 0")
            if index not in numeric_indices and isinstance(column, list) and not is_row_index:
                yield self.names[index], column

    def _convert_column(self, index: int) -> Floats:
        column = self.columns[index]
        if not isinstance(column, list):
            return np.array(column, dtype=np.float64)
        column = [cell.strip() for cell in column]
        return cells.parse_numbers(column, self.decimal or self._infer_decimal(index, column))

    def _infer_decimal(self, index: int, column: list[str]) -> str:
        if mark := next(layout.decimal_marks(column), None):
            return mark
        for row, cell in enumerate(column):
            is_ambiguous = "," in cell or ("." in cell and self.is_point_ambiguous)
            if is_ambiguous and layout.NUMBER["."].fullmatch(cell):
                raise ValueError(
                    f"{self.format_location(row, self.names[index])}: {cell!r} may have decimals "
                    "or thousands; give --decimal . or --decimal ,"
                )
        return "."

    def _report_total_row(self, index: int, values: Floats) -> None:
        """Raise for a last value that is the column's sum, or warn if that may be coincidence."""
        location = self.format_location(self.row_count - 1, self.names[index])
        terms = values[:-1]
        has_many_terms = (terms > 0).sum() > _MAX_COINCIDENTAL_TERM_COUNT and not (terms < 0).any()
        other_columns = (self._convert_column(i) for i in self.numeric_indices if i != index)
        if has_many_terms or any(map(_ends_with_sum, other_columns)):
            raise ValueError(
                f"{location} is the sum of the rows above; delete the row if it is a total, "
                "or else move it up"
            )
        warnings.warn(f"{location} is the sum of the rest; delete it if a total", stacklevel=3)


def format_names(names: Sequence[str]) -> str:
    """Return column names for a message."""
    ellipsis = ", ..." if len(names) > _MAX_LISTED_NAMES else ""
    return ", ".join(map(repr, names[:_MAX_LISTED_NAMES])) + ellipsis


def _ends_with_sum(values: Floats) -> bool:
    with np.errstate(all="ignore"):
        total = float(np.nansum(values[:-1]))
    return (
        len(values) > 3
        and _MAX_COINCIDENTAL_SUM < abs(total) < math.inf
        and math.isclose(total, values[-1], rel_tol=1e-6)
    )


def _normalize_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").split()).casefold()
