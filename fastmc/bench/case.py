"""What a case is, and what the NumPy forms of its work share."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

SEED = 1
NUMPY_BLOCK = 8192
THINNING = 4  # of the size, for the many cases that need not span a chunk


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    kernels: tuple[Callable[..., Any], ...]  #: those whose errors would show in the result
    run: Callable[..., Any]  #: (size, backend=, workers= if threaded) -> an array or a list of them
    numpy: Callable[[int], Any] | None = None  #: the same work in NumPy; None for a check alone
    threaded: bool = False


def numpy_rng() -> np.random.Generator:
    """A fresh generator of NumPy's fastest kind."""
    return np.random.Generator(np.random.SFC64(SEED))


def _numpy_blocks(n: int) -> Iterator[int]:
    return (min(NUMPY_BLOCK, n - done) for done in range(0, n, NUMPY_BLOCK))


def mean_and_error(total: float, squares: float, n: int) -> tuple[float, float]:
    """From plain sums, as a hand-written loop would have it."""
    return total / n, math.sqrt(max(squares / n - (total / n) ** 2, 0) / n)


def numpy_mean(terms: Callable[[np.random.Generator, int], Any], n: int) -> tuple[float, float]:
    """The mean of n terms and its standard error, in blocks that stay in the cache."""
    rng, total, squares = numpy_rng(), 0.0, 0.0
    for size in _numpy_blocks(n):
        y = terms(rng, size)
        total, squares = total + y.sum(), squares + y @ y
    return mean_and_error(total, squares, n)
