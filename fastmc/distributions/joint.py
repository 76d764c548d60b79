"""A distribution of several variables that depend on each other."""

from typing import Any

from numpy.typing import ArrayLike

from ..kernels.jit import Floats
from .base import Distribution


class Joint(Distribution):
    """These answers have an entry for each variable by itself, from the marginals `_each`."""

    _each: Any

    def support(self) -> tuple[Any, Any]:
        return self._each.support()

    def mean(self) -> Any:
        return self._each.mean()

    def std(self) -> Any:
        return self._each.std()

    def ppf(self, q: ArrayLike) -> Any:
        return self._each.ppf(q)

    def isf(self, q: ArrayLike) -> Any:
        return self._each.isf(q)

    def hdr(self, mass: float = 0.95) -> Floats:
        return self._each.hdr(mass)
