import math
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import special, stats

import fastmc as fm

N = 100_000
DRAWS = st.lists(st.floats(-1e6, 1e6) | st.integers(-3, 3), min_size=1, max_size=60)


def importance(n, seed, mean=0.0, sd=2.0):
    """Draws from a normal proposal, weighted toward Normal(0, 1)."""
    x = np.random.default_rng(seed).normal(mean, sd, n)
    return fm.Samples(x, ((x - mean) / sd) ** 2 / 2 - x * x / 2)


def test_a_beta_posterior_by_simulation():
    samples = fm.Samples(np.random.default_rng(1).beta(4, 8, N))
    var, below, decile = 0.0170940170940171, 0.88671875, 0.169233341982069
    assert abs(samples.mean() - 1 / 3) < 4 * math.sqrt(var / N)
    kurtosis = stats.beta(4, 8).stats("k")
    assert abs(samples.var() - var) < 4 * var * math.sqrt((kurtosis + 2) / N)
    assert abs(samples.cdf(0.5) - below) < 4 * math.sqrt(below * (1 - below) / N)
    assert abs(samples.ppf(0.1) - decile) < 4 * math.sqrt(0.09 / N) / stats.beta.pdf(decile, 4, 8)
    assert (samples.ess(), samples.converged, samples.pareto_k()) == (N, True, -math.inf)
    assert samples.mcse() == pytest.approx(stats.sem(samples.values))

    log_odds, var = samples.with_values(special.logit(samples.pooled)), 0.416959970431147
    fourth_cumulant = special.polygamma(3, 4) + special.polygamma(3, 8)
    assert abs(log_odds.mean() + 0.759523809523809) < 4 * math.sqrt(var / N)
    assert abs(log_odds.var() - var) < 4 * math.sqrt((fourth_cumulant + 2 * var**2) / N)


def test_numpy_takes_samples():
    samples = fm.Samples([1, 2, 6])
    assert (np.mean(samples), np.var(samples, ddof=1), len(samples)) == (3, 7, 3)
    assert (np.std(samples), np.asarray(samples).tolist()) == (np.std([1, 2, 6]), [1, 2, 6])
    chains = fm.Samples(np.arange(12).reshape(2, 3, 2))
    assert (len(chains), np.asarray(chains).shape, np.mean(chains)) == (6, (6, 2), 5.5)


@pytest.mark.parametrize("reduce", [np.mean, np.var, np.std])
@pytest.mark.parametrize("options", [{}, {"axis": 0}, {"axis": -2, "keepdims": True}])
def test_whole_weights_act_as_repeats(reduce, options):
    x, repeats = np.array([[1.0, 5], [2, 3], [7, 0]]), [3, 1, 2]
    result = reduce(fm.Samples(x, np.log(repeats)), **options)
    np.testing.assert_allclose(result, reduce(x.repeat(repeats, 0), **options), strict=True)


def test_ddof_is_taken_from_the_effective_size():
    x, weights = [1.0, 2, 7], [3, 1, 2]
    assert fm.Samples(x, np.log(weights)).var(ddof=1) == pytest.approx(np.cov(x, aweights=weights))


def test_tiny_weights():
    samples = fm.Samples([1, 2, 3], [-2000, -2001, -2002])
    assert samples.weights == pytest.approx([0.66524, 0.24473, 0.09003], abs=5e-6)
    assert samples.ess() == pytest.approx(1.95870, abs=5e-6)
    assert samples.converged is False


@pytest.mark.parametrize("drop", [np.asarray, fm.Samples.to_arviz])
def test_unequal_weights_are_not_dropped(drop):
    with pytest.raises(ValueError, match="resample"):
        drop(fm.Samples([1, 2], [0, 1]))
    assert np.asarray(fm.Samples([1, 2], [-5, -5])).tolist() == [1, 2]


@given(DRAWS, st.floats(0, 1))
def test_quantiles_are_numpys_and_ignore_draws_without_weight(x, q):
    expected = pytest.approx(np.quantile(x, q), abs=1e-6)
    assert fm.Samples(x).ppf(q) == expected
    assert fm.Samples([1e9, *x], [-np.inf] + [3] * len(x)).ppf(q) == expected


@given(DRAWS, st.data())
def test_weighted_answers_agree_with_each_other(x, data):
    logs = data.draw(st.lists(st.floats(-800, 0), min_size=len(x), max_size=len(x)))
    samples, mass = fm.Samples(x, logs), data.draw(st.floats(0.01, 0.99))
    assert (np.diff(samples.ppf(np.linspace(0, 1, 30))) >= -1e-6).all()
    summary = samples.summary(mass)
    inside = sum((samples.values >= low) & (samples.values <= high) for low, high in summary.hdr)
    assert inside.max() == 1
    assert samples.weights @ inside >= mass - 1e-9
    assert summary.mode in x


