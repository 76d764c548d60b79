"""Same bits, Ctrl-C, constant memory, and being a good guest."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastmc as fm
from fastmc.engine import workers as scheduling


def estimate(workers=None, rng=1):
    return fm.expect(
        lambda x: (np.exp(x[0]) * x[1], x[0] > 2),
        [fm.Normal(), fm.Gamma(0.7, rate=2)],
        proposal=[fm.Normal(1, 1.2), fm.Gamma(0.7, rate=1)],
        n=1_234_567,
        trace=True,
        rng=rng,
        workers=workers,
    )


def bits(workers=None):
    samples = fm.rejection_sample(lambda x: x**6, fm.Beta(3, 1), 400_001, rng=1, workers=workers)
    draws = fm.Gamma(2, rate=1).sample(700_001, rng=1, workers=workers)
    e = estimate(workers)
    parts = (
        e.value,
        e.stderr,
        e.ess,
        e.pareto_k,
        e.trace.mean,
        e.trace.stderr,
        samples.values,
        draws,
    )
    return [part.tobytes() for part in parts], samples.acceptance_rate, samples.log_evidence


def test_one_seed_gives_the_same_bits_for_any_workers():
    assert bits(1) == bits(2) == bits(7)


def test_the_size_of_tasks_affects_no_result(monkeypatch):
    usual = bits(2)
    monkeypatch.setattr(scheduling, "_TASK_SECONDS", 1e-9)
    assert bits(2) == usual


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(bits, [1, 2, 2, 3])) == [bits()] * 4


def test_a_fork_after_a_threaded_run(python):
    code = """
        import multiprocessing, fastmc as fm
        def value(seed):
            return fm.integrate(lambda x: x, 0, 1, n=2e7, rng=seed, workers=2).value
        here = value(1)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(value, [1, 1]) == [here, here])
    """
    assert python(code) == "True"


def test_a_fork_while_another_thread_compiles(python):
    code = """
        import multiprocessing, threading, time, fastmc as fm
        def run(k):
            held = (k,)  # which is compiled in
            return fm.integrate(lambda x: held[0], 0, 1, n=10).value
        run(1.0)
        busy = threading.Thread(target=lambda: [run(k) for k in range(2, 12)])
        busy.start()
        time.sleep(0.1)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(run, (0.5,)).get(timeout=60))
    """
    assert python(code) == "0.5"


def test_a_spawned_process():
    call = np.sin, fm.Normal(1, 2)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(fm.expect, call, {"rng": 1}) == fm.expect(*call, rng=1)


def test_kinds_of_rng():
    def value(rng):
        return fm.integrate(lambda x: x, 0, 1, n=100, rng=rng)

    assert value(5).value == value(np.int8(5)).value == value(np.random.SeedSequence(5)).value
    generator = np.random.default_rng(5)
    assert value(generator).value == value(np.random.default_rng(5)).value != value(generator).value
    assert value(None).value != value(None).value
    for rng in None, generator, np.random.SeedSequence(5).spawn(2)[1]:
        first = pickle.loads(pickle.dumps(value(rng)))
        assert value(first.seed).value == first.value


def test_no_global_state_changes(python):
    code = """
        import numba, numpy as np, warnings, fastmc as fm
        def state():
            settings = {k: v for k, v in vars(numba.config).items() if k.isupper()}
            return repr((np.geterr(), np.random.get_state(), settings))
        np.seterr(all="raise")
        warnings.simplefilter("error")
        before = state()
        for backend in "numba", "numpy", "python":
            options = dict(rng=1, backend=backend)
            fm.expect(lambda z: z > 30, fm.Normal(), proposal=fm.Normal(30, 1), n=5000, **options)
            fm.expect(lambda z: z > 3, fm.Normal(), proposal=3 + fm.Exponential(), n=500, **options)
            fm.rejection_sample(lambda x: np.exp(-x**4), fm.Normal(), 100, **options)
        fm.catalan_sum([0, 700], 1000), fm.catalan_sum(0, 1000, 10**5), fm.Welford([1e-200, 0]).var
        print(state() == before)
    """
    assert python(code) == "True"


def test_it_works_with_numba_switched_off(python):
    code = """
        import fastmc as fm
        e = fm.expect(lambda x: x, fm.Beta(2, 3), proposal=fm.Uniform(), n=2000, rng=1)
        s = fm.rejection_sample(lambda x: x, fm.Uniform(), 5, rng=1)
        print(e, e.backend, len(s), fm.Welford([1, 3]).var, fm.catalan_sum(0, 2, 1).mean)
    """
    compiled = fm.expect(lambda x: x, fm.Beta(2, 3), proposal=fm.Uniform(), n=2000, rng=1)
    assert python(code, NUMBA_DISABLE_JIT="1") == f"{compiled} python 5 2.0 0.25"


@pytest.mark.parametrize(("method", "most"), [("plain", 5e6), ("sobol", 5e6), ("auto", 3e7)])
def test_memory_does_not_grow_with_the_draws(method, most):
    fm.integrate(lambda x: x, 0, 1, method=method)
    tracemalloc.start()
    fm.integrate(lambda x: x, 0, 1, n=2e9, method=method, trace=True, workers=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < most


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize(
    "call",
    [
        "fm.integrate(slow, 0, 1, n=n, args=(1,), workers=1)",
        "fm.integrate(slow, 0, 1, n=n, args=(20_000,), workers=2)",
        "fm.catalan_sum(6, 10, terms=n)",
    ],
)
def test_ctrl_c_stops_a_run_that_would_take_hours(call):
    code = f"""if True:
        import math, signal, threading, fastmc as fm
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def slow(x, steps):
            for _ in range(steps):
                x = math.sqrt(x + 1)
            return x
        try:
            for n in 100, 1e12:
                {call}
                print("warm", flush=True)
        except KeyboardInterrupt:
            print("stopped with threads:", threading.active_count())
    """
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "warm\n"
            time.sleep(1)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "stopped with threads: 1\n"
        finally:
            child.kill()


def test_steps_between_looks_at_ctrl_c_follow_the_speed(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(scheduling.time, "perf_counter", lambda: clock[0])
    for seconds_a_draw, longest in (1e-9, 0.05), (1e-5, 0.05), (1e-2, 1024e-2):
        for first, end in scheduling.Scheduler(1).steps(0, int(100 / seconds_a_draw)):
            clock[0] += (end - first) * seconds_a_draw
            assert (end - first) * seconds_a_draw <= longest


def test_progress_goes_to_standard_error_and_only_where_wanted(capsys):
    fm.integrate(lambda x: x, 0, 1, n=1e6)
    assert capsys.readouterr() == ("", "")
    fm.integrate(lambda x: x, 0, 1, n=1e6, progress=True)
    out, err = capsys.readouterr()
    assert (out, "100%" in err) == ("", True)


def test_import_and_help_load_nothing_heavy(python):
    code = """
        import sys, fastmc.cli
        fastmc.cli.main(["integrate", "--help"], standalone_mode=False)
        print({"numpy", "numba", "scipy", "rich"} & set(sys.modules))
    """
    assert python(code).endswith("set()")


def test_every_public_name_exists():
    assert [getattr(fm, name).__name__.split(".")[-1] for name in fm.__all__] == fm.__all__
