"""The three kinds of data that have conjugate priors, for updates and for shrinkage alike.

Each observation is a `total` and a `size`, whose ratio estimates the parameter, and which add up
when observations are pooled. A prior or a posterior is the pair of its family's parameters.
"""

import abc
import math
from typing import Any, ClassVar, Self

import numpy as np

from ..distributions import (
    Beta,
    BetaBinomial,
    Binomial,
    Exponential,
    Gamma,
    NegativeBinomial,
    Normal,
    Poisson,
    Uniform,
    checks,
)
from .entries import paired, require, require_counts
from .priors import Improper

type Pair = tuple[Any, Any]

_LEAST_SHAPE, _MOST_SHAPE = 1e-100, 1e19  # that the families take


def _form(prior: Any, family: type) -> Any:
    """The form of a prior of this family that was neither shifted, flipped nor truncated."""
    if not isinstance(prior, family):
        return None
    form = prior.compiled_form()[1]  # type: ignore[attr-defined]
    return form if np.all(form.loc == 0) and np.all(form.scale > 0) else None


class Observations(abc.ABC):
    family: ClassVar[Any]
    names: ClassVar[tuple[str, str]]  #: of the family's parameters
    limits: ClassVar[tuple[float, float]]  #: of the model's parameter

    def __init__(self, total: Any, size: Any) -> None:
        self.total, self.size = total, size

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.total[index], self.size[index])

    def pooled(self, axis: Any = None, keepdims: bool = False) -> Self:
        return type(self)(*(v.sum(axis, keepdims=keepdims) for v in (self.total, self.size)))

    @property
    def raw(self) -> Any:
        """The estimate from each observation alone; NaN for an empty one."""
        with np.errstate(invalid="ignore"):
            return np.divide(self.total, self.size)

    @abc.abstractmethod
    def log_likelihood(self, theta: Any, backend: str = "auto") -> Any: ...

    @staticmethod
    @abc.abstractmethod
    def unit_variance(theta: Any) -> Any:
        """That of `raw`, for a size of 1."""

    @staticmethod
    @abc.abstractmethod
    def parameters(prior: Any) -> Pair | None:
        """None if the prior is not conjugate."""

    @abc.abstractmethod
    def updated(self, prior: Pair) -> Pair: ...

    @classmethod
    def distribution(cls, pair: Pair) -> Any:
        return cls.family(*pair)

    @staticmethod
    @abc.abstractmethod
    def moments(pair: Pair) -> Pair:
        """The family's mean and variance, for any parameters that floats hold."""

    @staticmethod
    @abc.abstractmethod
    def matching(mean: Any, variance: Any) -> Pair:
        """The inverse of `moments`."""

    @staticmethod
    @abc.abstractmethod
    def tamed(pair: Pair) -> Pair:
        """The nearest parameters that the family takes, with the same mean."""

    @abc.abstractmethod
    def common(self) -> Pair:
        """The posterior of pooled data under no prior. Its mean is `raw`, if that is no limit."""


class Successes(Observations):
    family, names, limits = Beta, ("a", "b"), (0.0, 1.0)

    @classmethod
    def of(cls, successes: Any, trials: Any) -> Self:
        x, n, _ = paired(("successes", "trials"), (successes, trials), (0.0, 0.0))
        require_counts("successes", x)
        require_counts("trials", n)
        require(x <= n, "successes must not exceed trials, but there are {} in {}", x, n)
        return cls(x, n)

    def log_likelihood(self, theta: Any, backend: str = "auto") -> Any:
        return Binomial(self.size, theta).logpdf(self.total, backend=backend)

    @staticmethod
    def unit_variance(theta: Any) -> Any:
        return theta * (1 - theta)

    @staticmethod
    def parameters(prior: Any) -> Pair | None:
        form = _form(prior, Beta) or _form(prior, Uniform)
        if form is None or not np.all(form.scale == 1):
            return None
        return (form.a, form.b) if isinstance(prior, Beta) else (form.scale, form.scale)

    def updated(self, prior: Pair) -> Pair:
        return prior[0] + self.total, prior[1] + (self.size - self.total)

    @staticmethod
    def moments(pair: Pair) -> Pair:
        a, b = pair
        size = a + b
        mean = a / size
        return mean, mean * (b / size) / (size + 1)

    @staticmethod
    def matching(mean: Any, variance: Any) -> Pair:
        rest = np.maximum(1 - mean, variance)
        size = np.fmax(mean * rest / variance - 1, _LEAST_SHAPE)
        return mean * size, rest * size

    @staticmethod
    def tamed(pair: Pair) -> Pair:
        factor = np.minimum(_MOST_SHAPE / (pair[0] + pair[1]), 1)
        return np.fmax(pair[0] * factor, _LEAST_SHAPE), np.fmax(pair[1] * factor, _LEAST_SHAPE)

    def common(self) -> Pair:
        return self.updated((0.0, 0.0) if 0 < self.total < self.size else (0.5, 0.5))

    @staticmethod
    def predictive(pair: Pair, trials: Any) -> BetaBinomial:
        return BetaBinomial(checks.count("trials", trials), *pair)


