"""Checks of the arguments that public calls share. Each error names the argument."""

import math
import numbers
import reprlib
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np

#: Counts are carried in floats too, which are exact up to here.
LARGEST_COUNT = 2**53

#: Draws are held on threads' stacks, and a worker's block takes 8 kB for each axis.
LARGEST_DIMENSION = 10_000


_REAL = float, int, numbers.Real  # the first two are far quicker to test for


def real(name: str, value: Any) -> float:
    """Returns a finite float."""
    if not isinstance(value, _REAL) and not (
        getattr(value, "shape", None) == () and _is_real(value)
    ):
        raise TypeError(f"{name} must be a real number, not {type(value).__name__}")
    if not -math.inf < value < math.inf or (isinstance(value, int) and abs(value) >> 1023):
        raise ValueError(f"{name} must be finite, not {reprlib.repr(value)}")
    return float(value)


def positive(name: str, value: Any) -> float:
    """Returns a finite float above zero."""
    if real(name, value) <= 0:
        raise ValueError(f"{name} must be positive, not {value}")
    return float(value)


def shape(name: str, value: Any) -> float:
    """Returns a shape parameter that the gamma kernels can take."""
    if not 1e-100 <= positive(name, value) <= 1e20:
        raise ValueError(f"{name} must lie between 1e-100 and 1e20, not {value}")
    return float(value)


def count(name: str, value: Any) -> int:
    """Returns a positive integer, which may be written as a float: 1e7."""
    if isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be a positive whole number, not {value}")
    if real(name, value) < 1 or value != int(value):
        raise ValueError(f"{name} must be a positive whole number, not {value}")
    if value > LARGEST_COUNT:
        raise ValueError(f"{name} must be at most 2**53, not {value}")
    return int(value)


def choice(name: str, value: Any, options: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def mass(value: Any) -> float:
    """Returns the probability that an interval is to hold."""
    if not 0 < real("mass", value) < 1:
        raise ValueError(f"mass must lie between 0 and 1, such as 0.95, not {value}")
    return float(value)


def dimension(name: str, length: int) -> int:
    if not 1 <= length <= LARGEST_DIMENSION:
        raise ValueError(f"{name} must have 1 to {LARGEST_DIMENSION:,} entries, not {length:,}")
    return length


def grid_shape(name: str, grid: Mapping[str, Any], most: int) -> tuple[int, ...]:
    """The number of values that each parameter has, which is checked before any is looked at."""
    if not grid:
        raise ValueError(f"{name} is empty: it must name at least one parameter")
    for key, values in grid.items():
        is_list = isinstance(values, Sized) and getattr(values, "shape", None) != ()
        if not is_list or isinstance(values, str | bytes | Mapping | set | frozenset):
            raise TypeError(
                f"{name}[{key!r}] must be a list or an array of values, not {reprlib.repr(values)}"
            )
        if not len(values):
            raise ValueError(f"{name}[{key!r}] is empty: it must have at least one value")
    shape = tuple(map(len, grid.values()))
    if math.prod(shape) > most:
        raise ValueError(f"{name} has {math.prod(shape):,} points, but the limit is {most:,}")
    return shape


def replaced(args: tuple[Any, ...], changes: Mapping[int, Any]) -> tuple[Any, ...]:
    return tuple(changes.get(place, value) for place, value in enumerate(args))


def written(point: Mapping[str, Any]) -> str:
    """Parameters and their values, for a message."""
    return ", ".join(
        f"{name}={value:.12g}" if isinstance(value, float) else f"{name}={reprlib.repr(value)}"
        for name, value in point.items()
    )


def _is_real(value: Any) -> bool:
    return np.asarray(value).dtype.kind in "biuf"


def real_array(name: str, value: Any) -> np.ndarray:
    """Returns an array of any real dtype, without a copy if it is one. A mask is kept."""
    if type(value) in (float, int, np.ndarray) and _is_real(array := np.asarray(value)):
        return array
    try:
        rows = value if isinstance(value, list | tuple) else [value]
        masked = any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, rows)))
        array = np.ma.asarray(value) if masked else np.asarray(value)
        if array.dtype == object and hasattr(value, "to_numpy"):  # pandas, with its NA
            array = value.astype(np.float64).to_numpy()
        elif array.dtype == object and all(isinstance(x, numbers.Number) for x in array.flat):
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    if not _is_real(array):
        raise TypeError(f"{name} must hold real numbers, not {array.dtype} values")
    return array
