import functools
import math
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastmc as fm
from fastmc.kernels.filtering import Cloud, resample


def kalman(data, mean, cov, step, noise, error):
    """The state's first entry is observed. Returns the log-likelihood, means and variances."""
    total, rows = 0.0, []
    for t, y in enumerate(data):
        if t:
            mean, cov = step @ mean, step @ cov @ step.T + noise
        if not math.isnan(y):
            total += stats.norm(mean[0], math.sqrt(cov[0, 0] + error)).logpdf(y)
            gain = cov[0] / (cov[0, 0] + error)
            mean, cov = mean + gain * (y - mean[0]), cov - np.outer(gain, cov[0])
        rows.append((mean, np.diag(cov)))
    return total, *np.swapaxes(rows, 0, 1)


def agrees(run, exact, repeats=30):
    """The spread of repeated runs gives the errors, of which the largest of many may reach 5."""
    tracks = [run(rng=seed) for seed in range(repeats)]
    for name, truth in zip(("log_likelihood", "mean", "var"), exact, strict=True):
        values = np.array([getattr(track, name) for track in tracks])
        error = values.std(axis=0, ddof=1) / math.sqrt(repeats)
        assert (abs(values.mean(axis=0) - np.reshape(truth, error.shape)) < 5 * error).all()


LEVEL = (
    lambda rng, first, drift, error: rng.normal(first, 100),
    lambda rng, x, t, first, drift, error: x + rng.normal(0, drift),
    lambda y, x, t, first, drift, error: fm.Normal(x, error).logpdf(y),
)
WALK = (
    lambda rng: rng.normal(),
    lambda rng, x, t: x + rng.normal(),
    lambda y, x, t: fm.Normal(x, 1).logpdf(y),
)
ONE = np.eye(1)
DATA = [0.3, math.nan, 2.0, 1.1, -0.5, math.nan, math.nan, -3.0]


def test_the_nile(data_folder):
    flow = pd.read_csv(data_folder / "nile.csv")["flow"]
    exact = kalman(flow, np.array([1000.0]), 1e4 * ONE, ONE, 1469.1 * ONE, 15099)
    assert_allclose(
        [exact[0], exact[1][-1, 0], exact[2][-1, 0]], [-638.683447, 798.370293, 4032.157942]
    )
    agrees(
        functools.partial(
            fm.particle_filter, flow, *LEVEL, args=(1000, 1469.1**0.5, 15099**0.5), n=50_000
        ),
        exact,
    )


@pytest.mark.parametrize("kind", ["tuple", "array"])
def test_a_vector_state_with_missing_observations(kind):
    def by_tuple(rng, x, t):
        return x[0] + x[1], x[1] + rng.normal(0, 0.5)

    def in_place(rng, x, t):
        x[0] += x[1]
        x[1] += rng.normal(0, 0.5)
        return x

    model = (
        lambda rng: rng.normal(size=2),
        by_tuple if kind == "tuple" else in_place,
        lambda y, x, t: fm.Normal(x[0], 1).logpdf(y),
    )
    exact = kalman(
        DATA, np.zeros(2), np.eye(2), np.array([[1, 1], [0, 1.0]]), np.diag([0, 0.25]), 1
    )
    agrees(functools.partial(fm.particle_filter, DATA, *model, n=50_000), exact)


def test_the_likelihood_is_unbiased_with_few_particles():
    exact = kalman(DATA, np.zeros(1), ONE, ONE, ONE, 1)[0]
    logs = np.array(
        [fm.particle_filter(DATA, *WALK, n=8, rng=seed).log_likelihood for seed in range(1500)]
    )
    ratios = np.exp(logs - exact)
    assert abs(ratios.mean() - 1) < 4 * stats.sem(ratios)
    assert logs.mean() < exact - 4 * stats.sem(logs)  # which its log is not


def test_times_and_rows_of_observations():
    data = np.ma.masked_equal([[1, 2], [9, 9], [3, 4]], 9)
    track = fm.particle_filter(
        data, lambda rng: 0, lambda rng, x, t: x + t, lambda y, x, t: t + y[0] * y[1], n=3
    )
    assert (track.log_likelihood, track.mean.tolist(), track.var.tolist()) == (
        16,
        [0, 1, 3],
        [0, 0, 0],
    )
    assert_array_equal(track.plot(Figure().subplots()).lines[0].get_ydata(), [0, 1, 3])


