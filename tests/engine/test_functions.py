"""The function that you wrote is the function that runs."""

import collections
import contextlib
import functools
import math
import types
from math import exp

import numba
import numpy as np
import pytest
from numba.core import event
from scipy import special

import fastmc as fm

N = 3000
LEVEL = 1.0
WEIGHTS = np.array([1.0, 2.0, 3.0])
AS_LIST = [1.0, 2, 3.0]
Point = collections.namedtuple("Point", "a b")


def mean(f, d=None, **options):
    """The mean of f over a fixed set of uniform draws."""
    return fm.integrate(f, 0, 1 if d is None else [1] * d, n=N, rng=1, **options)


@contextlib.contextmanager
def nothing_compiles():
    with event.install_recorder("numba:compile") as recorder:
        yield
    assert not recorder.buffer


def helper(x):
    return LEVEL * x


def factorial(k):
    return 1 if k <= 1 else k * factorial(k - 1)


def unpacks(x):
    a, b, c = x
    return a * b if a > c else np.log(b)


def changes_its_draw(x):
    x -= 0.5
    x[0] = 2 * x[1]
    return x.sum() ** 2


def loops_until(x):
    steps = 0
    while x < 1:
        x, steps = 2 * x, steps + 1
    return steps


def nested_loops(x):
    total = 0.0
    for i in range(len(x)):
        for j in range(i):
            total += abs(x[i] - x[j])
    return total


def keeps_the_last_temporary(x):
    previous = current = x * 1.0
    for _ in range(int(5 * x[0])):
        previous, current = current, current[::-1] + previous
    return previous[0] - current[1]


def long_loop(x):
    total = 0.0
    for k in range(1, 400):
        total += math.cos(k * x) / k**2
    return total


def scaled(x, factor=2.0):
    return factor * x


def with_keywords(x, scale=2.0, *, shift=1):
    return scale * x + shift


jitted_helper = numba.njit(fastmath=True)(helper)

COMPILED = {
    "math": (lambda x: math.exp(x) * math.log1p(x) + math.tanh(x) - math.sin(x), None),
    "numpy": (lambda x: np.expm1(x) * np.cos(x) - np.log(x), None),
    "imported name": (lambda x: exp(-x), None),
    "powers": (lambda x: x**2.5 + 2**x + 10**x + x**x + (x + 1) ** -3 + math.pow(x, 9.5), None),
    "left to the C library": (lambda x: math.erf(x) + math.lgamma(x) + math.asin(x), None),
    "bools add up": (lambda x: (x > 0.2) + (x > 0.5) - (x < 0.1), None),
    "bools of axes add up": (lambda x: (x[0] > 0.2) + (np.sum(x) > 1) - (x[1] > 0.5), 2),
    "bools negate": (lambda x: x * ~(x > 0.5), None),
    "bools of axes negate": (lambda x: x[0] * ~(x[1] > 0.5), 2),
    "to integers": (lambda x: math.floor(9 * x) + round(5 * x) + 2 ** int(4 * x), None),
    "builtin": (math.sin, None),
    "ufunc": (np.sqrt, None),
    "helper": (lambda x: helper(x) + jitted_helper(x), None),
    "jitted": (jitted_helper, None),
    "recursion": (lambda x: x * factorial(int(5 * x)), None),
    "while": (loops_until, None),
    "long loop": (long_loop, None),
    "defaults": (with_keywords, None),
    "partial": (functools.partial(with_keywords, shift=5), None),
    "helper's defaults": (lambda x: scaled(x) + scaled(x, factor=3.0), None),
    "table": (lambda x: WEIGHTS[int(3 * x)] + AS_LIST[int(3 * x)], None),
    "tuple": (lambda x: (x, x > 0.5, 3), None),
    "unpacking": (unpacks, 3),
    "negative index": (lambda x: x[-1] - x[0] ** 2, 3),
    "nested loops": (nested_loops, 6),
    "sum of squares": (lambda x: np.sum(x**2), 5),
    "x + x": (lambda x: np.prod(x + x), 3),
    "abs": (lambda x: np.sum(abs(x - 0.5)), 3),
    "products": (lambda x: WEIGHTS @ np.exp(np.eye(3) @ x) + np.dot(x, x), 3),
    "slices": (lambda x: np.mean((x[1:] - x[:-1]) ** 2) + x[::2].max(), 7),
    "masks": (lambda x: x[x > 0.5].sum() + np.all(x > 0.1), 4),
    "sorting": (lambda x: np.sort(x)[1] + np.linalg.norm(x) + np.cumsum(x)[2], 4),
    "temporaries in a loop": (keeps_the_last_temporary, 3),
    "in place": (changes_its_draw, 3),
    "array result": (lambda x: x * x, 3),
    "many axes": (lambda x: np.sum(np.sin(x)), 300),
    "one axis as an array": (lambda x: x[0] ** 2, 1),
    "one axis as a float": (lambda x: math.exp(x), 1),
}


