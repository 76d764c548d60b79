"""Inputs that nothing was tuned to, other peers, and warm calls."""

import functools
import itertools
import math
import warnings

import numpy as np
from scipy import integrate, special

import fastmc as fm
from fastmc.bench.case import mean_and_error
from fastmc.bench.timing import race

from . import mkl_peers
from .contest import ROUNDS, contest, geometric_mean, ratios, table, verdict
from .estimators import numpy_blocks, ours
from .peer_process import PeerContender
from .problems import LOOPS, Problem, squares

DATA = np.linspace(-1, 1, 1000)


def _basket(axes):
    factor, weights = np.tril(np.full((axes, axes), 0.3 / math.sqrt(axes))), np.full(axes, 1 / axes)

    def f(z):
        return weights @ np.exp(factor @ z)

    return Problem(
        "`w @ np.exp(L @ z)`", axes, True, f, f, weights @ np.exp((factor**2).sum(axis=1) / 2)
    )


def _payoff(s, k):
    return s - k if s > k else 0.0


def _spread(x):
    return _payoff(x, 0.25) - _payoff(x, 0.75)


PROBLEMS = [
    Problem("branches in helpers", 1, False, _spread, lambda x: np.clip(x - 0.25, 0, 0.5), 0.25),
    Problem(
        "`erf`", 1, True, lambda z: math.erf(z + 1), lambda z: special.erf(z + 1), math.erf(3**-0.5)
    ),
    Problem(
        "`lgamma`", 1, False, lambda x: math.lgamma(x), special.gammaln, math.log(math.tau) / 2
    ),
    Problem(
        "`x[0] ** x[1]`", 2, False, lambda x: x[0] ** x[1], lambda x: x[0] ** x[1], math.log(2)
    ),
    Problem("a sort", 5, False, lambda x: np.sort(x)[1], lambda x: np.sort(x, axis=0)[1], 1 / 3),
    Problem("`x.max()`", 10, False, lambda x: x.max(), lambda x: x.max(axis=0), 10 / 11),
    Problem(
        "`np.cumsum(z)`",
        12,
        True,
        lambda z: np.mean(np.cumsum(z) ** 2),
        lambda z: squares(np.cumsum(z, axis=0)) / 12,
        6.5,
    ),
    Problem(
        "`np.linalg.norm`",
        3,
        True,
        lambda z: np.linalg.norm(z),
        lambda z: np.sqrt(squares(z)),
        math.sqrt(8 / math.pi),
    ),
    *map(_basket, (5, 20, 100)),
    *(
        Problem("`np.sum(z**2)`", axes, True, lambda z: np.sum(z**2), squares, axes)
        for axes in (50, 500)
    ),
    Problem(
        "1,000 data",
        1,
        False,
        lambda x: np.sum(np.abs(DATA - x)),
        lambda x: sum(np.abs(value - x) for value in DATA),
        np.sum(np.where(DATA < 0, 0.5 - DATA, DATA**2 - DATA + 0.5)),
    ),
    Problem(
        "only NumPy can run it",
        1,
        False,
        lambda x: special.expit(x),
        special.expit,
        math.log((1 + math.e) / 2),
    ),
]


def _is_right(problem):
    return lambda result: abs(result[0] - problem.exact) < 5 * result[1]


def untuned():
    contests = []
    for problem in PROBLEMS:
        n = 2**15 if "data" in problem.name else max(2**24 >> problem.dimension.bit_length(), 2**15)
        contenders = {
            "fastmc": functools.partial(ours, problem, n),
            "NumPy": functools.partial(numpy_blocks(problem), n),
        }
        with warnings.catch_warnings(action="ignore", category=fm.PerformanceWarning):
            contests.append(
                contest(
                    f"{problem.name}, d = {problem.dimension}", n, contenders, _is_right(problem)
                )
            )
    mean = verdict(geometric_mean(contests), 2)
    return f"{ratios(contests, 2, 'draw', compiling=True)}\n\nGeometric mean: {mean}."


def _by_jax(problem, f, n, size=2**15):
    import jax

    jax.config.update("jax_enable_x64", True)
    draw = jax.random.normal if problem.normal else jax.random.uniform

    def block(key):
        y = f(jax.numpy, draw(key, (problem.dimension, size)))
        return y.sum(), y @ y

    run = jax.jit(lambda key: jax.lax.map(block, jax.random.split(key, n // size)))
    return lambda: mean_and_error(*(float(part.sum()) for part in run(jax.random.key(1))), n)


def other_peers():
    in_jax = {
        "x²": lambda jnp, x: x[0] ** 2,
        "call option": lambda jnp, z: jnp.maximum(jnp.exp(0.2 * z[0] - 0.02) - 1, 0),
        "unit ball": lambda jnp, x: 1.0 * ((x * x).sum(axis=0) < 1),
        "product peak": lambda jnp, x: 1 / (1 + (x - 0.5) ** 2).prod(axis=0),
        "mean price of a path": lambda jnp, z: jnp.exp(jnp.cumsum(0.06 * z - 0.0018, axis=0)).mean(
            axis=0
        ),
    }
    contests = []
    for problem in (each for each in LOOPS if each.name in in_jax):
        n = 2**24 if problem.dimension == 1 else 2**21
        contenders = {
            "fastmc": functools.partial(ours, problem, n),
            "`mkl_random`": PeerContender(mkl_peers.create_estimator, problem.name, n),
            "JAX": _by_jax(problem, in_jax[problem.name], n),
        }
        contests.append(
            contest(f"{problem.name}, d = {problem.dimension}", n, contenders, _is_right(problem))
        )
    return ratios(contests, 2, "draw")


def warm_calls():
    def with_rate(k):
        return fm.integrate(lambda x: math.exp(-k * x), 0, 1, n=1000, rng=1)

    def new_function():
        f = eval(f"lambda x: x + {next(constants)}")
        return fm.integrate(f, 0, 1, n=1000, rng=1)

    constants = itertools.count()
    runs = {
        "`scipy.integrate.qmc_quad`, 8 × 128 points": lambda: integrate.qmc_quad(
            lambda x: x[0] ** 2, [0], [1], n_points=128
        ),
        "`fm.integrate`, n = 1,000": lambda: fm.integrate(lambda x: x**2, 0, 1, n=1000, rng=1),
        "the same for 100 values of a closure": lambda: [*map(with_rate, np.linspace(1, 2, 100))],
        "the same for a new function": new_function,
    }
    times = race(runs, ROUNDS)
    rows = [[name, f"{seconds * 1e3:.2f}", ""] for name, seconds in times.items()]
    peer, own, *_ = times.values()
    rows[1][-1] = verdict(peer / own, 10)
    return table(["Call", "ms", "Ratio"], rows)
