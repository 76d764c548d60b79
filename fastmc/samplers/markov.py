"""Markov chain Monte Carlo."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine import arguments, backends, functions
from ..engine.lockstep import Lockstep
from ..engine.notices import ConvergenceWarning, warn
from ..engine.progress import Progress
from ..engine.stacked import Stacked
from ..engine.streams import Rng, Seed, key_of, seed_of
from ..engine.workers import worker_count
from ..kernels.jit import Floats
from ..results import Samples, intake
from .density import Density
from .hamiltonian import MOST_DENSE_AXES, Hamiltonian, check_gradient
from .mixing import Mixing
from .overflows import Forgiving, forgiving
from .starts import checked_bounds, checked_starts, near
from .warmup import Walk

#: A run that does not converge, though it has so many draws, is made again with more care.
_ENOUGH_DRAWS, _TRIES = 2000, 3

#: Up to this share of trajectories may diverge, as a few do on most hierarchies.
MAX_DIVERGENCE_RATE = 1e-3


def mcmc(
    log_density: Callable[..., Any],
    init: ArrayLike,
    *,
    draws: float = 1000,
    chains: int = 4,
    warmup: float | None = None,
    bounds: Sequence[Any] | None = None,
    gradient: Callable[..., Any] | None = None,
    names: Sequence[str] | None = None,
    args: Sequence[Any] = (),
    rng: Rng = None,
    workers: int | None = None,
    backend: str = "auto",
    progress: bool | None = None,
) -> Samples:
    """Draws from a log density by Markov chains. The values have the shape (chain, draw, d).

    Parameters
    ----------
    log_density
        `log_density(x, *args)`, up to a constant. It may return -inf.
    init
        Where the chains start: one point, or a row for each chain.
    draws
        For each chain. Without a gradient they are thinned until each is nearly independent.
    warmup
        The draws' worth of steps that each chain spends on adapting; by default what it needs.
    bounds
        A `(low, high)` for each parameter, with None or an infinity for no limit. The density is
        written on the natural scale, and is never called outside them.
    gradient
        `gradient(x, *args)`, that of `log_density`. With it the sampler is NUTS.
    names
        Those of the parameters.
    args, rng, workers, backend, progress
        As for `integrate`.

    Examples
    --------
    >>> bounds = [(0, None), (None, None)]
    >>> chains = fm.mcmc(lambda x: -x[0] - (x[1] - x[0]) ** 2, [1, 0], bounds=bounds, rng=1)
    >>> chains.values.shape, chains.converged, chains.mean().round(1)
    ((4, 1000, 2), True, array([1., 1.]))
    """
    draws, chains = arguments.count("draws", draws), arguments.count("chains", chains)
    if warmup is not None:
        warmup = 0 if warmup == 0 else arguments.count("warmup", warmup)
    workers, backend, seed = worker_count(workers), backends.check(backend), seed_of(rng)
    starts = checked_starts(init, chains, draws)
    limits, names = checked_bounds(bounds, starts), intake.names(names, None, starts.shape[1])

    def prepared(name: str, f: Any) -> Any:
        return functions.prepare(
            name, f, args, starts.T.copy(), listed=np.ndim(init) > 0, backend=backend
        )

    function = forgiving(prepared("log_density", log_density))
    density = Density("log_density", function, near(limits, starts), backend, limits=limits)
    groups = _groups(density, starts)
    steered = None
    if gradient is not None:
        steered = _with_gradient(density, prepared("gradient", gradient), starts)
    guards = [d.function for d in (density, steered) if d and isinstance(d.function, Forgiving)]
    threads = workers if (steered or density).is_compiled else 1
    with Lockstep(threads) as crew, Progress(draws, progress, "draws in each chain") as bar:
        mixing = Mixing(density, groups, key_of(seed), crew)
        walk = Walk(mixing, bar.wait, dense=not steered or len(limits) <= MOST_DENSE_AXES)
        sampler = Hamiltonian(walk, steered, crew) if steered else walk
        sampler.warm_up(warmup)
        tries = _TRIES if warmup is None and draws * chains >= _ENOUGH_DRAWS else 1
        for left in reversed(range(tries)):
            for done in sampler.draw(draws):
                bar.update(done)
            samples = _drawn(mixing, sampler, names, seed)
            for guard in guards:
                guard.check(density, samples.pooled)
            doubt = samples.doubt()
            if not doubt or not left or not sampler.try_harder():
                break
    if doubt:
        warn(f"not converged: {doubt}", ConvergenceWarning)
    return samples


def _drawn(mixing: Mixing, sampler: Walk | Hamiltonian, names: Any, seed: Seed) -> Samples:
    points, density = mixing.rows[..., :-1], mixing.density
    values = density.natural(points.reshape(-1, density.dimension))[0]
    diverged = None if sampler.diverged is None else sampler.diverged > 0
    return Samples(
        intake.values(values.reshape(points.shape)),
        names=names,
        acceptance_rate=mixing.acceptance_rate,
        seed=seed,
        thin=sampler.thin,
        diverged=diverged,
        _doubt=_doubt(diverged) or density.doubt(values),
        _checked=True,
    )


def _groups(density: Density, starts: Floats) -> list[tuple[Floats, Floats]]:
    if density.function.results != 1:
        raise TypeError(f"log_density must return one number, not {density.function.results}")
    points, (values,) = density.free(starts), density.function.at(starts.T)
    for start, value in zip(starts, values, strict=True):
        if not math.isfinite(value):
            shown = {"-inf": "-inf, so the density is zero", "nan": "NaN"}.get(str(value), value)
            raise ValueError(
                f"at the start, {density.function.show(start)}, log_density is {shown}; "
                "give an init where it is finite"
            )
    logs = np.column_stack([density.natural(points)[1], values])
    return [(point[None].copy(), own[None].copy()) for point, own in zip(points, logs, strict=True)]


def _with_gradient(density: Density, gradient: Any, starts: Floats) -> Density:
    if gradient.results != density.dimension:
        raise TypeError(f"gradient must return {density.dimension} numbers, not {gradient.results}")
    steered = Density(
        density.name,
        forgiving(Stacked([density.function, gradient])),
        density.bounds,
        density.backend,
        limits=density.limits,
    )
    check_gradient(steered, starts[:1])
    return steered


def _doubt(diverged: Any) -> str | None:
    if diverged is None or diverged.mean() <= MAX_DIVERGENCE_RATE:
        return None
    return (
        f"{diverged.sum():,} of {diverged.size:,} trajectories diverged, so a narrow or cut-off "
        "part may be missed; write a hierarchy in its non-centred form, and give bounds in place "
        "of returning -inf"
    )
