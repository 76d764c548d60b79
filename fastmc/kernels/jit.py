"""The decorators that set Numba's options for all kernels.

Arithmetic is IEEE 754 as written: kernels ask for a fused multiply-add by name, and only a
function marked `summing` may add in another order. Kernels allocate nothing, and an array that one
writes to must not overlap any other argument.
"""

import re
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

from . import disk_cache, numba_internals
from .machine import referent

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]

#: Every kernel that has been imported. Each has a twin in `fastmc.plain`.
KERNELS: list[Callable[..., Any]] = []

_OPTIONS = {"error_model": "numpy", "fastmath": False, **numba_internals.NO_REFERENCE_COUNTS}
_DEFINITION = re.compile(
    r"^(?:; Function Attrs: .*\n)?define .*\)(?: \w*unnamed_addr)?", re.MULTILINE
)


BRANCH = re.compile(r"^(  br .*label %[^,\n]+)(?:, !.*)?$", re.MULTILINE)

#: Sends four vectors through a loop side by side. One alone would leave the CPU waiting at each
#: step of a polynomial.
INTERLEAVE = '!{!"llvm.loop.interleave.count", i32 4}'


def with_attribute(code: str, attribute: str, wanted: Callable[[str], bool]) -> llvm.ModuleRef:
    """Parses LLVM code, with an attribute added to each function whose heading is `wanted`."""
    return llvm.parse_assembly(
        _DEFINITION.sub(
            lambda match: f"{match[0]} {attribute}" if wanted(match[0]) else match[0], code
        )
    )


def with_hint(code: str, hint: str) -> str:
    """Gives every loop in LLVM code a hint, by putting it on every branch."""
    hinted = BRANCH.sub(r"\1, !llvm.loop !1000000", code)
    return f"{hinted}\n!1000000 = distinct !{{!1000000, {hint}}}\n"


def prefer_wide_vectors(module: llvm.ModuleRef) -> llvm.ModuleRef:
    """Lets LLVM use 512-bit vectors where the CPU has them; on Intel's it would stop at 256."""
    return with_attribute(str(module), '"prefer-vector-width"="512"', lambda heading: True)


_PIPELINE = numba_internals.pipeline(prefer_wide_vectors, distinct_arrays=True)
_INTERLEAVING = numba_internals.pipeline(
    lambda module: prefer_wide_vectors(llvm.parse_assembly(with_hint(str(module), INTERLEAVE))),
    distinct_arrays=True,
)


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    options = {"nogil": True, "no_cfunc_wrapper": True, "pipeline_class": _PIPELINE, **options}
    compiled = numba.njit(**_OPTIONS, **options)(function)
    if not numba.config.DISABLE_JIT:
        numba_internals.cache_in(disk_cache, compiled)
    KERNELS.append(compiled)
    return compiled


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles a loop on first use and caches it on disk. It releases the GIL."""
    return _compile(function)


def interleaved[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `kernel`, for loops that are mostly one polynomial."""
    return _compile(function, pipeline_class=_INTERLEAVING)


def scalar_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `kernel`, for a function of numbers that is inlined into the loops that call it."""
    return _compile(function, forceinline=True)


#: For code that users' compiled functions call, which may allocate and must count references.
PORTABLE = {
    "error_model": "numpy",
    "fastmath": False,
    "forceinline": True,
    "pipeline_class": numba_internals.pipeline(None),
    **numba_internals.NO_WRAPPERS,
}


def portable[Function: Callable[..., Any]](function: Function) -> Function:
    """Marks a plain function that users' compiled code can call too."""
    return register_jitable(**PORTABLE)(function)


def compiled_as[Function: Callable[..., Any]](
    function: Any, **options: Any
) -> Callable[[Function], Function]:
    """Numba's `overload`: the decorated function picks, by types, what compiled code runs."""
    return overload(function, jit_options=PORTABLE, strict=False, **options)


def _part[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    options = {**PORTABLE, **numba_internals.NO_REFERENCE_COUNTS, **options}
    return register_jitable(**options)(function)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Marks a part of a kernel. To Python it stays a plain function."""
    return _part(function)


def sink[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `kernel`, for the pipeline's last stage. Its data and block may come by reference."""
    body = _part(function, pipeline_class=numba_internals.pipeline(None, distinct_arrays=True))

    def entry(data: Any, block: Any, first: int, count: int) -> bool:
        return body(referent(data), referent(block), first, count)

    for name in "__module__", "__name__", "__qualname__":  # by which the disk cache goes
        setattr(entry, name, getattr(function, name))
    return _compile(entry)  # type: ignore[return-value]


def summing[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inline`, for a loop whose sums may be taken in any order, and so in vector lanes."""
    return _part(function, fastmath={"reassoc", "contract"})
