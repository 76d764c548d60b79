"""How heavy the tail of a set of positive values is."""

import math
from typing import Any

import numpy as np

from ..kernels.jit import Floats

SHORTEST_TAIL = 5
SHORTEST_JUDGED_TAIL = 20

#: A tail matters only if the largest value has this share of the variance. Under infinite variance
#: it nearly always has, and below it a long tail belongs to a peak that is well sampled.
DOMINANT_SHARE = 0.02

#: A narrow peak's flanks look like a heavy tail, but its few largest values level off.
_SUMMIT, _FLAT_SUMMIT = 12, 0.3


def tail_length(n: int) -> int:
    """How many of the largest of `n` values to fit, as in Vehtari et al. (2024)."""
    return int(min(n / 5, 3 * math.sqrt(n)))


def is_heavy(k: float, largest: Floats) -> bool:
    """Whether the shape `k`, fitted to these ascending values, shows that there is no variance."""
    # The variance is infinite from k = 0.5 on. A short tail must also lie three standard errors,
    # of 1.25 / √length, above a harmless 0.25.
    length = len(largest) - 1
    if length < SHORTEST_JUDGED_TAIL or k <= min(max(0.5, 0.25 + 3.75 / math.sqrt(length)), 0.7):
        return False
    return hill(largest[-_SUMMIT - 1 :]) > _FLAT_SUMMIT


def hill(largest: Floats) -> float:
    """Hill's (1975) shape, for ascending values of which the first is the threshold."""
    return float(hill_of_logs(np.log(largest))) if largest[0] > 0 else math.inf


def hill_of_logs(logs: Floats) -> Any:
    return np.add.reduce(logs[..., 1:], axis=-1) / (logs.shape[-1] - 1) - logs[..., 0]


def pareto_k(largest: Floats) -> float:
    """Fits a generalised Pareto shape to ascending values, of which the first is the threshold.

    The estimator is that of Zhang and Stephens (2009), drawn a little toward 0.5 as in Vehtari et
    al. (2024). It is inf if the values are too few to tell, and -inf if they are all but tied.
    """
    if len(largest) <= SHORTEST_TAIL:
        return math.inf
    excess = largest[1:] / largest[-1] - largest[0] / largest[-1]
    excess = np.maximum(excess[excess > 1e-10 * largest[1:] / largest[-1]], 1e-290)
    size = len(excess)
    if size < SHORTEST_TAIL:
        return -math.inf
    points = 30 + math.isqrt(size)
    quartile = excess[int(size / 4 + 0.5) - 1]
    rates = 1 / excess[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    products = np.multiply.outer(-rates, excess)
    shapes = np.add.reduce(np.log1p(products, out=products), axis=1) / size
    log_likelihood = size * (np.log(-rates / shapes) - shapes - 1)
    weights = np.exp(log_likelihood - log_likelihood.max())
    rate = weights @ rates / weights.sum()
    return float((np.log1p(-rate * excess).sum() + 10 * 0.5) / (size + 10))
