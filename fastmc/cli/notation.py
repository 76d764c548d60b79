"""What the commands' arguments mean: functions, numbers and distributions."""

import importlib.util
import math
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import distributions
from .commands import MODEL
from .expressions import function_of

#: The parameters of a sweep, which a constant may name.
type Point = dict[str, Any] | None


def _log(value: Any, base: float = math.e) -> Any:
    return np.log(value) / np.log(base)


def _prod(values: Any) -> Any:
    product = 1.0
    for value in values:
        product = product * value
    return product


def _mean(values: Any) -> Any:
    return sum(values) / len(values)


_FROM_NUMPY = """
    exp expm1 log1p log2 log10 sqrt abs sign floor ceil hypot minimum maximum
    sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh
"""
_FROM_MATH = "asin acos atan atan2 pow erf erfc gamma lgamma pi e inf"
_NAMES: dict[str, Any] = {
    **{name: getattr(np, name) for name in _FROM_NUMPY.split()},
    **{name: getattr(math, name) for name in _FROM_MATH.split()},
    **{"log": _log, "min": min, "max": max, "sum": sum, "prod": _prod, "mean": _mean},
}
_FAMILIES = {
    name: getattr(distributions, name) for name in distributions.__all__ if name != "Distribution"
}


def function(text: str, variables: tuple[str, ...] = ("x",)) -> Callable[..., Any]:
    """Reads an expression in the variables, or `model.py:function`."""
    if match := re.fullmatch(r"(.+\.py)(?::(\w*))?", text.strip(), re.IGNORECASE):
        return _from_file(Path(match[1]), match[2])
    return function_of(text, _NAMES | _FAMILIES, variables)


def is_expression(f: Any) -> bool:
    return f.__module__ == "expression"


def numbers(name: str, text: str, point: Point = None) -> Any:
    """Reads a constant such as `2*pi` or `-inf`, or several with commas between them."""
    return _constant(name, text, _NAMES, point)


def control(text: str) -> tuple[Callable[..., Any], Any]:
    """Reads `x**2=1`: a function, and after the last `=` its known value."""
    match = re.fullmatch(r"(.*[^<>=!])=([^=]+)", text)
    if not match:
        raise ValueError(f"--control must be FUNCTION=VALUE, such as x**2=1, not {text!r}")
    return function(match[1]), numbers("--control", match[2])


def distribution(name: str, text: str, point: Point = None) -> Any:
    """Reads `3 + Exponential(9)`, or several with commas between them for as many axes."""
    constants = {key: _NAMES[key] for key in ("sqrt", "log", "exp", "pi", "e", "inf")}
    return _constant(name, text, _FAMILIES | constants, point)


def axes(name: str, texts: Sequence[str], point: Point = None) -> Any:
    """Reads an option that is given once for each axis: one distribution, or a list of several."""
    read = [distribution(name, text, point) for text in texts]
    return read if len(read) > 1 else read[0]


def _constant(name: str, text: str, names: dict[str, Any], point: Point) -> Any:
    values = {key: float(v) for key, v in (point or {}).items() if isinstance(v, int | float)}
    try:
        with np.errstate(all="ignore"):
            return function_of(text, names, tuple(values))(**values)
    except (ValueError, TypeError, ArithmeticError, AttributeError) as error:
        cause = str(error).replace(".__init__", "")
        if cause.startswith("Gamma()"):
            cause = "write Gamma(2, rate=3) or Gamma(2, scale=3)"
        raise ValueError(f"{name}: {cause}") from None


def _from_file(path: Path, name: str | None) -> Callable[..., Any]:
    if not name:
        raise ValueError(f"name the function too, as in {path}:f")
    spec = importlib.util.spec_from_file_location(MODEL, path)
    if not (path.is_file() and spec and spec.loader):
        raise ValueError(f"there is no file {path}")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.resolve().parent))  # as for a script
    spec.loader.exec_module(module)
    if not callable(getattr(module, name, None)):
        raise ValueError(f"{path} has no function {name!r}")
    return getattr(module, name)
