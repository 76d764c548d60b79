"""Every method against exact values, within 4 standard errors, and against the promises."""

import dataclasses
import functools
import math
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import fastmc as fm

RANDOM = ["plain", "antithetic", "stratified", "lhs", "sobol", "vegas", "auto"]
each_random = pytest.mark.parametrize("method", RANDOM)
each_method = pytest.mark.parametrize("method", [*RANDOM, "grid"])
quietly = functools.partial(
    warnings.catch_warnings, action="ignore", category=fm.ConvergenceWarning
)

TAIL = 0.00134989803163009


def check(estimate, exact):
    assert np.all(estimate.converged)
    assert np.all(abs(estimate.value - np.array(exact)) <= 4 * estimate.stderr)


def wave(x):
    return math.cos(x[0] + 2 * x[1]) * math.exp(x[2])


WAVE = math.cos(1.5) * 2 * math.sin(0.5) * math.sin(1) * (math.e - 1)
on_wave = functools.partial(fm.integrate, wave, 0, [1, 1, 1], rng=1)


@each_method
def test_a_smooth_integral_and_its_trace(method):
    estimate = on_wave(method=method, n=300_000, trace=True)
    check(estimate, WAVE)
    assert 150_000 < estimate.n <= 300_000
    assert estimate.method == method or method == "auto" != estimate.method
    trace = estimate.trace
    assert (trace.n[-1], trace.mean[-1], trace.stderr[-1]) == (
        estimate.n,
        estimate.value,
        estimate.stderr,
    )
    assert (np.diff(trace.n) > 0).all()
    assert abs(trace.mean[-2] - WAVE) < 5 * trace.stderr[-2]


@each_method
@pytest.mark.parametrize(
    "dist",
    [
        fm.Normal(1, 2),
        2 - fm.Exponential(3).truncate(0.1, 1),
        fm.Normal().truncate(5),
        fm.Normal().truncate(45),
        fm.LogNormal(0, 0.5),
        fm.Cauchy().truncate(-1, 9),
        fm.Beta(4, 8),
        fm.Poisson(3),
        stats.triang(0.3),
    ],
    ids=lambda dist: str(dist) if isinstance(dist, fm.Distribution) else "SciPy's",
)
def test_expectations_through_each_kind_of_quantile(dist, method):
    estimate = fm.expect(lambda x: (x, x * x), dist, n=20_000, method=method, rng=1)
    check(estimate, [dist.mean(), dist.var() + dist.mean() ** 2])


@each_random
def test_proposals_controls_and_methods_combine(method):
    normal = fm.MultivariateNormal([0, 0], [[1, 0.5], [0.5, 1]])
    options = {"proposal": fm.Normal(0.3, 1.5), "method": method, "n": 2**17, "rng": 1}
    controls = [(lambda x: x[0] + x[1], 0), (lambda x, rate: (rate * x[0]) ** 2, 0.04)]
    estimate = fm.expect(
        lambda x, rate: math.exp(rate * x.sum()), normal, args=(0.2,), controls=controls, **options
    )
    check(estimate, math.exp(0.06))


def sd_of_a_draw(estimate):
    return estimate.stderr * math.sqrt(estimate.n)


def test_the_variance_with_a_control():
    controls = [
        (lambda z: z, 0),
        (lambda z: 2 * z + 1, 1),
        (lambda z: 1, 1),
    ]  # two tell nothing new
    estimate = fm.expect(math.exp, fm.Normal(), controls=controls, method="plain", n=4e6, rng=1)
    check(estimate, 1.64872127070013)
    assert sd_of_a_draw(estimate) == pytest.approx(math.sqrt(1.95249244201256), 0.03)


def test_a_controls_known_value_is_its_integral():
    estimate = fm.integrate(
        lambda x: 3 * x + 1, 0, 4, controls=[(lambda x: x, 8)], method="plain", rng=1
    )
    assert (estimate.value, estimate.stderr) == pytest.approx((28, 0), abs=1e-8)


