"""Hands a sweep's points to threads, or to an executor."""

import collections
import contextvars
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import Any

from ..engine import notices, randomness
from ..engine.lockstep import next_of
from ..engine.remote import Lost, Remote, task_seconds
from ..engine.shipping import Failure
from ..engine.workers import GROWTH
from .grid import Point
from .outcomes import Evaluator, Outcome

type Finish = Callable[[str, Outcome | Failure], None]

_GRACE = 0.5  # seconds that an interrupted sweep waits for the points that are running

_GLOBAL_GENERATOR_WARNING = (
    "run continues a global generator's stream, so its points run here, in order, and not on the "
    "executor; draw from its argument rng"
)


def run_points(
    evaluator: Evaluator,
    run: Callable[..., Any],
    data: Any,
    points: dict[str, Point],
    workers: int,
    executor: Any,
    finish: Finish,
) -> None:
    """Run the points as concurrently as the user's function `run`, on `data`, allows."""
    if not points or (executor is None and workers == 1):
        return run_serially(evaluator, points, workers, finish)
    sources = randomness.find_random_sources(run, data)
    if (
        executor is not None
        and sources.uses_global_generator
        and not sources.seeds_global_generator
    ):
        notices.warn(_GLOBAL_GENERATOR_WARNING, notices.PerformanceWarning)
        executor = None
    if executor is None:
        run_locally = run_serially if sources.uses_global_generator else on_threads
        return run_locally(evaluator, points, workers, finish)
    evaluator.is_exclusive = sources.uses_global_generator
    points = {key: evaluator.lightened(point) for key, point in points.items()}
    with Remote(executor, workers, evaluator, [run], data) as remote:
        on_executor(remote, points, finish)


def run_serially(
    evaluator: Evaluator, points: dict[str, Point], workers: int, finish: Finish
) -> None:
    """The calls of fastmc in each point get all `workers`."""
    for key, point in points.items():
        finish(key, evaluator.one(key, point, workers))


def on_threads(
    evaluator: Evaluator, points: dict[str, Point], workers: int, finish: Finish
) -> None:
    """Calls `finish` as soon as a point ends, from one thread at a time.

    Once a point is seen to use a global generator, as through a library, the unfinished points are
    run again in order, from the state that the generator had at the start.
    """
    if min(workers, len(points)) <= 1:
        return run_serially(evaluator, points, workers, finish)
    state, unfinished = randomness.get_global_state(), dict(points)
    waiting, count = collections.deque(points.items()), min(workers, len(points))
    cancelled, lock = threading.Event(), threading.Lock()
    ends: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def work() -> None:
        try:
            while task := _next(waiting):
                outcome = evaluator.one(*task, workers // count, cancelled)
                with lock:
                    if randomness.get_global_state() != state:
                        waiting.clear()
                    elif not cancelled.is_set():
                        finish(task[0], outcome)
                        del unfinished[task[0]]
            ends.put(None)
        except BaseException as error:
            ends.put(error)

    # Python code cannot be stopped from outside, so these threads must not hold up an exit.
    threads = [
        threading.Thread(
            target=contextvars.copy_context().run, args=[work], name="fastmc", daemon=True
        )
        for _ in range(count)
    ]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            if error := next_of(ends):
                raise error
    finally:
        waiting.clear()
        with lock:
            cancelled.set()
        deadline = time.monotonic() + _GRACE
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(deadline - time.monotonic(), 0))
    if unfinished:
        randomness.set_global_state(state)
        run_serially(evaluator, unfinished, workers, finish)


def _next(waiting: collections.deque[tuple[str, Point]]) -> tuple[str, Point] | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def on_executor(remote: Remote, points: dict[str, Point], finish: Finish) -> None:
    """When a worker dies, the tasks beside the culprit may be lost. Each is tried again alone."""
    for key, point in _in_batches(remote, points, finish):
        remote.submit([(key, point)], 0.0)
        _, (reply, _) = remote.next_done()
        finish(key, reply if isinstance(reply, Failure) else reply[0])


def _in_batches(
    remote: Remote, points: dict[str, Point], finish: Finish
) -> list[tuple[str, Point]]:
    """A batch that proves slow hands the rest of its points back. Returns those that were lost."""
    waiting, size, lost = collections.deque(points.items()), 1, []
    while waiting or remote.in_flight:
        while waiting and remote.has_room:
            count = max(1, min(size, len(waiting) // (2 * remote.threads)))
            batch = [waiting.popleft() for _ in range(count)]
            remote.submit(batch, 2 * task_seconds(remote.threads))
        (batch, _), (outcomes, seconds) = remote.next_done()
        if isinstance(outcomes, Lost) and not isinstance(outcomes.error, BrokenExecutor):
            lost += batch
        elif isinstance(outcomes, Failure):
            raise outcomes.error
        else:
            for (key, _), outcome in zip(batch, outcomes, strict=False):
                finish(key, outcome)
            waiting.extendleft(reversed(batch[len(outcomes) :]))
            growth = min(task_seconds(remote.threads) / max(seconds, 1e-6), GROWTH)
            size = int(len(outcomes) * growth)
    return lost
