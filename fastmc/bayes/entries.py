"""Checks columns of data, with errors that say which entry is at fault."""

from typing import Any

import numpy as np

from ..distributions import checks
from ..engine import arguments
from ..kernels.jit import Floats

_MOST_COUNT = 1e15


class ImpossibleEntry(ValueError):
    """`index` says which, so that a command can name the line of its file instead."""

    def __init__(self, cause: str, index: tuple[int, ...]) -> None:
        super().__init__(f"{cause} at index {', '.join(map(str, index))}")
        self.cause, self.index = cause, index

    def __reduce__(self) -> tuple[Any, ...]:
        return ImpossibleEntry, (self.cause, self.index)


def require(holds: np.ndarray, cause: str, *shown: Floats) -> None:
    if not holds.all():
        index = tuple(map(int, np.unravel_index(holds.argmin(), holds.shape)))
        cause = cause.format(*(checks.written(values[index]) for values in shown))
        is_one_number = not any(any(values.strides) for values in shown)
        raise ValueError(cause) if is_one_number else ImpossibleEntry(cause, index)


def require_counts(name: str, values: Floats) -> None:
    holds = (values >= 0) & (values <= _MOST_COUNT) & (values == np.floor(values))
    require(holds, f"{name} must be a whole number from 0 to 1e15, not {{}}", values)


def paired(
    names: tuple[str, str], given: tuple[Any, Any], blanks: tuple[float, float]
) -> tuple[Floats, Floats, Any]:
    """Two arrays of one shape, with `blanks` where either is masked, and where that is."""
    one, other = (arguments.real_array(*pair) for pair in zip(names, given, strict=True))
    try:
        masked = np.ma.getmask(one) | np.ma.getmask(other)
        arrays = np.broadcast_arrays(np.asarray(one, np.float64), np.asarray(other, np.float64))
    except ValueError:
        raise ValueError(
            f"{' and '.join(names)} must have the same length, or one be a number, but their "
            f"shapes are {one.shape} and {other.shape}"
        ) from None
    if masked.any():
        arrays = tuple(np.where(masked, *pair) for pair in zip(blanks, arrays, strict=True))
    return arrays[0], arrays[1], masked
