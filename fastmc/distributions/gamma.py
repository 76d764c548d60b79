"""The gamma distribution."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import families
from ..kernels.form import Form
from ..kernels.jit import portable
from . import checks, forms, special
from .family import Family


class Gamma(Family):
    """The gamma distribution, with mean `shape / rate` or `shape * scale`. Name one of the two."""

    kernels = families.GAMMA

    def __init__(
        self, shape: ArrayLike, *, rate: ArrayLike | None = None, scale: ArrayLike | None = None
    ) -> None:
        label = "Gamma({0}, scale={3})" if rate is None else "Gamma({0}, rate={2})"
        super().__init__(shape, None, rate, scale, label=label)

    @staticmethod
    def form_of(shape: Any, unnamed: None = None, rate: Any = None, scale: Any = None) -> Form:
        """Compiled code has no keyword-only parameters, so `unnamed` catches `Gamma(2, 3)`."""
        if unnamed is not None or (rate is None) == (scale is None):
            raise TypeError("Gamma takes exactly one of rate= and scale=")
        width = _scale(rate, scale)
        return forms.continuous(0.0, width, 0.0, math.inf, checks.shape("shape", shape))

    @staticmethod
    def moments_of(f: Form) -> tuple[Any, Any]:
        return f.a, np.sqrt(f.a)

    @staticmethod
    def turn_of(f: Form) -> Any:
        return f.a - 1

    @staticmethod
    def tail_of(f: Form, z: Any, upper: bool) -> Any:
        return special.gamma_tail(f.a, z, upper)

    @staticmethod
    def quantile_of(f: Form, q: Any, upper: bool) -> Any:
        return special.gamma_quantile(f.a, q, upper)

    @classmethod
    def from_moments(cls, mean: ArrayLike, sd: ArrayLike) -> Self:
        """The gamma distribution with this mean and standard deviation.

        Examples
        --------
        >>> fm.Gamma.from_moments(15, 5)
        Gamma(9, rate=0.6)
        """
        width = checks.positive("sd", sd)
        ratio = checks.positive("mean", mean) / width
        return cls(ratio * ratio, rate=ratio / width)


@portable
def _scale(rate: Any, scale: Any) -> Any:
    if rate is not None:
        return 1 / checks.positive("rate", rate)
    if scale is not None:
        return checks.positive("scale", scale)
    return math.nan
