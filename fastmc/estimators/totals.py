"""Adds up the tallies of a run's tasks, in the order of the draws."""

import contextlib
import dataclasses
import threading
from collections.abc import Generator
from typing import Self

import numpy as np

from ..engine import backends
from ..engine.progress import Progress
from ..engine.remote import RemoteChunks, chunks_on
from ..engine.workers import CHUNK_DRAWS
from ..kernels.jit import Floats, Integers
from ..kernels.peaks import KEPT, Peaks
from ..kernels.points import REPLICATES
from ..kernels.tally import MAGNITUDE, Tally, merge_chunks, tally_block
from .integrand import Integrand
from .plan import Plan
from .tallying import FIELDS, Tallying, held, merge_peaks, no_peaks

_PATIENCE = 2**17  # draws


@dataclasses.dataclass(frozen=True)
class Totals:
    """The first `length` draws of a run. Each array has a row for each result."""

    length: int
    rows: Floats
    peaks: Floats  #: the `KEPT` largest magnitudes, ascending, with zeros if there are fewer
    sums: Floats  #: as in a tally
    levels: tuple[Floats, ...] = ()  #: each replicate's sum of its first 1, 2, 4, ... points

    def awaited(self, integrand: Integrand) -> np.ndarray:
        """The results that a tolerance waits for. In a sweep, one that long stays zero is not."""
        seen = self.rows[: integrand.own.results, MAGNITUDE] > 0
        return seen | (integrand.problem.over is None or not seen.any() or self.length < _PATIENCE)


class Run(contextlib.ExitStack):
    """`totals` has all draws so far, and `whole` their whole chunks, from which a run goes on.

    Its tasks go to the executor, if there is one, only within a `with` block.
    """

    def __init__(
        self,
        integrand: Integrand,
        plan: Plan,
        start: Totals | None = None,
        checkpoints: Integers | None = None,
        pilot: bool = False,
    ) -> None:
        super().__init__()
        self._integrand, self._plan, self._backend = integrand, plan, integrand.settings.backend
        counts = np.empty(0, np.int64) if checkpoints is None else checkpoints
        self.checkpoints = counts[counts > start.length] if start else counts
        self._work = work = Tallying(integrand, plan, self.checkpoints, pilot)
        rows, peaks, sums = [np.zeros((work.results, size)) for size in (FIELDS, KEPT, work.width)]
        self.totals = self.whole = start or Totals(0, rows, peaks, sums)
        self.traced: list[Floats] = []  #: the rows after each checkpoint
        self._remote: RemoteChunks | None = None

    def __enter__(self) -> Self:
        settings, problem = self._integrand.settings, self._integrand.problem
        data = problem.args, problem.drawn.parts, problem.target and problem.target.parts
        self._remote = self.enter_context(
            chunks_on(settings.executor, settings.workers, self._work, problem.functions, data)
        )
        return self

    def extend(self, length: int, bar: Progress | None = None) -> Totals:
        whole = length - length % CHUNK_DRAWS
        self.whole = self._extended(self.whole, whole, bar)
        self.totals = self._extended(self.whole, length, bar)
        return self.totals

    def _extended(self, before: Totals, length: int, bar: Progress | None) -> Totals:
        if length <= before.length:
            return before
        rows, sums, levels = before.rows.copy(), before.sums.copy(), before.levels
        peaks = no_peaks(before.peaks[:, 0])
        if before.length:
            peaks.values[:, :KEPT], peaks.counts[:] = before.peaks, KEPT
        with contextlib.closing(self._tallies(before.length, length, peaks)) as tallies:
            for tally, end in tallies:
                traced = np.zeros(tally.trace.shape)
                backends.runner(merge_chunks, self._backend)(rows, sums, tally, traced)
                if self._plan.replicates:
                    levels = levels or tuple(tally.early[: (end // REPLICATES).bit_length()])
                    while (reached := REPLICATES << len(levels)) <= end:
                        levels += (
                            tally.sums[reached // CHUNK_DRAWS - 1 - tally.first_chunk].copy(),
                        )
                if len(traced):
                    self.traced += list(traced)
                if bar:
                    bar.update(self._plan.draws(end))
        largest, found = np.zeros((len(rows), KEPT)), held(peaks)
        found.sort()
        largest[:, KEPT - min(found.shape[1], KEPT) :] = found[:, -KEPT:]
        return Totals(length, rows, largest, sums, levels)

    def _tallies(self, start: int, stop: int, peaks: Peaks) -> Generator[tuple[Tally, int]]:
        """Once all have been taken, `peaks` has theirs too."""
        work = self._work
        if self._remote:
            for tally, end in self._remote.in_order(start, stop, work.longest):
                merge_peaks(peaks, tally.peaks, self._backend)
                yield tally, end
            return
        # The order of peaks does not matter, so each thread keeps one set for all its tasks.
        by_thread = {threading.get_ident(): peaks}

        def blank(first: int, end: int) -> Tally:
            if (thread := threading.get_ident()) not in by_thread:
                by_thread[thread] = no_peaks(peaks.floors)
            return work.blank(first, end, by_thread[thread])

        with (
            self._integrand.explaining(),
            work.pipeline.run(tally_block, blank, start, stop, work.longest) as tallies,
        ):
            yield from tallies
        for others in list(by_thread.values())[1:]:
            merge_peaks(peaks, others, self._backend)
