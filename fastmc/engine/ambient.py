"""What a point of a sweep passes down to the calls of fastmc that it makes."""

import contextlib
import contextvars
import threading
from collections.abc import Iterator
from typing import NamedTuple


class Ambient(NamedTuple):
    workers: int  #: its share of the threads
    cancelled: threading.Event
    notices: list[Warning]  #: which are collected here in place of being shown


_CURRENT: contextvars.ContextVar[Ambient | None] = contextvars.ContextVar("fastmc", default=None)

current = _CURRENT.get


@contextlib.contextmanager
def within(workers: int, cancelled: threading.Event | None = None) -> Iterator[list[Warning]]:
    """Gives the list that collects fastmc's warnings."""
    outer = current()
    ambient = Ambient(workers, cancelled or (outer.cancelled if outer else threading.Event()), [])
    token = _CURRENT.set(ambient)
    try:
        yield ambient.notices
    finally:
        _CURRENT.reset(token)
