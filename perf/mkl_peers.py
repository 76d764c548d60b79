"""Contenders on `mkl_random`. The peer process imports this, so it cannot import fastmc."""

import functools
import math

from .problems import LOOPS

_BLOCK_SIZE = 8192


def _create_state():
    import mkl_random

    return mkl_random.MKLRandomState(1, brng="SFMT19937")


def create_sampler(distribution, parameters, n, method):
    """`method` is MKL's algorithm, or None where it has only one."""
    options = {"method": method} if method else {}
    return functools.partial(getattr(_create_state(), distribution), *parameters, size=n, **options)


def create_estimator(problem_name, n):
    """Return a function that gives the mean and its standard error from `n` draws."""
    (problem,) = (each for each in LOOPS if each.name == problem_name)
    shape = _BLOCK_SIZE if problem.dimension == 1 else (problem.dimension, _BLOCK_SIZE)

    def estimate_mean():
        state, total, total_squares = _create_state(), 0.0, 0.0
        normal = functools.partial(state.standard_normal, method="ICDF")
        draw = normal if problem.normal else state.random_sample
        for _ in range(n // _BLOCK_SIZE):
            y = problem.on_blocks(draw(shape), *problem.args)
            total, total_squares = total + y.sum(), total_squares + y @ y
        return total / n, math.sqrt((total_squares / n - (total / n) ** 2) / n)

    return estimate_mean
