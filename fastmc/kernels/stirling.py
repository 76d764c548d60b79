"""The parts of a density in which no large terms cancel, however large the counts (Loader 2000)."""

import math

import numpy as np

from .exponential import LARGEST, ROUNDER, SMALLEST_NORMAL, clip, log, log_of_normal
from .jit import inline
from .machine import as_bits, unsigned

HALF_LOG_TAU = 0.5 * math.log(math.tau)

#: From here on, eight terms of Stirling's series are exact to rounding.
LARGE = 8.0

#: For counts this small the textbook formulas lose no more than 1e-12, and are much quicker.
_SMALL_COUNTS = 512
_LOG_FACTORIALS = np.array([math.lgamma(k + 1) for k in range(_SMALL_COUNTS)])


@inline
def times(exponent: float, logarithm: float) -> float:
    """The log of a power, with 0**0 = 1."""
    return 0.0 if exponent == 0.0 else exponent * logarithm


@inline
def _is_small_count(k: float) -> bool:
    return (k == np.floor(k)) & (k >= 0.0) & (k < _SMALL_COUNTS)


@inline
def _log_factorial(k: float) -> float:
    """Of a small count. Anything else reads some entry too, so that no load needs a mask."""
    return _LOG_FACTORIALS[unsigned(as_bits(k + ROUNDER) & (_SMALL_COUNTS - 1))]


@inline
def remainder(y: float) -> float:
    """Of Stirling's formula, for y >= `LARGE`."""
    r = 1.0 / y
    s = r * r
    late = 1 / 1188 + s * (-691 / 360360 + s * (1 / 156 - s * (3617 / 122400)))
    return r * (1 / 12 + s * (-1 / 360 + s * (1 / 1260 + s * (-1 / 1680 + s * late))))


@inline
def large_excess(y: float) -> float:
    """`excess` for y >= `LARGE`, with one log in place of three."""
    return HALF_LOG_TAU + 0.5 * log_of_normal(y) + remainder(y)


@inline
def excess(k: float) -> float:
    """log Γ(k + 1) - k log k + k for a real k >= 0, which is about ½ log 2πk."""
    y = k + LARGE if k < LARGE else k
    value = large_excess(y)
    if k < LARGE:
        m = k * (k + 9.0)  # (k + 1)(k + 8) = m + 8, and so on inward
        skipped = log_of_normal((m + 8.0) * (m + 14.0) * (m + 18.0) * (m + 20.0))
        value += y * log_of_normal(y) - times(k, log_of_normal(k)) - LARGE - skipped
    return value


@inline
def deviance(k: float, mean: float, above: float) -> float:
    """k log(k / mean) + mean - k, where `above` is k - mean."""
    middle = 0.5 * k + 0.5 * mean  # their sum may overflow
    if abs(above) < 0.2 * middle:
        v = 0.5 * above / middle
        s = v * v
        late = 2 / 11 + s * (2 / 13 + s * (2 / 15 + s * (2 / 17)))
        return above * v + k * v * s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9 + s * late))))
    far = k * log_of_normal(clip(k / mean, SMALLEST_NORMAL, LARGEST)) - above
    return mean if k == 0.0 else far if mean > 0.0 else math.inf


@inline
def log_poisson(k: float, rate: float) -> float:
    textbook = times(k, log(rate)) - rate - _log_factorial(k)
    if _is_small_count(k):
        return textbook
    return -deviance(k, rate, k - rate) - excess(k)


@inline
def log_binomial(hits: float, misses: float, p: float, q: float) -> float:
    """The log chance of so many hits and misses, which need not be whole; q is 1 - p."""
    n = hits + misses
    ways = _log_factorial(n) - _log_factorial(hits) - _log_factorial(misses)
    textbook = ways + times(hits, log(p)) + times(misses, log(q))
    if _is_small_count(hits) & _is_small_count(misses) & (n < _SMALL_COUNTS):
        return textbook
    above = hits * q - misses * p
    spread = excess(n) - excess(hits) - excess(misses)
    return spread - deviance(hits, n * p, above) - deviance(misses, n * q, -above)
