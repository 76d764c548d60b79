import math
import warnings

import numpy as np
import pytest
from scipy import signal, stats

import fastmc as fm


def autoregressive(correlation, shape, seed=1):
    """Stationary chains of Normal(0, 1), worth (1 − ρ) / (1 + ρ) of their draws."""
    noise = np.random.default_rng(seed).normal(size=shape)
    noise[:, 1:] *= math.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], noise, axis=1)


@pytest.fixture
def arviz():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its notices of coming changes
        return pytest.importorskip("arviz")


@pytest.mark.parametrize("correlation", [-0.3, 0, 0.9])
def test_the_effective_size_of_known_chains(correlation):
    sizes = fm.Samples(autoregressive(correlation, (4, 20_000, 1))).ess()
    time = (1 + correlation) / (1 - correlation)
    lags = 5 * max(time, 2)  # that are summed; Sokal's formula then gives the relative error
    assert sizes == pytest.approx(80_000 / time, rel=4 * math.sqrt(4 * lags / 80_000))


@pytest.mark.parametrize("flat", [False, True])
def test_error_bars_of_chains_cover(flat):
    x = autoregressive(0.8, (1 if flat else 2, 2000, 400))
    samples = fm.Samples(x[0] if flat else x)
    covered = np.mean(abs(samples.mean()) < 1.96 * samples.mcse())
    assert abs(covered - 0.95) < 3 * math.sqrt(0.95 * 0.05 / 400)


@pytest.mark.parametrize("correlation", [-0.5, 0.7, 0.998])
@pytest.mark.parametrize("shape", [(4, 1000), (2, 3000), (3, 20)])
@pytest.mark.parametrize("transform", [np.exp, np.round])
def test_diagnostics_agree_with_arviz(arviz, correlation, shape, transform):
    x = transform(autoregressive(correlation, shape))
    samples = fm.Samples(x[..., None])
    for kind in "bulk", "mean":
        assert samples.ess(kind) == pytest.approx(float(arviz.ess(x, method=kind)))
    tails = [float(arviz.ess(1.0 * (x <= q), method="mean")) for q in np.quantile(x, [0.05, 0.95])]
    assert samples.ess("tail") == pytest.approx(min(tails))
    # Where no half moves, R-hat is infinite here and a huge rounding artefact there.
    with np.errstate(divide="ignore"):
        rhat = float(arviz.rhat(x))
    assert 1 / samples.rhat() == pytest.approx(1 / rhat, abs=1e-7)
    assert samples.mcse() == pytest.approx(np.ravel(arviz.mcse(x)))


def test_arviz_gets_the_chains_and_their_names(arviz):
    x = autoregressive(0.5, (2, 500, 2))
    samples = fm.Samples(x, names=["a", "b"])
    data = samples.to_arviz()
    assert data.posterior["b"].dims == ("chain", "draw")
    assert np.array_equal(data.posterior["b"], x[..., 1])
    tail = arviz.ess(data, method="tail", prob=(0.05, 0.95))
    assert samples.ess("tail")[0] == pytest.approx(float(tail["a"]))
    assert fm.Samples(x).to_arviz().posterior["x"].shape == (2, 500, 2)
    assert fm.Samples(x[0, :, 0], names="a").to_arviz().posterior["a"].shape == (1, 500)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda x: x + np.array([0, 0, 0, 1])[:, None, None], "disagree on x"),
        (lambda x: x * np.array([1, 1, 1, 3])[:, None, None], "disagree"),
        (lambda x: x * np.array([1, 1, 1, 0])[:, None, None], "disagree"),
        (lambda x: x + np.linspace(0, 2, 2000)[:, None], "disagree"),
        (lambda x: x * 0, "never changes"),
        (lambda x: x * 0 + x[:, :1], "never changes"),
        (lambda x: np.tile(x[:1, :20], (4, 2, 1)), "effective"),
        (lambda x: x[:, :3], "too short"),
    ],
)
def test_bad_chains_are_doubted(spoil, reason):
    x = autoregressive(0.5, (4, 2000, 1))
    assert fm.Samples(x).converged is True
    assert reason in fm.Samples(spoil(x)).doubt()
    assert fm.Samples(spoil(x)).summary().converged is False


