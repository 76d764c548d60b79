"""Functions on which Numba alone gives another answer than Python."""

import math
import textwrap

import numba
import numpy as np
import pytest
from scipy import stats

import fastmc as fm
from fastmc.engine import compiled
from fastmc.engine.semantics.lowering import GuardedLower
from tests.engine.semantics.comparison import compare_backends

POINTS = np.random.default_rng(1).integers(-12, 13, (4, 60)) / 4
RATE = 1.0
flat = 2.0

#: A body, and whether it is always compiled, traps on some draws, or is rejected.
CASES = [
    ("return (int(x[0]) + 3) ** 30 % 7", "trapped"),
    ("return (2**62 + int(x[0]) * 2**61) > 0", "trapped"),
    ("k = 1\nfor _ in range(int(20 * x[0])): k += k + k\nreturn k % 10", "trapped"),
    ("k = 1\nwhile k < 10.0 ** (9 * x[0]): k *= 3\nreturn k % 10", "trapped"),
    ("return 1 << int(20 * x[0] + 60) > 0", "trapped"),
    ("return pow(2, int(x[0])) < 0.2", "trapped"),
    ("return 7 // int(x[0]) + 7 % int(x[1]) + 7 / int(x[2])", "trapped"),
    ("return sum([2**61 * int(x[0] > 0), 2**62, 2**61]) > 0", "trapped"),
    ("return BYTES[int(x[0])] - BYTES[1]", "trapped"),
    ("return (BYTES[int(x[0])] + 1) * 2", "trapped"),
    ("return x[FLAGS[: 4 - (x[0] > 2)]].sum()", "trapped"),
    ("return x[INTEGERS + int(x[0])].sum()", "trapped"),
    ("x += FLOATS[: 4 - (x[0] > 2)]\nreturn x.sum()", "trapped"),
    ("k = np.zeros(1, np.int64)\nk[0] = np.log(x[0])\nreturn k[0]", "trapped"),
    ("return np.log(x + 2).astype(np.int64)[0] > 0", "trapped"),
    ("return (x * 2).argsort()[0]", "trapped"),
    ("y = [1.0, np.log(x[0]), -9.0]\ny.sort()\nreturn y[0]", "trapped"),
    ("k = 3 if x[1] < 9 else 0.5\nfor _ in range(int(15 * x[0])): k *= 3\nreturn k % 2", "trapped"),
    ("k = 0 if x[0] > 0 else 0.5\nreturn 1 / k > 0", "trapped"),
    ("return BYTES[1] ^ int(x[0])", "trapped"),
    ("if x[0] > 0: x[x > -9] = x[::-1]\nelse: x[x > 0] = FLOATS[x > 0]\nreturn x[3]", "trapped"),
    ("if x[0] > -2: y = 1.0\nreturn y", "trapped"),
    ("for i in range(int(x[0])): pass\nreturn i", "trapped"),
    ("x[1:] += x[:-1]\nreturn x[-1]", "compiled"),
    ("M = x.reshape(2, 2)\nM += M.T\nM -= M[0]\nreturn M[1, 0]", "compiled"),
    ("for v in x: x[-1] = 9.0\nreturn v", "compiled"),
    ("x[1:] = x[:-1]\nreturn x[-1]", "compiled"),
    ("return (x[0] > 0) + (x[1] > 0) - (x[2] > 0)", "compiled"),
    ("return ~(x[0] > 0) & ~np.isnan(x[1])", "compiled"),
    ("return BYTES[1] * x[0] + FLOATS[BYTES[1]] + (BYTES * x).sum()", "compiled"),
    ("return sum(LIST) + LIST[1:][0] + (x * LIST).sum() + len(COUNTS)", "compiled"),
    ("seen = {int(x[0])}\nseen.add(1)\nreturn len(seen)", "compiled"),
    ("d = {1: 2.0}\nd[int(x[1])] = x[2]\nreturn d[1]", "compiled"),
    ("return (x[0] > -2) + (x[0] > -3) + (math.sqrt(x[0]) > 1)", "compiled"),
    ("return float(x[0]) / float(x[1]) > math.atan(x[0]) / math.atan(x[1])", "compiled"),
    ("y = [v * v for v in x]\nreturn y[0] + sum([v > 0 for v in y])", "compiled"),
    ("y = x[::1].ravel()\ny[0] = 9\nreturn x[0]", "rejected"),
    ("load = [0, 0]\nload[0] += x[0]\nreturn load[0]", "rejected"),
    ("load = [0]\nload += [x[0]]\nreturn load[1]", "rejected"),
    ("d = {1: 0}\nd[1] += x[0]\nreturn d[1]", "rejected"),
    ("return (np.exp(x[0]) > 1) + (np.exp(x[1]) > 1)", "rejected"),
    ("return (((x > 0) + (x > 1)) * x).sum()", "rejected"),
    ("return ~(math.exp(x[0]) > 1)", "rejected"),
    ("return len(LIST + LIST) + sum(COUNTS * 2)", "rejected"),
    ("return (BYTES - BYTES[::-1]).sum() * x[0]", "rejected"),
    ("return (2 ** (INTEGERS * int(x[0]))).sum()", "rejected"),
    ("return x.flat[int(x[0])]", "rejected"),
    ("try: return 2 ** (62 + int(x[0]))\nexcept Exception: return 0", "rejected"),
]


def compare_body(body):
    return compare_backends("def f(x):\n" + textwrap.indent(body, "    "), POINTS)


