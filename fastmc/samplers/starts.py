"""Checks where chains start, and their bounds."""

import math
from typing import Any

import numpy as np

from ..engine import arguments
from ..kernels.jit import Floats
from .density import MOST_AXES

_FAR = 1e10  # times the start
_MOST_CHAINS, _MOST_VALUES = 1000, 10**9


def checked_starts(init: Any, chains: int, draws: int) -> Floats:
    given = np.ma.filled(arguments.real_array("init", init).astype(float), np.nan)
    if given.ndim > 2 or not given.size or (given.ndim == 2 and len(given) != chains):
        raise ValueError(
            f"init must be one point or a row for each of the {chains} chains, "
            f"not of shape {given.shape}"
        )
    axes = given.shape[-1] if given.ndim else 1
    for name, size, most in [
        ("the number of parameters in init", axes, MOST_AXES),
        ("chains", chains, _MOST_CHAINS),
        ("chains × draws × parameters", chains * draws * axes, _MOST_VALUES),
    ]:
        if size > most:
            raise ValueError(f"{name} must be {most:,} at most, not {size:,}")
    if not np.isfinite(given).all():
        raise ValueError(f"init must be finite, not {given.tolist()}")
    return np.array(np.broadcast_to(given, (chains, axes)), order="C")


def checked_bounds(bounds: Any, starts: Floats) -> Floats:
    axes = starts.shape[1]
    try:
        pairs = [None] * axes if bounds is None else list(bounds)
        if axes == 1 and len(pairs) == 2 and not any(map(np.iterable, pairs)):
            pairs = [pairs]
        limits = np.array([_limits(pair) for pair in pairs], float).reshape(-1, 2)
    except TypeError, ValueError, OverflowError:
        raise TypeError(f"bounds must be a list of (low, high), not {bounds!r}") from None
    if len(limits) != axes:
        raise ValueError(
            f"bounds must have a (low, high) for each of {axes} parameters, not {len(limits)}"
        )
    for axis, ((low, high), values) in enumerate(zip(limits.tolist(), starts.T, strict=True)):
        if not low < high:
            raise ValueError(f"bounds[{axis}] must have low below high, not ({low}, {high})")
        outside = values[(values <= low) | (values >= high)]
        if outside.size:
            raise ValueError(
                f"init is outside the bounds: parameter {axis} is {outside[0]}, but must lie "
                f"strictly between {low} and {high}"
            )
    return limits


def _limits(pair: Any) -> tuple[Any, Any]:
    low, high = (None, None) if pair is None else pair
    return -math.inf if low is None else low, math.inf if high is None else high


def near(limits: Floats, starts: Floats) -> Floats:
    """A transform from a bound that is very far away would leave too few digits."""
    is_far = abs(limits) / _FAR > np.maximum(abs(starts).max(axis=0), 1)[:, None]
    return np.where(is_far, [-math.inf, math.inf], limits)
