"""Timing on machines that are shared and noisy."""

import time
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

from numba.core import event

_SHORTEST_SAMPLE = 0.005  # seconds


class Timed(NamedTuple):
    result: Any
    seconds: float  #: not counting `compile_seconds`
    compile_seconds: float  #: spent compiling, or loading compiled code from disk


def timed(run: Callable[[], Any]) -> Timed:
    """Calls `run` once."""
    compiling: list[float] = []
    with event.install_timer("numba:compiler_lock", compiling.append):
        began = time.perf_counter()
        result = run()
        seconds = time.perf_counter() - began
    return Timed(result, max(seconds - sum(compiling), 1e-9), sum(compiling))


def rounds_of[Name: Hashable](
    contenders: Mapping[Name, Callable[[], Any]], rounds: int
) -> dict[Name, list[float]]:
    """Returns each contender's times. They take turns, so that a slow spell hits them all."""
    times: dict[Name, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            calls, began = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - began) < _SHORTEST_SAMPLE or not calls:
                run()
                calls += 1
            times[name].append(elapsed / calls)
    return times


def race[Name: Hashable](
    contenders: Mapping[Name, Callable[[], Any]], rounds: int
) -> dict[Name, float]:
    """Returns each contender's best time."""
    return {name: min(times) for name, times in rounds_of(contenders, rounds).items()}
