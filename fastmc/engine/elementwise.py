"""Stands in for a `@numba.vectorize` helper, whose own machine code has stale globals."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from ..kernels.jit import compiled_as, portable
from ..kernels.numba_internals import get_return_type


def create_interpreted_ufunc(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that applies `kernel` to each element, with NumPy's broadcasting."""

    def apply_kernel(*arguments: Any) -> Any:
        if all(map(np.isscalar, arguments)):
            return kernel(*arguments)
        elements = np.broadcast(*arguments)
        results = [kernel(*(each.item() for each in element)) for element in elements]
        return np.reshape(results, elements.shape)

    return apply_kernel


def create_compiled_ufunc(kernel: Any) -> Callable[..., Any]:
    """Likewise for compiled code: on numbers, or with up to three float vectors of one length."""

    def apply_kernel(*arguments: Any) -> Any:
        return create_interpreted_ufunc(kernel)(*arguments)

    @compiled_as(apply_kernel)
    def choose_implementation(*argument_types: Any) -> Any:
        arrays = [i for i, each in enumerate(argument_types) if isinstance(each, types.Array)]
        if not arrays:
            return lambda *arguments: kernel(*arguments)
        scalar_types = {getattr(each, "dtype", each) for each in argument_types}
        has_vectors = all(argument_types[i].ndim == 1 for i in arrays)
        if scalar_types != {types.float64} or not has_vectors or len(argument_types) > 3:
            return None
        result_type = get_return_type(kernel, (types.float64,) * len(argument_types))
        return _build_loop(kernel, len(argument_types), arrays[0], result_type)

    return apply_kernel


def _build_loop(kernel: Any, argument_count: int, array_index: int, result_type: Any) -> Any:
    by_argument_count: Any = [
        lambda i, n, a: kernel(_get_element(a, i, n)),
        lambda i, n, a, b: kernel(_get_element(a, i, n), _get_element(b, i, n)),
        lambda i, n, a, b, c: kernel(
            _get_element(a, i, n), _get_element(b, i, n), _get_element(c, i, n)
        ),
    ]
    apply_at = portable(by_argument_count[argument_count - 1])

    def apply_to_vectors(*arguments: Any) -> Any:
        results = np.empty(len(arguments[array_index]), result_type)
        for i in range(len(results)):
            results[i] = apply_at(i, len(results), *arguments)
        return results

    return apply_to_vectors


def _get_element(value: Any, index: int, length: int) -> Any:
    return np.broadcast_to(value, length)[index]


@compiled_as(_get_element)
def _compile_get_element(value: Any, index: Any, length: Any) -> Any:
    def get_checked_element(value: Any, index: int, length: int) -> Any:
        if len(value) != length:
            raise ValueError("compiled code does not broadcast a @vectorize helper's arguments")
        return value[index]

    is_array = isinstance(value, types.Array)
    return get_checked_element if is_array else lambda value, index, length: value
