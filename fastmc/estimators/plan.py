"""What a method decides: how the draws of the estimate itself are placed."""

import dataclasses
from typing import Self

from ..engine.workers import CHUNK_DRAWS
from ..kernels.jit import Floats
from ..kernels.points import DIGITS, REPLICATES
from .problem import Settings
from .surrogate import Surrogate

#: With fewer replicates, their spread would tell too little about the error.
_FEWEST_REPLICATES = 24


def power_of_two(limit: int) -> int:
    """The largest that is not above the limit, or 0."""
    return 1 << limit.bit_length() >> 1


@dataclasses.dataclass(frozen=True)
class Plan:
    method: str  #: what the estimate says
    points: str | None = None  #: a kernel of `kernels.points`, or None for independent draws
    replicates: int = 0
    side: int = 0  #: of a grid
    edges: Floats | None = None  #: of a map for each axis
    allocation: Floats | None = None  #: of draws to strata
    surrogate: Surrogate | None = None  #: which is taken off the terms
    fewest: int = CHUNK_DRAWS  #: draws, before which a tolerance does not end the run
    spent: int = 0  #: on pilots

    @property
    def paired(self) -> bool:
        return self.points == "mirrored"

    @property
    def is_smoothed(self) -> bool:
        return self.points == "smoothed_lattice"

    @property
    def shares(self) -> int:
        """The fewest points in a replicate that give each stratum its due."""
        return 1 if self.allocation is None else len(self.allocation) - 1

    @property
    def is_mapped(self) -> bool:
        return self.edges is not None or self.allocation is not None

    def fitted_to(self, settings: Settings) -> Self:
        """With the number of replicates that wastes the least of what the pilots left of `n`."""
        left = settings.n - self.spent
        replicates = left >> (-(-left // REPLICATES) - 1).bit_length()
        enough = replicates >= _FEWEST_REPLICATES or left < REPLICATES
        enough &= left < REPLICATES or not settings.tolerance  # which seldom uses the whole budget
        return dataclasses.replace(self, replicates=replicates if enough else REPLICATES)

    def length(self, n: int) -> int:
        """How far the pipeline runs for a budget of `n`. Each replicate gets 2**k points."""
        left = n - self.spent
        if self.replicates:
            return REPLICATES * min(power_of_two(left // self.replicates), 2**DIGITS)
        return left - left % 2 * self.paired

    def draws(self, length: int) -> int:
        """The evaluations in a run of this length, with those of the pilots."""
        return self.spent + (length // REPLICATES * self.replicates or length)
