"""The one loop of the random methods: runs a plan to its budget or its tolerance."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from ..engine.fingerprint import Fingerprint, describe_differences, revert_side_effects
from ..engine.progress import Progress
from ..engine.workers import CHUNK_DRAWS
from ..kernels.moments import MEAN
from ..kernels.points import REPLICATES
from ..results import Estimate, Trace, Welford
from ..results.traces import checkpoints
from . import errors
from .integrand import Integrand
from .plan import Plan
from .totals import Run, Totals
from .verdict import Verdict, warn_of

#: Independent draws are checked against a tolerance each time that they have grown by this factor.
_GROWTH = 1.15

#: After a doubt, the draws grow by this factor. Asked often enough, any test passes by chance.
_SECOND_LOOK = 8


@dataclasses.dataclass(frozen=True)
class State:
    """What an estimate keeps, so that it can be resumed."""

    method: str  #: as it was asked for
    plan: Plan
    totals: Totals
    fingerprints: tuple[Fingerprint, Fingerprint]  #: of the problem, before and after the run

    def check_problem(self, fingerprint: Fingerprint) -> None:
        """Raise a `ValueError` unless `fingerprint` is known to be that of the same problem."""
        current = revert_side_effects(fingerprint, *self.fingerprints)
        if differences := describe_differences(self.fingerprints[0], current):
            raise ValueError(f"resume must be an estimate of the same problem, but {differences}")


def average(
    integrand: Integrand, choose: Callable[[Integrand], Plan], fingerprint: Fingerprint
) -> Estimate:
    """`fingerprint` is the problem's, from before any call of its function."""
    settings = integrand.settings
    plan, start = _resumed(integrand) or (choose(integrand), None)
    length = plan.length(settings.n)
    counts = None
    if settings.trace and not plan.replicates:
        counts = np.unique(-(-checkpoints(length) // (1 + plan.paired))) * (1 + plan.paired)
    next_look = plan.fewest
    with (
        Run(integrand, plan, start, counts) as run,
        Progress(plan.draws(length), settings.progress) as bar,
    ):
        for stop in _stops(plan, run.whole.length, length) if settings.tolerance else [length]:
            if stop < min(next_look, length):
                continue
            verdict = Verdict(integrand, plan, run.extend(stop, bar))
            if stop == length or verdict.wrong_control:
                break
            if verdict.is_near():
                awaited = run.totals.awaited(integrand)
                if not any(itertools.compress(verdict.shortfalls, awaited)):
                    break
                if any(itertools.compress(verdict.doubts, awaited)):
                    next_look = _SECOND_LOOK * stop
    doubts = verdict.shortfalls
    warn_of(doubts, integrand.own)
    trace = _trace(integrand, plan, run, verdict) if settings.trace else None
    is_compiled = integrand.function.backend == "numba"  # and so free of side effects
    after = fingerprint if is_compiled else integrand.stated_problem.compute_fingerprint()
    state = State(settings.method, plan, run.whole, (fingerprint, after))
    return verdict.estimate(doubts, trace=trace, _state=state)


def _stops(plan: Plan, start: int, length: int) -> Iterator[int]:
    """Where a tolerance is tested. They are fixed, so that they do not depend on the workers."""
    chunks = max(1, 4 * plan.shares * REPLICATES // CHUNK_DRAWS)
    while chunks * CHUNK_DRAWS < length:
        if chunks * CHUNK_DRAWS >= start:
            yield chunks * CHUNK_DRAWS
        chunks = math.ceil(chunks * (2 if plan.replicates else _GROWTH))
    yield length


def _resumed(integrand: Integrand) -> tuple[Plan, Totals] | None:
    """An earlier run of less than a chunk is done again, as is one that a surrogate cut short."""
    earlier = integrand.settings.resume
    if earlier is None or not (state := earlier._state).totals.length:
        return None
    if state.plan.surrogate and integrand.settings.tolerance and earlier.converged:
        return None  # a tighter tolerance needs a closer fit
    return state.plan, state.totals


def _trace(integrand: Integrand, plan: Plan, run: Run, verdict: Verdict) -> Trace:
    """It ends with the estimate itself. Controls get their final coefficients throughout."""
    own, means, earlier = integrand.own.results, verdict.means, integrand.settings.resume
    if plan.replicates:
        each = 2 ** np.arange(len(run.totals.levels))
        replicates = np.array(run.totals.levels)[..., : plan.replicates] / each[:, None, None]
        counts = np.array([plan.draws(REPLICATES * points) for points in each.tolist()])
        spreads = Welford(np.moveaxis(replicates, 2, 0), backend=integrand.settings.backend)
        values, stderrs = spreads.mean, spreads.stderr
    else:
        rows = np.reshape(run.traced, (-1, *run.totals.rows.shape))
        counts = plan.spent + run.checkpoints[: len(rows)]
        values = rows[..., MEAN]
        stderrs = errors.of_independent(rows)
    values = values[:, :own] - (values[:, own:] - integrand.known) @ means.coefficients.T
    with np.errstate(all="ignore"):
        stderrs = stderrs[:, :own] * np.fmin(means.stderr / means.raw_stderr[:own], 1)
    # Just after the pilots, the first few draws would be a spike on a logarithmic axis.
    kept = (counts >= 1.1 * plan.spent) & (counts < verdict.n)
    scale, shape = integrand.problem.scale, (-1, *integrand.own.value)
    columns = [
        np.append(counts[kept], verdict.n),
        np.append(values[kept] * scale, verdict.value).reshape(shape),
        np.append(stderrs[kept] * scale, verdict.stderr).reshape(shape),
    ]
    if earlier and earlier.trace:
        before, old = earlier.trace.n < columns[0][0], vars(earlier.trace).values()
        columns = [np.concatenate([a[before], b]) for a, b in zip(old, columns, strict=True)]
    return Trace(*columns)
