"""The exponential distribution."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import families
from ..kernels.form import Form
from . import checks, forms
from .family import Family


class Exponential(Family):
    """The exponential distribution that starts at `loc`, with mean `loc + 1 / rate`."""

    kernels = families.EXPONENTIAL

    def __init__(self, rate: ArrayLike = 1, loc: ArrayLike = 0) -> None:
        at_zero = isinstance(loc, int | float) and loc == 0
        super().__init__(
            rate, loc, label="Exponential({})" if at_zero else "Exponential({}, loc={})"
        )

    @staticmethod
    def form_of(rate: Any = 1.0, loc: Any = 0.0) -> Form:
        start = checks.finite("loc", loc)
        return forms.continuous(start, 1 / checks.positive("rate", rate), start, math.inf)

    @staticmethod
    def moments_of(f: Form) -> tuple[Any, Any]:
        return 1.0, 1.0

    @staticmethod
    def turn_of(f: Form) -> Any:
        return 0.0

    @staticmethod
    def tail_of(f: Form, z: Any, upper: bool) -> Any:
        return np.exp(-z) if upper else -np.expm1(-z)

    @staticmethod
    def quantile_of(f: Form, q: Any, upper: bool) -> Any:
        return -np.log(q) if upper else -np.log1p(-q)

    @classmethod
    def from_moments(cls, mean: ArrayLike, sd: ArrayLike) -> Self:
        width = checks.positive("sd", sd)
        return cls(1 / width, checks.finite("mean", mean) - width)
