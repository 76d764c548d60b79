"""Sweeps: on shared draws, point by point, and on a Dask cluster."""

import contextlib
import functools
import math
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import stats

import fastmc as fm
from fastmc.bench.case import numpy_rng
from fastmc.bench.timing import race
from fastmc.engine import remote

from .contest import contest, geometric_mean, ratios, table, verdict

VALUES, DRAWS, NUMPY_BLOCK = np.linspace(0.1, 2, 1000), 2**20, 2**14


def _numpy_sweep(prepare, terms):
    """What does not depend on the parameter is worked out once for each block."""
    rng, sums, y = numpy_rng(), np.zeros((len(VALUES), 2)), np.empty(NUMPY_BLOCK)
    for _ in range(DRAWS // NUMPY_BLOCK):
        shared = prepare(rng.standard_normal(NUMPY_BLOCK))
        for row, k in zip(sums, VALUES.tolist(), strict=True):
            terms(shared, k, y)
            row += y.sum(), y @ y
    mean, squares = sums.T / DRAWS
    return mean, np.sqrt((squares - mean**2) / DRAWS)


def _our_sweep(f):
    over = {"k": VALUES}
    estimate = fm.expect(f, fm.Normal(), over=over, n=DRAWS, method="plain", rng=1, workers=1)
    return estimate.value, estimate.stderr


def _call(z, k, y):
    np.maximum(np.subtract(z, k, out=y), 0, out=y)


def _option(z, k, y):
    np.exp(np.subtract(np.multiply(z, k, out=y), k * k / 2, out=y), out=y)
    np.maximum(np.subtract(y, 1, out=y), 0, out=y)


def over():
    k, normal = VALUES, stats.norm
    cases = {
        "`max(z - k, 0)`": (
            lambda z, k: max(z - k, 0.0),
            np.asarray,
            _call,
            normal.pdf(k) - k * normal.sf(k),
        ),
        "`max(exp(k*z - k*k/2) - 1, 0)`": (
            lambda z, k: max(math.exp(k * z - k * k / 2) - 1, 0.0),
            np.asarray,
            _option,
            2 * normal.cdf(k / 2) - 1,
        ),
        "`exp(-k*z*z)`": (
            lambda z, k: math.exp(-k * z * z),
            np.square,
            lambda squares, k, y: np.exp(np.multiply(squares, -k, out=y), out=y),
            (1 + 2 * k) ** -0.5,
        ),
        "`cos(k*z)`": (
            lambda z, k: math.cos(k * z),
            np.asarray,
            lambda z, k, y: np.cos(np.multiply(z, k, out=y), out=y),
            np.exp(-k * k / 2),
        ),
    }
    contests = [
        contest(
            name,
            len(VALUES) * DRAWS,
            {
                "fastmc": functools.partial(_our_sweep, f),
                "NumPy": functools.partial(_numpy_sweep, *peer),
            },
            lambda result, exact=exact: (abs(result[0] - exact) < 5 * result[1]).all(),
        )
        for name, (f, *peer, exact) in cases.items()
    ]
    mean = verdict(geometric_mean(contests), 5)
    return f"{ratios(contests, 5, 'evaluation')}\n\nGeometric mean: {mean}."


def _busy(rng, i, seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass
    return rng.random()


def _stored_sweep(points, seconds):
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "runs.db")
        fm.sweep(
            _busy, {"i": range(points)}, args=(seconds,), store=store, workers=1, progress=False
        )


def sweep_overhead():
    rows = []
    for points, seconds in (300, 0.01), (1000, 0), (10_000, 0), (100_000, 0):
        (taken,) = race({"": functools.partial(_stored_sweep, points, seconds)}, 3).values()
        added = taken / points - seconds
        share = f"{added / 0.01:.1%}"
        rows.append(
            [f"{points:,} of {seconds * 1e3:g} ms", f"{taken:.2f}", f"{added * 1e6:.0f}", share]
        )
    return table(["Points", "Time, s", "Added to a point, µs", "Share of 10 ms"], rows)


@contextlib.contextmanager
def _cluster(workers):
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=workers, threads_per_worker=1, dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def dask_workers():
    draws = 6 * 10**9
    run = functools.partial(
        fm.expect, lambda z: math.cos(z), fm.Normal(), n=draws, method="plain", rng=1, workers=1
    )
    with _cluster(1) as one, _cluster(2) as two:
        runs = {"none": run} | {
            name: functools.partial(run, executor=client)
            for name, client in [("1", one), ("2", two)]
        }
        assert len({each().value for each in runs.values()}) == 1
        times = race(runs, 3)
    rows = [[name, f"{seconds:.2f}", ""] for name, seconds in times.items()]
    rows[-1][-1] = verdict(times["1"] / times["2"], 1.7)
    return table(["Dask workers", f"{draws:,} draws, s", "Against one"], rows)


def dask_task():
    """A `LocalCluster` has its scheduler in this process, whose CPU time so counts both."""
    tasks = 3000
    with _cluster(2) as client, remote.Remote(client, 1, abs, [], None) as cluster:
        for count in 10, tasks:
            began = time.process_time()
            for _ in range(count):
                cluster.submit(0)
                if not cluster.has_room:
                    cluster.next_done()
        cost = (time.process_time() - began) / tasks
    rows = [[f"{cost * 1e3:.1f}", f"{cost * 1000:.1f}", f"{remote.task_seconds(1000):.0f}"]]
    header = [
        "Scheduler and client, ms a task",
        "Shortest task for 1,000 workers, s",
        "Task that fastmc aims for, s",
    ]
    return table(header, rows)
