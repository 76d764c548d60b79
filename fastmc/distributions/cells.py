"""Answers by quadrature in log space, for where special functions underflow or cancel."""

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..kernels.jit import Floats
from . import search

_RUNGS = 2.0 ** np.arange(-1022, 1024)

#: What lies this far below the bulk, in the log of its mass, is zero as a float.
_UNDERFLOW = 750.0


class Outline(NamedTuple):
    """A density that changes direction once at most. It need not integrate to 1."""

    log_density: Callable[[Floats], Floats]  #: for counts, a smooth curve through them
    low: float  #: the first and the last point where it is finite
    high: float
    turn: float
    step: float  #: 1 for counts, else 0
    slivers: tuple[float, float] = (0.0, 0.0)  #: its mass beyond each, where floats give out

    def ends(self, edges: Floats) -> tuple[Floats, Floats]:
        """The lowest and the highest log density of each cell, since it is monotone there."""
        first, last = self.log_density(edges[:-1]), self.log_density(edges[1:] - self.step)
        return np.minimum(first, last), np.maximum(first, last)

    def ladder(self, depth: float) -> Floats:
        """The edges of cells that double in width away from the limits and the turn.

        That finds any scale, and a power's singularity or tail is smooth within each cell. Cells
        at either end with less than exp(-depth) of the mass are left out.
        """
        last = min(self.high + self.step, sys.float_info.max)
        anchors = np.clip([self.low, self.turn, last], self.low, last)
        parts = [anchors]
        for anchor in anchors[abs(anchors) < sys.float_info.max]:
            rungs = _RUNGS[np.searchsorted(_RUNGS, max(self.step, math.ulp(anchor))) :]
            parts += [
                anchor - rungs[rungs < anchor - self.low],
                anchor + rungs[rungs < last - anchor],
            ]
        edges = np.unique(np.concatenate(parts))
        log_areas = self.ends(edges)[1] + np.log(np.diff(edges))
        kept = np.flatnonzero(~(log_areas < log_areas.max() - depth))
        return edges[kept[0] : kept[-1] + 2]

    def split(self, edges: Floats, pieces: Floats) -> Floats:
        """Divides each cell into so many equal ones, at least one."""
        counts = np.ceil(np.fmax(pieces, 1)).astype(np.intp)
        cell = np.repeat(np.arange(len(counts)), counts)
        along = (np.arange(len(cell)) - (np.cumsum(counts) - counts)[cell]) / counts[cell]
        finer = np.append(edges[cell] + along * np.diff(edges)[cell], edges[-1])
        return np.unique(np.rint(finer) if self.step else finer)


class Cells:
    """The masses of cells so narrow that Gauss's rule of three points is exact to 12 digits."""

    @np.errstate(all="ignore")
    def __init__(self, outline: Outline) -> None:
        self._outline, edges = outline, outline.ladder(_UNDERFLOW)
        lowest, highest = outline.ends(edges)
        log_areas, fall = highest + np.log(np.diff(edges)), np.minimum(highest - lowest, 200)
        self._log_unit = log_areas.max()
        # The rule's error falls with the sixth power of the width.
        pieces = 32 * (fall * np.exp(log_areas - self._log_unit)) ** (1 / 6) + 10 * fall
        self._edges = edges = outline.split(edges, pieces)
        nodes, masses = self._rule(edges[:-1], np.diff(edges))
        before, after = np.exp(np.log(outline.slivers) - self._log_unit)
        self._below = np.cumsum(np.append(before, masses.sum(axis=0)))
        self._above = np.cumsum(np.append(masses.sum(axis=0), after)[::-1])[::-1]
        self._total = self._below[-1] + after
        self.log_mass = self._log_unit + np.log(self._total)

        piles = [outline.low if before else edges[0], outline.high if after else edges[0]]
        nodes = np.append(nodes, piles)
        shares = np.append(masses, [before, after]) / self._total
        centre = nodes[shares.argmax()]
        mean = centre + (shares * (nodes - centre)).sum()
        deviations = abs(nodes - mean) * np.sqrt(shares)
        unit = deviations.max() or 1.0
        self.moments = mean, unit * np.sqrt(((deviations / unit) ** 2).sum())

    def __len__(self) -> int:
        return len(self._edges) - 1

    def _rule(self, start: Floats, width: Floats) -> tuple[Floats, Floats]:
        """Three nodes in each cell, and their masses. For counts it is Gram's rule, for sums."""
        step = self._outline.step
        fineness = (step / np.maximum(width, step)) ** 2 if step else 0.0
        reach = np.sqrt(np.maximum(3 - 7 * fineness, 0) / 20)
        outer = (1 - fineness) / (3 - 7 * fineness) * (5 / 6)
        nodes = start + (width - step) / 2 + np.outer([-1, 0, 1], reach * width)
        weights = np.stack(np.broadcast_arrays(outer, 1 - 2 * outer, outer, width)[:3])
        logs = self._outline.log_density(nodes) + np.log(width) - self._log_unit
        return nodes, np.where(width > 0, weights * np.exp(logs), 0.0)

    def tail(self, z: Floats, upper: bool) -> Floats:
        edges = self._edges
        cut = np.clip(z + self._outline.step, edges[0], edges[-1])
        cell = np.clip(np.searchsorted(edges, cut) - 1, 0, len(edges) - 2)
        start, end = (cut, edges[cell + 1]) if upper else (edges[cell], cut)
        whole_cells = self._above[cell + 1] if upper else self._below[cell]
        mass = whole_cells + self._rule(start, end - start)[1].sum(axis=0)
        return np.where(np.isnan(z), np.nan, np.minimum(mass / self._total, 1))

    def quantile(self, q: Floats, upper: bool) -> Floats:
        sign = -1 if upper else 1
        shares = sign * (self._above if upper else self._below) / self._total
        cell = np.clip(np.searchsorted(shares, sign * q), 1, len(shares) - 1)

        def is_reached(z: Any) -> Any:
            return sign * self.tail(z, upper) >= sign * q

        return search.first(is_reached, self._edges[cell - 1], self._edges[cell], whole=False)
