"""The questions that every distribution answers."""

import abc
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine import arguments, backends
from ..engine.drawing import Drawing, checked_out
from ..engine.streams import Rng, Seed, seed_of
from ..engine.workers import worker_count
from ..kernels.jit import Floats
from ..results.summary import Summary
from .domain import Domain
lazy from .plots import plot
lazy from .transformed import transformed


class Distribution(abc.ABC):
    """A probability distribution.

    Where its parameters are arrays, it stands for one distribution for each of their elements, and
    each answer is an array. For counts, `pdf` and `logpdf` are the mass function.
    """

    #: The shape of one draw.
    draw_shape: tuple[int, ...] = ()

    @property
    def step(self) -> Any:
        """The distance between neighbouring counts, or 0 for a continuous variable."""
        return 0.0

    @abc.abstractmethod
    def support(self) -> tuple[Any, Any]:
        """The limits outside which the density is zero."""

    @abc.abstractmethod
    def mean(self) -> Any:
        """The mean, which is NaN where the tails leave it undefined."""

    @abc.abstractmethod
    def std(self) -> Any: ...

    @abc.abstractmethod
    def mode(self) -> Any:
        """A point of highest density; for a flat one, the middle."""

    @abc.abstractmethod
    def logpdf(self, x: ArrayLike, *, backend: str = "auto") -> Any: ...

    @abc.abstractmethod
    def cdf(self, x: ArrayLike) -> Any:
        """P(X <= x)."""

    @abc.abstractmethod
    def sf(self, x: ArrayLike) -> Any:
        """P(X > x), which keeps its digits where `1 - cdf(x)` would not."""

    @abc.abstractmethod
    def ppf(self, q: ArrayLike) -> Any:
        """The quantile function: the least x at which `cdf` reaches q."""

    @abc.abstractmethod
    def isf(self, q: ArrayLike) -> Any:
        """The least x at which `sf` has fallen to q."""

    @abc.abstractmethod
    def hdr(self, mass: float = 0.95) -> Floats:
        """The highest-density region that holds `mass`, as rows of (low, high).

        With arrays of parameters their axes come first, and a piece that only others have is NaN.
        For counts both limits belong to a piece, and the region holds at least `mass`.
        """

    @abc.abstractmethod
    def drawing(self, seed: Seed, workers: int, backend: str) -> Drawing:
        """What `sample` runs."""

    def var(self) -> Any:
        with np.errstate(over="ignore"):
            return self.std() * self.std()

    def median(self) -> Any:
        return self.ppf(0.5)

    def pdf(self, x: ArrayLike, *, backend: str = "auto") -> Any:
        with np.errstate(all="ignore"):
            return np.exp(self.logpdf(x, backend=backend))

    def interval(self, mass: float = 0.95) -> tuple[Any, Any]:
        """The equal-tailed interval that holds `mass`."""
        tail = (1 - arguments.mass(mass)) / 2
        return self.ppf(tail), self.isf(tail)

    def summary(self, mass: float = 0.95) -> Summary:
        """The point estimates and both intervals, in a record that prints as a table."""
        centres = self.median(), self.mode()
        return Summary(self.mean(), self.std(), *centres, mass, self.interval(mass), self.hdr(mass))

    def plot(self, ax: Any = None, *, mass: float = 0.95, label: str | None = None) -> Any:
        """Draws the density with its highest-density region shaded, and returns the axes."""
        return plot(self, ax, mass, label)

    def transform(self, function: Callable[[float], float]) -> Distribution:
        """The distribution of `function(X)`, for a function that only rises or only falls.

        Examples
        --------
        >>> from math import log
        >>> log_odds = fm.Beta(4, 8).transform(lambda p: log(p / (1 - p)))
        >>> print(f"{log_odds.mean():.8f}")
        -0.75952381
        """
        return transformed(self, function)

    def spread(self) -> tuple[float, float]:
        """A centre and a width, which exist even where the moments do not."""
        low, centre, high = self.ppf([0.16, 0.5, 0.84])
        return centre, max((high - low) / 2, self.step) or self.std()

    def domain(self) -> Domain:
        """Where to look for the mass of a density that is made from this one."""
        return Domain(*self.support(), *self.spread())

    def nearest(self, x: Floats) -> Floats:
        """For counts, the nearest points that lie a whole number of steps from them."""
        return x

    def parts(self) -> list[Any]:
        """The independent parts of a draw, as the pipeline takes them."""
        return [self]

    def sample(
        self,
        n: float,
        *,
        rng: Rng = None,
        workers: int | None = None,
        out: Floats | None = None,
        backend: str = "auto",
        progress: bool | None = None,
    ) -> Floats:
        """Returns `n` independent draws, as the rows of a float64 array; `out`, if that is given.

        Examples
        --------
        >>> (3 * fm.Beta(2, 1)).sample(1000, rng=1).shape
        (1000,)
        >>> fm.Poisson([1, 10, 100]).sample(1000, rng=1).shape
        (1000, 3)
        """
        out = checked_out(out, (arguments.count("n", n), *self.draw_shape))
        drawing = self.drawing(seed_of(rng), worker_count(workers), backends.check(backend))
        return drawing.fill(out, progress)
