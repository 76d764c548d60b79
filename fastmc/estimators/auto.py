"""Chooses among plain draws, Sobol's points and a lattice, perhaps with a VEGAS map or a surrogate.

Each is tried in a pilot, and judged by the error that it promises for a fixed estimate of its cost.
With a tolerance, a further pilot is run only while it is cheap beside the work that remains.
"""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..distributions.foreign import Foreign
from ..engine.directions import LATTICE_AXES
from ..engine.workers import CHUNK_DRAWS
from ..kernels.points import REPLICATES
from ..plain import TWINS
from . import surrogate, vegas
from .integrand import Integrand
from .plan import Plan, power_of_two
from .prospects import Prospect, piloted

#: Below this budget, a pilot would take too much of it.
_FEWEST_DRAWS = 2**13

# Rough costs in nanoseconds: of a draw, of each of its axes, and of a stage of learning a map.
_DRAW, _AXIS, _MAPPED_AXIS, _SCIPY_QUANTILE, _LEARNING = 1.5, 0.3, 1.0, 600.0, 2e6
_PILOT = 2e5  # of a pilot, before its draws
_PILOT_SLOWNESS = 8  # of a draw that a map is learnt from

#: For a tolerance, the time still needed must be so many times that of a stage of learning.
_RETURN = 2

_LEAST_LEARNING, _FIRST_LEARNING, _MOST_LEARNING = 2**11, 2**15, 2**20

#: Beyond so many axes, the variance of Korobov's weights outweighs their smoothness.
_SMOOTHED_AXES = 5

#: Rivals within this factor of the best are tried again on so many times the draws.
_CLOSE, _RETRIAL = 8, 16


#: Costs of a surrogate: to fit an axis, of each term for that, and of a draw's axis and rank.
_FITTING, _FITTED_TERM, _SURROGATE_AXIS, _SURROGATE_RANK = 1.5e5, 10.0, 0.5, 1.3

#: Its pilot's draws, the most terms for its fit, and the share of the allowed error to aim at.
_SURROGATE_PILOT, _MOST_FITTED, _AIM = 2**11, 2**22, 1 / 8


#: However close a fit, this share of the draws that it saves still look for parts that it lacks.
_SEARCHED_SHARE, _MOST_SEARCHED = 1 / 32, 2**17


def plan(integrand: Integrand) -> Plan:
    parts, backend = integrand.problem.drawn.parts, integrand.settings.backend
    if not parts or integrand.settings.n < _FEWEST_DRAWS:
        return Plan("plain")
    distinct = {id(part): part for part in parts}
    costs = {key: _quantile_cost(part, backend) for key, part in distinct.items()}
    quantiles = sum(costs[id(part)] for part in parts)
    # To make all of a fixed number of draws through slow quantiles would take too long, and to
    # make fewer would miss what plain draws see.
    if math.isinf(quantiles) or (quantiles and not integrand.settings.tolerance):
        return Plan("plain")
    return _Choice(integrand, quantiles).plan()


def _quantile_cost(part: Any, backend: str) -> float:
    """Another library's quantiles, and those of counts too many to list, may take any time."""
    if isinstance(part, Foreign):
        return math.inf
    if part.quantile_kernel(backend).function in TWINS:
        return 0.0
    return math.inf if part.step else _SCIPY_QUANTILE


def _can_be_smoothed(integrand: Integrand) -> bool:
    if integrand.dimension > _SMOOTHED_AXES or integrand.problem.has_proposal:
        return False
    return bool(np.isfinite(integrand.reach_bias).all())


def _suits_a_surrogate(integrand: Integrand) -> bool:
    problem = integrand.problem
    has_counts = any(axis.step for axis in problem.drawn)
    return integrand.function.results == 1 and not (problem.has_proposal or has_counts)


