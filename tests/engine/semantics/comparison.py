"""Compares a function's compiled form with the interpreter's, draw by draw."""

import collections
import math
import warnings

import numpy as np

from fastmc.engine import loops
from fastmc.engine.compiled import CannotCompile, CompiledFunction
from fastmc.engine.draw_by_draw import DrawByDraw
from fastmc.engine.simulated import Simulated
from fastmc.kernels.sources import KEY_ROWS

GLOBALS = {
    "np": np,
    "math": math,
    "FLOATS": np.array([0.5, -2.0, 3.25, 0.0]),
    "INTEGERS": np.array([3, -1, 0, 2]),
    "BYTES": np.array([200, 3, 0, 100], np.uint8),
    "SHORTS": np.array([30000, -7, 0, 2], np.int16),
    "UNSIGNED": np.array([5, 2**63 + 9, 0, 2], np.uint64),
    "FLAGS": np.array([True, False, True, True]),
    "MATRIX": np.array([[2.0, 0.5, 0.0, 1.0], [0.5, 3.0, 1.0, 0.0]]),
    "LIST": [1.5, 2.0, -1.0, 4.0],
    "COUNTS": [1, 0, 3, 2],
}


def define_function(source):
    namespace = GLOBALS | {"__name__": "generated"}
    exec(source, namespace)
    return namespace["f"]


def evaluate_or_none(function, point):
    """None stands for any error."""
    try:
        return function.at(point[:, None])[:, 0]
    except Exception:
        return None


def create_pair(f, points, is_simulation):
    """Return the interpreted and the compiled function, or None if every draw raises."""
    for point in points.T:
        try:
            if is_simulation:
                plain = Simulated(f, (), point[:, None], "numba", None)
            else:
                plain = DrawByDraw(f, (), (len(point),), point)
        except Exception:
            continue
        loop = loops.over_simulations if is_simulation else loops.over_draws
        return plain, CompiledFunction(f, (), plain, loop)
    return None


def compare_backends(source, points, is_simulation=False):
    """Assert agreement on each column of `points`. Return how many draws had each outcome.

    No comparison on the first draws stands between the compiler and this one.
    """
    outcomes = collections.Counter()
    with warnings.catch_warnings(action="ignore"):
        try:
            pair = create_pair(define_function(source), points, is_simulation)
        except CannotCompile as error:
            return collections.Counter([f"rejected: {error}"])
        for point in points.T if pair else ():
            plain, compiled = pair
            compiled.interpreter.has_run = False
            expected, actual = evaluate_or_none(plain, point), evaluate_or_none(compiled, point)
            message = f"{source}\nat {point.tolist()}: Python {expected}, compiled {actual}"
            assert (expected is None) == (actual is None), message
            if expected is not None:
                assert np.allclose(actual, expected, 1e-9, 1e-12, equal_nan=True), message
            outcomes["trapped" if compiled.interpreter.has_run else "compiled"] += 1
    return outcomes


def create_keys(count):
    """Return the keys of `count` streams, for a simulation."""
    return np.random.default_rng(1).random((KEY_ROWS, count))
