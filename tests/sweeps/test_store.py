import contextlib
import functools
import math
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastmc as fm

FIRST_FORMAT = Path(__file__).with_name("store_1.sql")

SCRIPT = """
import os, resource, signal, sys, time
import fastmc as fm

def run(rng, i):
    if str(i) == os.environ.get("KILL_AT"):
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(float(os.environ.get("PAUSE", 0)))
    print(i, flush=True)
    return {"value": rng.normal(), "padding": rng.random(20), "tag": len({"a", "b", "c"})}

if limit := int(os.environ.get("DISK", 0)):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
fm.sweep(run, {"i": range(60)}, store=sys.argv[1], workers=1)
"""


@pytest.fixture
def store(tmp_path):
    return tmp_path / "runs.db"


def launch(store, monkeypatch, **environment):
    with monkeypatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, str(value))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", SCRIPT, store], **pipes)


def points_run(process):
    return [*map(int, process.communicate()[0].split())]


def is_as_if_uninterrupted(store):
    stored = fm.Sweep.load(store)
    fresh = fm.sweep(lambda rng, i: rng.normal(), {"i": range(60)}, rng=stored.seed)
    return np.array_equal(stored["value"][stored["i"].argsort()], fresh["value"])


def test_a_killed_sweep_goes_on_where_it_stopped(store, monkeypatch):
    assert points_run(launch(store, monkeypatch, KILL_AT=25)) == [*range(25)]
    assert points_run(launch(store, monkeypatch)) == [*range(25, 60)]
    assert is_as_if_uninterrupted(store)
    assert [path.name for path in store.parent.iterdir()] == ["runs.db"]


def test_a_full_disk_loses_only_the_last_point(store, monkeypatch):
    printed, error = launch(store, monkeypatch, DISK=200_000).communicate()
    assert "the points in it are kept" in error
    last = int(printed.split()[-1])
    assert last > 5
    assert points_run(launch(store, monkeypatch)) == [*range(last, 60)]
    assert is_as_if_uninterrupted(store)


def test_two_processes_on_one_store(store, monkeypatch):
    processes = [launch(store, monkeypatch, PAUSE=0.01) for _ in range(2)]
    assert [(p.communicate()[1], p.returncode) for p in processes] == [("", 0)] * 2
    assert is_as_if_uninterrupted(store)


def announcing(rng, a, factor=1):
    print(a)
    if a < 0:
        raise KeyboardInterrupt
    return {"value": factor * rng.random(), "odd": [math.nan, math.inf, -0.0], "whole": 2**60 + 1}


@pytest.mark.parametrize("workers", [1, 2])
def test_a_grown_grid_runs_only_the_new_points(store, capsys, workers):
    first = fm.sweep(announcing, {"a": [1, 2]}, store=store, workers=workers)
    with pytest.raises(KeyboardInterrupt):
        fm.sweep(announcing, {"a": [1, -1, -2]}, store=store, workers=workers)
    capsys.readouterr()
    grown = fm.sweep(announcing, {"a": [2.0, 3, 1]}, store=store, workers=workers)
    assert capsys.readouterr().out == "3\n"
    assert grown == fm.sweep(announcing, {"a": [2.0, 3, 1]}, rng=first.seed)
    assert grown["whole"][0] == 2**60 + 1


def test_failed_points_are_tried_again_and_warnings_are_kept(store, monkeypatch):
    def run(rng, k):
        import os

        assert str(k) != os.environ.get("BROKEN")
        return fm.expect(lambda z, k: z > k, fm.Normal(), args=(k,), n=1000, rng=rng)

    monkeypatch.setenv("BROKEN", "0")
    with pytest.raises(fm.SweepError):
        fm.sweep(run, {"k": [0, 9]}, store=store, rng=1)
    monkeypatch.setenv("BROKEN", "9")
    with pytest.warns(fm.ConvergenceWarning, match="k=9"):
        assert fm.sweep(run, {"k": [0, 9]}, store=store)["converged"].tolist() == [True, False]


def module(source):
    namespace = {"__name__": "model", "np": np, "functools": functools, "numba": numba}
    exec(source, namespace)
    return namespace["run"]


MODEL = """
DATA, UNUSED = np.arange(3.0), 1
class Law:
    def of(self, a): return a + 1
@functools.cache
def cached(a): return 2 * a
@numba.njit
def jitted(a): return 3 * a
def made(scale):
    def run(rng, a, offset=0):
        "Words."
        return scale * DATA.sum() + Law().of(a) + cached(a) + offset + 0 * bool(jitted)
    return run
run = made(5)
"""


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("+ offset", "- offset", "the function has"),
        ("arange(3.0)", "arange(4.0)", "DATA has"),
        ("a + 1", "a + 2", "Law has"),
        ("2 * a", "4 * a", "cached has"),
        ("3 * a", "4 * a", "jitted has"),
        ("made(5)", "made(6)", "scale in the function has"),
        ("offset=0", "offset=1", "offset in the function has"),
    ],
)
def test_another_function_is_refused_with_the_reason(store, old, new, reason):
    fm.sweep(module(MODEL), {"a": [1]}, store=store)
    before = store.read_bytes()
    with pytest.raises(ValueError, match=reason):
        fm.sweep(module(MODEL.replace(old, new)), {"a": [1, 2]}, store=store)
    assert store.read_bytes() == before


