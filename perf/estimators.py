"""`integrate` and `expect` against a hand-written Numba loop and NumPy in blocks."""

import functools
import math

import numba
import numpy as np
from scipy import special

import fastmc as fm
from fastmc.bench.case import mean_and_error, numpy_rng
from fastmc.bench.timing import race

from .contest import ROUNDS, contest, geometric_mean, ratios, table, verdict
from .problems import ARRAY_EXPRESSIONS, LOOPS, Problem

BLOCK_SIZES = 2048, 8192, 32768


def numba_loop(problem: Problem):
    f = numba.njit(fastmath=True, error_model="numpy", forceinline=True)(problem.f)
    dimension, normal = problem.dimension, problem.normal

    @numba.njit(fastmath=True, error_model="numpy")
    def loop(rng, n, args):
        x = np.empty(dimension)
        total = squares = 0.0
        for _ in range(n):
            if dimension == 1:
                y = f(rng.standard_normal() if normal else rng.random(), *args)
            else:
                for axis in range(dimension):
                    x[axis] = rng.standard_normal() if normal else rng.random()
                y = f(x, *args)
            total += y
            squares += y * y
        return total, squares

    return lambda n: mean_and_error(*loop(numpy_rng(), n, problem.args), n)


def numpy_blocks(problem: Problem):
    """Uses whichever block size is fastest for this problem."""

    def run(n, size):
        rng, total, squares = numpy_rng(), 0.0, 0.0
        x = np.empty(size if problem.dimension == 1 else (problem.dimension, size))
        fill = rng.standard_normal if problem.normal else rng.random
        for _ in range(n // size):
            y = problem.on_blocks(fill(out=x), *problem.args)
            total, squares = total + y.sum(), squares + y @ y
        return mean_and_error(total, squares, n)

    times = race({size: functools.partial(run, 2**18, size) for size in BLOCK_SIZES}, 3)
    return functools.partial(run, size=min(times, key=times.get))


def ours(problem: Problem, n, workers=1):
    d = problem.dimension
    options = {"n": n, "args": problem.args, "rng": 1, "workers": workers, "method": "plain"}
    if problem.normal:
        estimate = fm.expect(problem.f, [fm.Normal()] * d if d > 1 else fm.Normal(), **options)
    else:
        estimate = fm.integrate(problem.f, 0, [1] * d if d > 1 else 1, **options)
    return estimate.value, estimate.stderr


def size_for(problem: Problem):
    return 2**24 if problem.dimension == 1 else 2**22


def compare(problem: Problem, n, fastmc=None):
    contenders = {
        "fastmc": fastmc or functools.partial(ours, problem, n),
        "Numba loop": functools.partial(numba_loop(problem), n),
        "NumPy": functools.partial(numpy_blocks(problem), n),
    }
    work = f"{problem.name}, d = {problem.dimension}"
    return contest(work, n, contenders, lambda r: abs(r[0] - problem.exact) < 5 * r[1])


def importance_sampling(n):
    # The peers get the weight worked out by hand; fastmc takes it from the two densities.
    problem = Problem(
        "P(Z > 3) from Normal(4, 1)",
        1,
        True,
        lambda z: math.exp(-8 - 4 * z) if z > -1 else 0.0,
        lambda z: np.exp(-8 - 4 * z) * (z > -1),
        special.ndtr(-3),
    )

    def fastmc():
        e = fm.expect(
            lambda z: z > 3,
            fm.Normal(),
            proposal=fm.Normal(4, 1),
            n=n,
            method="plain",
            rng=1,
            workers=1,
        )
        return e.value, e.stderr

    return compare(problem, n, fastmc)


def loops():
    contests = [importance_sampling(2**24), *(compare(p, size_for(p)) for p in LOOPS)]
    mean = verdict(geometric_mean(contests), 4)
    return f"{ratios(contests, 2, 'draw', compiling=True)}\n\nGeometric mean: {mean}."


def array_expressions():
    return ratios([compare(p, 2**21) for p in ARRAY_EXPRESSIONS], 2, "draw", compiling=True)


def short_runs():
    return ratios([importance_sampling(2**power) for power in (15, 17, 20)], 4, "draw")


def two_workers():
    rows = []
    for problem in LOOPS[0], LOOPS[2], LOOPS[-1]:
        n = 32 * size_for(problem)
        times = race({w: functools.partial(ours, problem, n, w) for w in (1, 2)}, ROUNDS)
        cells = [f"{seconds / n * 1e9:.2f}" for seconds in times.values()]
        work = f"{problem.name}, d = {problem.dimension}"
        rows.append([work, f"{n:,}", *cells, verdict(times[1] / times[2], 1.8)])
    return table(["Work", "Draws", "1 worker, ns", "2 workers, ns", "Ratio"], rows)
