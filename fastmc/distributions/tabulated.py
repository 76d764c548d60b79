"""A distribution that is known by its log density alone."""

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..engine import arguments, backends, drawing
from ..engine.notices import ConvergenceWarning, warn
from ..engine.sources import Kernel
from ..engine.streams import Seed
from ..kernels import inverse_table, panels
from ..kernels.form import TABLE
from ..kernels.jit import Floats
from . import checks, forms, rows
from .affine import Affine, single_move
from .base import Distribution
from .domain import Domain
from .panels import Panels
from .quadrature import quadrature

#: Takes a flat array of points within the limits, and returns a new one.
type LogDensity = Callable[[Floats], Floats]

_MOST_LANDMARKS = 1024

#: With a greater share of its mass in doubt, it has not converged.
_MOST_DOUBT = 1e-7


def within(log_density: LogDensity, low: float, high: float, x: ArrayLike) -> Any:
    """The log density at any x, without calling it beyond its limits."""
    points = np.asarray(checks.number("x", x))
    inside = (low <= points) & (points <= high) & np.isfinite(points)
    logs = np.where(np.isnan(points), np.nan, -np.inf)
    if inside.any():
        with np.errstate(all="ignore"):
            logs[inside] = np.fmax(log_density(points[inside]), -np.inf)
    return logs[()]


class Tabulated(Distribution, Affine):
    """Its answers come from quadrature, and `logpdf` from the density itself.

    Attributes
    ----------
    converged
        False if the density was too rough, narrow or wide for seven digits.
    """

    dimension = 1

    def __init__(
        self, log_density: LogDensity, domain: Domain, label: str, backend: str = "auto"
    ) -> None:
        """The density need not integrate to 1; `log_mass` is the log of its integral."""
        self.unnormalised, self._domain, self._label = log_density, domain, label
        self._backend, self._rule = backend, quadrature(log_density, domain)
        self._panels, self.log_mass = Panels(self._rule.table, backend), self._rule.log_mass
        self.converged, self.cliffs = True, self._rule.cliffs
        self.doubt(
            self._rule.error,
            "the density is too rough, narrow or wide for floats; check that it has a finite "
            "integral, and rescale its variable",
        )

    def doubt(self, share: float, cause: str) -> None:
        if self.converged and not share < _MOST_DOUBT:
            self.converged = False
            message = f"not converged: {share:.1g} of the mass is in doubt, since {cause}"
            warn(message, ConvergenceWarning)

    def support(self) -> tuple[float, float]:
        return self._domain.low, self._domain.high

    def mean(self) -> float:
        return float(self._rule.mean)

    def std(self) -> float:
        return float(self._rule.std)

    def mode(self) -> float:
        return self._panels.mode()

    def hdr(self, mass: float = 0.95) -> Floats:
        return self._panels.hdr(arguments.mass(mass))

    def logpdf(self, x: ArrayLike, *, backend: str = "auto") -> Any:
        """Where the formula gives NaN, as `0 * log(0)` does at a limit, the density is zero."""
        return within(self.unnormalised, *self.support(), x) - self.log_mass

    def cdf(self, x: ArrayLike) -> Any:
        return self._tail(x, upper=False)

    def sf(self, x: ArrayLike) -> Any:
        return self._tail(x, upper=True)

    def ppf(self, q: ArrayLike) -> Any:
        return self._quantile(q, upper=False)

    def isf(self, q: ArrayLike) -> Any:
        return self._quantile(q, upper=True)

    def _tail(self, x: ArrayLike, upper: bool) -> Any:
        points = checks.number("x", x)
        tails, (low, high) = self._panels.tails(points, upper), self.support()
        before, after = (1.0, 0.0) if upper else (0.0, 1.0)
        tails = np.where(points <= low, before, np.where(points >= high, after, tails))
        return tails if tails.ndim else float(tails)

    def _quantile(self, q: ArrayLike, upper: bool) -> Any:
        shares, limits = checks.probability("q", q), self.support()[:: -1 if upper else 1]
        x = self._panels.quantiles(shares, upper)
        if not x.ndim:
            return limits[int(shares)] if shares in (0, 1) else float(x)
        return np.where(shares == 0, limits[0], np.where(shares == 1, limits[1], x))

    def rule(self) -> tuple[Floats, Floats]:
        """Nodes and weights that give the expectation of a smooth function."""
        return self._rule.nodes, self._rule.weights

    # Other distributions made from this one

    def domain(self) -> Domain:
        edges = self._rule.table[:, panels.START]
        landmarks = edges[np.isfinite(edges)][:: 1 + len(edges) // _MOST_LANDMARKS]
        points = tuple(sorted({*self._domain.points, *self._rule.poles}))
        return Domain(*self.support(), *self.spread(), points, tuple(landmarks.tolist()))

    def truncate(self, low: float | None = None, high: float | None = None) -> Tabulated:
        """The distribution given that `low <= X <= high`. Either limit may be left out."""
        return self.between(self, self.unnormalised, low, high, self._backend)

    @staticmethod
    def between(
        whole: Distribution, log_density: LogDensity, low: Any, high: Any, backend: str
    ) -> Tabulated:
        limits = checks.limits(low, high)
        label = f"{whole}.truncate({', '.join(map(checks.written, limits))})"
        return Tabulated(log_density, whole.domain().cut(*limits), label, backend)

    def _moved(self, shift: Any, factor: Any) -> Any:
        shift, factor, label = single_move(shift, factor, repr(self))
        domain = self.domain().carried(lambda x: shift + factor * x)
        log_density = functools.partial(_moved_back, self, shift, factor)
        return Tabulated(log_density, domain, label, self._backend)

    # For the pipeline and the searches that go with it

    def drawing(self, seed: Seed, workers: int, backend: str) -> drawing.Drawing:
        return drawing.of_part(self, seed, workers, backend)

    @functools.cached_property
    def _form(self) -> Any:
        return forms.continuous(0.0, 1.0, *self.support())

    def _row(self, backend: str) -> Floats:
        """The twins solve the panels for every draw, and need no polynomials."""
        unused = np.zeros(inverse_table.PANELS - TABLE)
        cells = unused if backends.is_plain(backend) else self._panels.inverse
        return np.concatenate([rows.row_of(self._form), cells, self._rule.table.ravel()])

    def density_kernel(self) -> Kernel:
        def add(row: Floats, x: Floats, sign: float, out: Floats) -> None:
            with np.errstate(invalid="ignore"):
                out += sign * self.logpdf(x)

        return Kernel(add, rows.row_of(self._form))

    def draw_kernel(self, backend: str) -> Kernel:
        return Kernel(inverse_table.draw_tabulated, self._row(backend))

    def quantile_kernel(self, backend: str) -> Kernel:
        return Kernel(inverse_table.invert_tabulated, self._row(backend))

    def marginals(self) -> list[Self]:
        return [self]

    def piles(self) -> list[tuple[float, float, float]]:
        return rows.piles(self, self._form)

    def __repr__(self) -> str:
        return self._label


def _moved_back(dist: Tabulated, shift: float, factor: float, x: Floats) -> Floats:
    return dist.logpdf((x - shift) / factor)
