import math
import pickle
import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmc as fm

DATA = np.random.default_rng(1).normal(5, 2, (3000, 40))
WEIGHTS = np.random.default_rng(2).exponential(size=3000)

LAYOUTS = {
    "series": DATA[:, 0].copy(),
    "strided": DATA[::-3, 1],
    "narrow": DATA[:, :3].copy(),
    "wide": DATA[:300],
    "wider than a tile": DATA.reshape(100, 1200),
    "longer than a tile, and odd": DATA.reshape(-1, 20)[:4099],
    "Fortran": np.asfortranarray(DATA[:300]),
    "three axes": DATA[:300].reshape(-1, 4, 5),
    "float32": DATA[:300].astype(np.float32),
    "a float32 series": DATA[:, 0].astype(np.float32),
    "float16": DATA[:, 0].astype(np.float16),
    "big-endian": DATA[:, 0].astype(">f8"),
    "int8": DATA[:, 0].astype(np.int8),
    "bool": DATA[:, 0] > 5,
    "list": DATA[:50, 0].tolist(),
    "pandas": pd.DataFrame(DATA[:300, :4]),
    "nullable pandas": pd.Series([1, 2, 6], dtype="Int64"),
}


@pytest.mark.parametrize("x", LAYOUTS.values(), ids=LAYOUTS)
def test_any_dtype_and_layout(x, backend):
    w, exact = fm.Welford(x, backend=backend), np.asarray(x, float)
    assert w.n == len(exact)
    np.testing.assert_allclose(w.mean, exact.mean(axis=0), rtol=1e-13)
    np.testing.assert_allclose(w.var, exact.var(axis=0, ddof=1), rtol=1e-12)
    np.testing.assert_allclose(w.stderr, exact.std(axis=0, ddof=1) / len(exact) ** 0.5, rtol=1e-12)
    means = np.cumsum(exact, axis=0).T / np.arange(1, len(exact) + 1)
    np.testing.assert_allclose(fm.cumulative_mean(x, backend=backend), means.T, rtol=1e-12)


@pytest.mark.parametrize("weights", [None, WEIGHTS[:301]], ids=["alike", "weighted"])
def test_columns_of_a_wide_table_that_one_pass_cannot_serve(weights):
    x = DATA[:301].copy()
    x[:, 0], x[:, 1], x[1:, 2], x[:-1, 3], x[0, 4] = 0.0, 7.0, 0.0, 0.0, 1e9
    scales = np.ones(40)
    scales[5:7] = 1e-200, 1e200
    w = fm.Welford(x * scales, weights)
    np.testing.assert_allclose(w.mean / scales, np.average(x, 0, weights), rtol=1e-13)
    sds = np.sqrt(np.diag(np.cov(x.T, aweights=weights)))
    np.testing.assert_allclose(w.std / scales, sds, rtol=1e-12, atol=1e-14)


def test_a_read_only_memory_map(tmp_path):
    np.save(tmp_path / "x.npy", DATA)
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert np.array_equal(fm.Welford(x).var, fm.Welford(DATA).var)


def test_low_precision_data_are_added_in_float64():
    w = fm.Welford(np.tile(np.array([999.5, 1000.5], np.float32), 10**7))
    assert (w.mean, w.var) == (1000, pytest.approx(0.25 * 2e7 / (2e7 - 1), rel=1e-14))


def test_a_large_offset_does_not_cancel(backend):
    x = 1e9 + DATA[:, 0]
    assert fm.Welford(x, backend=backend).var == pytest.approx(statistics.variance(x), rel=1e-7)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_spread_of_extreme_values(scale, backend):
    assert fm.Welford([scale, 2 * scale, 3 * scale], backend=backend).std / scale == pytest.approx(
        1
    )


@pytest.mark.parametrize(
    ("x", "mean"),
    [
        ([1, math.inf, 2], "inf"),
        ([-math.inf, 1], "-inf"),
        ([math.inf, -math.inf], "nan"),
        ([1, math.nan], "nan"),
    ],
)
def test_values_that_are_not_finite_act_as_in_numpy(x, mean, backend):
    one_by_one = fm.Welford(backend=backend)
    for value in x:
        one_by_one.update(value)
    for w in fm.Welford(x, backend=backend), one_by_one:
        assert (str(w.mean), str(w.var)) == (mean, "nan")


