"""Selects a command's data from the columns and rows of a table."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..bayes.entries import ImpossibleEntry
from ..kernels.jit import Floats
from . import output
from .tables import Table, format_names


@dataclass(frozen=True)
class Observations:
    """The data of a model: `values` with their trials, exposures or standard errors in `sizes`."""

    table: Table
    row_indices: NDArray[np.intp]
    values: Floats
    sizes: Floats | float

    @property
    def skipped_row_count(self) -> int:
        return self.table.row_count - len(self.row_indices)

    @contextlib.contextmanager
    def locate_errors(self) -> Iterator[None]:
        """Replace the index in an `ImpossibleEntry` error with the location in the file."""
        try:
            yield
        except ImpossibleEntry as error:
            location = self.table.format_location(self.row_indices[error.index[0]])
            raise ValueError(f"{location}: {error.cause}") from None


def select_observations(
    table: Table, value_name: str | None, size_argument: str, skip_missing: bool
) -> Observations:
    """Return the columns that the arguments name.

    A `value_name` of None selects the only other numeric column. `size_argument` is a column name
    or one number for all rows.
    """
    constant_size = None
    if size_argument not in table.names:
        with contextlib.suppress(ValueError):
            constant_size = float(size_argument)
    size_names = [table.find_column(size_argument)] if constant_size is None else []
    if value_name is None:
        value_name = _find_only_numeric_column(table, size_names)
    columns = [
        table.parse_column(name, allow_missing=skip_missing) for name in [value_name, *size_names]
    ]
    rows = find_complete_rows(table, columns)
    sizes = columns[1][rows] if constant_size is None else constant_size
    return Observations(table, rows, columns[0][rows], sizes)


def find_complete_rows(table: Table, columns: Sequence[Floats]) -> NDArray[np.intp]:
    """Return the indices of the rows without NaN in `columns`, and report how many others exist."""
    is_missing = np.zeros(table.row_count, dtype=bool)
    for column in columns:
        is_missing |= np.isnan(column)
    if is_missing.all():
        raise ValueError(f"{table.source}: every row has a missing value in a column that is used")
    if is_missing.any():
        first_number = table.row_numbers[int(is_missing.argmax())]
        output.print_note(
            f"{table.source}: skipped {is_missing.sum():,} of {table.row_count:,} rows with "
            f"missing values, the first at {table.row_unit} {first_number}"
        )
    return np.flatnonzero(~is_missing)


def report_sparse_columns(table: Table) -> None:
    """Report the columns that are not selected by default only because of missing values."""
    if names := table.find_sparse_columns():
        output.print_note(
            f"{table.source}: omitted the mostly missing columns {format_names(names)}"
        )


def _find_only_numeric_column(table: Table, excluded_names: Sequence[str]) -> str:
    names = [name for name in table.numeric_names if name not in excluded_names]
    if len(names) != 1:
        raise ValueError(
            f"{table.source} has {len(names)} columns of numbers, {format_names(names)}; "
            "name one with --column"
        )
    if malformed_names := table.find_malformed_columns():
        values = table.parse_column(names[0], allow_missing=True)
        if len(values) > 2 and (np.diff(values) == 1).all():
            raise ValueError(
                f"{table.source}: {names[0]!r} only counts the rows, and there are cells that are "
                f"no numbers in {format_names(malformed_names)}; name the data with --column"
            )
    report_sparse_columns(table)
    return names[0]
