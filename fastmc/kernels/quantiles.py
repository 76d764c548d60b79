"""Quantile functions on a block: each kernel turns uniforms into its family's standard form.

A row's table is the mass below a truncation, the mass above it, and the mass that is kept.
"""

import math
import statistics

from .block import BLOCK
from .exponential import exp, log, log1p, minus_log
from .form import TABLE, A, B
from .jit import Floats, inline, kernel
from .numba_internals import stack_array
from .polynomial import interpolant
from .variates import cotangent
from .vectors import WORD, sign_bits

BELOW, ABOVE, KEPT = range(TABLE, TABLE + 3)

#: In w = -log 4pq, as in Giles (2011): up to here one polynomial serves, for 99.9% of draws.
_BULK = 6.25


def _score(w: float) -> tuple[float, float]:
    """Returns |z| and |p - q|."""
    gap = math.sqrt(-math.expm1(-w))
    tail = math.exp(-w) / (2 + 2 * gap)
    if gap < 0.5:  # the tail's rounding would show, so go by the gap that it really has
        gap = 1 - 2 * tail
    return -statistics.NormalDist().inv_cdf(tail), gap


_in_bulk = interpolant(lambda w: _score(w)[0] / _score(w)[1], 26, (0.0, _BULK))
_in_tail = interpolant(
    lambda t: _score(math.exp(t))[0] / math.exp(t / 2), 36, (math.log(_BULK), math.log(705))
)


@inline
def _tails(row: Floats, u: float) -> tuple[float, float]:
    """The whole family's mass on either side, each to its last digit."""
    return row[BELOW] + u * row[KEPT], row[ABOVE] + (1.0 - u) * row[KEPT]


@kernel
def invert_uniform(row: Floats, x: Floats) -> None:
    for i in range(len(x)):
        x[i] = _tails(row, x[i])[0]


@kernel
def invert_exponential(row: Floats, x: Floats) -> None:
    for i in range(len(x)):
        p, q = _tails(row, x[i])
        x[i] = log1p(p / q)


@kernel
def invert_cauchy(row: Floats, x: Floats) -> None:
    for i in range(len(x)):
        p, q = _tails(row, x[i])
        x[i] = math.copysign(cotangent(min(p, q)), p - q)


@kernel
def invert_normal(row: Floats, x: Floats) -> None:
    w, margin = stack_array(BLOCK), stack_array(BLOCK)
    for i in range(BLOCK):
        p, q = _tails(row, x[i])
        w[i], x[i] = minus_log(4.0 * p * q), p - q
    for i in range(BLOCK):
        x[i], margin[i] = x[i] * (_in_bulk(w[i]) if w[i] <= _BULK else 1.0), _BULK - w[i]
    for start in range(0, BLOCK, WORD):
        if sign_bits(margin, start):
            z, far = x[start : start + WORD], w[start : start + WORD]
            for i in range(WORD):
                size = math.sqrt(far[i]) * _in_tail(log(far[i]))
                z[i] = math.copysign(size, z[i]) if far[i] > _BULK else z[i]


@kernel
def invert_log_normal(row: Floats, x: Floats) -> None:
    invert_normal(row, x)
    for i in range(len(x)):
        x[i] = exp(row[A] + row[B] * x[i])
