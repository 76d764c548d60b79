"""One comparison: check every contender's answer, race them, and report the ratio."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

from fastmc.bench.timing import race, timed

from .peer_process import PeerContender

ROUNDS = 7


@dataclasses.dataclass(frozen=True)
class Contest:
    work: str
    items: int
    nanoseconds: dict[str, float]  # an item, for fastmc and then for each peer
    compile_seconds: float

    @property
    def ratio(self) -> float:
        ours, *peers = self.nanoseconds.values()
        return min(peers) / ours


def contest(
    work: str, items: int, contenders: dict[str, Callable[[], Any]], is_right: Callable[[Any], Any]
) -> Contest:
    """The first contender is fastmc."""
    first_runs = {name: timed(run) for name, run in contenders.items()}
    for name, run in first_runs.items():
        if not is_right(run.result):
            raise AssertionError(f"{name} gives a wrong answer for {work}: {run.result}")
    compile_seconds = next(iter(first_runs.values())).compile_seconds
    del first_runs
    rounds = [
        {name: _measure_seconds(run) for name, run in contenders.items()} for _ in range(ROUNDS)
    ]
    times = {name: min(each[name] for each in rounds) / items * 1e9 for name in contenders}
    return Contest(work, items, times, compile_seconds)


def _measure_seconds(run: Callable[[], Any]) -> float:
    return run.measure_seconds() if isinstance(run, PeerContender) else race({"": run}, 1)[""]


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def verdict(ratio: float, goal: float) -> str:
    if ratio >= goal:
        return f"**{ratio:.1f}x**"
    return f"{math.floor(ratio * 100) / 100:.2f}x (under {goal:g}x)"


def ratios(contests: Sequence[Contest], goal: float, item: str, compiling: bool = False) -> str:
    names = list(contests[0].nanoseconds)
    header = ["Work", f"{item.capitalize()}s", *(f"{name}, ns" for name in names), "Ratio"]
    rows = [
        [
            c.work,
            f"{c.items:,}",
            *(f"{t:.2f}" for t in c.nanoseconds.values()),
            verdict(c.ratio, goal),
        ]
        + [f"{c.compile_seconds:.2f}"] * compiling
        for c in contests
    ]
    return table(header + ["Compiling, s"] * compiling, rows)


def geometric_mean(contests: Sequence[Contest]) -> float:
    return math.exp(sum(math.log(c.ratio) for c in contests) / len(contests))
