"""Draws and points stay independent on NumPy blocks and on threads, within the budget `n`."""

import math
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import integrate, special, stats

import fastmc as fm

# ruff: noqa: NPY002


def assert_near(estimate, exact):
    assert abs(estimate.value - exact) < 4 * estimate.stderr


@pytest.mark.parametrize("source", ["generator", "global", "SciPy", "random"])
def test_randomness_of_its_own_is_drawn_for_each_draw(source):
    noise, frozen = np.random.default_rng(1), stats.norm()
    np.random.seed(1), random.seed(1)
    f = {
        "generator": lambda x: x + noise.normal() > 1,
        "global": lambda x: x + np.random.normal() > 1,
        "SciPy": lambda x: x + frozen.rvs() > 1,
        "random": lambda x: x + random.gauss() > 1,
    }[source]
    with pytest.warns(fm.PerformanceWarning, match="draw by draw"):
        assert_near(fm.expect(f, fm.Normal(), n=10_000, rng=1), stats.norm.sf(2**-0.5))
    with pytest.raises(ValueError, match=r"random numbers of its own.*simulate"):
        fm.expect(f, fm.Normal(), backend="numpy")


@pytest.mark.parametrize(
    "f", [lambda x: x[0] * np.sum(x**2), lambda x: np.cumsum(x[0]), lambda x: x[0] - x[1, ::-1]]
)
def test_a_function_that_mixes_draws_is_refused(f):
    with pytest.raises(ValueError, match="mixes draws"):
        fm.integrate(f, 0, [1] * 3, backend="numpy", rng=1)


@pytest.mark.parametrize(
    "f", [lambda x: np.all(x > 0.98), lambda x: (x.min(axis=1) > 0.98).all() | (x[0] > 2)]
)
def test_a_reduction_that_a_rare_event_hides_runs_on_single_draws(f):
    with pytest.warns(fm.PerformanceWarning, match="reduces across draws"):
        estimate = fm.integrate(f, 0, [1, 1], n=60_000, method="plain", backend="numpy", rng=2)
    assert_near(estimate, 0.02**2)


def test_bools_that_rarely_add_up_do_not_run_on_blocks():
    with pytest.warns(fm.PerformanceWarning, match="draw by draw"):
        fm.integrate(lambda x: special.j0(x) + ((x > 0.99999) + (x > 0.99999)), 0, 1, n=99, rng=1)


def test_an_array_of_another_library_is_a_number():
    class Scalar:
        ndim = 0

        def __init__(self, value):
            self.value = value

        def __array__(self, dtype=None, copy=None):
            return np.array(self.value)

    with pytest.warns(fm.PerformanceWarning):
        assert_near(fm.integrate(lambda x: Scalar(float(x)), 0, 1, n=999, rng=1), 0.5)


@pytest.mark.parametrize(
    "method", ["auto", "plain", "antithetic", "stratified", "lhs", "sobol", "grid"]
)
@pytest.mark.parametrize("n", [100, 5000])
def test_n_bounds_the_evaluations(method, n):
    calls = []

    def f(x):
        calls.append(None)
        return x[0] + x[1]

    fm.integrate(f, 0, [1, 1], n=n, method=method, backend="python", rng=1)
    assert len(calls) <= n + 1 + min(max(n // 16, 16), 128)


@pytest.mark.parametrize(
    ("family", "shape", "start"), [(stats.vonmises, 2, -math.pi), (stats.wrapcauchy, 0.3, 0)]
)
@pytest.mark.parametrize(("loc", "scale"), [(0, 0.5), (2, 1), (1, 2.5)])
def test_a_circular_distribution_is_right_with_a_proposal(family, shape, start, loc, scale):
    def integrand(z):
        return ((loc + scale * z - start) % math.tau + start) ** 2 * family.pdf(z, shape)

    exact, _ = integrate.quad(integrand, start, start + math.tau, limit=200, epsabs=1e-6)
    for proposal in None, fm.Uniform(start, start + math.tau):
        options = {"proposal": proposal, "n": 50_000, "method": "plain", "rng": 1}
        assert_near(fm.expect(lambda x: x * x, family(shape, loc, scale), **options), exact)


def test_equal_points_get_independent_streams(tmp_path):
    def run(count):
        grid = [{"size": 10}] * count
        return fm.sweep(
            lambda rng, size: rng.random(size).sum(), grid, rng=1, store=tmp_path / "runs.db"
        )

    single, repeated = run(1), run(4)
    assert len(set(repeated["value"])) == 4
    assert repeated["value"][0] == single["value"][0]
    assert fm.Sweep.load(tmp_path / "runs.db").parameters == ("size",)


def draw_after_seeding(seed):
    np.random.seed(seed), random.seed(seed)
    time.sleep(0.002)
    return np.random.random() + random.random()


def draw_through_scipy(seed):
    time.sleep(0.002 * (seed % 3))
    return stats.norm.rvs() if seed > 3 else 0.0


@pytest.mark.parametrize("run", [draw_after_seeding, draw_through_scipy])
def test_global_generators_give_the_results_of_a_serial_run(run):
    def run_sweep(workers):
        np.random.seed(1)
        return fm.sweep(run, {"seed": range(20)}, workers=workers)

    assert run_sweep(4) == run_sweep(1)


def test_global_generators_on_an_executor():
    grid = {"seed": range(20)}
    with ThreadPoolExecutor(4) as pool:
        assert fm.sweep(draw_after_seeding, grid, executor=pool) == fm.sweep(
            draw_after_seeding, grid, workers=1
        )
        np.random.seed(1)
        with pytest.warns(fm.PerformanceWarning, match="not on the executor"):
            values = fm.sweep(lambda seed: np.random.random(), grid, executor=pool)["value"]
    assert values.tolist() == np.random.RandomState(1).random(20).tolist()
