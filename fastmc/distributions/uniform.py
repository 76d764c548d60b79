"""The uniform distribution."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import families
from ..kernels.form import Form
from . import checks, forms
from .family import Family


class Uniform(Family):
    """The uniform distribution between `low` and `high`. No draw equals either."""

    kernels, limits = families.UNIFORM, (0.0, 1.0)
    stays_inside = True

    def __init__(self, low: ArrayLike = 0, high: ArrayLike = 1) -> None:
        super().__init__(low, high)

    @staticmethod
    def form_of(low: Any = 0.0, high: Any = 1.0) -> Form:
        first, last = checks.finite("low", low), checks.finite("high", high)
        checks.require(first < last, "low", "be below high", first)
        return forms.continuous(first, last - first, first, last)

    @staticmethod
    def moments_of(f: Form) -> tuple[Any, Any]:
        return 0.5, math.sqrt(1 / 12)

    @staticmethod
    def turn_of(f: Form) -> Any:
        return 0.5

    @staticmethod
    def tail_of(f: Form, z: Any, upper: bool) -> Any:
        return 1 - np.minimum(z, 1) if upper else np.minimum(z, 1)

    @staticmethod
    def quantile_of(f: Form, q: Any, upper: bool) -> Any:
        return 1 - q if upper else q

    @classmethod
    def from_moments(cls, mean: ArrayLike, sd: ArrayLike) -> Self:
        centre, reach = checks.finite("mean", mean), math.sqrt(3) * checks.positive("sd", sd)
        return cls(centre - reach, centre + reach)
