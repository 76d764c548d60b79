"""Priors that are no distributions, and what quadrature needs of any prior."""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..distributions import Distribution, Uniform, checks
from ..distributions.axes import Axes, axes_of, distribution
from ..distributions.domain import Domain
from ..distributions.flat import Flat
from ..distributions.foreign import Foreign
from ..distributions.quadrature import quadrature
from ..distributions.tabulated import LogDensity, Tabulated, within
from ..kernels.jit import Floats


class Improper:
    """A prior whose integral is infinite, so that its density is known only up to a factor.

    A posterior under it may exist, but has no evidence.
    """

    def __init__(self, log_density: LogDensity, domain: Domain, label: str) -> None:
        self.log_density, self._domain, self._label = log_density, domain, label

    def support(self) -> tuple[float, float]:
        return self._domain.low, self._domain.high

    def domain(self) -> Domain:
        return self._domain

    def logpdf(self, x: ArrayLike) -> Any:
        return within(self.log_density, *self.support(), x)

    def pdf(self, x: ArrayLike) -> Any:
        return np.exp(self.logpdf(x))

    @property
    def is_flat(self) -> bool:
        return self.log_density is np.zeros_like

    def __repr__(self) -> str:
        return self._label


def flat(lower: float = -math.inf, upper: float = math.inf) -> Uniform | Improper:
    """The prior with the same density everywhere: uniform or, over an infinite range, improper.

    Examples
    --------
    >>> fm.bayes.flat(0, 100), fm.bayes.flat(0)
    (Uniform(0, 100), flat(0, inf))
    """
    domain = between(lower, upper)
    if math.isfinite(domain.low) and math.isfinite(domain.high):
        return Uniform(lower, upper)
    return Improper(np.zeros_like, domain, f"flat({written_limits(domain)})")


def between(lower: Any, upper: Any) -> Domain:
    low, high = checks.number("lower", lower), checks.number("upper", upper)
    if np.ndim(low) or np.ndim(high) or not low < high:
        raise ValueError(f"lower must be a number below upper, but they are {lower} and {upper}")
    return Domain(low, high, *Flat(low, high).spread())


def written_limits(domain: Domain) -> str:
    return f"{checks.written(domain.low)}, {checks.written(domain.high)}"


@dataclasses.dataclass(frozen=True)
class Product:
    """A prior times likelihoods, side by side, so that a long chain of updates does not nest."""

    factors: tuple[LogDensity, ...]
    offset: float = 0.0

    def __call__(self, x: Floats) -> Floats:
        first, *rest = self.factors
        total = first(x) + self.offset
        for factor in rest:  # none is asked where an earlier one has ruled x out
            if (possible := total > -math.inf).all():
                total += factor(x)
            elif possible.any():
                total[possible] += factor(x[possible])
        return total

    def times(self, factor: LogDensity) -> Product:
        return Product((*self.factors, factor), self.offset)

    def over(self, log_mass: float) -> Product:
        return Product(self.factors, self.offset - log_mass)


class Prior(NamedTuple):
    """Any prior of one continuous parameter."""

    log_density: Product
    domain: Domain
    is_proper: bool

    @classmethod
    def of(cls, given: Any, backend: str) -> Prior:
        if isinstance(given, Improper):
            return cls(Product((given.log_density,)), given.domain(), False)
        if isinstance(given, Tabulated):
            whole = given.unnormalised
            product = whole if isinstance(whole, Product) else Product((whole,))
            return cls(product.over(given.log_mass), given.domain(), True)
        dist = adopted(given)
        axis = dist.marginals()[0] if isinstance(dist, Foreign) else dist
        if dist.draw_shape or axis.step:
            raise ValueError(
                f"prior must be one distribution of one continuous parameter, not {dist}"
            )
        with np.errstate(all="ignore"):
            domain = Domain(*axis.support(), *axis.spread())
        if not abs(domain.centre) + domain.width < 1e250:  # as for a vague inverse gamma
            domain = between(*axis.support())
        return cls(Product((functools.partial(dist.logpdf, backend=backend),)), domain, True)

    def cut(self, low: float, high: float) -> Prior:
        """Given that the parameter lies between two limits."""
        if low <= self.domain.low and self.domain.high <= high:
            return self
        if not (self.domain.low < high and low < self.domain.high):
            raise ValueError(f"prior must have some of its mass between {low:g} and {high:g}")
        log_density, domain = self.log_density, self.domain.cut(low, high)
        lost = quadrature(log_density, domain).log_mass if self.is_proper else 0.0
        return Prior(log_density.over(lost), domain, self.is_proper)


def is_joint(prior: Any) -> bool:
    """Whether it is a prior of several parameters, or a list of one."""
    return isinstance(prior, list | tuple) or bool(getattr(adopted(prior), "draw_shape", ()))


def joint(prior: Any) -> Axes:
    if isinstance(prior, list | tuple) and any(isinstance(part, Improper) for part in prior):
        raise ValueError(
            "each prior in a list must be proper, since SMC starts from its draws; use mcmc"
        )
    return axes_of("prior", prior)


def adopted(prior: Any) -> Any:
    """Returns a prior as it is, but one of SciPy's as one of ours."""
    if isinstance(prior, Improper | Distribution | Foreign):
        return prior
    if isinstance(prior, list | tuple):
        raise TypeError("prior must be one distribution here; bayes.posterior takes a list")
    try:
        return distribution("prior", prior)
    except TypeError:
        raise TypeError(
            "prior must be one distribution of fastmc's or SciPy's, such as Beta(1, 1), an earlier "
            f"posterior or bayes.flat(), not {type(prior).__name__}"
        ) from None
