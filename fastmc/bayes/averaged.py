"""Each group's posterior, averaged over the posterior of the population.

That is a mixture of conjugate posteriors, with one member for each node of the population's rule.
Where the groups are nearly pooled, those members are narrower than the gaps between the nodes, and
the mixture would be a comb. So neighbouring nodes are blended into one member that has their mean
and variance. The more groups there are, the fewer members each one needs.
"""

import numpy as np
from numpy.polynomial import hermite_e

from ..distributions import special
from ..distributions.mixture import Mixture
from ..kernels.jit import Floats, Integers
from . import rules
from .hierarchies import Hierarchy
from .hyperposterior import Grid, Hyperposterior
from .observations import Observations

#: Rows of the population's rule, and members in each, from the cheapest mixture on.
_LEVELS = (4, 1), (8, 1), (4, 3), (16, 1), (8, 5), (16, 5), (16, 9), (24, 21)

#: Members in a row of the fullest, and if the sd of u is so large that it is far from normal.
_MOST_MEMBERS, _MOST_VAGUE_MEMBERS, _VAGUE = 13, 40, 0.5

#: By how much a cheaper mixture may differ from the fullest: in probability, and in its moments.
_TAIL_ERROR, _MOMENT_ERROR = 1e-4, 3e-5

#: Members whose differences make less than this share of the variance are as good as one.
_ALIKE = 2e-4

_LEAST_WEIGHT = 1e-14  # of a member
_NUDGE = 0.01  # the step for a slope, as a share of the sd of u

#: Mixtures are compared on so many evenly spaced groups and the extreme ones, at these levels.
_PROBES, _TAILS = 8, np.array([0.025, 0.2, 0.5, 0.8, 0.975])[:, None]


class _Blends:
    def __init__(
        self, groups: Observations, posterior: Hyperposterior, grid: Grid, count: int
    ) -> None:
        """Each row of the grid makes `count` members; with 0, all rows together make one."""
        parameters = posterior.hierarchy.parameters
        u, weights = _members(posterior.hierarchy, grid, count or 1, blend_all=count < 2)
        columns = 3 if count else weights.size
        first, second, weights = (
            array.reshape(-1, columns) for array in (*parameters(u, grid.v[:, None]), weights)
        )
        totals = weights.sum(axis=1)
        kept = totals > _LEAST_WEIGHT
        self._groups, self._populations = groups, (first[kept, :, None], second[kept, :, None])
        self._shares = weights[kept] / totals[kept, None]
        self.weights = totals[kept] / totals[kept].sum()
        self._every = np.reshape(parameters(*posterior.grid[:2]), (2, -1))
        self._chances = posterior.grid.weights.ravel()

    def moments(self, elements: Integers) -> tuple[Floats, Floats]:
        # The groups run along the last axis, where NumPy's loops are long.
        groups, shares = self._groups[elements], self._shares[:, None]
        means, variances = groups.moments(groups.updated(self._populations))
        mean = shares @ means
        return mean[:, 0].T, (shares @ (variances + (means - mean) ** 2))[:, 0].T

    def of(self, elements: Integers) -> object:
        groups = self._groups
        return groups.distribution(groups.tamed(groups.matching(*self.moments(elements))))

    def draw(self, elements: Integers, count: int, rng: np.random.Generator) -> Floats:
        """All groups in a row share one draw of the population."""
        first, second = self._every[:, rng.choice(len(self._chances), (count, 1), p=self._chances)]
        groups = self._groups[elements]
        each = groups.distribution(groups.tamed(groups.updated((first, second))))
        return each.sample(1, rng=rng, progress=False)[0]


def _members(
    hierarchy: Hierarchy, grid: Grid, count: int, blend_all: bool
) -> tuple[Floats, Floats]:
    """Three nodes and their weights for each member of each row."""
    u, v, weights = grid
    # A normal is nearly a sum of narrower ones at Hermite's nodes, which share out a row's nodes.
    nodes, masses = hermite_e.hermegauss(count)
    overlap, shares = 3 / (count + 2), rules.shares(np.log(weights + 1e-300))
    scores = special.ndtri((shares.cumsum(axis=1) - shares / 2).clip(1e-15, 1 - 1e-15))
    apart = scores[..., None] - nodes * np.sqrt(1 - overlap)
    parts = rules.shares(np.log(masses) - apart**2 / (2 * overlap)).swapaxes(1, 2)
    blends = rules.gauss(u[:, None], weights[:, None] * parts, 3)
    if blend_all:
        return blends
    # Where the population is wide beside the doubt about its centre, there is no comb.
    centre = (shares * u).sum(axis=1, keepdims=True)
    doubt = np.sqrt((shares * (u - centre) ** 2).sum(axis=1, keepdims=True))
    near = hierarchy.parameters(centre + doubt * [0, _NUDGE], v)
    means, variances = hierarchy.groups.moments(near)
    is_wide = variances[:, 0] > 2 * overlap * (np.diff(means)[:, 0] / _NUDGE) ** 2
    u, weights = rules.gauss(u, weights, count)
    return (
        np.where(is_wide[:, None, None], u[..., None], blends[0]),
        np.where(is_wide[:, None, None], weights[..., None] / 3, blends[1]),
    )


@np.errstate(all="ignore")
def averaged(groups: Observations, posterior: Hyperposterior) -> Mixture:
    """The cheapest mixture that agrees with the fullest on the most telling groups."""
    every = np.arange(len(groups.size))

    def mixture(grid: Grid, count: int) -> Mixture:
        return Mixture(_Blends(groups, posterior, grid, count), every, "groups")

    u, _, weights = posterior.grid
    widths = np.diff(rules.gauss(u, weights, 2)[0])[:, 0] / 2
    most = _MOST_VAGUE_MEMBERS if widths @ weights.sum(axis=1) > _VAGUE else _MOST_MEMBERS
    blends = _Blends(groups, posterior, posterior.grid, most)
    fullest, probes, grids = Mixture(blends, every, "groups"), _telling(groups), {}
    exact = fullest[probes]
    if (1 - blends.moments(probes)[1] @ blends.weights / exact.var() < _ALIKE).all():
        return mixture(posterior.thinned(2), 0)
    x = mixture(posterior.thinned(2), 1)[probes].ppf(_TAILS)
    tails = exact.cdf(x)
    for rows, count in (level for level in _LEVELS if level[1] < most):
        if rows not in grids:
            grids[rows] = posterior.thinned(rows)
        cheaper = mixture(grids[rows], count)
        tried = cheaper[probes]
        moved = abs(tried.mean() - exact.mean()) + abs(tried.std() - exact.std())
        if (
            not (moved > _MOMENT_ERROR * exact.std()).any()
            and np.isfinite(exact.std()).all()
            and (abs(tried.cdf(x) - tails) <= _TAIL_ERROR).all()
        ):
            return cheaper
    return fullest


def _telling(groups: Observations) -> Integers:
    """Some of all, and those that are the most extreme in size, in value and in surprise."""
    apart = np.nan_to_num(groups.raw - groups.pooled().raw)
    measures = groups.size, apart, apart * np.sqrt(groups.size), groups.total
    extremes = [pick(values) for values in measures for pick in (np.argmin, np.argmax)]
    return np.union1d(extremes, np.linspace(0, len(apart) - 1, _PROBES).astype(np.int64))
