"""Lays a form out as the kernels read it."""

import functools
import math
import sys
from typing import Any

import numpy as np

from ..engine import backends
from ..kernels.families import Kernels
from ..kernels.form import Form
from ..kernels.jit import Floats
from . import forms

#: The form of what needs no shifting or scaling.
UNMOVED = forms.continuous(0.0, 1.0, -math.inf, math.inf)


def inner_limits(f: Form) -> tuple[Any, Any]:
    """The limits of a draw: for a density, the floats just inside the support, but no subnormal."""
    if f.step:
        return f.low, f.high
    return (_remembered if type(f.low) is type(f.high) is float else _inside)(f.low, f.high)


@np.errstate(all="ignore")
def _inside(low: Any, high: Any) -> tuple[Any, Any]:
    margin = np.minimum(sys.float_info.min, (high - low) / 4)
    return (
        np.maximum(np.nextafter(low, high), low + margin),
        np.minimum(np.nextafter(high, low), high - margin),
    )


_remembered = functools.lru_cache(maxsize=64)(_inside)


def piles(dist: Any, f: Form) -> list[tuple[float, float, float]]:
    """For each edge with mass beyond the nearest draw: the edge, that draw, and that mass."""
    first, last = inner_limits(f)
    edges = (f.low, first, dist.cdf(first)), (f.high, last, dist.sf(last))
    return [edge for edge in edges if edge[2] > 1e-12 and math.isfinite(edge[0])]


def row_of(f: Form) -> Floats:
    return np.array([*f, *inner_limits(f)])


def flattened(value: Any, shape: tuple[int, ...]) -> Any:
    """Leaves a number as it is, and gives an array an entry for each element of `shape`."""
    if type(value) is float or np.ndim(value) == 0:
        return float(value)
    whole = value if np.shape(value) == shape else np.broadcast_to(value, shape)
    flat = np.ascontiguousarray(whole, np.float64).reshape(-1)
    flat.flags.writeable = False  # always, or a kernel would be compiled for both kinds
    return flat


def flat_form(f: Form, shape: tuple[int, ...]) -> Form:
    return Form(*[flattened(field, shape) for field in f])


def log_density(kernels: Kernels, f: Form, x: Any, backend: str) -> Any:
    """For a form and points that broadcast."""
    out = np.empty(np.broadcast(x, *f).shape)
    evaluate = backends.runner(kernels.evaluate, backend)
    evaluate(flat_form(f, out.shape), flattened(x, out.shape), out.reshape(-1))
    return out[()]
