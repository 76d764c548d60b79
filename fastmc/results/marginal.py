"""The empirical distribution of one quantity."""

import functools
from typing import Any, Self

import numpy as np

from ..kernels.jit import Floats, Integers

_MASS_ROUNDING = 1e-13


class Marginal:
    """Ascending `values` with positive `weights` that add up to 1, or None for equal ones."""

    def __init__(self, values: Floats, weights: Floats | None = None) -> None:
        self.values, self.weights = values, weights

    @classmethod
    def of(cls, draws: Floats, weights: Floats | None) -> Self:
        """Sorts the draws, and leaves out those without weight."""
        if weights is None:
            return cls(np.sort(draws))
        if not weights.all():
            draws, weights = draws[weights > 0], weights[weights > 0]
        order = np.argsort(draws)
        return cls(draws[order], weights[order])

    def __len__(self) -> int:
        return len(self.values)

    def mass_before(self, index: Any) -> Any:
        return index / len(self) if self.weights is None else self._cumulative[index]

    def cdf(self, x: Floats) -> Floats:
        below = self.mass_before(self.values.searchsorted(x, "right"))
        return np.where(np.isnan(x), np.nan, below)

    def ppf(self, q: Floats) -> Floats:
        """Interpolates between neighbours: under equal weights, as `np.quantile` does.

        Under unequal ones, the ramp between two draws is as long as the lighter one's weight, so
        that a far draw with next to no weight pulls no quantile toward it.
        """
        if self.weights is None or len(self) == 1:
            position = q * (len(self) - 1)
            below = position.astype(np.intp)
            low, high = self.values[below], self.values.take(below + 1, mode="clip")
            return low + (position - below) * (high - low)
        lightest = self.weights.min()
        mass = lightest / 2 + q * (1 - lightest)
        holder = self._holder(mass)
        start, end = self._cumulative[holder], self._cumulative[holder + 1]
        below = np.clip(holder - (mass - start < end - mass), 0, len(self) - 2)
        ramp = np.minimum(self.weights[below], self.weights[below + 1])
        share = np.clip(mass - self._cumulative[below + 1], -ramp / 2, ramp / 2) / ramp + 0.5
        return self.values[below] + share * (self.values[below + 1] - self.values[below])

    def span(self, start: float, end: float) -> tuple[float, float]:
        """The first and last of the draws that hold the mass from `start` to `end`."""
        first, last = self._holder(np.array([start + _MASS_ROUNDING, end - _MASS_ROUNDING]))
        return self.values[first], self.values[max(first, last)]

    def part(self, start: int, stop: int) -> Marginal:
        if self.weights is None:
            return Marginal(self.values[start:stop])
        weights = self.weights[start:stop]
        return Marginal(self.values[start:stop], weights / weights.sum())

    def tallied(self) -> Marginal:
        """The same distribution with each value once."""
        starts = run_edges(self.values)
        if self.weights is None:
            return Marginal(self.values[starts[:-1]], np.diff(starts) / len(self))
        return Marginal(self.values[starts[:-1]], np.add.reduceat(self.weights, starts[:-1]))

    @functools.cached_property
    def is_whole(self) -> bool:
        values = self.values
        return values[-1].is_integer() and bool((values == np.rint(values)).all())

    @functools.cached_property
    def distinct(self) -> int:
        return 1 + int(np.count_nonzero(self.values[1:] != self.values[:-1]))

    @functools.cached_property
    def _cumulative(self) -> Floats:
        assert self.weights is not None
        sums = np.concatenate([[0.0], np.cumsum(self.weights)])
        return sums / sums[-1]

    def _holder(self, mass: Floats) -> Integers:
        """The index of the draw in whose weight each cumulative mass falls."""
        if self.weights is None:
            return np.minimum(mass * len(self), len(self) - 1).astype(np.intp)
        return self._cumulative[1:-1].searchsorted(mass, "right")


def run_edges(ascending: Floats) -> Integers:
    """The index at which each run of equal values starts, and then the length of the array."""
    return np.flatnonzero(np.concatenate([[True], ascending[1:] != ascending[:-1], [True]]))