@pytest.mark.parametrize(("body", "outcome"), CASES)
def test_each_construct_is_faithful_traps_or_is_rejected(body, outcome):
    expected = {"compiled", "trapped"} if outcome == "trapped" else {outcome}
    assert {key.partition(":")[0] for key in compare_body(body)} == expected


@pytest.mark.parametrize(
    ("guard", "index"), [("_flag_if", 1), ("_flag_narrow_overflow", 8), ("_guard_index", 10)]
)
def test_the_comparison_fails_without_a_guard(monkeypatch, guard, index):
    monkeypatch.setattr(GuardedLower, guard, lambda *arguments: None)
    monkeypatch.setattr(compiled, "_loop_and_address", compiled._loop_and_address.__wrapped__)
    with pytest.raises(AssertionError, match=r"Python .*, compiled"):
        compare_body(CASES[index][0])


def assert_near(estimate, exact):
    assert abs(estimate.value - exact) < 4 * estimate.stderr


def test_a_list_that_starts_with_integers():
    def is_overloaded(rng):
        load = [0, 0]
        for job in range(10):
            load[job % 2] += rng.exponential()
        return max(load) > 12

    with pytest.warns(fm.PerformanceWarning, match=r"line \d+ of is_overloaded has float64 in a"):
        estimate = fm.simulate(is_overloaded, n=10_000, rng=1)
    assert_near(estimate, 1 - stats.gamma(5).cdf(12) ** 2)


def test_an_update_that_overlaps():
    def f(x):
        x[1:] += x[:-1]
        return x[-1] > 5

    assert_near(fm.expect(f, [fm.Normal()] * 4, rng=1, backend="numba"), stats.norm.sf(5 / 2**0.5))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_power_that_overflows_on_rare_draws(workers):
    def compute_delay(rng):
        retries = 1
        while rng.random() > 0.1:
            retries += 1
        return min(2**retries, 10**6)

    options = {"n": 40_000, "rng": 1, "workers": workers, "backend": "numba"}
    exact = sum(0.1 * 0.9 ** (k - 1) * min(2**k, 10**6) for k in range(1, 500))
    assert_near(fm.simulate(compute_delay, **options), exact)


def test_a_negative_power_of_an_integer():
    estimate = fm.expect(
        lambda k: pow(2, int(k) - 3) < 0.2,
        fm.Poisson(7),
        n=10**5,
        method="plain",
        rng=1,
        backend="numba",
    )
    assert_near(estimate, math.exp(-7))


def test_a_mask_of_the_wrong_length_on_a_rare_branch():
    mask = np.array([True, False])
    with pytest.raises(IndexError, match="boolean index"):
        fm.integrate(lambda x: x[mask].sum() if x[0] > 0.99 else 0.0, 0, [1] * 3, rng=1)


def test_a_trap_reruns_the_right_entry_of_a_sweep():
    def f(x, scale, exponent):
        return scale * 2 ** (exponent if x > 0.999 else 1)

    over = {"scale": [0.5, 3.0], "exponent": [-1, 2, 70]}
    options = {"over": over, "n": 5000, "method": "plain", "rng": 1}
    results = [fm.integrate(f, 0, 1, backend=name, **options) for name in ("numba", "python")]
    np.testing.assert_allclose(results[0].value, results[1].value, rtol=1e-12)


def test_a_trap_in_a_chain_and_in_a_posterior_that_outlives_an_edit():
    chains = fm.mcmc(lambda x: -0.5 * x * x + 0 * 2 ** int(x), 0.0, rng=1, backend="numba")
    assert abs(chains.mean()) < 4 * chains.mcse()
    centre = np.array([0.0])
    posterior = fm.bayes.posterior(
        lambda m: -abs(m - centre[0]) + 0 * 2 ** -(m < -1), fm.Normal(), backend="numba"
    )
    before, centre[0] = posterior.logpdf(-2.0), 5.0
    assert posterior.logpdf(-2.0) == before


@numba.vectorize
def scale_by_rate(x):
    return RATE * x


@pytest.mark.parametrize("backend", ["numba", "numpy", "python"])
def test_a_vectorized_helper_sees_a_changed_global(monkeypatch, backend):
    assert scale_by_rate(1.0) == 1
    monkeypatch.setitem(globals(), "RATE", 4.0)
    options = {"n": 2000, "method": "plain", "rng": 1, "backend": backend}
    assert_near(
        fm.integrate(lambda x: scale_by_rate(x[0]) + scale_by_rate(x)[1], 0, [1, 1], **options), 4
    )


def test_a_vectorized_helper_checks_its_indices():
    table = np.ones(3)
    look_up = numba.vectorize(lambda x: table[int(x)])
    with pytest.raises(IndexError):
        fm.integrate(lambda x: look_up(3.003 * x), 0, 1, rng=1)


def test_a_global_named_flat_compiles():
    assert fm.integrate(lambda x: flat * x, 0, 1, n=1000, rng=1).backend == "numba"


def test_bools_add_up_as_the_types_of_args_decide():
    def estimate(k):
        return fm.integrate(lambda x, k: (x > k) + (x > k), 0, 1, args=(k,), n=1000, rng=1)

    assert (estimate(-1.0).value, estimate(-1.0).backend) == (2, "numba")
    with pytest.warns(fm.PerformanceWarning, match="bools that may be NumPy's"):
        assert estimate(np.float64(-1)).value == 1
