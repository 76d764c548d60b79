import functools
import math
import pickle
import warnings

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import special, stats

import fastmc as fm
from fastmc.engine import compiled
from fastmc.estimators.methods import METHODS

STRIKES = np.linspace(-1, 2, 40)
CALLS = stats.norm.pdf(STRIKES) - STRIKES * stats.norm.sf(STRIKES)


def call(z, k):
    return max(z - k, 0.0)


def within(estimate, exact, errors=4.5):
    assert np.all(estimate.converged)
    assert np.all(abs(estimate.value - exact) <= errors * estimate.stderr + 1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_curve(method):
    estimate = fm.expect(call, fm.Normal(), over={"k": STRIKES}, method=method, n=2**17, rng=1)
    assert estimate.value.shape == estimate.stderr.shape == estimate.converged.shape == (40,)
    within(estimate, CALLS)
    assert (np.diff(estimate.value, 2) > 0).all()  # as smooth as the truth


@pytest.mark.parametrize("method", ["plain", "antithetic", "sobol", "lhs", "grid"])
@pytest.mark.parametrize(
    "more",
    [{}, {"proposal": fm.Normal(1, 2)}, {"controls": [(lambda z: z * z, 1.0)]}],
    ids=["alone", "proposal", "controls"],
)
def test_an_entry_equals_the_single_call(method, more):
    more = {} if method == "grid" else more
    run = functools.partial(fm.expect, call, fm.Normal(), method=method, n=70_001, rng=2, **more)
    swept = run(over={"k": [0.0, 0.5, 1.5]})
    for i, k in enumerate([0.0, 0.5, 1.5]):
        single = run(args=(k,))
        exactness = 1e-13 if "controls" in more else 0  # their fit is one solve for all entries
        np.testing.assert_allclose(swept.value[i], single.value, exactness)
        np.testing.assert_allclose(swept.stderr[i], single.stderr, 1e-12)
        assert swept.n == single.n


def test_axes_come_in_the_order_of_the_names_and_before_the_results():
    def f(x, scale, power, shift=5.0, *, flip):
        return scale * x**power + shift, -x if flip else x

    over = {"flip": [False, True], "power": range(1, 4)}
    estimate = fm.integrate(f, 0, 1, args=(2.0,), over=over, rng=1)
    assert (estimate.value.shape, estimate.backend) == ((2, 3, 2), "numba")
    within(estimate, [[[2 / (p + 1) + 5, half] for p in (1, 2, 3)] for half in (0.5, -0.5)])
    assert pickle.loads(pickle.dumps(estimate)).over["power"].tolist() == [1, 2, 3]


def test_it_compiles_once_for_any_values():
    def f(z, k):
        return z > k

    before = compiled._loop_and_address.cache_info().misses
    for values in STRIKES, [0.25]:
        fm.expect(f, fm.Normal(), over={"k": values}, n=10_000, rng=1)
    assert compiled._loop_and_address.cache_info().misses == before + 1


def test_each_draw_is_made_once():
    class Counting(stats.rv_continuous):
        made = 0

        def _pdf(self, x):
            return np.ones_like(x)

        def _ppf(self, q):
            Counting.made += q.size
            return q

    dist = Counting(a=0, b=1)()
    fm.expect(call, dist, over={"k": np.linspace(0, 0.5, 30)}, n=2**16, rng=1)
    assert 2**16 <= Counting.made < 2**17


@pytest.mark.parametrize("backend", ["numpy", "python"])
def test_the_backends_agree(backend):
    run = functools.partial(
        fm.expect, lambda z, k: np.maximum(z - k, 0), fm.Normal(), over={"k": [0, 1]}, n=5000, rng=3
    )
    np.testing.assert_allclose(run(backend=backend).value, run().value, 1e-11)


def test_functions_of_other_kinds():
    class Payoff:
        def __call__(self, z, k):
            return z > k

    run = functools.partial(fm.expect, dist=fm.Normal(), over={"k": [0, 1]}, n=4000, rng=3)
    expected = run(lambda z, k: z > k).value
    assert_array_equal(run(numba.njit(lambda z, k: z > k)).value, expected)
    assert_array_equal(run(functools.partial(lambda z, s, k: s * z > k, s=1)).value, expected)
    for f in Payoff(), lambda z, **named: z > named["k"]:
        with pytest.warns(fm.PerformanceWarning):
            np.testing.assert_allclose(run(f).value, expected)


def test_an_integer_that_would_wrap_around_in_one_entry():
    over = {"m": [1, 50, 2, 3, 99]}
    estimate = fm.integrate(lambda x, m: x * 3 ** (m * (m == 50)), 0, 1, over=over, n=4000, rng=1)
    within(estimate, 3.0 ** np.array([0, 50, 0, 0, 0]) / 2)


def test_a_simulation():
    def walk(rng, steps):
        return sum([rng.normal() for _ in range(steps)]) ** 2

    estimate = fm.simulate(walk, over={"steps": [1, 4, 9]}, n=50_000, rng=4)
    within(estimate, [1, 4, 9])
    assert estimate.value[1] == fm.simulate(walk, args=(4,), n=50_000, rng=4).value


def test_stored_draws():
    samples = fm.Samples(fm.Normal().sample(20_000, rng=5))
    estimate = fm.expect(call, samples, over={"k": STRIKES})
    within(estimate, CALLS)
    assert estimate.value[7] == fm.expect(call, samples, args=(STRIKES[7],)).value


def test_infinite_limits_serve_every_entry():
    def density(x, centre):
        return math.exp(-((x - centre) ** 2) / 2)

    over = {"centre": [-40, 0, 3, 250]}
    within(fm.integrate(density, -np.inf, np.inf, over=over, rng=6), math.sqrt(math.tau))


@pytest.mark.parametrize("method", ["vegas", "auto", "stratified"])
def test_a_map_is_learnt_for_all_entries(method):
    def peak(x, centre):
        return math.exp(-200 * ((x[0] - centre) ** 2 + (x[1] - 0.5) ** 2 + (x[2] - 0.5) ** 2))

    centres, root = np.linspace(0.1, 0.9, 50), math.sqrt(200)
    exact = (special.erf(root * centres) + special.erf(root * (1 - centres))) / 2
    estimate = fm.integrate(peak, 0, [1, 1, 1], over={"centre": centres}, method=method, rng=7)
    within(estimate, exact * (math.pi / 200) ** 1.5)


def test_a_tolerance_is_met_by_every_entry():
    estimate = fm.expect(call, fm.Normal(), over={"k": STRIKES}, rtol=0.01, method="plain", rng=8)
    low, high = estimate.interval()
    assert ((high - low) / 2 <= 0.01 * estimate.value).all()
    within(estimate, CALLS)


@pytest.mark.parametrize("method", ["auto", "plain", "grid"])
def test_an_entry_that_stays_zero_is_named_and_holds_nothing_up(method):
    with pytest.warns(fm.ConvergenceWarning, match=r"1 of 3 entries \(k=50\).*zero on all"):
        estimate = fm.expect(
            call, fm.Normal(), over={"k": [0, 50, 1]}, rtol=0.02, method=method, rng=9
        )
    assert estimate.converged.tolist() == [True, False, True]
    assert estimate.n < 10**6


def test_workers_resume_and_trace():
    run = functools.partial(fm.expect, call, fm.Normal(), over={"k": STRIKES}, method="sobol")
    whole = run(n=2**20, rng=10, workers=1, trace=True)
    resumed = run(n=2**20, resume=run(n=2**16, rng=10), workers=3)
    assert_array_equal([resumed.value, resumed.stderr], [whole.value, whole.stderr])
    assert_array_equal(whole.trace.mean[-1], whole.value)
    with pytest.raises(ValueError, match="over has changed"):
        run(n=2**21, resume=whole, over={"k": STRIKES + 1})


def test_errors_name_the_entry():
    with pytest.raises(ValueError, match=r"NaN at x = .* with k=-0\.001"):
        fm.integrate(lambda x, k: np.sqrt(x + k), 0, 1, over={"k": [1, -0.001, 2]}, method="plain")

    def fussy(x, k):
        if k == 3 and x > 0.9999:
            raise KeyError("no")
        return x

    with pytest.raises(KeyError, match="with k=3"):
        fm.integrate(fussy, 0, 1, over={"k": range(9)}, method="plain", rng=1)
    with pytest.raises(ValueError, match=r"does not cover.* with k=-1"):
        fm.expect(call, fm.Normal(), proposal=fm.Exponential(), over={"k": [1, -1]})


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({}, "over is empty"),
        ({"k": []}, r"over\['k'\] is empty"),
        ({"j": [1]}, r"no parameter 'j'; it takes \(z, k\)"),
        ({"z": [1], "k": [1]}, "multiple values"),
        ({"k": 3}, "must be a list"),
        ({"k": ["a"]}, "real numbers"),
        ({"k": [[1, 2]]}, "list of numbers"),
        ({"k": [math.nan]}, "missing"),
        ({"k": range(10**12)}, "the limit is 100,000"),
        ([1, 2], "over must map"),
    ],
)
def test_bad_input(over, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fm.expect(call, fm.Normal(), over=over)


def test_a_long_result_prints_briefly_and_plots():
    from matplotlib.figure import Figure

    with warnings.catch_warnings(action="ignore"):
        over = {"a": np.geomspace(1, 100, 20), "b": range(30)}
        estimate = fm.integrate(lambda x, a, b: a * x + b, 0, 1, over=over, n=1000, rng=1)
    assert len(repr(estimate)) < 1000
    ax = estimate.plot(Figure().subplots())
    assert (ax.get_xlabel(), ax.get_xscale(), ax.get_ylabel()) == ("a", "log", "b")
    assert_array_equal(ax.collections[0].get_array(), estimate.value.T)
