import enum
import functools
import itertools
import math
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import types
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from unittest import mock

import distributed
import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import fastmc as fm
from fastmc.engine import remote, shipping
from tests.projects import import_project

SCALE = 1.0


def scaled(x):
    return SCALE * x


@numba.njit
def jitted(x):
    return SCALE * x


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, silence_logs=60, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture(params=["threads", "processes", "client"])
def executor(request):
    if request.param != "threads":
        yield request.getfixturevalue(request.param)
        return
    with ThreadPoolExecutor(2) as pool:
        yield pool


def bits(estimate):
    return np.hstack([np.ravel(estimate.value), np.ravel(estimate.stderr), estimate.n]).tolist()


def payoff(z, k):
    return max(z - k, 0.0)


CALLS = {
    "partial chunk": functools.partial(
        fm.integrate, lambda x: x * x, 0, 1, n=300_001, method="plain"
    ),
    "tolerance": functools.partial(fm.integrate, lambda x: math.exp(-x * x), 0, np.inf, rtol=1e-5),
    "vegas": functools.partial(
        fm.integrate, lambda x: math.exp(-50 * x @ x), 0, [1, 1], method="vegas"
    ),
    "grid": functools.partial(fm.integrate, lambda x: x**3, 0, 1, method="grid"),
    "over": functools.partial(
        fm.expect, payoff, fm.Normal(), over={"k": [0, 1]}, controls=[(lambda z: z, 0)], trace=True
    ),
    "proposal": functools.partial(
        fm.expect, lambda k: k > 9, fm.Poisson(3), proposal=fm.Poisson(9)
    ),
    "SciPy's": functools.partial(fm.expect, abs, stats.laplace(), n=50_000),
    "posterior": functools.partial(
        fm.expect, abs, fm.bayes.posterior(lambda m: -abs(m), fm.Normal())
    ),
    "simulate": functools.partial(fm.simulate, lambda rng: rng.gamma(2.0), n=100_000),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_bits_equal_the_local_runs(executor, name):
    local, away = CALLS[name](rng=1), CALLS[name](rng=1, executor=executor)
    assert bits(away) == bits(local)
    if local.trace:
        assert_array_equal(away.trace.mean, local.trace.mean)


def test_rejection_sampling(executor):
    run = functools.partial(
        fm.rejection_sample, lambda x: x * (1 - x), fm.Beta(1, 1.5), 60_000, rng=1
    )
    local, away = run(), run(executor=executor)
    assert_array_equal(away.values, local.values)
    assert away.log_evidence == local.log_evidence
    with pytest.raises(ValueError, match="too low"):
        run(executor=executor, bound=0.1)


@pytest.mark.parametrize("f", [scaled, jitted])
def test_a_changed_global_travels(executor, monkeypatch, f):
    for scale in 2.0, 4.0:
        monkeypatch.setitem(globals(), "SCALE", scale)
        estimate = fm.integrate(f, 0, 1, executor=executor, method="sobol", rng=1)
        assert abs(estimate.value - scale / 2) < 1e-6
    table = fm.sweep(scaled, {"x": [1, 2]}, executor=executor)
    assert table["value"].tolist() == [4, 8]


def test_a_module_that_differs_on_the_worker_is_an_error(processes, monkeypatch):
    import colorsys

    monkeypatch.setattr(colorsys, "ONE_THIRD", 0.5)
    with pytest.raises(ValueError, match="other values on a worker"):
        fm.integrate(
            lambda x: x * colorsys.ONE_THIRD, 0, 1, executor=processes, backend="python", n=99
        )


def test_errors_come_back(executor):
    class Fussy(Exception):
        pass

    class Awkward(Exception):
        def __init__(self, a, b):
            super().__init__(a + b)

    def run(rng, a):
        if a:
            raise Fussy("first") if a == 1 else Awkward("sec", "ond")
        return a

    with pytest.raises(fm.SweepError) as caught:
        fm.sweep(run, {"a": [0, 1, 2]}, executor=executor)
    (_, first), (_, second) = caught.value.failures
    assert (type(first), str(first), str(second)[-6:]) == (Fussy, "first", "second")
    with pytest.raises(ValueError, match=r"NaN at x = 0\.9999"):
        fm.integrate(lambda x: np.sqrt(0.9999 - x), 0, 1, method="plain", executor=executor, rng=1)


def test_a_sweep(executor, tmp_path):
    def run(rng, k):
        return fm.expect(payoff, fm.Normal(), args=(k,), n=2000, rng=rng)

    grid = {"k": [*np.linspace(0, 1, 60), 50]}
    with pytest.warns(fm.ConvergenceWarning, match="k=50"):
        away = fm.sweep(run, grid, rng=2, executor=executor, store=tmp_path / "runs.db")
    with pytest.warns(fm.ConvergenceWarning):
        assert away == fm.sweep(run, grid, rng=2)


class Kind(enum.Enum):
    CALL, PUT = 1, 2


def test_objects_in_the_grid_keep_their_classes(executor):
    grid = {"kind": list(Kind), "g": [lambda x: x, lambda x: -x]}
    table = fm.sweep(lambda kind, g: g(1 + (kind == Kind.CALL)), grid, executor=executor)
    assert table["value"].tolist() == [[2, -2], [1, -1]]


def wait_until(condition, timeout_seconds=30):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def count_deliveries(client):
    """Count fastmc's plugins on the scheduler and on all workers."""
    scheduler = client.cluster.scheduler
    on_workers = client.run(lambda dask_worker: [*dask_worker.plugins]).values()
    names = itertools.chain([*scheduler.plugins], [*scheduler.worker_plugins], *on_workers)
    return sum(name.startswith("fastmc") for name in names)


def compilations():
    from fastmc.engine import compiled

    return compiled._loop_and_address.cache_info().misses


def test_each_worker_compiles_once_and_keeps_no_large_args(client):
    count = types.FunctionType(compilations.__code__, {})
    before, data = client.run(count), np.arange(2e6)
    for _ in range(2):
        estimate = fm.integrate(
            lambda x, d: d[int(x)],
            0,
            2e6,
            args=(data,),
            method="plain",
            n=3e6,
            executor=client,
            rng=1,
        )
    assert abs(estimate.value - 2e6 * data.mean()) < 4 * estimate.stderr
    assert [after - before[worker] for worker, after in client.run(count).items()] == [1, 1]
    wait_until(lambda: not count_deliveries(client))


class Watching(Executor):
    def __init__(self, inner):
        self.inner, self.futures, self.most_in_flight, self.loads = inner, [], 0, 0

    def submit(self, task, token, content, *rest):
        self.futures.append(self.inner.submit(task, token, content, *rest))
        self.most_in_flight = max(self.most_in_flight, sum(not f.done() for f in self.futures))
        self.loads += content is not None
        return self.futures[-1]


def test_args_go_only_to_workers_that_lack_them_and_few_tasks_are_in_flight(processes, monkeypatch):
    monkeypatch.setattr(remote, "_SHORTEST_TASK", 0.0)
    monkeypatch.setattr(remote, "TASK_COST", 0.0)
    watching = Watching(processes)
    fm.sweep(
        lambda rng, d, i: d[i],
        {"i": range(300)},
        args=(np.ones(10**5),),
        executor=watching,
        workers=2,
    )
    assert len(watching.futures) >= 300
    assert watching.loads < 20
    assert watching.most_in_flight <= 4


def test_tasks_grow_with_the_cluster():
    class Instant(Executor):
        """Says that a draw takes a microsecond."""

        def __init__(self, threads):
            self._max_workers, self.seconds = threads, []

        def submit(self, task, token, content, first, end):
            self.seconds.append((end - first) * 1e-6)
            (future := Future()).set_result(shipping.Reply(None, self.seconds[-1]))
            return future

    for threads in 2, 1000:
        with remote.RemoteChunks(executor := Instant(threads), 1, print, [], None) as chunks:
            ends = [end for _, end in chunks.in_order(0, threads * 10**8, 10**6)]
        assert ends == sorted(ends)
        load = threads * remote.TASK_COST / np.median(executor.seconds[len(ends) // 2 :])
        assert load < 0.26
        assert max(executor.seconds) < 10


def kill_a_worker_once(client, begun):
    def kill():
        while not begun():
            time.sleep(0.01)
        os.kill(pids[0], signal.SIGKILL)

    pids = list(client.run(os.getpid).values())
    (killer := threading.Thread(target=kill, daemon=True)).start()
    return killer


def test_a_worker_dies_during_an_estimate(client, monkeypatch):
    data, done = np.ones(10**5), []
    run = functools.partial(
        fm.integrate, lambda x, d: x * d[0], 0, 1, args=(data,), n=3e9, method="plain", rng=3
    )
    local = run()
    monkeypatch.setattr("fastmc.engine.progress.Progress.update", lambda bar, n: done.append(n))
    killer = kill_a_worker_once(client, lambda: done and done[-1] > 10**8)
    away = run(executor=client)
    assert not killer.is_alive()
    assert bits(away) == bits(local)
    client.wait_for_workers(2, timeout=60)


def test_a_worker_dies_during_a_sweep(client, tmp_path):
    def run(rng, marker, i):
        if i == 20 and not os.path.exists(marker):
            open(marker, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return rng.random()

    marker = tmp_path / "killed"
    away = fm.sweep(run, {"i": range(50)}, args=(marker,), rng=4, executor=client)
    assert marker.exists()
    assert away == fm.sweep(run, {"i": range(50)}, args=(marker,), rng=4)
    client.wait_for_workers(2, timeout=60)


def test_the_command_finds_a_scheduler(client, tmp_path):
    from click.testing import CliRunner

    from fastmc.cli import main

    (model := tmp_path / "model.py").write_text("def f(x, k):\n    return x > k\n")
    words = [
        "sweep",
        f"{model}:f",
        "--dist",
        "Normal()",
        "--over",
        "k=0:1:4",
        "--seed",
        "1",
        "--json",
        "--no-progress",
    ]
    away = CliRunner().invoke(main, [*words, "--scheduler", client.scheduler.address])
    assert (away.exit_code, away.output) == (0, CliRunner().invoke(main, words).output)


def test_bad_executors(processes):
    with pytest.raises(TypeError, match="executor must be"):
        fm.integrate(abs, 0, 1, executor=4)
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be sent"):
        fm.sweep(lambda a: lock.locked(), {"a": [1]}, executor=processes)


CONFIG = """
    import functools, threading, numba
    RATE, LOCK = 1, threading.Lock()
    def get_rate(): return RATE
    @functools.cache
    def get_cached_rate(): return RATE
    @numba.njit
    def get_jitted_rate(): return RATE
    @numba.vectorize
    def multiply(a): return RATE * a
    class Law:
        def get_rate(self): return RATE
"""


@pytest.mark.parametrize(
    "expression",
    [
        "config.RATE",
        "config.get_rate()",
        "config.get_cached_rate()",
        "config.get_jitted_rate()",
        "config.multiply(1)",
        "config.Law().get_rate()",
    ],
)
@pytest.mark.parametrize("pool", ["processes", "client"])
def test_workers_see_the_callers_modules(request, tmp_path, pool, expression):
    files = {"config.py": CONFIG, "model.py": f"import config\ndef run(a): return a * {expression}"}
    executor = request.getfixturevalue(pool)
    with import_project(tmp_path, files) as model:
        for rate in 100, 7:
            model.config.RATE = rate
            table = fm.sweep(model.run, {"a": [1, 2]}, executor=executor)
            assert table["value"].tolist() == [rate, 2 * rate]


def test_a_rare_event_and_objects_in_args_see_them_too(processes, tmp_path):
    files = {"config.py": CONFIG, "model.py": "import config\ndef f(z): return z > config.RATE"}
    with import_project(tmp_path, files) as model:
        model.config.RATE = 3
        run = functools.partial(fm.expect, model.f, fm.Normal(), n=10**5, method="plain", rng=1)
        assert run(executor=processes) == run()
        law = model.config.Law()
        table = fm.sweep(lambda a, law: law.get_rate(), {"a": [1]}, args=[law], executor=processes)
        assert table["value"].tolist() == [3]


def test_a_point_can_assign_to_a_module(processes, tmp_path):
    source = "import config\ndef run(a):\n config.RATE = a\n return config.get_rate()"
    with import_project(tmp_path, {"config.py": CONFIG, "model.py": source}) as model:
        assert fm.sweep(model.run, {"a": [5, 6]}, executor=processes)["value"].tolist() == [5, 6]


@pytest.mark.parametrize(
    "source",
    [
        "def run(a):\n import config\n return a * config.get_rate()",
        "import config\ndef run(a):\n with config.LOCK: return a * config.get_rate()",
    ],
    ids=["local import", "unpicklable"],
)
def test_a_module_that_cannot_be_sent_is_checked_on_the_worker(tmp_path, source):
    with (
        import_project(tmp_path, {"config.py": CONFIG, "model.py": source}) as model,
        ProcessPoolExecutor(1) as pool,
    ):
        assert fm.sweep(model.run, {"a": [2]}, executor=pool)["value"].tolist() == [2]
        sys.modules["config"].RATE = 100
        with pytest.raises(ValueError, match=r"differ from the caller's in config\.RATE\."):
            fm.sweep(model.run, {"a": [2]}, executor=pool)


def test_a_worker_that_stops_responding_does_not_cost_the_result(client):
    def run(a, data, pids):
        (idle,) = set(pids) - {os.getpid()}
        os.kill(idle, signal.SIGSTOP)
        return a * data[0]

    pids = [*client.run(os.getpid).values()]
    try:
        table = fm.sweep(run, {"a": [3]}, args=(np.ones(10**5), pids), executor=client)
        assert not [name for name in client.cluster.scheduler.worker_plugins if "fastmc" in name]
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)
    assert table["value"].tolist() == [3]
    wait_until(lambda: not count_deliveries(client))


def test_an_error_in_the_clean_up_does_not_cost_the_result(client):
    with distributed.Client(client.scheduler.address, set_as_default=False) as other:
        other.log_event = mock.Mock(side_effect=distributed.comm.CommClosedError)
        table = fm.sweep(lambda a, d: a * d[0], {"a": [3]}, args=[np.ones(10**5)], executor=other)
        assert (table["value"].tolist(), other.log_event.called) == ([3], True)
    wait_until(lambda: not count_deliveries(client))


def test_the_data_of_a_killed_client_is_released(client):
    code = f"""if True:
        import time, distributed, numpy, fastmc
        client = distributed.Client({client.scheduler.address!r})
        grid, args = dict(a=range(10_000)), [numpy.ones(10**5)]
        fastmc.sweep(lambda a, d: time.sleep(0.1) or 0, grid, args=args, executor=client)
    """
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        try:
            wait_until(lambda: count_deliveries(client) == 4)
        finally:
            process.kill()
    wait_until(lambda: not count_deliveries(client))
