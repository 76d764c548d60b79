"""Every function on the allowlist, compiled against interpreted, on ordinary and extreme values."""

import ast
import math
import re

import numpy as np
import pytest

from fastmc.engine.semantics import allowlist
from tests.engine.semantics.comparison import compare_backends

_rng = np.random.default_rng(1)
SPECIAL_VALUES = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.0, 1e300, math.inf, -math.inf, math.nan]
POINTS = np.hstack(
    [
        _rng.uniform(0.1, 1, (4, 20)),
        _rng.normal(0, 3, (4, 20)),
        _rng.choice(SPECIAL_VALUES, (4, 200)),
    ]
)

PRELUDE = """
import cmath, heapq
def use_heap(heap, item):
    heapq.heapify(heap)
    heapq.heappush(heap, 0.5)
    popped = [heapq.heappushpop(heap, item), heapq.heapreplace(heap, 1.0), heapq.heappop(heap)]
    del heap[0]
    heap.remove(heap[-1])
    return popped + heap
def f(x):
    a, b = x[0], x[1]
    k = np.array([int(min(max(-9.0, v), 9.0)) for v in x])
    M = x.reshape(2, 2)
"""


def list_names(functions, module):
    return sorted(f.__name__ for f in functions if getattr(module, f.__name__, None) is f)


def call_ufuncs(kind, operands):
    return [
        f"np.{u.__name__}({', '.join(operands[: u.nin])})"
        for u in sorted(allowlist.UFUNCS[kind], key=str)
    ]


_BINARY_MATH = "pow", "copysign", "hypot", "atan2", "nextafter"
_LOGICAL = "bitwise", "invert", "multiply"

SCALAR_EXPRESSIONS = [
    # NumPy's own power(-inf, 0.5) is NaN for numbers, and inf for arrays.
    *(each.replace("np.power(a", "np.power(max(a, -9.0)") for each in call_ufuncs("f", ["a", "b"])),
    *(each for each in call_ufuncs("b", ["a", "b"]) if not any(name in each for name in _LOGICAL)),
    *(
        f"math.{name}({'a, b' if name in _BINARY_MATH else 'a'})"
        for name in list_names(allowlist.FUNCTIONS, math)
        if name not in ("gcd", "floor", "ceil", "trunc")
    ),
    *["a % b", "a // b", "divmod(a, b)[0]", "a**b", "min(a, b)", "max(a, b)", "max(a, 0, b)"],
    *["bool(a)", "np.bool_(a)", "float(a)", "np.float64(a)", "np.float32(a)", "abs(a)"],
]

