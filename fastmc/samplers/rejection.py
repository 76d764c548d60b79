"""Rejection sampling (von Neumann 1951)."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..distributions.axes import axes_of
from ..engine import arguments, backends, drawing, remote
from ..engine.block_function import BlockFunction
from ..engine.streams import Rng, seed_of
from ..engine.workers import worker_count
from ..results import Samples
from .bounds import Ratio, find_log_bound
from .candidates import Candidates
from .sifting import BoundTooLow, Sifting

_RESTARTS = 5


def rejection_sample(
    density: Callable[..., Any],
    proposal: Any,
    n: float,
    *,
    bound: float | None = None,
    log: bool = False,
    args: Sequence[Any] = (),
    rng: Rng = None,
    workers: int | None = None,
    executor: Any = None,
    backend: str = "auto",
    progress: bool | None = None,
) -> Samples:
    """Returns `n` independent draws from a density, within the support of the proposal.

    Parameters
    ----------
    density
        A function of one draw, `density(x, *args)`. It need not integrate to 1.
    proposal
        The distribution of the candidates, or a list of independent ones in several dimensions.
    n
        The number of draws to return.
    bound
        M in `density(x) <= M * proposal.pdf(x)`; by default it is searched for. A given bound that
        is seen to be too low is an error. A found one is raised, and the sampling starts again.
    log
        Whether `density` and `bound` are logarithms.
    args, rng, workers, executor, backend, progress
        As for `integrate`.

    Examples
    --------
    >>> s = fm.rejection_sample(lambda p: p**6 * (1 - p) ** 4, fm.Uniform(), 100_000, rng=1)
    >>> print(f"{s.mean():.2f} {s.acceptance_rate:.2f}")
    0.58 0.36
    """
    values, facts = sift(
        drawing.new_array,
        density,
        proposal,
        n,
        bound,
        log,
        args,
        rng,
        workers,
        backend,
        progress,
        executor,
    )
    return Samples(values, _interleaved_count=0, _checked=True, **facts)


def sift(
    new_array: Callable[[tuple[int, ...]], Any],
    density: Callable[..., Any],
    proposal: Any,
    n: float,
    bound: float | None,
    log: bool,
    args: Sequence[Any],
    rng: Rng,
    workers: int | None,
    backend: str,
    progress: bool | None,
    executor: Any = None,
) -> tuple[Any, dict[str, Any]]:
    """Returns the draws and the run's facts. `new_array(shape)` need only take rows in order."""
    axes, n = axes_of("proposal", proposal), arguments.count("n", n)
    if bound is not None:
        bound = arguments.real("bound", bound) if log else arguments.positive("bound", bound)
    workers, backend, seed = worker_count(workers), backends.check(backend), seed_of(rng)

    executor, candidates = remote.checked(executor), Candidates(density, args, axes, seed, backend)
    function = candidates.function
    ratio, values = Ratio(function, axes, bool(log), backend), new_array((n, *function.draw))
    if bound is None:
        log_bound = find_log_bound(ratio)
    elif log:
        log_bound = bound
    else:
        log_bound = math.log(bound)

    for _ in range(_RESTARTS):
        run = Sifting(candidates, ratio, log_bound, values, workers)
        try:
            run.finish(progress, executor)
        except BoundTooLow as error:
            if bound is not None:
                raise _too_low(function, error, f"bound={bound} is too low", log) from None
            log_bound, last = find_log_bound(ratio, hint=error.point), error
        else:
            return values, {
                "acceptance_rate": run.accepted / run.candidates,
                "log_evidence": log_bound + math.log(run.chances / run.candidates),
                "bound": _as_given(log_bound, log) if bound is None else bound,
                "seed": seed,
            }
    raise _too_low(function, last, f"no bound was found in {_RESTARTS} tries", log)


def _as_given(logarithm: float, log: bool) -> float:
    with np.errstate(all="ignore"):
        return logarithm if log else float(np.exp(logarithm))


def _too_low(function: BlockFunction, error: BoundTooLow, cause: str, log: bool) -> ValueError:
    return ValueError(
        f"{cause}: at {function.show(error.point)} the bound must be at least "
        f"{_as_given(error.log_ratio, log):.9g}"
    )
