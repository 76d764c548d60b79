"""Turns totals into an `Estimate`, with the reasons why it may not be trusted."""

import functools
import math
from typing import Any

import numpy as np

from ..engine.block_function import BlockFunction
from ..engine.notices import ConvergenceWarning, listed, warn
from ..kernels.jit import Floats
from ..kernels.tally import MAGNITUDE
from ..results import Estimate
from . import edges, errors, replicates
from .integrand import Integrand
from .plan import Plan
from .terms import Terms
from .totals import Totals

#: A control whose mean is this many standard errors from its known value was given a wrong one.
_IMPLAUSIBLE = 8

#: The share of the mass that a scan saw, below which the draws have missed a part.
_FOUND = 0.8

#: About so many draws go through a map for each that its audit made.
_UNADAPTED = 1.5

#: Pilots that expect so many hits of an event would have met a second region like the first.
_TELLING_HITS = 10


class Verdict:
    def __init__(self, integrand: Integrand, plan: Plan, totals: Totals) -> None:
        self._integrand, self._plan, self._totals = integrand, plan, totals
        self.n = plan.draws(totals.length)
        self._terms = [Terms(row, totals.peaks[i]) for i, row in enumerate(totals.rows.tolist())]
        self.means = errors.means(integrand, plan, totals, self._heights)
        self._own = self._terms[: integrand.own.results]
        if plan.points:  # these may see finer than floats can at an edge
            bias = integrand.reach_bias if plan.is_smoothed else integrand.edge_bias
            unseen = plan.surrogate.unseen(totals.length) if plan.surrogate else 0.0
            stderr = np.hypot(self.means.stderr, bias + unseen)
            self.means = self.means._replace(stderr=stderr)
        scale = integrand.problem.scale
        self.value = [mean * scale for mean in self.means.value.tolist()]
        self.stderr = [error * scale for error in self.means.stderr.tolist()]
        if not all(map(math.isfinite, self.value)):
            raise ValueError("the integral is too large for floats; rescale f")

    def _heights(self) -> Floats:
        """Of each result's step, if it is an event or has a gap among its first values."""
        if self._plan.surrogate:  # which has taken the steps that it saw out of the terms
            return np.zeros(1)
        events = [float(terms.are_hits_and_misses and terms.mean < 1) for terms in self._terms]
        integrand = self._integrand
        if integrand.problem.target is not None:
            return np.array(events)
        if self._plan.edges is not None:
            # A map would starve a part that its audit missed, so the error bar allows for one.
            # One that was asked for by name does so only if that part may be as large as the rest.
            hits = math.inf if integrand.settings.method == "auto" else _TELLING_HITS
            events = [
                _UNADAPTED * terms.common_height
                if abs(terms.mean) * self._plan.spent < hits * terms.common_height
                else event
                for terms, event in zip(self._terms, events, strict=True)
            ]
        ordered = np.sort(integrand.first_values)
        return np.fmax(replicates.step_height(ordered, ordered.shape[1] // 16 + 1), events)

    def _cancels(self, result: int) -> bool:
        """Whether antithetic pairs are all zero, though `f` is not."""
        all_zero = self._plan.paired and not self._terms[result].ess
        return bool(all_zero) and np.mean(self._integrand.first_values[result] != 0) > 0.25

    @functools.cached_property
    def doubts(self) -> list[str | None]:
        """For each result of `f`, why its error bar cannot be trusted, if it cannot."""
        problem = self._integrand.problem
        remedy = "use more draws"
        if problem.drawn.parts:
            remedy += f" or {'a better' if problem.has_proposal else 'a'} proposal"
        return [
            (None if self._cancels(result) else terms.doubt(remedy, self._is_heavy(result)))
            or (
                "too few draws are left for an error bar; raise n"
                if self.means.freedom < 1
                else None
            )
            or (edges.DOUBT if self._is_blurred(result) else None)
            or self._missed(result)
            or self.wrong_control
            for result, terms in enumerate(self._own)
        ]

    def _is_blurred(self, result: int) -> bool:
        bias = self._integrand.edge_bias.item(result)
        return bias > 0 and bias > errors.of_independent(self._totals.rows[result]).item()

    def _is_heavy(self, result: int) -> bool:
        """A map or a surrogate leaves terms so alike that the usual test finds any peak heavy."""
        terms, plan = self._terms[result], self._plan
        if self._integrand.has_raw_peaks(plan) or plan.surrogate:
            return terms.has_steep_top
        if plan.replicates and terms.is_singular(self.means.spread.squares[result]):
            return True
        return not plan.is_mapped and terms.has_heavy_tail

    def _missed(self, result: int) -> str | None:
        if (scanned := self._integrand.scanned) is None:
            return None
        terms = self._terms[result]
        found = self._totals.rows[result, MAGNITUDE] / terms.n * (1 + 4 / max(terms.ess, 1) ** 0.5)
        if found >= _FOUND * scanned[result]:
            return None
        return "the draws missed mass that a scan of f saw; split the range at its peaks"

    @functools.cached_property
    def wrong_control(self) -> str | None:
        own, scale = len(self._own), self._integrand.problem.scale
        for i, terms in enumerate(self._terms[own:]):
            known, stderr = self._integrand.known[i], self.means.raw_stderr[own + i]
            gap = abs(terms.mean - known) - 1e-12 * abs(known)
            if gap > _IMPLAUSIBLE * stderr and terms.ess > _IMPLAUSIBLE**2:
                return (
                    f"controls[{i}] comes out as {terms.mean * scale:.9g}, far from its known "
                    f"value {known * scale:.9g}; check that value and its digits"
                )
        return None

    @functools.cached_property
    def shortfalls(self) -> list[str | None]:
        """The doubts, and after those a tolerance that is not met."""
        settings = self._integrand.settings
        if settings.tolerance is None:
            return self.doubts
        lows, highs = map(np.ravel, self._estimate(self.doubts).interval())
        misses = map(self._miss, lows, highs, settings.allowed(self.value), strict=True)
        return [doubt or miss for doubt, miss in zip(self.doubts, misses, strict=True)]

    def _miss(self, low: float, high: float, allowed: float) -> str | None:
        remedy = (
            "give an atol, since the value may be zero" if low < 0 < high else "raise n, or resume"
        )
        return tolerance_missed(self.n, (high - low) / 2, allowed, remedy)

    def is_near(self) -> bool:
        """A quick test that the tolerance may be met."""
        near = np.multiply(1.95, self.stderr) <= self._integrand.settings.allowed(self.value)
        return bool(near[self._totals.awaited(self._integrand)].all())

    @property
    def effective_draws(self) -> Floats:
        return np.array([terms.ess for terms in self._own])

    def estimate(self, doubts: list[str | None], **more: Any) -> Estimate:
        if self._integrand.problem.has_proposal:
            shaped = self._integrand.own.shaped
            more["ess"] = shaped(self.effective_draws)
            more["pareto_k"] = shaped([terms.pareto_k for terms in self._own])
        return self._estimate(doubts, over=self._integrand.problem.over, **more)

    def _is_counted(self, result: int) -> bool:
        """Whether its interval is that of a count of hits."""
        terms = self._terms[result]
        # Other methods have their own error bar for an event, unless it is all but one-sided.
        return (
            terms.are_hits_and_misses
            and (not (self._plan.points or len(self._integrand.known)) or terms.is_one_sided)
            and self.means.value[result] == terms.mean
            and (self._is_zero(result) or self.value[result] != 0)
        )

    def _is_zero(self, result: int) -> bool:
        return not (self._terms[result].ess or self._cancels(result))

    def _estimate(self, doubts: list[str | None], **more: Any) -> Estimate:
        integrand, plan, stderr = self._integrand, self._plan, self.stderr
        scale, shaped = integrand.problem.scale, integrand.own.shaped
        if integrand.settings.method != "plain":  # a result of zero has the error of one hit
            stderr = [max(e, self._is_zero(i) * scale / self.n) for i, e in enumerate(stderr)]
        return Estimate(
            value=shaped(self.value),
            stderr=shaped(stderr),
            n=self.n,
            converged=shaped([not doubt for doubt in doubts]),
            method=plan.method,
            backend=integrand.function.backend,
            seed=integrand.settings.seed,
            _all_hits=shaped([scale * self._is_counted(i) for i in range(len(stderr))]),
            _worth=self._terms[0].n,
            _freedom=self.means.freedom,
            **more,
        )


def tolerance_missed(n: int, half: float, allowed: float, remedy: str) -> str | None:
    if half <= allowed:
        return None
    return (
        f"after {n:,} draws the 95% interval reaches ±{half:.2g}, "
        f"where the tolerance is ±{allowed:.2g}; {remedy}"
    )


def warn_of(doubts: list[str | None], function: BlockFunction) -> None:
    doubted = [i for i, doubt in enumerate(doubts) if doubt]
    if function.entries > 1 and doubted:
        where = listed(map(function.name_of, doubted), len(doubted))
        causes = "; ".join(
            dict.fromkeys(
                f"at {function.name_of(i)}, {doubts[i]}" for i in (doubted[0], doubted[-1])
            )
        )
        warn(
            f"not converged in {len(doubted):,} of {len(doubts):,} entries ({where}): {causes}",
            ConvergenceWarning,
        )
    elif doubted:
        named = (": ".join(filter(None, [function.name_of(i), doubts[i]])) for i in doubted[:3])
        warn("not converged: " + "; ".join(named), ConvergenceWarning)
