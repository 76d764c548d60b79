"""The warnings that fastmc gives."""

import inspect
import itertools
import warnings
from collections.abc import Iterable

from . import ambient

_NAMED = 10


class ConvergenceWarning(UserWarning):
    """A result's error bar cannot be trusted."""


class PerformanceWarning(UserWarning):
    """A function could not be compiled, and runs in a slower way."""


def listed(names: Iterable[str], count: int) -> str:
    """The first few of `count` names."""
    more = f"; and {count - _NAMED:,} more" if count > _NAMED else ""
    return "; ".join(itertools.islice(names, _NAMED)) + more


def warn(message: str, category: type[Warning]) -> None:
    """Warns at the line that called into fastmc."""
    if around := ambient.current():
        around.notices.append(category(message))
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("fastmc.", "numpy.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
