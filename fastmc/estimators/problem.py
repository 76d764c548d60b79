"""What is to be estimated, and under which settings."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ..distributions.axes import Axes
from ..engine import arguments, backends, fingerprint, remote
from ..engine.streams import Rng, Seed, key_of, seed_of
from ..engine.swept import Over
from ..engine.workers import worker_count
from ..results import Estimate

DEFAULT_N, DEFAULT_CAP = 2**20, 10**9


@dataclasses.dataclass(frozen=True)
class Problem:
    """`scale` times the mean of f(X, *args) · target(X) / drawn(X), with X from `drawn`."""

    f: Callable[..., Any]
    args: Sequence[Any]
    drawn: Axes  #: none for a simulation
    target: Axes | None  #: None if it is `drawn`
    listed: bool  #: whether the axes came as a sequence
    scale: float = 1.0
    controls: Any = None
    #: Whether `drawn` only stands in, over infinite limits, until a scan has found the mass.
    unbounded: bool = False
    over: Over | None = None

    @property
    def functions(self) -> list[Callable[..., Any]]:
        return [self.f, *(control for control, _ in self.controls or ())]

    @property
    def has_proposal(self) -> bool:
        return self.target is not None and not self.unbounded

    def compute_fingerprint(self) -> fingerprint.Fingerprint:
        """Return the fingerprint of everything that defines the estimated quantity."""
        inputs = *self.drawn.parts, self.scale, *(self.target.parts if self.target else ())
        args = tuple(self.args) if type(self.args) is list else self.args
        return fingerprint.compute_fingerprint(
            {
                "the function": self.f,
                "the value of args": args,
                "the choice of distributions or limits": inputs,
                "the value of controls": self.controls,
                "the value of over": self.over,
            }
        )


@dataclasses.dataclass(frozen=True)
class Settings:
    n: int
    tolerance: tuple[float, float] | None  #: rtol and atol
    method: str
    trace: bool
    resume: Estimate | None
    workers: int
    backend: str
    progress: bool | None
    seed: Seed
    executor: Any

    @classmethod
    def checked(
        cls,
        methods: Sequence[str],
        n: Any,
        rtol: Any,
        atol: Any,
        method: str,
        trace: bool,
        resume: Any,
        rng: Rng,
        workers: Any,
        backend: str,
        progress: bool | None,
        executor: Any = None,
    ) -> Self:
        tolerance, method = _tolerance(rtol, atol), arguments.choice("method", method, methods)
        n = (DEFAULT_CAP if tolerance else DEFAULT_N) if n is None else arguments.count("n", n)
        workers, backend = worker_count(workers), backends.check(backend)
        seed = seed_of(rng) if resume is None else _resumed_seed(resume, n, method, rng)
        method = method if resume is None else resume._state.method
        return cls(
            n,
            tolerance,
            method,
            bool(trace),
            resume,
            workers,
            backend,
            progress,
            seed,
            remote.checked(executor),
        )

    def allowed(self, value: Any) -> Any:
        """The half-width of a 95% interval that meets the tolerance."""
        rtol, atol = self.tolerance or (0.0, np.inf)
        return np.maximum(atol, rtol * np.abs(value))


def _tolerance(rtol: Any, atol: Any) -> tuple[float, float] | None:
    if rtol is None and atol is None:
        return None
    for name, value in ("rtol", rtol), ("atol", atol):
        if value is not None and arguments.real(name, value) < 0:
            raise ValueError(f"{name} must not be negative, but is {value}")
    if not (rtol or atol):
        raise ValueError("rtol or atol must be positive")
    return float(rtol or 0), float(atol or 0)


def _resumed_seed(earlier: Any, n: int, method: str, rng: Rng) -> Seed:
    if not isinstance(earlier, Estimate):
        raise TypeError(f"resume must be an Estimate, not {type(earlier).__name__}")
    if earlier._state is None or earlier.seed is None:
        raise ValueError(
            f"resume: an estimate by the method {earlier.method!r} cannot be continued"
        )
    if method not in ("auto", earlier.method):
        raise ValueError(
            f"method must be left out, since resume goes on by {earlier.method!r}, not {method!r}"
        )
    if n < earlier.n:
        raise ValueError(f"n must be at least the {earlier.n:,} draws that resume has, not {n:,}")
    is_seed = isinstance(rng, int | np.integer | np.random.SeedSequence)
    if is_seed and not np.array_equal(key_of(seed_of(rng)), key_of(earlier.seed)):
        raise ValueError(f"rng must be left out, since resume goes on with its seed {earlier.seed}")
    return earlier.seed
