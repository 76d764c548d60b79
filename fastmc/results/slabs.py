"""Feeds arrays of any dtype and layout to kernels that take contiguous float64s or float32s.

They go in slabs of rows, which bounds the memory of a conversion and lets Ctrl-C be seen.
"""

import math
from collections.abc import Iterator

import numpy as np

_KERNEL_DTYPES = np.dtype(np.float64), np.dtype(np.float32)
_VALUES = 2**23
_COPIED_VALUES = 2**16  # a copy of this size stays in the L2 cache
_FEWEST_ROWS = 128  # below this, the work for each column would outweigh that for its values


def is_ready(array: np.ndarray) -> bool:
    """Whether a kernel can use the array without a copy."""
    return array.dtype in _KERNEL_DTYPES and array.flags.c_contiguous and array.flags.aligned


def split(values: np.ndarray, *, copied: bool) -> Iterator[slice]:
    columns = max(1, math.prod(values.shape[1:]))
    step = max(1, _VALUES // columns)
    if copied:
        step = min(step, max(_FEWEST_ROWS, _COPIED_VALUES // columns))
    return (slice(top, min(top + step, len(values))) for top in range(0, len(values), step))


def readable(array: np.ndarray) -> np.ndarray:
    """Returns what a kernel can read; always read-only, or it would be compiled for both kinds."""
    view = array.view() if is_ready(array) else np.array(array, np.float64, order="C")
    view.flags.writeable = False
    return view
