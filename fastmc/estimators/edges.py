"""Notices when a density piles up so close to an edge that floats cannot tell its draws apart.

Beta(0.05, 0.05) has 8% of its mass between 1 and the float before it. All of that is drawn as one
value, which is harmless unless the terms that are averaged still change there.
"""

import functools
from typing import Any

import numpy as np

from ..engine.block_function import BlockFunction
from ..kernels.jit import Floats
from .problem import Problem
from .support import points_inside

DOUBT = (
    "much of the mass lies closer to an edge than floats can show, and the terms still change "
    "there; use a larger shape, or a variable such as the logarithm"
)

_POINTS = 16
_FARTHER = 1000.0

#: The tails that smoothed points reach below and above, from the deepest; the last is filled in.
_DEEPEST = 2.0 ** -np.array([150, 100, 75, 53, 45, 1]), 2.0 ** -np.array([53, 50, 45, 1])
_BEYOND = 3  # a singularity's integral over the last step, in steps times its height


def bias(function: BlockFunction, problem: Problem, backend: str) -> Floats:
    """Estimates, for each result, how far such draws move the mean of the terms."""
    total, target = np.zeros(function.results), problem.target or problem.drawn
    parts = zip(problem.drawn.firsts, problem.drawn.parts, strict=False)
    piles = [(axis, *pile) for axis, part in parts for pile in part.piles()]
    if piles:
        background = points_inside(target, _POINTS)
    for axis, edge, nearest, mass in piles:
        low, high = target[axis].support()
        pair = np.array([nearest, edge + _FARTHER * (nearest - edge)])
        if low < pair.min() and pair.max() < high:
            points = np.tile(background, 2)
            points[axis] = np.repeat(pair, _POINTS)
            with np.errstate(all="ignore"):
                terms = function.at(points) * np.exp(_log_weights(problem, points, backend))
                total += mass * abs(terms[:, :_POINTS] - terms[:, _POINTS:]).mean(axis=1)
    return total


def reach_bias(function: BlockFunction, problem: Problem, draw: Floats, backend: str) -> Floats:
    """The same for points that crowd toward every edge, as far as floats go, from any draw.

    It is infinite if the function cannot be evaluated out there.
    """
    total, axes = np.zeros(function.results), np.arange(len(draw))
    drawn: list[Any] = list(problem.drawn)  # only fastmc's own distributions are smoothed
    for upper in False, True:
        ladders, masses = zip(*(_reach(axis, upper) for axis in drawn), strict=True)
        along = np.array(ladders)
        lines = np.tile(draw[:, None, None], along.shape)
        lines[axes, axes] = along
        points = np.hstack([lines.reshape(len(draw), -1), along[:, :1]])
        try:
            with np.errstate(all="ignore"):
                terms = function.at(points) * np.exp(_log_weights(problem, points, backend))
                ends = terms[:, :-1].reshape(-1, *along.shape)
                total += _BEYOND * abs(ends[..., 0] - ends[..., -1]) @ masses
        except Exception:  # no other method would have asked there
            return total + np.inf
        total[~np.isfinite(terms).all(axis=1)] = np.inf
    return np.where(np.isnan(total), np.inf, total)


@functools.lru_cache(maxsize=64)
@np.errstate(under="ignore")
def _reach(axis: Any, upper: bool) -> tuple[Floats, float]:
    """Points from the farthest inward, and the mass beyond."""
    quantile, tail = (axis.isf, axis.sf) if upper else (axis.ppf, axis.cdf)
    (low, high), levels = axis.support(), _DEEPEST[upper]
    x = np.clip(quantile(levels), np.nextafter(low, high), np.nextafter(high, low))
    mass = 0.0 if axis.step else max(levels[0], tail(x[0]))
    x[-1] = quantile(min(_FARTHER * mass, 0.5))
    return x, mass


def _log_weights(problem: Problem, points: Floats, backend: str) -> Floats:
    if problem.target is None:
        return np.zeros(points.shape[1])
    return problem.target.logpdf(points, backend) - problem.drawn.logpdf(points, backend)
