"""`sweep`: runs the points that a store does not have, and reports on them all."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..engine import arguments, functions, notices, remote
from ..engine.progress import Progress
from ..engine.shipping import Failure
from ..engine.streams import Rng, seed_of
from ..engine.workers import worker_count
from . import running
from .grid import Grid, Point
from .identity import track_fingerprint
from .outcomes import Caller, Evaluator, Outcome
from .store import Store
from .table import Sweep

_TRACEBACKS = 10  # each keeps its frames' variables alive


class SweepError(RuntimeError):
    """Some points raised. `table` has the others' results, and `failures` each point and error."""

    table: Sweep
    failures: list[tuple[Point, Exception]]


def sweep(
    run: Callable[..., Any],
    grid: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    *,
    store: Any = None,
    adopt: bool = False,
    args: Sequence[Any] = (),
    rng: Rng = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
) -> Sweep:
    """Calls `run(rng=..., **point)` for every point, and returns a table of the results.

    Parameters
    ----------
    run
        It gets a NumPy `Generator` that depends only on the seed and the point, and returns a
        number, a dict of numbers or one of fastmc's records.
    grid
        `{name: values}` for every combination, or a list of points, each a dict.
    store
        The path of an SQLite file that keeps each finished point, so that none is run again.
    adopt
        Whether to reuse the store's points although its fingerprint differs or cannot be verified,
        as after an upgrade. The store then belongs to this `run` and `args`, so set it only once.
    args
        For the parameters of `run` that a point does not name, in their order.
    rng
        The seed; by default the store's, or a new one.
    workers
        The threads that the points, and their own calls of fastmc, share.
    executor, progress
        As for `integrate`.

    Raises
    ------
    SweepError
        If any point raised, once all the others have finished.

    Examples
    --------
    >>> def tail(rng, shift):
    ...     return fm.expect(lambda z: z > 3, fm.Normal(), proposal=fm.Normal(shift, 1), rng=rng)
    >>> fm.sweep(tail, {"shift": [2, 3, 4]}, rng=1)["value"].round(5)
    array([0.00135, 0.00135, 0.00135])
    """
    caller, args, laid = Caller(run), functions.checked_args("run", run, args), Grid.of(grid)
    workers, executor, seed = worker_count(workers), remote.checked(executor), seed_of(rng)
    if adopt and store is None:
        raise ValueError("adopt=True needs a store")
    points = dict(zip(laid.keys, laid.points, strict=True))
    for point in {tuple(point): point for point in laid.points}.values():  # once for each naming
        caller.check(args, point)

    outcomes: dict[str, Outcome] = {}
    errors: dict[str, Exception] = {}
    with contextlib.ExitStack() as stack:
        if store is not None:
            kept = stack.enter_context(contextlib.closing(Store(store, create=True)))
            fingerprint = stack.enter_context(
                track_fingerprint(run, args, laid.list_objects(), store)
            )
            seed, outcomes = kept.attach(seed, rng is not None, fingerprint, adopt)
        left = {key: point for key, point in points.items() if key not in outcomes}
        bar, known = stack.enter_context(Progress(len(left), progress, "points")), len(outcomes)

        def finish(key: str, outcome: Outcome | Failure) -> None:
            if isinstance(outcome, Failure):
                is_early = len(errors) < _TRACEBACKS
                errors[key] = outcome.error if is_early else outcome.error.with_traceback(None)
            else:
                if store is not None:
                    kept.add(key, outcome)
                outcomes[key] = outcome
            bar.update(len(outcomes) + len(errors) - known)

        data = args, laid.list_objects()
        running.run_points(
            Evaluator(caller, args, seed), run, data, left, workers, executor, finish
        )

    results = [outcomes[key].result if key in outcomes else {} for key in laid.keys]
    table = Sweep(laid, results, seed)
    if errors:
        failures = [(point, errors[key]) for key, point in points.items() if key in errors]
        raise _error(failures, len(points), table) from failures[0][1]
    _warn(points, outcomes)
    return table


def _where(points: Sequence[Point], total: int) -> str:
    named = notices.listed(map(arguments.written, points), len(points))
    return f"{len(points):,} of {total:,} points ({named})"


def _error(failures: list[tuple[Point, Exception]], total: int, table: Sweep) -> SweepError:
    points, (first, *_) = zip(*failures, strict=True)
    cause = f"{type(first).__name__}: {first}"
    if len(points) > 1:
        cause = f"at {arguments.written(points[0])}, {cause}"
    error = SweepError(f"run failed at {_where(points, total)}: {cause}")
    error.table, error.failures = table, failures
    return error


def _warn(points: dict[str, Point], outcomes: dict[str, Outcome]) -> None:
    """Once for each kind of warning that any point gave, in this run or an earlier one."""
    for kind in notices.ConvergenceWarning, notices.PerformanceWarning:
        warned = {
            key: message
            for key in points
            for name, message in outcomes[key].warnings
            if name == kind.__name__
        }
        if warned:
            where = _where([points[key] for key in warned], len(points))
            notices.warn(f"at {where}: {next(iter(warned.values()))}", kind)
