"""The cases for the kernels of chains and particles."""

import math
import warnings
from typing import Any

import numpy as np

from ..engine import functions
from ..engine.lockstep import Lockstep
from ..engine.streams import key_of
from ..kernels import filtering, metropolis, walkers
from ..kernels.moves import nuts
from ..samplers import geometry, mcmc, particle_filter
from ..samplers.density import Density
from ..samplers.mixing import MOVES, Mixing
from .case import SEED, Case, numpy_rng

_BOUNDS = np.array([[-math.inf, math.inf], [0, math.inf], [-2, 3]])
_WALKERS, _TIMES = 8, 10


def _log_density(x: Any) -> float:
    return -0.5 * np.sum(x**2)


def _moves(n: int, backend: str) -> Any:
    """Every move, on a shape that is only roughly right."""
    function = functions.prepare(
        "f", _log_density, (), np.ones((3, 1)), listed=True, backend=backend
    )
    density, earlier = Density("f", function, _BOUNDS, backend), numpy_rng().normal(size=(50, 3))
    shape = geometry.fitted(geometry.initial(np.zeros(3), np.ones(3)), earlier, 1e3)[0]
    both = [np.array([part, part]) for part in (shape.factor, shape.inverse)]
    shape = shape._replace(modes=walkers.Modes._make([earlier[:2], *both, np.zeros(2)]))
    points = earlier[:_WALKERS].copy()
    with Lockstep(1) as crew:
        mixing = Mixing(density, [(points, density.logs(points))], key_of(SEED), crew)
        mixing.reshare(shape)
        list(mixing.run([shape], 0.7, 0.0, 1, 30 + n // 300))
    return [points, mixing.rows, mixing.chains[0].tuning.jumps[:3]]


def _nuts(n: int, backend: str) -> Any:
    options: Any = {"draws": max(n // 1000, 1), "chains": 1, "warmup": 0, "rng": SEED}
    with warnings.catch_warnings(action="ignore"):  # it is too short to converge
        return mcmc(
            _log_density,
            [0, 1, 0],
            gradient=lambda x: -x,
            bounds=_BOUNDS.tolist(),
            backend=backend,
            **options,
        ).values


def _filter(n: int, **options: Any) -> Any:
    track = particle_filter(
        [0.5, 2, math.nan, *np.linspace(3, -2, _TIMES - 3)],
        lambda rng: rng.normal(),
        lambda rng, x, t: x + rng.normal(),
        lambda y, x, t: -0.5 * (y - x) ** 2,
        n=max(n // _TIMES, 1),
        rng=SEED,
        **options,
    )
    return [track.log_likelihood, track.mean, track.var, track.ess]


CASES = [
    Case(
        "moves",
        (
            *(move.propose for move in MOVES),
            walkers.to_natural,
            walkers.add_product,
            metropolis.next_uniform,
            metropolis.decide,
            metropolis.run_moves,
        ),
        _moves,
    ),
    Case("NUTS", (nuts.run_nuts, metropolis.next_normal), _nuts),
    Case(
        "particle filter",
        (
            filtering.gather,
            filtering.keep_states,
            filtering.exponentiate,
            filtering.weigh_block,
            filtering.resample,
            filtering.conclude,
            filtering.run_filter,
        ),
        _filter,
    ),
]
