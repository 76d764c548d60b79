"""From a run's totals to means and their standard errors."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.jit import Floats
from ..kernels.moments import MEAN, SQUARES, UNIT, WEIGHT
from ..kernels.tally import MAGNITUDE
from . import controls, replicates
from .integrand import Integrand
from .plan import Plan
from .totals import Totals

#: Weights share the rounding of the densities' constants, and evenly spread points that of the
#: quantiles and the sums, so it does not average out.
_ROUNDING = 1e-15

#: A control whose sd is this small beside its size is constant but for rounding, as the mean of an
#: antithetic pair may be, and predicts nothing.
_CONSTANT = 1e-9

_RARE = 0.01  # the share of the residuals' variance that the first draws show


class Spread(NamedTuple):
    """Of so many independent sums, which are single terms or replicates, in the tally's unit."""

    number: float
    squares: Floats  #: of their deviations, for each result
    products: Floats  #: of those with each control's
    unseen: Floats  #: variance that the sum of them all may have besides


class Means(NamedTuple):
    value: Floats  #: for each result of `f`
    stderr: Floats
    freedom: float
    coefficients: Floats  #: of the controls, which have been taken off
    raw_stderr: Floats  #: without them, and for the controls too
    spread: Spread


def means(integrand: Integrand, plan: Plan, totals: Totals, heights: Callable[[], Floats]) -> Means:
    """`heights` gives that of a step that each result is known to have, or else 0."""
    known, weighted = integrand.known, integrand.is_weighted(plan)
    rows, own = totals.rows, len(totals.rows) - len(known)
    unit, mean, n = rows[:, UNIT], rows[:, MEAN], rows.item(0, WEIGHT)
    if plan.points or len(known):
        steps = heights() / np.where(rows[:, MAGNITUDE] > 0, unit, np.inf)
        spread = _spread(integrand, plan, totals, steps)
    else:  # single independent terms do not tie
        spread = Spread(n, rows[:, SQUARES], totals.sums, np.zeros(own))
    count, squares, products, unseen = spread

    def error(squares: Floats, freedom: float, unseen: Floats) -> Floats:
        if freedom < 1:
            return np.full(len(squares), math.inf)
        errors = np.sqrt(squares * (count / freedom) + unseen) / n * unit[: len(squares)]
        if not (weighted or plan.replicates):
            return errors
        return np.maximum(errors, _ROUNDING * abs(mean[: len(squares)]) * (weighted | (errors > 0)))

    raw = error(squares, count - 1, unseen)
    if not len(known):
        return Means(mean, raw, count - 1, np.empty((own, 0)), raw, spread)

    sizes = abs(mean / unit) + np.sqrt(rows[:, SQUARES] / n)
    usable = (np.sqrt(squares * count) / n > _CONSTANT * sizes) | (np.arange(len(rows)) < own)
    scaled, left, rank = controls.fit(products, squares * usable)
    coefficients, freedom = scaled * unit[:own, None] / unit[own:], count - 1 - rank
    if rank:  # fitting the coefficients adds variance (Lavenberg and Welch 1981)
        left *= (count - 2) / max(freedom - 1, 1)
    share = np.where(squares[:own] > 0, left / np.maximum(squares[:own], 1e-300), 1)
    unseen = np.maximum(unseen[:own] * share, replicates.UNSEEN_STEPS * steps[:own] ** 2)
    # A residual that the first draws do not show at all is a rare one, of which more may be unseen.
    first = integrand.first_values / unit[:, None]
    rare = np.var(first[:own] - scaled @ first[own:], axis=1) < _RARE * left / n
    rare &= left > 2 * controls.ROUNDING * squares[:own]
    unseen += rare * rows[:own, SQUARES] / n  # one more, as large as a deviation of `f`
    value = mean[:own] - coefficients @ (mean[own:] - known)
    return Means(value, error(left, freedom, unseen), freedom, coefficients, raw, spread)


def _spread(integrand: Integrand, plan: Plan, totals: Totals, steps: Floats) -> Spread:
    known = integrand.known
    rows, own = totals.rows, len(totals.rows) - len(known)
    if plan.replicates:
        levels = replicates.deviations(totals, plan)
        last, unseen = levels[-1], replicates.unseen(totals, plan, levels, steps)
        return Spread(plan.replicates, (last**2).sum(axis=1), last @ last[own:].T, unseen)
    unit, mean, n = rows[:, UNIT], rows[:, MEAN], rows[0, WEIGHT]
    products = totals.sums
    if len(known):
        ratios = np.where(rows[:, MAGNITUDE] > 0, integrand.units, 0) / unit
        gaps = (mean[own:] - known) / unit[own:]
        products = products * np.outer(ratios, ratios[own:]) - n * np.outer(mean / unit, gaps)
    # Pairs, and what controls leave, can tie as replicates do.
    unseen = replicates.UNSEEN_STEPS * steps**2
    return Spread(n, rows[:, SQUARES], products, unseen)


def of_independent(rows: Floats) -> Floats:
    """The standard error of the mean in each row of moments; infinite for a single term."""
    n = rows[..., WEIGHT]
    error = np.sqrt(rows[..., SQUARES] / np.maximum(n - 1, 1) / n) * rows[..., UNIT]
    return np.where(n > 1, error, math.inf)