@pytest.mark.parametrize(("f", "d"), COMPILED.values(), ids=COMPILED)
def test_ordinary_functions_compile_and_agree_with_python(f, d):
    compiled, plain = mean(f, d), mean(f, d, backend="python")
    assert compiled.backend == "numba"
    np.testing.assert_allclose(compiled.value, plain.value, rtol=1e-12)
    np.testing.assert_allclose(compiled.stderr, plain.stderr, rtol=1e-10)


def test_changed_globals_take_effect(monkeypatch):
    functions = helper, jitted_helper, lambda x: helper(x), lambda x: jitted_helper(x)
    before = [mean(f).value for f in functions]
    monkeypatch.setitem(globals(), "LEVEL", 2.0)
    assert [mean(f).value for f in functions] == [2 * value for value in before]


@pytest.mark.parametrize("size", [3, 200_000])
def test_an_array_changed_in_place_takes_effect(size):
    table = np.ones(size)

    def f(x):
        return table[size - 1] if x > 0.999 else 1.0 + x  # none of the first draws reads the table

    values = []
    for entry in 1.0, 2.0, 1.0:
        table[-1] = entry
        values.append(mean(f).value)
    assert values[0] == values[2] < values[1]


def test_changed_closures_helpers_and_modules_take_effect():
    settings = types.ModuleType("settings")
    settings.level, settings.shape = 1.0, lambda x: x
    factor = 1.0

    def f(x):
        return factor * settings.level * settings.shape(x)

    first = mean(f).value
    factor = 2.0
    assert mean(f).value == 2 * first
    settings.level = 2.0
    assert mean(f).value == 4 * first
    settings.shape = lambda x: -x
    assert mean(f).value == -4 * first


def test_new_values_of_args_and_defaults_compile_nothing():
    def f(x, k, flag, data, pair):
        return k * x + flag + data.sum() + pair[1]

    base = mean(f, args=(1.0, False, np.zeros(4), (0, 0.0))).value
    mean(with_keywords)
    with nothing_compiles():
        moved = mean(f, args=(np.float32(3), True, np.arange(10.0)[::2], (7, 0.5)))
        shifted = mean(functools.partial(with_keywords, scale=1.0, shift=4))
    assert moved.value == pytest.approx(3 * base + 21.5, rel=1e-14)
    assert shifted.value == pytest.approx(base + 4, rel=1e-14)


@pytest.mark.parametrize(
    ("f", "argument", "expected"),
    [
        (lambda x, a: a[1, 2] + a.shape[1], np.asfortranarray(np.arange(6).reshape(2, 3)), 8),
        (lambda x, a: a[1], np.array([1, 2], ">f4"), 2),
        (lambda x, a: a[0] + len(a), [4, 5.0], 6),
        (lambda x, a: a.a * a.b[1], Point(2, np.array([0, 3], np.int8)), 6),
        (lambda x, a: 3.0 if a is None else 0.0, None, 3),
        (lambda x, a: 3.0 if a == "put" else 0.0, "put", 3),
        (lambda x, a: a(4.0), helper, 4),
    ],
)
def test_kinds_of_args(f, argument, expected):
    estimate = mean(f, args=(argument,))
    assert (estimate.value, estimate.backend) == (expected, "numba")


