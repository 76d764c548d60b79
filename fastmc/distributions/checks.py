"""Checks of a family's parameters, which run alike on numbers, on arrays and in compiled code."""

import sys
from typing import Any

import numpy as np
from numba import types

from ..engine import arguments
from ..kernels.jit import compiled_as, portable

_SMALLEST, _LARGEST = sys.float_info.min, sys.float_info.max


def number(name: str, value: Any, copy: bool = True) -> Any:
    """Returns a float, or a float64 array in which what was masked is NaN."""
    if isinstance(value, float) or (
        type(value) is int and value.bit_length() < sys.float_info.max_exp
    ):
        return float(value)
    try:
        array = arguments.real_array(name, value)
    except TypeError, ValueError:
        kind = type(value).__name__
        raise TypeError(f"{name} must be a real number or an array of them, not {kind}") from None
    array = np.asarray(np.ma.filled(array.astype(np.float64, copy=copy), np.nan))
    return array if array.ndim else float(array)


@compiled_as(number)
def _number(name: Any, value: Any) -> Any:
    if isinstance(value, types.Array) and value.ndim:
        return lambda name, value: value
    return lambda name, value: float(value)


def require(holds: Any, name: str, rule: str, value: Any) -> None:
    if holds is not True and not np.all(holds):
        place = np.unravel_index(np.argmin(holds), np.shape(holds))
        wrong = ""
        if value is not None:
            wrong = f", not {written(np.broadcast_to(value, np.shape(holds))[place])}"
        where = f" at index {', '.join(map(str, place))}" if place else ""
        raise ValueError(f"{name} must {rule}{wrong}{where}")


@compiled_as(require, prefer_literal=True)
def _require(holds: Any, name: Any, rule: Any, value: Any) -> Any:
    if not (isinstance(name, types.StringLiteral) and isinstance(rule, types.StringLiteral)):
        return None
    message, several = f"{name.literal_value} must {rule.literal_value}", hasattr(holds, "ndim")

    def check(holds: Any, name: str, rule: str, value: Any) -> None:
        if not (holds.all() if several else holds):
            raise ValueError(message)

    return check


def _rule(rule: str, low: float, high: float, whole: bool = False) -> Any:
    @portable
    def holds(value: Any) -> Any:
        within = (low <= value) & (value <= high)
        return within & (np.floor(value) == value) if whole else within

    def checked(name: str, given: Any) -> Any:
        value = number(name, given)
        require(holds(value), name, rule, value)
        return value

    @compiled_as(checked, prefer_literal=True)
    def _(name: Any, given: Any) -> Any:
        return checked if isinstance(name, types.StringLiteral) else None

    return checked


finite = _rule("be finite", -_LARGEST, _LARGEST)
positive = _rule("be positive and finite", _SMALLEST, _LARGEST)
non_negative = _rule("be finite and not negative", 0.0, _LARGEST)
shape = _rule("be positive, between 1e-100 and 1e20", 1e-100, 1e20)
probability = _rule("lie between 0 and 1", 0.0, 1.0)
count = _rule("be a whole number from 0 to 1e15", 0.0, 1e15, whole=True)


def limits(low: Any, high: Any) -> tuple[Any, Any]:
    """Those of a truncation, either of which may be left out."""
    return (
        -np.inf if low is None else number("low", low),
        np.inf if high is None else number("high", high),
    )


def broadcasting(name: str, value: Any, shape: tuple[int, ...]) -> Any:
    """Returns a value that broadcasts against a distribution's parameters."""
    try:
        if shape:
            np.broadcast_shapes(np.shape(value), shape)
    except ValueError:
        raise ValueError(
            f"{name} must broadcast against the parameters' shape {shape}, "
            f"but has shape {np.shape(value)}"
        ) from None
    return value


def written(value: Any) -> str:
    """Writes a parameter with all its digits and no idle ".0"; of a long array, the ends."""
    if isinstance(value, float) or np.ndim(value) == 0:
        return repr(float(value)).removesuffix(".0")
    items = np.asarray(value)
    if len(items) > 6:
        return f"[{', '.join(map(written, items[:3]))}, ..., {written(items[-1])}]"
    return f"[{', '.join(map(written, items))}]"
