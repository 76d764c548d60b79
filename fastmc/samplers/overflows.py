"""Lets chains turn back from a wild proposal at which Python's arithmetic overflows.

Compiled code and NumPy give an infinity there, but a library or a local `import math` raises.
"""

import collections
import contextlib
import math

import numpy as np

from ..engine.block_function import BlockFunction, noting
from ..kernels.jit import Floats
from .density import ADVICE, Density

_REMEMBERED, _COMPARED_DRAWS, _HALVINGS = 16, 500, 40

#: Where the function begins to overflow, the log density must be so far below that of the draws.
_NEGLIGIBLE = 10.0


class Forgiving(BlockFunction):
    """A log density, perhaps with its gradient, that is -inf where it raises OverflowError."""

    def __init__(self, function: BlockFunction) -> None:
        self._function = function
        self.backend, self.draw, self.value = function.backend, function.draw, function.value
        self._overflows = collections.deque[Floats](maxlen=_REMEMBERED)

    def fill(self, x: Floats, y: Floats, count: int) -> None:
        with contextlib.suppress(OverflowError):
            return self._function.fill(x, y, count)
        for i, point in enumerate(x.T[:count]):
            try:
                y[:, i] = self._function.at(point[:, None])[:, 0]
            except OverflowError:
                y[0, i], y[1:, i] = -math.inf, 0.0
                self._overflows.append(point.copy())

    def explain(self, x: Floats) -> None:
        self._function.explain(x)

    def check(self, density: Density, draws: Floats) -> None:
        """Raises the function's error after all, if it has cut off a part that holds mass."""
        if not self._overflows:
            return
        draws = draws[:: math.ceil(len(draws) / _COMPARED_DRAWS)]
        lowest, scales = _heights(density, draws).min(), np.ptp(draws, axis=0)
        for point in list(self._overflows):
            distances = (abs(draws - point) / np.where(scales > 0, scales, 1)).max(axis=1)
            inside, outside = self._edge(draws[distances.argmin()], point)
            if _heights(density, inside[None])[0] > lowest - _NEGLIGIBLE:
                with noting(f"{self.show(outside)}, beside mass; {ADVICE}"):
                    self._function.at(outside[:, None])

    def _edge(self, inside: Floats, outside: Floats) -> tuple[Floats, Floats]:
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            try:
                self._function.at(middle[:, None])
                inside = middle
            except OverflowError:
                outside = middle
        return inside, outside


def forgiving(function: BlockFunction) -> BlockFunction:
    return function if function.backend == "numba" else Forgiving(function)


def _heights(density: Density, x: Floats) -> Floats:
    return density.logs(density.free(x)).sum(axis=1)