def test_a_wrong_known_value_is_noticed():
    with pytest.warns(fm.ConvergenceWarning, match=r"controls\[0\] comes out as 0\.[45]"):
        assert not fm.integrate(math.exp, 0, 1, controls=[(lambda x: x, 0.51)], rng=1).converged
    with quietly():
        assert fm.integrate(math.exp, 0, 1, controls=[(lambda x: x, 0.6)], rtol=1e-3).n < 10**7


@pytest.mark.parametrize(
    ("estimate", "exact", "variance"),
    [
        (functools.partial(fm.integrate, math.exp, 0, 1), math.e - 1, 0.00391249694962542),
        (functools.partial(fm.expect, lambda x: x, fm.Exponential()), 1, 1 - math.pi**2 / 12),
    ],
)
def test_the_variance_of_an_antithetic_pair(estimate, exact, variance):
    result = estimate(method="antithetic", n=4e6 + 1, rng=1)
    check(result, exact)
    assert result.n == 4e6
    assert sd_of_a_draw(result) / math.sqrt(2) == pytest.approx(math.sqrt(variance), 0.01)


def bell(x):
    return math.exp(-30 * np.sum((x - 0.4) ** 2))


def test_each_method_gains_where_it_should():
    def gain(method, f, axes):
        errors = [fm.integrate(f, 0, [1] * axes, method=m, rng=1).stderr for m in ("plain", method)]
        return errors[0] / errors[1]

    assert gain("lhs", lambda x: np.sum(x**2), 20) > 1000
    assert gain("sobol", wave, 3) > 300
    assert gain("stratified", bell, 2) > 50
    assert gain("vegas", bell, 6) > 10
    assert gain("auto", bell, 6) > 100


def test_a_small_pilot_does_not_spoil_a_function_that_is_nearly_level():
    errors = [
        fm.integrate(np.linalg.norm, 0, [1] * 30, n=2**13, method=m, rng=1).stderr
        for m in ("plain", "vegas")
    ]
    assert errors[1] < errors[0]


def test_strata_get_draws_where_the_variance_is():
    def gain(f):
        errors = [fm.integrate(f, 0, 1, method=m, rng=1).stderr for m in ("lhs", "stratified")]
        return errors[0] / errors[1]

    assert gain(lambda x: math.sin(3000 * x) * (x < 1 / 64)) > 10


@pytest.mark.parametrize(
    ("f", "dist"),
    [
        (lambda x: math.sin(1e6 * x[0] * x[1]), [fm.Uniform()] * 2),
        (lambda x: np.prod(np.sign(x)), [fm.Normal()] * 40),
        (lambda x: x[0] * x[1] > 0.3, [fm.Beta(2, 3), fm.Gamma(2, rate=1)]),
        (lambda z: z + 1e9, fm.Normal()),
    ],
)
@pytest.mark.parametrize("n", [10**4, 10**6])
def test_auto_is_never_much_worse_than_plain(f, dist, n):
    auto, plain = (fm.expect(f, dist, n=n, method=m, rng=1) for m in ("auto", "plain"))
    assert auto.stderr < 1.7 * plain.stderr
    assert abs(auto.value - plain.value) < 4 * math.hypot(auto.stderr, plain.stderr)


def uneven_peaks(x):
    wide = math.exp(-((x[0] - 0.2) ** 2 + (x[1] - 0.3) ** 2) / 1e-3)
    return wide + 100 * math.exp(-((x[0] - 0.8) ** 2 + (x[1] - 0.7) ** 2) / 1e-5)


def clipped(z):
    return max(z, -3.5)


def of_normal(f, **options):
    return functools.partial(fm.expect, f, fm.Normal(), **options)


def of_unit(f, **options):
    return functools.partial(fm.integrate, f, 0, 1, **options)