@pytest.mark.parametrize(
    ("f", "d", "runs_as"),
    [
        (lambda x: special.j0(x), None, "numpy"),
        (lambda x: sum(value**2 for value in x), 3, "numpy"),
        (lambda x: special.j0(x) if x > 0.5 else 0.0, None, "python"),
        (lambda x: special.logsumexp(x), 3, "python"),
        (lambda x: special.j0(x[0]) * np.sum(x), 3, "python"),
        (lambda x: special.j0(x) * ((x > 0.2) + (x > 0.5)), None, "python"),
    ],
)
def test_what_numba_cannot_compile_falls_back_with_one_warning(f, d, runs_as):
    with pytest.warns(fm.PerformanceWarning, match="cannot compile") as caught:
        estimate = mean(f, d)
    assert [warning.filename for warning in caught] == [__file__]
    assert estimate.backend == runs_as
    assert estimate.value == pytest.approx(mean(f, d, backend="python").value, rel=1e-12)
    with pytest.raises(TypeError, match="cannot compile"):
        mean(f, d, backend="numba")


@pytest.mark.parametrize(
    ("f", "d"),
    [
        (lambda x: special.expit(x[0]) + (np.max(x) > 0.9999), 2),
        (lambda x: special.expit(x[0]) + (np.asarray(x).max() > 0.9999), 2),
        (lambda x: 0.0 if np.asarray(x).max() > 0.9999 else special.expit(x), None),
    ],
)
def test_blocks_are_not_pooled_on_a_branch_that_the_first_draws_miss(f, d):
    limits, options = (0, [1] * d if d else 1), {"n": 50_000, "rng": 1}
    with pytest.warns(fm.PerformanceWarning):
        value = fm.integrate(f, *limits, **options).value
    assert value == pytest.approx(fm.integrate(f, *limits, **options, backend="python").value)


def test_methods_and_callable_objects_follow_numpy_too():
    class Model:
        def __call__(self, x):
            return 1 + 1 / math.exp(1000 + x)

    for f in Model(), Model().__call__:
        with pytest.warns(fm.PerformanceWarning, match="not a plain function"):
            assert mean(f).value == 1


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (lambda x: math.floor(math.sqrt(0.999 - x)), ValueError, "NaN"),
        (lambda x: int(math.log(max(0.999 - x, 0.0))), OverflowError, "infinity"),
        (lambda x: x if x < 0.999 else None, TypeError, "must return a real number"),
    ],
)
def test_what_compiled_code_cannot_hold_is_an_error_and_no_number(f, error, message):
    with pytest.raises(error, match=message):
        mean(f)


def test_compiled_code_that_always_traps_is_not_used():
    def wraps_around(x):
        return (int(10 * x) + 10) ** 30 / 1e30

    with pytest.warns(fm.PerformanceWarning, match="first draws already trap"):
        estimate = mean(wraps_around)
    exact = np.mean([wraps_around(x) for x in fm.Uniform().sample(N, rng=1)])
    assert estimate.value == pytest.approx(exact, rel=1e-13)


def test_a_function_that_magnifies_rounding_still_compiles():
    assert mean(lambda x: math.exp(x * 1e-12) * math.exp(x) - math.exp(x)).backend == "numba"


def test_side_effects_happen():
    calls = []
    with pytest.warns(fm.PerformanceWarning):
        mean(lambda x: calls.append(x) or math.sin(x))
    assert len(calls) >= N


