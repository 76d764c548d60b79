"""Reads a Parquet file into a table."""

from pathlib import Path

import numpy as np
lazy import pandas as pd

from . import cells, compressed, layout
from .extras import import_reader
from .tables import Column, Table


def read_parquet(source: str, path: Path, decimal: str | None) -> Table:
    """Return the table in `path`. `decimal` is the decimal mark of numbers stored as strings."""
    pyarrow_parquet = import_reader("pyarrow.parquet", ".parquet")
    # Given a path, pandas and pyarrow would also accept a URL.
    with path.open("rb") as stream:
        with compressed.translate_read_errors(".parquet"):
            metadata = pyarrow_parquet.read_metadata(stream)
        row_groups = map(metadata.row_group, range(metadata.num_row_groups))
        compressed.check_decompressed_size(
            max(
                metadata.num_rows * metadata.num_columns * compressed.BYTES_PER_CELL,
                sum(group.total_byte_size for group in row_groups),
            ),
            f"the table of {metadata.num_rows:,} rows and {metadata.num_columns:,} columns",
            "save fewer columns, or save it as .npy",
        )
        with compressed.translate_read_errors(".parquet"):
            frame = pd.read_parquet(stream, engine="pyarrow", dtype_backend="numpy_nullable")
    index_names = [name for name in frame.index.names if name is not None]
    frame = frame.reset_index(index_names, allow_duplicates=True)
    if frame.empty:
        raise ValueError("the table has no rows")
    names = [str(name) for name in frame.columns]
    columns = [_convert_series(series) for _, series in frame.items()]
    numeric_indices = [
        index
        for index, column in enumerate(columns)
        if _is_numeric(column) and names[index] != "Unnamed: 0"
    ]
    return Table(source, names, columns, numeric_indices, range(len(frame)), decimal=decimal)


def _convert_series(series: pd.Series) -> Column:
    if series.dtype.kind in "iub" and not series.hasnans:
        return series.to_numpy()
    if series.dtype.kind == "f" or pd.api.types.infer_dtype(series) == "decimal":
        return series.to_numpy(np.float64, na_value=np.nan)
    # Integers with nulls become text too, since float64 would round long identifiers.
    return [
        "" if is_null else str(value)
        for value, is_null in zip(series.tolist(), series.isna(), strict=True)
    ]


def _is_numeric(column: Column) -> bool:
    """Return whether `column` is mostly numbers, as the same column of a CSV file would be."""
    if isinstance(column, list):
        head = column[: layout.HEAD]
        return 2 * sum(cells.is_number(cell.strip()) for cell in head) >= len(head)
    return column.dtype.kind != "b" and not np.isnan(column).all()
