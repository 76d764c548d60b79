"""The posterior of a linear regression's coefficients.

Given the noise, it is normal, and independent along the singular vectors of X. An unknown noise is
one parameter more, and is integrated out by quadrature.
"""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..distributions import MultivariateNormal, Normal, checks
from ..distributions.joint import Joint
from ..distributions.mixture import Mixture
from ..engine import arguments, drawing
from ..engine.streams import Seed
from ..kernels.jit import Floats, Integers
from ..results import Summary
from . import labels, rules
from .posteriors import NumericalPosterior, Posterior
from .priors import Prior
lazy from .plots import plot_coefficients

_NOISE_NODES = 64
_LEAST_WEIGHT = 1e-20  # of such a node
_ROUNDING = 1e-13  # of a coefficient, where the data fit exactly
_SLAB = 2**16  # rows that are decomposed at once

#: Matrices whose condition numbers are beyond these are as good as singular.
_SINGULAR_X, _SINGULAR_COV = 1e13, 1e12


def _triangle(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _triangle_with(table: Floats, triangle: Floats) -> Floats:
    """R of the QR decomposition of a table's rows and of those that an earlier R stands for."""
    for first in range(0, len(table), _SLAB):
        triangle = _triangle(np.vstack([table[first : first + _SLAB], triangle]))
    return triangle


class _Rotated(NamedTuple):
    """The data along the singular vectors of X times the prior sds, where the prior is Normal()."""

    triangle: Floats  #: R of the QR decomposition of [X y], which is all that matters of them
    rows: int
    back: Floats  #: takes rotated coefficients to the user's
    gains: Floats  #: the singular values
    targets: Floats
    residual: float  #: the norm of what no coefficients can fit

    @classmethod
    def of(cls, triangle: Floats, rows: int, prior_sd: Floats) -> _Rotated:
        # With the longest columns first, the small singular values keep their digits too.
        order = np.argsort(-np.linalg.norm(triangle[:, :-1], axis=0) * prior_sd)
        scaled = np.column_stack([(triangle[:, :-1] * prior_sd)[:, order], triangle[:, -1]])
        graded = _triangle(scaled)
        left, gains, right = np.linalg.svd(graded[:-1, :-1])
        rounding = np.finfo(float).eps * np.linalg.norm(triangle[:, -1])
        residual = max(abs(graded[-1, -1]), rounding) if rows > len(gains) else 0.0
        back = prior_sd[:, None] * right.T[order.argsort()]
        return cls(triangle, rows, back, gains, left.T @ graded[:-1, -1], residual)

    def log_likelihood(self, noise: Any) -> Floats:
        """Of the noise's sd, with the coefficients integrated out."""
        seen = min(self.rows, len(self.gains))
        spreads = np.hypot(self.gains[:seen], noise[:, None])
        explained = (np.log(spreads) + (self.targets[:seen] / spreads) ** 2 / 2).sum(axis=1)
        rest = (self.rows - seen) * np.log(noise) + (self.residual / noise) ** 2 / 2
        return -explained - rest - self.rows * math.log(math.tau) / 2

    def given(self, noise: Floats) -> tuple[Floats, Floats]:
        """The rotated coefficients' means and sds, in a row for each noise."""
        spreads = np.hypot(self.gains, noise[:, None])
        return self.gains / spreads * (self.targets / spreads), noise[:, None] / spreads


class _Combinations:
    """Linear combinations of the coefficients, with or without a measurement's noise."""

    def __init__(self, fit: Regression, rotated: Floats, noisy: bool) -> None:
        self._fit, self._rotated, self._noisy = fit, rotated, noisy
        self._noise, self.weights = fit.few_noises

    def of(self, elements: Integers) -> Normal:
        means, variances = self.moments(elements)
        return Normal(means, np.hypot(np.sqrt(variances), _ROUNDING * means))

    def moments(self, elements: Integers) -> tuple[Floats, Floats]:
        rows, (means, sds) = self._rotated[elements], self._fit.data.given(self._noise)
        variances = rows**2 @ sds.T**2
        return rows @ means.T, variances + self._noise**2 if self._noisy else variances

    def draw(self, elements: Integers, count: int, rng: np.random.Generator) -> Floats:
        noise = self._fit.noise
        noise = np.full(count, noise) if isinstance(noise, float) else noise.sample(count, rng=rng)
        means, sds = self._fit.data.given(noise)
        draws = (means + sds * _normals(sds.shape, rng)) @ self._rotated[elements].T
        return draws + noise[:, None] * _normals(draws.shape, rng) if self._noisy else draws


def _normals(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    return Normal().sample(math.prod(shape), rng=rng, progress=False).reshape(shape)


class Regression(Posterior, Joint):
    """The posterior of the coefficients. `fit[i]` is that of one.

    `logpdf`, `mode` and the draws are joint, and the other answers are for each by itself.

    Attributes
    ----------
    cov
        The coefficients' covariance matrix.
    noise
        The posterior of the noise's sd, or the number that was given.
    penalty
        That of the ridge regression, in units of 1 / prior_sd², whose solution is `mode()`.
    """

    def __init__(self, data: _Rotated, prior: Normal, noise: Any, names: Any) -> None:
        self.data, self.prior, self.names, self.draw_shape = data, prior, names, prior.draw_shape
        if isinstance(noise, float):
            self.noise: Any = noise
            self._rule = self.few_noises = np.array([noise]), np.ones(1)
            self.log_evidence = float(data.log_likelihood(self._rule[0])[0])
        else:
            limited = Prior.of(noise, "auto").cut(0, math.inf)
            self.noise = NumericalPosterior(data.log_likelihood, noise, limited)
            self._rule, self.log_evidence = self.noise.rule(), self.noise.log_evidence
            logs, weights = rules.gauss(np.log(self._rule[0]), self._rule[1], _NOISE_NODES)
            kept = weights > _LEAST_WEIGHT
            self.few_noises = np.exp(logs[kept]), weights[kept]
        self.whole_evidence = self.log_evidence  #: with the data of earlier fits
        every = np.arange(len(data.gains))
        self._each = Mixture(_Combinations(self, data.back, noisy=False), every, "coefficients")

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, str):
            index = self.names.index(arguments.choice("the name", index, self.names or ()))
        return self._each[index]

    def predictive(self, X: ArrayLike) -> Any:
        """The distribution of a new y for one row of predictors, or for each row of a matrix."""
        rows, width = np.asarray(checks.finite("X", X)), len(self.data.gains)
        is_one = rows.ndim == (1 if width > 1 else 0)
        rows = rows.reshape(-1, 1) if width == 1 and rows.ndim < 2 else np.atleast_2d(rows)
        if rows.ndim != 2 or rows.shape[1] != width:
            raise ValueError(f"X must have {width} columns, not shape {np.shape(X)}")
        rows = rows[:, labels.order_of("X", labels.names_of(X, width > 1), self.names, width)]
        combinations = _Combinations(self, rows @ self.data.back, noisy=True)
        predictions = Mixture(combinations, np.arange(len(rows)), "predictions")
        return predictions[0] if is_one else predictions

    @functools.cached_property
    def cov(self) -> Floats:
        (means, sds), weights = self.data.given(self.few_noises[0]), self.few_noises[1]
        apart = (means - weights @ means) * np.sqrt(weights)[:, None]
        return self.data.back @ (np.diag(weights @ sds**2) + apart.T @ apart) @ self.data.back.T

    @functools.cached_property
    def penalty(self) -> float:
        """The highest of the ridge solutions, and then steps of EM to where it settles."""
        noises = self._rule[0]
        ridges = self.data.given(self.few_noises[0])[0]
        best = max(ridges, key=lambda row: np.logaddexp.reduce(self._log_joint(row)))
        penalty = math.inf
        for _ in range(1000):
            before, penalty = penalty, 1 / float(rules.shares(self._log_joint(best)) @ noises**-2.0)
            best = self.data.given(np.sqrt([penalty]))[0][0]
            if abs(penalty - before) <= 1e-13 * penalty:
                break
        return penalty

    def mode(self) -> Any:
        return self.data.back @ self.data.given(np.sqrt([self.penalty]))[0][0]

    @functools.cached_property
    def _at_nodes(self) -> tuple[Floats, Floats, Floats]:
        means, sds = self.data.given(self._rule[0])
        with np.errstate(divide="ignore"):
            return means, sds, np.log(self._rule[1]) - np.log(sds * math.sqrt(math.tau)).sum(axis=1)

    def _log_joint(self, rotated: Floats) -> Floats:
        """The density of rotated coefficients together with each node of the noise."""
        means, sds, constants = self._at_nodes
        return constants - (((rotated - means) / sds) ** 2).sum(axis=1) / 2

    def logpdf(self, x: ArrayLike, *, backend: str = "auto") -> Any:
        points, back = np.asarray(checks.finite("x", x)), self.data.back
        if points.shape[-1:] != self.draw_shape:
            raise ValueError(
                f"x must have {len(back)} entries on its last axis, not {points.shape}"
            )
        rotated = np.linalg.solve(back, points.reshape(-1, len(back)).T).T
        logs = [np.logaddexp.reduce(self._log_joint(row)) for row in rotated]
        return (np.reshape(logs, points.shape[:-1]) - np.linalg.slogdet(back)[1])[()]

    def cdf(self, x: ArrayLike) -> Any:
        return self._each.cdf(x)

    def sf(self, x: ArrayLike) -> Any:
        return self._each.sf(x)

    @functools.cached_property
    def estimates(self) -> dict[str, Any]:  # type: ignore[override]
        """Least squares, which both methods come to; NaN unless the data fix every coefficient."""
        data = self.data
        square, spare = data.triangle[:-1, :-1], data.rows - len(data.gains)
        lengths = np.linalg.norm(square, axis=0)
        best = stderr = np.full(len(square), math.nan)
        if lengths.all() and np.linalg.cond(square / lengths) < _SINGULAR_X:
            inverse, noise = np.linalg.inv(square), self.noise
            if not isinstance(noise, float):
                noise = data.residual / math.sqrt(spare) if spare else math.nan
            best = inverse @ data.triangle[:-1, -1]
            stderr = noise * np.linalg.norm(inverse, axis=1)
        return {"mle": best, "mle_stderr": stderr, "mom": best, "mom_stderr": stderr}

    def summary(self, mass: float = 0.95) -> Summary:
        return dataclasses.replace(super().summary(mass), names=self.names)

    def plot(self, ax: Any = None, *, mass: float = 0.95, label: str | None = None) -> Any:
        """Draws each coefficient's prior, least-squares and posterior intervals."""
        return plot_coefficients(self, ax, arguments.mass(mass), label)

    def drawing(self, seed: Seed, workers: int, backend: str) -> drawing.Drawing:
        return self._each.drawing(seed, workers, backend)

    def parts(self) -> list[Any]:
        if isinstance(self.noise, float) and np.linalg.cond(self.cov) < _SINGULAR_COV:
            return [MultivariateNormal(self.mean(), self.cov)]
        return self._each.parts(self.logpdf)

    def __repr__(self) -> str:
        return f"Regression(mean={checks.written([float(f'{m:.6g}') for m in self.mean()])})"


def fitted(table: Floats, prior: Normal, noise: Any, names: Any) -> Regression:
    """`table` is [X y], and `noise` its sd or the prior of that."""
    triangle = _triangle_with(table, np.zeros((table.shape[1],) * 2))
    return Regression(_Rotated.of(triangle, len(table), prior.std()), prior, noise, names)


def updated(earlier: Regression, table: Floats) -> Regression:
    """After more rows of [X y], whose evidence is that given the earlier ones."""
    triangle, rows = _triangle_with(table, earlier.data.triangle), earlier.data.rows + len(table)
    data = _Rotated.of(triangle, rows, earlier.prior.std())
    noise = getattr(earlier.noise, "prior", earlier.noise)
    fit = Regression(data, earlier.prior, noise, earlier.names)
    if fit.log_evidence is not None:
        fit.log_evidence -= earlier.whole_evidence
    return fit
