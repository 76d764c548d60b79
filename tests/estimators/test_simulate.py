"""`simulate` against exact values, within 4 standard errors."""

import math

import numba
import numpy as np
import pytest
from scipy import stats

import fastmc as fm


def check(estimate, exact):
    assert np.all(estimate.converged)
    assert np.all(abs(estimate.value - np.array(exact)) <= 4 * estimate.stderr)


def ruin(rng, start, goal):
    fortune, steps = start, 0
    while 0 < fortune < goal:
        fortune, steps = fortune + (1 if rng.random() < 0.5 else -1), steps + 1
    return fortune == goal, steps


def test_a_stopping_time():
    estimate = fm.simulate(ruin, args=(3, 10), rng=1)
    check(estimate, [0.3, 21])
    assert (estimate.n, estimate.method, estimate.backend) == (2**20, "plain", "numba")


def test_a_queue():
    def busy_period(rng, load):
        """Of an M/M/1 queue, whose mean is 1 / (1 - load)."""
        time, work = 0.0, rng.exponential()
        while True:
            gap = rng.exponential(scale=1 / load)
            if gap >= work:
                return time + work
            time, work = time + gap, work - gap + rng.exponential()

    check(fm.simulate(busy_period, args=(0.5,), rng=1), 2)


def test_a_path_made_by_a_helper_that_is_already_compiled():
    @numba.njit
    def path(rng, steps):
        return np.cumsum(rng.normal(0, 1, size=steps))

    # By Sparre Andersen's theorem, a symmetric walk stays positive with the chance C(2n, n) / 4**n.
    check(fm.simulate(lambda rng: path(rng, 10).min() > 0, rng=1), math.comb(20, 10) / 4**10)


def test_a_size_that_is_itself_drawn():
    check(fm.simulate(lambda rng: rng.gamma(2, 500, size=rng.poisson(20)).sum(), rng=1), 20_000)


METHODS = {
    "random": (lambda rng: rng.random(), stats.uniform()),
    "uniform": (lambda rng: rng.uniform(-1, high=3), stats.uniform(-1, 4)),
    "standard_normal": (lambda rng: rng.standard_normal(), stats.norm()),
    "normal": (lambda rng: rng.normal(scale=2, loc=1), stats.norm(1, 2)),
    "lognormal": (lambda rng: rng.lognormal(0, 2), stats.lognorm(2)),
    "standard_exponential": (lambda rng: rng.standard_exponential(), stats.expon()),
    "exponential": (lambda rng: rng.exponential(3), stats.expon(0, 3)),
    "gamma": (lambda rng: rng.gamma(0.4, 3), stats.gamma(0.4, scale=3)),
    "beta": (lambda rng: rng.beta(2, 0.5), stats.beta(2, 0.5)),
    "poisson": (lambda rng: rng.poisson(12), stats.poisson(12)),
    "binomial": (lambda rng: rng.binomial(50, 0.7), stats.binom(50, 0.7)),
    "integers": (lambda rng: rng.integers(7), stats.randint(0, 7)),
    "integers from": (lambda rng: rng.integers(-3, 4, size=2)[1], stats.randint(-3, 4)),
    "many integers": (lambda rng: rng.integers(3 * 2**61), stats.uniform(0, 3 * 2.0**61)),
}


@pytest.mark.parametrize(("draw", "reference"), METHODS.values(), ids=METHODS)
def test_each_method_on_both_backends_and_on_numpys_generator(draw, reference):
    def below(rng, points):
        return draw(rng) <= points

    points = reference.ppf([0.01, 0.2, 0.5, 0.8])
    check(fm.simulate(below, args=(points,), rng=1, backend="numba"), reference.cdf(points))
    compiled, plain = (
        fm.simulate(below, args=(points,), n=1500, rng=1, backend=backend)
        for backend in ("numba", "python")
    )
    assert compiled.value == pytest.approx(plain.value, 1e-12)
    assert below(np.random.default_rng(1), points).shape == (4,)


