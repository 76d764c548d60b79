"""The library functions and methods whose compiled form is known to agree with Python's.

`tests/engine/semantics/test_allowlist.py` compares each with the interpreter, on ordinary and
extreme values. Anything else sends the function to the interpreter.
"""

import cmath
import heapq
import math
import operator
from typing import Any

import numba
import numpy as np
from numba import types


def _get_members(module: Any, names: str) -> set[Any]:
    return {getattr(module, name) for name in names.split()}


UFUNCS_OF_OPERATORS: dict[Any, np.ufunc] = {
    operator.add: np.add,
    operator.sub: np.subtract,
    operator.mul: np.multiply,
    operator.truediv: np.divide,
    operator.floordiv: np.floor_divide,
    operator.mod: np.remainder,
    operator.pow: np.power,
    operator.and_: np.bitwise_and,
    operator.or_: np.bitwise_or,
    operator.xor: np.bitwise_xor,
    operator.lshift: np.left_shift,
    operator.rshift: np.right_shift,
    operator.neg: np.negative,
    operator.pos: np.positive,
    operator.invert: np.invert,
    operator.eq: np.equal,
    operator.ne: np.not_equal,
    operator.lt: np.less,
    operator.le: np.less_equal,
    operator.gt: np.greater,
    operator.ge: np.greater_equal,
}

#: By the kind of the result's dtype.
UFUNCS = {
    "b": _get_members(
        np,
        """equal not_equal less less_equal greater greater_equal isnan isinf isfinite signbit
        logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert
        multiply maximum minimum""",
    ),
    "i": _get_members(
        np,
        """add subtract multiply floor_divide remainder negative positive absolute sign square
        maximum minimum bitwise_and bitwise_or bitwise_xor invert""",
    ),
    "f": _get_members(
        np,
        """add subtract multiply divide floor_divide remainder fmod negative positive absolute fabs
        sign square sqrt cbrt reciprocal power float_power maximum minimum fmax fmin copysign
        floor ceil trunc rint exp exp2 expm1 log log2 log10 log1p logaddexp logaddexp2 hypot
        sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh
        deg2rad rad2deg radians degrees nextafter""",
    ),
    "c": _get_members(np, "add subtract multiply divide negative conjugate exp"),
}

#: Their arguments may be integers of any width.
FUNCTIONS_OF_ANY_DTYPE = {
    *(int, float, bool, str, len, range, enumerate, zip, tuple, slice, min, max, numba.prange),
    *(np.float64, np.float32, np.int64, np.bool_),
    *_get_members(
        math,
        """exp exp2 expm1 log log2 log10 log1p sqrt pow fabs copysign hypot floor ceil trunc gcd
        sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh radians degrees
        erf erfc gamma lgamma isnan isinf isfinite nextafter""",
    ),
    *_get_members(
        np,
        """shape size array asarray copy ascontiguousarray zeros ones empty full eye identity
        zeros_like ones_like empty_like sum mean max min amax amin argmax argmin any all
        count_nonzero nonzero flatnonzero sort argsort searchsorted bincount""",
    ),
}

HEAP_FUNCTIONS = _get_members(heapq, "heapify heappush heappop heappushpop heapreplace")

FUNCTIONS = FUNCTIONS_OF_ANY_DTYPE | {
    *(round, sum, divmod, sorted, list, set, dict, complex, cmath.exp, math.frexp, np.finfo),
    *HEAP_FUNCTIONS,
    np.polynomial.polynomial.polyval,
    *_get_members(
        np,
        """full_like arange linspace prod cumsum cumprod var std median quantile percentile ptp
        average nansum nanmean nanmax nanmin diff where clip round isclose interp digitize
        trapezoid dot vdot outer cross trace diag triu tril transpose reshape ravel flip roll
        repeat append concatenate stack hstack vstack column_stack unique convolve sinc
        real imag nan_to_num allclose array_equal isin cov corrcoef atleast_1d expand_dims kron
        logspace delete ediff1d argwhere""",
    ),
    *_get_members(np.linalg, "norm solve inv det slogdet cholesky eigvalsh pinv matrix_power"),
}

#: Numba's own rewrites insert these, for comprehensions and starred arguments.
NUMBA_HELPER_NAMES = {"length_of_iterator", "empty_inferred", "unpack_single_tuple"}
NUMBA_HELPER_NAMES |= {"mark_try_block", "end_try_block", "exception_check"}


def _split_names(names: str) -> set[str]:
    return set(names.split())


ARRAY_METHODS_OF_ANY_DTYPE = _split_names(
    """astype copy sum mean max min argmax argmin any all nonzero sort argsort reshape ravel
    flatten transpose item"""
)

#: By the type of the object.
ATTRIBUTES: dict[Any, set[str]] = {
    types.Array: ARRAY_METHODS_OF_ANY_DTYPE
    | _split_names("shape size ndim dtype T real imag prod cumsum cumprod var std dot clip fill"),
    types.List: _split_names("append extend insert pop remove index count copy reverse sort clear"),
    types.Set: {"add", "discard", "remove"},
    types.DictType: {"get", "keys", "values", "items"},
    types.Number: {"real", "imag", "conjugate"},
    types.RangeType: {"start", "stop", "step"},
    types.EnumMember: {"value"},
}
