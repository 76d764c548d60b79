"""Users' code with annotations that cannot be evaluated, lazy imports and forkserver pools."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import fastmc as fm
from tests.projects import import_project

FILES = {
    "helpers.py": "def halve(x: Missing) -> Missing: return x / 2",
    "model.py": """
        import dataclasses
        from typing import TYPE_CHECKING
        lazy import math
        lazy import numpy
        lazy import scipy.special
        lazy import not_installed
        lazy import fastmc as fm
        lazy from helpers import halve
        if TYPE_CHECKING:
            from elsewhere import Missing

        type Number = Missing | float

        @dataclasses.dataclass
        class Settings:
            scale: Missing = 2.0
            shift: Number = 0.0

        def f(x: Missing, k: Number = 1.0) -> Missing:
            if x > 1e300:  # so these imports are still pending when it is compiled
                return math.sqrt(x) + numpy.exp(halve(x))
            return k * x * x

        def run[T: Missing](rng: Missing, k: T, settings: Settings = Settings()) -> Missing:
            if k < 0:
                return not_installed.value
            return halve(numpy.float64(k)) * settings.scale + scipy.special.erf(0)

        def log_density(x: Missing, k: Missing = 1.0) -> Missing:
            return -k * halve(numpy.sum(x * x))

        def log_likelihood(x: Missing, k: Missing = 1.0) -> Missing:
            return -k * halve(x * x)

        def density(x: Missing, k: Missing = 1.0) -> Missing:
            return math.pow(x, k)

        def draw(rng: Missing, k: Missing = 1.0) -> Missing:
            return k * halve(rng.random())

        def to_distribution(p: Missing) -> Missing:
            return fm.Binomial(10, p)

        def hyperprior(a: Missing, b: Missing) -> Missing:
            return -2.5 * numpy.log(a + b)
    """,
}


@pytest.fixture
def model(tmp_path):
    with import_project(tmp_path, FILES) as module:
        yield module


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as executor:
        yield executor


def assert_near(estimate, exact):
    assert np.all(abs(estimate.value - exact) <= 4 * estimate.stderr)


@pytest.mark.parametrize("is_remote", [False, True])
def test_estimators(model, pool, is_remote):
    options = {"executor": pool if is_remote else None, "n": 50_000, "rng": 1, "backend": "numba"}
    assert_near(fm.integrate(model.f, 0, 1, **options), 1 / 3)
    assert_near(fm.expect(model.f, fm.Normal(), over={"k": [1, 2]}, **options), [1, 2])
    assert_near(fm.simulate(model.draw, **options), 1 / 4)
    assert_near(fm.integrate(model.f, 0, 1, controls=[(model.density, 0.5)], **options), 1 / 3)
    draws = fm.rejection_sample(model.density, fm.Uniform(), **options)
    assert abs(draws.mean() - 2 / 3) < 4 * draws.mcse()


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_stored_sweep(model, pool, is_remote, tmp_path):
    options = {"executor": pool if is_remote else None, "store": tmp_path / "runs.db"}
    for values in [1, 2], [1, 2, 3]:
        assert fm.sweep(model.run, {"k": values}, **options)["value"].tolist() == values


def test_chains_and_posteriors(model):
    chains = fm.mcmc(model.log_density, [0.0, 0.0], rng=1, backend="numba")
    assert np.all(abs(chains.mean()) < 4 * chains.mcse())
    posterior = fm.bayes.posterior(model.log_likelihood, fm.Normal())
    assert pickle.loads(pickle.dumps(posterior)).std() == pytest.approx(0.5**0.5)
    prior = fm.bayes.jeffreys(model.to_distribution, 0, 1)
    assert fm.bayes.posterior(lambda p: 0.0, prior).mean() == pytest.approx(0.5, abs=1e-4)
    fit = fm.bayes.shrink_binomial([3, 5, 7], [10] * 3, method="full", hyperprior=model.hyperprior)
    assert fit.groups.mean()[1] == pytest.approx(0.5, abs=1e-4)


def test_a_wrong_name_is_reported_without_evaluating_annotations(model):
    with pytest.raises(TypeError, match="cannot be given x"):
        fm.integrate(model.f, 0, 1, over={"x": [1]})