def test_draws_of_different_kinds_and_runs_are_independent():
    def products(rng):
        u, z, e = rng.random() - 0.5, rng.normal(), rng.exponential() - 1
        return u * z, u * e, (z * z - 1) * e, z * rng.normal()

    check(fm.simulate(products, n=10**7, rng=1), [0, 0, 0, 0])


def test_the_interval_holds_the_truth_in_95_of_100_runs():
    runs = 400
    intervals = [
        fm.simulate(ruin, args=(3, 10), n=3000, rng=seed).interval() for seed in range(runs)
    ]
    held = np.mean([low[1] < 21 < high[1] for low, high in intervals])
    assert abs(held - 0.95) < 4 * math.sqrt(0.95 * 0.05 / runs)


def test_the_same_bits_for_any_workers():
    runs = [
        fm.simulate(ruin, args=(3, 10), n=500_001, rng=1, workers=w, trace=True) for w in (1, 2, 7)
    ]
    assert len({(*run.value, *run.stderr) for run in runs}) == 1
    assert runs[0].trace.mean[-1].tolist() == runs[0].value.tolist()


def test_numpys_other_methods_run_in_python():
    def f(rng):
        return (
            rng.choice([1.0, 5.0])
            + rng.normal(size=(2, 2)).sum()
            + stats.norm.rvs(random_state=rng)
        )

    with pytest.warns(fm.PerformanceWarning, match="'choice' of type Rng"):
        estimate = fm.simulate(f, n=2000, rng=1)
    check(estimate, 3)
    assert estimate.value == pytest.approx(fm.simulate(f, n=2000, rng=1, backend="python").value)


def test_arithmetic_follows_numpy_without_disturbing_the_stream():
    def f(rng):
        return math.exp(math.log(max(rng.normal(), 0.0))) + math.atan(1 / min(rng.normal(), 0.0))

    compiled, plain = (fm.simulate(f, n=3000, rng=1, backend=b).value for b in ("numba", "python"))
    assert compiled == pytest.approx(plain, 1e-12)


def test_a_chaotic_function_is_still_compiled():
    def f(rng):
        x = rng.random()
        for _ in range(100):
            x = math.sin(math.pi * x) * 0.9999
        return x

    assert fm.simulate(f, n=2000, rng=1).backend == "numba"


def test_an_event_that_never_happens_has_not_converged():
    with pytest.warns(fm.ConvergenceWarning, match="zero on all"):
        estimate = fm.simulate(lambda rng: rng.normal() > 7, rng=1)
    assert not estimate.converged
    assert estimate.interval()[1] > 0


def raises_late(rng):
    if rng.random() < 1e-4:
        raise KeyError("late")
    return 1.0


@pytest.mark.parametrize(
    ("f", "options", "error", "message"),
    [
        (lambda rng: math.sqrt(rng.normal(4)), {}, ValueError, r"NaN at simulation \d"),
        (raises_late, {}, KeyError, "late"),
        (lambda rng: np.ones(3)[rng.poisson(0.05)], {}, IndexError, "out of bounds"),
        (lambda rng: rng.normal(0, rng.normal(4)), {}, ValueError, "scale must not be negative"),
        (lambda rng: rng.poisson(-1), {}, ValueError, "lam must"),
        (lambda rng: rng.binomial(3, 1.5), {}, ValueError, "p between 0 and 1"),
        (lambda rng: rng.integers(0), {}, ValueError, "low must be below high"),
        (lambda rng: rng.gamma(math.nan), {}, ValueError, "shape must be finite"),
        (lambda rng: None, {}, TypeError, "must return a real number"),
        (lambda rng: 1.0, {"method": "sobol"}, ValueError, "method must be one of"),
        (lambda rng: 1.0, {"backend": "numpy"}, ValueError, "backend must be one of"),
    ],
)
def test_errors(f, options, error, message):
    with pytest.raises(error, match=message):
        fm.simulate(f, rng=1, **options)
