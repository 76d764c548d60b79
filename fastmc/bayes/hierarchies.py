"""Groups whose parameters come from one population: the marginal likelihood of that population.

It is written in two coordinates, in which it is smooth on a scale of 1: u for the population's
centre, and v for the log of its concentration, so that complete pooling is v = ∞. Arrays of u have
a row for each v, and v is a column.
"""

import abc
import math
from typing import Any

import numpy as np

from ..distributions.special import expit
from ..kernels.jit import Floats
from .condensed import Condensed
from .observations import Observations, Pair

#: Beyond this, the sums of the marginal likelihood round by more than 0.01.
_MOST_TOTAL = 1e14

#: So far above the most precise group's own concentration, the population's is as good as infinite.
_POOLED = 16.0


class Hierarchy(abc.ABC):
    """Built from the groups that have data."""

    centre: float  #: u under complete pooling
    concentrations: tuple[float, float]  #: the range of v in which the likelihood can peak
    rounding: float  #: of `log_marginal`
    has_evidence = False  #: whether the default hyperprior is proper

    def __init__(self, groups: Observations) -> None:
        self.groups, self.pooled = groups, groups.pooled()

    @abc.abstractmethod
    def parameters(self, u: Any, v: Any) -> Pair: ...

    @abc.abstractmethod
    def coordinates(self, first: Any, second: Any, v: Any = None) -> Pair:
        """The inverse of `parameters`; with `v`, the u that keeps the population's centre."""

    @abc.abstractmethod
    def log_jacobian(self, u: Floats, v: Floats) -> Floats: ...

    @abc.abstractmethod
    def log_marginal(self, u: Floats, v: Floats) -> Floats: ...

    @abc.abstractmethod
    def log_default(self, u: Floats, v: Floats) -> Floats:
        """The default hyperprior, as a density of u and v."""

    def check_default(self) -> None:
        """Raises an error if the posterior under the default hyperprior does not exist."""
        return

    def typical(self, u: Floats, v: Floats, weights: Floats) -> Pair:
        """The population that stands for a posterior with these nodes."""
        return self.parameters((weights * u).sum(), (weights * v).sum())


def _check_total(name: str, total: float) -> None:
    if total > _MOST_TOTAL:
        raise ValueError(f"{name} must add up to 1e14 at most, not {total:.3g}")


def _log_half_cauchy(v: Floats) -> Floats:
    """The density of v, if exp(-v / 2) is half a standard Cauchy."""
    return -np.logaddexp(v / 2, -v / 2) - math.log(math.pi)


class Chances(Hierarchy):
    """u is the log-odds of a / (a + b), and v = log(a + b)."""

    def __init__(self, groups: Observations, backend: str) -> None:
        super().__init__(groups)
        x, n = groups.total, groups.size
        _check_total("trials", self.pooled.size)
        self._counts = [Condensed.of(z, backend=backend) for z in (x, n - x, n)]
        a, b = self.pooled.common()
        self.centre, self.concentrations = math.log(a / b), (-16.0, math.log(n.max()) + _POOLED)
        self.rounding = 1e-14 * self.pooled.size

    def parameters(self, u: Any, v: Any) -> Pair:
        return np.exp(v) * expit(u), np.exp(v) * expit(-u)

    def coordinates(self, first: Any, second: Any, v: Any = None) -> Pair:
        return np.log(first / second), np.log(first + second)

    def log_jacobian(self, u: Floats, v: Floats) -> Floats:
        return 2 * v - np.logaddexp(0, u) - np.logaddexp(0, -u)

    def log_marginal(self, u: Floats, v: Floats) -> Floats:
        (a, b), (hits, misses, trials) = self.parameters(u, v), self._counts
        return hits.log_ways(a) + misses.log_ways(b) - trials.log_ways(np.exp(v))

    def log_default(self, u: Floats, v: Floats) -> Floats:
        return self.log_jacobian(u, v) - 2.5 * v

    def check_default(self) -> None:
        if not ((self.groups.total > 0) & (self.groups.total < self.groups.size)).any():
            raise ValueError(
                "the posterior does not exist: the default hyperprior needs a group with both "
                "successes and failures; give a proper hyperprior, or a prior"
            )

    def typical(self, u: Floats, v: Floats, weights: Floats) -> Pair:
        odds = (weights * expit(u)).sum() / (weights * expit(-u)).sum()
        return self.parameters(np.log(odds), (weights * v).sum())


