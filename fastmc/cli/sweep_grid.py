"""Reads the grid of `fastmc sweep` from its `--over` options."""

import keyword
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ..engine import arguments
from ..sweeps.grid import MOST_POINTS
from . import notation

_INTEGER = re.compile(r"\s*[-+]?\d+([eE]\d|[eE]1[0-5])?\s*")
_CONSTANTS = {"true": True, "false": False, "none": None}


def parse(axes: Sequence[str]) -> dict[str, list[Any]]:
    values = {}
    for axis in axes:
        name, _, text = (part.strip() for part in axis.partition("="))
        if not name.isidentifier() or keyword.iskeyword(name) or not text:
            raise ValueError(f"--over must be like k=0:2:21 or k=1,2,5, not {axis!r}")
        if name in values:
            raise ValueError(f"--over names {name} twice")
        values[name] = _spaced(name, text) if ":" in text else _listed(text)
    arguments.grid_shape("--over", values, MOST_POINTS)
    return values


def _listed(text: str) -> list[Any]:
    """Beside other words, `e` is a word too."""
    items = [item.strip() for item in text.split(",")]
    values = [*map(_value, items)]
    has_words = any(isinstance(value, str) for value in values)
    return [
        item if has_words and item == "e" else value
        for item, value in zip(items, values, strict=True)
    ]


def _value(text: str) -> Any:
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(Decimal(text))
    try:
        return notation.numbers("--over", text)
    except ValueError:
        return text


def _spaced(name: str, text: str) -> list[Any]:
    parts = text.split(":")
    is_log = parts[3:] == ["log"]
    if len(parts) != 3 and not is_log:
        raise ValueError(f"--over {name} must be start:stop:count, perhaps with :log, not {text!r}")
    start, stop, count = (
        arguments.real(f"--over {name}", notation.numbers("--over", part)) for part in parts[:3]
    )
    if arguments.count(f"the count of --over {name}", count) > MOST_POINTS:
        raise ValueError(f"--over has {count:,.0f} points, but the limit is {MOST_POINTS:,}")
    if is_log and start * stop <= 0:
        raise ValueError(f"--over {name} must keep to one side of zero for :log")
    spaced = (np.geomspace if is_log else np.linspace)(start, stop, int(count))
    values = [float(f"{value:.15g}") for value in spaced]  # 0.3, not 0.30000000000000004
    is_whole = all(map(_INTEGER.fullmatch, parts[:2])) and all(v.is_integer() for v in values)
    return [*map(int, values)] if is_whole else values
