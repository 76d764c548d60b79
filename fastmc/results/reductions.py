"""`mean`, `var` and `std` with NumPy's arguments, and with a weight for each row."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..kernels.jit import Floats


def reduce(name: str, draws: Floats, weights: Floats | None, axis: Any, **options: Any) -> Any:
    within_draws = axis is not None and 0 not in normalize_axis_tuple(axis, draws.ndim)
    with np.errstate(all="ignore"):
        if weights is None or within_draws:
            result = getattr(draws, name)(axis, **options)
        else:
            result = _weighted(name, draws, weights, axis, **options)
    return float(result) if type(result) is np.float64 else result


def _weighted(
    name: str,
    draws: Floats,
    weights: Floats,
    axis: Any,
    *,
    ddof: float = 0,
    where: Any = True,
    **options: Any,
) -> Any:
    """`ddof` is taken from the effective number of draws, as in `np.cov` with `aweights`."""
    shares = np.broadcast_to(weights, draws.T.shape).T * where
    shares /= shares.sum(axis, keepdims=True)
    if name == "mean":
        return (shares * draws).sum(axis, **options)
    deviations = draws - (shares * draws).sum(axis, keepdims=True)
    freedom = np.maximum(1 - ddof * np.square(shares).sum(axis, keepdims=True), 0)
    var = (shares * deviations * deviations / freedom).sum(axis, **options)
    return var if name == "var" else np.sqrt(var, out=options.get("out"))
