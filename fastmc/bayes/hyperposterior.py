"""The posterior of a population's two parameters, by nested quadrature."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..engine.notices import ConvergenceWarning, warn
from ..kernels.jit import Floats, Integers
from . import rules
from .hierarchies import Hierarchy
from .hyperpriors import MOST_U, MOST_V, Hyperprior

#: The sizes of the rules in u and in v, tried in turn, and the roughness that is too much.
_ROW_NODES, _ROWS, _ROUGH = (48, 96, 192), (64, 128, 256), 0.01

#: Rows so far below the whole, in the log of their mass, are dropped.
_DEPTH = 60

#: Nodes with less weight are the far tails. An expectation that owes them this share is infinite.
_FAR_WEIGHT, _FAR_SHARE = 1e-13, 1e-3


class Grid(NamedTuple):
    """A row of nodes in u for each v."""

    u: Floats
    v: Floats  #: a column
    weights: Floats


class Hyperposterior:
    """The joint posterior of the population's parameters, whose `names` are given in order.

    `converged` is False if it is too rough for the quadrature.
    """

    @np.errstate(all="ignore")
    def __init__(self, hierarchy: Hierarchy, hyperprior: Hyperprior) -> None:
        self.hierarchy, self._hyperprior, self.names = hierarchy, hyperprior, hierarchy.groups.names
        self._last: tuple[Floats, Floats, Floats]

        def marginal(rows: Integers, v: Floats) -> Floats:
            self._last = self._rows(v[0])
            return np.logaddexp.reduce(self._last[1], axis=1)[None]

        limits = hyperprior.limits_of_v()
        start = _overlapping(np.array(hierarchy.concentrations)[:, None], limits)
        v, logs, roughness = rules.stretched(marginal, start, limits, _ROWS, hyperprior.kinks)
        self.log_mass = float(np.logaddexp.reduce(logs[0]))
        kept = logs[0] > self.log_mass - _DEPTH
        if not kept.any():
            raise ValueError("hyperprior must have mass where the data are possible")
        u, row_logs, row_roughness = (array[kept] for array in self._last)
        self.grid = Grid(u, v.T[kept], rules.shares(row_logs) * rules.shares(logs).T[kept])
        is_far = (abs(u) > 0.8 * MOST_U) | (abs(self.grid.v) > 0.8 * MOST_V)
        if self.grid.weights[is_far].sum() > 1e-8:
            raise ValueError(
                "the posterior does not exist, or reaches beyond floats; give a proper hyperprior, "
                "or one that is less vague"
            )
        self.converged = bool(roughness[0] + self.grid.weights.sum(axis=1) @ row_roughness < _ROUGH)
        if not self.converged:
            warn(
                "not converged: the posterior of the population has spikes or steps that the "
                "quadrature does not resolve; choose a smoother hyperprior",
                ConvergenceWarning,
            )

    def _rows(self, v: Floats) -> tuple[Floats, Floats, Floats]:
        """For each v, nodes in u, the logs of their masses, and how rough that rule is."""
        limits = self._hyperprior.limits_of_u(v)
        is_open = limits[0] < limits[1]
        limits, column = np.where(is_open, limits, [[-1], [1]]), v[:, None]

        def log_marginal(rows: Integers, u: Floats) -> Floats:
            return self.hierarchy.log_marginal(u, column[rows])

        def log_posterior(rows: Integers, u: Floats) -> Floats:
            return np.fmax(log_marginal(rows, u) + self._hyperprior(u, column[rows]), -math.inf)

        peak, _, bend = rules.summit(log_marginal, np.full(len(v), self.hierarchy.centre), 1e-2)
        reach = 10 / np.sqrt(np.fmax(bend, 1))
        start = _overlapping(np.nan_to_num(peak) + np.outer([-1, 1], reach), limits)
        u, logs, roughness = rules.stretched(log_posterior, start, limits, _ROW_NODES)
        return u, np.where(is_open[:, None], np.fmax(logs, -math.inf), -math.inf), roughness

    @np.errstate(all="ignore")
    def thinned(self, count: int) -> Grid:
        """Gauss's rule of so many rows, in a bounded variable that starts as the spread does."""
        v, weights = self.grid.v[:, 0], self.grid.weights.sum(axis=1)
        middle = v[np.searchsorted(weights.cumsum(), 0.5)]
        angles, weights = rules.gauss(np.arctan(np.exp((middle - v) / 2)), weights, count)
        v = np.clip(middle - 2 * np.log(np.tan(angles)), v[0], v[-1])
        u, logs, _ = self._rows(v)
        return Grid(u, v[:, None], np.nan_to_num(rules.shares(logs)) * weights[:, None])

    def expect(self, f: Callable[[Floats, Floats], Any]) -> float:
        """The expectation of a smooth function of the two parameters, which takes arrays.

        It is infinite if the far tails make up a part of it.
        """
        u, v, weights = self.grid
        with np.errstate(all="ignore"):
            terms = np.where(weights > 0, weights * f(*self.hierarchy.parameters(u, v)), 0)
        far = terms[weights < _FAR_WEIGHT]
        if abs(far).sum() > _FAR_SHARE * abs(terms).sum():
            least = 1e-6 * abs(far).max()
            return sum(sign * math.inf for sign in (1, -1) if (sign * far).max() > least)
        return float(terms.sum())

    def mean(self) -> Floats:
        return np.array([self.expect(lambda first, _: first), self.expect(lambda _, last: last)])

    def std(self) -> Floats:
        one, other = means = self.mean()
        squares = (lambda first, _: (first - one) ** 2), (lambda _, last: (last - other) ** 2)
        return np.where(np.isfinite(means), np.sqrt([*map(self.expect, squares)]), abs(means))

    def __repr__(self) -> str:
        figures = zip(self.names, self.mean(), self.std(), strict=True)
        return ", ".join(f"{name} = {mean:.6g} (sd {std:.4g})" for name, mean, std in figures)


def _overlapping(start: Floats, limits: Floats) -> Floats:
    """The first guesses, or all of the support where that lies beside them."""
    return np.where((start[0] < limits[1]) & (limits[0] < start[1]), start, limits)
