"""Runs to a tight tolerance, which fit a surrogate. Errors are within 4 standard errors."""

import functools
import math
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import fastmc as fm
from fastmc.estimators import piecewise

E = math.e
integrate = functools.partial(fm.integrate, rng=1)
expect = functools.partial(fm.expect, rng=1)


def check(estimate, exact):
    assert estimate.converged
    assert abs(estimate.value - exact) <= 4 * estimate.stderr


def wave(x):
    return math.cos(x.sum())


def on_wave(**options):
    return integrate(wave, 0, np.ones(8), **options)


WAVE = math.cos(4) * (2 * math.sin(0.5)) ** 8


@pytest.mark.parametrize(
    ("run", "exact"),
    [
        (on_wave, WAVE),
        (
            functools.partial(integrate, lambda x: 1e-200 * x.sum() ** 2, -1, np.full(40, 2)),
            1e-200 * 3.0**40 * (400 + 30),
        ),
        (
            functools.partial(integrate, lambda x: math.exp(x.sum()) * (x[1] < 0.3), 0, np.ones(6)),
            (E - 1) ** 5 * math.expm1(0.3),
        ),
        (
            functools.partial(expect, lambda z: max(z - 1, 0.0), fm.Normal()),
            stats.norm.pdf(1) - stats.norm.sf(1),
        ),
        (functools.partial(expect, math.exp, fm.Beta(2, 3)), special.hyp1f1(2, 5, 1)),
        (
            functools.partial(
                expect, lambda x: x[0] * x[1], fm.MultivariateNormal([1, 2], [[1, 0.5], [0.5, 2]])
            ),
            2.5,
        ),
        (
            functools.partial(integrate, lambda x: math.exp(-abs(x - 0.3)), -math.inf, math.inf),
            2.0,
        ),
    ],
)
def test_eight_digits_from_few_draws(run, exact):
    estimate = run(rtol=1e-8)
    check(estimate, exact)
    assert estimate.method.endswith("+surrogate")
    assert estimate.n < 10**6


def test_the_same_bits_for_any_workers_and_after_pickling():
    one = on_wave(rtol=1e-8, workers=1, trace=True)
    assert one == on_wave(rtol=1e-8, workers=3) == pickle.loads(pickle.dumps(one))
    assert (abs(one.trace.mean - WAVE) < 1e-9).all()


def test_other_backends():
    estimate = integrate(lambda x: np.cos(x.sum(axis=0)), 0, np.ones(8), rtol=1e-8, backend="numpy")
    check(estimate, WAVE)
    assert estimate.method == "sobol+surrogate"


def test_resuming_fits_more_closely():
    def kinked(**options):
        return fm.integrate(lambda x: abs(x - 0.3), 0, 1, **options)

    fine = kinked(rtol=1e-12, resume=kinked(rtol=1e-8, rng=1))
    check(fine, 0.29)
    assert fine.n < 10**6


def test_a_function_that_fails_at_an_edge_is_integrated_without_one():
    def picky(x):
        if x[0] < 1e-15:
            raise ValueError("too small")
        return wave(x)

    estimate = integrate(picky, 0, np.ones(8), rtol=1e-6)
    check(estimate, WAVE)
    assert "surrogate" not in estimate.method


def test_a_nan_that_only_the_draws_meet_is_still_an_error():
    with pytest.raises(ValueError, match="f returned NaN"):
        integrate(lambda x: wave(x) if x[0] + x[1] > 0.01 else math.nan, 0, np.ones(8), rtol=1e-8)


@np.errstate(all="raise")
def test_terms_that_underflow():
    estimate = integrate(lambda x: math.exp(-900 * x[0] ** 2) * abs(x[1]), -1, [1, 2], rtol=1e-8)
    check(estimate, 2.5 * math.sqrt(math.pi) / 30)


def test_an_event_gets_none():
    assert "surrogate" not in expect(lambda z: z > 1, fm.Normal(), rtol=1e-5).method


def test_a_part_that_the_lines_miss_is_found_by_the_draws():
    def with_box(x):
        return wave(x) + 1.0 * ((abs(x[0] - 0.3) < 0.005) & (abs(x[1] - 0.6) < 0.005))

    for seed in range(10):
        check(integrate(with_box, 0, np.ones(8), rtol=1e-5, rng=seed), WAVE + 1e-4)


@given(st.floats(0.001, 0.999), st.floats(-5, 5))
def test_cells_close_in_on_a_step_wherever_it_is(place, slope):
    def values(u):
        return (np.exp(slope * u) + (u < place))[..., None, None]

    cells = piecewise.resolved(values, 1e-10)
    assert cells.widths.sum() == 1
    mean = cells.widths @ cells.values[..., 0, 0] @ piecewise.TO_MEAN
    assert mean == pytest.approx(special.exprel(slope) + place, rel=1e-8)


def test_the_same_bits_in_other_processes():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert on_wave(rtol=1e-8, executor=pool) == on_wave(rtol=1e-8)
