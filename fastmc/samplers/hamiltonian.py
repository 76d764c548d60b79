"""Chains with a gradient: its check, and the warm-up of NUTS."""

from collections.abc import Iterator

import numpy as np

from ..engine.frozen import nan_where_refused
from ..engine.lockstep import Lockstep
from ..kernels.jit import Floats
from ..kernels.metropolis import Chain
from ..kernels.moves.nuts import DEEPEST, Dynamics, Tree, run_nuts
from . import geometry
from .density import Density
from .warmup import Walk, is_climbing

#: With more axes, the metric is diagonal: a dense one would cost more than most gradients.
MOST_DENSE_AXES = 100

#: The acceptance rate at first, and after trajectories have diverged once and twice.
_AIMS = 0.8, 0.95, 0.99

_APPROACHES, _FIRST_ROWS, _ROWS, _MOST_WINDOWS = 3, 25, 100, 15

_SETTLED_SHAPE = 0.5  # the most by which the log of a scale may change in a calm window
_CALM_WINDOWS = 2  # in a row end the warm-up

#: Steps to either side, from the longest. The first two that bend so little count.
_LADDER, _BEND = np.outer([1, -1], np.geomspace(1e-2, 1e-14, 13)), 1e-3
_TOLERANCE = 1e-3


def check_gradient(density: Density, points: Floats) -> None:
    """Each entry must lie between the slopes on either side, over a step that hardly bends."""
    low, high = density.limits.T
    for x in points:
        value, *slopes = density.function.at(x[:, None])[:, 0]
        for axis, slope in enumerate(slopes):
            room = min(x[axis] - low[axis], high[axis] - x[axis], max(abs(x[axis]), 1.0))
            probes = np.repeat(x[:, None], _LADDER.size, axis=1)
            probes[axis] += room * _LADDER.ravel()
            with np.errstate(all="ignore"):
                rises = nan_where_refused(lambda at: density.function.at(at)[0], probes) - value
                rises, steps = rises.reshape(2, -1), (probes[axis] - x[axis]).reshape(2, -1)
                bends, rounding = abs(rises.sum(axis=0)), 1e-14 * abs(value)
                fit = np.flatnonzero(bends < _BEND + rounding)[:2]
                sides = (rises / steps)[:, fit]
            if fit.size and np.isfinite(sides).all():
                slack = _TOLERANCE * abs(slope) + (rounding + 1e-12) / steps[0, fit[0]]
                if not sides.min() - slack <= slope <= sides.max() + slack:
                    raise ValueError(
                        f"gradient does not match log_density: at {density.function.show(x)} its "
                        f"entry {axis} is {slope:.6g}, but the slope is {sides.mean():.6g}"
                    )


def _new_tree(axes: int, diverged: Floats) -> Tree:
    return Tree(
        ends=np.zeros((2, 3, axes)),
        picked=np.zeros(axes + 2),
        momenta=np.zeros((2, axes)),
        marks=np.zeros((DEEPEST, 2, axes)),
        scratch=np.zeros(axes),
        counts=np.zeros(2),
        diverged=diverged,
    )


class Hamiltonian:
    thin = 1

    def __init__(self, walk: Walk, density: Density, crew: Lockstep) -> None:
        """It takes over the chains of a walk, whose density has no gradient."""
        self._mixing = walk.mixing
        self._walk, self._density, self._crew = walk, density, crew
        self._aims = list(_AIMS)

    def warm_up(self, draws: int | None) -> None:
        """Each window ends with a new metric, and the last only settles the step."""
        mixing, density = self._mixing, self._density
        self._walk.approach(0 if draws == 0 else _APPROACHES)  # far out, gradients can be too steep
        self._shape = self._walk.shape
        check_gradient(density, density.natural(mixing.chains[0].walkers.points)[0])
        mixing.chains = [chain._replace(block=density.new_block()) for chain in mixing.chains]
        self._set_step(0.5 * density.dimension**-0.25)
        left = _ROWS * _MOST_WINDOWS if draws is None else draws
        rows, calm = _FIRST_ROWS, 0
        while left >= rows + _ROWS and not (draws is None and calm == _CALM_WINDOWS):
            self._window(rows, 1.0)
            is_steady = self._refit(mixing.rows[:, rows // 5 :])
            is_calm = is_steady and not is_climbing(mixing.rows[..., -1], density.dimension)
            calm = calm + 1 if is_calm else 0
            left, rows = left - rows, min(2 * rows, _ROWS)
        self._window(2 * _ROWS if draws is None else left, 0.5)

    def try_harder(self) -> bool:
        """Takes a run that fell short as more warm-up, and goes on with shorter steps."""
        self._aims.pop(0)
        self._refit(self._mixing.rows)
        self._set_step(self._mixing.chains[0].tuning.steps[0, 0] / 2)
        self._window(2 * _ROWS, 1.0)
        return True

    def _window(self, rows: int, gain: float) -> None:
        for _ in self.run(rows, gain):
            self._walk.tick()
        self._set_step(np.exp(np.mean([np.log(c.tuning.steps[0, 0]) for c in self._mixing.chains])))

    def _refit(self, rows: Floats) -> bool:
        points = rows[..., :-1].reshape(-1, self._density.dimension)
        self._shape, growth = geometry.fitted(self._shape, points, len(points) / 2)
        return bool(abs(np.log(growth)).max() < _SETTLED_SHAPE)

    def draw(self, draws: int) -> Iterator[int]:
        return self.run(draws, 0.0)

    def _set_step(self, step: float) -> None:
        for chain in self._mixing.chains:
            chain.tuning.steps[0, 0] = step

    def run(self, rows: int, gain: float) -> Iterator[int]:
        density, factor, axes = self._density, self._shape.factor, self._density.dimension
        transposed = factor.T.copy() if len(factor) > 1 else factor
        dynamics, loop = Dynamics(factor, transposed, self._aims[0], gain), density.runner(run_nuts)
        self.diverged = np.zeros((len(self._mixing.chains), rows))
        trees = [_new_tree(axes, row) for row in self.diverged]
        self._mixing.restart(rows)
        self._crew.forget_pace()

        def advance(pair: tuple[Chain, Tree], start: int, stop: int) -> None:
            chain, tree = pair
            density.run(
                lambda: loop(density.target, dynamics, chain, tree, start, stop), chain.block, 1
            )

        return self._crew.strides(advance, list(zip(self._mixing.chains, trees, strict=True)), rows)
