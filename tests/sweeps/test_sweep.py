import io
import math
import pickle
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from scipy import stats

import fastmc as fm
from fastmc.engine.workers import worker_count
from fastmc.sweeps.grid import key_of


def noise(rng, **point):
    return rng.random()


def tail(rng, shift, n):
    proposal = fm.Normal(shift, 1)
    return fm.expect(lambda z: z > 3, fm.Normal(), proposal=proposal, n=n, method="plain", rng=rng)


def test_estimates_on_a_grid():
    table = fm.sweep(tail, {"shift": [2, 3, 4], "n": [10**4, 10**5]}, rng=1)
    assert table["value"].shape == table["shift"].shape == table.shape == (3, 2)
    assert (abs(table["value"] - stats.norm.sf(3)) < 4 * table["stderr"]).all()
    assert_array_equal(table["result_n"], table["n"])
    assert table["converged"].dtype == bool
    assert table.to_pandas()[["shift", "n"]].iloc[1].tolist() == [2, 10**5]
    assert pickle.loads(pickle.dumps(table)) == table


def test_a_point_depends_on_the_seed_and_its_key_alone():
    small = fm.sweep(noise, {"a": [1, 0.3], "b": ["u"]}, rng=5, workers=1)["value"]
    grown = fm.sweep(noise, {"b": ["v", "u"], "a": np.array([0.1 + 0.2, 7, 1.0])}, rng=5, workers=3)
    assert_array_equal(grown["value"][1, [2, 0]], small[:, 0])
    assert len(np.unique(grown["value"])) == 6
    listed = fm.sweep(noise, pd.DataFrame({"b": ["u"], "a": [1]}), rng=np.random.SeedSequence(5))
    assert listed["value"] == small[0]
    assert fm.sweep(noise, [{"a": 1, "b": "u"}], rng=6)["value"] != small[0]
    unseeded = fm.sweep(noise, {"a": [1, 2]})
    assert fm.sweep(noise, {"a": [1, 2]}, rng=unseeded.seed) == unseeded


def test_the_points_streams_are_independent():
    values = fm.sweep(noise, {"i": range(5000)}, rng=1)["value"]
    assert stats.kstest(values, "uniform").pvalue > 1e-3
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 4 / math.sqrt(5000)


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False), st.integers(-(10**11), 10**11), st.integers(2**53, 2**90))
def test_keys(x, whole, huge):
    assert key_of({"a": x, "b": whole}) == key_of({"b": float(whole), "a": float(f"{x:.12g}")})
    assert key_of({"a": huge}) != key_of({"a": huge + 1})
    assert key_of({"a": whole}) != key_of({"a": str(whole)})


