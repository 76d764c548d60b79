"""The support rule: wherever the target has mass and the proposal has none, `f` must be zero."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..distributions.axes import Axes
from ..distributions.foreign import Marginal
from ..distributions.probes import ladder
from ..engine.block_function import BlockFunction
from ..kernels.jit import Floats

_PROBES, _FEWEST_STEPS = 1024, 8
_LEVELS = (np.arange(256) + 0.5) / 256
_NO_DENSITY = -700.0  # a log density below which no mass is left that a float could show
_ROUNDING = 1e-9  # in widths: a gap this close to the proposal is put down to rounding
_FAR = 100  # in widths: beyond, a NaN is put down to overflow, as in exp(-x) * (x > 0)


def check_kinds(proposal: Axes, target: Axes) -> None:
    for axis, (drawn, wanted) in enumerate(zip(proposal, target, strict=True)):
        if bool(drawn.step) != bool(wanted.step):
            kinds, where = ("discrete", "continuous"), f" on axis {axis}" if len(target) > 1 else ""
            raise ValueError(
                f"the proposal is {kinds[not drawn.step]}{where}, but must be "
                f"{kinds[not wanted.step]} as the target is"
            )


def check(function: BlockFunction, proposal: Axes, target: Axes, backend: str) -> None:
    """Raises an error if `function` is seen not to be zero in a part that the proposal misses."""
    gaps = list(_gaps(proposal, target))
    if not gaps:
        return
    steps = max(_FEWEST_STEPS, _PROBES // len(gaps))
    background = _background(proposal, target, 8 * steps)
    for axis, low, high, edge, partly in gaps:
        width, wanted = proposal[axis].spread()[1], target[axis]
        ladders = [
            ladder(low, high, edge, width, steps),
            ladder(low, high, *wanted.spread(), steps),
        ]
        irregular = partly and (isinstance(wanted, Marginal) or not wanted.step)
        along = wanted.nearest(np.concatenate(ladders))
        along = np.unique(np.append(along, wanted.ppf(_LEVELS)) if irregular else along)
        along = along[(low <= along) & (along <= high)]
        along = along[wanted.logpdf(along, backend=backend) > _NO_DENSITY]
        if partly:
            along = along[proposal[axis].logpdf(along, backend=backend) == -math.inf]
        along = along[np.argsort(abs(along - edge))]
        points = background[:, np.arange(len(along)) % background.shape[1]]
        points[axis] = along
        for entry in map(function.entry, range(function.entries)):
            _require_zero(entry, points, abs(along - edge) > _FAR * width, proposal[axis])


def _require_zero(function: BlockFunction, points: Floats, is_far: Any, proposal: Any) -> None:
    values = function.at(points)
    columns = np.flatnonzero(((values != 0) & ~(np.isnan(values) & is_far)).any(axis=0))
    if columns.size:
        raise ValueError(
            f"the proposal {proposal} does not cover the target's support: it never "
            f"draws {function.show(points[:, columns[len(columns) // 4]])}, where f is not "
            "zero; choose a wider proposal"
        )


def points_inside(target: Axes, count: int) -> Floats:
    """Returns columns of points that the target allows, always the same ones."""
    levels = np.random.default_rng(0).uniform(1e-3, 1 - 1e-3, (len(target), count))
    return np.array([axis.ppf(row) for axis, row in zip(target, levels, strict=True)])


def _gaps(proposal: Axes, target: Axes) -> Iterator[tuple[int, float, float, float, bool]]:
    """Yields each range that is left out, or partly so: axis, limits, nearest point, `partly`."""
    for axis, (drawn, wanted) in enumerate(zip(proposal, target, strict=True)):
        (first, last), (low, high) = drawn.support(), wanted.support()
        if wanted.step:  # counts may be left out anywhere, as odd ones are by 2 * Poisson(3)
            yield axis, low - wanted.step / 2, high + wanted.step / 2, drawn.spread()[0], True
            continue
        if isinstance(drawn, Marginal):  # such as a histogram with an empty bin
            start, end = np.clip(drawn.ppf([0, 1]), low, high)
            if start < end:
                yield axis, start, end, drawn.spread()[0], True
        if low < first or last < high:
            slack = _ROUNDING * min(drawn.spread()[1], wanted.spread()[1])
            if low < (edge := min(first - slack - 4 * math.ulp(first), high)):
                yield axis, low, edge, edge, False
            if (edge := max(last + slack + 4 * math.ulp(last), low)) < high:
                yield axis, edge, high, edge, False


def _background(proposal: Axes, target: Axes, count: int) -> Floats:
    """Values for the axes that are not probed: from the target and the proposal by turns."""
    if len(target) == 1:
        return np.zeros((1, 1))
    points, proposed = points_inside(target, count), points_inside(proposal, count)
    low, high = np.transpose([axis.support() for axis in target])[:, :, None]
    proposed = np.array([axis.nearest(row) for axis, row in zip(target, proposed, strict=True)])
    return np.where(
        (low < proposed) & (proposed < high) & (np.arange(count) % 2 == 0), proposed, points
    )