class Counts(Observations):
    family, names, limits = Gamma, ("shape", "rate"), (0.0, math.inf)

    @classmethod
    def of(cls, counts: Any, exposure: Any) -> Self:
        x, t, _ = paired(("counts", "exposure"), (counts, exposure), (0.0, 0.0))
        require_counts("counts", x)
        holds = (t == 0) | ((t >= 1e-100) & (t <= 1e100))
        require(holds, "exposure must be 0 or lie between 1e-100 and 1e100, not {}", t)
        require((t > 0) | (x == 0), "counts must be 0 where the exposure is, not {}", x)
        return cls(x, t)

    def log_likelihood(self, theta: Any, backend: str = "auto") -> Any:
        rate = np.minimum(theta * self.size, np.finfo(float).max)
        return Poisson(rate).logpdf(self.total, backend=backend)

    @staticmethod
    def unit_variance(theta: Any) -> Any:
        return theta

    @staticmethod
    def parameters(prior: Any) -> Pair | None:
        if isinstance(prior, Improper):
            low, high = prior.support()
            return (1.0, 0.0) if prior.is_flat and low <= 0 and high == math.inf else None
        form = _form(prior, Gamma) or _form(prior, Exponential)
        if form is None:
            return None
        return form.a if isinstance(prior, Gamma) else 1.0, 1 / form.scale

    def updated(self, prior: Pair) -> Pair:
        return prior[0] + self.total, prior[1] + self.size

    @classmethod
    def distribution(cls, pair: Pair) -> Gamma:
        return Gamma(pair[0], rate=pair[1])

    @staticmethod
    def moments(pair: Pair) -> Pair:
        return pair[0] / pair[1], pair[0] / pair[1] / pair[1]

    @staticmethod
    def matching(mean: Any, variance: Any) -> Pair:
        return mean * (mean / variance), mean / variance

    @staticmethod
    def tamed(pair: Pair) -> Pair:
        rate = pair[1] * np.minimum(_MOST_SHAPE / pair[0], 1)
        return np.clip(pair[0], _LEAST_SHAPE, _MOST_SHAPE), np.clip(rate, 1e-300, 1e300)

    def common(self) -> Pair:
        return self.updated((0.0 if self.total else 0.5, 0.0))

    @staticmethod
    def predictive(pair: Pair, exposure: Any) -> NegativeBinomial:
        shape, rate = pair
        return NegativeBinomial(shape, rate / (rate + checks.non_negative("exposure", exposure)))


class Measurements(Observations):
    """The size is the precision, 1 / sd²."""

    family, names, limits = Normal, ("mu", "tau"), (-math.inf, math.inf)

    @classmethod
    def of(cls, values: Any, sds: Any, names: tuple[str, str]) -> Self:
        y, sd, masked = paired(names, (values, sds), (0.0, 1.0))
        require(abs(y) <= 1e100, f"{names[0]} must be finite, and within ±1e100, not {{}}", y)
        holds = (sd >= 1e-100) & (sd <= 1e100)
        require(holds, f"{names[1]} must be positive, between 1e-100 and 1e100, not {{}}", sd)
        size = np.where(masked, 0.0, 1 / sd**2)
        return cls(y * size, size)

    def log_likelihood(self, theta: Any, backend: str = "auto") -> Any:
        with np.errstate(all="ignore"):
            terms = np.log(self.size / math.tau) - self.size * (self.raw - theta) ** 2
        return np.where(self.size > 0, terms / 2, 0.0)

    @staticmethod
    def unit_variance(theta: Any) -> Any:
        return 1.0

    @staticmethod
    def parameters(prior: Any) -> Pair | None:
        if isinstance(prior, Improper):
            is_everywhere = prior.is_flat and prior.support() == Measurements.limits
            return (0.0, math.inf) if is_everywhere else None
        return (prior.mean(), prior.std()) if isinstance(prior, Normal) else None

    def updated(self, prior: Pair) -> Pair:
        mean, sd = prior
        root = np.hypot(1 / sd, np.sqrt(self.size))  # of the precision, which may overflow
        return mean * (1 / sd / root) ** 2 + self.total / root / root, 1 / root

    @staticmethod
    def moments(pair: Pair) -> Pair:
        return pair[0], pair[1] ** 2

    @staticmethod
    def matching(mean: Any, variance: Any) -> Pair:
        return mean, np.sqrt(variance)

    @staticmethod
    def tamed(pair: Pair) -> Pair:
        return pair

    def common(self) -> Pair:
        return self.updated((0.0, math.inf))

    @staticmethod
    def predictive(pair: Pair, sd: Any) -> Normal:
        return Normal(pair[0], np.hypot(pair[1], checks.positive("sd", sd)))
