"""Copies functions so that float arithmetic gives an infinity or NaN where Python's raises."""

import functools
import math
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
lazy from scipy import special

from .references import rebind, wrap_interpreted_copy

_SAME_NAME = """exp exp2 expm1 log1p log2 log10 sqrt fmod sin cos tan asin acos atan atan2 sinh cosh
tanh asinh acosh atanh fabs copysign degrees radians nextafter"""

#: NumPy's counterparts of the functions of `math`.
_NUMPY_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    math.log: lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base),
    math.pow: np.float_power,
    math.hypot: lambda *sides: functools.reduce(np.hypot, sides, 0.0),
    math.erf: lambda x: special.erf(x),
    math.erfc: lambda x: special.erfc(x),
    math.gamma: lambda x: special.gamma(x),
    math.lgamma: lambda x: special.gammaln(np.maximum(x, -sys.float_info.max)),  # inf at -inf too
    **{getattr(math, name): getattr(np, name) for name in _SAME_NAME.split()},
}


class IeeeFloat(np.float64):
    """Stands for a Python float. It never raises, and its comparisons give Python's bools."""


def _define_operator(name: str, convert: Callable[[Any], Any]) -> None:
    def apply_operator(self: IeeeFloat, *others: Any) -> Any:
        result = getattr(np.float64, name)(self, *others)
        are_python = all(type(other) in (IeeeFloat, float, int, bool) for other in others)
        return convert(result) if are_python else result

    setattr(IeeeFloat, name, apply_operator)


for _name in "add", "sub", "mul", "truediv", "floordiv", "mod", "pow":
    _define_operator(f"__{_name}__", IeeeFloat)
    _define_operator(f"__r{_name}__", IeeeFloat)
for _name in "neg", "pos", "abs":
    _define_operator(f"__{_name}__", IeeeFloat)
for _name in "lt", "le", "gt", "ge", "eq", "ne":
    _define_operator(f"__{_name}__", bool)


@functools.cache
def _create_math_module(float_type: type) -> ModuleType:
    def wrap_function(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *x: y if np.ndim(y := function(*x)) else float_type(y)

    module = ModuleType("math")
    vars(module).update(vars(math))
    vars(module).update({old.__name__: wrap_function(new) for old, new in _NUMPY_FUNCTIONS.items()})
    return module


def under_numpy_rules(root: Any, float_type: type = np.float64) -> Any:
    """Copy functions so that they call NumPy in place of `math`, and so take arrays too."""
    math_module = _create_math_module(float_type)

    def convert_value(value: Any) -> Any:
        if type(value) is float:
            return float_type(value)
        if type(value) is type(math.log) and value in _NUMPY_FUNCTIONS:
            return getattr(math_module, value.__name__)
        return math_module if value is math else value

    def convert_constants(original: Any, copy: FunctionType) -> Any:
        """So that `1 / max(x, 0.0)` and `1 / float(x)` follow NumPy too."""
        constants = tuple(map(convert_value, copy.__code__.co_consts))
        copy.__code__ = copy.__code__.replace(co_consts=constants)
        if float_type is IeeeFloat and "isinstance" not in copy.__code__.co_names:
            copy.__globals__.setdefault("float", float_type)
        return wrap_interpreted_copy(original, copy)

    return rebind(root, convert_constants, convert_value)
