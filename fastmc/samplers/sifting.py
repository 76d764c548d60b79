"""One attempt at rejection sampling: runs candidates through the sieve until enough are kept."""

import contextlib
import dataclasses
import math
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from ..engine.pipeline import RefusedBlock
from ..engine.progress import Progress
from ..engine.remote import RemoteChunks, chunks_on
from ..engine.shipping import Failure
from ..engine.workers import CHUNK_DRAWS
from ..kernels.block import BLOCK, Stage
from ..kernels.jit import Floats
from ..kernels.rejection import Sieve, sieve_block
from .bounds import Ratio
from .candidates import Candidates

#: A run is given up if, by these numbers of candidates, it cannot expect even a few draws.
_PATIENCE = {"numba": 2**26, "numpy": 2**23, "python": 2**18}
_FEWEST_EXPECTED = 4

_ROOM = 2**20  # the values that one task may have to hold
_LONGER = 16  # times as long as a local task, at most, for one on an executor


class BoundTooLow(Exception):
    def __init__(self, point: Floats, log_ratio: float) -> None:
        self.point, self.log_ratio = point, log_ratio


@dataclasses.dataclass(frozen=True)
class _Sieving:
    """The work of one task."""

    candidates: Candidates
    log: bool
    log_factor: float

    def blank(self, first: int, end: int, room: Floats) -> Sieve:
        blocks = (end - first) // BLOCK
        ends = np.full(blocks + 1, -1)
        ends[0] = 0
        return Sieve(
            self.log, self.candidates.flat, self.log_factor, first, room, ends, np.empty(blocks)
        )

    def __call__(self, first: int, end: int) -> tuple[Sieve, Failure | None]:
        sieve = self.blank(first, end, np.empty((len(self.candidates.draws), end - first)))
        failure = None
        try:
            self.candidates.pipeline(1).fill(Stage(sieve_block, sieve), first, end)
        except Exception as error:
            failure = Failure(error)
        return sieve._replace(accepted=sieve.accepted[:, : sieve.ends.max()].copy()), failure


def _raising(tasks: Iterator[tuple[Any, int]]) -> Generator[tuple[Sieve, int]]:
    """As in a local run, an error counts only if the draws before it are too few."""
    for (sieve, failure), end in tasks:
        yield sieve, end
        if failure:
            raise failure.error


