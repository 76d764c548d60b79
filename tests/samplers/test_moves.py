"""One harness for every move: exact draws of a skewed, correlated target must stay exact."""

import math

import numpy as np
import pytest
from scipy import stats

from fastmc.engine import functions
from fastmc.engine.lockstep import Lockstep
from fastmc.engine.stacked import Stacked
from fastmc.engine.streams import key_of
from fastmc.kernels.moves.crank_nicolson import toward_fit
from fastmc.kernels.moves.nuts import DEEPEST, Dynamics, Tree, run_nuts
from fastmc.kernels.walkers import Modes
from fastmc.samplers import geometry, mixing
from fastmc.samplers.density import Density

BOUNDS = np.array([[0, math.inf], [-math.inf, math.inf], [1, 3], [-math.inf, 2]])
WALKERS, GROUPS, STEPS = 1024, 16, 24
LEVEL = 1e-4  # of each of the four tests, which is about four standard errors


def log_density(x):
    """Gamma(2), Normal(x[0], 1), Beta(2, 3) on (1, 3), and 2 - Exponential."""
    return math.log(x[0] * (x[2] - 1) * (3 - x[2]) ** 2) - x[0] - (x[1] - x[0]) ** 2 / 2 + x[3]


def gradient(x):
    return 1 / x[0] - 1 + x[1] - x[0], x[0] - x[1], 1 / (x[2] - 1) - 2 / (3 - x[2]), 1.0


def exact(seed, n):
    rng = np.random.default_rng(seed)
    first = rng.gamma(2, size=n)
    return np.column_stack(
        [first, rng.normal(first), 1 + 2 * rng.beta(2, 3, n), 2 - rng.exponential(size=n)]
    )


def least_p_value(x):
    parts = [
        (x[:, 0], stats.gamma(2)),
        (x[:, 1] - x[:, 0], stats.norm()),
        (x[:, 2], stats.beta(2, 3, 1, 2)),
        (2 - x[:, 3], stats.expon()),
    ]
    return min(stats.kstest(values, dist.cdf).pvalue for values, dist in parts)


def prepared(f, backend):
    return functions.prepare("f", f, (), exact(0, 4).T, listed=True, backend=backend)


def rough_shape(density):
    """It is deliberately off, since a move must be right on any shape."""
    points = 1.2 * density.free(exact(1, 200)) + 0.3
    shape = geometry.fitted(geometry.initial(np.zeros(4), np.ones(4)), points, 200)[0]
    factors = np.array([shape.factor, shape.factor / 2])
    modes = Modes(points[:2], factors, np.linalg.inv(factors), np.linalg.slogdet(factors)[1])
    return shape._replace(modes=modes), shape


def moved(number, backend="numba"):
    density = Density("f", prepared(log_density, backend), BOUNDS, backend)
    start = density.free(exact(2, WALKERS * GROUPS))
    points, logs = start.copy(), density.logs(start)
    groups = list(zip(np.split(points, GROUPS), np.split(logs, GROUPS), strict=True))
    with_modes, shape = rough_shape(density)
    with Lockstep(1) as crew:
        walkers = mixing.Mixing(density, groups, key_of(3), crew)
        walkers.shares = np.eye(len(mixing.MOVES))[number]
        list(walkers.run([with_modes if walkers.shares[-1] else shape], 1.0, 0.0, 0, STEPS))
    return density.natural(points)[0], (points != start).any(axis=1).mean()


@pytest.mark.parametrize("number", range(len(mixing.MOVES)))
def test_a_move_keeps_the_target(number):
    x, share_moved = moved(number)
    assert share_moved > 0.8
    assert least_p_value(x) > LEVEL


def test_a_move_without_its_hastings_ratio_is_caught(monkeypatch):
    def careless(shape, walkers, stream, step, turn):
        toward_fit(shape, walkers, stream, step, turn)
        walkers.log_ratios[:] = 0

    monkeypatch.setattr(mixing, "MOVES", [m._replace(propose=careless) for m in mixing.MOVES])
    monkeypatch.setitem(
        globals(),
        "log_density",
        lambda x, f=log_density: np.array([f(c) for c in x.T]) if x.ndim > 1 else f(x),
    )
    assert least_p_value(moved(2, "numpy")[0]) < LEVEL**2


@pytest.mark.parametrize("step", [0.15, 0.7])
def test_nuts_keeps_the_target(step):
    function = Stacked([prepared(log_density, "numba"), prepared(gradient, "numba")])
    density = Density("f", function, BOUNDS, "numba")
    start, factor = density.free(exact(2, WALKERS * GROUPS)), rough_shape(density)[1].factor
    point, dynamics = np.empty((1, 4)), Dynamics(factor, factor.T.copy(), 0.8, 0.0)
    tree = Tree(*map(np.zeros, [(2, 3, 4), 6, (2, 4), (DEEPEST, 2, 4), 4, 2, 4]))
    with Lockstep(1) as crew:
        walkers = mixing.Mixing(density, [(point, np.zeros((1, 2)))], key_of(3), crew)
    walkers.restart(4)
    (chain,), ends = walkers.chains, []
    chain.tuning.steps[:] = step
    for point[0] in start:
        assert run_nuts(density.target, dynamics, chain, tree, 0, 4)
        ends.append(point[0].copy())
    assert (ends != start).any(axis=1).mean() > 0.8
    assert least_p_value(density.natural(np.array(ends))[0]) > LEVEL
