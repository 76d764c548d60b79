"""A user's function, for a result that goes on calling it."""

import contextlib
import copy
import pickle
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..kernels.jit import Floats
from . import functions
from .block_function import BlockFunction
from .compiled import CompiledFunction
from .numpy_rules import under_numpy_rules
from .references import is_library, rebind, wrap_interpreted_copy
lazy from .pickling import serialize


def _snapshot(value: Any) -> Any:
    is_data = isinstance(value, np.ndarray | list | dict | set | SimpleNamespace)
    is_users = not is_library(type(value).__module__) and not isinstance(value, type)
    if is_data or hasattr(value, "iloc") or (is_users and not hasattr(value, "draw_shape")):
        with contextlib.suppress(TypeError):  # such as an object that holds an open file
            return copy.deepcopy(value)
    return value


def frozen(root: Any) -> Any:
    """Copies functions, with the globals, closure values and data that they have now."""
    return rebind(root, wrap_interpreted_copy, _snapshot)


def rebuilt_from(kind: type, *given: Any) -> tuple[Any, ...]:
    """For `__reduce__`, where the constructor takes functions that `pickle` cannot name."""
    return _rebuild, (kind, serialize(given))


def _rebuild(kind: type, given: bytes) -> Any:
    return kind(*pickle.loads(given))


def nan_where_refused(f: Callable[[Floats], Floats], x: Floats) -> Floats:
    """Gives NaN for each point at which `f` finds fault with its arguments, as it may far out."""
    try:
        return f(x)
    except ValueError, ArithmeticError:
        if x.shape[-1] <= 1:
            return np.full(x.shape[-1], np.nan)
    return np.concatenate([nan_where_refused(f, half) for half in np.array_split(x, 2, axis=-1)])


class FrozenFunction:
    """Takes an array of numbers, or one with a column for each vector, to the function's values.

    It runs the user's own function until `detach`, and from then on one that nothing can change.
    """

    def __init__(
        self, name: str, f: Callable[..., Any], args: Sequence[Any], first: Floats, backend: str
    ) -> None:
        """It is checked on the points `first`."""
        self._name, self._first = name, np.atleast_2d(first)
        self._f, self._args = frozen((f, functions.checked_args(name, f, args)))
        self._block = self._prepared(f, self._args, backend)
        if self._block.value:
            raise TypeError(f"{name} must return one number, not {self._block.results}")

    def _prepared(self, f: Any, args: Any, backend: str) -> BlockFunction:
        return functions.prepare(self._name, f, args, self._first, listed=False, backend=backend)

    def detach(self) -> None:
        if isinstance(self._block, CompiledFunction):  # which has its own copies of the data
            self._block.plain.set_function(self._f, self._args)
        else:
            self._block = self._prepared(self._f, self._args, self._block.backend)

    def __reduce__(self) -> tuple[Any, ...]:
        given = self._name, self._f, self._args, self._first, self._block.backend
        return rebuilt_from(FrozenFunction, *given)

    def get_fingerprint_state(self) -> Any:
        return self._f, self._args

    def __call__(self, x: Floats) -> Floats:
        return nan_where_refused(self._values, x)

    def _values(self, x: Floats) -> Floats:
        points = x if x.ndim == 2 else x[None]
        try:
            return self._block.at(points)[0]
        except LookupError:
            self._block.explain(points)
            raise

    def strictly(self, x: Any) -> float:
        """The value at one point, or what the function raises there."""
        self._block.explain(point := np.reshape(x, (-1, 1)))
        return float(self._values(point)[0])

    def overflows(self, x: float) -> bool:
        """Whether a step of it leaves the range of floats there."""
        f, args = under_numpy_rules((self._f, self._args))
        try:
            with np.errstate(all="ignore", over="raise", under="raise"):
                f(np.array([x]) if self._block.backend == "numpy" else np.float64(x), *args)
        except FloatingPointError, OverflowError:
            return True
        return False