def test_the_bits_do_not_depend_on_the_workers():
    first = fm.particle_filter(DATA, *WALK, n=150_001, workers=1)
    again = fm.particle_filter(DATA, *WALK, n=150_001, workers=3, rng=first.seed)
    assert again.log_likelihood == first.log_likelihood
    assert_array_equal([again.mean, again.var, again.ess], [first.mean, first.var, first.ess])


def test_a_function_that_is_not_compiled():
    with pytest.warns(fm.PerformanceWarning, match="log_observation"):
        slow = fm.particle_filter(
            DATA, *WALK[:2], lambda y, x, t: stats.norm.logpdf(y, x), n=2000, rng=1
        )
    assert_allclose(slow.mean, fm.particle_filter(DATA, *WALK, n=2000, rng=1).mean)


@given(
    st.lists(st.sampled_from([0, 0, 1e-200, 0.3, 1, 50]), min_size=1, max_size=40).filter(any),
    st.floats(0, 1, exclude_max=True),
)
def test_each_particle_gets_its_due_of_copies(weights, offset):
    weights, n = np.array(weights, float), len(weights)
    with np.errstate(divide="ignore"):
        logs, ancestors = np.log(weights), np.empty(n + 1, np.int32)
    cloud = Cloud(np.empty((2, 1, n)), logs, ancestors, np.zeros((1, 3)), np.empty((2, 1, 4)))
    resample(cloud, 0.0, weights.sum(), offset)
    copies = np.bincount(cloud.ancestors[:n], minlength=n)
    assert (abs(copies - n * weights / weights.sum()) <= 1 + 1e-9).all()
    assert not copies[weights == 0].any()


@pytest.mark.parametrize(("times", "converged"), [(5, True), (2000, False)])
def test_a_constant_entry_is_doubted_once_few_of_its_values_are_left(times, converged):
    with warnings.catch_warnings(record=True, action="always") as caught:
        track = fm.particle_filter(
            np.random.default_rng(1).uniform(-2, 2, times),
            lambda rng: (rng.normal(), rng.random()),
            lambda rng, x, t: (rng.normal(x[1] * x[0], 1), x[1]),
            lambda y, x, t: -0.5 * (y - x[0]) ** 2,
            n=1000,
            rng=1,
        )
    assert track.converged == converged
    assert ["entry 1 of the state" in str(w.message) for w in caught] == [True] * (not converged)


def test_a_collapse_is_doubted():
    with pytest.warns(fm.ConvergenceWarning, match="at t = 1"):
        assert not fm.particle_filter([0, 30, 30], *WALK, n=1000, rng=1).converged


@pytest.mark.parametrize("n", [100, 100_000])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({2: lambda y, x, t: -np.inf if t == 3 else 0.0}, "time step t = 3 no particle"),
        (
            {2: lambda y, x, t: np.sqrt(3.5 - t)},
            "log_observation returned NaN at t = 4 for the state",
        ),
        ({1: lambda rng, x, t: x / (t - 5)}, "transition returned -?inf at t = 5"),
        ({0: lambda rng: np.log(rng.random() - 0.05)}, "initial returned NaN at t = 0"),
        ({1: lambda rng, x, t: rng.normal(x, 3 - t)}, "scale must not be negative(.|\n)*t = 4"),
        ({1: lambda rng, x, t: (x, x)}, "must return 1 numbers"),
        ({2: lambda y, x, t: (x, x)}, "must return one number"),
        ({0: 3}, "initial must be a function"),
    ],
)
def test_bad_models(changes, message, n):
    with pytest.raises((ValueError, TypeError), match=message):
        fm.particle_filter(DATA, *(changes.get(i, f) for i, f in enumerate(WALK)), n=n, rng=1)


@pytest.mark.parametrize(
    ("data", "n", "message"),
    [([], 9, "data must have"), ([1], 0, "n must be"), ([1], 1e12, "at most")],
)
def test_bad_input(data, n, message):
    with pytest.raises(ValueError, match=message):
        fm.particle_filter(data, *WALK, n=n)