TRAPS = {
    "a tail that a map may starve": (
        of_normal(lambda z: abs(z) > 4, n=2**18),
        2 * special.ndtr(-4),
    ),
    "the same by vegas": (
        of_normal(lambda z: abs(z) > 4, n=2**18, method="vegas"),
        2 * special.ndtr(-4),
    ),
    "the same by strata": (
        of_normal(lambda z: abs(z) > 4, n=2**18, method="stratified"),
        2 * special.ndtr(-4),
    ),
    "a peak that a map may starve": (
        functools.partial(fm.integrate, uneven_peaks, 0, [1, 1]),
        math.pi * 2e-3,
    ),
    "a singularity between two floats": (
        functools.partial(fm.integrate, lambda x: (x - 1000) ** -0.5, 1000, 1001),
        2,
    ),
    "a step beside the middle": (
        of_unit(lambda x: x + (x > 0.50002), n=2**14, method="sobol"),
        0.99998,
    ),
    "the same in strata": (
        of_unit(lambda x: x + (x > 0.50002), n=2**14, method="stratified"),
        0.99998,
    ),
    "a step beside 5/16": (
        of_unit(lambda x: x + (x < 0.31252), n=2**14, method="lhs"),
        0.81252,
    ),
    "a rare residual": (
        of_normal(clipped, controls=[(lambda z: z, 0)], n=2**14, method="plain"),
        stats.norm.pdf(3.5) - 3.5 * special.ndtr(-3.5),
    ),
}


@pytest.mark.parametrize(("run", "exact"), TRAPS.values(), ids=TRAPS)
def test_traps_seldom_give_a_confident_miss(run, exact):
    with quietly():
        intervals = [
            each.interval() for each in (run(rng=seed) for seed in range(150)) if each.converged
        ]
    assert len(intervals) > 100
    assert sum(not low <= exact <= high for low, high in intervals) <= 0.08 * 150


def test_auto_does_not_go_where_only_smoothing_would_break_a_formula():
    check(fm.integrate(lambda x: x / (math.exp(x) - 1), 0, 1, n=2**23, rng=1), 0.777504634112248)


def test_a_result_that_stays_zero_does_not_hold_the_others_back():
    with quietly():
        assert fm.integrate(lambda x: (x, x > 2), 0, 1, rng=1).stderr[0] < 1e-7


def test_antithetic_pairs_that_miss_a_rare_event_have_not_converged():
    with quietly():
        runs = [
            fm.expect(lambda z: z > 3, fm.Normal(), n=256, method="antithetic", rng=s)
            for s in range(99)
        ]
    assert not any(run.converged for run in runs)


def test_antithetic_pairs_that_cancel():
    estimate = fm.expect(lambda z: z, fm.Normal(), method="antithetic", rng=1)
    assert (estimate.value, estimate.interval(), estimate.converged) == (0, (0, 0), True)


@pytest.mark.parametrize("k", [1e-200, 1e160])
def test_controls_at_extreme_scales(k):
    def error(k):
        controls = [(lambda x, k: k * x, k / 2)]
        return fm.integrate(
            lambda x, k: k * x * x, 0, 1, args=(k,), controls=controls, method="plain", rng=1
        ).stderr

    assert error(k) / k == pytest.approx(error(1.0))


@each_method
def test_constants(method):
    one = fm.integrate(lambda x: 1, 0, [2, 2, 2], method=method, rng=1)
    assert (one.value, one.converged) == (8, True)
    assert one.stderr < 1e-14
    with pytest.warns(fm.ConvergenceWarning, match="zero on all"):
        zero = fm.integrate(lambda x: 0, 0, [2, 2, 2], method=method, rng=1)
    assert (zero.value, zero.converged) == (0, False)


@pytest.mark.parametrize("method", ["sobol", "stratified", "lhs", "auto"])
def test_replicates_that_tie_leave_an_error_bar(method):
    with quietly():
        runs = [
            fm.expect(lambda z: z > 3, fm.Normal(), n=2**k, method=method, rng=seed)
            for k in range(10, 21)
            for seed in range(8)
        ]
    assert min(run.stderr for run in runs) > 0
    assert np.mean([low <= TAIL <= high for low, high in map(fm.Estimate.interval, runs)]) >= 0.92


