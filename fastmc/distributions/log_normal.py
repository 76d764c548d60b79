"""The log-normal distribution."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import families
from ..kernels.form import Form
from . import checks, forms, special
from .base import Distribution
from .family import Family


class LogNormal(Family):
    """The distribution of exp(X), where X is normal with mean `mu` and sd `sigma`."""

    kernels, spread = families.LOG_NORMAL, Distribution.spread

    def __init__(self, mu: ArrayLike = 0, sigma: ArrayLike = 1) -> None:
        super().__init__(mu, sigma)

    @staticmethod
    def form_of(mu: Any = 0.0, sigma: Any = 1.0) -> Form:
        return forms.continuous(
            0.0, 1.0, 0.0, math.inf, checks.finite("mu", mu), checks.positive("sigma", sigma)
        )

    @staticmethod
    def moments_of(f: Form) -> tuple[Any, Any]:
        square = f.b * f.b
        return np.exp(f.a + square / 2), np.exp(f.a + square) * np.sqrt(-np.expm1(-square))

    @staticmethod
    def turn_of(f: Form) -> Any:
        return np.maximum(np.exp(f.a - f.b * f.b), math.ulp(0))

    @staticmethod
    def tail_of(f: Form, z: Any, upper: bool) -> Any:
        return special.ndtr((np.log(z) - f.a) / (-f.b if upper else f.b))

    @staticmethod
    def quantile_of(f: Form, q: Any, upper: bool) -> Any:
        return np.exp(f.a + (-f.b if upper else f.b) * special.ndtri(q))

    @classmethod
    def from_moments(cls, mean: ArrayLike, sd: ArrayLike) -> Self:
        centre = checks.positive("mean", mean)
        square = np.logaddexp(0, 2 * (np.log(checks.positive("sd", sd)) - np.log(centre)))
        return cls(np.log(centre) - square / 2, np.sqrt(square))
