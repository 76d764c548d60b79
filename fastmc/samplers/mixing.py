"""The mix of moves that needs no gradient, and the state of what it moves."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine import backends
from ..engine.drawing import new_stream
from ..engine.lockstep import Lockstep
from ..kernels.generator import Words
from ..kernels.jit import Floats
from ..kernels.metropolis import Chain, Mix, Tuning, run_moves
from ..kernels.moves.between_modes import to_any_mode
from ..kernels.moves.crank_nicolson import toward_fit
from ..kernels.moves.differential import by_difference
from ..kernels.moves.directional import along_axis, along_factor
from ..kernels.walkers import Geometry, Walkers
from .density import Density


class Move(NamedTuple):
    propose: Callable[..., None]
    is_directional: bool
    aim: float  #: its acceptance rate
    step: float  #: at first, over the root of the dimension unless it is directional
    longest: float
    least_share: float  #: of the steps; the rest go to the moves that jump farthest


MOVES = [
    Move(along_axis, True, 0.35, 3.0, 1e100, 0.1),
    Move(along_factor, True, 0.35, 3.0, 1e100, 0.05),
    Move(toward_fit, False, 0.3, 2.0, 1.0, 0.1),
    Move(by_difference, False, 0.25, 1.7, 1.0, 0.05),
    Move(by_difference, False, 0.0, np.inf, 1.0, 0.02),  # whole differences, between modes
    Move(to_any_mode, False, 0.0, 1.0, 1.0, 0.0),
]
AXES, FACTOR, _MODES = 0, 1, -1
_AMONG_MODES = 0.5  # its share beside all the others', where there are several
_RIVALS = np.array([move.aim > 0 for move in MOVES])


class Mixing:
    """Moves groups of walkers, each on a stream of its own."""

    def __init__(
        self, density: Density, groups: list[tuple[Floats, Floats]], key: Words, crew: Lockstep
    ) -> None:
        """A group is the rows of some points and of their logs, which are changed in place."""
        self.density, self._crew, axes = density, crew, density.dimension
        self.chains = [
            Chain(
                Walkers(points, logs, np.empty_like(points), np.zeros(len(points)), np.empty(axes)),
                new_stream(key, number, density.backend),
                density.new_block(),
                _untuned(axes),
                np.empty((0, axes + 1)),
            )
            for number, (points, logs) in enumerate(groups)
        ]
        self.shares = _RIVALS.astype(float)
        self._moves: Any = None
        self.restart(0)

    def run(
        self, shapes: Sequence[Geometry], power: float, gain: float, thin: int, steps: int
    ) -> Iterator[int]:
        """Yields the number of steps taken, now and then. With `thin`, the chains get new rows.

        The groups take the `shapes` in turn.
        """
        density, mix = self.density, self._mix(shapes[0], gain)
        target, loop = density.target._replace(power=power), density.runner(run_moves)
        self.restart(steps // thin if thin else 0)

        def advance(number: int, start: int, stop: int) -> None:
            chain, shape = self.chains[number], shapes[number % len(shapes)]
            count = len(chain.walkers.points)
            density.run(
                lambda: loop(target, shape, mix, chain, thin, start, stop), chain.block, count
            )

        return self._crew.strides(advance, range(len(self.chains)), steps)

    def restart(self, rows: int) -> None:
        self.rows = np.empty((len(self.chains), rows, self.density.dimension + 1))
        self.chains = [c._replace(rows=own) for c, own in zip(self.chains, self.rows, strict=True)]
        for tuning in (chain.tuning for chain in self.chains):
            tuning.tries[:] = tuning.jumps[:] = tuning.accepted[:] = 0

    def _mix(self, shape: Geometry, gain: float) -> Mix:
        if self._moves is None:
            first, density = self.chains[0], self.density
            example = shape, first.walkers, first.stream, 1.0, 0
            proposers = [move.propose for move in MOVES]
            self._moves = backends.table(proposers, example, density.backend, density.is_compiled)
        _, directional, aims, _, longest, _ = map(np.array, zip(*MOVES, strict=True))
        directions = np.where(directional, self.density.dimension, 1)
        cumulative = np.cumsum(self.shares)
        if len(shape.modes.centres):
            cumulative[_MODES] *= 1 + _AMONG_MODES
        return Mix(self._moves, cumulative / cumulative[-1], directions, aims, longest, gain)

    @property
    def acceptance_rate(self) -> float:
        tunings = [chain.tuning for chain in self.chains]
        return float(sum(t.accepted.sum() for t in tunings) / sum(t.tries.sum() for t in tunings))

    def reshare(self, shape: Geometry) -> None:
        """Shares out the steps by each move's mean squared jump along its worst axis."""
        tries = np.sum([chain.tuning.tries for chain in self.chains], axis=0)
        jumps = sum(chain.tuning.jumps for chain in self.chains)
        with np.errstate(all="ignore"):
            reach = np.nan_to_num((jumps / shape.scales**2).min(axis=1) / tries, posinf=0)
        claims = reach * _RIVALS if tries[_RIVALS].all() and reach[_RIVALS].any() else _RIVALS
        least = np.array([move.least_share for move in MOVES])
        self.shares = least + (1 - least.sum()) * claims / claims.sum()


def new_key(rng: np.random.Generator) -> Words:
    return rng.integers(2**64, size=4, dtype=np.uint64)


def _untuned(axes: int) -> Tuning:
    steps = [min(m.step / (1 if m.is_directional else axes**0.5), m.longest) for m in MOVES]
    shape = len(MOVES), axes
    return Tuning(
        np.repeat(steps, axes).reshape(shape),
        np.zeros(len(MOVES), np.int64),
        np.zeros(shape),
        np.zeros(len(MOVES)),
    )
