"""The negative binomial distribution."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import families
from ..kernels.form import Form
from . import checks, forms, special
from .family import Family


class NegativeBinomial(Family):
    """The number of failures before success number `n`, as in NumPy; `n` need not be whole."""

    kernels = families.NEGATIVE_BINOMIAL

    def __init__(self, n: ArrayLike, p: ArrayLike) -> None:
        super().__init__(n, p)

    @staticmethod
    def form_of(n: Any, p: Any) -> Form:
        chance = checks.probability("p", p)
        checks.require(chance >= 1e-100, "p", "be positive, at least 1e-100", chance)
        return forms.counts(math.inf, checks.shape("n", n), chance)

    @staticmethod
    def moments_of(f: Form) -> tuple[Any, Any]:
        return f.a * (1 - f.b) / f.b, np.sqrt(f.a * (1 - f.b)) / f.b

    @staticmethod
    def turn_of(f: Form) -> Any:
        return np.floor((f.a - 1) * (1 - f.b) / f.b)

    @staticmethod
    def tail_of(f: Form, z: Any, upper: bool) -> Any:
        return special.beta_tail(f.a, z + 1, f.b, upper)

    @classmethod
    def from_moments(cls, mean: ArrayLike, sd: ArrayLike) -> Self:
        centre, width = checks.positive("mean", mean), checks.positive("sd", sd)
        p = centre / width / width
        checks.require(p < 1, "sd", "be above sqrt(mean)", width)
        return cls(centre * p / (1 - p), p)
