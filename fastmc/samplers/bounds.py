"""Searches for the largest ratio of a density to a proposal."""

import dataclasses
import math
import sys

import numpy as np

from ..distributions.axes import Axes, Axis
from ..distributions.probes import inner_limits, ladder
from ..engine import sources
from ..engine.block_function import BlockFunction
from ..kernels.jit import Floats

#: Added to the log of the largest ratio found, for what the search may have left.
_MARGIN = 0.01

# The fringe is where probes see a trend but no draw lands: so many standard deviations out, so near
# an edge, or with a density so far below its top that it is half-way to underflow. A ratio that
# is still growing there has no bound.
_FRINGE_DISTANCE, _FRINGE_EDGE, _FRINGE_DEPTH = 1e3, 1e-6, 300.0
_GROWTH = math.log(1.25)
_UNDERFLOW = math.log(sys.float_info.min)

_HALF_STEP = 0.499  # just short of rounding to the next count

_CLIMBERS, _TRIES = 8, 128
_MOST_ROUNDS, _QUIET_ROUNDS, _QUIET_GAIN = 300, 4, 1e-4


@dataclasses.dataclass(frozen=True)
class Ratio:
    """log(density / proposal), for points given as columns."""

    function: BlockFunction
    proposal: Axes
    log: bool
    backend: str

    def log_of(self, values: Floats) -> Floats:
        """Returns the log density, with -inf for what is not a density's value."""
        with np.errstate(all="ignore"):
            logs = values if self.log else np.log(values)
        return np.where(np.isnan(logs), -np.inf, logs)

    def of(self, points: Floats, log_density: Floats) -> Floats:
        log_proposal = self.proposal.logpdf(points, self.backend)
        with np.errstate(invalid="ignore"):
            return np.where(log_proposal > -np.inf, log_density - log_proposal, -np.inf)


def find_log_bound(ratio: Ratio, hint: Floats | None = None) -> float:
    """Probes the proposal's bulk, tails and edges, and climbs from the best points and `hint`.

    The search has a fixed seed of its own, so that the bound is the same for every run.
    """
    search = _Search(ratio)
    points = sources.independent(ratio.proposal.parts, 0, ratio.backend).first_draws()
    points = np.hstack([points, search.rays(points[:, search.heights(points).argmax()])])
    heights = search.heights(points)
    climbers = points[:, np.argsort(heights)[-_CLIMBERS:]]
    if hint is not None:
        climbers[:, 0] = hint
    search.climb(climbers)

    if search.best == -math.inf:
        return 0.0  # nothing was seen; sampling finds more or reports the acceptance rate
    if search.is_unbounded():
        raise ValueError(
            f"density / proposal grows without limit toward {ratio.function.show(search.summit)}, "
            "so no bound exists and the acceptance rate would be 0; choose a heavier-tailed "
            "proposal, with more mass there"
        )
    return search.best + _MARGIN


def _edges(axis: Axis) -> tuple[float, float]:
    """The first and the last of counts are no edges: they are drawn like any other."""
    low, high = axis.support()
    return low - _HALF_STEP * axis.step, high + _HALF_STEP * axis.step


class _Search:
    """Remembers the highest log ratio that it has seen, anywhere and inside the fringe."""

    def __init__(self, ratio: Ratio) -> None:
        self._ratio, self._rng = ratio, np.random.default_rng(0)
        self._axes = [(*_edges(axis), *axis.spread()) for axis in ratio.proposal]
        self._low, self._high, self._centre, self._width = np.transpose(self._axes)[:, :, None]
        self._limits = np.transpose([inner_limits(*axis) for axis in self._axes])[:, :, None]
        self.best = self.best_inside = self._top_density = -math.inf
        self.summit = self._centre[:, 0]

    def heights(self, points: Floats) -> Floats:
        ratio = self._ratio
        points = np.array([axis.nearest(x) for axis, x in zip(ratio.proposal, points, strict=True)])
        log_density = ratio.log_of(ratio.function.at(points)[0])
        inside = abs(points - self._centre) < _FRINGE_DISTANCE * self._width
        inside &= np.minimum(points - self._low, self._high - points) > _FRINGE_EDGE * self._width
        inside = inside.all(axis=0)
        if not ratio.log:
            log_density[log_density < _UNDERFLOW] = -np.inf
            self._top_density = log_density[inside].max(initial=self._top_density)
            inside &= log_density > self._top_density - _FRINGE_DEPTH
        heights = ratio.of(points, log_density)
        self.best_inside = float(heights[inside].max(initial=self.best_inside))
        if heights.max() > self.best:
            self.best, self.summit = float(heights.max()), points[:, heights.argmax()].copy()
        return heights

    def is_unbounded(self) -> bool:
        # Cancellation, as in (1 - cos x) / x², peaks near an edge too, but not at the last probe.
        gaps = np.minimum(self.summit - self._low.T, self._high.T - self.summit) / self._width.T
        at_last_probe = np.isclose(self.summit, self._limits[:, :, 0], rtol=1e-15, atol=0).any()
        is_noise = gaps.min() < _FRINGE_EDGE and not at_last_probe
        return self.best == math.inf or (self.best > self.best_inside + _GROWTH and not is_noise)

    def rays(self, origin: Floats) -> Floats:
        """Points along each axis through `origin`, and along lines in random directions."""
        dimension, parts = len(origin), []
        for axis, description in enumerate(self._axes):
            along = ladder(*description, steps=max(8, 512 // dimension))
            parts.append(np.repeat(origin[:, None], len(along), axis=1))
            parts[-1][axis] = along
        if dimension > 1:
            lengths = 10 ** self._rng.uniform(0, 2, 1024)
            parts.append(self._around(self._centre, lengths))
        return np.hstack(parts)

    def climb(self, points: Floats) -> None:
        """Moves each point to the best of many random steps, whose size follows the last gain."""
        heights, radius, quiet = self.heights(points), np.full(_CLIMBERS, 0.1), 0
        each = np.arange(_CLIMBERS)
        for _ in range(_MOST_ROUNDS):
            before = self.best
            lengths = np.repeat(radius, _TRIES) * 10 ** self._rng.uniform(-2, 1, _CLIMBERS * _TRIES)
            tries = self._around(np.repeat(points, _TRIES, axis=1), lengths)
            reached = self.heights(tries)
            winners = reached.reshape(_CLIMBERS, _TRIES).argmax(axis=1) + each * _TRIES
            gained = reached[winners] > heights
            points = np.where(gained, tries[:, winners], points)
            heights = np.maximum(heights, reached[winners])
            radius = np.where(gained, lengths[winners], radius / 10)
            quiet = 0 if self.best > before + _QUIET_GAIN else quiet + 1
            if quiet == _QUIET_ROUNDS:
                return

    def _around(self, points: Floats, lengths: Floats) -> Floats:
        steps = self._rng.standard_normal((len(points), len(lengths))) * lengths * self._width
        return np.clip(points + steps, *self._limits)
