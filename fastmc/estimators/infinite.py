"""Finds where an integrand's mass lies between infinite limits, and a proposal that reaches it."""

import math
from typing import Any

import numpy as np

from ..distributions import Cauchy, Uniform
from ..distributions.axes import Axes
from ..engine.block_function import BlockFunction
from ..kernels.jit import Floats
from .problem import Problem

#: The scan's distances from a finite limit, and from zero.
_NEAREST, _FARTHEST = 1e-9, 1e12

_POINTS = 8192  # on each side, shared among the infinite axes
_PEAKS, _ZOOMS, _ZOOM_POINTS = 16, 8, 17

#: The scan starts from here on each axis, away from the zeros that a formula is likely to have.
_START = 0.637


def between(low: float, high: float, centre: float | None = None, width: float = 1.0) -> Any:
    """A uniform distribution if the limits are finite, and else a truncated Cauchy."""
    if math.isfinite(low) and math.isfinite(high):
        return Uniform(low, high)
    centre = min(max(0.0, low), high) if centre is None else centre
    return Cauchy(centre, max(width, 1e-10 * abs(centre))).truncate(low, high)


def proposal(function: BlockFunction, problem: Problem) -> tuple[Axes, Floats | None]:
    """One that serves every entry of a sweep.

    In one dimension it also returns each result's integral of abs(f), as the scan sees it.
    """
    limits, parts = [axis.support() for axis in problem.target or ()], list(problem.drawn.parts)
    infinite = [i for i, (low, high) in enumerate(limits) if math.isinf(low) or math.isinf(high)]
    ladders = {i: _ladder(*limits[i], max(_POINTS // len(infinite), 256)) for i in infinite}
    start = np.array([part.ppf(_START) for part in parts])
    found, masses = zip(
        *(_located(function.entry(i), start.copy(), ladders) for i in range(function.entries)),
        strict=True,
    )
    for axis in ladders:
        if spots := [each[axis] for each in found if axis in each]:
            centres, widths = np.transpose(spots)
            width = math.hypot(centres.std(), np.median(widths))
            parts[axis] = between(*limits[axis], centres.mean(), width or _NEAREST)
    return Axes(parts), np.concatenate(masses) if len(limits) == 1 else None


@np.errstate(all="ignore")  # far out, masses overflow
def _located(
    function: BlockFunction, point: Floats, ladders: dict[int, Floats]
) -> tuple[dict[int, tuple[float, float]], Floats]:
    """Scans each infinite axis, through the highest point so far, for a centre and a width."""
    found: dict[int, tuple[float, float]] = {}
    for axis in [*ladders] * min(len(ladders), 2):
        x, sizes = _scan(function, point, axis, ladders[axis])
        masses = sizes * (steps := np.gradient(x))
        seen = masses.sum(axis=1) > 0
        if not seen.any():
            continue
        # The variance is least for the mean and sd of f², which gives a far peak its due.
        shares = sizes[seen] / sizes[seen].max(axis=1, keepdims=True) * steps
        shares /= shares.sum(axis=1, keepdims=True)
        weights = (shares**2).sum(axis=0) / steps
        centre = float(np.average(x, weights=weights))
        found[axis] = centre, math.sqrt(np.average((x - centre) ** 2, weights=weights))
        point[axis] = x[np.searchsorted(np.cumsum(shares.mean(axis=0)), 0.5)]
    return found, masses.sum(axis=1)


def _ladder(low: float, high: float, count: int) -> Floats:
    origins = {min(max(0.0, low), high), *filter(math.isfinite, (low, high))}
    distances = np.geomspace(_NEAREST, _FARTHEST, count)
    x = np.concatenate(
        [o + sign * max(1, abs(o) * 1e-6) * distances for o in origins for sign in (-1, 1)]
    )
    return np.unique(x[(low < x) & (x < high)])


def _scan(function: BlockFunction, point: Floats, axis: int, x: Floats) -> tuple[Floats, Floats]:
    """Returns points along an axis, crowded around each sharp peak, and abs(f) for them."""

    def sizes_at(along: Floats) -> Floats:
        points = np.repeat(point[:, None], len(along), axis=1)
        points[axis] = along
        return np.nan_to_num(abs(function.at(points)), posinf=0)  # far out, formulas overflow

    sizes = sizes_at(x)
    for _ in range(_ZOOMS):
        height = sizes.max(axis=0)
        left, middle, right = height[:-2], height[1:-1], height[2:]
        sharp = (middle >= np.maximum(left, right)) & (middle > 1.2 * np.minimum(left, right))
        peaks = np.flatnonzero(sharp)
        if not peaks.size:
            break
        peaks = peaks[np.argsort(middle[peaks] * (x[peaks + 2] - x[peaks]))[-_PEAKS:]]
        more = np.linspace(x[peaks], x[peaks + 2], _ZOOM_POINTS + 1).ravel()
        x, order = np.unique(np.append(x, more), return_index=True)
        sizes = np.hstack([sizes, sizes_at(more)])[:, order]
    return x, sizes