@pytest.mark.parametrize("method", ["antithetic", "sobol", "lhs", "stratified", "grid"])
def test_a_step_just_beside_the_middle(method):
    estimate = fm.integrate(lambda x: x < 0.5 + 1e-7, 0, 1, n=2**16, method=method, rng=1)
    check(estimate, 0.5 + 1e-7)


def in_ball(x):
    return np.sum(x**2) < 1


@each_random
def test_the_ball_in_twenty_dimensions(method):
    ball = functools.partial(fm.integrate, in_ball, -1, np.ones(20), method=method, rng=1)
    exact = 0.0258068913900141
    assert ball(proposal=fm.Normal(0, 0.22), rtol=0.004).value == pytest.approx(exact, 0.01)
    with quietly():
        unaided = ball()
    assert not unaided.converged or abs(unaided.value - exact) < 4 * unaided.stderr


def normal_density(x, mean, sd):
    return math.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * math.sqrt(math.tau))


@each_method
@pytest.mark.parametrize(
    ("f", "low", "high", "exact"),
    [
        (lambda x: normal_density(x, 250, 2), 0, math.inf, 1),
        (lambda x: normal_density(x, -3e6, 5e3), -math.inf, math.inf, 1),
        (lambda x: normal_density(x, 0, 1) + normal_density(x, 900, 1), -math.inf, math.inf, 2),
        (lambda x: math.exp(1e6 * (x - 7)), -math.inf, 7, 1e-6),
        (lambda x: 1 / (x * x), 1e9, math.inf, 1e-9),
        (
            lambda x: x[0] * math.exp(-x[1]) * normal_density(x[2], 40, 3),
            [0, 0, -math.inf],
            [1, math.inf, math.inf],
            0.5,
        ),
    ],
)
def test_infinite_limits(f, low, high, exact, method):
    estimate = fm.integrate(f, low, high, method=method, rng=1)
    check(estimate, exact)
    assert estimate.stderr < 0.05 * exact


def test_an_integral_that_overflows_on_an_infinite_range_blames_f():
    with pytest.raises(ValueError, match=r"^f .* not finite at x = "):
        fm.integrate(lambda x: 1e300, 0, math.inf, rng=1)


@each_random
def test_mass_too_far_and_narrow_to_find_is_not_a_confident_answer(method):
    for f in (lambda x: normal_density(x, 1e9, 1)), (lambda x: 1 / (1 + x)):
        with quietly():
            assert not fm.integrate(f, 0, math.inf, method=method, rng=1).converged


@each_method
def test_a_tolerance_is_met_without_much_waste(method):
    estimate = on_wave(method=method, rtol=1e-2 if method != "grid" else 1e-1, atol=1e-9)
    low, high = estimate.interval()
    check(estimate, WAVE)
    assert (high - low) / 2 <= (1e-2 if method != "grid" else 1e-1) * abs(estimate.value)
    assert estimate.n < 6e6


@each_method
def test_a_budget_that_runs_out(method):
    with pytest.warns(fm.ConvergenceWarning, match="where the tolerance is"):
        estimate = on_wave(method=method, rtol=1e-14, n=10**5)
    assert not estimate.converged
    assert estimate.n <= 10**5


def test_no_call_runs_for_ever():
    with pytest.warns(fm.ConvergenceWarning, match="give an atol"):
        assert fm.integrate(lambda x: x, -1, 1, rtol=1e-3, method="plain", rng=1).n == 10**9


