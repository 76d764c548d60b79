"""Sums, extremes, products, norms and sorts in a user's function, as loops that LLVM can reshape.

For each draw, Numba's own call BLAS or allocate, which on a small array takes most of the time.
Its sum comes already unrolled, and so cannot be vectorised.
"""

import operator
from typing import Any

import numpy as np
from numba import types

from ..kernels.jit import compiled_as, portable
from .semantics.substitution import REPLACEMENTS

#: From so many entries on, BLAS repays its call.
_LARGE = 4096

_LONGEST_NETWORK = 16


def product(a: Any, b: Any) -> Any:
    return a @ b


@portable
def _require_match(length: int, other: int) -> None:
    if length != other:
        raise ValueError("the shapes in a matrix product do not match")


@portable
def _of_vectors(a: Any, b: Any) -> float:
    _require_match(len(a), len(b))
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@portable
def _by_rows(matrix: Any, vector: Any) -> Any:
    _require_match(matrix.shape[1], len(vector))
    out = np.empty(len(matrix))
    for row in range(len(matrix)):
        total = 0.0
        for i in range(len(vector)):
            total += matrix[row, i] * vector[i]
        out[row] = total
    return out


@portable
def _by_columns(vector: Any, matrix: Any) -> Any:
    _require_match(len(vector), len(matrix))
    out = np.empty(matrix.shape[1])
    for column in range(len(out)):
        out[column] = 0.0
    for i in range(len(vector)):
        for column in range(len(out)):
            out[column] += vector[i] * matrix[i, column]
    return out


@compiled_as(product)
def _product(a: Any, b: Any) -> Any:
    arrays = [kind for kind in (a, b) if isinstance(kind, types.Array)]
    dtypes = {kind.dtype for kind in arrays}
    is_real = all(isinstance(d, types.Float | types.Integer | types.Boolean) for d in dtypes)
    if (
        len(arrays) < 2
        or not is_real
        or types.float64 not in dtypes
        or a.ndim + b.ndim not in (2, 3)
    ):
        return lambda a, b: a @ b
    if a.ndim == b.ndim:
        return lambda a, b: _of_vectors(a, b)
    own = _by_rows if a.ndim == 2 else _by_columns
    if len(dtypes) > 1 or "A" in (a.layout, b.layout):
        return lambda a, b: own(a, b)
    return lambda a, b: own(a, b) if a.size + b.size < _LARGE else a @ b


def _is_vector(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 1 and kind.dtype == types.float64


def _by_exchanges(x: Any) -> Any:
    """Of odd and even neighbours by turns, with no branch. NaN comes last, as in NumPy."""
    if len(x) > _LONGEST_NETWORK:
        return np.sort(x)
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = x[i]
    for turn in range(len(x)):
        for i in range(turn % 2, len(x) - 1, 2):
            a, b = out[i], out[i + 1]
            out[i], out[i + 1] = (b, a) if (b < a) | (a != a) else (a, b)
    return out


@portable
def _total(x: Any) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i]
    return total


@portable
def _extreme(x: Any, sign: float) -> float:
    """With no early exit. A NaN wins, as in NumPy."""
    if len(x) == 0:
        raise ValueError("an empty array has no maximum or minimum")
    best = x[0]
    for i in range(1, len(x)):
        best = x[i] if (sign * x[i] > sign * best) | (x[i] != x[i]) else best
    return best


@portable
def _running_totals(x: Any) -> Any:
    out, total = np.empty(len(x)), 0.0
    for i in range(len(x)):
        out[i] = total = total + x[i]
    return out


def _on_vectors(own: Any, usual: Any) -> Any:
    """Returns a function for compiled code that is `own` on a vector of floats."""

    def function(x: Any) -> Any:
        return usual(x)

    compiled_as(function)(lambda x: own if _is_vector(x) else usual)
    return function


def take_over() -> None:
    REPLACEMENTS[operator.matmul] = REPLACEMENTS["dot", "numpy", 2] = product
    for name, (own, usual) in {
        ("norm", "numpy.linalg", 1): (
            lambda x: np.sqrt(_of_vectors(x, x)),
            lambda x: np.sqrt(np.sum(np.abs(x * 1.0) ** 2)),  # unscaled, as NumPy's is
        ),
        ("sort", "numpy", 1): (_by_exchanges, lambda x: np.sort(x)),
        ("sum", "numpy", 1): (lambda x: _total(x), lambda x: np.sum(x)),
        "sum": (lambda x: _total(x), lambda x: x.sum()),
        ("mean", "numpy", 1): (lambda x: _total(x) / len(x), lambda x: np.mean(x)),
        "mean": (lambda x: _total(x) / len(x), lambda x: x.mean()),
        ("max", "numpy", 1): (lambda x: _extreme(x, 1.0), lambda x: np.max(x)),
        "max": (lambda x: _extreme(x, 1.0), lambda x: x.max()),
        ("min", "numpy", 1): (lambda x: _extreme(x, -1.0), lambda x: np.min(x)),
        "min": (lambda x: _extreme(x, -1.0), lambda x: x.min()),
        ("cumsum", "numpy", 1): (lambda x: _running_totals(x), lambda x: np.cumsum(x)),
        "cumsum": (lambda x: _running_totals(x), lambda x: x.cumsum()),
    }.items():
        REPLACEMENTS[name] = _on_vectors(own, usual)
