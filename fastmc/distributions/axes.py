"""Arguments that give the distribution of a draw, which may have many axes."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from ..engine import arguments
from ..kernels.jit import Floats
from .base import Distribution
from .from_scipy import adapted


class Axis(Protocol):
    """What the searches around a run need to know of one axis by itself."""

    @property
    def step(self) -> float: ...

    def support(self) -> tuple[float, float]: ...

    def spread(self) -> tuple[float, float]: ...

    def nearest(self, x: Floats) -> Floats: ...

    def ppf(self, q: Any) -> Any: ...

    def logpdf(self, x: Any, *, backend: str) -> Any: ...


class Axes:
    """Independent parts, each of one axis or of several. Its items are the single axes."""

    def __init__(self, parts: Sequence[Any], listed: bool = False) -> None:
        """`listed` says that the user gave a sequence, even if of one axis."""
        self.parts, self.listed = parts, listed
        self.firsts = [0, *itertools.accumulate(part.dimension for part in parts)]

    def __len__(self) -> int:
        return self.firsts[-1]

    @functools.cached_property
    def _axes(self) -> list[Axis]:
        return [axis for part in self.parts for axis in part.marginals()]

    def __getitem__(self, axis: int) -> Axis:
        return self._axes[axis]

    def __iter__(self) -> Iterator[Axis]:
        return iter(self._axes)

    def logpdf(self, points: Floats, backend: str) -> Floats:
        """The joint log density of each column."""
        total = np.zeros(points.shape[1])
        for part, first in zip(self.parts, self.firsts, strict=False):
            x = points[first : first + part.dimension].T
            total += part.logpdf(x, backend=backend).reshape(-1)
        return total


def distribution(name: str, value: Any) -> Any:
    """Returns one of fastmc's distributions as it is, and one of SciPy's adapted."""
    dist = value if isinstance(value, Distribution) else adapted(name, value)
    if dist is None:
        raise TypeError(
            f"{name} must be a distribution of fastmc's or SciPy's, such as Normal(0, 1), or a "
            f"list of them, not {value if isinstance(value, type) else type(value).__name__}"
        )
    return dist


def axes_of(name: str, value: Any, dimension: int | None = None) -> Axes:
    """Given a `dimension`, a distribution of one variable serves for all axes."""
    listed = isinstance(value, list | tuple)
    known: dict[int, Any] = {}
    for item in value if listed else [value]:
        if id(item) not in known:
            known[id(item)] = distribution(name, item)
    dists = [known[id(item)] for item in (value if listed else [value])]
    if not listed and not dists[0].draw_shape:
        return Axes(dists[0].parts() * (dimension or 1))
    size = arguments.dimension(name, sum(math.prod(dist.draw_shape) for dist in dists))
    if size != (dimension or size):
        raise ValueError(f"{name} must have one entry for each of {dimension} axes, not {size}")
    return Axes([part for dist in dists for part in _parts(name, dist)], listed=True)


def _parts(name: str, dist: Any) -> list[Any]:
    if len(dist.draw_shape) > 1:
        raise ValueError(
            f"a draw of {name} must be a number or a vector, not of shape {dist.draw_shape}"
        )
    return dist.parts()
