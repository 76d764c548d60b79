"""The Cauchy distribution."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import families
from ..kernels.form import Form
from . import checks, forms
from .base import Distribution
from .family import Family


class Cauchy(Family):
    """The Cauchy distribution, with its median at `loc` and its quartiles `scale` from there."""

    kernels, limits, spread = families.CAUCHY, (-math.inf, math.inf), Distribution.spread

    def __init__(self, loc: ArrayLike = 0, scale: ArrayLike = 1) -> None:
        super().__init__(loc, scale)

    @staticmethod
    def form_of(loc: Any = 0.0, scale: Any = 1.0) -> Form:
        return forms.continuous(
            checks.finite("loc", loc), checks.positive("scale", scale), -math.inf, math.inf
        )

    @staticmethod
    def moments_of(f: Form) -> tuple[Any, Any]:
        return math.nan, math.nan

    @staticmethod
    def turn_of(f: Form) -> Any:
        return 0.0

    @staticmethod
    def tail_of(f: Form, z: Any, upper: bool) -> Any:
        return np.arctan2(1.0, z if upper else -z) / math.pi

    @staticmethod
    def quantile_of(f: Form, q: Any, upper: bool) -> Any:
        tail = np.minimum(q, 1 - q)
        size = np.sin(math.pi * (0.5 - tail)) / np.sin(math.pi * tail)
        return np.copysign(size, 0.5 - q if upper else q - 0.5)
