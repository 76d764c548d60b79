"""Matches the labelled columns of pandas objects to a regression's coefficients."""

from typing import Any


def names_of(value: Any, may_be_row: bool) -> tuple[str, ...] | None:
    """A DataFrame's columns, or the labels of a Series that stands for one row."""
    if hasattr(value, "columns"):
        return tuple(map(str, value.columns))
    is_labelled = may_be_row and hasattr(value, "iloc") and value.index.dtype.kind == "O"
    return tuple(map(str, value.index)) if is_labelled else None


def order_of(name: str, given: Any, names: tuple[str, ...] | None, width: int) -> Any:
    """Where the fit's columns are among the given ones, if both have names."""
    if given is None or names is None or given == names:
        return range(width)
    if sorted(given) != sorted(set(names)):
        raise ValueError(f"{name} must have the labels {list(names)}, not {list(given)}")
    return [given.index(column) for column in names]
