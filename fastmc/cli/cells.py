"""Converts text cells to numbers, and describes the cells that are not numbers."""

import math
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from . import layout

#: Missing values as R, pandas, Julia, SAS, databases and spreadsheets write them.
MISSING = re.compile(
    r"|[-.?]|\\N|#N/A|#[A-Z/0]+[!?]|(?i:na|n/a|<na>|[-+]?nan|null|none|missing)",
)
_INFINITY = re.compile(r"[-+−]?inf(inity)?", re.IGNORECASE)
_MAX_QUOTED_LENGTH = 60


def parse_numbers(cells: Iterable[str], decimal: str) -> NDArray[np.float64]:
    """Return the value of each cell, or NaN if it is not a number.

    `pd.to_numeric` supports neither decimal commas nor thousands separators.
    """
    is_number = layout.NUMBER[decimal].fullmatch
    thousands_separators = dict.fromkeys(".," + layout.THOUSANDS)
    translation = str.maketrans(thousands_separators | {decimal: ".", "−": "-"})
    return np.array(
        [
            float(cell.translate(translation))
            if is_number(cell) or _INFINITY.fullmatch(cell)
            else math.nan
            for cell in cells
        ]
    )


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in layout.NUMBER.values())


def describe_invalid_cell(cell: str, is_first_row: bool) -> str:
    """Return why `cell` is not a finite number, and how to fix it."""
    quoted = repr(cell[:_MAX_QUOTED_LENGTH])
    if MISSING.fullmatch(cell):
        cause = f"{quoted} is a missing value" if cell else "the cell is empty"
        return f"{cause}; fill it in, or give --skip-missing to skip such rows"
    if any(layout.decimal_marks([cell])) and "e" not in cell.lower():
        return f"{quoted} has another decimal mark; correct it, or give --decimal"
    hint = format_encoding_hint(cell)
    if is_first_row and not hint and not layout.VALUE.fullmatch(cell):
        hint = "; if it is the header, start the lines above it with '# '"
    return f"{quoted} is not a finite number; correct it or delete the row{hint}"


def format_encoding_hint(text: str) -> str:
    return "; the file is not UTF-8, so try --encoding cp1252" if "\ufffd" in text else ""