#: Each entry is compiled as one function, whose results are flattened.
ARRAY_EXPRESSIONS = [
    *(", ".join(SCALAR_EXPRESSIONS[i : i + 20]) for i in range(0, len(SCALAR_EXPRESSIONS), 20)),
    ", ".join(call_ufuncs("i", ["k", "k[::-1]"])),
    ", ".join(each for each in call_ufuncs("b", ["FLAGS", "k > 0"]) if "signbit" not in each),
    "x % x[::-1], x // x[::-1], x**x[::-1], x**k, k**2, k / k[::-1], np.maximum(x, b), np.sign(x)",
    "int(a), round(a), math.floor(a), math.ceil(a), math.trunc(a), np.int64(a), math.gcd(k[0], 6)",
    "cmath.exp(1j * k[0]).real, np.exp(complex(k[0], k[1])).conjugate().imag",
    "np.real(x), np.imag(x)",
    "min(x), max(x), sum(k), len(x), sum([a, b]), max([a, b]), min((a, b))",
    "sorted([a, b, 1.0])",
    "np.sum(x), np.prod(x), np.mean(x), np.var(x), np.std(x), np.cumsum(x), np.cumprod(x)",
    "x.sum(), x.prod(), x.mean(), x.var(), x.std(), x.cumsum(), x.cumprod(), M.sum(axis=1)",
    "np.max(x), np.amin(M), np.amax(M), np.min(x), np.argmax(x), np.argmin(x), M.argmax(), M.min()",
    "np.sum(k), np.mean(k), np.var(k), np.sum(BYTES), np.cumsum(FLAGS)",
    "np.sum(x > 0), np.mean(x > 0)",
    "np.any(x), np.all(x), np.count_nonzero(x), np.flatnonzero(x).sum(), np.nonzero(x)[0].sum()",
    "np.nansum(x), np.nanmean(x)",
    "np.nanmax(x), np.nanmin(x), np.ptp(x), np.median(x), np.average(x), np.unique(x).sum()",
    "np.quantile(x, 0.3), np.percentile(x, 90)",
    "np.sort(x), np.sort(k), np.argsort(k, kind='stable')",
    "np.argsort(x)",
    "np.argsort(k)",
    "np.searchsorted(np.sort(x), b), np.digitize(x, np.arange(3.0))",
    "np.interp(a, np.arange(4.0), x)",
    "np.clip(x, -1.0, 1.0), np.isclose(a, b)",
    "np.bincount(np.abs(k), minlength=10), np.diff(x), np.diff(k)",
    "np.where(x > 0, x, b), np.round(x, 1)",
    "np.trapezoid(x), np.convolve(x, FLOATS), np.sinc(x)",
    "np.dot(x, x), np.vdot(x, FLOATS), M @ M, x.dot(x), np.outer(x, x)",
    "np.cross(x[:3], FLOATS[:3])",
    "np.trace(M), np.diag(M), np.triu(M), np.tril(M), np.transpose(M), np.ravel(M.T), M.flatten()",
    "np.flip(x), np.roll(x, k[0]), np.repeat(x, 2), np.append(x, a), np.concatenate((x, k))",
    "np.stack((x, x)), np.hstack((x, x)), np.vstack((x, x)), np.column_stack((x, x))",
    "np.zeros(2), np.ones(2), np.full(2, a), np.eye(2), np.identity(2)",
    "np.zeros_like(x), np.ones_like(k)",
    "np.empty(2).size, np.empty_like(x).ndim, np.shape(M)[0], np.size(M)",
    "np.full_like(k, a)",
    "np.arange(k[0], k[1]).sum(), np.linspace(k[0], 1, 3), np.asarray(LIST) * 2, np.copy(x)",
    "np.ascontiguousarray(M.T), np.reshape(x, (2, 2)), x.astype(np.int64), np.array(COUNTS) * 2",
    "np.nan_to_num(x), np.finfo(np.float64).eps, np.array_equal(x, x), math.frexp(a)[0]",
    "np.allclose(x, FLOATS), np.isin(x, FLOATS), np.polynomial.polynomial.polyval(a, x)",
    "np.cov(x, FLOATS), np.corrcoef(x, FLOATS)",
    "x.clip(-1.0, 1.0)",
    "np.atleast_1d(x), np.expand_dims(x, 0), np.kron(x, x), np.logspace(0, k[0], 3)",
    "np.delete(x, k[0]), np.ediff1d(x), np.argwhere(x > 0).sum()",
    "np.linalg.pinv(M + np.eye(2) / 3), np.linalg.matrix_power(M, 3)",
    "use_heap([a, b, x[2]], x[3])",
    "np.linalg.norm(x), np.linalg.norm(M)",
    "np.linalg.det(M), np.linalg.slogdet(M)[0]",
    "np.linalg.solve(M, x[:2]), np.linalg.inv(M)",
    "np.linalg.cholesky(M), np.linalg.eigvalsh(M)",
]


@pytest.mark.parametrize("expressions", ARRAY_EXPRESSIONS, ids=lambda text: text[:40])
def test_compiled_functions_agree_with_python(expressions):
    items = ast.parse(f"({expressions},)").body[0].value.elts
    lines = [f"    flatten_into(out, {ast.unparse(item)})\n" for item in items]
    source = f"{FLATTEN}{PRELUDE}    out = [0.0]\n{''.join(lines)}    return out"
    outcomes = compare_backends(source, POINTS)
    assert outcomes["compiled"], outcomes


FLATTEN = """
def flatten_into(out, value):
    for item in np.asarray(value).copy().ravel():
        out.append(1.0 * item)
"""


def test_every_function_on_the_allowlist_is_compared():
    compared = set(re.findall(r"(\w+)\(", " ".join([PRELUDE, *ARRAY_EXPRESSIONS])))
    names = {function.__name__ for function in allowlist.FUNCTIONS}
    structural = {
        "str",
        "range",
        "prange",
        "enumerate",
        "zip",
        "tuple",
        "slice",
        "list",
        "set",
        "dict",
    }
    assert names - compared <= structural