@pytest.mark.parametrize(
    "options",
    [
        {"method": "plain", "n": 40_001},
        {"method": "lhs", "n": 50_000},
        {"method": "vegas", "n": 10**5},
        {"rtol": 1e-9},
        # Some blocks of this proposal lie wholly outside the limits, where f must not be called.
        {"method": "plain", "n": 10**5, "proposal": fm.Normal(0.5, 10)},
    ],
)
def test_batches_for_numpy_give_what_single_blocks_give(options):
    def f(x):
        return np.sqrt(x[0]) * np.exp(x[1])

    compiled, batched = (
        fm.integrate(f, 0, [1, 1], rng=1, backend=backend, **options)
        for backend in ("numba", "numpy")
    )
    assert (batched.n, batched.method) == (compiled.n, compiled.method)
    assert batched.value == pytest.approx(compiled.value, rel=1e-11)


def test_the_numpy_backend_gets_blocks():
    shapes = set()
    estimate = mean(lambda x: shapes.add(x.shape) or (x[0] * x[1], 2.0), 2, backend="numpy")
    assert (2, N) in shapes
    np.testing.assert_allclose(
        estimate.value, [mean(lambda x: x[0] * x[1], 2).value, 2], rtol=1e-14
    )
    with pytest.raises(ValueError, match="one value for each"):
        mean(lambda x: np.sum(x**2), 2, backend="numpy")


@pytest.mark.parametrize(
    "f",
    [
        lambda x: math.exp(math.log(0 * x)) + 1,
        lambda x: 1 + 1 / (1 / (0 * x)),
        lambda x: 1 + 1 / math.exp(1000 + x),
        lambda x: 1 + 1 / (10 + x) ** 400.5,
        lambda x: math.isnan(math.sqrt(-x)),
        lambda x: not (-x) ** 0.5 > 0,
        lambda x: 1 + math.exp(-math.lgamma(0 * x)),
    ],
)
def test_arithmetic_follows_numpy(f, backend):
    assert mean(f, backend=backend).value == 1


@pytest.mark.parametrize("backend", ["numba", "numpy", "python"])
@pytest.mark.parametrize(
    ("f", "shown"),
    [(lambda x: np.sqrt(0.999 - x), "NaN"), (lambda x: np.log(1.0 * (x < 0.999)), "-inf")],
)
def test_a_value_that_is_not_finite_is_an_error_that_shows_the_draw(f, shown, backend):
    draws = fm.Uniform().sample(N, rng=1)
    with pytest.raises(ValueError, match=f"returned {shown} at x = {draws[draws > 0.999][0]}"):
        mean(f, backend=backend)


def test_what_the_function_raises_reaches_the_caller(backend):
    def f(x):
        if x > 0.999:
            raise ZeroDivisionError(f"mine at {x}")
        return x

    with pytest.raises(ZeroDivisionError, match=r"mine at 0\.999"):
        mean(f, backend=backend)


@pytest.mark.parametrize(
    "f",
    [
        lambda x, a: x[3],
        lambda x, a: x[int(3.003 * x[0])],
        lambda x, a: a[int(3.003 * x[0])],
        lambda x, a: WEIGHTS[-int(4.004 * x[0])],
        numba.njit(lambda x, a: a[int(3.003 * x[0])]),
    ],
)
def test_an_index_out_of_range_is_an_index_error(f, backend):
    with pytest.raises(IndexError):
        mean(f, 3, args=(WEIGHTS,), backend=backend)


@pytest.mark.parametrize("value", [None, "1", 1j, (), ((1, 2), 3)])
def test_a_result_that_is_no_number_is_refused(value):
    with pytest.raises((TypeError, ValueError), match="must return"):
        mean(lambda x: value)


def test_results_of_changing_length_are_refused(backend):
    with pytest.raises(ValueError, match="as many values"):
        mean(lambda x: x[: 1 + (x[0] > 0.999)], 2, backend=backend)