def test_what_the_points_change_does_not_count_but_an_edit_does(store):
    memo = {}

    def run(a):
        return memo.setdefault(a, 2 * a)

    for values in [1], [1, 2], [3]:
        assert fm.sweep(run, {"a": values}, store=store)["value"].tolist() == [
            2 * a for a in values
        ]
    memo[1] = 7
    with pytest.raises(ValueError, match="memo in the function has"):
        fm.sweep(run, {"a": [1]}, store=store)


def test_a_store_without_points_can_be_taken_over_but_not_shared(store):
    with pytest.raises(fm.SweepError):
        fm.sweep(lambda a: 1 / 0, {"a": [1]}, store=store)

    def overtaken(a, path):
        return fm.sweep(lambda a: 5, {"a": [a]}, store=path)["value"][0] + 1

    with pytest.raises(ValueError, match="another sweep has taken"):
        fm.sweep(overtaken, {"a": [1]}, args=(store,), store=store)
    assert fm.Sweep.load(store)["value"].tolist() == [5]


def test_other_args_and_seeds_are_refused(store):
    run = functools.partial(fm.sweep, announcing, {"a": [1]}, store=store)
    first = run(args=(2,), rng=7)
    assert run(args=[2], rng=np.random.SeedSequence(7)) == first
    with pytest.raises(ValueError, match="the value of args has changed"):
        run(args=(3,))
    with pytest.raises(ValueError, match="another seed, 7"):
        run(args=(2,), rng=8)


def sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"x", "not a fastmc store"),
        (b"a,b\n1,2\n" * 999, "not a fastmc store"),
        ("CREATE TABLE points (x)", "not a fastmc store"),
        (FIRST_FORMAT.read_text() + "PRAGMA user_version = 3", "needs a newer fastmc"),
        (FIRST_FORMAT.read_text() + "UPDATE facts SET value = '{'", "damaged"),
        (
            FIRST_FORMAT.read_text()
            + "CREATE TRIGGER t AFTER INSERT ON points BEGIN DELETE FROM facts; END",
            "not a fastmc store",
        ),
        (FIRST_FORMAT.read_text() + "UPDATE facts SET value = '-1'", "damaged"),
        (FIRST_FORMAT.read_text() + "UPDATE points SET result = '[1]'", "damaged"),
        (FIRST_FORMAT.read_text() + "UPDATE points SET warnings = '[1]'", "damaged"),
        (FIRST_FORMAT.read_text() + "PRAGMA user_version = 2", "damaged"),
        ("PRAGMA application_id = 7", "not a fastmc store"),
    ],
    ids=range(11),
)
@pytest.mark.parametrize("adopt", [False, True])
def test_other_files_are_left_as_they_are(store, content, message, adopt):
    store.write_bytes(content) if isinstance(content, bytes) else sql(store, content)
    before = store.read_bytes()
    with pytest.raises(ValueError, match=message):
        fm.sweep(announcing, {"a": [1]}, store=store, adopt=adopt)
    assert store.read_bytes() == before


def test_places_that_cannot_be_a_store(tmp_path):
    with pytest.raises(ValueError, match="not a fastmc store"):
        fm.sweep(announcing, {"a": [1]}, store=tmp_path)
    with pytest.raises(FileNotFoundError, match="no directory"):
        fm.sweep(announcing, {"a": [1]}, store=tmp_path / "no" / "runs.db")
    with pytest.raises(FileNotFoundError, match="no file"):
        fm.Sweep.load(tmp_path / "runs.db")


def test_a_truncated_store_is_damaged(store):
    fm.sweep(lambda a: a, {"a": range(500)}, store=store)
    store.write_bytes(content := store.read_bytes()[:-5000])
    with pytest.raises(ValueError, match="damaged"):
        fm.sweep(lambda a: a, {"a": range(501)}, store=store, adopt=True)
    assert store.read_bytes() == content


def test_the_log_of_a_foreign_database_is_not_merged(store, python):
    python(f"""
        import os, sqlite3
        connection = sqlite3.connect({str(store)!r})
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
        os._exit(0)
    """)
    paths = store, Path(f"{store}-wal")
    before = [path.read_bytes() for path in paths]
    with pytest.raises(ValueError, match="not a fastmc store"):
        fm.Sweep.load(store)
    assert [path.read_bytes() for path in paths] == before


