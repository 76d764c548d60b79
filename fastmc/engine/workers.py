"""Hands runs of chunks to threads. The clock sizes these tasks, and they affect no result."""

import collections
import contextlib
import os
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

from ..kernels.block import BLOCK, CHUNK
from . import ambient, arguments

CHUNK_DRAWS = CHUNK * BLOCK
MOST_WORKERS = 4096

_TASK_SECONDS = 0.02  # compiled code cannot see Ctrl-C, so this is how long it may run unseen
_SHORTEST_TASK_SECONDS = 5e-4
_SHORTEST_THREADED_SECONDS = 3e-3  # a pool can take a millisecond to start and to stop

#: A task or step is at most so many times as long as any that has been timed.
GROWTH = 32


def worker_count(workers: Any) -> int:
    if workers is None and (around := ambient.current()):
        return around.workers
    if workers is None:
        return os.process_cpu_count() or 1
    if arguments.count("workers", workers) > MOST_WORKERS:
        raise ValueError(f"workers must be at most {MOST_WORKERS}, not {workers}")
    return int(workers)


class Scheduler:
    """Splits one run's draws into tasks, and tasks into steps, at the speed seen so far."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._speed = 0.0  # draws a second on one thread
        self._timed = 0  # the most draws that were timed at once
        self._cancelled, self._around = False, ambient.current()

    def steps(self, start: int, stop: int, unit: int = BLOCK) -> Iterator[tuple[int, int]]:
        """Yields ranges of whole units, between which a task can be stopped, and times them."""
        while start < stop:
            if self._cancelled or (self._around and self._around.cancelled.is_set()):
                raise CancelledError
            size = min(self._draws(2 * _TASK_SECONDS, unit), max(unit, GROWTH * self._timed))
            end, began = min(stop, start + size // unit * unit), time.perf_counter()
            yield start, end
            self._speed = (end - start) / max(time.perf_counter() - began, 1e-7)
            self._timed, start = max(self._timed, end - start), end

    def in_order[Result](
        self, task: Callable[[int, int], Result], start: int, stop: int, longest: int
    ) -> Generator[Result]:
        """Yields `task(a, b)` for consecutive ranges of whole chunks, of `longest` at most."""

        def take(workers: int) -> tuple[int, int]:
            nonlocal start
            size = min(self._draws(_TASK_SECONDS, CHUNK_DRAWS), longest * CHUNK_DRAWS)
            if workers > 1:  # tasks shrink toward the end, so that all threads finish together
                share = max(1, (stop - start) // (2 * workers * CHUNK_DRAWS)) * CHUNK_DRAWS
                size = min(size, max(share, self._draws(_SHORTEST_TASK_SECONDS, CHUNK_DRAWS)))
            first, start = start, min(stop, start + size)
            return first, start

        while start < stop and not self._worth_threads(stop - start):
            yield task(*take(1))
        if start < stop:
            with self._threads() as pool:
                running: collections.deque[Future[Result]] = collections.deque()
                while running or start < stop:
                    while start < stop and len(running) < 3 * self._workers:
                        running.append(pool.submit(task, *take(self._workers)))
                    yield running.popleft().result()

    def _draws(self, seconds: float, multiple: int) -> int:
        return max(1, int(self._speed * seconds) // multiple) * multiple

    def _worth_threads(self, draws: int) -> bool:
        enough = max(CHUNK_DRAWS, _SHORTEST_THREADED_SECONDS * self._speed)
        return self._workers > 1 and self._speed > 0 and draws > enough

    @contextlib.contextmanager
    def _threads(self) -> Iterator[ThreadPoolExecutor]:
        # A pool that outlived the call would be dead in a child process after a fork.
        pool = ThreadPoolExecutor(self._workers, thread_name_prefix="fastmc")
        try:
            yield pool
        except BaseException:
            self._cancelled = True
            raise
        finally:
            pool.shutdown(cancel_futures=True)
