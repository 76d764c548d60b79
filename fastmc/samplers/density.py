"""A log density within bounds, in the form in which chains and particles move about it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..distributions.axes import Axes
from ..engine import backends, sources
from ..engine.block_function import BlockFunction, noting
from ..engine.pipeline import new_block
from ..kernels.block import Block
from ..kernels.jit import Floats
from ..kernels.walkers import Target, to_natural

#: Beyond, the geometry alone would take minutes to learn.
MOST_AXES = 2000

ADVICE = "bound the parameters to where it is defined, and work in logs so that nothing overflows"

#: Draws are blurred if, in any direction, their sd spans fewer floats.
_FEWEST_FLOATS = 100

#: Draws pile up if this share lies within so many floats of a bound, or is huge.
_PILE, _NEAR_BOUND, _HUGE = 0.002, 1e3, 1e300


class Density:
    def __init__(
        self,
        name: str,
        function: BlockFunction,
        bounds: Floats,
        backend: str,
        prior: Axes | None = None,
        limits: Floats | None = None,
    ) -> None:
        """Any results of `function` after the first are its gradient.

        `bounds` become transforms, and `limits`, by default the same, are never crossed.
        """
        self.name, self.function, self.bounds, self.backend = name, function, bounds, backend
        self._prior = prior or Axes([])
        parts, self.is_compiled = sources.log_densities(
            self._prior.parts, backend, function.backend == "numba"
        )
        self.target = Target(
            function.stack(self.is_compiled),
            parts,
            np.hstack([bounds, bounds if limits is None else limits]),
            1.0,
        )

    @property
    def limits(self) -> Floats:
        return self.target.bounds[:, 2:]

    @property
    def dimension(self) -> int:
        return len(self.bounds)

    def runner(self, kernel: Any) -> Callable[..., Any]:
        """For a kernel that calls the function."""
        return backends.caller(kernel, self.backend, self.is_compiled)

    def new_block(self) -> Block:
        block = new_block(self.dimension, self.function.results)
        block.x[:] = self.natural(np.zeros((1, self.dimension)))[0].T
        return block

    def natural(self, points: Floats) -> tuple[Floats, Floats]:
        """Returns rows of points on the user's scale, and the logs of their Jacobians."""
        x, logs = np.empty(points.shape[::-1]), np.empty(len(points))
        backends.runner(to_natural, self.backend)(
            self.target.bounds, np.ascontiguousarray(points), x, logs
        )
        return np.ascontiguousarray(x.T), logs

    def free(self, x: Floats) -> Floats:
        low, high = self.bounds.T
        with np.errstate(all="ignore"):
            above, below = np.log(x - low), np.log(high - x)
            one_sided = np.where(np.isfinite(low), above, np.where(np.isfinite(high), below, x))
            return np.where(np.isfinite(low) & np.isfinite(high), above - below, one_sided)

    def logs(self, points: Floats) -> Floats:
        """As walkers hold them, for rows of points on the free scale."""
        x, jacobians = self.natural(points)
        logs, is_inside = np.full((len(x), 2), -math.inf), jacobians > -math.inf
        logs[is_inside, 0] = self._prior.logpdf(x[is_inside].T, self.backend) + jacobians[is_inside]
        is_allowed = logs[:, 0] > -math.inf
        logs[is_allowed, 1] = self._values(x[is_allowed].T)
        return logs

    def _values(self, x: Floats) -> Floats:
        try:
            values = self.function.at(x)
        except Exception:
            self._explain(x)
            raise
        if not (values[0] < math.inf).all():
            raise self._refusal(x, values)
        return values[0]

    def doubt(self, x: Floats) -> str | None:
        """Mass that floats cannot tell from a bound is out of reach."""
        bounds = np.where(np.isfinite(self.bounds), self.bounds, np.nan).T[:, None]
        with np.errstate(all="ignore"):
            is_near = (abs(x - bounds) < _NEAR_BOUND * np.spacing(abs(bounds))) | (abs(x) > _HUGE)
        shares = is_near.any(axis=0).mean(axis=0)
        if shares.max() < _PILE:
            return _blurred(x)
        return (
            f"parameter {shares.argmax()} piles up closer to a bound than floats can show; check "
            "that the density has a finite integral, or use a variable such as the logarithm"
        )

    def run(self, step: Callable[[], bool], block: Block, count: int) -> None:
        """Explains what a kernel raises or refuses."""
        x = block.x[:, :count]
        try:
            if step():
                return
        except Exception:
            self._explain(x)
            raise
        raise self._refusal(x, block.y[:, :count])

    def _explain(self, x: Floats) -> None:
        for point in x.T:
            with noting(f"{self.function.show(point)}, which the sampler tried; {ADVICE}"):
                self.function.explain(point[:, None])
                self.function.at(point[:, None])

    def _refusal(self, x: Floats, values: Floats) -> ValueError:
        column = int(np.argmin(values[0] < math.inf))
        where = self.function.show(x[:, column])
        if values[0, column] < math.inf:
            return ValueError(f"gradient returned NaN at {where}, where {self.name} is finite")
        value = "NaN" if math.isnan(values[0, column]) else values[0, column]
        return ValueError(
            f"{self.name} returned {value} at {where}; it must be finite or -inf, so {ADVICE}"
        )


def _blurred(x: Floats) -> str | None:
    """Along an endless ridge, chains wander until rounding hides the ridge's width."""
    if len(x) < 10 * x.shape[1] or not np.ptp(x, axis=0).all():
        return None
    floats = (x - x[0]) / np.spacing(abs(x).mean(axis=0))
    sds = np.linalg.svd(floats - floats.mean(axis=0), compute_uv=False) / math.sqrt(len(x))
    if sds[-1] > _FEWEST_FLOATS + 1e-13 * sds[0]:  # the second term is the SVD's own rounding
        return None
    return (
        "in some direction the draws differ only by rounding; if the data fix only a combination "
        "of the parameters, give those priors, and otherwise centre them"
    )