class Rates(Hierarchy):
    """u is the log of shape / rate, from the pooled rate, and v = log(shape)."""

    centre, has_evidence = 0.0, True

    def __init__(self, groups: Observations, backend: str) -> None:
        super().__init__(groups)
        x, t = groups.total, groups.size
        _check_total("counts", self.pooled.total)
        self._unit = self.pooled.moments(self.pooled.common())[0]
        self._counts = Condensed.of(x, backend=backend)
        self._exposures = Condensed.of(t * self._unit, backend=backend)
        self._weighted = Condensed.of(t * self._unit, x, backend=backend)
        self.concentrations = -24.0, math.log(1 + t.max() * self._unit) + _POOLED
        self.rounding = 1e-13 * self.pooled.total

    def parameters(self, u: Any, v: Any) -> Pair:
        return np.exp(v) + np.zeros_like(u), np.exp(v - u) / self._unit

    def coordinates(self, first: Any, second: Any, v: Any = None) -> Pair:
        return np.log(first / second / self._unit), np.log(first)

    def log_jacobian(self, u: Floats, v: Floats) -> Floats:
        return 2 * v - u - math.log(self._unit)

    def log_marginal(self, u: Floats, v: Floats) -> Floats:
        shape, rate = np.exp(v), np.exp(v - u)
        (waiting,) = self._exposures.sums(lambda t, rate: np.log1p(t / rate), rate)
        (counting,) = self._weighted.sums(lambda t, rate: np.log1p(rate / t), rate)
        return self._counts.log_ways(shape) - shape * waiting - counting

    def log_default(self, u: Floats, v: Floats) -> Floats:
        return _log_half_cauchy(v) - np.logaddexp(0, u) - np.logaddexp(0, -u)


class Means(Hierarchy):
    """In units of the data's spread, tau = exp(-v / 2), and mu is u √(1 + tau²) from their mean."""

    centre = 0.0

    def __init__(self, groups: Observations, backend: str) -> None:
        super().__init__(groups)
        self._origin, variances = self.pooled.raw, 1 / groups.size
        self._unit = math.sqrt(groups.raw.var() + np.median(variances))
        y, z = (groups.raw - self._origin) / self._unit, variances / self._unit**2
        self._sums = Condensed.of(z, np.ones(len(y)), y, y * y, backend=backend)
        self._constant = len(y) * math.log(math.tau * self._unit**2)
        self.concentrations = -4 - math.log(1 + (y * y).max()), _POOLED - math.log(z.min())
        self.rounding = 1e-13 * len(y)

    def parameters(self, u: Any, v: Any) -> Pair:
        mu = self._origin + self._unit * u * np.sqrt(1 + np.exp(-v))
        return mu, self._unit * np.exp(-v / 2) + np.zeros_like(u)

    def coordinates(self, first: Any, second: Any, v: Any = None) -> Pair:
        v = 2 * np.log(self._unit / second) if v is None else v
        return (first - self._origin) / self._unit / np.sqrt(1 + np.exp(-v)), v

    def log_jacobian(self, u: Floats, v: Floats) -> Floats:
        return (np.logaddexp(0, -v) - v) / 2 + math.log(self._unit**2 / 2)

    def log_marginal(self, u: Floats, v: Floats) -> Floats:
        spread = np.exp(-v)
        logs = self._sums.sums(lambda z, spread: np.log(z + spread), spread)[0]
        weight, first, second = self._sums.sums(lambda z, spread: 1 / (z + spread), spread)
        squares = weight * (u * np.sqrt(1 + spread) - first / weight) ** 2
        return -(self._constant + logs + squares + np.maximum(second - first**2 / weight, 0)) / 2

    def log_default(self, u: Floats, v: Floats) -> Floats:
        return _log_half_cauchy(v) + np.logaddexp(0, -v) / 2 + np.zeros_like(u)

    def typical(self, u: Floats, v: Floats, weights: Floats) -> Pair:
        """The mean of mu may not exist, so each row counts by the precision that it gives it."""
        mu, tau = self.parameters(u, v)[0], self.parameters(0.0, (weights * v).sum())[1]
        return np.average(mu, weights=weights * expit(v)), tau
