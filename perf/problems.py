"""Integrals and expectations with known values, each written for one draw and for NumPy blocks."""

import cmath
import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special


@dataclasses.dataclass(frozen=True)
class Problem:
    name: str
    dimension: int
    normal: bool  # over standard normals, or else over the unit cube
    f: Callable[..., Any]
    on_blocks: Callable[..., Any]  # of an array of shape (m,) or (d, m)
    exact: float
    args: tuple[Any, ...] = ()


RATES = np.linspace(0.2, 1.0, 20)
SLOPES = np.linspace(0.5, 1.5, 8)
STEPS, VOLATILITY = 12, 0.06


def ishigami(x):
    a, b, c = math.tau * (x[0] - 0.5), math.tau * (x[1] - 0.5), math.tau * (x[2] - 0.5)
    return math.sin(a) * (1 + 0.1 * c**4) + 7 * math.sin(b) ** 2


def ishigami_on_blocks(x):
    a, b, c = math.tau * (x - 0.5)
    return np.sin(a) * (1 + 0.1 * np.square(c * c)) + 7 * np.sin(b) ** 2


def in_ball(x):
    total = 0.0
    for value in x:
        total += value * value
    return total < 1


def oscillatory(x, slopes):
    phase = 1.0
    for i in range(len(x)):
        phase += slopes[i] * x[i]
    return math.cos(phase)


def product_peak(x):
    product = 1.0
    for value in x:
        product *= 1 + (value - 0.5) ** 2
    return 1 / product


def gaussian_peak(x):
    total = 0.0
    for i in range(len(x)):
        total += RATES[i] * (x[i] - 0.5) ** 2
    return math.exp(-total)


def mean_price(z):
    price, total = 1.0, 0.0
    for shock in z:
        price *= math.exp(VOLATILITY * shock - VOLATILITY**2 / 2)
        total += price
    return total / len(z)


def mean_price_on_blocks(z):
    price, total = 1.0, 0.0
    for growth in np.exp(VOLATILITY * z - VOLATILITY**2 / 2):
        price = price * growth
        total = total + price
    return total / len(z)


def stays_positive(z):
    position = 0.0
    for step in z:
        position += step
        if position < 0:
            return False
    return True


def stays_positive_on_blocks(z):
    position, alive = 0.0, True
    for step in z:
        position = position + step
        alive = alive & (position >= 0)
    return alive * 1.0


def squares(x):
    return np.einsum("ij,ij->j", x, x)


LOOPS = [
    Problem("x²", 1, False, lambda x: x * x, lambda x: x * x, 1 / 3),
    Problem(
        "x^1.7 log(1 + x)", 1, False,
        lambda x: x**1.7 * math.log1p(x), lambda x: x**1.7 * np.log1p(x),
        (math.log(2) - (special.digamma(2.35) - special.digamma(1.85)) / 2) / 2.7,
    ),
    Problem(
        "call option", 1, True,
        lambda z: max(math.exp(0.2 * z - 0.02) - 1, 0.0),
        lambda z: np.maximum(np.exp(0.2 * z - 0.02) - 1, 0.0),
        2 * special.ndtr(0.1) - 1,
    ),
    Problem("Ishigami", 3, False, ishigami, ishigami_on_blocks, 3.5),
    Problem("unit ball", 5, False, in_ball, lambda x: (squares(x) < 1) * 1.0, math.pi**2 / 60),
    Problem(
        "oscillatory, with `args`", 8, False, oscillatory, lambda x, a: np.cos(1.0 + a @ x),
        (cmath.exp(1j) * np.prod((np.exp(1j * SLOPES) - 1) / (1j * SLOPES))).real, (SLOPES,),
    ),
    Problem(
        "product peak", 10, False, product_peak, lambda x: 1 / (1 + (x - 0.5) ** 2).prod(axis=0),
        (2 * math.atan(0.5)) ** 10,
    ),
    Problem("mean price of a path", STEPS, True, mean_price, mean_price_on_blocks, 1.0),
    Problem(
        "walk with an early exit", 16, True, stays_positive, stays_positive_on_blocks,
        math.comb(32, 16) / 4**16,
    ),
    Problem(
        "Gaussian peak", 20, False, gaussian_peak, lambda x: np.exp(-(RATES @ (x - 0.5) ** 2)),
        np.prod(np.sqrt(np.pi / RATES) * special.erf(np.sqrt(RATES) / 2)),
    ),
]  # fmt: skip

ARRAY_EXPRESSIONS = [
    Problem("`np.sum(x**2)`", 5, False, lambda x: np.sum(x**2), squares, 5 / 3),
    Problem(
        "`np.prod(np.exp(-x))`", 10, False,
        lambda x: np.prod(np.exp(-x)), lambda x: np.exp(-x).prod(axis=0), (1 - 1 / math.e) ** 10,
    ),
    Problem("`w @ x`", 20, False, lambda x: RATES @ x, lambda x: RATES @ x, RATES.sum() / 2),
]  # fmt: skip
