"""Checks of what `Samples` is built from."""

from typing import Any

import numpy as np

from ..engine import arguments
from ..kernels.jit import Floats


def floats(name: str, value: Any) -> Floats:
    """Returns a float64 array, without a copy if it is one."""
    array = arguments.real_array(name, value)
    if np.ma.is_masked(array):
        raise ValueError(f"{name} must be unmasked; leave the masked entries out")
    return np.asarray(array, np.float64)


def values(given: Any) -> Floats:
    array = floats("values", given)
    if not 1 <= array.ndim <= 3 or not array.size:
        raise ValueError(
            "values must hold at least one draw, in the shape (n,), (n, d) or (chain, draw, d), "
            f"not {array.shape}"
        )
    _require("values", array, np.isfinite(array), "finite")
    return array


def log_weights(given: Any, draws: Floats) -> Floats:
    """Returns a copy, which the caller's later changes do not reach."""
    if draws.ndim == 3:
        raise ValueError("log_weights cannot go with chains; pool the values to the shape (n, d)")
    array = floats("log_weights", given).copy()
    if array.shape != (len(draws),):
        raise ValueError(
            f"log_weights must have shape ({len(draws)},), one for each draw, not {array.shape}"
        )
    _require("log_weights", array, array < np.inf, "finite or -inf")
    if array.max() == -np.inf:
        raise ValueError("log_weights are all -inf; at least one draw must have weight")
    return array


def names(given: Any, source: Any, count: int) -> tuple[str, ...] | None:
    """Returns the given names, or else those of a pandas object."""
    if given is None:
        if hasattr(source, "columns"):
            given = source.columns
        elif getattr(source, "name", None) is not None:
            given = [source.name]
        else:
            return None
    elif isinstance(given, str):
        given = [given]
    elif not np.iterable(given):
        raise TypeError(f"names must be a sequence of strings, not {type(given).__name__}")
    texts = tuple(map(str, given))
    if not len(texts) == len(set(texts)) == count:
        raise ValueError(
            f"names must be {count} different ones, one for each quantity, not {texts}"
        )
    return texts


def _require(name: str, array: Floats, valid: np.ndarray, rule: str) -> None:
    if not valid.all():
        index = [int(i) for i in np.unravel_index(valid.argmin(), array.shape)]
        raise ValueError(f"{name} must be {rule}, but {name}{index} is {array[*index]}")
