"""What a pilot run says of how a plan's error will fall."""

import itertools
from typing import NamedTuple

import numpy as np

from ..kernels.jit import Floats
from ..kernels.moments import UNIT
from ..kernels.tally import MAGNITUDE
from . import errors
from .integrand import Integrand
from .plan import Plan
from .totals import Run
from .verdict import Verdict

#: A map must promise this much less error, since its pilot is only a sample.
_MARGIN = 1.3

#: The power of n at which the error falls for a smooth function, and the least that shows one.
_BEST_RATES, _SMOOTH = {"sobol": 1.3, "folded_lattice": 1.6, "smoothed_lattice": 3.0}, 1.1

#: In a sweep, entries that fewer draws of a pilot carry do not decide which methods are sound.
_TELLING = 256


class Prospect(NamedTuple):
    """After n draws, each result's error is expected to be `error * (n / draws)**-rate`."""

    plan: Plan
    sound: bool
    error: Floats
    allowed: Floats  #: the error that the tolerance allows
    draws: int
    rate: float
    cost: float
    least_allowed: Floats  #: by the least value that the pilot leaves likely

    @np.errstate(all="ignore")
    def needed(self) -> float:
        """The draws that the tolerance takes."""
        excess = np.fmax.reduce(self.error / self.allowed, initial=0)
        return max(float(self.draws * excess ** (1 / self.rate)), self.plan.fewest)

    def time_left(self) -> float:
        """Beyond the draws that it makes in any case."""
        return (self.needed() - self.plan.fewest) * self.cost


def _rate(plan: Plan, seen: float) -> float:
    """How fast the error will fall. Once it is fast, it tends toward the points' best."""
    best = _BEST_RATES[str(plan.points)]
    rate = min(max(seen, 0.5), best)
    return (rate + best) / 2 if rate > _SMOOTH else rate


def piloted(integrand: Integrand, plan: Plan, cost: float, size: int) -> tuple[Prospect, Floats]:
    """Also returns the error that as many independent draws would have."""
    own = integrand.own.results
    totals = Run(integrand, plan, pilot=True).extend(size)
    verdict, rows = Verdict(integrand, plan, totals), totals.rows[:own]
    with np.errstate(all="ignore"):
        spreads = (np.array(totals.levels[-5::4])[:, :own] / rows[:, UNIT, None]).std(axis=2)
        rates = np.nan_to_num(1 - np.log2(spreads[1] / spreads[0]) / 4, nan=1.0)
        controlled = np.fmin(verdict.means.stderr / verdict.means.raw_stderr[:own], 1)
    seen = rows[:, MAGNITUDE] > 0  # a result that stays at zero does not hold the others back
    if integrand.problem.over and (telling := verdict.effective_draws >= _TELLING).any():
        seen = telling
    least = np.maximum(np.abs(verdict.value) - np.multiply(3, verdict.stderr), 0)
    tried = Prospect(
        plan,
        sound=bool(seen.any()) and not any(itertools.compress(verdict.doubts, seen)),
        error=verdict.means.stderr * (_MARGIN if plan.is_mapped else 1),
        allowed=integrand.settings.allowed(verdict.value) / integrand.problem.scale / 2,
        least_allowed=integrand.settings.allowed(least) / integrand.problem.scale / 2,
        draws=size,
        rate=_rate(plan, rates.min()),
        cost=cost,
    )
    return tried, errors.of_independent(rows) * controlled
