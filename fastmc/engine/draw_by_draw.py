"""Calls a user's function from Python, one draw at a time, under NumPy's rules of arithmetic."""

import dis
import functools
import numbers
import reprlib
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

import numpy as np

from ..kernels.jit import Floats
from . import arguments
from .block_function import BlockFunction
from .numpy_rules import IeeeFloat, under_numpy_rules
from .references import interpretable


class _Draw(np.ndarray):
    """A draw whose entries come out as Python's floats."""

    def __getitem__(self, index: Any) -> Any:
        entry = np.asarray(self)[index]
        return entry if isinstance(entry, np.ndarray) else entry.item()

    def __iter__(self) -> Any:
        return map(self.item, range(len(self)))  # which sees changes during the loop

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array.item() if array.ndim == 0 else array


class _IeeeDraw(_Draw):
    """Likewise, with floats that never raise."""

    def __getitem__(self, index: Any) -> Any:
        entry = super().__getitem__(index)
        return IeeeFloat(entry) if type(entry) is float else entry

    def __iter__(self) -> Any:
        return map(IeeeFloat, super().__iter__())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return (
            IeeeFloat(array)
            if array.ndim == 0 and array.dtype == float
            else super().__array_wrap__(array)
        )


_DRAW_TYPES: dict[type, type] = {float: _Draw, IeeeFloat: _IeeeDraw, np.float64: np.ndarray}


def _was_raised_by_user(error: Exception) -> bool:
    """Tells a `raise` statement outside this module from an operation that failed."""
    last: Any = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    opcode = last.tb_frame.f_code.co_code[last.tb_lasti]
    return opcode == dis.opmap["RAISE_VARARGS"] and last.tb_frame.f_globals is not globals()


def _real(value: Any) -> float:
    if getattr(value, "ndim", None) == 0:  # as an array of NumPy or JAX may be
        value = np.asarray(value)[()]
    if not isinstance(value, numbers.Real | np.bool_):
        raise TypeError(
            "the function must return a real number, a bool or a tuple of them, "
            f"not {reprlib.repr(value)}"
        )
    return float(value)


def _reals(value: Any) -> Any:
    if isinstance(value, (float, int)):
        return float(value)
    if isinstance(value, tuple | list) or np.ndim(value) == 1:
        return [_real(item) for item in value]
    return _real(value)


class DrawByDraw(BlockFunction):
    """`f(draw, *args)` for each column of a block, by the interpreter."""

    backend = "python"

    def __init__(
        self, f: Callable[..., Any], args: tuple[Any, ...], draw: tuple[int, ...], first: Floats
    ) -> None:
        """`draw` is the shape of what `f` takes, and `first` a draw to learn its value's from."""
        self.set_function(f, args)
        self.draw = draw
        self._learn(*self._values(first[:, None]))

    def set_function(self, f: Callable[..., Any], args: tuple[Any, ...]) -> None:
        if isinstance(type(f).__call__, FunctionType):
            f = f.__call__  # type: ignore[operator]  # a method can be rebound, and an object not
        # `(a > 0) + (b > 0)` counts only with Python's floats, and `~(a > 0)` negates only with
        # NumPy's. The function gets the type that it was evidently written for.
        self._f, self.has_numpy_draws = interpretable(f)
        self._args = args and interpretable(args).value
        vars(self).pop("_under_numpy_rules", None)

    def _vary(self, changes: Mapping[int, Any]) -> None:
        self._args = arguments.replaced(self._args, changes)
        vars(self).pop("_under_numpy_rules", None)

    def _learn(self, example: Any) -> None:
        self.value = (len(example),) if type(example) is list else ()
        if self.value == (0,):
            raise ValueError("the function must return at least one value, not an empty tuple")

    def fill(self, x: Floats, y: Floats, count: int) -> None:
        y[:, :count] = self.at(x[:, :count])

    def at(self, points: Floats) -> Floats:
        values = self._values(np.asarray(points, np.float64))
        lengths = {len(value) if type(value) is list else 0 for value in values}
        if not lengths <= {sum(self.value)}:
            raise ValueError("the function must return as many values for every draw")
        return np.array(values).reshape(len(values), self.results).T.copy()

    def nudged(self, points: Floats, factor: float) -> Floats:
        """The values when every draw is multiplied by a factor near 1."""
        return self.at(points * factor)

    def rerun(self, x: Floats) -> None:
        """Raises what the function raises on a block's draws, if it does."""
        self.at(x)

    @np.errstate(all="ignore")
    def _values(self, x: Floats) -> list[Any]:
        return [self._value(draw) for draw in (x.T if self.draw else x[0].tolist())]

    def _value(self, draw: Any) -> Any:
        try:
            float_type = np.float64 if self.has_numpy_draws else float
            return _reals(self._f(self._given(draw, float_type), *self._args))
        except (ArithmeticError, ValueError, TypeError, AttributeError) as error:
            if _was_raised_by_user(error):
                raise
        return self._value_under_numpy_rules(draw)

    def _value_under_numpy_rules(self, draw: Any) -> Any:
        """Python's arithmetic raised or turned complex, where NumPy's gives an infinity or NaN."""
        f, args, float_type = self._under_numpy_rules
        return _reals(f(self._given(draw, float_type), *args))

    def _given(self, draw: Any, float_type: type) -> Any:
        return draw.copy().view(_DRAW_TYPES[float_type]) if self.draw else float_type(draw)

    @functools.cached_property
    def _under_numpy_rules(self) -> tuple[Callable[..., Any], tuple[Any, ...], type]:
        float_type = np.float64 if self.has_numpy_draws else IeeeFloat
        f, args = under_numpy_rules((self._f, self._args), float_type)
        return f, args, float_type
