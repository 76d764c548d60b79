"""Where to look for the mass of a density of one variable."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.jit import Floats

#: The bulk reaches so many widths from the centre.
WIDTHS = 8


class Domain(NamedTuple):
    low: float
    high: float
    centre: float
    width: float
    points: tuple[float, ...] = ()  #: around which it is searched at every scale
    landmarks: tuple[float, ...] = ()  #: which are only looked at

    @property
    def bulk(self) -> tuple[float, float]:
        reach = WIDTHS * self.width
        return max(self.low, self.centre - reach), min(self.high, self.centre + reach)

    @property
    def anchors(self) -> list[float]:
        return [x for x in {0.0, *self.points} if self.low < x < self.high]

    def room(self, x: Floats) -> Floats:
        """The scale on which a formula may be expected to be smooth at each x."""
        return np.minimum(np.minimum(x - self.low, self.high - x), abs(x) + self.width)

    def cut(self, low: float, high: float) -> Domain:
        first, last = max(low, self.low), min(high, self.high)
        if not first < last:
            raise ValueError("low and high must have some of the distribution between them")
        return self._replace(low=first, high=last, centre=min(max(self.centre, first), last))

    def carried(self, function: Callable[[Floats], Floats]) -> Domain:
        """Its image under a function that only rises or only falls."""

        def finite(x: tuple[float, ...]) -> tuple[float, ...]:
            y = function(np.array(x))
            return tuple(y[np.isfinite(y)].tolist())

        low, high = sorted(function(np.array([self.low, self.high])).tolist())
        centre, beside = function(np.array([self.centre, self.centre + self.width])).tolist()
        return Domain(
            low, high, centre, abs(beside - centre), finite(self.points), finite(self.landmarks)
        )
