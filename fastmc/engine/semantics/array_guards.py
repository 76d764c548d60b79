"""Run-time checks of arrays, which trap where Numba would go on with another result."""

from typing import Any

import numpy as np

from ...kernels.jit import portable

#: Just below 2**63, so that rounding cannot hide an overflow.
MAX_INTEGER_MAGNITUDE = 9.2e18


@portable
def check_mask(array: Any, mask: Any, axis: int) -> None:
    for i in range(mask.ndim):
        if mask.shape[i] != array.shape[axis + i]:
            raise IndexError("the shape of a mask differs from that of the array")


@portable
def check_indices(array: Any, indices: Any, axis: int) -> None:
    is_outside = False
    for index in indices.flat:
        is_outside |= (index < -array.shape[axis]) | (index >= array.shape[axis])
    if is_outside:
        raise IndexError("an index is out of bounds")


@portable
def check_index(array: Any, index: int, axis: int) -> None:
    if index < -array.shape[axis] or index >= array.shape[axis]:
        raise IndexError("an index is out of bounds")


@portable
def check_broadcast(target: Any, operand: Any) -> None:
    if operand.ndim > target.ndim:
        raise ValueError("an operand has more axes than the array that is updated")
    for i in range(operand.ndim):
        length = operand.shape[i]
        if length != 1 and length != target.shape[target.ndim - operand.ndim + i]:
            raise ValueError("an operand does not broadcast to the array that is updated")


@portable
def copy_array(array: Any) -> Any:
    return array.copy()


@portable
def check_range(array: Any, low: float, high: float) -> None:
    """NaN is outside every range."""
    is_inside = True
    for value in array.flat:
        is_inside &= (value >= low) & (value <= high)
    if not is_inside:
        raise ValueError("an array has a value outside the range that compiled code handles")


@portable
def check_not_empty(array: Any) -> None:
    if array.size == 0:
        raise ValueError("an array is empty")


@portable
def check_sum(values: Any) -> None:
    total = 0.0
    for value in values:
        total += abs(1.0 * value)
    if not total < MAX_INTEGER_MAGNITUDE:
        raise OverflowError("a sum of integers may not fit in 64 bits")


@portable
def check_no_nan(values: Any) -> None:
    for value in values:
        if value != value:
            raise ValueError("the order of a sequence with NaN depends on the algorithm")


@portable
def check_distinct(array: Any) -> None:
    ordered = np.sort(array)
    for i in range(1, len(ordered)):
        if not ordered[i - 1] < ordered[i]:
            raise ValueError("the order of equal values depends on the algorithm")
