"""Keeps track of a posterior's modes while it is tempered.

A narrow mode has little mass until the power is nearly 1, so its few particles may die out. Their
places are remembered, and climbed from at the end.
"""

import numpy as np

from ..engine.lockstep import Lockstep
from ..kernels.block import BLOCK
from ..kernels.jit import Floats, Integers
from ..kernels.walkers import Geometry, Modes
from . import geometry
from .density import Density
from .mixing import AXES, FACTOR, MOVES, Mixing, new_key

_MOST_MODES, _FEWEST_MEMBERS = 16, 4

#: On the way between two points of one mode, the log density is not so far below that of both.
_VALLEY = 2.0
_FIRST_STEP = 0.03  # of the way

#: A mode was missed if its log density is so far above that of every particle.
_HIGHER = 1.0
_MOST_MISSED, _EXPLORING_ROUNDS = 4, 6

_CLIMBERS, _CLIMBING_SCALES, _TRIES_OF_AN_AXIS = 256, np.geomspace(10, 1e-3, 9), 4


class Atlas:
    def __init__(self, density: Density, crew: Lockstep, rng: np.random.Generator) -> None:
        self._density, self._crew, self._rng = density, crew, rng
        self._strays: list[Floats] = []
        self._missed: list[Geometry] = []  #: at the power 1

    def survey(self, points: Floats, logs: Floats) -> None:
        """Notes the draws from the prior whose way to the highest one starts downhill."""
        is_possible = logs[:, 1] > -np.inf
        points, logs = points[is_possible], logs[is_possible]
        _, *others = self._clusters(points, logs, 1.0, _FIRST_STEP)
        self._strays += [points[members[0]] for members in others]

    def modes(self, shape: Geometry, points: Floats, logs: Floats, power: float) -> Modes:
        """Those that the particles show, and any that were missed before."""
        first, *others = self._clusters(points, logs, power)
        self._strays += [points[members[0]].copy() for members in others]
        fits = [geometry.fitted(shape, points[first[::-1]], len(first) / 4)[0] if others else shape]
        fits += _fits(fits[0], points, others)
        widths = [1.0] * len(fits) + [power**-0.5] * len(self._missed)
        fits += self._missed
        if len(fits) < 2:
            return shape.modes
        factors = np.array([fit.factor * width for fit, width in zip(fits, widths, strict=True)])
        inverses = np.array([fit.inverse / width for fit, width in zip(fits, widths, strict=True)])
        centres = np.array([fit.centre for fit in fits])
        return Modes(centres, factors, inverses, np.linalg.slogdet(factors)[1])

    def has_missed(self, shape: Geometry, highest: float) -> bool:
        """Climbs from the strays, and notes any mode that is higher than the particles are."""
        if not self._strays:
            return False
        points = np.resize(self._rng.permutation(self._strays), (_CLIMBERS, len(shape.centre)))
        logs, self._strays = self._density.logs(points), []
        climbers = self._local(points, logs)
        for scale in _CLIMBING_SCALES:
            climbers.chains[0].tuning.steps[:] = scale
            list(climbers.run([shape], 1.0, 0.0, 0, 2 * _TRIES_OF_AN_AXIS * points.shape[1]))
        is_higher = logs.sum(axis=1) > highest + _HIGHER
        if not is_higher.any():
            return False
        points, logs = points[is_higher], logs[is_higher]
        self._missed += [
            self._explored(shape, points[members[0]])
            for members in self._clusters(points, logs, 1.0)[:_MOST_MISSED]
        ]
        return True

    def _explored(self, shape: Geometry, start: Floats) -> Geometry:
        points = np.tile(start, (BLOCK // 4, 1))
        walkers = self._local(points, self._density.logs(points))
        shape = geometry.initial(start, shape.scales * _CLIMBING_SCALES[-1])
        for _ in range(_EXPLORING_ROUNDS):
            list(walkers.run([shape], 1.0, 1.0, 0, 4 * _TRIES_OF_AN_AXIS * len(start)))
            shape = geometry.fitted(shape, points, len(points))[0]
            walkers.chains[0].tuning.steps[:] = 2.0
        return shape

    def _local(self, points: Floats, logs: Floats) -> Mixing:
        mixing = Mixing(self._density, [(points, logs)], new_key(self._rng), self._crew)
        mixing.shares = np.eye(len(MOVES))[[AXES, FACTOR]].sum(axis=0)
        return mixing

    def _clusters(
        self, points: Floats, logs: Floats, power: float, way: float = 0.5
    ) -> list[Integers]:
        """The highest point takes all that it sees over no valley, and so on with the rest."""
        heights = logs[:, 0] + power * logs[:, 1]
        left, clusters = np.argsort(-heights, kind="stable"), list[Integers]()
        while len(left) and len(clusters) < _MOST_MODES:
            between = self._density.logs(points[left] + way * (points[left[0]] - points[left]))
            is_near = between[:, 0] + power * between[:, 1] > heights[left] - _VALLEY
            is_near[0] = True
            clusters.append(left[is_near])
            left = left[~is_near]
        return clusters


def _fits(like: Geometry, points: Floats, clusters: list[Integers]) -> list[Geometry]:
    sizes = [len(np.unique(points[members, 0])) for members in clusters]
    return [
        geometry.fitted(like, points[members], size / 2)[0]
        for members, size in zip(clusters, sizes, strict=True)
        if size >= _FEWEST_MEMBERS
    ]
