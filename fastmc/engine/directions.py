"""The numbers that generate Sobol's points and a lattice.

Sobol's, by Joe and Kuo (2008), are read from SciPy's own data file, since importing
`scipy.stats` would take half a second.
"""

import functools
import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from ..kernels.points import DIGITS

#: The start of Frances Kuo's lattice-33002-1024-1048576.9125, which is good for every power of two
#: of points up to 2**20 (Cools, Kuo and Nuyens 2006).
_LATTICE = """
    1 182667 213731 255351 96013 116671 479315 424089 271103 464421 124483 230887 392877 162965
    109125 168491 216103 5613 207895 506745 189519 114879 133967 374257 254597 502087 298245
    191333 242099 285991 397887 507051
"""

LATTICE_AXES = len(_LATTICE.split())


@functools.cache
def _published() -> tuple[Any, Any]:
    """Each axis's primitive polynomial, as bits, and its first numbers."""
    package: Any = importlib.util.find_spec("scipy")
    with np.load(Path(package.origin).parent / "stats" / "_sobol_direction_numbers.npz") as data:
        return data["poly"], data["vinit"]


@functools.cache
def _of_axis(axis: int) -> list[int]:
    numbers = [1] * DIGITS
    if axis:
        polynomial, initial = (table[axis].tolist() for table in _published())
        degree = polynomial.bit_length() - 1
        numbers[:degree] = initial[:degree]
        for k in range(degree, DIGITS):  # the recurrence of Bratley and Fox (1988)
            numbers[k] = numbers[k - degree]
            for back in range(1, degree + 1):
                numbers[k] ^= (polynomial >> degree - back & 1) * numbers[k - back] << back
    return [int(f"{number:0{k + 1}b}"[::-1], 2) for k, number in enumerate(numbers)]


@functools.lru_cache(maxsize=16)
def directions(axes: int) -> Any:
    """A row for each axis, with the first digit of each number in its lowest bit."""
    return np.array([_of_axis(axis) for axis in range(axes)], np.uint32)


@functools.cache
def generator(axes: int) -> Any:
    """A row for each axis. Arbitrary high bits keep the lattice improving beyond 2**20 points."""
    words = np.random.SeedSequence(0).generate_state(axes) >> 20 << 20
    return (np.array(_LATTICE.split()[:axes], np.uint32) | words)[:, None]
