"""The Poisson distribution."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import families
from ..kernels.form import Form
from . import checks, forms, special
from .family import Family


class Poisson(Family):
    """The Poisson distribution with mean `rate`."""

    kernels = families.POISSON

    def __init__(self, rate: ArrayLike) -> None:
        super().__init__(rate)

    @staticmethod
    def form_of(rate: Any) -> Form:
        return forms.counts(math.inf, checks.non_negative("rate", rate))

    @staticmethod
    def moments_of(f: Form) -> tuple[Any, Any]:
        return f.a, np.sqrt(f.a)

    @staticmethod
    def turn_of(f: Form) -> Any:
        return np.floor(f.a)

    @staticmethod
    def tail_of(f: Form, z: Any, upper: bool) -> Any:
        return special.gamma_tail(z + 1, f.a, not upper)