def test_what_a_point_may_take_and_return():
    def run(shape, rng, offset, dist):
        posterior = fm.bayes.beta_binomial(6, 10)
        draws = fm.Samples(dist.sample(4000, rng=rng))
        return {"x": offset + shape[0], "pair": np.array(shape), "p": posterior, "draws": draws}

    grid = {"shape": [(1, 2), (3, 4)], "dist": [fm.Normal(), fm.Normal(9, 1)]}
    table = fm.sweep(run, grid, args=(10,), rng=1)
    assert table["x"].tolist() == [[11, 11], [13, 13]]
    assert table["pair"].shape == (2, 2, 2)
    np.testing.assert_allclose(table["p_mean"], 7 / 12)
    assert (abs(table["draws_mean"] - [0, 9]) < 4 * table["draws_mcse"]).all()
    assert table.to_pandas()["pair[1]"].tolist() == [2, 2, 4, 4]
    sums = fm.sweep(lambda heads: fm.catalan_sum(heads, 10), {"heads": [5]})
    np.testing.assert_allclose(sums["mean"], 0.5)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_failure_is_reported_after_the_rest_have_finished(workers):
    with pytest.raises(fm.SweepError, match=r"1 of 4 points \(a=0\): ZeroDivisionError") as caught:
        fm.sweep(lambda rng, a: 6 // a, {"a": [1, 0, 2, 3]}, workers=workers)
    assert_array_equal(caught.value.table["value"], [6, np.nan, 3, 2])
    assert caught.value.failures == [({"a": 0}, caught.value.__cause__)]


def test_warnings_are_gathered_and_name_their_points():
    def run(rng, k):
        return fm.expect(lambda z, k: z > k, fm.Normal(), args=(k,), n=1000, rng=rng).value

    with pytest.warns(fm.ConvergenceWarning, match=r"2 of 3 points \(k=8; k=9\)") as caught:
        fm.sweep(run, {"k": [0, 8, 9]}, rng=1)
    assert [w.filename for w in caught] == [__file__]


@pytest.mark.parametrize(("points", "share"), [(1, 6), (2, 3), (4, 1), (20, 1)])
def test_points_share_the_threads(points, share):
    together = threading.Barrier(min(points, 6), timeout=20)

    def run(i):
        if i < 6:
            together.wait()
        return {"share": worker_count(None), "thread": threading.get_ident() % 2**53}

    table = fm.sweep(run, {"i": range(points)}, workers=6)
    assert set(table["share"]) == {share}
    assert len(set(table["thread"])) == min(points, 6)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_stops_the_points_that_are_running():
    def run(rng, i):
        if i == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return fm.integrate(lambda x: x, 0, 1, n=1e15, method="plain")

    with pytest.raises(KeyboardInterrupt):
        fm.sweep(run, {"i": range(9)}, workers=2)
    for _ in range(600):
        if not (alive := [t for t in threading.enumerate() if t.name == "fastmc"]):
            break
        time.sleep(0.05)
    assert not alive


def test_csv_keeps_every_digit_and_makes_no_formula(tmp_path):
    table = fm.sweep(noise, {"=name": ["=1+1", "plain"], "x": [-1.5]}, rng=1)
    table.to_csv(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == table.to_csv()
    back = pd.read_csv(io.StringIO(table.to_csv()), dtype=str)
    assert back["'=name"].tolist() == ["'=1+1", "plain"]
    assert_array_equal(back[["x", "value"]].map(float).T, [[-1.5, -1.5], table["value"].ravel()])


def test_plots():
    table = fm.sweep(tail, {"n": [10**4, 10**5], "shift": [4, 2, 3]}, rng=1)
    ax = table.plot(Figure().subplots())
    assert [line.get_label() for line in ax.lines] == ["n=10000", "n=100000"]
    assert_array_equal(ax.lines[1].get_xydata().T, [[2, 3, 4], table["value"][1, [1, 2, 0]]])
    assert len(ax.collections) == 2
    scattered = fm.sweep(noise, [{"a": 2, "b": "u"}, {"a": 1, "b": "v"}], rng=1)
    dots = scattered.plot(Figure().subplots()).collections[0]
    assert dots.get_offsets().tolist() == [[1, 1], [2, 0]]
    assert_array_equal(dots.get_array(), scattered["value"][::-1])


def test_categories_are_not_joined_by_a_line():
    table = fm.sweep(lambda kind: {"value": len(kind), "stderr": 1}, {"kind": ["a", "bcd"]})
    ax = table.plot(Figure().subplots())
    assert (ax.lines[0].get_linestyle(), ax.lines[0].get_ydata().tolist()) == ("None", [1, 3])
    assert ax.collections[0].get_segments()[1][:, 1] == pytest.approx([1.04, 4.96], abs=1e-3)


def test_many_lines_have_colours_of_their_own_and_a_key():
    table = fm.sweep(lambda a, b, c: a, {"a": range(5), "b": range(4), "c": range(4)})
    ax = table.plot(Figure().subplots())
    assert len({tuple(line.get_color()) for line in ax.lines}) == 16
    assert ax.get_legend().get_texts()[-1].get_text() == "b=3, c=3"


def test_points_of_three_parameters_do_not_hide_each_other():
    points = [{"a": a, "b": b, "c": c} for a in (0, 1) for b in (2, 1, 0) for c in (0, 1)]
    ax = fm.sweep(lambda a, b, c: 100 * a + 10 * b + c, points).plot(Figure().subplots())
    series = {line.get_label(): line.get_ydata().tolist() for line in ax.lines}
    assert (ax.get_xlabel(), len(series), series["a=1, c=0"]) == ("b", 4, [100, 110, 120])


def test_a_small_error_bar_prints_with_its_digits():
    table = fm.sweep(lambda a: {"value": 1, "stderr": a * 1.25e-6}, {"a": [1, 100]})
    assert "1.25e-06" in repr(table)
    assert "1.25e-06" in table._repr_html_()


def test_a_progress_bar_gives_the_time_left(capsys):
    fm.sweep(noise, {"a": range(3)}, progress=True)
    assert "3 points" in (shown := capsys.readouterr().err)
    assert "0:00:00" in shown


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "grid is empty"),
        ([], "grid is empty"),
        ({"a": []}, r"grid\['a'\] is empty"),
        ({"a": "abc"}, "must be a list"),
        ({"b": [1]}, "no parameter 'b'"),
        ([{"a": 1}, {}], "missing a required argument: 'a'"),
        ({"rng": [1]}, "other than 'rng'"),
        ({"a": range(10**4), "b": range(10**9)}, "the limit is 1,000,000"),
        ({"a": [1e12, 1e12 + 0.5]}, "12 digits"),
        ([1, 2], "list of dicts"),
        ({"a": [threading.Lock(), threading.Lock()]}, "look alike"),
    ],
)
def test_bad_grids(grid, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fm.sweep(lambda rng, a: a, grid)


def test_a_result_that_is_no_number():
    with pytest.raises(fm.SweepError, match=r"must return a number.*not None"):
        fm.sweep(lambda a: None, {"a": [1]})