def test_a_far_draw_with_next_to_no_weight_pulls_no_quantile():
    assert fm.Samples([0, 1, 1e6], [0, 0, -50]).ppf(0.99) == 1


def test_weighted_draws_give_the_target():
    samples = importance(N, 1)
    ess = N * math.sqrt(7) / 4
    assert samples.converged is True
    assert samples.ess() == pytest.approx(ess, rel=4 / math.sqrt(N))
    assert abs(samples.cdf(1) - special.ndtr(1)) < 4 * 0.5 / math.sqrt(ess)
    assert samples.interval() == pytest.approx((-1.959964, 1.959964), abs=4 * 2.67 / math.sqrt(ess))


@pytest.mark.parametrize("resampled", [False, True])
def test_weighted_error_bars_cover(resampled):
    runs = [importance(2000, seed, 1, 1.3) for seed in range(400)]
    runs = [run.resample(4000, rng=i) for i, run in enumerate(runs)] if resampled else runs
    covered = np.mean([abs(run.mean()) < 1.96 * run.mcse() for run in runs])
    assert abs(covered - 0.95) < 3 * math.sqrt(0.95 * 0.05 / 400)


def test_heavy_tailed_weights_are_doubted():
    rng = np.random.default_rng(1)
    samples = fm.Samples(rng.normal(size=N), 0.8 * rng.exponential(size=N))
    assert abs(samples.pareto_k() - 0.8) < 4 * 1.8 / math.sqrt(3 * math.sqrt(N))
    assert "Pareto k" in samples.doubt()
    assert samples.resample(rng=1).doubt() == samples.doubt()


def test_resampling_adds_no_information():
    source = importance(1000, 1)
    many = source.resample(N, rng=2)
    assert (len(many), many.log_weights, len(source.resample())) == (N, None, 1000)
    assert abs(many.mean() - source.mean()) < 4 * source.std() / math.sqrt(N)
    assert many.ess() == pytest.approx(1 / (1 / source.ess() + 1 / N))
    assert many.with_values(many.pooled**2).ess() == many.ess() > many.resample(rng=3).ess()
    assert many.mcse() > source.mcse()


def test_sample_picks_whole_draws_by_weight():
    samples, out = fm.Samples([[0, 1], [2, 3], [4, 5]], [0, -np.inf, math.log(3)]), np.empty((N, 2))
    assert samples.sample(N, rng=1, out=out) is out
    assert np.unique(out, axis=0).tolist() == [[0, 1], [4, 5]]
    assert abs(np.mean(out[:, 0] == 0) - 0.25) < 4 * math.sqrt(0.25 * 0.75 / N)
    assert np.array_equal(out, samples.sample(N, rng=1, workers=2))


@pytest.mark.parametrize("shape", [(500,), (500, 1), (500, 3), (2, 250, 3)])
def test_answers_have_an_entry_for_each_quantity_and_match_the_summary(shape):
    x = np.random.default_rng(1).normal(size=shape)
    x.flags.writeable = False
    samples, each = pickle.loads(pickle.dumps(fm.Samples(x))), shape[1:][-1:]
    summary = fm.Samples(x).summary(0.8)
    for name in "mean", "std", "median", "mode", "ess", "mcse":
        answer = getattr(samples, name)()
        assert type(answer) is type(summary[name]) is (np.ndarray if each else float)
        np.testing.assert_allclose(answer, summary[name], strict=True)
    np.testing.assert_array_equal(samples.interval(0.8), summary.interval, strict=True)
    np.testing.assert_array_equal(samples.hdr(0.8), summary.hdr, strict=True)
    quantiles = np.quantile(samples.pooled, [0.1, 0.6], axis=0)
    np.testing.assert_allclose(samples.ppf([0.1, 0.6]), quantiles, strict=True)
    np.testing.assert_allclose(samples.cdf(quantiles).T, np.broadcast_to([0.1, 0.6], (*each, 2)))
    np.testing.assert_allclose(samples.cdf(0), (samples.pooled <= 0).mean(axis=0), strict=True)


def test_answers_follow_a_changed_array():
    x = np.random.default_rng(1).normal(size=1000)
    samples = fm.Samples(x)
    assert samples.summary().converged
    x[:] = np.arange(1000)
    assert (samples.median(), samples.summary().mean, samples.converged) == (499.5, 499.5, False)