def test_flat_draws_are_a_chain_only_if_their_order_shows_it():
    x = autoregressive(0.9, (1, 10_000))[0]
    assert fm.Samples(x).ess() == fm.Samples(x[None, :, None]).ess()[0] < 1000
    assert fm.Samples(np.random.default_rng(1).permutation(x)).ess() == 10_000
    assert "shuffle" in fm.Samples(np.sort(x)).doubt()


def test_other_values_of_a_chain_stay_a_chain():
    x = autoregressive(0.9, (4, 500, 2))
    assert fm.Samples(x).with_values(x[..., 1].ravel()).ess() == fm.Samples(x).ess()[1]
    noise = np.random.default_rng(2).normal(size=2000)
    derived = fm.Samples(x[..., 0].ravel()).with_values(noise)
    assert derived.ess() == fm.Samples(noise[None, :, None]).ess()[0] != fm.Samples(noise).ess()


def test_weak_autocorrelation_over_many_lags_is_detected():
    slow = autoregressive(0.999, (1, 10_000))[0]
    x = 0.15 * slow + np.random.default_rng(2).normal(size=10_000)
    assert fm.Samples(x).ess() == fm.Samples(x[None, :, None]).ess()[0] < 5000


def interleave(chains):
    """Flatten (chain, draw, ...) step by step, as emcee's `get_chain(flat=True)` does."""
    return chains.swapaxes(0, 1).reshape(-1, *chains.shape[2:])


@pytest.mark.parametrize(
    ("shape", "correlation"),
    [
        ((4, 5000), 0.95),
        ((2, 2000), 0.9),
        ((3, 3000), 0.2),
        ((7, 300), 0.5),
        ((4, 500), 0.999),
        ((32, 2000), 0.95),
        ((100, 50), 0.9),
        ((5000, 20), 0.9),
    ],
)
def test_interleaved_chains_agree_with_arviz(arviz, shape, correlation):
    x = autoregressive(correlation, shape)
    samples = fm.Samples(interleave(x))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Found chain dimension|More chains")
        assert samples.ess() == pytest.approx(float(arviz.ess(x)))
        assert samples.mcse() == pytest.approx(np.ravel(arviz.mcse(x))[0])
        assert samples.rhat() == pytest.approx(float(arviz.rhat(x)))
        assert np.array_equal(samples.to_arviz().posterior["x"], x)
    assert samples.converged is fm.Samples(x[..., None]).converged


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("chain_count", [4, 15])
def test_error_bars_of_interleaved_chains_are_calibrated(chain_count, weighted):
    # The slice leaves an incomplete step. The weights shift the target to Normal(½, 1).
    runs = interleave(autoregressive(0.8, (chain_count, 1000, 200)))[3:].T
    runs = [fm.Samples(x, 0.5 * x if weighted else None) for x in runs]
    scores = np.array([(run.mean() - 0.5 * weighted) / run.mcse() for run in runs])
    assert abs(scores.std() - 1) < 4 / math.sqrt(2 * len(runs))


def test_interleaved_layout_applies_to_all_columns_and_derived_values():
    x = autoregressive(0.9, (8, 1000))
    noise = np.random.default_rng(2).normal(size=8000)
    samples = fm.Samples(np.column_stack([noise, np.arange(8000), interleave(x)]))
    assert samples.ess()[2] == pytest.approx(fm.Samples(x[..., None]).ess()[0])
    assert "8 interleaved chains" in samples.doubt()
    assert samples.with_values(noise).to_arviz().posterior["x"].shape == (8, 1000)


