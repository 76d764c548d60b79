"""The normal distribution."""

import math
from typing import Any, Self

from numpy.typing import ArrayLike

from ..kernels import families
from ..kernels.form import Form
from . import checks, forms, special
from .family import Family


class Normal(Family):
    """The normal distribution with a `mean` and a standard deviation `sd`."""

    kernels, limits = families.NORMAL, (-math.inf, math.inf)
    stays_inside = True

    def __init__(self, mean: ArrayLike = 0, sd: ArrayLike = 1) -> None:
        super().__init__(mean, sd)

    @staticmethod
    def form_of(mean: Any = 0.0, sd: Any = 1.0) -> Form:
        return forms.continuous(
            checks.finite("mean", mean), checks.positive("sd", sd), -math.inf, math.inf
        )

    @staticmethod
    def moments_of(f: Form) -> tuple[Any, Any]:
        return 0.0, 1.0

    @staticmethod
    def turn_of(f: Form) -> Any:
        return 0.0

    @staticmethod
    def tail_of(f: Form, z: Any, upper: bool) -> Any:
        return special.ndtr(-z if upper else z)

    @staticmethod
    def quantile_of(f: Form, q: Any, upper: bool) -> Any:
        return -special.ndtri(q) if upper else special.ndtri(q)

    @classmethod
    def from_moments(cls, mean: ArrayLike, sd: ArrayLike) -> Self:
        return cls(mean, sd)
