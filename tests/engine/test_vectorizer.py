"""Reads the compiled code: a loop that is not vectorised is right, and so no other test sees it."""

import math
import re

import numpy as np
import pytest

import fastmc as fm
from fastmc.engine.compiled import CompiledFunction
from fastmc.engine.draw_by_draw import DrawByDraw
from fastmc.engine.loops import over_draws

RATES = np.linspace(0.1, 1, 20)
MIXING = np.outer(RATES[:4], RATES[4:8])


def peak(x):
    total = 0.0
    for i in range(len(x)):
        total += RATES[i] * (x[i] - 0.5) ** 2
    return math.exp(-total)


def path(z, drifts):
    price, total = 1.0, 0.0
    for shock, drift in zip(z, drifts):  # noqa: B905 (Numba's zip has no strict)
        price *= np.exp(drift + shock)
        if price > 1:
            total += price
    return total


@pytest.mark.parametrize(
    ("f", "args", "draw"),
    [
        (lambda x: math.log(x) * math.log1p(x) + math.expm1(x) * math.tanh(x), (), ()),
        (lambda x, p: x**p + 2**x + 10**x, (1.5,), ()),
        (lambda x: math.sinh(x) + np.cosh(x) + np.log2(x) + math.log10(x) + np.arctan(x), (), ()),
        (lambda x: np.tan(x) + np.sin(x) * np.cos(3 * x), (), ()),
        (lambda x: np.log(x) if x > 0 else np.exp(x), (), ()),
        (lambda x: np.sum(RATES * x**2) * np.prod(np.exp(-x[1:])), (), (20,)),
        (lambda x: fm.Normal(1, x).logpdf(2) + fm.Gamma(x, rate=2).logpdf(3), (), ()),
        (lambda x: fm.Poisson(x).logpdf(3000) + fm.StudentT(4, x).pdf(0), (), ()),
        (lambda x: fm.Normal(x, 2).logpdf(RATES[:5]).sum(), (), (5,)),
        (lambda x, a: np.prod(x) / (a[0] ** -2 + x[1] ** -3), (RATES,), (20,)),
        (lambda x: math.erf(x) + math.erfc(2 * x) + math.lgamma(x), (), ()),
        (lambda z: RATES[:4] @ np.exp(MIXING @ z) + np.dot(z, MIXING) @ z, (), (4,)),
        (lambda z: np.cumsum(z).max() - np.min(z.cumsum()) * np.max(z) + z.min(), (), (12,)),
        (peak, (), (20,)),
        (path, (RATES[:12],), (12,)),
    ],
)
def test_the_loop_over_draws_is_vectorised_and_calls_no_library(f, args, draw):
    loop = CompiledFunction(
        f, args, DrawByDraw(f, args, draw, np.ones(draw or 1)), over_draws
    )._loop
    code = re.sub(
        r"(?ms)^define [^\n]*@second.pass.*?^}", "", loop.inspect_llvm(loop.signatures[0])
    )
    assert re.search(r"store <\d+ x double>", code)
    assert not re.search(
        r"call [^@]*@(llvm\.)?(exp(?!eri)|log|pow|sin|cos|tanh|erf|lgamma|fastmc)", code
    )


def waves(x):
    total = 0.0
    for k in range(int(x % 3) + 1):
        total += math.cos(x / 2**k)
    return total


@pytest.mark.parametrize(
    "f", [math.sin, np.cos, math.tan, lambda x: 1.0 * (x < 0 and math.sin(x) > 0), waves]
)
@pytest.mark.parametrize("far", [1.0, 2.0**36, -1e15, 1e22, -6381956970095103 * 2.0**797])
def test_angles_of_any_size_are_right(f, far):
    x = np.linspace(-9, 9, 3000)[None]
    x[0, [5, 1500, 2999]] = far
    plain = DrawByDraw(f, (), (), np.ones(1))
    compiled = CompiledFunction(f, (), plain, over_draws)
    np.testing.assert_allclose(compiled.at(x), plain.at(x), rtol=1e-15, atol=1e-15)


@pytest.mark.parametrize(
    "f", [lambda x: x.max(), np.min, lambda x: np.cumsum(x)[2] + np.max(x[1:])]
)
def test_extremes_and_running_totals_keep_nan_and_infinities(f):
    x = np.random.default_rng(1).choice([np.nan, np.inf, -np.inf, *range(-5, 5)], (4, 500))
    plain = DrawByDraw(f, (), (4,), np.ones(4))
    np.testing.assert_array_equal(CompiledFunction(f, (), plain, over_draws).at(x), plain.at(x))


def long_loop(x):
    total, k = 0.0, 30_000
    while k > 0:
        total, k = total + math.sqrt(x + k), k - 3
    return total


def nested_loops(x):
    total = 0.0
    for i in range(40):
        for j in range(40):
            for k in range(40):
                total += math.sqrt(x * i + j * k)
    return total


@pytest.mark.parametrize("f", [long_loop, nested_loops])
def test_long_loops_are_not_written_out(f):
    loop = CompiledFunction(f, (), DrawByDraw(f, (), (), np.ones(1)), over_draws)._loop
    assert loop.inspect_llvm(loop.signatures[0]).count("@llvm.sqrt") < 200
    assert fm.integrate(f, 0, 1, n=10, rng=1).backend == "numba"


def running_total(x, data):
    total = 0.0
    for value in data:
        total -= math.log1p((value - x) ** 2)
    return total


def compensated(x, data):
    total = lost = 0.0
    for value in data:
        term = x * value - lost
        following = total + term
        total, lost = following, (following - total) - term
    return total


def normal_data(x, data):
    total = 0.0
    for value in data:
        total += fm.Normal(0, x).logpdf(value)
    return total


@pytest.mark.parametrize(
    "f",
    [
        running_total,
        normal_data,
        lambda x, data: np.sum(np.exp(data * x) - data),
        lambda x, data: (data - x).mean(),
    ],
)
def test_loops_over_data_are_vectorised(f):
    args = (np.linspace(0, 1, 1000),)
    loop = CompiledFunction(f, args, DrawByDraw(f, args, (), np.ones(1)), over_draws)._loop
    assert re.search(r"fadd reassoc <\d+ x double>", loop.inspect_llvm(loop.signatures[0]))


@pytest.mark.parametrize("length", [1, 300])
@pytest.mark.parametrize(
    ("f", "tolerance"),
    [
        (lambda x, data, other: np.sum(data * x + other), 1e-13),
        (lambda x, data, other: np.cumsum(data - other * x)[-2], 1e-13),
        (lambda x, data, other: np.sum((data[:, None] * other * x)[2:5]), 1e-13),
        (lambda x, data, other: compensated(x, data) + other[0], 0),
    ],
)
def test_loops_over_data_broadcast_and_keep_compensated_sums(f, tolerance, length):
    args, x = (np.geomspace(1e9, 1, 300), np.linspace(2, 3, length)), np.linspace(1, 2, 9)[None]
    plain = DrawByDraw(f, args, (), x[:, 0])
    compiled = CompiledFunction(f, args, plain, over_draws)
    np.testing.assert_allclose(compiled.at(x), plain.at(x), rtol=tolerance)
