"""The midpoint rule on a grid, for comparison. Its error is judged from coarser grids."""

import numpy as np

from ..engine.progress import Progress
from ..kernels.moments import MEAN
from ..results import Estimate, Trace
from .integrand import Integrand
from .plan import Plan
from .terms import Terms
from .totals import Run
from .verdict import tolerance_missed, warn_of

#: Each grid has about so many times the points of the one before.
_GROWTH = 4

#: Grids that are compared, and the fewest points along an axis of the finest.
_COMPARED, _FEWEST = 3, 4


def estimate(integrand: Integrand) -> Estimate:
    settings, axes, scale = integrand.settings, integrand.dimension, integrand.problem.scale
    if len(integrand.known):
        raise ValueError(
            "controls need random draws to fit their coefficients, so method cannot be 'grid'"
        )
    sides, values, errors = _sides(axes, settings.n), [], []
    counts = np.cumsum([side**axes for side in sides])
    with Progress(int(counts[-1]), settings.progress) as bar:
        for i, side in enumerate(sides):
            plan = Plan("grid", "midpoints", side=side, spent=int(counts[i]) - side**axes)
            with Run(integrand, plan) as run:
                totals = run.extend(side**axes, bar)
            terms = list(map(Terms, totals.rows, totals.peaks, strict=True))
            values.append(totals.rows[:, MEAN] * scale)
            errors.append(_error(sides[: i + 1], values, terms, scale))
            doubts = [each.doubt("use a finer grid", each.has_heavy_tail) for each in terms]
            halves, allowed = 1.96 * errors[-1], settings.allowed(values[-1])
            met = (halves <= allowed) & np.array([not doubt for doubt in doubts])
            if settings.tolerance and side**axes >= 2**10 and met[totals.awaited(integrand)].all():
                break
    n, shape = int(counts[i]), integrand.own.value
    if settings.tolerance:
        misses = (
            tolerance_missed(n, *pair, "raise n") for pair in zip(halves, allowed, strict=True)
        )
        doubts = [doubt or miss for doubt, miss in zip(doubts, misses, strict=True)]
    warn_of(doubts, integrand.own)
    trace = Trace(counts[: i + 1], *(np.reshape(rows, (-1, *shape)) for rows in (values, errors)))
    value, stderr, converged = (
        integrand.own.shaped(row) for row in (values[-1], errors[-1], [not d for d in doubts])
    )
    return Estimate(
        value,
        stderr,
        n,
        converged,
        "grid",
        integrand.function.backend,
        settings.seed,
        trace if settings.trace else None,
        over=integrand.problem.over,
    )


def _sides(axes: int, n: int) -> list[int]:
    """The points along an axis of each grid, from the coarsest, that make up `n` at most."""

    def ladder(side: int) -> list[int]:
        coarser = max(min(side - 1, int(side / _GROWTH ** (1 / axes)) - 1 + side % 2), 1)
        return [*ladder(coarser), side] if side > 1 else [1]

    if sum(side**axes for side in ladder(_FEWEST)) > n:
        raise ValueError(
            f"a grid in {axes} dimensions needs over {_FEWEST}**{axes} points, but n is {n:,}; "
            "use method='sobol', whose error does not grow so with the dimension"
        )
    low, high = _FEWEST, int(n ** (1 / axes)) + 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (middle, high) if sum(side**axes for side in ladder(middle)) <= n else (low, middle)
        )
    return ladder(low)


def _error(
    sides: list[int], values: list[np.ndarray], terms: list[Terms], scale: float
) -> np.ndarray:
    """What would be left if the error fell only with the spacing, as at a step."""
    if len(sides) < _COMPARED:
        return np.full(len(terms), np.inf)
    coarser = zip(sides[-_COMPARED:-1], values[-_COMPARED:-1], strict=True)
    left = np.max(
        [abs(values[-1] - value) / (sides[-1] / side - 1) for side, value in coarser], axis=0
    )
    # An event's edge may lie alike in all the grids, and is placed no better than to half a cell.
    events = np.array([each.are_hits_and_misses and each.mean < 1 for each in terms])
    return np.max([left, events * scale / (4 * sides[-1]), 1e-15 * abs(values[-1])], axis=0)
