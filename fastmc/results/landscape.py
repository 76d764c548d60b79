"""The mode and the highest-density region of one quantity's draws."""

import itertools
import math

import numpy as np

from ..kernels.jit import Floats
from .hills import FEW_VALUES, Hill
from .marginal import Marginal

#: Two pieces are one if, at the region's lowest density, this few draws would lie between them.
_UNSEEN_DRAWS = 10

_FEWEST_ROUNDED = 8  # fewer values than this may be evenly spaced by chance

#: So many repeated values may be true point masses. More are put down to the sampler.
_MOST_ATOMS = 3


class Landscape:
    """The hills of the density of `draws`, which are worth `ess` independent ones."""

    def __init__(self, draws: Marginal, ess: float) -> None:
        self.draws, self._step = draws, _step(draws)
        self.size = _local_size(draws, ess, self._step)
        # A chain that mixes slowly leaves broad bumps. Their allowance is capped, as draws that
        # were sorted look like the slowest of chains.
        margin = min(1.0, 6 * math.sqrt(max(0, 1 / ess - 1 / self.size)))
        whole = Hill(draws.tallied() if self._step else draws, 1.0, self.size, self._step)
        self._hills = whole.split(margin)

    def mode(self) -> float:
        return max(self._hills, key=lambda hill: hill.density.max()).peak()

    def hdr(self, mass: float) -> Floats:
        """Returns the ends of each piece. They are draws, and hold at least `mass` of them."""
        taken, level = self._densest(mass)
        pieces: list[list[float]] = []
        for hill, masses in zip(self._hills, taken, strict=True):
            if masses.any():
                low, high = hill.draws.span(*_covered(hill, masses))
                gap = low - pieces[-1][1] - self._step if pieces else math.inf
                if gap * level * self.size < _UNSEEN_DRAWS:
                    pieces[-1][1] = high
                else:
                    pieces.append([low, high])
        return np.array(pieces)

    def _densest(self, mass: float) -> tuple[list[Floats], float]:
        """Takes cells by falling density. Returns the mass taken of each, and the last density."""
        hills = self._hills
        density = np.concatenate([hill.density for hill in hills])
        masses = np.concatenate([hill.mass * np.diff(hill.edges) for hill in hills])
        # Among equals the cells nearest to a peak come first, so that each hill gives one piece.
        away = [abs(np.arange(len(hill.density)) - hill.top) for hill in hills]
        order = np.lexsort((np.concatenate(away), -density))
        held = np.cumsum(masses[order])
        last = int(held[:-1].searchsorted(mass * (1 - 1e-13)))
        taken = np.zeros(len(order))
        taken[order[:last]] = masses[order[:last]]
        taken[order[last]] = mass - (held[last - 1] if last else 0)
        bounds = itertools.pairwise(itertools.accumulate(map(len, away), initial=0))
        return [taken[start:stop] for start, stop in bounds], density[order[last]]


def stacked(regions: list[Floats]) -> Floats:
    """Returns an array of shape (regions, pieces, 2), padded with NaN."""
    stack = np.full((len(regions), max(map(len, regions)), 2), np.nan)
    for rows, region in zip(stack, regions, strict=True):
        rows[: len(region)] = region
    return stack


def _covered(hill: Hill, taken: Floats) -> tuple[float, float]:
    """The cumulative masses between which lies what was taken from a hill's cells."""
    peak = hill.edges[hill.top]
    return peak - taken[: hill.top].sum() / hill.mass, peak + taken[hill.top :].sum() / hill.mass


def _step(draws: Marginal) -> float:
    """1 for whole values, the spacing of rounded ones, and otherwise 0."""
    if draws.is_whole:
        return 1.0
    if _FEWEST_ROUNDED <= draws.distinct <= len(draws) / 2:
        gaps = np.diff(draws.tallied().values)
        if np.median(gaps) < 1.01 * gaps.min():
            return gaps.min()
    return 0.0


def _local_size(draws: Marginal, ess: float, step: float) -> float:
    """The number of independent draws that would leave a narrow window as noisy as it is.

    Draws in such a window come from all over a chain, so that only repeats and weights count.
    """
    size = len(draws) if draws.weights is None else min(ess, 2 / draws.weights.max())
    if step or not FEW_VALUES < draws.distinct < len(draws):
        return size
    repeats = draws.tallied().weights
    assert repeats is not None
    # Kish's number, if runs of repeats have the geometric lengths of a Metropolis chain.
    kish = draws.distinct / (2 - draws.distinct / len(draws))
    return min(size, kish, 1 / np.partition(repeats, -_MOST_ATOMS - 1)[-_MOST_ATOMS - 1])
