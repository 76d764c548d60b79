"""The promises that every public call keeps."""

import ast
import copy
import gc
import itertools
import json
import math
import multiprocessing
import os
import re
import shutil
import signal
import sys
import threading
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmc as fm
from fastmc.kernels import disk_cache
from tests import public_calls
from tests.public_calls import CALLS, digest

ROOT = Path(__file__).parent.parent
PRINT_DIGESTS = (
    "import json; from tests import public_calls; print(json.dumps(public_calls.digests()))"
)

every_call = pytest.mark.parametrize("name", CALLS)


@pytest.fixture(scope="module")
def expected():
    return public_calls.digests()


def test_no_public_call_is_left_out():
    public = {getattr(module, name) for module in (fm, fm.bayes) for name in module.__all__}
    functions = {f for f in public if type(f) is type(digest)} - {fm.bayes.flat}
    assert functions <= {call.function for call in CALLS.values()}


@every_call
def test_the_same_bits_for_any_workers_from_several_threads(name):
    with ThreadPoolExecutor(4) as pool:
        digests = set(pool.map(lambda workers: digest(name, workers=workers), [1, 2, 3, None]))
    assert len(digests) == 1


@pytest.mark.parametrize(
    "start", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_in_a_child_process(expected, python, start):
    code = f"""
        import json, multiprocessing
        from tests import public_calls
        public_calls.digest("sweep", workers=2)
        with multiprocessing.get_context({start!r}).Pool(1) as pool:
            print(json.dumps(pool.apply(public_calls.digests)))
    """
    assert json.loads(python(code, cwd=ROOT)) == expected


def test_in_a_jupyter_kernel(expected):
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel(cwd=str(ROOT))
    shown = {
        "digests": "public_calls.digests()",
        "summary": "fm.Normal().summary()",
        "table": "table",
    }
    cell = """if True:
        import fastmc as fm
        from tests import public_calls
        table = fm.sweep(lambda a: a, {"a": [1]}, progress=True)
    """
    try:
        reply = client.execute_interactive(
            cell, user_expressions=shown, timeout=600, output_hook=id
        )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    results = {name: each["data"] for name, each in reply["content"]["user_expressions"].items()}
    assert ast.literal_eval(results["digests"]["text/plain"]) == expected
    assert "95% interval" in results["summary"]["text/plain"]
    assert "<table" in results["table"]["text/html"]


def cached_entries():
    """Those that this process uses. Other tests may be adding to them."""
    return sorted(path for path in disk_cache.get_cache_directory().iterdir() if path.is_file())


def test_two_processes_that_fill_a_new_cache_beside_an_outdated_one(expected, python, tmp_path):
    outdated, entries = tmp_path / f"kernels-{0:016x}", cached_entries()
    outdated.mkdir()
    for entry, other in itertools.pairwise(entries):  # sound entries, but of the wrong kernels
        shutil.copy(other, outdated / entry.name)
    with ThreadPoolExecutor(2) as pool:
        runs = [
            pool.submit(python, PRINT_DIGESTS, cwd=ROOT, FASTMC_CACHE_DIR=str(tmp_path))
            for _ in range(2)
        ]
    assert [json.loads(run.result()) for run in runs] == [expected] * 2


def test_with_a_damaged_cache_where_nothing_can_be_written(expected, python, tmp_path):
    """A hook refuses the writes, since permissions do not bind root."""
    code = f"""
        import os, sys
        def refuse_writes(event, details):
            if event == "os.mkdir" or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
                if details[0] != os.devnull:
                    raise PermissionError("read-only file system")
        sys.addaudithook(refuse_writes)
        from fastmc.kernels import disk_cache
        disk_cache.on_miss.append(lambda: print("compiling"))
        {PRINT_DIGESTS}
    """
    folder = tmp_path / disk_cache.get_cache_directory().name
    folder.mkdir()
    entries = [Path(shutil.copy(entry, folder)) for entry in cached_entries()]
    for i, entry in enumerate(entries[::5]):  # all of them would take long to compile
        data = entry.read_bytes()
        entry.write_bytes([b"", data[: len(data) // 2], data[:-100] + bytes(100)][i % 3])
    *misses, digests = python(code, cwd=ROOT, FASTMC_CACHE_DIR=str(tmp_path)).splitlines()
    assert misses
    assert json.loads(digests) == expected


def test_with_numba_switched_off(python):
    code = """
        import json
        from tests.public_calls import CALLS
        print(json.dumps({name: call().tolist() for name, call in CALLS.items()}))
    """
    for name, figures in json.loads(python(code, cwd=ROOT, NUMBA_DISABLE_JIT="1")).items():
        is_chain = name in ("mcmc", "nuts", "smc")  # whose means and sds have errors under 0.06
        np.testing.assert_allclose(
            figures, CALLS[name](), 1e-7, 0.25 if is_chain else 0, err_msg=name
        )


@every_call
def test_no_input_and_no_global_state_changes(name):
    def state():
        return repr((np.geterr(), np.random.get_state(), warnings.filters, dict(os.environ)))  # noqa: NPY002

    CALLS[name]()  # libraries add their filters when they are imported
    given = {
        key: copy.copy(value)
        for key, value in CALLS[name].keywords.items()
        if isinstance(value, np.ndarray | list | dict)
    }
    with np.errstate(all="raise"):
        before = state()
        CALLS[name](**given)
        assert state() == before
    for key, value in given.items():
        np.testing.assert_equal(value, CALLS[name].keywords[key])


def memory_held():
    """Leaves out Python's cache of attributes, which holds up to 4,096 names that Numba makes."""
    gc.collect()
    sys._clear_internal_caches()
    return tracemalloc.get_traced_memory()[0]


@every_call
def test_repeated_calls_hold_no_memory(name):
    calls = 300 if name in ("expect", "simulate", "Welford") else 10
    CALLS[name]()
    tracemalloc.start()
    try:
        held = []
        for _ in range(2):
            for seed in range(calls):
                with warnings.catch_warnings(action="ignore"):
                    CALLS[name](rng=seed)
            held.append(memory_held())
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 10_000


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize("name", [name for name, call in CALLS.items() if call.endless])
def test_ctrl_c_stops_it(name, interruptible):
    CALLS[name]()
    timer = threading.Timer(1, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT])
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            CALLS[name](**CALLS[name].endless)
    finally:
        timer.cancel()


HUGE = 1e300
ODD = [
    None,
    True,
    "3",
    b"",
    -1,
    0,
    0.5,
    1e-320,
    -1e300,
    HUGE,
    10**400,
    math.nan,
    math.inf,
    -math.inf,
    1j,
    {},
    abs,
    fm.Poisson(1),
    fm.Normal,
]
ATOMS = st.sampled_from(ODD)
JUNK = (
    ATOMS
    | st.lists(ATOMS, max_size=3)
    | st.lists(st.lists(ATOMS, max_size=2), max_size=2)
    | st.sampled_from([np.empty(0), np.ones((6, 2)), np.ones((1, 1, 1, 1)), np.ma.masked_all(6)])
)

#: For these, NaN goes through as in NumPy.
LIKE_NUMPY = "Welford", "cumulative_mean", "trace"


@every_call
@settings(max_examples=150)
@given(data=st.data())
def test_any_argument_gives_an_answer_or_a_clear_error(name, data):
    call = CALLS[name]
    shared = [
        key for key in ("rng", "workers", "backend", "args", "executor", "rtol") if call.takes(key)
    ]
    key = data.draw(st.sampled_from([*dict.fromkeys([*call.keywords, *shared])]))
    value = data.draw(JUNK)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            figures, message = call(**{key: value}), None
        except (ValueError, TypeError, fm.SweepError) as error:
            message = str(error)
    if message is None:
        assert name in LIKE_NUMPY or not np.isnan(figures).any()
    elif not callable(value) and key not in ("args", "over"):  # else Python's own error is clear
        # Where two arguments do not fit together, either may be named. A model has `rate` or `p`.
        assert re.search(
            rf"\b({'|'.join([key, *call.keywords, 'data', 'rate', 'p', 'function'])})\b", message
        )


def test_more_draws_than_memory_holds_are_refused():
    for call in CALLS["sample"], CALLS["rejection_sample"], CALLS["predictive"], CALLS["smc"]:
        with pytest.raises(ValueError, match=r"^n "):
            call(n=1e11)
