"""Compares timings with earlier ones."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .sweep import Measurement, sweep

#: Between runs, a shared machine's speed drifts by about this much, which rounds cannot show.
_DRIFT = 0.2
_NOISES = 2  # times the two measurements' own
_MORE_ROUNDS = 9


class Change(NamedTuple):
    now: Measurement
    before: Measurement

    @property
    def ratio(self) -> float:
        return self.now.seconds / self.before.seconds

    @property
    def is_regression(self) -> bool:
        noise = _DRIFT + _NOISES * (self.now.noise + self.before.noise)
        return self.now.backend != "numpy" and self.ratio > 1 + noise


def load(path: Path) -> list[Measurement]:
    try:
        earlier = [Measurement(**record) for record in json.loads(path.read_bytes())]
        if earlier and all(m.seconds > 0 and m.noise >= 0 for m in earlier):
            return earlier
    except ValueError, TypeError, RecursionError:
        pass
    raise ValueError(f"--compare: {path} is not what fastmc bench -o FILE.json writes")


def changes(
    measurements: Sequence[Measurement], earlier: Sequence[Measurement]
) -> Iterator[Change]:
    """One that looks like a regression is timed again, and the better time counts."""
    before = {m.key: m for m in earlier}
    for now in measurements:
        if now.key in before:
            if Change(now, before[now.key]).is_regression:
                (again,) = sweep(
                    [now.kernel], [now.size], [now.backend], [now.workers], _MORE_ROUNDS
                )
                now = min(now, again, key=lambda m: m.seconds)
            yield Change(now, before[now.key])
