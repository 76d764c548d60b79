"""Times the cases over sizes, backends and numbers of workers."""

import dataclasses
import functools
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..engine import arguments
from ..engine.workers import worker_count
from .case import Case
from .cases import CASES
from .timing import rounds_of, timed

#: "numpy" is here the same work written in NumPy, with nothing of fastmc in it.
BACKENDS = ("numba", "python", "numpy")

#: Plain Python takes about a microsecond an item at any size, so larger ones are left out.
LARGEST_PLAIN_SIZE = 100_000

TIMED_CASES = {case.name: case for case in CASES if case.numpy}


@dataclasses.dataclass(frozen=True)
class Measurement:
    kernel: str
    size: int
    backend: str
    workers: int
    seconds: float
    ns_per_item: float
    speedup: float | None  #: against NumPy, if that was timed
    compile_seconds: float
    noise: float = 0.0  #: the share by which the median round was slower than the best

    @property
    def key(self) -> tuple[str, int, str, int]:
        return self.kernel, self.size, self.backend, self.workers


def sweep(
    kernels: Sequence[str],
    sizes: Sequence[float],
    backends: Sequence[str],
    workers: Sequence[float],
    rounds: int,
) -> Iterator[Measurement]:
    """Empty `kernels` means all. Only the compiled backend of a threaded case varies `workers`."""
    cases = [TIMED_CASES[arguments.choice("kernels", name, list(TIMED_CASES))] for name in kernels]
    counts = [arguments.count("sizes", size) for size in sizes]
    threads = [worker_count(number) for number in workers]
    backends = [arguments.choice("backends", name, BACKENDS) for name in backends]
    rounds = arguments.count("rounds", rounds)
    for case in cases or TIMED_CASES.values():
        for size in counts:
            contenders = _contenders(case, size, backends, threads)
            compiling = {key: timed(run).compile_seconds for key, run in contenders.items()}
            times = rounds_of(contenders, rounds)
            for key, each in times.items():
                seconds, noise = min(each), statistics.median(each) / min(each) - 1
                speedup = min(times["numpy", 1]) / seconds if "numpy" in backends else None
                per_item = seconds / size * 1e9
                yield Measurement(
                    case.name, size, *key, seconds, per_item, speedup, compiling[key], noise
                )


def _contenders(
    case: Case, size: int, backends: Sequence[str], threads: Sequence[int]
) -> dict[tuple[str, int], Callable[[], Any]]:
    contenders: dict[tuple[str, int], Callable[[], Any]] = {}
    for backend in backends:
        run = functools.partial(case.run, size, backend=backend)
        if backend == "numpy" and case.numpy:
            contenders[backend, 1] = functools.partial(case.numpy, size)
        elif backend == "numba" and case.threaded:
            contenders |= {(backend, n): functools.partial(run, workers=n) for n in threads}
        elif backend == "numba" or size <= LARGEST_PLAIN_SIZE:
            contenders[backend, 1] = run
    return contenders
