"""The peers on Genz's families. The peer process imports this, so it cannot import fastmc."""

import contextlib
import functools
import itertools
import math
import time
import warnings

import numpy as np
from scipy import stats
from scipy.stats import qmc

from .genz_families import FAMILIES, create_instance

#: A peer is stopped after so long, or after so many points. Its time is then a lower bound.
TIMEOUT_SECONDS, MAX_POINTS = 3.0, 2**23


def _limited(f):
    deadline = time.perf_counter() + TIMEOUT_SECONDS

    def limited(x):
        if time.perf_counter() > deadline:
            raise TimeoutError
        return f(x.reshape(-1, x.shape[-1])).reshape(x.shape[:-1])

    return limited


def by_scipy(f, dimension, atol, seed):
    """Eight scrambles, as in `qmc_quad`, doubled in blocks that fit the cache."""
    engines = [qmc.Sobol(dimension, seed=8 * seed + i) for i in range(8)]
    sums, n = np.zeros(8), 0
    while n == 0 or stats.t.isf(0.025, 7) * sums.std(ddof=1) / n / math.sqrt(8) > atol:
        more = max(n, 1024)
        block = min(more, 2**15 // dimension)
        sums += [
            sum(f(engine.random(block)).sum() for _ in range(more // block)) for engine in engines
        ]
        n += more
    return sums.mean() / n


def by_vegas(f, dimension, atol, seed):
    import gvar
    import vegas

    gvar.ranseed(seed)
    integrator, batched = vegas.Integrator(dimension * [[0, 1]]), vegas.lbatchintegrand(f)
    integrator(batched, nitn=5, neval=4000)
    for doublings in itertools.count():
        result = integrator(batched, nitn=2, neval=min(8000 << doublings, MAX_POINTS))
        if 1.96 * result.sdev <= atol:
            return result.mean


def _by_qmcpy(rule, sequence, **options):
    def integrate(f, dimension, atol, seed):
        import qmcpy

        points = getattr(qmcpy, sequence)(dimension, seed=seed, **options)
        integrand = qmcpy.CustomFun(qmcpy.Uniform(points), f)
        limit = int(min(MAX_POINTS * 2 // dimension, points.n_limit))  # it holds them all
        with warnings.catch_warnings(record=True, action="always") as caught:
            value, _ = getattr(qmcpy, rule)(integrand, abs_tol=atol, n_limit=limit).integrate()
        if any("MaxSamples" in warning.category.__name__ for warning in caught):
            raise TimeoutError
        return float(value)

    return integrate


PEERS = {
    "SciPy": [by_scipy],
    "vegas": [by_vegas],
    "qmcpy": [
        _by_qmcpy("CubQMCNetG", "DigitalNetB2"),
        _by_qmcpy("CubQMCLatticeG", "Lattice"),
        _by_qmcpy("CubQMCRepStudentT", "DigitalNetB2", replications=8),
    ],
}


def measure_seconds(run, exact, atol):
    """The best of a few runs; infinite if the contender gives up or is off by three tolerances."""
    best, spent = math.inf, 0.0
    for _ in range(5):
        began = time.perf_counter()
        with contextlib.suppress(TimeoutError):
            if abs(run() - exact) <= 3 * atol:
                best = min(best, time.perf_counter() - began)
        spent += time.perf_counter() - began
        if spent > 0.3:
            break
    return best


def time_peer(name, family, dimension, seed):
    """Return the seconds that the peer's fastest rule takes to reach the tolerance."""
    parameters, exact, atol = create_instance(family, dimension, seed)
    _, on_rows, _ = FAMILIES[family]

    def run_rule(integrate):
        return integrate(_limited(lambda x: on_rows(x, *parameters)), dimension, atol, seed)

    return min(
        measure_seconds(functools.partial(run_rule, rule), exact, atol) for rule in PEERS[name]
    )