class Sifting:
    """Fills `values` under one bound. Its counts end with the block of the last draw."""

    def __init__(
        self, candidates: Candidates, ratio: Ratio, log_bound: float, values: Any, workers: int
    ) -> None:
        self._ratio, self._values, self._workers = ratio, values, workers
        self._n, self._dimension = values.shape[0], len(ratio.proposal)
        log_factor = -log_bound
        if candidates.flat:
            log_factor += sum(math.log(axis.std() * math.sqrt(12)) for axis in ratio.proposal.parts)
        self._work = _Sieving(candidates, ratio.log, log_factor)
        self._pipeline = candidates.pipeline(workers)
        self._longest = max(1, _ROOM // (CHUNK_DRAWS * self._dimension))
        self._spare: list[Floats] = []
        self.candidates, self.accepted, self.chances = 0, 0, 0.0

    def finish(self, progress: bool | None, executor: Any) -> None:
        patience = _PATIENCE[self._ratio.function.backend]
        density, data = self._work.candidates.density, self._work.candidates.data
        away = chunks_on(executor, self._workers, self._work, [density], data)
        with away as remote, Progress(self._n, progress) as bar:
            while self.accepted < self._n:
                stop = self.candidates + -(-self._still_needed() // CHUNK_DRAWS) * CHUNK_DRAWS
                if self.chances < _FEWEST_EXPECTED:
                    if self.candidates >= patience:
                        raise self._hopeless()
                    stop = min(stop, patience)
                try:
                    with self._sieves(stop, remote) as sieves:
                        for sieve, _ in sieves:
                            self._collect(sieve)
                            bar.update(min(self.accepted, self._n))
                            if self.accepted >= self._n:
                                break
                except RefusedBlock as refused:
                    raise self._explain(refused) from None

    def _sieves(self, stop: int, remote: RemoteChunks | None) -> Any:
        if remote is None:
            return self._pipeline.run(
                sieve_block, self._sieve, self.candidates, stop, self._longest
            )
        # Only what is accepted travels, so a task may be the longer the less that is.
        longest = self._longest * min(max(self.candidates // (self.accepted + 100), 1), _LONGER)
        return contextlib.closing(_raising(remote.in_order(self.candidates, stop, longest)))

    def _still_needed(self) -> int:
        """Guesses how many more candidates it takes. No result depends on the guess."""
        missing = self._n - self.accepted
        if self.chances < _FEWEST_EXPECTED:
            return max(CHUNK_DRAWS, 8 * self.candidates)
        return int(min(missing * self.candidates / self.chances, 2**50)) + 1

    def _sieve(self, first: int, end: int) -> Sieve:
        # Once all earlier tasks are in, this one's place is known, and it can write straight there.
        in_place = (
            first == self.candidates
            and self._dimension == 1
            and isinstance(self._values, np.ndarray)
        )
        if in_place and self._n - self.accepted >= end - first:
            room = self._values[self.accepted :].reshape(1, -1)
        else:
            room = self._spare_room(self._dimension, end - first)
        return self._work.blank(first, end, room)

    def _spare_room(self, dimension: int, candidates: int) -> Floats:
        """Reuses memory where it can: to touch new pages costs more than to fill them."""
        with contextlib.suppress(IndexError):
            room = self._spare.pop()
            if room.shape[1] >= candidates:
                return room
        size = min(self._longest * CHUNK_DRAWS, 8 * candidates)  # later tasks may be longer
        return np.empty((dimension, size))

    def _collect(self, sieve: Sieve) -> None:
        missing = self._n - self.accepted
        ends = sieve.ends[sieve.ends >= 0]  # the rest did not run
        blocks = min(int(np.searchsorted(ends, missing)), len(ends) - 1)
        taken = min(int(ends[blocks]), missing)
        rows = sieve.accepted.T[:taken].reshape(taken, *self._values.shape[1:])
        self._values[self.accepted : self.accepted + taken] = rows  # skipped if they are in place
        if sieve.accepted.flags.owndata and len(self._spare) < 3 * self._workers:
            self._spare.append(sieve.accepted)
        self.accepted += int(ends[blocks])
        self.candidates += blocks * BLOCK
        # One block at a time, so that the sum does not depend on where tasks end.
        self.chances = float(np.cumsum(np.append(self.chances, sieve.chances[:blocks]))[-1])

    def _hopeless(self) -> ValueError:
        advice = "choose a proposal that is closer to the density, or a tighter bound"
        if not self._ratio.log:
            advice += "; if the density underflows, give its log with log=True"
        return ValueError(
            f"the acceptance rate is too low, about {self.chances / self.candidates:.2g}: "
            f"{self.accepted} of {self.candidates:,} candidates were kept; {advice}"
        )

    def _explain(self, refused: RefusedBlock) -> Exception:
        ratio = self._ratio
        x, density = refused.block.x[:, :BLOCK], refused.block.y[0, :BLOCK]
        invalid = np.flatnonzero(~(density < math.inf) | ((density < 0) & (not ratio.log)))
        if invalid.size:
            value = str(density[invalid[0]]).replace("nan", "NaN")
            rule = "finite or -inf" if ratio.log else "finite and not negative, unless log=True"
            where = ratio.function.show(x[:, invalid[0]])
            return ValueError(f"density returned {value} at {where}; it must be {rule}")
        log_ratio = ratio.of(x, ratio.log_of(density))
        return BoundTooLow(x[:, log_ratio.argmax()].copy(), float(log_ratio.max()))
