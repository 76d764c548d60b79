"""Reads a worksheet of an .xlsx workbook into a table."""

import math
import re
import warnings
import zipfile
from dataclasses import replace
from datetime import datetime
from pathlib import Path

lazy import pandas as pd

from . import cells, compressed, layout
from .delimited import parse_delimited
from .extras import import_reader
from .tables import Table, format_names


def read_worksheet(source: str, path: Path, sheet: str | None, decimal: str | None) -> Table:
    """Return the table in the worksheet named `sheet`, or else in the only one that has numbers.

    The cells are parsed as delimited text, so titles, headers and totals are treated as in a CSV
    file. `decimal` is the decimal mark of numbers stored as text.
    """
    frame = _load_cells(path, sheet).map(_format_cell, decimal=decimal or ".")
    # With tabs, unlike commas, the text 1.234 is ambiguous.
    text = frame.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    table = parse_delimited(source, text.encode(), "\t", decimal, "utf-8")
    parsed_rows = table.iterate_text_rows
    return replace(
        table,
        row_unit="row",
        separator=";" if table.output_decimal == "," else ",",
        encoding="utf-8" if text.isascii() else "utf-8-sig",  # Excel needs the byte-order mark
        read_text_rows=lambda _, errors: ((row, None) for row, _ in parsed_rows(errors)),
    )


def _load_cells(path: Path, sheet: str | None) -> pd.DataFrame:
    import_reader("openpyxl", ".xlsx")
    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        with compressed.translate_read_errors(".xlsx"), zipfile.ZipFile(stream) as archive:
            byte_count = sum(member.file_size for member in archive.infolist())
        compressed.check_decompressed_size(byte_count, "the workbook", "save the sheet as CSV")
        with compressed.translate_read_errors(".xlsx"):
            workbook = pd.ExcelFile(stream, engine="openpyxl")
        with workbook:
            worksheet = workbook.book[_select_sheet(workbook, sheet)]
            row_count, column_count = worksheet.max_row or 0, worksheet.max_column or 0
            compressed.check_decompressed_size(
                row_count * column_count * compressed.BYTES_PER_CELL,
                f"the used range of {row_count:,} rows and {column_count:,} columns",
                "delete the rows and columns outside the table",
            )
            with compressed.translate_read_errors(".xlsx"):
                return pd.read_excel(
                    workbook, worksheet.title, header=None, dtype=object, na_filter=False
                )


def _select_sheet(workbook: pd.ExcelFile, sheet: str | None) -> str:
    names: list[str] = workbook.sheet_names
    if sheet is not None:
        matches = [name for name in names if name.strip().casefold() == sheet.strip().casefold()]
        if not matches:
            raise ValueError(f"no sheet is {sheet!r} among {format_names(names)}")
        return sheet if sheet in matches else matches[0]
    with compressed.translate_read_errors(".xlsx"):
        candidates = [
            name
            for name in names
            if workbook.book[name].sheet_state == "visible" and _has_numbers(workbook, name)
        ]
    if len(candidates) != 1:
        raise ValueError(
            f"{len(candidates)} visible sheets have numbers; "
            f"name one of {format_names(candidates or names)} with --sheet"
        )
    return candidates[0]


def _has_numbers(workbook: pd.ExcelFile, sheet: str) -> bool:
    head = pd.read_excel(workbook, sheet, header=None, nrows=layout.HEAD, dtype=object)
    return any(cells.is_number(str(value).strip()) for value in head.to_numpy().flat)


def _format_cell(value: object, decimal: str) -> str:
    if isinstance(value, float):
        if math.isnan(value):
            return "#ERROR!"  # pandas reads #N/A, #DIV/0! and the other errors as NaN
        # A fourth decimal shows that the mark in 1.234 is not a thousands separator.
        return re.sub(r"\.\d{3}$", r"\g<0>0", repr(value)).replace(".", decimal)
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return " ".join(str(value).splitlines())  # so that line numbers equal row numbers
