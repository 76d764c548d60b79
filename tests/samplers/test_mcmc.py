import functools
import json
import math
import pickle
import warnings

import arviz
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import fastmc as fm
from fastmc.cli import main
from perf.models import MODELS


def agrees(chains, means, sds, errors=4.5):
    """Of the first parameters: the means, and the mean squares about them."""
    deviations = (chains.pooled[:, : len(means)] - means) / sds
    moments = chains.with_values(np.hstack([deviations, deviations**2 - 1]))
    assert chains.converged
    assert (abs(moments.mean()) < errors * moments.mcse()).all()
    assert chains.ess().min() > 1000


@pytest.mark.parametrize("make", MODELS)
def test_published_posteriors(make, data_folder):
    model = make(data_folder)
    chains = fm.mcmc(model.log_density, model.init, bounds=model.bounds, args=model.args, rng=1)
    assert chains.values.shape == (4, 1000, len(model.init))
    agrees(chains, model.means, model.sds)


def test_eight_schools_by_nuts(data_folder):
    def gradient(x, effects, errors):
        pulls = (effects - x[0] - x[1] * x[2:]) / errors**2
        top = pulls.sum() - x[0] / 25, np.sum(pulls * x[2:]) - 2 * x[1] / (25 + x[1] ** 2)
        return np.concatenate((np.array(top), x[1] * pulls - x[2:]))

    model = MODELS[0](data_folder)
    chains = fm.mcmc(
        model.log_density,
        model.init,
        bounds=model.bounds,
        args=model.args,
        gradient=gradient,
        rng=1,
    )
    agrees(chains, model.means, model.sds)


def gaussian(x, root):
    return -0.5 * np.sum((root @ x) ** 2)


def gaussian_gradient(x, root):
    return -(root.T @ (root @ x))


@pytest.mark.parametrize("gradient", [None, gaussian_gradient])
@pytest.mark.parametrize("axes", [2, 20])
def test_a_far_start_on_a_narrow_ridge_of_mixed_scales(axes, gradient):
    rng = np.random.default_rng(axes)
    factor = stats.ortho_group.rvs(axes, random_state=rng) * np.geomspace(1, 1e-3, axes)
    factor *= np.geomspace(1e-4, 1e4, axes)[:, None]
    sds = np.linalg.norm(factor, axis=1)
    chains = fm.mcmc(gaussian, 1000 * sds, args=(np.linalg.inv(factor),), gradient=gradient, rng=1)
    agrees(chains, np.zeros(axes), sds)
    assert chains.divergences == (0 if gradient else None)


def test_nuts_in_many_dimensions():
    sds = np.geomspace(0.01, 10, 120)
    chains = fm.mcmc(
        lambda x, s: -0.5 * np.sum((x / s) ** 2),
        np.ones(120),
        gradient=lambda x, s: -x / s**2,
        args=(sds,),
        rng=1,
    )
    agrees(chains, np.zeros(120), sds)


def test_bounds_bring_their_jacobians_and_are_never_crossed():
    def log_density(x):
        if not (x[0] > 1 and x[1] < -2 and 3 < x[2] < 5):
            raise KeyError
        return -x[0] + 2 * x[1]

    chains = fm.mcmc(log_density, [2, -3, 4], bounds=[(1, None), (-np.inf, -2), (3, 5)], rng=1)
    agrees(chains, [2, -2.5, 4], [1, 0.5, 3**-0.5])


def test_bounds_that_are_very_far():
    chains = fm.mcmc(lambda x: -0.5 * ((x - 0.3) / 0.01) ** 2, 0, bounds=(-1e18, 1e300), rng=1)
    agrees(chains, [0.3], [0.01])


@pytest.mark.parametrize(
    ("f", "gradient", "sd"),
    [
        (lambda x: -abs(x), lambda x: -1.0 if x >= 0 else 1.0, 2**0.5),
        (lambda x: np.float32(200 - x * x / 2), lambda x: -x, 1),
        (lambda x: -x * x / 2, lambda x: 1e-6 - x, 1),
        (
            lambda x: fm.Normal(0, np.exp(1e5 * x)).logpdf(0) + 1e5 * x - 5e11 * x * x,
            lambda x: -1e12 * x,
            1e-6,
        ),
    ],
    ids=["a kink", "float32", "approximate", "overflowing nearby"],
)
def test_gradients_that_are_right_enough(f, gradient, sd):
    agrees(fm.mcmc(f, 0, gradient=gradient, draws=2000, rng=1), [0], [sd])