class _Choice:
    def __init__(self, integrand: Integrand, quantile_cost: float) -> None:
        self._integrand, self._settings, self._spent = integrand, integrand.settings, 0
        self._prospects: list[Prospect] = []
        self._plain_cost = _DRAW + _AXIS * integrand.dimension
        self._cost = self._plain_cost + quantile_cost
        self._speed = self._plain_cost / self._cost
        largest = CHUNK_DRAWS // (8 if quantile_cost else 1)
        self._pilot = min(max(power_of_two(self._settings.n // 64), 512), largest)

    def plan(self) -> Plan:
        others = self._unmapped()
        self._try(next(others), self._cost, self._pilot)
        if self._settings.tolerance and _suits_a_surrogate(self._integrand):
            self._subtract()
        while self._is_worth(self._pilot, self._cost) and (other := next(others, None)):
            self._try(other, self._cost, self._pilot)
        if not self._integrand.problem.has_proposal:  # which a user wants to be judged as it is
            self._learn()
        self._try_again()
        if (best := self._best()).plan.is_mapped:
            start = dataclasses.replace(best.plan, spent=self._spent)
            plan, mended = vegas.checked(self._integrand, start, best.needed())
            self._spent = plan.spent
            if mended:  # then the other pilots missed that part too
                self._prospects = [self._prospects[0]._replace(sound=False)]
                self._try(plan, best.cost, self._pilot)
        return self._fitted(self._best())

    def _unmapped(self) -> Iterator[Plan]:
        """From the likeliest to win."""
        integrand = self._integrand
        if integrand.dimension <= LATTICE_AXES:
            yield Plan("lattice", "folded_lattice", REPLICATES)
        if _can_be_smoothed(integrand):
            yield Plan("lattice", "smoothed_lattice", REPLICATES)
        yield Plan("sobol", "sobol", REPLICATES)

    def _subtract(self) -> None:
        """Tries a surrogate, which pays only where a tolerance then ends the run early."""
        integrand, n, axes = self._integrand, self._settings.n, self._integrand.dimension
        # Points seldom keep up the pace that a pilot suggests, and a fit ends the matter.
        first = self._prospects[-1]._replace(rate=min(self._prospects[-1].rate, 1.0))
        time = first.time_left() / _RETURN - _PILOT - _FITTING * axes
        budget = int(min(time / (self._cost + _FITTED_TERM), n // 16, _MOST_FITTED))
        if not (first.sound and first.least_allowed > 0) or budget < 2 * _SURROGATE_PILOT:
            return
        plan = Plan("sobol+surrogate", "sobol", REPLICATES)
        points, (terms,) = integrand.pilot(plan, _SURROGATE_PILOT)
        allowed = first.least_allowed.item()
        found, spent = surrogate.fit(integrand.terms_at, points, terms, _AIM * allowed, budget)
        self._spent += _SURROGATE_PILOT + spent
        searched = int(min(first.needed() * _SEARCHED_SHARE, n // 4, _MOST_SEARCHED))
        fewest = max(power_of_two(searched), CHUNK_DRAWS)
        if found is None or found.unseen(fewest) > allowed:
            return
        if _can_be_smoothed(integrand):
            plan = Plan("lattice+surrogate", "smoothed_lattice", REPLICATES)
        cost = self._cost + _SURROGATE_AXIS * axes + _SURROGATE_RANK * found.train.ranks.sum()
        plan = dataclasses.replace(plan, surrogate=found, fewest=fewest)
        error = np.array([found.error(points, terms, self._settings.backend)])
        fitted = first._replace(plan=plan, error=error, draws=len(terms), rate=0.5, cost=cost)
        self._prospects[-1:] = first, fitted

    def _is_worth(self, draws: int, cost: float, fixed: float = _PILOT) -> bool:
        if self._spent + draws > self._settings.n // 8:
            return False
        best = self._best()
        if not (self._settings.tolerance and best.sound):
            return True
        return best.time_left() > _RETURN * (fixed + draws * cost)

    def _learn(self) -> None:
        mapped, before = Plan("sobol+vegas", "sobol", REPLICATES), self._spent
        cost = self._cost + _MAPPED_AXIS * self._integrand.dimension
        while lesson := self._lesson(self._spent - before):
            earlier, start = self._best(), dataclasses.replace(mapped, spent=self._spent)
            mapped = vegas.learn(self._integrand, start, lesson)
            self._spent = mapped.spent
            if mapped.edges is not None:
                self._try(mapped, cost, self._pilot)
            if earlier.sound and self._best() is earlier:
                break

    def _try_again(self) -> None:
        """A small pilot cannot tell how fast the errors will go on falling."""
        size = _RETRIAL * self._pilot
        while self._settings.tolerance and (best := self._best()).sound:
            time = best.needed() * best.cost
            rivals = [
                p for p in self._prospects[1:] if p.sound and p.needed() * p.cost < _CLOSE * time
            ]
            if len(rivals) < 2 or not self._is_worth(size * len(rivals), 2 * best.cost):
                return
            self._prospects = [
                p
                for p in self._prospects
                if not any(p is rival for rival in rivals) and not p.plan.is_mapped
            ]
            for rival in rivals:
                self._try(rival.plan, rival.cost, size)
            size *= _RETRIAL

    def _lesson(self, learnt: int) -> int:
        """The draws to spend on the next stage of a map: a small share of what is still to do."""
        lesson = min(self._settings.n // 16, int(_MOST_LEARNING * self._speed)) - learnt
        if self._settings.tolerance:
            lesson = min(
                lesson, max(int(_FIRST_LEARNING * self._speed), _LEAST_LEARNING, 3 * learnt)
            )
        elif learnt:
            return 0
        cost = self._cost + _PILOT_SLOWNESS * self._plain_cost
        return (
            lesson if lesson >= _LEAST_LEARNING and self._is_worth(lesson, cost, _LEARNING) else 0
        )

    def _best(self) -> Prospect:
        """Plain draws come first, and serve if nothing is sound."""
        sound = [prospect for prospect in reversed(self._prospects) if prospect.sound]
        return min(sound, key=self._loss) if len(sound) > 1 else (sound or self._prospects)[0]

    def _fitted(self, prospect: Prospect) -> Plan:
        plan = dataclasses.replace(prospect.plan, spent=self._spent)
        if not plan.replicates:
            return plan
        return plan.fitted_to(self._settings)

    def _loss(self, prospect: Prospect) -> tuple[float, float]:
        """Its error in the end; for a tolerance, how far it would fall short, and then its time."""
        if self._settings.tolerance:
            left, needed = self._settings.n - self._spent, prospect.needed()
            draws = power_of_two(left) if prospect.plan.replicates else left
            return max(needed / draws, 1) ** prospect.rate, needed * prospect.cost
        plan = self._fitted(prospect)
        draws = plan.draws(plan.length(self._settings.n)) - plan.spent
        error = prospect.error * (draws / prospect.draws) ** -prospect.rate
        return float(np.log(np.maximum(error, 1e-300)).sum()), 0.0

    def _try(self, plan: Plan, cost: float, size: int) -> None:
        """The first pilot also shows the prospect of independent draws."""
        tried, independent = piloted(self._integrand, plan, cost, size)
        self._spent += size
        if not self._prospects:
            self._prospects.append(
                tried._replace(
                    plan=Plan("plain"), error=independent, rate=0.5, cost=self._plain_cost
                )
            )
        self._prospects.append(tried)
