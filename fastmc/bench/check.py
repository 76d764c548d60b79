"""Runs every kernel against its plain-Python twin."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..plain import TWINS
from .case import Case
from .cases import CASES

#: A little over a chunk, so that reseeding, merging and a partial block are all part of the check.
_SIZE = 17_500

TOLERANCE = 1e-11


@dataclasses.dataclass(frozen=True)
class Comparison:
    kernel: str
    case: str
    difference: float  #: the largest, relative to the value or to the typical value if that is more
    ok: bool


def compare_all() -> Iterator[Comparison]:
    case_of = {kernel: case for case in CASES for kernel in case.kernels}
    differences: dict[str, float] = {}
    for kernel in TWINS:
        case = case_of[kernel]
        if case.name not in differences:
            differences[case.name] = difference(case)
        gap = differences[case.name]
        yield Comparison(kernel.__name__, case.name, gap, gap <= TOLERANCE)


def difference(case: Case) -> float:
    compiled, plain = (case.run(_SIZE, backend=backend) for backend in ("numba", "python"))
    pairs = zip(compiled, plain, strict=True) if isinstance(plain, list) else [(compiled, plain)]
    return max(_relative_gap(np.atleast_1d(a), np.atleast_1d(b)) for a, b in pairs)


def _relative_gap(compiled: Any, plain: Any) -> float:
    finite = np.isfinite(plain)
    if compiled.shape != plain.shape:
        return math.inf
    if not np.array_equal(compiled[~finite], plain[~finite], equal_nan=True):
        return math.inf
    sizes = abs(plain[finite])
    scale = np.maximum(sizes, max(np.median(sizes), np.finfo(float).tiny))
    return float(np.nan_to_num(abs(compiled[finite] - plain[finite]) / scale, nan=math.inf).max())
