"""The posterior of several parameters, by sequential Monte Carlo."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..distributions.axes import Axes
from ..engine import arguments, backends, drawing, functions, sources
from ..engine.lockstep import Lockstep
from ..engine.notices import ConvergenceWarning, warn
from ..engine.pipeline import Pipeline
from ..engine.progress import Progress
from ..engine.streams import Rng, key_of, seed_of
from ..engine.workers import worker_count
from ..results import Samples
from .density import MOST_AXES, Density
from .modes import Atlas
from .tempering import Particles

_PARTICLES, _INTERPRETED_PARTICLES, _FEWEST_PARTICLES, _MOST_VALUES = 8192, 2048, 256, 10**8
_TRIES = 3  # a run that is found to have lost a mode is made again, knowing of it


def tempered(
    log_likelihood: Callable[..., Any],
    prior: Axes,
    n: float | None,
    args: Sequence[Any],
    rng: Rng,
    workers: int | None,
    backend: str,
    progress: bool | None,
) -> Samples:
    workers, backend, seed = worker_count(workers), backends.check(backend), seed_of(rng)
    if any(axis.step for axis in prior):
        raise ValueError(
            "each prior in the list must be continuous; sum a count out of the likelihood"
        )
    if len(prior) > MOST_AXES:
        raise ValueError(f"prior must have {MOST_AXES:,} parameters at most, not {len(prior):,}")
    source = sources.independent(prior.parts, seed, backend)
    function = functions.prepare(
        "log_likelihood", log_likelihood, args, source.first_draws(), listed=True, backend=backend
    )
    if function.value:
        raise TypeError(f"log_likelihood must return one number, not {function.results}")
    default = _INTERPRETED_PARTICLES if function.backend == "python" else _PARTICLES
    n = default if n is None else arguments.count("n", n)
    if not _FEWEST_PARTICLES <= n <= _MOST_VALUES // len(prior):
        raise ValueError(
            f"n must lie between {_FEWEST_PARTICLES} and {_MOST_VALUES // len(prior):,}, not {n:,}"
        )
    bounds = np.array([axis.support() for axis in prior], float)
    density = Density("log_likelihood", function, bounds, backend, prior)
    x = drawing.Drawing(Pipeline(source, None, workers)).fill(np.empty((n, len(prior))), False)
    random = np.random.default_rng([*key_of(seed).tolist(), 1])
    threads = workers if density.is_compiled else 1
    with Lockstep(threads) as crew, Progress(100, progress, "% of the way") as bar:
        atlas = Atlas(density, crew, random)
        for _ in range(_TRIES):
            particles = Particles(density, x, random, crew, atlas)
            particles.temper(bar)
            missed = particles.has_missed_a_mode()
            if not missed:
                break
        samples = particles.result(seed, missed)
    if doubt := samples.doubt():
        warn(f"not converged: {doubt}", ConvergenceWarning)
    return samples
