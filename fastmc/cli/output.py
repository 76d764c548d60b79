"""Prints results, as tables or as JSON."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

_UNLIMITED_WIDTH = 100_000  # so that rich wraps nothing


def _plain(value: Any) -> Any:
    """JSON has no arrays of NumPy's, and no infinity or NaN: those become null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(value: Any) -> str:
    return json.dumps(_plain(value))


def cell(value: Any, digits: int = 9) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return ", ".join(cell(item, digits) for item in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return "" if value is None else str(value)


def print_note(message: str) -> None:
    """Report on standard error which part of the input was not used."""
    click.echo(f"Note: {message}", err=True)


def print_table(
    rows: Iterable[Sequence[str]], header: Sequence[str] = (), left: float = math.inf
) -> None:
    """Prints text as it is, however narrow the terminal. All but `left` columns align right."""
    table = Table(box=None, show_header=bool(header), pad_edge=False)
    for i, title in enumerate(header):
        table.add_column(Text(title), justify="left" if i < left else "right")
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console(width=_UNLIMITED_WIDTH)
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_records(records: Sequence[Mapping[str, str]]) -> None:
    """Prints a row for each field that any record fills, and a column for each record."""
    fields = [field for field in records[0] if any(record[field] for record in records)]
    print_table([field, *(record[field] for record in records)] for field in fields)
