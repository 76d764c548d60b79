"""The mean of a function over draws that were made earlier."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine import functions, swept
from ..engine.block_function import BlockFunction, noting
from ..engine.progress import Progress
from ..engine.workers import CHUNK_DRAWS
from ..kernels.block import BLOCK
from ..kernels.jit import Floats
from ..results import Estimate, Samples
from .integrand import not_finite
from .problem import Settings
from .terms import Terms
from .verdict import warn_of


def estimate(
    f: Callable[..., Any],
    args: Sequence[Any],
    samples: Samples,
    over: swept.Over | None,
    settings: Settings,
) -> Estimate:
    n, weights, weighted = len(samples), samples.weights, samples.log_weights is not None
    used = np.flatnonzero(weights) if weighted else slice(None)
    points, listed = samples.pooled.reshape(n, -1)[used].T, samples.values.ndim > 1
    first = np.array(points[:, :BLOCK])
    prepare = functools.partial(
        functions.prepare, "f", draws=first, listed=listed, backend=settings.backend
    )
    function = prepare(f, args) if over is None else swept.Swept(f, args, over, prepare)
    judged = []
    with Progress(function.entries * points.shape[1], settings.progress) as bar:
        for index in range(function.entries):
            values = np.zeros((n, function.results // function.entries))
            values[used] = _values(function.entry(index), points, bar, index * points.shape[1]).T
            judged += _judged(values, samples)
    value, stderr, worth, pareto_k, counted, doubts = zip(*judged, strict=True)
    warn_of(list(doubts), function)
    return Estimate(
        value=function.shaped(value),
        stderr=function.shaped(stderr),
        n=n,
        converged=function.shaped([not doubt for doubt in doubts]),
        method="stored",
        backend=function.backend,
        seed=samples.seed,
        ess=function.shaped(worth),
        pareto_k=function.shaped(pareto_k) if weighted else None,
        over=over,
        _all_hits=function.shaped(counted),
        _worth=function.shaped(worth),
    )


def _judged(values: Floats, samples: Samples) -> list[tuple[Any, ...]]:
    """For each column of values: its mean, error, worth, Pareto k, `_all_hits` and doubt."""
    derived, weighted = samples.with_values(values), samples.log_weights is not None
    stderr, inherited = derived.mcse(), derived._doubt
    factors = len(values) * samples.weights if weighted else 1.0
    results = [Terms.of(column * factors) for column in values.T]
    doubts = [inherited or terms.doubt("use more draws", terms.has_heavy_tail) for terms in results]
    with np.errstate(all="ignore"):
        worth = derived.ess("mean")
        if weighted or samples.values.ndim == 3:
            worth = np.fmin(worth, derived.var() / stderr**2)
    # A constant result has no ESS of its own, and its interval needs one.
    if (is_constant := values.min(axis=0) == values.max(axis=0)).any() or not stderr.all():
        worth = np.where(is_constant | (stderr == 0), np.min(samples.ess()), worth)
    shapes = [terms.pareto_k if weighted else None for terms in results]
    counted = ((values == 0) | (values == 1)).all(axis=0) * 1.0
    return list(zip(derived.mean(), stderr, worth, shapes, counted, doubts, strict=True))


def _values(function: BlockFunction, points: Floats, bar: Progress, done: int) -> Floats:
    values = np.empty((function.results, points.shape[1]))
    for start in range(0, points.shape[1], CHUNK_DRAWS):
        x = points[:, start : start + CHUNK_DRAWS]
        try:
            y = values[:, start : start + CHUNK_DRAWS] = function.at(x)
        except Exception:
            with noting(function.where):
                function.explain(x)
                raise
        if not (finite := np.isfinite(y).all(axis=0)).all():
            raise not_finite(y[:, finite.argmin()], function.show(x[:, finite.argmin()]))
        bar.update(done + start + x.shape[1])
    return values
