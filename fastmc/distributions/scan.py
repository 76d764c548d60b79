"""Finds where a density of one variable has its mass, and how it behaves at its ends."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.jit import Floats
from .domain import WIDTHS, Domain

#: The scan divides the bulk evenly into so many cells.
_CELLS = 256

#: Ladders double their distance at each rung. At first they span so many doublings each way, beyond
#: which users' formulas often lose their digits. Only an end that needs it goes to the limit.
_RUNGS, _MOST_RUNGS = 40, 960

#: A peak is resolved once the log density falls by no more than this to the next points.
_RESOLVED = 2.0
_ZOOM, _PEAKS_AT_ONCE, _MOST_POINTS = np.arange(1, 16) / 16, 64, 2**16

#: An end's power is measured over so many rungs, and checked against as many before them.
_BASELINE = 4

#: The log of a share of the mass that changes none of twelve digits.
LOG_NEGLIGIBLE = math.log(1e-13)

_MOST_POLES = 64


class NotIntegrable(ValueError):
    def __init__(self, place: float) -> None:
        super().__init__(f"its integral toward x = {place} is infinite")
        self.place = place


class Undefined(ValueError):
    """The log density is NaN at `x`, where that matters, or infinite over a range."""

    def __init__(self, x: float) -> None:
        super().__init__(f"the density is not a finite number at x = {x!r}")
        self.x = x


class End(NamedTuple):
    """A limit, an infinity or one side of a pole, with the ladder that leads to it."""

    anchor: float
    side: float  #: of the anchor
    outward: bool

    @property
    def place(self) -> float:
        return self.side * math.inf if self.outward else self.anchor


class Cap(NamedTuple):
    """What lies beyond the last rung, whose mass is a power of the distance from the anchor."""

    end: End
    joint: float
    log_mass: float  #: infinite if the power cannot be integrated
    power: float
    doubt: float  #: by how much the power may be off

    def has_moment(self, order: int) -> bool:
        margin = max(3 * self.doubt, 1e-9)
        return self.power + order < -margin if self.end.outward else self.power > margin


def _ladder(domain: Domain, anchor: float, side: float, rungs: int) -> Floats:
    sizes = [math.frexp(size)[1] for size in (1.0, domain.width, domain.centre or 1.0)]
    nearest = max(min(sizes[:2]) - rungs, -_MOST_RUNGS)
    if anchor:  # at first, stay where floats are still dense
        nearest = max(nearest, math.frexp(anchor)[1] - (_RUNGS + 1 if rungs == _RUNGS else 52))
    x = anchor + np.ldexp(side, np.arange(nearest, min(max(sizes) + rungs, _MOST_RUNGS + 40)))
    return x[(domain.low < x) & (x < domain.high)]


def _limits(domain: Domain) -> list[End]:
    low, high = domain.low, domain.high
    return [
        End(low, 1.0, False) if low > -math.inf else End(min(high, 0.0), -1.0, True),
        End(high, -1.0, False) if high < math.inf else End(max(low, 0.0), 1.0, True),
    ]


@functools.lru_cache(maxsize=32)
def first_points(domain: Domain) -> Floats:
    even = np.linspace(*domain.bulk, _CELLS + 1)
    starts = {end[:2] for end in _limits(domain)}
    starts |= {(anchor, side) for anchor in domain.anchors for side in (-1.0, 1.0)}
    ladders = [_ladder(domain, *start, _RUNGS) for start in starts]
    # Past an even part that is far from zero, the ladders from there would be coarse.
    outward = domain.centre + np.outer([-WIDTHS, WIDTHS], 2.0 ** np.arange(_RUNGS)) * domain.width
    outward = outward[abs(outward - domain.centre) < abs(domain.centre)]
    x = np.unique(np.concatenate([even, *ladders, outward, domain.anchors, domain.landmarks]))
    x = x[(domain.low < x) & (x < domain.high)]
    if len(x) < 2 * _BASELINE + 1:
        raise ValueError(f"the range from {domain.low} to {domain.high} is too narrow for floats")
    x.flags.writeable = False
    return x


class Scan:
    """The log density at sorted points `x`, between which it has no peak that they hint at."""

    def __init__(
        self, log_density: Callable[[Floats], Floats], domain: Domain, poles: Sequence[float]
    ) -> None:
        self._log_density, self.domain = log_density, domain
        self.x = first_points(domain._replace(points=(*domain.points, *poles)))
        self.logs, self.poles = log_density(self.x), list(poles)
        self.undefined = np.empty(0)  #: where it is NaN, which counts as -inf
        if poles or not np.isfinite(self.logs).all():
            self._find_poles()
        sides = [End(pole, side, False) for pole in self.poles for side in (-1.0, 1.0)]
        ends = _limits(domain) + sides
        self._zoom()
        self.caps = self._caps(ends)
        if unsettled := [cap for cap in self.caps if not self._is_settled(cap)]:
            for cap in unsettled:
                self._extend(cap)
            self._zoom()
            self.caps = self._caps(ends)
        self._check()

    def _find_poles(self) -> None:
        """Points where it is infinite, and anchors where a formula gives 0 / 0 or log 0."""
        x, logs = self.x, self.logs
        infinite = logs == math.inf
        is_pole = np.isin(x, self.poles) | (np.isin(x, self.domain.anchors) & ~np.isfinite(logs))
        is_pole |= infinite & ~np.append(True, infinite[:-1]) & ~np.append(infinite[1:], True)
        found = x[is_pole].tolist()
        if len(found) > _MOST_POLES:
            raise Undefined(found[0])
        self.x, self.logs = x[~is_pole], self._defined(x[~is_pole], logs[~is_pole])
        for pole in found:
            for side in -1.0, 1.0:
                self._add(_ladder(self.domain, pole, side, _RUNGS), without=found)
        self.poles = [pole for pole in found if self.x[0] < pole < self.x[-1]]

    def _defined(self, x: Floats, logs: Floats) -> Floats:
        wrong = ~(logs < math.inf)
        if wrong.any():
            self.undefined = np.append(self.undefined, x[wrong])
            return np.where(wrong, -math.inf, logs)
        return logs

    def _add(self, x: Floats, without: Sequence[float] = ()) -> None:
        x = x[~np.isin(x, without)] if without else x
        self._merge(x, self._log_density(x))

    def _merge(self, x: Floats, logs: Floats) -> None:
        self.x, order = np.unique(np.concatenate([self.x, x]), return_index=True)
        self.logs = np.concatenate([self.logs, self._defined(x, logs)])[order]

    def _zoom(self) -> None:
        """Divides the two cells on each side of every peak, until all of them are resolved."""
        while len(self.x) < _MOST_POINTS:
            x, logs = self.x, self.logs
            rise = logs[1:] - logs[:-1]
            peaks = np.flatnonzero((rise[:-1] > 0) & (rise[1:] <= 0))
            peaks = peaks[np.maximum(rise[peaks], -rise[peaks + 1]) > _RESOLVED] + 1
            if peaks.size:
                finest = np.maximum(4 * np.spacing(abs(x[peaks])), 2.0**-_MOST_RUNGS)
                peaks = peaks[x[peaks + 1] - x[peaks - 1] > finest]
            if not peaks.size:
                break
            peaks = peaks[np.argsort(logs[peaks])[-_PEAKS_AT_ONCE:]]
            cells = (peaks[:, None] + [-2, -1, 0, 1]).clip(0, len(x) - 2).ravel()
            cells = cells[self.is_cell()[cells]] if self.poles else cells
            self._add((x[cells, None] + (x[cells + 1] - x[cells])[:, None] * _ZOOM).ravel())
            if len(self.x) == len(x):
                break
        self._weigh()

    def is_cell(self) -> np.ndarray:
        """For each two neighbouring points, whether no pole lies between them."""
        whole = np.ones(len(self.x) - 1, bool)
        whole[np.searchsorted(self.x, self.poles) - 1] = False
        return whole

    def _weigh(self) -> None:
        """Bounds each cell's mass. The heaviest one gives a place and a scale for the moments."""
        x, widths = self.x, self.x[1:] - self.x[:-1]
        self.log_masses = np.maximum(self.logs[:-1], self.logs[1:]) + np.log(widths)
        if self.poles:
            self.log_masses[~self.is_cell()] = -math.inf
        i = self.log_masses.argmax()
        self.log_unit = float(self.log_masses[i])
        if self.log_unit == -math.inf and self.undefined.size:
            raise Undefined(self._nearest(self.undefined))
        if self.log_unit == -math.inf:
            raise ValueError(
                "the density is zero at every point that was tried; check the prior's range, "
                "add logs rather than multiply, or name a place where it is not zero in points="
            )
        self.middle, self._scale = float(x[i]), float(widths[i])

    def log_least_mass(self) -> float:
        lower = np.minimum(self.logs[:-1], self.logs[1:]) + np.log(self.x[1:] - self.x[:-1])
        return float(lower[self.log_masses > -math.inf].max())

    def cliffs(self) -> list[float]:
        """The points where the density is zero, beside mass that matters."""
        is_zero = self.logs == -math.inf
        if not is_zero.any():
            return []
        matters = self.log_masses > self.log_unit + LOG_NEGLIGIBLE
        return self.x[is_zero & (np.append(matters, False) | np.append(False, matters))].tolist()

    def leverage(self, x: Floats | float) -> Floats:
        """The log of how much more the mass at x adds to the variance than that in the middle."""
        return 2 * np.log(np.hypot(x - self.middle, self._scale)) - 2 * math.log(self._scale)

    def _caps(self, ends: list[End]) -> list[Cap]:
        return [cap for cap in map(self._cap, ends) if cap and not self._is_spent(cap)]

    def _cap(self, end: End) -> Cap | None:
        """From the last point toward an end. There is none if the density has vanished there."""
        x, inward = self.x, -end.side if end.outward else end.side
        last = int(np.searchsorted(x, end.place)) - (inward < 0)
        if self.logs[last] == -math.inf:
            return None
        joint, growth = float(x[last]), 2.0 ** (-_BASELINE if end.outward else _BASELINE)
        wanted = [end.anchor + (joint - end.anchor) * growth**k for k in (1, 2)]
        rungs = [last, *np.minimum(np.searchsorted(x, wanted), len(x) - 1).tolist()]
        spans = np.log(abs((x[rungs] - end.anchor) / (joint - end.anchor)))
        masses = self.logs[rungs] + spans
        power, before = ((masses[1:] - masses[:-1]) / (spans[1:] - spans[:-1])).tolist()
        if not math.isfinite(power - before):
            return None
        doubt = abs(power - before)
        if doubt < 1e-3 * abs(power):  # a smooth factor's part in it shrinks with the distance
            power += (power - before) / (2**_BASELINE - 1)
        if abs(power - 1) < 1e-9 + doubt < 1e-6:
            power = 1.0  # a density that is level at its limit
        cap = Cap(end, joint, math.inf, power, doubt)
        if power * (-1 if end.outward else 1) <= 0:
            return cap
        log_mass = self.logs[last] + math.log(abs(joint - end.anchor)) - math.log(abs(power))
        return cap._replace(log_mass=log_mass)

    def _is_settled(self, cap: Cap) -> bool:
        """Whether the doubt about the power leaves the mass and the finite moments as they are."""
        if not cap.has_moment(0) or cap.doubt > 0.1:
            return False
        if cap.end.anchor and not cap.end.outward and cap.doubt < 1e-6 * cap.power:
            return True  # closer to it, floats are too coarse to do better
        order = sum(cap.power + k < -0.01 for k in (1, 2)) if cap.end.outward else 0
        weight = cap.log_mass + order / 2 * self.leverage(cap.joint) - self.log_unit
        return bool(weight + math.log(min(cap.doubt / abs(cap.power), 1) + 1e-300) < LOG_NEGLIGIBLE)

    def _extend(self, cap: Cap) -> None:
        """Follows a ladder as far as floats reach, or the formula holds."""
        anchor, side, outward = cap.end
        x = _ladder(self.domain, anchor, side, _MOST_RUNGS)[:: 1 if outward else -1]
        x = x[(abs(x - anchor) - abs(cap.joint - anchor)) * (1 if outward else -1) > 0]
        logs = self._log_density(x)
        kept = int(np.logical_and.accumulate(np.isfinite(logs)).sum())
        if kept < len(x):  # the last rungs before an overflow or an underflow lack digits
            rough = logs[:kept] + np.log(abs(x[:kept] - anchor))
            peak = int(rough.argmax()) + 1 if kept else 0
            has_fallen = kept and rough[-1] < rough.max() + 2 * LOG_NEGLIGIBLE
            kept = max(kept - _RUNGS, min(peak + _RUNGS, kept) if has_fallen else 0)
        # Where large terms cancel, a formula ends in noise, which turns again and again.
        steps = np.diff(logs[:kept])
        moves = np.flatnonzero(abs(steps) > 1e-3)
        turns = moves[1:][np.diff(steps[moves] > 0)]
        is_noise = turns[3:] - turns[:-3] < _RUNGS // 2
        if is_noise.any():
            kept = max(turns[is_noise.argmax()] - 2 * _BASELINE, 0)
        self._merge(x[:kept], logs[:kept])

    def _is_spent(self, cap: Cap) -> bool:
        """Whether the density has fallen out of every moment, and by no steady power."""
        near = self.logs[np.searchsorted(self.x, cap.joint)] + self.leverage(cap.joint)
        near += math.log(abs(cap.joint - cap.end.anchor)) - self.log_unit
        return bool(near < 2 * LOG_NEGLIGIBLE and cap.doubt > abs(cap.power) / 10)

    def _check(self) -> None:
        for cap in self.caps:
            if not cap.has_moment(0):
                raise NotIntegrable(cap.end.place)
        if self.undefined.size:
            cells = np.searchsorted(self.x, self.undefined) + np.array([[-1], [0]])
            near = self.log_masses[cells.clip(0, len(self.x) - 2)].max(axis=0)
            self.excuse(self.undefined, near - self.log_unit)

    def excuse(self, x: Floats, log_shares: Floats) -> None:
        """A formula may overflow far out or at an edge, if the mass next to that is negligible."""
        (first, last), margin = self.domain.bulk, 1e-6 * self.domain.width
        in_bulk = (first + margin < x) & (x < last - margin) & (abs(x) > margin)
        wrong = in_bulk | (log_shares > LOG_NEGLIGIBLE)
        if wrong.any():
            raise Undefined(self._nearest(x[wrong]))

    def _nearest(self, x: Floats) -> float:
        return float(x[abs(x - self.domain.centre).argmin()])
