"""Runs the tasks of one job on a user's executor or Dask cluster, which does the scheduling."""

import contextlib
import functools
import importlib.util
import queue
import re
import secrets
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, Self

lazy from distributed import Client

from . import shipping
from .lockstep import next_of
from .workers import CHUNK_DRAWS, GROWTH
lazy from . import on_dask
lazy from .job_serialization import serialize_job

#: The seconds that a task takes of Dask's scheduler and client; see docs/performance.md.
TASK_COST = 2e-3

#: Tasks are so long that all workers' together take this share of the scheduler's time.
_LOAD = 0.25
_SHORTEST_TASK = 0.2  # seconds

#: Tasks in flight for each thread: one that runs, and one that waits beside it.
_DEPTH = 2

#: On Dask, a job of up to so many bytes simply goes with each task.
_LIGHT = 2**16

_PATIENCE = 5  # seconds for a scheduler to answer
_RECOUNT = 1.0  # seconds after which a cluster may have grown


def task_seconds(threads: int) -> float:
    return max(_SHORTEST_TASK, threads * TASK_COST / _LOAD)


def _is_dask(executor: Any) -> bool:
    return "distributed" in sys.modules and isinstance(executor, sys.modules["distributed"].Client)


def checked(executor: Any) -> Any:
    if executor is not None and not isinstance(executor, Executor) and not _is_dask(executor):
        raise TypeError(
            "executor must be a concurrent.futures.Executor or a Dask Client, "
            f"not {type(executor).__name__}"
        )
    if _is_dask(executor) and executor.status != "running":
        raise ValueError(f"executor must be a Client that is running, but it is {executor.status}")
    return executor


def connect(address: str) -> Any:
    """A Client of the scheduler at this address."""
    if importlib.util.find_spec("distributed") is None:
        raise ImportError('a cluster needs Dask: pip install distributed, or ".[dask]" in a clone')
    if not re.fullmatch(r"((tcp|tls|wss?)://)?[^\s/]+:\d{1,5}/?", address):
        raise ValueError(f"a scheduler's address must be like tcp://host:8786, not {address!r}")
    try:
        return Client(address, timeout=_PATIENCE, set_as_default=False)
    except OSError:
        raise ConnectionError(
            f"no Dask scheduler answered at {address} within {_PATIENCE} seconds"
        ) from None


class Lost(shipping.Failure):
    """The executor could not run the task, as when it kills every worker that tries."""


class Remote(contextlib.ExitStack):
    """Calls `job(*task)` for each task submitted. A worker gets the job once and keeps it."""

    def __init__(
        self, executor: Any, workers: int, job: shipping.Job, functions: Sequence[Any], data: Any
    ):
        """`job` calls the user's `functions` on `data`.

        `workers` is the number of threads, if the executor does not report its own.
        """
        super().__init__()
        self._job, self._functions, self._data = job, functions, data
        self._token = f"fastmc-{secrets.token_hex(8)}"
        self._client = executor if _is_dask(executor) else None
        self._executor = executor.get_executor(pure=False) if self._client else executor
        self._threads, self._counted = getattr(executor, "_max_workers", workers), -_RECOUNT
        self._pending: dict[Future[Any], tuple[Any, ...]] = {}
        self._done: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        #: How many more tasks take the job along unasked.
        self._carriers: float = 0 if isinstance(executor, ThreadPoolExecutor) else self._threads

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            shipping.OWN[self._token] = self._job, (cancelled := threading.Event())
            stack.callback(cancelled.set)
            stack.callback(shipping.OWN.pop, self._token)
            if self._client:
                self._carriers = float("inf") if len(self._content) <= _LIGHT else 0
                if not self._carriers:
                    stack.enter_context(
                        on_dask.deliver_job(self._client, self._token, self._content)
                    )
            stack.callback(self._cancel)
            self.push(stack.pop_all())
        return self

    @functools.cached_property
    def _content(self) -> bytes:
        return serialize_job(self._job, self._functions, self._data)

    def _cancel(self) -> None:
        while self._pending:
            with contextlib.suppress(Exception):  # a failure here must not cost the results
                self._pending.popitem()[0].cancel()

    @property
    def threads(self) -> int:
        if self._client and time.monotonic() > self._counted + _RECOUNT:
            self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return max(self._threads, 1)

    @property
    def in_flight(self) -> int:
        return len(self._pending)

    @property
    def has_room(self) -> bool:
        return self.in_flight < _DEPTH * self.threads

    def submit(self, *task: Any) -> None:
        content, self._carriers = self._content if self._carriers > 0 else None, self._carriers - 1
        future = self._executor.submit(shipping.run_task, self._token, content, *task)
        self._pending[future] = task
        future.add_done_callback(self._done.put)

    def next_done(self) -> tuple[tuple[Any, ...], shipping.Reply]:
        """Waits for any task."""
        while True:
            future = next_of(self._done)
            if (task := self._pending.pop(future, None)) is None:
                continue
            if future.cancelled():
                raise ConnectionError("the executor cancelled a task; has it been shut down?")
            if isinstance(error := future.exception(), Exception):
                return task, shipping.Reply(Lost(error), 0.0)
            if reply := future.result():
                return task, reply
            self._carriers = max(self._carriers, 1)
            self.submit(*task)


def chunks_on(executor: Any, *rest: Any) -> contextlib.AbstractContextManager[RemoteChunks | None]:
    return contextlib.nullcontext() if executor is None else RemoteChunks(executor, *rest)


class RemoteChunks(Remote):
    """For a job that takes a range of draws."""

    _speed = 0.0  # draws a second on one thread
    _timed = 1  # the most chunks that were timed at once

    def in_order(self, start: int, stop: int, longest: int) -> Iterator[tuple[Any, int]]:
        """Yields `job(a, b)` and `b` for consecutive ranges of up to `longest` chunks."""
        early: dict[int, tuple[Any, int]] = {}
        wanted = start
        try:
            while wanted < stop:
                # While one task is slow or is run again, only so many results may wait for it.
                while start < stop and self.has_room and len(early) < 2 * _DEPTH * self.threads:
                    end = min(stop, start + CHUNK_DRAWS * min(self._chunks(stop - start), longest))
                    self.submit(start, end)
                    start = end
                (first, end), (result, seconds) = self.next_done()
                early[first] = result, end
                if seconds and (
                    end - first >= self._timed * CHUNK_DRAWS or seconds > _SHORTEST_TASK
                ):
                    self._speed, self._timed = (end - first) / seconds, (end - first) // CHUNK_DRAWS
                while wanted in early:
                    result, wanted = early.pop(wanted)
                    if isinstance(result, shipping.Failure):
                        raise result.error
                    yield result, wanted
        finally:
            self._cancel()

    def _chunks(self, left: int) -> int:
        """Tasks shrink toward the end, so that all workers finish together."""
        usual = self._speed * task_seconds(self.threads)
        draws = min(usual, max(left / (_DEPTH * self.threads), usual / 4))
        return max(1, min(int(draws) // CHUNK_DRAWS, GROWTH * self._timed))
