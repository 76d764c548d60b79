"""Predicates on Numba's types, and the type of a list from outside the function."""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import typeof_impl

#: The lowest and the highest value that a dtype holds, as far as an int64 holds them too.
type Bounds = tuple[int, int]


class ListArray(np.ndarray):
    """A list of numbers as an array, which Numba can take. Its operators must not be used."""


def create_list_array_type(dtype: np.dtype) -> Any:
    """No other array of numbers is unaligned, and Numba keeps that flag in slices and calls."""
    return types.Array(numba.from_dtype(dtype), 1, "C", readonly=True, aligned=False)


@typeof_impl.register(ListArray)
def _get_list_array_type(value: ListArray, context: Any) -> Any:
    return create_list_array_type(value.dtype)


def is_list_array(numba_type: Any) -> bool:
    is_numeric = isinstance(numba_type, types.Array) and is_number(numba_type.dtype)
    return is_numeric and not numba_type.aligned and not numba_type.mutable


def is_array(numba_type: Any) -> bool:
    """Return whether Python would have a NumPy array."""
    return isinstance(numba_type, types.Array) and not is_list_array(numba_type)


def is_number(numba_type: Any) -> bool:
    return isinstance(numba_type, types.Number | types.Boolean)


def is_integral(numba_type: Any) -> bool:
    return isinstance(numba_type, types.Integer | types.Boolean)


def get_plain_type(numba_type: Any) -> Any:
    """Return the type without a literal value, and without None as an alternative."""
    if isinstance(numba_type, types.Optional):
        numba_type = numba_type.type
    return types.unliteral(numba_type) if isinstance(numba_type, types.Literal) else numba_type


def list_scalar_types(numba_type: Any) -> list[Any]:
    """Return the types of the items of nested arrays, lists and tuples, or else the type itself."""
    numba_type = get_plain_type(numba_type)
    if isinstance(numba_type, types.BaseTuple):
        return [scalar for item in numba_type for scalar in list_scalar_types(item)]
    if isinstance(numba_type, types.Array | types.List):
        return list_scalar_types(numba_type.dtype)
    return [numba_type]


def get_narrow_bounds(numba_type: Any) -> Bounds | None:
    """Return the bounds of an integer type other than int64, which Numba would widen to that."""
    if not isinstance(numba_type, types.Integer) or get_plain_type(numba_type) == types.int64:
        return None
    return numba_type.minval, min(numba_type.maxval, types.int64.maxval)


def is_lossless(source: Any, target: Any) -> bool:
    """Return whether every value of one type is also one of the other, up to float rounding."""
    source, target = get_plain_type(source), get_plain_type(target)
    if isinstance(source, types.BaseTuple) and isinstance(target, types.BaseTuple):
        return len(source) == len(target) and all(map(is_lossless, source, target, strict=True))
    if is_number(source) and is_number(target):
        return bool(np.can_cast(str(source), str(target)))
    return source == target or (isinstance(source, types.Array) and source.dtype == target.dtype)
