import dataclasses
import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import fastmc as fm
from fastmc.results import Summary
from fastmc.results.estimate import with_error


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (9.00123, 0.00254, "9.0012 ± 0.0025"),
        (9.00123, 0.00996, "9.001 ± 0.010"),
        (-12345.6, 321.0, "-12346 ± 321"),
        (1.27981e-12, 3.4e-15, "1.2798e-12 ± 3.4e-15"),
        (0.0, 0.5, "0.00 ± 0.50"),
        (8.0, 0.0, "8 ± 0"),
        (0.25, math.inf, "0.25 ± inf"),
    ],
)
def test_a_value_is_written_to_its_error(value, error, text):
    assert with_error(value, error) == text


def test_an_estimate_is_a_frozen_number_with_an_interval():
    estimate = fm.integrate(lambda x: x, 0, 1, n=10, rng=1)
    assert (float(estimate), estimate.method, estimate.seed) == (estimate.value, "plain", 1)
    assert f"{estimate:.1f}" == f"{estimate.value:.1f} ± {estimate.stderr:.1f}"
    expected = stats.t(9, estimate.value, estimate.stderr).interval(0.8)
    assert estimate.interval(0.8) == pytest.approx(expected)
    with pytest.raises(dataclasses.FrozenInstanceError):
        estimate.value = 0
    with pytest.raises(ValueError, match="mass must lie between"):
        estimate.interval(95)


def test_a_probability_has_the_binomial_interval():
    estimate = fm.integrate(lambda x: (x < 0.1, x), 0, 1, n=200, rng=1)
    low, high = estimate.interval()
    expected = stats.binomtest(round(200 * estimate.value[0]), 200).proportion_ci()
    assert (low[0], high[0]) == pytest.approx(expected)
    assert (low[1] + high[1]) / 2 == pytest.approx(estimate.value[1])


def test_the_trace_of_given_draws(backend):
    x = np.random.default_rng(1).normal(size=(5000, 2))
    trace = fm.trace(x, points=30, backend=backend)
    assert trace.n.tolist() == sorted({round(n) for n in np.geomspace(2, 5000, 30)})
    np.testing.assert_allclose(trace.mean, [x[:n].mean(axis=0) for n in trace.n], atol=1e-14)
    np.testing.assert_allclose(trace.stderr, [stats.sem(x[:n]) for n in trace.n], rtol=1e-12)


def test_a_trace_needs_draws():
    with pytest.raises(ValueError, match="at least one draw"):
        fm.trace([])


def test_a_trace_plots_a_line_and_a_band_for_each_result():
    trace = fm.integrate(lambda x: (x, x * x), 0, 1, n=1000, rng=1, trace=True).trace
    ax = trace.plot(Figure().subplots())
    assert (len(ax.lines), len(ax.collections), ax.get_xscale()) == (2, 2, "log")
    assert np.array_equal(ax.lines[1].get_ydata(), trace.mean[:, 1])


def test_a_summary_is_a_frozen_mapping_of_the_fields_that_are_set():
    summary = Summary(1.0, math.inf, 2.0, 3.0, 0.9, (0.5, 4.0), np.array([[0.0, 1], [2, 3.5]]))
    assert list(dict(summary)) == ["mean", "std", "median", "mode", "mass", "interval", "hdr"]
    assert (summary["mode"], "ess" in summary, len(summary)) == (3, False, 7)
    assert summary == dataclasses.replace(summary) != dataclasses.replace(summary, mode=4.0)
    assert repr(summary).splitlines() == [
        "mean  std  median  mode  90% interval          90% HDR",
        "   1  inf       2     3      [0.5, 4]  [0, 1] [2, 3.5]",
    ]
    assert summary.to_pandas().loc[0, ["interval_low", "hdr_high_2"]].tolist() == [0.5, 3.5]
    with pytest.raises(dataclasses.FrozenInstanceError):
        summary.mean = 0


def test_a_summary_of_any_shape_has_a_row_for_each_entry():
    x = np.arange(60.0).reshape(6, 10)
    hdr = np.stack([x - 1, x + 1], -1)[:, :, None]
    summary = Summary(x, x * np.nan, x, x, 0.95, (x - 2, x + 2), hdr)
    lines = repr(summary).splitlines()
    assert (len(lines), len(set(map(len, lines))), lines[6][:3]) == (12, 1, "...")
    assert " ".join(lines[-1].split()) == "[5, 9] 59 nan 59 59 [57, 61] [58, 60]"
    assert summary.to_pandas().loc[(2, 3), "hdr_low"] == 22


def test_a_summary_shows_the_digits_that_a_narrow_interval_needs():
    ends = 1e6 + 0.25, 1e6 + 0.75
    assert "[1000000.25, 1000000.75]" in repr(Summary(0, 0, 0, 0, 0.5, ends, np.array([ends])))


@pytest.mark.parametrize(
    ("record", "text"),
    [
        (lambda: fm.Samples([0, 0, 1]), "Samples(n=3, mean=0.333333, std=0.471405)"),
        (lambda: fm.Samples([1, 2], [0, -np.inf]), "Samples(n=2, weighted, mean=1, std=0)"),
        (
            lambda: fm.Samples(np.ones((2, 5, 1)), names="a"),
            "Samples(n=10, chains=2, names=['a'], mean=[1], std=[0])",
        ),
        (
            lambda: fm.Welford([range(50)] * 2),
            "Welford(n=2, mean=[0, 1, ..., 48, 49], std=[0, 0, ..., 0, 0])",
        ),
        (lambda: fm.trace([0, 0, 3]), "Trace(2 checkpoints, ending at n=3, mean=1, stderr=1)"),
    ],
)
def test_a_record_prints_on_one_line(record, text):
    assert repr(record()) == text


def test_a_summary_is_a_table_in_a_notebook():
    html = fm.Samples([1.0, 3.0], names="a<b").summary()._repr_html_()
    assert all(part in html for part in ("<th>95% HDR</th>", "<td>a&lt;b</td>", "2 draws"))