@pytest.mark.parametrize("columns", [2, 40])
def test_one_bad_column_spoils_no_other(columns):
    x = DATA[:, :columns].copy()
    x[7, 0] = math.inf
    np.testing.assert_allclose(fm.Welford(x).mean, x.mean(axis=0))


def test_masked_entries_are_not_data(backend):
    x = np.ma.masked_invalid([[1, math.nan], [2, 10], [6, 30]])
    w = fm.Welford(x, backend=backend)
    assert (w.n.tolist(), w.mean.tolist(), w.var.tolist()) == ([3, 2], [3, 20], [7, 200])
    assert fm.Welford(list(x), backend=backend).mean.tolist() == [3, 20]
    assert fm.Welford([1, 2, 50], np.ma.masked_less([1, 1, -1], 0), backend=backend).mean == 1.5


@pytest.mark.parametrize("scale", [1, 1e-250, 1e250])
@pytest.mark.parametrize("columns", [2, 20])
def test_weights_are_relative(scale, columns, backend):
    x, w = DATA[:, :columns], WEIGHTS
    summary = fm.Welford(x[:1000], scale * w[:1000], backend=backend).update(
        x[1000:], scale * w[1000:]
    )
    mean, ess = np.average(x, axis=0, weights=w), w.sum() ** 2 / (w @ w)
    stderr = np.sqrt(w**2 @ (x - mean) ** 2 * ess / (ess - 1)) / w.sum()
    np.testing.assert_allclose(summary.mean, mean, rtol=1e-13)
    np.testing.assert_allclose(summary.var, np.cov(x.T, aweights=w).diagonal(), rtol=1e-12)
    np.testing.assert_allclose(summary.stderr, stderr, rtol=1e-12)


def test_pandas_missing_values_are_nan():
    table = pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [1.0, 3.0]})
    np.testing.assert_array_equal(fm.Welford(table).mean, [math.nan, 2])


def test_a_value_of_weight_zero_does_not_count():
    assert fm.Welford([1, math.nan, 3], [1, 0, 1]).var == 2


def test_too_few_values_give_nan():
    empty, single = fm.Welford().update([]), fm.Welford(3)
    assert (empty.n, single.n, single.mean) == (0, 1, 3)
    assert np.isnan([empty.mean, empty.var, single.var, single.stderr]).all()


def test_merging_leaves_the_other_alone():
    other = fm.Welford([1, 3])
    merged = fm.Welford().merge(other)
    assert merged.update([8]).merge(merged) is merged
    assert (merged.n, merged.mean, other.n, other.mean) == (6, 4, 2, 2)
    assert pickle.loads(pickle.dumps(merged)).var == merged.var


@given(st.lists(st.lists(st.floats(-1e6, 1e6), max_size=30), max_size=6))
def test_any_split_gives_the_exact_moments(parts):
    parts = [*parts, [0.0, 1.0]]
    whole, merged = [value for part in parts for value in part], fm.Welford()
    for part in parts:
        merged.merge(fm.Welford(part))
    assert merged.mean == pytest.approx(statistics.fmean(whole), abs=1e-9)
    assert merged.var == pytest.approx(statistics.variance(whole), rel=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1, -1]), "not negative"),
        (([1, 2], [1, math.nan]), "finite"),
        (([1, 2], [1]), "one for each draw"),
        (([[1, 2]],), "earlier draws"),
        ((["a"],), "real numbers"),
        (([1j],), "real numbers"),
        (([1, None],), "real numbers"),
        (([[1], [1, 2]],), "array of real numbers"),
    ],
)
def test_bad_input_changes_nothing(arguments, message):
    w = fm.Welford([1, 3])
    with pytest.raises((ValueError, TypeError), match=message):
        w.update(*arguments)
    assert (w.n, w.mean) == (2, 2)


@pytest.mark.parametrize("masked", [False, True])
def test_long_columns_in_fortran_order(masked):
    x = np.random.default_rng(1).normal(size=(3, 20_000)).T + np.array([0, 5, 1e6])
    x = np.ma.masked_greater(np.asfortranarray(x), 1e6 + 1) if masked else np.asfortranarray(x)
    summary = fm.Welford(x)
    np.testing.assert_allclose(summary.mean, x.mean(axis=0), rtol=1e-12)
    np.testing.assert_allclose(summary.var, x.var(axis=0, ddof=1), rtol=1e-9)
