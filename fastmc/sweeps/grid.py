"""The points of a sweep, and the key by which each is known to its stream and to the store."""

import dataclasses
import itertools
import json
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, Self

import numpy as np

from ..engine import arguments
from ..engine.fingerprint import Fingerprinter

MOST_POINTS = 10**6

_ROUNDING = 1e-14  # values that share a key must not differ by more
_LONGEST_WRITTEN = 100  # a longer array is known by its digest

#: In a key, the number of earlier equal points. No parameter can have this name.
REPEAT_NAME = "rng"

SCALAR_TYPES = int, float, bool, str, type(None)

type Point = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Grid:
    points: list[Point]  #: with the last axis running fastest
    keys: list[str]
    axes: dict[str, list[Any]] | None  #: None for a list of points

    @classmethod
    def of(cls, given: Any) -> Self:
        if isinstance(given, Mapping):
            arguments.grid_shape("grid", given, MOST_POINTS)
            axes = {_checked_name(name): _as_list(values) for name, values in given.items()}
            points = [
                dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())
            ]
            texts = [[_pair(name, value) for value in values] for name, values in axes.items()]
            order = [[*axes].index(name) for name in sorted(axes)]
            keys = [_joined(row[i] for i in order) for row in itertools.product(*texts)]
            return cls(points, _number_repeats(points, keys), axes)
        points = _listed(given)
        return cls(points, _number_repeats(points, [*map(key_of, points)]), None)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values())) if self.axes else (len(self.points),)

    def list_objects(self) -> list[Any]:
        """Return the parameters' values other than numbers and text, each once."""
        groups = self.axes.values() if self.axes else (point.values() for point in self.points)
        values = itertools.chain.from_iterable(groups)
        return [*{id(each): each for each in values if type(each) not in SCALAR_TYPES}.values()]


def _number_repeats(points: list[Point], keys: list[str]) -> list[str]:
    """Give each repeat of a point a key, and so a stream, of its own."""
    occurrences: dict[str, list[Point]] = {}
    for index, (key, point) in enumerate(zip(keys, points, strict=True)):
        if earlier := occurrences.setdefault(key, []):
            for name, value in point.items():
                _require_alike(name, earlier[0][name], value)
            keys[index] = key_of(point | {REPEAT_NAME: len(earlier)})
        earlier.append(point)
    return keys


def _require_alike(name: str, first: Any, second: Any) -> None:
    if isinstance(second, float) and abs(second - first) > _ROUNDING * abs(second):
        raise ValueError(
            f"grid: {name}={first!r} and {second!r} agree to the 12 digits that tell points "
            "apart; sweep over their offsets instead"
        )
    if isinstance(_canonical(second), dict) and first is not second and not np.all(first == second):
        raise ValueError(
            f"grid: two values of {name} look alike but are not equal; give each a label, and "
            "look it up in the function"
        )


def key_of(point: Point) -> str:
    """JSON, with the names sorted."""
    return _joined(_pair(name, point[name]) for name in sorted(point))


def _joined(pairs: Iterable[str]) -> str:
    return "{" + ", ".join(pairs) + "}"


def _pair(name: str, value: Any) -> str:
    return f"{json.dumps(name)}: {json.dumps(_canonical(value))}"


def _canonical(value: Any) -> Any:
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    if isinstance(value, float):
        rounded = Decimal(f"{value:.12g}")
        return int(rounded) if math.isfinite(value) and rounded == int(rounded) else float(rounded)
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, np.ndarray) and value.size <= _LONGEST_WRITTEN:
        return _canonical(value.tolist())
    if isinstance(value, tuple | list):
        return [*map(_canonical, value)]
    return {type(value).__name__: Fingerprinter(qualify_all=True).hash_value(value)}


def _checked_name(name: Any) -> str:
    if not isinstance(name, str) or name == "rng":
        raise TypeError(f"a parameter's name must be a string other than 'rng', not {name!r}")
    return name


def _as_list(values: Any) -> list[Any]:
    is_flat = getattr(values, "ndim", 0) == 1 and values.dtype.kind not in "mM"
    return values.tolist() if is_flat else list(values)


def _listed(given: Any) -> list[Point]:
    if hasattr(given, "to_dict") and hasattr(given, "columns"):
        given = given.head(MOST_POINTS + 1).to_dict("records")
    rows: Sequence[Any] = [given]
    if isinstance(given, Iterable):
        rows = list(itertools.islice(given, MOST_POINTS + 1))
    if not rows:
        raise ValueError("grid is empty: it must have at least one point")
    if not all(isinstance(row, Mapping) for row in rows):
        raise TypeError("grid must be a dict of each parameter's values, or a list of dicts")
    if len(rows) > MOST_POINTS:
        raise ValueError(f"grid has more points than the limit of {MOST_POINTS:,}")
    return [{_checked_name(name): value for name, value in row.items()} for row in rows]
