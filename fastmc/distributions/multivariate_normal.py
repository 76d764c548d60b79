"""The multivariate normal distribution."""

import math
from typing import Any, NoReturn, Self

import numpy as np
from numba import types
from numpy.typing import ArrayLike
lazy from scipy.stats import multivariate_normal

from ..engine import arguments, backends, drawing, records
from ..engine.sources import Kernel
from ..engine.streams import Seed
from ..kernels import multivariate
from ..kernels.form import OFFSET, TABLE
from ..kernels.jit import Floats, compiled_as, portable
from ..kernels.stirling import HALF_LOG_TAU
from . import checks, rows
from .affine import Affine
from .joint import Joint
from .normal import Normal

_UNMOVED_ROW = rows.row_of(rows.UNMOVED)


@portable
def _row(mean: Floats, cov: Floats) -> Floats:
    d, sds = len(checks.finite("mean", mean)), np.sqrt(np.diag(checks.finite("cov", cov)))
    checks.require(cov.shape == (d, d), "cov", "have a row and a column for each axis", len(cov))
    checks.require(np.diag(cov) > 0, "cov", "have a positive diagonal", np.diag(cov))
    checks.require(np.abs(cov - cov.T) <= 1e-8 * np.outer(sds, sds), "cov", "be symmetric", cov)
    factor = np.linalg.cholesky(cov)
    row: Any = np.concatenate(
        (_UNMOVED_ROW, np.full(1, d), mean, factor.ravel(), np.linalg.inv(factor).ravel())
    )
    row[OFFSET] = -d * HALF_LOG_TAU - np.log(np.diag(factor)).sum()
    return row


class MultivariateNormal(Joint, Affine, records.Compilable):
    """The normal distribution of d variables, with a `mean` and a covariance matrix `cov`.

    A number or d numbers for `cov` are its diagonal. `pdf`, `logpdf`, `cdf` and `sf` are joint, for
    points along the last axis of x. The other answers have an entry for each variable by itself.
    """

    def __init__(self, mean: ArrayLike, cov: ArrayLike = 1) -> None:
        centre, matrix = np.atleast_1d(checks.finite("mean", mean)), checks.finite("cov", cov)
        self.dimension = d = arguments.dimension("mean", len(centre))
        if centre.ndim != 1 or np.shape(matrix) not in [(), (d,), (d, d)]:
            raise ValueError(
                "mean must have d entries and cov the shape (d, d), "
                f"but their shapes are {centre.shape} and {np.shape(matrix)}"
            )
        self._mean, self.draw_shape = centre, (d,)
        self.cov = matrix if np.ndim(matrix) == 2 else np.eye(d) * matrix
        self.cov.flags.writeable = False
        try:
            with np.errstate(invalid="ignore"):
                self._row = _row(centre, self.cov)
        except np.linalg.LinAlgError:
            raise ValueError("cov must be positive definite") from None
        self._each = Normal(centre, np.sqrt(np.diag(self.cov)))

    def mode(self) -> Any:
        return self.mean()

    def plot(self, ax: Any = None, *, mass: float = 0.95, label: str | None = None) -> Any:
        return self._each.plot(ax, mass=mass, label=label)

    def logpdf(self, x: ArrayLike, *, backend: str = "auto") -> Any:
        points = self._points(x)
        out, flat = np.empty(points.shape[:-1]), points.reshape(-1, self.dimension)
        evaluate = backends.runner(multivariate.evaluate, backends.check(backend))
        evaluate(self._row, rows.flattened(flat, flat.shape), out.reshape(-1))
        # An infinite coordinate meets a zero or its opposite in the matrix product.
        return np.where(np.isnan(out) & ~np.isnan(points).any(axis=-1), -np.inf, out)[()]

    def cdf(self, x: ArrayLike) -> Any:
        """P(X <= x on every axis), by SciPy's quadrature, to about 1e-5."""
        scores, sds = (self._points(x) - self._mean) / self.std(), self.std()
        return multivariate_normal(cov=self.cov / np.outer(sds, sds), seed=0).cdf(scores)

    def sf(self, x: ArrayLike) -> Any:
        """P(X > x on every axis)."""
        return self.cdf(2 * self._mean - self._points(x))

    def truncate(self, low: Any = None, high: Any = None) -> NoReturn:
        raise TypeError(
            "a MultivariateNormal cannot be truncated; to draw from a part of it, give it to "
            "rejection_sample as the proposal"
        )

    def _points(self, x: ArrayLike) -> Floats:
        points = np.asarray(checks.number("x", x, copy=False))
        if points.shape[-1:] != self.draw_shape:
            raise ValueError(
                f"x must have {self.dimension} entries on its last axis, not shape {points.shape}"
            )
        return points

    def _moved(self, shift: Any, factor: Any) -> Self:
        checks.broadcasting("the operand", np.add(shift, factor), self.draw_shape)
        checks.require(factor != 0, "the factor of a distribution", "not be zero", factor)
        return type(self)(shift + factor * self._mean, self.cov * np.outer(factor, factor))

    def drawing(self, seed: Seed, workers: int, backend: str) -> drawing.Drawing:
        return drawing.of_part(self, seed, workers, backend)

    def density_kernel(self) -> Kernel:
        return Kernel(multivariate.add_multivariate_normal, self._row)

    def draw_kernel(self, backend: str) -> Kernel:
        return Kernel(multivariate.draw_multivariate_normal, self._row)

    def quantile_kernel(self, backend: str) -> Kernel:
        return Kernel(multivariate.invert_multivariate_normal, self._row)

    def marginals(self) -> list[Normal]:
        return [self._each[axis] for axis in range(self.dimension)]

    def piles(self) -> list[tuple[float, float, float]]:
        return []

    def compiled_form(self) -> tuple[type, tuple[Floats]]:
        return MultivariateNormal, (self._row,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MultivariateNormal) and np.array_equal(self._row, other._row)

    def __hash__(self) -> int:
        return hash(tuple(self._mean))

    def __repr__(self) -> str:
        return f"MultivariateNormal({checks.written(self._mean)}, {checks.written(self.cov)})"


@compiled_as(MultivariateNormal)
def _construct(mean: Any, cov: Any) -> Any:
    make = records.maker(MultivariateNormal)
    return lambda mean, cov: make((_row(np.asarray(mean) * 1.0, np.asarray(cov) * 1.0),))


@records.method("logpdf", lambda kind: kind is MultivariateNormal)
def _logpdf(self: Any, x: Any) -> Any:
    def logpdf(self: Any, x: Floats) -> float:
        (row,) = self.fields
        checks.require(len(x) == row[TABLE], "x", "have an entry for each axis", len(x))
        return multivariate.log_density(row, x)

    return logpdf if isinstance(x, types.Array) and x.ndim == 1 else None


@records.method("pdf", lambda kind: kind is MultivariateNormal)
def _pdf(self: Any, x: Any) -> Any:
    return lambda self, x: math.exp(self.logpdf(x))
