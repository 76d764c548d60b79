"""The work of one task: a tally of a range of draws, made here or on another machine."""

import functools
from typing import Any

import numpy as np

from ..engine import backends
from ..engine.pipeline import Pipeline
from ..engine.workers import CHUNK_DRAWS
from ..kernels.block import Stage
from ..kernels.jit import Floats, Integers
from ..kernels.peaks import ROOM, Peaks, add_peaks
from ..kernels.points import REPLICATES
from ..kernels.tally import EARLY, MAGNITUDE, Tally, tally_block
from .integrand import Integrand
from .plan import Plan

FIELDS = MAGNITUDE + 1

_LARGEST_TALLY = 2**21  # floats


def no_peaks(floors: Floats) -> Peaks:
    return Peaks(np.empty((len(floors), ROOM)), np.zeros(len(floors), np.int64), floors.copy())


def merge_peaks(peaks: Peaks, other: Peaks, backend: str) -> None:
    add = backends.runner(add_peaks, backend)
    for row, count in enumerate(other.counts.tolist()):
        add(peaks, row, other.values[row, :count])


def held(peaks: Peaks) -> Floats:
    """The magnitudes, with zeros after them where a row has fewer than another."""
    counts = peaks.counts.tolist()
    width = max(counts)
    for row, count in enumerate(counts):
        if count < width:
            peaks.values[row, count:width] = 0.0
    return peaks.values[:, :width]


class Tallying:
    def __init__(
        self, integrand: Integrand, plan: Plan, checkpoints: Integers, pilot: bool
    ) -> None:
        self.integrand = integrand
        self.plan = plan
        self.checkpoints = checkpoints
        self._pilot = pilot
        self.results = integrand.function.results
        self.width = REPLICATES if plan.replicates else len(integrand.known)  #: of the sums
        self.longest = max(1, _LARGEST_TALLY // (self.results * (FIELDS + self.width)))  #: chunks

    def __reduce__(self) -> tuple[Any, ...]:
        return Tallying, (self.integrand, self.plan, self.checkpoints, self._pilot)

    @functools.cached_property
    def pipeline(self) -> Pipeline:
        return self.integrand.pipeline(self.plan, self._pilot)

    def blank(self, first: int, end: int, peaks: Peaks) -> Tally:
        integrand, plan, counts = self.integrand, self.plan, self.checkpoints
        wanted = counts[(first < counts) & (counts <= end)] if len(counts) else counts
        chunks = -((first - end) // CHUNK_DRAWS)
        return Tally(
            integrand.is_weighted(plan),
            integrand.has_raw_peaks(plan),
            plan.surrogate is not None,
            plan.paired,
            plan.replicates,
            integrand.known,
            integrand.units,
            first // CHUNK_DRAWS,
            np.zeros((chunks, self.results, FIELDS)),
            np.zeros((chunks, self.results, self.width)),
            np.zeros((0 if first else EARLY, self.results, self.width)),
            peaks,
            wanted,
            np.zeros((len(wanted), self.results, FIELDS)),
        )

    def __call__(self, first: int, end: int) -> Tally:
        tally = self.blank(first, end, no_peaks(np.zeros(self.results)))
        with self.integrand.explaining():
            self.pipeline.fill(Stage(tally_block, tally), first, end)
        return tally._replace(peaks=tally.peaks._replace(values=held(tally.peaks).copy()))
