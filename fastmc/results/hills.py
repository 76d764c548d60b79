"""Splits draws into hills of one peak each, and estimates the density on them.

Densities come from the distances between quantiles. Unlike a kernel estimate on a grid, those
follow any scale and any tail, and do not leak over a boundary.
"""

import dataclasses
import functools
import math

import numpy as np

from ..kernels.jit import Floats
from . import valleys
from .marginal import Marginal
from .valleys import TINY

#: Frequencies are taken as given if the values are this few, or the commonest has this many draws.
FEW_VALUES, _COMMON = 32, 50


@dataclasses.dataclass(frozen=True)
class Hill:
    """A run of neighbouring draws.

    Attributes
    ----------
    draws, mass
        Their own distribution, and their share of the whole.
    size
        The number of independent draws that they are worth in a narrow window.
    step
        The distance between possible values, as 1 for counts; 0 if those are continuous.
    floors
        The mass on the level floor of the valley to either side.
    """

    draws: Marginal
    mass: float
    size: float
    step: float
    floors: tuple[float, float] = 0, 0

    def split(self, margin: float) -> list[Hill]:
        """Cuts at each valley whose log depth exceeds chance by `margin`. The parts ascend."""
        hills, pending = [], [self]
        while pending:
            hill = pending.pop()
            if halves := hill._halves(margin):
                pending += reversed(halves)
            else:
                hills.append(hill)
        return hills

    @functools.cached_property
    def edges(self) -> Floats:
        """The cumulative masses, from 0 to 1, that bound the hill's cells."""
        if self._has_frequencies:
            return self.draws.mass_before(np.arange(len(self.draws) + 1))
        # Regions end in the tails, so the cells are finest there.
        cells = 32 + int(2 * math.sqrt(self.size))
        return np.sin(np.arange(cells + 1) * (math.pi / 2 / cells)) ** 2

    @functools.cached_property
    def density(self) -> Floats:
        """The density of the whole distribution in each cell. It rises, then falls."""
        if self._has_frequencies:
            rough = np.diff(self.edges) / self.step
        else:
            # Windows narrow toward the edges, where the density changes fastest, unless it levels
            # out there. The powers of the size balance their bias against their noise.
            left, right = (floor / self.mass / 2 for floor in self.floors)
            room = (self._centres + left) * (1 + right - self._centres) / (1 + left + right)
            reach = min(0.8, 3 * self.size**-0.2) * room
            rough = self._density_within(np.maximum(reach, self.size**-0.6))
        rising, falling = np.maximum.accumulate(rough), np.maximum.accumulate(rough[::-1])[::-1]
        return self.mass * np.minimum(rising, falling)

    @functools.cached_property
    def top(self) -> int:
        """The index of the densest cell; of several, the middle one."""
        densest = np.flatnonzero(self.density == self.density.max())
        return int(densest[(len(densest) - 1) // 2])

    def peak(self) -> float:
        """The draw at which the density is highest; of equally common values, the first."""
        if self._has_frequencies:
            return self.draws.values[np.diff(self.edges).round(12).argmax()]
        is_point_mass = self.density[self.top] > 1e-20 / TINY
        at = self._centres[self.top] if is_point_mass else self._vertex()
        return self.draws.span(at, at)[0]

    @functools.cached_property
    def _centres(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2

    @functools.cached_property
    def _has_frequencies(self) -> bool:
        if not self.step or self.draws.weights is None:
            return False
        return (
            len(self.draws) <= FEW_VALUES or float(self.draws.weights.max()) * self.size >= _COMMON
        )

    def _quantiles(self, q: Floats) -> Floats:
        if not self.step:
            return self.draws.ppf(q)
        # Each value's mass is spread over its step, so that ties do not look like peaks.
        masses = self.draws.mass_before(np.arange(len(self.draws) + 1)).repeat(2)[1:-1]
        ends = self.draws.values[:, None] + [-self.step / 2, self.step / 2]
        return np.interp(q, masses, ends.ravel())

    def _density_within(self, reach: Floats | float) -> Floats:
        """The hill's mean density over the mass `reach` to either side of each cell's centre."""
        start, end = np.maximum(self._centres - reach, 0), np.minimum(self._centres + reach, 1)
        return (end - start) / np.maximum(self._quantiles(end) - self._quantiles(start), TINY)

    def _vertex(self) -> float:
        """The cumulative mass at the top of a parabola fitted to the summit of the density.

        The highest cell itself would be found mostly by the noise.
        """
        density = self._density_within(min(0.25, 0.6 * self.size**-0.3))
        high = np.flatnonzero(density >= density.max() * (1 - min(0.5, 2.5 * self.size**-0.25)))
        summit = slice(high[0], high[-1] + 1)
        at, height = self._centres[summit], density[summit] / density.max()
        powers = np.vander(at - at.mean(), 3)
        fitted = powers @ np.linalg.lstsq(powers, height)[0]
        return at[fitted.argmax()]

    def _halves(self, margin: float) -> tuple[Hill, Hill] | None:
        valley = valleys.clearest(self._quantiles, self.size, margin)
        if not valley or not self.draws.values[0] <= valley.middle < self.draws.values[-1]:
            return None
        cut = int(self.draws.values.searchsorted(valley.middle, "right"))
        (left, right), floor = self.floors, valley.floor * self.mass
        return self._part(0, cut, (left, floor)), self._part(cut, len(self.draws), (floor, right))

    def _part(self, start: int, stop: int, floors: tuple[float, float]) -> Hill:
        share = self.draws.mass_before(stop) - self.draws.mass_before(start)
        draws = self.draws.part(start, stop)
        return Hill(draws, self.mass * share, self.size * share, self.step, floors)