@each_method
def test_the_same_bits_for_any_workers_and_nearly_for_any_backend(method):
    options = {"method": method, "controls": [] if method == "grid" else [(np.sum, 1.5)]}
    with quietly():
        runs = {on_wave(rtol=1e-9, n=5e6, workers=workers, **options) for workers in (1, 2, 7)}
    assert len(runs) == 1
    compiled, plain = (
        on_wave(n=2**13, backend=backend, **options) for backend in ("numba", "python")
    )
    assert (compiled.value, compiled.stderr) == pytest.approx((plain.value, plain.stderr), 1e-7)


@pytest.mark.parametrize("method", ["plain", "antithetic", "sobol"])
@pytest.mark.parametrize("first", [{"n": 10}, {"n": 16_384}, {"n": 100_001}, {"atol": 2e-3}])
@pytest.mark.parametrize("then", [{"n": 3e6 + 1}, {"atol": 1e-3}])
def test_a_resumed_run_equals_an_uninterrupted_one(method, first, then):
    run = functools.partial(on_wave, controls=[(np.sum, 1.5)], trace=True)
    if method == "sobol" and "atol" in then:
        then = {"atol": 1e-6}
    with quietly():
        earlier = pickle.loads(pickle.dumps(run(method=method, **first)))
    resumed = run(resume=earlier, rng=None, **then)
    assert resumed == run(method=method, **then)
    assert (np.diff(resumed.trace.n) > 0).all()


@pytest.mark.parametrize("method", ["stratified", "lhs", "vegas", "auto"])
def test_other_methods_go_on_with_what_they_learnt(method):
    run = functools.partial(fm.integrate, bell, 0, [1] * 4, rng=1)
    earlier = run(method=method, n=2**18)
    resumed = run(resume=earlier, n=2**23)
    check(
        resumed,
        (math.sqrt(math.pi / 30) * special.erf(np.sqrt(30) * np.array([0.4, 0.6])).mean()) ** 4,
    )
    assert resumed.method == earlier.method
    assert resumed.stderr < earlier.stderr / 2


def test_resuming_evaluates_only_the_new_draws():
    counts = []

    def f(x):
        counts.append(len(x))
        return x

    earlier = fm.integrate(f, 0, 1, n=2**18, method="sobol", backend="numpy", rng=1)
    counts.clear()
    fm.integrate(f, 0, 1, n=2**19, resume=earlier, backend="numpy")
    assert 2**18 <= sum(counts) < 2**18 + 2000


def test_a_simulation_stops_at_a_tolerance_and_resumes():
    def f(rng):
        return rng.exponential()

    resumed = fm.simulate(f, rtol=1e-3, resume=fm.simulate(f, n=50_000, rng=1))
    check(resumed, 1)
    assert resumed == fm.simulate(f, rtol=1e-3, rng=1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"f": bell}, "the function has changed"),
        ({"upper": [1, 1, 2]}, "distributions or limits has changed"),
        ({"method": "plain"}, "method must be left out"),
        ({"rng": 2}, "rng must be left out"),
        ({"n": 100}, "n must be at least the 1,048,576"),
        ({"resume": lambda: on_wave(method="grid")}, "cannot be continued"),
    ],
)
def test_what_cannot_be_resumed(changes, message):
    call = {"f": wave, "lower": 0, "upper": [1, 1, 1], "n": 2**21} | changes
    call["resume"] = call.get("resume", functools.partial(on_wave, method="sobol"))()
    with pytest.raises(ValueError, match=message):
        fm.integrate(**call)


@each_method
def test_a_nan_is_an_error_that_shows_the_draw(method):
    with pytest.raises(ValueError, match=r"f returned NaN at x = 0\.99"):
        fm.integrate(lambda x: math.sqrt(0.99 - x), 0, 1, method=method, rng=1)


@given(st.sampled_from(RANDOM), st.integers(2, 40_000))
def test_any_budget_is_kept_and_mostly_used(method, n):
    with quietly():
        estimate = on_wave(method=method, n=n)
    assert n / 2 <= estimate.n <= n
    low, high = dataclasses.replace(estimate, stderr=3 * estimate.stderr).interval()
    assert n < 100 or low < WAVE < high
