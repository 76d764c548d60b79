"""VEGAS (Lepage 1978) learns a map of each axis that crowds the draws where abs(f) is large.

VEGAS+ (Lepage 2021) then stratifies. The estimate uses only fresh draws through the final map.
"""

import dataclasses

import numpy as np

from ..engine import backends
from ..kernels.jit import Floats
from ..kernels.learning import add_histograms
from ..kernels.points import REPLICATES
from . import audit, stratified
from .integrand import Integrand
from .plan import Plan, power_of_two

#: A pilot's histograms have few bins, which keeps their noise low. The map has many parts, which
#: keeps the steps in its slope small.
_BINS, _PARTS = 32, 1024

#: A histogram is split into waves of these frequencies, and each band is believed only as far as
#: it stands out of the noise (James and Stein 1961), so that an idle axis stays as it is.
_BANDS = slice(1, 4), slice(4, 10), slice(10, _BINS)
_WAVES = np.sqrt(2) * np.cos(np.pi * np.outer(np.arange(_BINS), np.arange(_BINS) + 0.5) / _BINS)

#: While a few terms dominate, a root of them is learnt that leaves so many effective ones.
_EFFECTIVE = 150

#: One round leaves a bin at least this share of its draws.
_LEAST_FACTOR = 0.01

#: This share of the draws stays spread evenly, for what the pilots missed; a tenth on few axes.
_DEFENSIVE = 0.3

_MOST_BOXES = 32

_SMALLEST_ROUND = _BINS * REPLICATES  # which gives every bin the same number of points
_BUDGET_FOR_A_TOLERANCE = 2**17


def plan(integrand: Integrand) -> Plan:
    settings = integrand.settings
    budget = min(settings.n // 8, _BUDGET_FOR_A_TOLERANCE * (1 if settings.tolerance else 8))
    mapped = learn(integrand, Plan("vegas", "sobol"), budget)
    if mapped.edges is not None:
        mapped, _ = checked(integrand, mapped, budget)
    return stratified.plan(integrand, dataclasses.replace(mapped, points="strata"))


def learn(integrand: Integrand, start: Plan, budget: int) -> Plan:
    """Adds a map to a plan, from pilots of `budget` draws in all. It has none if `f` is level."""
    plan, end, largest = start, start.spent + budget, integrand.largest_pilot
    size = min(
        max(power_of_two(budget // (16 if start.edges is None else 4)), _SMALLEST_ROUND), largest
    )
    while min(left := end - plan.spent, largest) >= _SMALLEST_ROUND:
        size = min(size, power_of_two(left), largest)
        points, terms = integrand.pilot(plan, size)
        plan = dataclasses.replace(plan, spent=plan.spent + size)
        weights, root = _tempered(terms)
        if weights.any():
            factors = _factors(points, weights, integrand.settings.backend)
            if plan.edges is None and (factors == 1).all() and weights.all() and root == 1:
                break
            plan = dataclasses.replace(plan, edges=_refined(plan.edges, factors))
        # Finding the mass takes many rounds, and shaping it large ones.
        size *= 2 if root == 1 else 1
    return plan


def checked(integrand: Integrand, plan: Plan, needed: float) -> tuple[Plan, bool]:
    """Audits a map, and mends it where it starves a part of `f`. Also says whether it did."""
    audited, starved = audit.audited(integrand, plan, needed)
    if not starved.size:
        return audited, False
    # Half of each axis's draws go to boxes that hold a few of the audit's points.
    reach = (4 / (audited.spent - plan.spent)) ** (1 / len(starved))
    even = np.linspace(0, 1, _PARTS + 1)
    edges = np.array(plan.edges)
    for row, centres in zip(edges, starved[:, :_MOST_BOXES], strict=True):
        lows, highs = np.maximum(centres - reach, 0), np.minimum(centres + reach, 1)
        x = np.unique(np.concatenate([row, lows, highs]))
        boxes = np.clip((x[:, None] - lows) / (highs - lows), 0, 1).mean(axis=1)
        row[1:-1] = np.interp(even[1:-1], (np.interp(x, row, even) + boxes) / 2, x)
    budget = min(integrand.settings.n // 32, _BUDGET_FOR_A_TOLERANCE)
    return learn(integrand, dataclasses.replace(audited, edges=edges), budget), True


def _tempered(terms: Floats) -> tuple[Floats, float]:
    """Returns weights to learn from, and the power of the terms that they are."""
    sizes = abs(terms)
    weights, root = (sizes / np.maximum(sizes.max(axis=1, keepdims=True), 1e-300)), 1.0
    weights = (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)).sum(axis=0)
    wanted = min(_EFFECTIVE, np.count_nonzero(weights) / 2)
    while weights.sum() ** 2 < wanted * (weights * weights).sum():
        weights, root = np.sqrt(weights), root / 2
    return weights, root


def _factors(points: Floats, weights: Floats, backend: str) -> Floats:
    """For each axis and bin, by how much its share of the draws should grow."""
    shares, histograms = weights / weights.sum(), np.zeros((len(points), _BINS))
    backends.runner(add_histograms, backend)(points, shares, histograms)
    waves, noise = histograms @ _WAVES.T, max((shares * shares).sum() - 1 / len(shares), 0) + 1e-20
    factors = np.ones_like(histograms)
    for band in _BANDS:
        power = (waves[:, band] ** 2).mean(axis=1, keepdims=True)
        factors += (1 - noise / np.maximum(power, noise)) * waves[:, band] @ _WAVES[band]
    return np.maximum(factors, _LEAST_FACTOR)


def _refined(edges: Floats | None, factors: Floats) -> Floats:
    even, defensive = np.linspace(0, 1, _PARTS + 1), min(0.1, _DEFENSIVE / len(factors))
    refined = np.tile(even, (len(factors), 1)) if edges is None else edges.copy()
    middles, bins = even[1:] - 0.5 / _PARTS, (np.arange(_BINS) + 0.5) / _BINS
    for row, factor in zip(refined, factors, strict=True):
        if (factor != 1).any():
            learnt = np.append(0, np.cumsum(np.interp(middles, bins, factor)))
            row[1:-1] = np.interp(
                even[1:-1], (1 - defensive) / learnt[-1] * learnt + defensive * row, row
            )
    return refined
