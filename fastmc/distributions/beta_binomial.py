"""The beta-binomial distribution."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import families
from ..kernels.form import Form
from . import checks, forms
from .family import Family


class BetaBinomial(Family):
    """The number of successes in `n` trials that share one chance, drawn from `Beta(a, b)`.

    Its tails have no closed form, so they are added up in cells.
    """

    kernels = families.BETA_BINOMIAL

    def __init__(self, n: ArrayLike, a: ArrayLike, b: ArrayLike) -> None:
        super().__init__(n, a, b)

    @property
    def _limits(self) -> tuple[Any, Any]:
        return 0.0, self._form.a

    @staticmethod
    def form_of(n: Any, a: Any, b: Any) -> Form:
        trials = checks.count("n", n)
        return forms.counts(trials, trials, checks.shape("a", a), checks.shape("b", b))

    @staticmethod
    def moments_of(f: Form) -> tuple[Any, Any]:
        n, total = f.a, f.b + f.c
        p, q = f.b / total, f.c / total
        return n * p, np.sqrt(n * p * q * ((total + n) / (total + 1)))

    @staticmethod
    def turn_of(f: Form) -> Any:
        n, left, right = f.a, f.b - 1, f.c - 1
        return np.ceil(np.nan_to_num((n * left - right) / (left + right), nan=n // 2))
