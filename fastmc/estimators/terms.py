"""Judges from a tally whether the error bar of a mean can be trusted."""

import functools
import math
from typing import Self

import numpy as np

from ..kernels.jit import Floats
from ..kernels.moments import MEAN, SQUARES, UNIT, WEIGHT
from ..kernels.peaks import KEPT
from ..kernels.points import REPLICATES
from ..kernels.tally import MAGNITUDE
from ..results import tails

#: With fewer effective terms than this, an event is too rare for its count to look normal.
_FEWEST_EFFECTIVE = 5

#: Among replicates: the share of their variance, and Hill's shape, that mark a heavy tail.
_LONE_SHARE, _STEEP = 0.15, 0.55


class Terms:
    """What a tally tells of the terms that were averaged for one result."""

    def __init__(self, fields: list[float], peaks: Floats) -> None:
        """`peaks` are the largest magnitudes, ascending."""
        self.n, self.mean, unit = int(fields[WEIGHT]), fields[MEAN], fields[UNIT]
        self._peaks, self._peak = peaks, peaks.item(-1)
        # These are in the tally's unit, in which no square is out of range.
        self._centre, self._largest = self.mean / unit, self._peak / unit
        self._magnitude, self._squares = fields[MAGNITUDE] / unit, fields[SQUARES]
        self._squares_about_zero = self._squares + self.n * self._centre**2

    @classmethod
    def of(cls, terms: Floats) -> Self:
        """For terms that are all at hand."""
        sizes, row = abs(terms), np.zeros(MAGNITUDE + 1)
        row[WEIGHT], row[MEAN], row[UNIT] = len(terms), terms.mean(), sizes.max() or 1.0
        row[SQUARES], row[MAGNITUDE] = len(terms) * (terms / row[UNIT]).var(), sizes.sum()
        return cls(row.tolist(), np.sort(sizes))

    @property
    def ess(self) -> float:
        """Kish's effective number of the terms' magnitudes."""
        return (
            min(self._magnitude**2 / self._squares_about_zero, self.n) if self._magnitude else 0.0
        )

    @property
    def are_hits_and_misses(self) -> bool:
        # Terms of size 1 at most are all 0 or 1 exactly if their squares have the same sum.
        same = math.isclose(self._squares_about_zero, self.n * self._centre, rel_tol=1e-12)
        return self._peak == 0 or (self._peak == 1 and same)

    @property
    def common_height(self) -> float:
        """The size of the largest values if they are all alike, as an event's are, and else 0."""
        return self._peak if len(self._tail) and self._tail[0] == self._peak else 0.0

    @property
    def is_one_sided(self) -> bool:
        """For hits and misses: whether either are too few to count as normal."""
        return self.n * min(self.mean, 1 - self.mean) < _FEWEST_EFFECTIVE

    @functools.cached_property
    def _tail(self) -> Floats:
        largest = self._peaks[-min(tails.tail_length(self.n) + 1, KEPT) :]
        return largest if largest[0] else largest[largest > 0]

    @functools.cached_property
    def pareto_k(self) -> float:
        with np.errstate(all="ignore"):
            return tails.pareto_k(self._tail)

    def doubt(self, remedy: str, heavy: bool) -> str | None:
        """Returns the reason why the error bar cannot be trusted, if there is one."""
        if self._magnitude == 0:
            return f"f was zero on all {self.n:,} draws; {remedy}, to reach where it is not"
        if self.n == 1:
            return "one draw has no error bar; raise n"
        if self.ess < min(_FEWEST_EFFECTIVE, self.n / 5):
            return f"only about {self.ess:.0f} of {self.n:,} draws carry the estimate; {remedy}"
        if heavy:
            advice = (
                "; use a proposal with more mass where they occur" if "proposal" in remedy else ""
            )
            shape = f"Pareto k = {self.pareto_k:.2f}"
            return f"a few huge terms dominate ({shape}), so the variance may be infinite{advice}"
        return None

    @property
    def has_heavy_tail(self) -> bool:
        return self._excess > tails.DOMINANT_SHARE * self._squares and tails.is_heavy(
            self.pareto_k, np.maximum(self._tail - abs(self.mean), 0)
        )

    @property
    def has_steep_top(self) -> bool:
        """Whether the largest values follow one steep power, as those of a peak do not."""
        if len(self._tail) <= REPLICATES:
            return False
        top, wide = (tails.hill(self._tail[-count - 1 :]) for count in (REPLICATES, 4 * REPLICATES))
        return wide > _STEEP and top > 0.6 * wide

    def is_singular(self, replicate_squares: float) -> bool:
        """Even points take out the error of all but each replicate's largest terms.

        So those can be too heavy even where a map has tamed the rest of the tail.
        """
        if self._excess <= _LONE_SHARE * replicate_squares or len(self._tail) <= REPLICATES:
            return False
        return tails.hill(self._tail[-REPLICATES - 1 :]) > _STEEP

    @property
    def _excess(self) -> float:
        return (self._largest - abs(self._centre)) ** 2