@pytest.mark.parametrize("error", [TypeError, KeyError, ValueError, sqlite3.ProgrammingError])
@pytest.mark.parametrize("target", ["sqlite3.connect", "fastmc.sweeps.encoding.Outcome"])
def test_a_bug_is_not_reported_as_damage(store, error, target):
    fm.sweep(announcing, {"a": [1]}, store=store)
    with mock.patch(target, side_effect=error("a bug")), pytest.raises(error) as caught:
        fm.sweep(announcing, {"a": [1]}, store=store)
    assert caught.value.args == ("a bug",)


FIRST_FORMAT_VALUES = [
    1,
    2.5,
    "text",
    (1, 2),
    {"rate": 0.5, "tags": {"x", "y"}},
    np.arange(101.0),
    fm.Gamma(2, rate=3),
]


def run_first_format_point(rng, a):
    print("ran")
    return {"value": rng.random(), "odd": [math.nan, math.inf, -0.0], "whole": 2**60 + 1}


def test_a_store_of_the_first_format_loads_whole_and_is_refused_until_adopted(store, capsys):
    sql(store, FIRST_FORMAT.read_text())
    content, stored = store.read_bytes(), fm.Sweep.load(store)
    run = functools.partial(fm.sweep, run_first_format_point, {"a": [*FIRST_FORMAT_VALUES, 3]})
    expected = run(rng=11)
    assert stored.seed == 11
    for name in "value", "odd", "whole":
        assert_array_equal(stored[name], expected[name][:-1])
    with pytest.raises(ValueError, match=r"format 1.*adopt=True.*--adopt"):
        run(store=store)
    with pytest.raises(ValueError, match="another seed, 11"):
        run(store=store, adopt=True, rng=12)
    assert store.read_bytes() == content
    capsys.readouterr()
    with (
        pytest.warns(fm.ConvergenceWarning, match="a=2.5"),
        pytest.warns(UserWarning, match="is adopted"),
    ):
        assert_array_equal(run(store=store, adopt=True)["value"], expected["value"])
    with pytest.warns(fm.ConvergenceWarning, match="a=2.5"):
        assert_array_equal(run(store=store)["value"], expected["value"])
    assert capsys.readouterr().out == "ran\n"


KILL_DURING_ADOPTION = """
import functools, os, signal, sqlite3, sys
import fastmc as fm

def connect(*args, original=sqlite3.connect, **options):
    connection = original(*args, **options)
    connection.execute("PRAGMA cache_size = 0")  # so that pages are written before the commit
    connection.set_trace_callback(kill_at_statement)
    return connection

def kill_at_statement(statement, seen=[]):
    seen.append(statement)
    if "BEGIN IMMEDIATE" in seen and statement.startswith(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

sqlite3.connect = connect
fm.sweep(lambda a: a, {"a": [1]}, store=sys.argv[1], adopt=True)
"""


@pytest.mark.parametrize("statement", ["PRAGMA user_version =", "INSERT", "COMMIT"])
def test_an_adoption_that_is_killed_loses_nothing(store, statement):
    sql(store, FIRST_FORMAT.read_text())
    before = fm.Sweep.load(store)
    command = [sys.executable, "-c", KILL_DURING_ADOPTION, store, statement]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert fm.Sweep.load(store) == before
    with pytest.raises(ValueError, match="format 1"):
        fm.sweep(lambda a: a, {"a": [1]}, store=store)


def test_adoption_serves_after_an_upgrade_and_only_for_what_it_saw(store, monkeypatch):
    fm.sweep(lambda a: a, {"a": [1]}, store=store)
    monkeypatch.setattr(fm, "__version__", "9.9.0")
    with pytest.raises(ValueError, match=r"version of fastmc has changed from \S+ to 9\.9"):
        fm.sweep(lambda a: a, {"a": [1]}, store=store)
    with pytest.warns(UserWarning, match="adopted, although the version of fastmc"):
        fm.sweep(lambda a: a, {"a": [1]}, store=store, adopt=True)
    assert fm.sweep(lambda a: a, {"a": [1, 2]}, store=store)["value"].tolist() == [1, 2]
    with pytest.raises(ValueError, match="the function has changed"):
        fm.sweep(lambda a: -a, {"a": [1]}, store=store)
    with pytest.raises(ValueError, match="adopt=True needs a store"):
        fm.sweep(lambda a: a, {"a": [1]}, adopt=True)


def test_a_function_that_cannot_be_fingerprinted_is_stored_but_resumed_only_by_adoption(store):
    source = (i for i in range(9))
    run = functools.partial(fm.sweep, lambda a: next(source), store=store, workers=1)
    run({"a": [1]})
    with pytest.raises(ValueError, match="source in the function cannot be verified"):
        run({"a": [1, 2]})
    with pytest.warns(UserWarning, match="is adopted"):
        assert run({"a": [1, 2]}, adopt=True)["value"].tolist() == [0, 1]