def test_correlation_between_interleaved_chains_is_not_ignored():
    x = autoregressive(0.9, (1, 5000)).repeat(4, axis=0)  # four copies of one chain
    assert fm.Samples(interleave(x)).ess() < 2 * fm.Samples(x[0]).ess()


@pytest.mark.parametrize(
    "transform", [np.sign, lambda x: np.exp(8 * x), lambda x: x > 2, lambda x: 1e300 * x]
)
def test_interleaving_is_detected_for_any_marginal_distribution(transform):
    x = transform(autoregressive(0.9, (6, 1000))) * 1.0
    assert fm.Samples(interleave(x)).ess() == pytest.approx(fm.Samples(x[..., None]).ess()[0])


def test_short_flat_chains_agree_with_arviz(arviz):
    x = autoregressive(0.35, (1000, 100))
    centered = x - x.mean(axis=1, keepdims=True)
    lag_one = (centered[:, 1:] * centered[:, :-1]).sum(axis=1) / np.square(centered).sum(axis=1)
    selected = x[abs(lag_one - 0.34) < 0.01]
    matches = [fm.Samples(row).ess() == pytest.approx(arviz.ess(row[None])) for row in selected]
    assert len(matches) > 50
    assert np.mean(matches) > 0.95


@pytest.mark.parametrize("shape", [(30, 1), (100, 1), (100, 10), (1000, 1), (10_000, 1)])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.normal(size=shape),
        lambda rng, shape: rng.standard_cauchy(shape),
        lambda rng, shape: rng.lognormal(0, 5, shape),
        lambda rng, shape: rng.random(shape) < 0.5,
        lambda rng, shape: rng.permuted(np.indices(shape)[0] < 3, axis=0),
    ],
    ids=["normal", "cauchy", "lognormal", "bernoulli", "rare event"],
)
def test_false_positive_rate_is_below_the_significance_level(draw, shape):
    rng, run_count, level = np.random.default_rng(1), 500, min(0.01, 1 / shape[0])
    count = sum(fm.Samples(draw(rng, shape)).ess()[0] != shape[0] for _ in range(run_count))
    assert count <= stats.binom(run_count, level).isf(stats.norm.sf(4))


@pytest.mark.parametrize(
    ("shape", "correlation"), [((4, 5000, 1), 0.95), ((32, 1000, 3), 0.99), ((2, 200, 2), 0.7)]
)
def test_transposed_chains_raise_an_error_that_names_the_axes(shape, correlation):
    with pytest.raises(ValueError, match=r"axes \(chain, draw, d\).*swapaxes\(0, 1\)"):
        fm.Samples(autoregressive(correlation, shape).swapaxes(0, 1))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (autoregressive(0.9, (200, 100, 1)).swapaxes(0, 1), "swapaxes"),
        (autoregressive(0, (4, 5000, 1)).swapaxes(0, 1), "order of the axes"),
        (autoregressive(0.9, (4, 500, 2)).swapaxes(1, 2), "order of the axes"),
        (autoregressive(0.9, (4, 5000)), r"values[..., None] for (chain, draw)"),
        (autoregressive(0.2, (1, 2000, 1)).repeat(4, axis=0), "its own seed"),
    ],
    ids=["more walkers than steps", "independent", "draws last", "no quantity axis", "same seed"],
)
def test_other_wrong_layouts_do_not_converge(values, expected):
    assert expected in fm.Samples(values).doubt()


def test_many_short_chains_are_accepted():
    assert fm.Samples(autoregressive(0.1, (500, 100, 2))).converged is True
    assert fm.Samples(autoregressive(0.9, (5000, 4, 1))).ess() == 5000


@pytest.mark.parametrize("shape", [(4, 1000, 1), (4000,), (4000, 2)])
def test_constant_chains_have_an_ess_of_one(shape):
    samples = fm.Samples(np.full(shape, 0.1))
    assert all(np.all(samples.ess(kind) == 1) for kind in ("bulk", "tail", "mean"))
    assert "never changes" in samples.doubt()


