"""Student's t distribution."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import families
from ..kernels.form import Form
from . import checks, forms, special
from .base import Distribution
from .family import Family


class StudentT(Family):
    """`loc + scale * T`, where T has Student's distribution with `df` degrees of freedom."""

    kernels, limits, spread = families.STUDENT_T, (-math.inf, math.inf), Distribution.spread

    def __init__(self, df: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> None:
        super().__init__(df, loc, scale)

    @staticmethod
    def form_of(df: Any, loc: Any = 0.0, scale: Any = 1.0) -> Form:
        placed = checks.finite("loc", loc), checks.positive("scale", scale)
        return forms.continuous(*placed, -math.inf, math.inf, checks.shape("df", df))

    @staticmethod
    def moments_of(f: Form) -> tuple[Any, Any]:
        mean = special.where(f.a > 1, 0.0, math.nan)
        return mean, mean + np.sqrt(f.a / np.maximum(f.a - 2, 0.0))

    @staticmethod
    def turn_of(f: Form) -> Any:
        return 0.0

    @staticmethod
    def tail_of(f: Form, z: Any, upper: bool) -> Any:
        return special.student_tail(f.a, z if upper else -z)

    @staticmethod
    def quantile_of(f: Form, q: Any, upper: bool) -> Any:
        return special.student_quantile(f.a, q) * (1 if upper else -1) + 0.0  # never -0.0

    def moments_beyond(self, edge: Any, density: Any) -> tuple[Any, Any, Any]:
        df = self._numpy_form.a
        boundary = (df + edge * edge) * density
        mean = boundary / (df - 1)
        return df < 2.5, mean, np.sqrt((edge * boundary + df) / (df - 2) - mean * mean)
