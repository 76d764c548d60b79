"""Reads a table from a file, with the reader for its extension."""

import io
import os
import sys
from pathlib import Path

import numpy as np

from . import compressed, layout
from .delimited import parse_delimited
from .parquet import read_parquet
from .tables import Table
from .workbooks import read_worksheet

_SEPARATOR_ALIASES = {"tab": "\t", "\\t": "\t", "space": layout.SPACES}
_WORKBOOK_SUFFIXES = ".xlsx", ".xlsm"
_PARQUET_SUFFIXES = ".parquet", ".pq"


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a file, or standard input for "-". Options that are None are inferred."""
    if separator is not None:
        separator = _SEPARATOR_ALIASES.get(separator, separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise ValueError(f"--separator must be one character, tab or space, not {separator!r}")
    if decimal not in (None, *layout.NUMBER):
        raise ValueError(f"--decimal must be '.' or ',', not {decimal!r}")
    is_piped = os.fspath(path) == "-"
    source = "standard input" if is_piped else os.fspath(path)
    path = Path(path)
    suffix = path.suffix.lower()
    try:
        if suffix in _WORKBOOK_SUFFIXES:
            return read_worksheet(source, path, sheet, decimal)
        if sheet is not None:
            raise ValueError(f"--sheet {sheet!r} applies only to .xlsx files")
        if suffix in _PARQUET_SUFFIXES:
            return read_parquet(source, path, decimal)
        if suffix in compressed.OPENERS:
            data = compressed.decompress_file(path)
        else:
            data = sys.stdin.buffer.read() if is_piped else path.read_bytes()
        if data.startswith(np.lib.format.MAGIC_PREFIX):
            return _parse_npy(source, data)
        return parse_delimited(source, data, separator, decimal, encoding)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _parse_npy(source: str, data: bytes) -> Table:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except ValueError, EOFError:
        raise ValueError("the array is cut short or holds objects; save it as numbers") from None
    if array.ndim not in (1, 2, 3) or array.dtype.kind not in "biuf" or not array.size:
        raise ValueError(
            f"the array is {array.dtype} of shape {array.shape}; "
            "save one or more real numbers in 1 or 2 dimensions, or as (chain, draw, d)"
        )
    names = ["x"] if array.ndim == 1 else [f"x{i}" for i in range(array.shape[-1])]
    rows = array.reshape(-1, len(names))
    chain_count = len(array) if array.ndim == 3 else None
    return Table(
        source, names, list(rows.T), range(len(names)), range(len(rows)), chain_count=chain_count
    )
