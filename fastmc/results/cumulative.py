"""Running means."""

import math
import reprlib

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from ..engine import arguments, backends
from ..kernels import cumulative
from . import slabs

_LONG_SERIES = 4096


def cumulative_mean(
    x: ArrayLike, axis: int | None = 0, out: np.ndarray | None = None, *, backend: str = "auto"
) -> np.ndarray:
    """Returns the running mean: `cumsum(x) / arange(1, n + 1)` without its drift.

    Parameters
    ----------
    x
        An array of any real dtype. Masked entries are skipped, and stay masked in the result.
    axis
        The axis along which the draws lie; None for the flattened array.
    out
        A float array of the same shape to write to. It may be `x` itself.
    backend
        "python" runs the plain-Python twin.

    Examples
    --------
    >>> fm.cumulative_mean([2, 4, 9])
    array([2., 3., 5.])
    """
    backend, values = backends.check(backend), arguments.real_array("x", x)
    if axis is None or values.ndim == 0:
        values, axis = values.ravel(), 0
    if not isinstance(axis, int | np.integer) or abs(axis) > 2**31:
        raise TypeError(f"axis must be a small integer or None, not {reprlib.repr(axis)}")
    axis = normalize_axis_index(axis, values.ndim, "axis")
    result = (
        np.empty_like(values, float, subok=False)
        if out is None
        else _checked_out(out, values.shape)
    )
    if not isinstance(values, np.ma.MaskedArray):
        _fill(values, axis, np.asarray(result), backend)
        return result

    mask = np.ma.getmaskarray(values).copy()
    totals, shares = np.empty(values.shape), np.empty(values.shape)
    _fill(values.filled(0), axis, totals, backend)
    _fill(~mask, axis, shares, backend)
    with np.errstate(invalid="ignore"):
        np.divide(totals, shares, out=np.asarray(result))
    return np.ma.MaskedArray(result, mask, keep_mask=False)


def _checked_out(out: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if not isinstance(out, np.ndarray) or out.dtype.kind != "f":
        raise TypeError(f"out must be an array of floats, not {getattr(out, 'dtype', type(out))}")
    if out.shape != shape or not out.flags.writeable:
        raise ValueError(f"out must be a writable array of the shape of x, {shape}")
    return out


def _fill(values: np.ndarray, axis: int, out: np.ndarray, backend: str) -> None:
    overlap = np.may_share_memory(values, out)
    if overlap and values.__array_interface__ != out.__array_interface__:
        values, overlap = values.copy(), False
    values, out = values.swapaxes(0, axis), out.swapaxes(0, axis)
    if values.ndim > 1 and len(values) >= _LONG_SERIES and values.strides[0] == values.itemsize:
        for index in np.ndindex(values.shape[1:]):
            _fill_first_axis(values[:, *index], out[:, *index], overlap, backend)
    elif values.size:
        _fill_first_axis(values, out, overlap, backend)


def _fill_first_axis(values: np.ndarray, out: np.ndarray, overlap: bool, backend: str) -> None:
    columns = math.prod(values.shape[1:])
    shape = (-1,) if columns == 1 else (-1, columns)
    kernel = cumulative.running_mean if columns == 1 else cumulative.running_means
    run, sums = backends.runner(kernel, backend), np.zeros((2, *shape[1:]))
    direct = not overlap and out.dtype == np.float64 and slabs.is_ready(out)
    for rows in slabs.split(values, copied=not (direct and slabs.is_ready(values))):
        part = out[rows]
        means = part if direct else np.empty(part.shape)
        run(slabs.readable(values[rows]).reshape(shape), rows.start, sums, means.reshape(shape))
        if not direct:
            part[...] = means