def test_derived_values_of_a_sampler_are_validated():
    samples = fm.rejection_sample(lambda x: x, fm.Uniform(), 2, rng=1)
    with pytest.raises(ValueError, match="must be finite"):
        samples.with_values([1, np.nan])


def test_pandas_objects_give_their_names():
    frame = pd.DataFrame({"a": [1, 2, 6], "b": [True, False, True]})
    assert fm.Samples(frame).summary().to_pandas().loc["a", "mean"] == 3
    assert (fm.Samples(frame["b"]).names, fm.Samples(frame, names=["u", "v"]).names) == (
        ("b",),
        ("u", "v"),
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fm.Samples([]), "values must hold at least one draw"),
        (lambda: fm.Samples(np.ones((1, 1, 1, 1))), "values must hold"),
        (lambda: fm.Samples([1, np.nan]), r"values\[1\] is nan"),
        (lambda: fm.Samples([[1, -np.inf]]), r"values\[0, 1\] is -inf"),
        (lambda: fm.Samples(np.ma.array([1, 2], mask=[0, 1])), "values must be unmasked"),
        (lambda: fm.Samples(["a"]), "values must hold real numbers"),
        (lambda: fm.Samples([1, 2], [0]), r"log_weights must have shape \(2,\)"),
        (lambda: fm.Samples([1, 2], [0, np.nan]), r"log_weights\[1\] is nan"),
        (lambda: fm.Samples([1, 2], [np.inf, 0]), r"log_weights\[0\] is inf"),
        (lambda: fm.Samples([1, 2], [-np.inf] * 2), "log_weights are all -inf"),
        (lambda: fm.Samples(np.ones((2, 2, 1)), [0, 0]), "log_weights cannot go with chains"),
        (lambda: fm.Samples([[1, 2]], names=["a", "a"]), "names must be 2 different"),
        (lambda: fm.Samples([1], names=3), "names must be a sequence"),
        (lambda: fm.Samples([1]).ppf(95), "q must lie"),
        (lambda: fm.Samples([1]).hdr(95), "mass must lie"),
        (lambda: fm.Samples([[1, 2]]).cdf([1, 2, 3]), "x must broadcast"),
        (lambda: fm.Samples([1]).ess("median"), "kind must be one of"),
        (lambda: fm.Samples([1, 2], [0, 1]).rhat(), "rhat is for chains"),
        (lambda: fm.Samples([1]).sample(2, out=np.empty(3)), "out must be a writable"),
        (lambda: fm.Samples([1]).sample(2, out=[0, 0]), "out must be a float64"),
        (lambda: fm.Samples([1]).with_values([1, 2]), "new must have shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_missing_arviz_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "arviz", None)
    with pytest.raises(ImportError, match="pip install arviz"):
        fm.Samples([1]).to_arviz()


def test_a_plot_shades_the_region_and_is_not_squeezed_by_a_heavy_tail():
    samples = fm.Samples(np.random.default_rng(1).standard_cauchy(N), names="angle")
    ax = samples.plot(Figure().subplots())
    shaded = ax.collections[0].get_paths()[0].vertices[:, 0]
    assert [[shaded.min(), shaded.max()]] == samples.hdr().tolist()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("angle", "density")
    assert np.ptp(ax.get_xlim()) < 3 * np.ptp(shaded)


def test_a_plot_of_counts_has_a_bar_for_each_value():
    samples = fm.Samples([[0, 5.5], [1, 5.5], [2, 5.5]], np.log([1, 2, 1]))
    counts, constant = samples.plot(Figure().subplots()).lines
    np.testing.assert_allclose(counts.get_xydata()[1:-1:2].T, [[-0.5, 0.5, 1.5], [0.25, 0.5, 0.25]])
    assert np.trapezoid(constant.get_ydata(), constant.get_xdata()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("scales", "panels"), [([1, 2], 1), ([1, 1000], 2), ([1] * 11, 11), ([1] * 30, 24)]
)
def test_quantities_that_would_hide_each_other_get_a_panel_each(scales, panels, monkeypatch):
    monkeypatch.setattr("matplotlib.pyplot.figure", Figure)
    samples = fm.Samples(np.random.default_rng(1).normal(0, scales, (200, len(scales))))
    labels = [ax.get_xlabel() for ax in samples.plot().figure.axes]
    assert labels == ([f"x[{i}]" for i in range(panels)] if panels > 1 else ["value"])
    assert len(samples.plot(Figure().subplots()).lines) == len(scales)
