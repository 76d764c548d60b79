import math
from fractions import Fraction
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmc as fm

DATA = np.random.default_rng(1).normal(5, 2, (3, 4, 5000))


def naive(x, axis):
    return np.cumsum(x, axis) / np.cumsum(np.ones(x.shape), axis)


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_any_axis(axis, backend):
    np.testing.assert_allclose(
        fm.cumulative_mean(DATA, axis, backend=backend), naive(DATA, axis), 1e-12
    )


@pytest.mark.parametrize("shape", [(10**7,), (10**6, 2)])
def test_it_does_not_drift(shape):
    x = np.full(shape, 0.1)
    assert abs(fm.cumulative_mean(x) / 0.1 - 1).max() < 1e-15
    assert abs(naive(x, 0) / 0.1 - 1).max() > 1e-12


@given(st.lists(st.floats(-1e6, 1e6), max_size=600))
def test_it_is_close_to_exact_arithmetic(x):
    exact = [float(total / i) for i, total in enumerate(accumulate(map(Fraction, x)), start=1)]
    np.testing.assert_allclose(fm.cumulative_mean(x), exact, atol=1e-9, rtol=0)


@pytest.mark.parametrize("shape", [(1000,), (1000, 2)])
def test_values_that_are_not_finite_act_as_in_numpy(shape, backend):
    x = np.ones(shape)
    x[100], x[700] = math.inf, -math.inf
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(fm.cumulative_mean(x, backend=backend), naive(x, 0))


def test_out_may_be_anywhere():
    x = np.random.default_rng(1).random(200_001)
    expected = fm.cumulative_mean(x[:-1])
    for pick in (lambda y: y[:-1]), (lambda y: y[1:]), (lambda y: np.empty(400_000)[::2]):
        y = x.copy()
        out = pick(y)
        assert fm.cumulative_mean(y[:-1], out=out) is out
        np.testing.assert_array_equal(out, expected)


def test_masked_entries_are_skipped(backend):
    means = fm.cumulative_mean(np.ma.masked_less([-1, 2, -1, 4, 9], 0), backend=backend)
    assert means.mask.tolist() == [True, False, True, False, False]
    assert means.compressed() == pytest.approx([2, 3, 5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axis": 1}, "axis"),
        ({"out": np.empty(2)}, "shape of x"),
        ({"out": np.zeros(3, int)}, "floats"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fm.cumulative_mean([1, 2, 3], **options)