def test_an_endless_ridge_never_counts_as_converged():
    for seed in range(5):
        with (
            warnings.catch_warnings(action="error"),
            pytest.raises((ValueError, fm.ConvergenceWarning)),
        ):
            fm.mcmc(lambda x: -((x[0] + x[1]) ** 2), [1, 1], rng=seed)


def test_one_parameter_is_a_float():
    chains = fm.mcmc(lambda p: 6 * math.log(p) + 4 * math.log1p(-p), 0.5, bounds=(0, 1), rng=1)
    agrees(chains, [7 / 12], [stats.beta(7, 5).std()])


def test_a_banana():
    chains = fm.mcmc(
        lambda x: -(x[0] ** 2) / 200 - (x[1] + 0.03 * x[0] ** 2 - 3) ** 2 / 2, [0, 0], rng=1
    )
    agrees(chains, [0, 0], [10, 19**0.5])


def test_the_error_bars_are_calibrated():
    runs = [
        fm.mcmc(lambda x: -x[0] - (x[1] - x[0]) ** 2, [1, 0], bounds=[(0, None), None], rng=i)
        for i in range(100)
    ]
    scores = np.array([(run.mean()[1] - 1) / run.mcse()[1] for run in runs])
    assert abs(scores.mean()) < 4 / math.sqrt(100)
    assert abs(scores.std() - 1) < 4 / math.sqrt(200)


@pytest.mark.parametrize("gradient", [None, lambda x: -x])
def test_the_bits_do_not_depend_on_the_workers(gradient):
    run = functools.partial(fm.mcmc, lambda x: -np.sum(x**2) / 2, np.zeros(8), gradient=gradient)
    first = run(workers=1)
    assert_array_equal(run(rng=first.seed, workers=3).values, first.values)
    assert_array_equal(pickle.loads(pickle.dumps(first)).values, first.values)


@pytest.mark.parametrize("gradient", [None, lambda x: -x])
def test_a_function_that_is_not_compiled(gradient):
    with pytest.warns(fm.PerformanceWarning):
        chains = fm.mcmc(
            lambda x: -special.xlog1py(x * x, math.e - 1) / 2, 0, gradient=gradient, rng=1
        )
    agrees(chains, [0], [1])


def test_diagnostics_agree_with_arviz_and_keep_the_names():
    chains = fm.mcmc(
        lambda x: -np.sum(x**2), [0, 0], gradient=lambda x: -2 * x, names=["a", "b"], rng=1
    )
    summary, data = chains.summary(), chains.to_arviz()
    theirs = [
        arviz.rhat(data),
        arviz.ess(data),
        arviz.ess(data, method="tail", prob=(0.05, 0.95)),
        arviz.mcse(data),
    ]
    ours = [summary.rhat, summary.ess, summary.ess_tail, summary.mcse]
    assert_allclose(ours, [[float(each[name]) for name in "ab"] for each in theirs], 1e-3)
    assert data.sample_stats["diverging"].shape == (4, 1000)
    assert "0 diverged" in repr(summary)
    figure = chains.plot_trace(Figure())
    assert [ax.get_ylabel() for ax in figure.axes[::2]] == ["a", "b"]
    assert_array_equal(figure.axes[2].lines[3].get_ydata(), chains.values[3, :, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fm.mcmc(lambda x: -x * x, 0, draws=30, rng=1), "for longer"),
        (lambda: fm.mcmc(lambda x: 0.0 if x == 1 else -np.inf, 1, rng=1), "never changes"),
        (
            lambda: fm.mcmc(
                lambda x: -((abs(x) - 50) ** 2), [[-50], [50]], chains=2, warmup=0, rng=1
            ),
            "disagree",
        ),
        (
            lambda: fm.mcmc(
                lambda x: -x if x > 0 else -np.inf, 1, gradient=lambda x: -1.0, draws=400, rng=1
            ),
            "trajectories diverged",
        ),
        (lambda: fm.mcmc(lambda p: -0.99 * math.log1p(-p), 0.5, bounds=(0, 1), rng=1), "piles up"),
    ],
)
def test_doubtful_chains_say_so(call, message):
    with pytest.warns(fm.ConvergenceWarning, match=message):
        chains = call()
    assert not chains.converged
    assert not chains.summary().converged


