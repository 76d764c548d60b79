"""Globals and closure values reach compiled code at run time."""

import functools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastmc as fm
from fastmc.engine import compiled

RATE = 1.0


def helper(x):
    return RATE * x


def by_a_helper(value):
    global RATE
    RATE = value
    return lambda x: helper(x) if RATE > 1 else -x


def mean(f, backend="numba"):
    return fm.integrate(f, 0, 1, n=500, method="plain", rng=1, backend=backend).value


@pytest.mark.parametrize(
    ("make", "values"),
    [
        (lambda k: lambda x: math.exp(-k * x) if k else x, [0.0, 1.5, np.float64(-2)]),
        (lambda k: lambda x: max(k * x - 1, 0), range(3, 9)),
        (lambda p: lambda x: x**p, [1.1, 2.3, 17.0]),
        (lambda n: lambda x: sum([x * i for i in range(n)]), [300, 400]),
        (lambda w: lambda x: w[0] + w[1] * x, [[1.0, 2.0], [3.0, 4.0]]),
        (lambda w: lambda x: np.sum(w * x), np.arange(30.0).reshape(3, 10)[:, ::2]),
        (lambda dist: lambda x: dist.pdf(x), [fm.Normal(m, 2) for m in range(3)]),
        (by_a_helper, [0.5, 2.0, 3.0]),
    ],
)
def test_a_loop_over_values_compiles_once(make, values):
    before = compiled._loop_and_address.cache_info().misses
    for value in values:
        assert mean(make(value)) == pytest.approx(mean(make(value), "python"), 1e-13)
    assert compiled._loop_and_address.cache_info().misses == before + 1


def recursive(x, depth):
    return RATE * x if depth == 0 else recursive(x, depth - 1)


def test_code_that_must_know_a_value_is_compiled_for_each(monkeypatch):
    for rate, index in (2.0, 0), (3.0, 1):
        monkeypatch.setitem(globals(), "RATE", rate)
        assert mean(lambda x: recursive(x, 3)) == pytest.approx(rate * mean(lambda x: x))
        assert mean(lambda x: (1, 2.5)[index] + 0 * x) == (1, 2.5)[index]  # noqa: B023


def test_threads_keep_their_own_values():
    with ThreadPoolExecutor(4) as pool:
        means = list(pool.map(lambda k: mean(lambda x: k + 0 * x), np.arange(1.0, 200)))
    assert means == list(range(1, 200))


@pytest.mark.parametrize(
    "f",
    [
        lambda x, m: m[0] @ x,
        lambda x, m: np.dot(x, m[:, 1]) + np.arange(3) @ x,
        lambda x, m: (m @ x)[1] + (x @ m)[2] + (m.T @ x)[0],
        lambda x, m: np.linalg.norm(x) + np.sort(x) @ m[1] + np.sort(np.repeat(x, 9))[10],
        lambda x, m: np.sort(np.sqrt(x * np.array([-1, 1, 1])))[1],
        lambda x, m: (m @ m)[1, 2] + (np.ones((2000, 3)) @ x)[7],
    ],
)
def test_products_norms_and_sorts(f):
    run = functools.partial(
        fm.integrate, f, 0, [1] * 3, args=(np.arange(9.0).reshape(3, 3),), n=99, rng=1
    )
    assert run(backend="numba").value == pytest.approx(run(backend="python").value, 1e-13)
