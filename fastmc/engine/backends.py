"""Chooses between the kernels and their plain-Python twins."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np

from ..kernels import disk_cache, numba_internals
from ..plain import TWINS, twin
from . import arguments, progress

BACKENDS = ("auto", "numba", "numpy", "python")

type Function = Callable[..., Any]

_addresses: dict[tuple[Function, bytes, int], int] = {}
_entry_points: dict[tuple[Function, bytes], Function] = {}

disk_cache.on_miss.append(progress.announce_compiling)


def check(backend: Any) -> str:
    """Returns a valid backend. With Numba switched off, whatever would compile is "python"."""
    backend = arguments.choice("backend", backend, BACKENDS)
    return "python" if numba.config.DISABLE_JIT and backend != "numpy" else backend


def is_plain(backend: str) -> bool:
    return backend == "python" or bool(numba.config.DISABLE_JIT)


def runner(kernel: Function, backend: str) -> Function:
    """Returns a kernel, or its twin, to call from Python."""
    return _quietly(twin(kernel)) if is_plain(backend) else kernel


def caller(kernel: Any, backend: str, compiled: bool) -> Function:
    """Likewise for a kernel that calls others by `call`. If those are not compiled, nor is it."""
    return runner(kernel, backend) if compiled or is_plain(backend) else _quietly(kernel.py_func)


@functools.lru_cache(maxsize=256)
def _quietly(function: Function) -> Function:
    return np.errstate(all="ignore")(function)


def address(kernel: Function, example: tuple[Any, ...], references: int = 0) -> int:
    """Returns the address by which compiled code calls a kernel on arguments like `example`."""
    key = kernel, numba_internals.type_key(example), references
    if key not in _addresses:
        _addresses[key] = numba_internals.address(kernel, example, references)
    return _addresses[key]


def on_ranges(kernel: Function, *first: Any) -> Callable[[int, int], Any]:
    """`kernel(*first, start, stop)`, without the microseconds of finding their types each time."""
    key = kernel, numba_internals.type_key(first)
    if key not in _entry_points:
        _entry_points[key] = numba_internals.entry_point(kernel, (*first, 0, 0))
    return functools.partial(_entry_points[key], *first)


def table(
    kernels: Sequence[Function], example: tuple[Any, ...], backend: str, compiled: bool
) -> Any:
    """Returns kernels in the form in which another, compiled or not, picks one and calls it."""
    if is_plain(backend):
        return [twin(kernel) if kernel in TWINS else kernel for kernel in kernels]
    if not compiled:
        return list(kernels)
    known = {kernel: address(kernel, example) for kernel in set(kernels)}
    return np.array([known[kernel] for kernel in kernels], np.intp)
