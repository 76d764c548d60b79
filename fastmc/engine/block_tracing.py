"""Traces a function on a NumPy block, to see what its values on a rare event cannot show."""

import enum
from collections.abc import Callable
from typing import Any

import numpy as np


class Finding(enum.Flag):
    REDUCES_DRAWS = enum.auto()  #: as `np.max(x)` does
    ADDS_BOOLS = enum.auto()  #: which gives their logical or, where Python's bools give their sum


def trace_block(run: Callable[[np.ndarray], Any], draws: np.ndarray) -> Finding:
    """Call `run` on `draws`, whose last axis has one entry for each draw and a unique length."""
    findings, draw_count = Finding(0), draws.shape[-1]

    def record_result(inputs: Any, result: Any) -> Any:
        nonlocal findings
        if not isinstance(result, np.ndarray | np.generic):
            return result
        had_draws = any(isinstance(each, Traced) and draw_count in each.shape for each in inputs)
        if result.ndim == 0 or (had_draws and draw_count not in result.shape):
            findings |= Finding.REDUCES_DRAWS
        return result.view(Traced) if result.ndim else result

    class Traced(np.ndarray):
        def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
            nonlocal findings
            options = {name: remove_tracing(value) for name, value in options.items()}
            result = getattr(ufunc, method)(*remove_tracing(inputs), **options)
            if ufunc is np.add and method == "__call__" and result.dtype == bool:
                findings |= Finding.ADDS_BOOLS
            return record_result(inputs, result)

        def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
            return record_result(args, super().__array_function__(function, types, args, options))

    def remove_tracing(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(remove_tracing, value))
        return value.view(np.ndarray) if isinstance(value, Traced) else value

    run(draws.view(Traced))
    return findings
