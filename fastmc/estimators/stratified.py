"""Stratified sampling, with more draws where a pilot saw more variance."""

import dataclasses

import numpy as np

from ..kernels.jit import Floats
from ..kernels.points import REPLICATES
from .integrand import Integrand
from .plan import Plan, power_of_two

#: Each replicate is dealt out in shares: half of them evenly, for what the pilot missed, and the
#: rest by each stratum's spread.
_SHARES_PER_STRATUM = 8
_MOST_STRATA, _STRATA_FOR_A_TOLERANCE = 512, 64
_PILOT_PER_STRATUM = 128

#: Neyman's allocation has 1. Less keeps a noisy pilot from starving a stratum (Lepage 2021).
_DAMPING = 0.75


def plan(integrand: Integrand, start: Plan | None = None) -> Plan:
    settings, unallotted = integrand.settings, start or Plan("stratified", "strata")
    # An eighth of a replicate must still have a point for each share, as its error bar looks there.
    strata = power_of_two(
        (settings.n - unallotted.spent) // (2 * REPLICATES * 8 * _SHARES_PER_STRATUM)
    )
    strata = min(strata, _STRATA_FOR_A_TOLERANCE if settings.tolerance else _MOST_STRATA)
    strata = min(strata, integrand.largest_pilot // _PILOT_PER_STRATUM)
    if strata < 2:
        return unallotted.fitted_to(settings)
    size = strata * _PILOT_PER_STRATUM
    allocation = _allocation(*integrand.pilot(unallotted, size), strata)
    return dataclasses.replace(
        unallotted, allocation=allocation, spent=unallotted.spent + size
    ).fitted_to(settings)


def _allocation(points: Floats, terms: Floats, strata: int) -> Floats | None:
    """The edges of a map that gives each stratum a whole number of equal shares."""
    stratum = np.zeros(points.shape[1], np.intp)
    for digit in range(strata.bit_length() - 1):
        halvings, axis = divmod(digit, len(points))
        stratum = 2 * stratum + (points[axis] * 2 ** (halvings + 1)).astype(np.intp) % 2
    grouped = terms[:, np.argsort(stratum, kind="stable")].reshape(len(terms), strata, -1)
    varied = grouped[np.ptp(grouped, axis=2).any(axis=1)]
    if not len(varied):
        return None
    spreads = (varied / abs(varied).max(axis=(1, 2), keepdims=True)).std(axis=2) ** _DAMPING
    claims = np.cumsum((spreads / spreads.sum(axis=1, keepdims=True)).mean(axis=0))
    shares = strata * _SHARES_PER_STRATUM
    ends = np.linspace(0, shares / 2, strata + 1) + np.rint(np.append(0, claims) * shares / 2)
    return np.interp(np.arange(shares + 1), ends, np.linspace(0, 1, strata + 1))