def square(x):
    return -np.sum(x**2)


@pytest.mark.parametrize(
    ("f", "init", "more", "message"),
    [
        (lambda x: np.log(x), 0, {}, "at the start, x = 0.0.* the density is zero"),
        (lambda x: np.log(x), -1, {}, "at the start.* is NaN"),
        (square, [0, 2], {"bounds": [None, (0, 1)]}, "outside the bounds: parameter 1 is 2"),
        (square, [0], {"bounds": [(0, 1)]}, "strictly between"),
        (square, [0, 0], {"bounds": [(-1, 1)]}, "for each of 2 parameters"),
        (square, [0], {"bounds": [(1, -1)]}, "low below high"),
        (square, [0, 0], {"bounds": (-1, 1)}, r"list of \(low, high\)"),
        (square, [math.nan], {}, "init must be finite"),
        (square, [[0], [1]], {}, "a row for each of the 4 chains"),
        (square, np.zeros(5000), {}, "2,000 at most"),
        (square, [0], {"draws": 1e12}, "at most"),
        (square, [0, 0], {"names": ["a"]}, "names must be 2"),
        (square, [0], {"warmup": -1}, "warmup must be"),
        (lambda x: (x, x), 0, {}, "must return one number"),
        (lambda x: np.sqrt(2 - x) - x * x, 0, {}, r"returned NaN at x = \d"),
        (lambda x: -(x[0] ** 2), [0, 0], {}, "no finite integral"),
        (square, [0, 0], {"gradient": lambda x: -x}, "gradient does not match"),
        (
            square,
            [1, 1],
            {"gradient": lambda x: (-2 * x[0], 2 * x[1])},
            "entry 1 is 2, but the slope is -2",
        ),
        (square, [0, 0], {"gradient": lambda x: x[0]}, "must return 2 numbers"),
    ],
)
def test_bad_input(f, init, more, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fm.mcmc(f, init, rng=1, **more)


def test_what_the_function_raises_reaches_the_caller():
    with pytest.raises(IndexError, match="which the sampler tried"):
        fm.mcmc(lambda x, table: table[int(abs(x))], 0, args=(np.zeros(2),), rng=1)


def overflowing(x, seen):
    """A Normal(0, 1) that overflows from x = 7.1 on, out of the reach of NumPy's rules."""
    from math import exp

    seen.append(float(x))
    return -x * x / 2 + 0 * exp(100 * x)


def test_chains_turn_back_from_an_overflow_far_out():
    seen = []
    with pytest.warns(fm.PerformanceWarning):
        chains = fm.mcmc(lambda x: overflowing(x, seen), 0, rng=1)
    assert max(seen) > 7.1
    agrees(chains, [0], [1])


@pytest.mark.parametrize(
    ("f", "gradient"),
    [
        (lambda x: overflowing(x + 6, []) + 6 * x, None),
        (lambda x: -x * x / 2, lambda x: -x + 0 * overflowing(x + 6, [])),
    ],
    ids=["of the density", "of the gradient"],
)
@pytest.mark.filterwarnings("ignore::fastmc.PerformanceWarning")
def test_an_overflow_beside_mass_reaches_the_caller(f, gradient):
    with pytest.raises(OverflowError, match=r"x = 1\.09.*beside mass"):
        fm.mcmc(f, 0, gradient=gradient, draws=200, warmup=0, rng=1)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.py").write_text("def f(x):\n    return -x[0] ** 2 - x[1]\n")

    def run(line):
        return CliRunner().invoke(main, f"mcmc model.py:f --init -1,1 --seed 1 {line}".split())

    expected = fm.mcmc(lambda x: -(x[0] ** 2) - x[1], [-1, 1], bounds=[None, (0, None)], rng=1)
    printed = run("--names mu,sigma --bounds sigma=0: -o draws.csv --plot traces.png").stdout
    assert printed.splitlines()[2].startswith("sigma")
    assert_allclose(pd.read_csv("draws.csv")[["mu", "sigma"]], expected.pooled, 1e-12)
    record = json.loads(run("--bounds :,0:inf --json -o draws.npy").stdout)
    assert (record["rhat"], record["converged"]) == (expected.rhat().tolist(), True)
    assert_array_equal(np.load("draws.npy"), expected.values)
    assert "--bounds must be like" in run("--bounds tau=0:1").stderr
