"""The operators that shift and scale a distribution."""

import abc
from typing import Any, Self

import numpy as np

from ..engine import arguments
from . import checks


def single_move(shift: Any, factor: Any, name: str) -> tuple[float, float, str]:
    """Checks a shift and a factor that must be single numbers, and names the result."""
    shift, factor = arguments.real("the shift", shift), arguments.real("the factor", factor)
    checks.require(factor != 0, "the factor of a distribution", "not be zero", factor)
    return shift, factor, f"{checks.written(shift)} + {checks.written(factor)} * {name}"


class Affine(abc.ABC):
    """Adding or multiplying by a number, or by an array of them, gives another distribution."""

    __array_ufunc__ = None  # so that NumPy leaves `2.0 * dist` to this class
    __pandas_priority__ = 5000  # and pandas likewise

    @abc.abstractmethod
    def _moved(self, shift: Any, factor: Any) -> Self:
        """The distribution of `shift + factor * X`."""

    def _operate(self, operand: Any, shift_and_factor: Any) -> Self:
        try:
            value = checks.number("the operand", operand)
        except TypeError:
            return NotImplemented
        with np.errstate(all="ignore"):
            return self._moved(*shift_and_factor(value))

    def __add__(self, shift: Any) -> Self:
        return self._operate(shift, lambda value: (value, 1.0))

    def __mul__(self, factor: Any) -> Self:
        return self._operate(factor, lambda value: (0.0, value))

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, shift: Any) -> Self:
        return self._operate(shift, lambda value: (-value, 1.0))

    def __rsub__(self, shift: Any) -> Self:
        return self._operate(shift, lambda value: (value, -1.0))

    def __neg__(self) -> Self:
        return self._moved(0.0, -1.0)

    def __truediv__(self, divisor: Any) -> Self:
        if np.any(divisor == 0):
            raise ValueError("a distribution cannot be divided by zero")
        return self._operate(divisor, lambda value: (0.0, 1 / value))