@pytest.mark.parametrize("flatten", [lambda x: x, interleave, np.concatenate])
def test_chains_stuck_at_different_values_have_at_most_one_draw_each(flatten):
    samples = fm.Samples(flatten(np.array([0.3, -1, 2, 0.7]).repeat(1000).reshape(4, 1000, 1)))
    assert samples.ess().round() <= 4
    assert samples.converged is False


def test_a_constant_quantity_does_not_lower_the_ess_of_others():
    x = autoregressive(0, (4, 1000, 2)) * [1, 0]
    assert fm.Samples(np.concatenate(x)).ess().tolist() == [4000, 4000]
    expected = fm.Samples(x[..., :1]).resample(rng=1).ess()[0]
    assert fm.Samples(x).resample(rng=1).ess()[0] == expected


@pytest.mark.parametrize("flatten", [lambda x: x, interleave])
@pytest.mark.parametrize(
    "derive",
    [
        lambda samples: samples.with_values(samples.pooled[:, 1]),
        lambda samples: samples.resample(rng=1),
        lambda samples: samples.with_values(samples.pooled[:, 1]).resample(rng=1),
        lambda samples: fm.Samples(samples),
    ],
)
def test_derived_samples_inherit_the_convergence_status(derive, flatten):
    x = autoregressive(0.3, (4, 2000, 2))
    assert derive(fm.Samples(flatten(x))).converged is True
    x[0, :, 0] += 3
    derived = derive(fm.Samples(flatten(x)))
    assert "R-hat" in derived.doubt()
    assert derived.summary().converged is False
    with pytest.warns(fm.ConvergenceWarning, match="R-hat"):
        assert not fm.expect(lambda x: np.sum(x), derived).converged


def test_expect_and_trace_inherit_the_error_of_interleaved_chains(arviz):
    x = autoregressive(0.8, (4, 5000))
    samples, expected = fm.Samples(interleave(x)), np.ravel(arviz.mcse(x))[0]
    assert fm.expect(lambda x: x, samples).stderr == pytest.approx(expected)
    assert fm.trace(samples).stderr[-1] == pytest.approx(expected)
    with pytest.warns(fm.ConvergenceWarning, match="R-hat"):
        fm.trace(fm.Samples(np.sort(samples.values)))


@pytest.mark.parametrize("name", ["draw", "chain", "km/h", "", ".", ".."])
def test_arviz_keeps_names_that_cannot_be_variables(arviz, name):
    x = autoregressive(0.5, (2, 500, 3))
    data = fm.Samples(x, names=["a", name, "b"]).to_arviz()
    assert np.array_equal(data.posterior["x"].sel(quantity=name), x[..., 1])
    assert np.array_equal(data.posterior["b"], x[..., 2])
    assert len(arviz.summary(data)) == 3
    posterior = fm.Samples(x, names=["x", name, "quantity"]).to_arviz().posterior
    assert np.array_equal(posterior["x_"].sel(quantity_=name), x[..., 1])
    assert np.array_equal(posterior["x"], x[..., 0])


def test_a_reweighted_chain_has_an_honest_error_bar():
    runs = [fm.Samples(x, 0.5 * x) for x in autoregressive(0.9, (200, 10_000))]  # to Normal(½, 1)
    scores = np.array([(run.mean() - 0.5) / run.mcse() for run in runs])
    assert abs(scores.std() - 1) < 4 / math.sqrt(2 * len(runs))
    assert max(runs[0].ess(), runs[0].resample(rng=1).ess()) < 1000
    assert fm.expect(lambda x: x, runs[0]).stderr == pytest.approx(runs[0].mcse())
    slow = autoregressive(0.999, (1, 2000))[0]
    assert "count as a chain" in fm.Samples(slow, 0.1 * slow).doubt()
