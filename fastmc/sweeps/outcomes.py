"""Runs one point, and turns what it returns into named numbers."""

import contextlib
import hashlib
import inspect
import numbers
import reprlib
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine import ambient, signatures
from ..engine.shipping import Failure
from ..engine.streams import Seed
from .grid import SCALAR_TYPES, Point

#: What is kept of fastmc's records, where they have it.
_FIELDS = [
    "value",
    "mean",
    "stderr",
    "std",
    "var",
    "median",
    "mode",
    "low",
    "high",
    "n",
    "converged",
    "method",
    "ess",
    "mcse",
    "rhat",
    "pareto_k",
    "log_evidence",
    "log_likelihood",
    "acceptance_rate",
    "error_bound",
    "observed",
    "p_value",
]


class Outcome(NamedTuple):
    result: dict[str, Any]  #: numbers, bools, text, and lists of numbers
    warnings: list[Sequence[str]]  #: the kind and the message of each that fastmc gave


_EXCLUSIVE_LOCK = threading.RLock()


class _Held(NamedTuple):
    number: int


class Evaluator:
    """Calls `run` with each point's own stream."""

    #: Whether a worker process runs one point at a time, however many threads it has.
    is_exclusive = False

    def __init__(self, run: Callable[..., Any], args: tuple[Any, ...], seed: Seed) -> None:
        self._run, self._args = run, args
        self._objects: dict[int, Any] = {}
        self._seed = (
            seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        )

    def one(
        self, key: str, point: Point, workers: int, cancelled: threading.Event | None = None
    ) -> Outcome | Failure:
        words = np.frombuffer(hashlib.sha256(key.encode()).digest()[:16], "<u4").tolist()
        stream = np.random.SeedSequence(
            self._seed.entropy, spawn_key=(*self._seed.spawn_key, *words)
        )
        try:
            with ambient.within(workers, cancelled) as notices:
                result = columns_of(self._run(np.random.default_rng(stream), self._args, point))
        except Exception as error:
            return Failure(error)
        return Outcome(result, [*dict.fromkeys((type(w).__name__, str(w)) for w in notices)])

    def lightened(self, point: Point) -> Point:
        """Objects travel with the job: once, and with the same classes as the function has."""
        heavy = {name: value for name, value in point.items() if type(value) not in SCALAR_TYPES}
        self._objects.update({id(value): value for value in heavy.values()})
        return point | {name: _Held(id(value)) for name, value in heavy.items()} if heavy else point

    def __call__(
        self, points: Sequence[tuple[str, Point]], seconds: float
    ) -> list[Outcome | Failure]:
        """A worker's task: as many of the points as it can begin within the time."""
        outcomes, end = [], time.perf_counter() + seconds
        for key, point in points:
            point = {
                name: self._objects[v.number] if isinstance(v, _Held) else v
                for name, v in point.items()
            }
            with _EXCLUSIVE_LOCK if self.is_exclusive else contextlib.nullcontext():
                outcomes.append(self.one(key, point, workers=1))
            if time.perf_counter() > end:
                break
        return outcomes


class Caller:
    """`args` fill the parameters of `run` that are neither `rng` nor named by the point."""

    def __init__(self, run: Callable[..., Any]) -> None:
        if not callable(run):
            raise TypeError(f"run must be a function, not {type(run).__name__}")
        self._run, parameters = run, signatures.get_signature(run).parameters
        kinds = {parameter.kind for parameter in parameters.values()}
        self._takes_rng = "rng" in parameters or inspect.Parameter.VAR_KEYWORD in kinds
        self._places = [p.name for p in parameters.values() if p.kind == p.POSITIONAL_OR_KEYWORD]

    def _arranged(self, rng: Any, args: Sequence[Any], point: Point) -> tuple[list[Any], Point]:
        keywords = {"rng": rng, **point} if self._takes_rng else dict(point)
        positional, left = [], list(args)
        for name in self._places:
            if left:
                positional.append(keywords.pop(name) if name in keywords else left.pop(0))
        return positional + left, keywords

    def check(self, args: Sequence[Any], point: Point) -> None:
        positional, keywords = self._arranged(None, args, point)
        signatures.check_names("run", self._run, list(keywords), *positional)

    def __call__(self, rng: np.random.Generator, args: Sequence[Any], point: Point) -> Any:
        positional, keywords = self._arranged(rng, args, point)
        return self._run(*positional, **keywords)


def columns_of(result: Any) -> dict[str, Any]:
    if type(result).__module__.startswith("fastmc."):
        return _of_record(result)
    if hasattr(result, "_asdict"):
        result = result._asdict()
    if hasattr(result, "iloc") and result.ndim == 1 and result.index.dtype.kind == "O":
        result = result.to_dict()
    if not isinstance(result, Mapping):
        return {"value": _plain(result)}
    columns = {}
    for name, item in result.items():
        fields = {"value": item} if isinstance(item, str) else columns_of(item)
        for field, value in fields.items():
            columns[str(name) if field == "value" else f"{name}_{field}"] = value
    return columns


def _of_record(record: Any) -> dict[str, Any]:
    record = getattr(record, "groups", record)
    sources = [record.summary(), record] if hasattr(record, "summary") else [record]
    found = {}
    interval = getattr(sources[0], "interval", None)
    if interval is not None:
        found["low"], found["high"] = interval() if callable(interval) else interval
    for source in reversed(sources):
        for name in _FIELDS:
            value = getattr(source, name, None)
            if value is not None and not callable(value):
                found[name] = value
    return {
        name: found[name] if name == "method" else _plain(found[name])
        for name in _FIELDS
        if name in found
    }


def _plain(value: Any) -> Any:
    if type(value) in (float, int, bool):
        return value
    is_other_real = isinstance(value, numbers.Real) and not isinstance(value, np.generic)
    array = np.asarray(float(value) if is_other_real else value)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            "run must return a number, a dict of numbers or one of fastmc's records, "
            f"not {reprlib.repr(value)}"
        )
    return (array.astype(float) if array.dtype.kind == "f" else array).tolist()
