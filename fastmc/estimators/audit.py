"""Checks a learnt map against unadapted draws.

A map thins the draws wherever its pilots saw nothing. If `f` has a part there that they missed, the
estimate would lose it behind a tiny error bar, where plain draws would have found it.
"""

import dataclasses

import numpy as np

from ..engine import backends
from ..kernels.jit import Floats
from ..kernels.points import stretch
from .integrand import Integrand
from .plan import Plan, power_of_two

#: A term is out of line if it is so many times the largest of a pilot through the map.
_OUT_OF_LINE, _PILOT = 4.0, 2**12

_LARGEST_PART = 2**14  # which stays in the cache

#: Of the budget or, with a tolerance, of the draws that the estimate should take.
_SHARE, _FEWEST_FOR_A_TOLERANCE, _MOST = 3 / 8, 2**18, 2**24


def audited(integrand: Integrand, plan: Plan, needed: float) -> tuple[Plan, Floats]:
    """Returns the plan with the audit's draws spent, and the points that its map starves.

    `needed` is the number of draws that a tolerance is expected to take.
    """
    settings, unmapped = integrand.settings, Plan("", "sobol")
    wanted = max(_SHARE * needed, _FEWEST_FOR_A_TOLERANCE) if settings.tolerance else _MOST
    size = int(min(wanted, _SHARE * settings.n, _MOST))
    part = min(power_of_two(size // 8), integrand.largest_pilot, _LARGEST_PART)
    first, edges = min(part, _PILOT), np.asarray(plan.edges)
    limits = _OUT_OF_LINE * abs(integrand.pilot(plan, first)[1]).max(axis=1, keepdims=True)
    even = np.linspace(0, 1, edges.shape[1])
    inverse, starved = [np.interp(even, row, even) for row in edges], []
    for _ in range((size - first) // part):
        points, terms = integrand.pilot(unmapped, part)
        rough = np.ones(part)  # the map's density, but for what is narrower than one of its parts
        for row, u in zip(inverse, points, strict=True):
            backends.runner(stretch, settings.backend)(row, u.copy(), rough)
        suspects = (abs(terms) > limits * rough).any(axis=0)
        points, terms = points[:, suspects], terms[:, suspects]
        starved.append(points[:, (abs(terms) > limits * _density(edges, points)).any(axis=0)])
    spent = plan.spent + first + len(starved) * part
    return dataclasses.replace(plan, spent=spent), np.hstack(starved)


def _density(edges: Floats, points: Floats) -> Floats:
    density, parts = np.ones(points.shape[1]), edges.shape[1] - 1
    for row, u in zip(edges, points, strict=True) if points.size else ():
        density /= np.diff(row)[np.searchsorted(row, u, "right") - 1] * parts
    return density
