"""What a waiting user sees, on standard error."""

import functools
import sys
import time
from types import TracebackType
from typing import Any

lazy from rich import console, progress

from . import ambient

_DELAY, _REFRESH = 1.0, 0.1  # seconds


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@functools.cache
def announce_compiling() -> None:
    if _someone_is_watching():
        print("fastmc: compiling kernels; later runs load them from disk", file=sys.stderr)


class Progress:
    """A bar for `total` draws. Unless `show` says otherwise, it appears once a run proves long."""

    def __init__(self, total: int, show: bool | None, unit: str = "draws") -> None:
        self._unit, self._done = unit, 0
        self._total, self._forced = total, bool(show)
        self._wanted = _someone_is_watching() and not ambient.current() if show is None else show
        self._due = time.monotonic() + (0.0 if show else _DELAY)
        self._bar: Any = None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._bar is not None:
            self._bar.stop()

    def wait(self) -> None:
        """Shows that work goes on which the bar does not count, such as a warm-up."""
        self.update(self._done)

    def update(self, done: int) -> None:
        self._done = done
        if self._wanted and (time.monotonic() >= self._due or (self._bar and done == self._total)):
            self._bar = self._bar or self._start()
            self._bar.update(self._bar.task_ids[0], completed=done, refresh=True)
            self._due = time.monotonic() + _REFRESH

    def _start(self) -> Any:
        bar = progress.Progress(
            console=console.Console(stderr=True),
            auto_refresh=False,
            transient=not self._forced,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        bar.add_task(f"{self._total:,} {self._unit}", total=self._total)
        bar.start()
        return bar
