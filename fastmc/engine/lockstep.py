"""Advances several resumable tasks together, such as chains. The clock affects no result."""

import contextlib
import functools
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

from . import ambient

_STRIDE_SECONDS = 0.1  # compiled code cannot see Ctrl-C, so this is how long it may run unseen
_SHORTEST_THREADED_SECONDS = 5e-4
_GROWTH = 16


def next_of(items: queue.SimpleQueue[Any]) -> Any:
    """Waits in short spells, since a signal that comes just before a wait does not end it."""
    while True:
        with contextlib.suppress(queue.Empty):
            return items.get(timeout=_STRIDE_SECONDS)


class Lockstep(contextlib.ExitStack):
    """Its threads end with the `with` block."""

    def __init__(self, workers: int) -> None:
        super().__init__()
        self._workers = workers
        self._cost, self._timed = 0.0, 0  # the seconds of one step of all tasks, and from how many

    @functools.cached_property
    def _pool(self) -> ThreadPoolExecutor:
        pool = ThreadPoolExecutor(self._workers, "fastmc")
        self.callback(pool.shutdown, cancel_futures=True)
        return pool

    def strides(
        self, task: Callable[[Any, int, int], None], items: Sequence[Any], stop: int
    ) -> Iterator[int]:
        """Calls `task(item, a, b)` for every item and consecutive ranges of steps. Yields `b`."""
        start, around, threads = 0, ambient.current(), min(self._workers, len(items))
        while start < stop:
            if around and around.cancelled.is_set():
                raise CancelledError
            size = min(_STRIDE_SECONDS * threads / max(self._cost, 1e-9), _GROWTH * self._timed)
            end = min(stop, start + max(1, int(size)))

            def timed(item: Any, start: int = start, end: int = end) -> float:
                began = time.perf_counter()
                task(item, start, end)
                return time.perf_counter() - began

            is_long = threads > 1 and self._cost * (end - start) > _SHORTEST_THREADED_SECONDS
            self._cost = sum((self._pool.map if is_long else map)(timed, items)) / (end - start)
            self._timed, start = max(self._timed, end - start), end
            yield end

    def forget_pace(self) -> None:
        """For when steps may have become much slower."""
        self._timed = 0
