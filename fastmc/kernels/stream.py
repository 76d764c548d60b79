"""Draws taken one at a time, for when each has parameters of its own.

Uniforms, normals and exponentials are made in batches by the vector kernels and handed out singly.
Every sampler takes the shapes of a `Form` and gives its family's standard form. They call the
C library's `exp` and `log`, which for one value are quicker than the vector kernels.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .generator import BATCH, Words
from .jit import Floats, Integers, inline, scalar_kernel
from .machine import call, rarely, unsigned
from .stirling import log_binomial, log_poisson
from .variates import fill_exponential, fill_normal, fill_uniform, log_gamma_chance

FILLS = fill_uniform, fill_normal, fill_exponential
STOCK = 4 * BATCH

#: Below this mean a count is found by adding up its chances, and from it on by rejection.
_FEW = 10.0
_NO_CHANCE = 1e-20  # ends a search that rounding has left without an answer


class Stream(NamedTuple):
    fills: Any  #: `FILLS`, for `call`
    lanes: Words
    stock: Floats  #: `STOCK` values from each of `FILLS`
    left: Integers  #: how many of each are not yet used


@inline
def _take(stream: Stream, kind: int) -> float:
    left = stream.left[kind]
    if rarely(left == 0):
        call(stream.fills[kind], (stream.lanes, stream.stock[kind * STOCK : (kind + 1) * STOCK]))
        left = STOCK
    stream.left[kind] = left - 1
    return stream.stock[unsigned(kind * STOCK + left - 1)]


@inline
def uniform(stream: Stream) -> float:
    return _take(stream, 0)


@inline
def normal(stream: Stream) -> float:
    return _take(stream, 1)


@inline
def exponential(stream: Stream) -> float:
    return _take(stream, 2)


@inline
def _boosted_gamma(stream: Stream, shape: float) -> tuple[float, float]:
    """Marsaglia and Tsang (2000), as a draw and the log of a factor for shapes below 1."""
    d = shape + 2 / 3 if shape < 1.0 else shape - 1 / 3
    c = 1.0 / math.sqrt(9.0 * d)
    while True:
        e, u = c * normal(stream), uniform(stream)
        # The chance is at least 1 - ¾ d e⁴ / min(1 + e, 1), by Taylor's remainder.
        sure = (1.0 - u) * (1.0 + min(e, 0.0)) > 0.75 * d * (e * e) ** 2
        if sure or np.log(u) < log_gamma_chance(d, e):
            return d * (1.0 + e) ** 3, -exponential(stream) / shape if shape < 1.0 else 0.0


@scalar_kernel
def gamma(stream: Stream, shape: float) -> float:
    draw, log_factor = _boosted_gamma(stream, shape)
    return draw * np.exp(log_factor) if shape < 1.0 else draw


@scalar_kernel
def beta(stream: Stream, a: float, b: float) -> float:
    (x, log_x), (y, log_y) = _boosted_gamma(stream, a), _boosted_gamma(stream, b)
    return x / (x + (y * np.exp(log_y - log_x) if min(a, b) < 1.0 else y))


@inline
def log_normal(stream: Stream, mu: float, sigma: float) -> float:
    return np.exp(mu + sigma * normal(stream))


@inline
def student_t(stream: Stream, df: float) -> float:
    draw, log_factor = _boosted_gamma(stream, 0.5 * df)
    return normal(stream) * math.sqrt(0.5 * df / draw) * np.exp(-0.5 * log_factor)


@inline
def cauchy(stream: Stream) -> float:
    return np.tan(math.pi * (uniform(stream) - 0.5))


@inline
def _searched(u: float, chance: float, top: float, slope: float) -> float:
    """Inverts a count whose chances start at `chance` and go on by the ratio top / k - slope."""
    k = 0.0
    while u > chance > _NO_CHANCE:
        u, k = u - chance, k + 1.0
        chance *= top / k - slope
    return k


@inline
def _candidate(
    stream: Stream, a: float, b: float, mean: float, shift: float, squeeze: float
) -> tuple[float, float]:
    """Hörmann's transformed rejection (1993): a count and its height, which is 0 if it is sure."""
    u, v = uniform(stream) - 0.5, uniform(stream)
    edge, whole = 0.5 - abs(u), np.floor(mean)
    k = whole + np.floor((2.0 * a / edge + b) * u + (mean - whole + shift))
    return k, 0.0 if (edge >= 0.07) & (v <= squeeze) else v / (a / edge**2 + b)


@scalar_kernel
def poisson(stream: Stream, rate: float) -> float:
    if rate < _FEW:
        return _searched(uniform(stream), np.exp(-rate), rate, 0.0)
    b = 0.931 + 2.53 * math.sqrt(rate)
    a, squeeze = -0.059 + 0.02483 * b, 0.9277 - 3.6224 / (b - 2.0)
    while True:
        k, height = _candidate(stream, a, b, rate, 0.43, squeeze)
        if height == 0.0:
            return k
        if k >= 0.0 and np.log(height * (1.1239 + 1.1328 / (b - 3.4))) <= log_poisson(k, rate):
            return k


@inline
def _fall(k: float, n: float, p: float) -> float:
    """Of a binomial's log chance, from its mode to k."""
    n, p = n + 0.0 * k, p + 0.0 * k  # or LLVM would take the mode's logs ahead, for every draw
    mode, q = np.floor((n + 1.0) * p), 1.0 - p
    return log_binomial(k, n - k, p, q) - log_binomial(mode, n - mode, p, q)


@inline
def _rarer_outcomes(stream: Stream, n: float, p: float) -> float:
    q = 1.0 - p
    if n * p < _FEW:
        return min(
            _searched(uniform(stream), np.exp(n * np.log1p(-p)), (n + 1.0) * (p / q), p / q), n
        )
    sd = math.sqrt(n * p * q)
    b = 1.15 + 2.53 * sd
    a, squeeze = -0.0873 + 0.0248 * b + 0.01 * p, 0.92 - 4.2 / b
    while True:
        k, height = _candidate(stream, a, b, n * p, 0.5, squeeze)
        if height == 0.0:
            return k
        if 0.0 <= k <= n and np.log(height * (2.83 + 5.1 / b) * sd) <= _fall(k, n, p):
            return k


@scalar_kernel
def binomial(stream: Stream, n: float, p: float) -> float:
    rarer = _rarer_outcomes(stream, n, min(p, 1.0 - p))
    return n - rarer if p > 0.5 else rarer


@inline
def negative_binomial(stream: Stream, n: float, p: float) -> float:
    return poisson(stream, gamma(stream, n) * ((1.0 - p) / p))


@inline
def beta_binomial(stream: Stream, n: float, a: float, b: float) -> float:
    return binomial(stream, n, beta(stream, a, b))
