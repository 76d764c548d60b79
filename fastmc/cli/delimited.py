"""Parses delimited text, such as CSV, into a table."""

import codecs
import functools
import io
import re
from collections.abc import Iterator, Sequence

lazy import pandas as pd

from . import cmdstan, layout
from .layout import Layout
from .tables import Column, Table, TextRow

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|mean|average)\b\W*(\(.*\))?", re.IGNORECASE)


def parse_delimited(
    source: str, data: bytes, separator: str | None, decimal: str | None, encoding: str | None
) -> Table:
    """Return the table in `data`. A `separator` or `decimal` of None is inferred."""
    encoding = encoding or ("utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8")
    text = _decode_text(data, encoding, "replace")
    text_layout = layout.find(text, separator, decimal)
    separator, width = text_layout.separator, len(text_layout.names)
    names = [name or (f"x{i}" if width > 1 else "x") for i, name in enumerate(text_layout.names)]
    parsed = _parse_with_pandas(text, text_layout) or _parse_row_by_row(text, text_layout, names)
    columns, line_numbers = parsed
    _reject_summary_row(columns, line_numbers[-1])
    has_index = any(text_layout.names) and text_layout.names[0] in ("", "Unnamed: 0")
    # If no number shows the decimal mark, use that of the spreadsheets with this separator.
    default_decimal = "," if separator == ";" else "."
    table = Table(
        source,
        names,
        columns,
        numeric_indices=[i for i in text_layout.numeric if i or not has_index],
        row_numbers=line_numbers,
        row_unit="line",
        decimal=text_layout.decimal,
        is_point_ambiguous=separator != ",",
        separator=separator,
        output_decimal="." if separator == "," else text_layout.decimal or default_decimal,
        encoding=encoding,
        read_text_rows=functools.partial(_read_text_rows, data, encoding, text_layout, names),
    )
    return cmdstan.select_draws(table, text)


def _decode_text(data: bytes, encoding: str, errors: str) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding, errors).read()
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is unknown; try cp1252 or utf-16") from None
    if "\0" in text:
        raise ValueError(
            "not plain text; for UTF-16 give --encoding utf-16, for .xlsx, .parquet or compressed "
            "data give a file with that extension, or else save it as CSV"
        )
    return text.removeprefix("\ufeff")


def _parse_with_pandas(text: str, text_layout: Layout) -> tuple[list[Column], Sequence[int]] | None:
    """Return the columns and line numbers, or None if pandas could misread a row or a number."""
    body = text.split("\n", text_layout.start)[-1].rstrip("\n")
    first_line = text_layout.start + 1
    line_numbers: Sequence[int] = range(first_line, first_line + body.count("\n") + 1)
    if body.startswith(("#", "\n")) or "\n#" in body or "\n\n" in body:
        lines = _blank_comments(body.split("\n"), text_layout)
        line_numbers = [number for number, line in enumerate(lines, first_line) if line]
        body = "\n".join(filter(None, lines))
    separator, decimal = text_layout.separator, text_layout.decimal
    row_count, width = len(line_numbers), len(text_layout.names)
    if "." in body and decimal != "." and (decimal or separator != ","):
        return None
    buffer = io.BytesIO(body.encode())
    first_row = layout.records([buffer.readline().decode()], separator)
    if len(body) < row_count * width or [len(cells) for _, cells in first_row] != [width]:
        return None  # pandas pads every row to the first one's width, at any cost in memory
    buffer.seek(0)
    try:
        frame = pd.read_csv(
            buffer,
            sep=r"\s+" if separator == layout.SPACES else separator,
            header=None,
            dtype=dict.fromkeys(range(width), object) | dict.fromkeys(text_layout.numeric, float),
            decimal=decimal or ".",
            na_filter=False,
            skipinitialspace=True,
            low_memory=False,  # in chunks, extra cells in the first row of each go unnoticed
        )
    except ValueError:
        return None
    if frame.shape != (row_count, width) or (frame[width - 1] == "").any():
        return None
    columns = [c.to_numpy() if c.dtype == float else c.tolist() for _, c in frame.items()]
    return columns, line_numbers


def _parse_row_by_row(
    text: str, text_layout: Layout, names: list[str]
) -> tuple[list[Column], Sequence[int]]:
    """Return the columns and line numbers. pandas pads short rows and does not count lines."""
    lines = _blank_comments(text.split("\n"), text_layout)
    width, cells, line_numbers = len(names), [], []
    for number, row in _split_rows(lines, text_layout):
        if len(row) < width:
            raise ValueError(
                f"line {number}: {lines[number - 1][:60]!r} ends before column "
                f"{names[len(row)]!r}; complete the row or delete it"
            )
        if "".join(row[width:]).strip():
            raise ValueError(
                f"line {number}: {lines[number - 1][:60]!r} has more cells than the table's "
                f"{width}; quote cells that hold the separator, and start titles with '# '"
            )
        cells += row[:width]
        line_numbers.append(number)
    return [cells[i::width] for i in range(width)], line_numbers


def _blank_comments(lines: list[str], text_layout: Layout) -> list[str]:
    """Replace comments with empty lines. If the first column is text, # starts a label."""
    if 0 not in text_layout.numeric:
        return lines
    return ["" if layout.COMMENT.match(line) else line for line in lines]


def _split_rows(lines: list[str], text_layout: Layout) -> Iterator[tuple[int, list[str]]]:
    is_single_column = len(text_layout.names) == 1
    return layout.records(lines, text_layout.separator, text_layout.start, is_single_column)


def _reject_summary_row(columns: list[Column], line_number: int) -> None:
    last_row = (column[-1] for column in columns)
    label = next((cell for cell in last_row if not isinstance(cell, str) or cell.strip()), None)
    if isinstance(label, str) and _TOTAL.fullmatch(label.strip()):
        raise ValueError(f"line {line_number}: {label!r} marks a summary; delete or rename it")


def _read_text_rows(
    data: bytes,
    encoding: str,
    text_layout: Layout,
    names: list[str],
    line_numbers: Sequence[int],
    errors: str,
) -> Iterator[TextRow]:
    """Yield the header and the rows from the first of `line_numbers` on, with their exact text."""
    lines, width = _decode_text(data, encoding, errors).split("\n"), len(names)

    def attach_line(number: int, cells: list[str]) -> TextRow:
        line = lines[number - 1]
        is_copyable = len(cells) == width and not any("\n" in cell for cell in cells)
        return cells[:width], line if is_copyable else None

    if text_layout.header_line:
        header = next(layout.records(lines, text_layout.separator, text_layout.header_line - 1))
        is_complete = len(header[1]) >= width and text_layout.separator != layout.SPACES
        yield attach_line(*header) if is_complete else (text_layout.names, None)
    else:
        yield names, None
    for number, cells in _split_rows(_blank_comments(lines, text_layout), text_layout):
        if number >= line_numbers[0]:
            yield attach_line(number, cells)
