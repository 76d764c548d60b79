"""What an integral weighs by."""

import math
from typing import Any, Self

import numpy as np

from ..engine.sources import Kernel
from ..kernels.families import UNIFORM
from ..kernels.jit import Floats
from . import forms, rows


class Flat:
    """The density 1 between two limits, which may be infinite."""

    dimension, step = 1, 0.0

    def __init__(self, low: float = -math.inf, high: float = math.inf) -> None:
        self._form = forms.continuous(0.0, 1.0, low, high)

    def support(self) -> tuple[float, float]:
        return self._form.low, self._form.high

    def logpdf(self, x: Any, *, backend: str) -> Floats:
        return np.where((self._form.low <= x) & (x <= self._form.high), 0.0, -np.inf)

    def spread(self) -> tuple[float, float]:
        low, high = self.support()
        if math.isfinite(high - low):
            return (low + high) / 2, (high - low) / 4
        return min(max(0.0, low + 1), high - 1), 1.0

    def ppf(self, q: Any) -> Floats:
        """Over an infinite range, of a part near its finite limit or near zero."""
        (centre, width), (low, high) = self.spread(), self.support()
        low, high = max(low, centre - 2 * width), min(high, centre + 2 * width)
        return low + (high - low) * q

    def nearest(self, x: Floats) -> Floats:
        return x

    def marginals(self) -> list[Self]:
        return [self]

    def density_kernel(self) -> Kernel:
        return Kernel(UNIFORM.add, rows.row_of(self._form))
