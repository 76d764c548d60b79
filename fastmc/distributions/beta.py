"""The beta distribution."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import families
from ..kernels.form import Form
from . import checks, forms, special
from .family import Family


class Beta(Family):
    """The beta distribution on (0, 1), with mean `a / (a + b)`."""

    kernels, limits = families.BETA, (0.0, 1.0)

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        super().__init__(a, b)

    @staticmethod
    def form_of(a: Any, b: Any) -> Form:
        return forms.continuous(0.0, 1.0, 0.0, 1.0, checks.shape("a", a), checks.shape("b", b))

    @staticmethod
    def moments_of(f: Form) -> tuple[Any, Any]:
        total = f.a + f.b
        return f.a / total, np.sqrt(f.a / total * (f.b / total) / (total + 1))

    @staticmethod
    def turn_of(f: Form) -> Any:
        return np.nan_to_num((f.a - 1) / ((f.a - 1) + (f.b - 1)), nan=0.5)

    @staticmethod
    def tail_of(f: Form, z: Any, upper: bool) -> Any:
        return special.beta_tail(f.a, f.b, np.minimum(z, 1.0), upper)

    @staticmethod
    def quantile_of(f: Form, q: Any, upper: bool) -> Any:
        return special.beta_quantile(f.a, f.b, q, upper)

    @classmethod
    def from_moments(cls, mean: ArrayLike, sd: ArrayLike) -> Self:
        p, width = checks.probability("mean", mean), checks.positive("sd", sd)
        total = p * (1 - p) / width / width - 1
        checks.require(total > 0, "sd", "be below sqrt(mean * (1 - mean))", width)
        return cls(p * total, (1 - p) * total)
