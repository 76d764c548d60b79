"""Takes a job to other processes, keeps it there between tasks, and brings its errors back."""

import collections
import contextlib
import pickle
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from . import ambient
lazy from .job_serialization import deserialize_job
lazy from .pickling import serialize

type Job = Callable[..., Any]

#: The jobs that this process has begun, each with the event that cancels it, and the pickles that
#: a Dask scheduler has handed it.
OWN: dict[str, tuple[Job, threading.Event]] = {}
DELIVERED: dict[str, bytes] = {}

_MOST_KEPT = 4
_kept: collections.OrderedDict[str, Job] = collections.OrderedDict()
_interrupted: collections.deque[str] = collections.deque(maxlen=_MOST_KEPT)
_unpacking = threading.Lock()


class Failure:
    """Holds an error. It survives pickling even if the error itself would not."""

    def __init__(self, error: Exception) -> None:
        self.error = error

    def __reduce__(self) -> tuple[Any, ...]:
        error, content = self.error, b""
        with contextlib.suppress(Exception):
            content = serialize(error)
        frames = "".join(traceback.format_tb(error.__traceback__, limit=-4))
        return _failure, (content, f"{type(error).__name__}: {error}", frames)


def _failure(content: bytes, summary: str, frames: str) -> Failure:
    error: Exception = RuntimeError(summary)
    with contextlib.suppress(Exception):  # such as one whose constructor takes other arguments
        error = pickle.loads(content)
    error.add_note(f"On the worker:\n{frames.rstrip()}")
    return Failure(error)


class Reply(NamedTuple):
    result: Any  #: what the job returned, or a `Failure`
    seconds: float


def run_task(token: str, content: bytes | None, *task: Any) -> Reply | None:
    """What a worker is asked to run. It returns None if it has yet to be sent the job."""
    job, cancelled = OWN.get(token, (None, None))
    if token in _interrupted:
        return Reply(Failure(RuntimeError("the worker was interrupted")), 0.0)
    with ambient.within(1, cancelled):
        try:
            if (job := job or _unpacked(token, content)) is None:
                return None
            began = time.perf_counter()
            return Reply(job(*task), time.perf_counter() - began)
        except Exception as error:
            return Reply(Failure(error), 0.0)
        except KeyboardInterrupt:  # a pool of processes would go on with the tasks in its queue
            _interrupted.append(token)
            raise


def _unpacked(token: str, content: bytes | None) -> Job | None:
    with _unpacking:  # so that a worker's threads share one compilation
        if token not in _kept:
            if not (content := content or DELIVERED.get(token)):
                return None
            _kept[token] = deserialize_job(content)
        _kept.move_to_end(token)
        if len(_kept) > _MOST_KEPT:
            _kept.popitem(last=False)
        return _kept[token]


def forget(token: str) -> None:
    DELIVERED.pop(token, None)
    with _unpacking:
        _kept.pop(token, None)
