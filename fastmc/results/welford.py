"""Streaming means, variances and standard errors."""

import itertools
import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..engine import arguments, backends
from ..kernels import moments
from ..kernels.jit import Floats, Integers
from ..kernels.moments import FIELDS, MEAN, SQUARES, UNIT, WEIGHT
from . import slabs
from .brief import brief

_WIDE = 16  # from this many columns on, vectors run along a table's rows

#: A column of so many values repays a call of its own.
_LONG = 2**14


class Welford:
    """The mean and variance of data that come in parts, without keeping the data.

    Parameters
    ----------
    x, weights
        The first part, as for `update`.
    backend
        "python" runs the plain-Python twin.

    Notes
    -----
    Weights are relative, like importance weights, and not counts of repeats: scaling them all
    changes nothing. `var` is then that of `np.cov(x, aweights=weights)`, and `stderr` that of a
    self-normalised importance-sampling mean. What is undefined, as `var` of one value, is NaN.

    Examples
    --------
    >>> w = fm.Welford([1.0, 2.0]).update([3.0, 6.0])
    >>> w.n, w.mean, w.var
    (4, 3.0, 4.666666666666667)
    """

    def __init__(
        self, x: ArrayLike | None = None, weights: ArrayLike | None = None, *, backend: str = "auto"
    ) -> None:
        self._backend = backends.check(backend)
        self._reset(None)
        if x is not None:
            self.update(x, weights)
        elif weights is not None:
            raise ValueError("weights were given without x")

    def _reset(self, shape: tuple[int, ...] | None) -> None:
        self._shape, columns = shape, math.prod(shape or ())
        self._n = np.zeros(columns, np.int64)
        # For each column, its moments under the weights and under their squares.
        self._rows = np.zeros((2, columns, FIELDS))
        self._weight_unit = 0.0  # the stored weights are in multiples of this power of two
        self._not_finite = np.zeros(columns)  # the sum of the values that spoilt the moments

    def update(self, x: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Adds draws, in place, and returns this object.

        Rows of `x` are draws and further axes separate quantities; a number is one draw. `weights`
        has a finite entry >= 0 for each row. Masked entries of either are left out.
        """
        values = np.atleast_1d(arguments.real_array("x", x))
        checked = None if weights is None else _checked_weights(weights, len(values))
        if len(values) == 0 and (values.ndim == 1 or self._shape is not None):
            return self
        # Filling a new object leaves this one as it was if the update is interrupted.
        part = Welford(backend=self._backend)
        part._reset(values.shape[1:])
        self._check_shape("x", part)
        part._fill(values, checked)
        return self.merge(part)

    def merge(self, other: Welford) -> Self:
        """Adds the draws that `other` has seen, in place, and returns this object."""
        if not isinstance(other, Welford):
            raise TypeError(f"other must be a Welford, not {type(other).__name__}")
        if other._shape is None:
            return self
        self._check_shape("other", other)
        if self._shape is None:
            self._shape, self._weight_unit = other._shape, other._weight_unit
            self._n, self._rows, self._not_finite = other._n, other._rows, other._not_finite
            return self  # sharing is safe: no merge writes to these arrays
        unit = max(self._weight_unit, other._weight_unit)
        rows, others = self._rows_in(unit), other._rows_in(unit)
        merge_rows = backends.runner(moments.merge_rows, self._backend)
        merge_rows(rows.reshape(-1, FIELDS), others.reshape(-1, FIELDS))
        with np.errstate(invalid="ignore"):
            self._not_finite = self._not_finite + other._not_finite
        self._n, self._rows, self._weight_unit = self._n + other._n, rows, unit
        return self

    @property
    def n(self) -> Any:
        """The number of draws; an array if masks left the quantities with different numbers."""
        alike = (self._n == self._n[:1]).all()
        return int(self._n.max(initial=0)) if alike else self._shaped(self._n.copy())

    @property
    def mean(self) -> Any:
        mean = np.where(self._rows[0, :, WEIGHT] > 0, self._rows[0, :, MEAN], np.nan)
        return self._shaped(np.where(self._not_finite == 0, mean, self._not_finite))

    @property
    def var(self) -> Any:
        """The variance, with ddof=1."""
        with np.errstate(all="ignore"):
            unit = self._rows[0, :, UNIT]
            return self._shaped(self._scaled_var() * unit * unit)

    @property
    def std(self) -> Any:
        with np.errstate(all="ignore"):
            return self._shaped(np.sqrt(self._scaled_var()) * self._rows[0, :, UNIT])

    @property
    def stderr(self) -> Any:
        """The standard error of the mean, if the draws are independent."""
        first, second = self._rows[0].T, self._rows[1].T
        with np.errstate(all="ignore"):
            squares = second[SQUARES] * (second[UNIT] / first[UNIT]) ** 2
            squares += second[WEIGHT] * ((second[MEAN] - first[MEAN]) / first[UNIT]) ** 2
            error = np.sqrt(squares / first[WEIGHT] / self._freedom()) * first[UNIT]
        return self._shaped(error)

    def __repr__(self) -> str:
        return f"Welford(n={self.n}, mean={brief(self.mean)}, std={brief(self.std)})"

    @classmethod
    def _running(cls, values: np.ndarray, counts: Integers, backend: str) -> Self:
        """With a first axis for each of these ascending numbers of the first rows."""
        each, width = cls(backend=backend), math.prod(values.shape[1:])
        each._reset((len(counts), *values.shape[1:]))
        rows = each._rows[0].reshape(len(counts), width, FIELDS)
        merge_rows = backends.runner(moments.merge_rows, each._backend)
        for k, (start, stop) in enumerate(itertools.pairwise([0, *counts.tolist()])):
            each._fill_columns(range(k * width, (k + 1) * width), values[start:stop], None)
            if k:
                merge_rows(rows[k], rows[k - 1])
        each._rows[1], each._weight_unit = each._rows[0], 1.0
        with np.errstate(invalid="ignore"):
            each._n = each._n.reshape(len(counts), width).cumsum(axis=0).ravel()
            each._not_finite = each._not_finite.reshape(len(counts), width).cumsum(axis=0).ravel()
        return each

    def _freedom(self) -> Floats:
        """n - 1, or what takes its place under weights; NaN where there is no variance."""
        weight, squared = self._rows[:, :, WEIGHT]
        freedom = weight - squared / weight
        return np.where((freedom > 1e-15 * weight) & (self._not_finite == 0), freedom, np.nan)

    def _scaled_var(self) -> Floats:
        return self._rows[0, :, SQUARES] / self._freedom()

    def _shaped(self, columns: np.ndarray) -> Any:
        return columns.reshape(self._shape) if self._shape else columns.item()

    def _check_shape(self, name: str, other: Welford) -> None:
        if self._shape not in (None, other._shape):
            raise ValueError(
                f"{name} has draws of shape {other._shape}, but earlier draws had shape "
                f"{self._shape}; rows are draws, so a single one goes in as x[None]"
            )

    def _rows_in(self, unit: float) -> Floats:
        rows = self._rows.copy()
        if unit != self._weight_unit:
            ratio = self._weight_unit / unit
            with np.errstate(all="ignore"):
                rows[:, :, [WEIGHT, SQUARES]] *= np.array([ratio, ratio * ratio])[:, None, None]
        return rows

    def _fill(self, values: np.ndarray, weights: np.ndarray | None) -> None:
        largest = 1.0 if weights is None else float(np.ma.filled(weights, 0).max(initial=0))
        self._weight_unit = math.ldexp(0.5, math.frexp(largest)[1]) if largest else 0.0
        if (
            values.ndim == 2
            and values.flags.f_contiguous
            and len(values) >= _LONG
            and weights is None
        ):
            for j, column in enumerate(values.T):  # as in a DataFrame, each is in one piece
                self._fill_columns(range(j, j + 1), column, weights)
        else:
            self._fill_columns(range(len(self._n)), values, weights)
        if weights is None:
            self._rows[1] = self._rows[0]

    def _fill_columns(self, columns: range, values: np.ndarray, weights: np.ndarray | None) -> None:
        copied = not slabs.is_ready(values) or 1 < len(columns) < _WIDE or weights is not None
        for rows in slabs.split(values, copied=copied):
            table = values[rows].reshape(rows.stop - rows.start, len(columns))
            part = None if weights is None else weights[rows]
            if np.ma.is_masked(table) or np.ma.is_masked(part):
                self._add_unmasked(columns, table, part)
            else:
                plain_weights = None if part is None else np.asarray(part)
                self._add(slice(columns.start, columns.stop), np.asarray(table), plain_weights)

    def _add_unmasked(self, columns: range, table: np.ndarray, weights: np.ndarray | None) -> None:
        for j, column in zip(columns, table.T, strict=True):
            seen, kept = ~np.ma.getmaskarray(column), None
            if weights is not None:
                seen &= ~np.ma.getmaskarray(weights)
                kept = np.asarray(weights)[seen]
            self._add(slice(j, j + 1), np.asarray(column)[seen, None], kept)

    def _add(self, columns: slice, table: np.ndarray, weights: np.ndarray | None) -> None:
        self._n[columns] += len(table)
        if weights is not None and not weights.all():
            table, weights = table[weights > 0], weights[weights > 0]
        if len(table) == 0:
            return
        kernel: backends.Function
        if table.shape[1] >= _WIDE and (len(table) < _WIDE or not table.flags.f_contiguous):
            kernel, data = moments.add_columns, slabs.readable(table)
        else:
            kernel, data = moments.add_series, slabs.readable(table.T)
        add, rows = backends.runner(kernel, self._backend), self._rows[:, columns]
        if weights is None:
            add(rows[0], data, None)
        else:
            with np.errstate(under="ignore"):
                scaled = np.divide(weights, self._weight_unit, dtype=np.float64)
                add(rows[0], data, scaled)
                add(rows[1], data, scaled * scaled)
        if not np.isfinite(rows[0, :, MEAN]).all():
            with np.errstate(all="ignore"):
                sums = table.sum(axis=0, dtype=np.float64)
                self._not_finite[columns] += np.where(np.isfinite(sums), 0.0, sums)


def _checked_weights(weights: ArrayLike, rows: int) -> np.ndarray:
    array = np.atleast_1d(arguments.real_array("weights", weights))
    if array.shape != (rows,):
        raise ValueError(f"weights must have shape ({rows},), one for each draw, not {array.shape}")
    seen = np.ma.filled(array, 0)
    if rows and not (seen.min() >= 0 and np.isfinite(seen.max())):
        raise ValueError("weights must be finite and not negative")
    return array
