"""The binomial distribution."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import families
from ..kernels.form import Form
from . import checks, forms, special
from .family import Family


class Binomial(Family):
    """The number of successes in `n` trials, each with the chance `p`."""

    kernels = families.BINOMIAL

    def __init__(self, n: ArrayLike, p: ArrayLike) -> None:
        super().__init__(n, p)

    @property
    def _limits(self) -> tuple[Any, Any]:
        return 0.0, self._form.a

    @staticmethod
    def form_of(n: Any, p: Any) -> Form:
        trials = checks.count("n", n)
        return forms.counts(trials, trials, checks.probability("p", p))

    @staticmethod
    def moments_of(f: Form) -> tuple[Any, Any]:
        return f.a * f.b, np.sqrt(f.a * f.b * (1 - f.b))

    @staticmethod
    def turn_of(f: Form) -> Any:
        return np.floor((f.a + 1) * f.b)

    @staticmethod
    def tail_of(f: Form, z: Any, upper: bool) -> Any:
        return special.beta_tail(z + 1, f.a - z, f.b, not upper)
