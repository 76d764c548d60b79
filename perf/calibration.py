"""How often each method's 95% interval holds the truth, and how wide it is."""

import concurrent.futures
import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import integrate, special

import fastmc as fm

from .contest import table

SEEDS = 2000
METHODS = "plain", "antithetic", "stratified", "lhs", "sobol", "vegas", "auto"
N, CAP = 2**15, 2**22


class Case(NamedTuple):
    solve: Callable[..., fm.Estimate]
    exact: float
    rtol: float  #: one that plain draws meet well within `CAP`
    must_converge: bool


def _integral(f, axes):
    return lambda **options: fm.integrate(f, 0, [1] * axes if axes > 1 else 1, **options)


def _expectation(f):
    return lambda **options: fm.expect(f, fm.Normal(), **options)


_BELL = math.sqrt(math.pi / 200) * (math.erf(0.3 * 200**0.5) + math.erf(0.7 * 200**0.5)) / 2

CASES = {
    "smooth: exp(x + y + z)": Case(
        _integral(lambda x: math.exp(x.sum()), 3), (math.e - 1) ** 3, 2e-3, True
    ),
    "smooth: exp(Z)": Case(_expectation(math.exp), math.exp(0.5), 5e-3, True),
    "peaked: a bell of sd 0.05, d = 3": Case(
        _integral(lambda x: math.exp(-200 * np.sum((x - 0.3) ** 2)), 3), _BELL**3, 4e-2, True
    ),
    "discontinuous: a ball, d = 3": Case(
        _integral(lambda x: np.sum(x**2) < 1, 3), math.pi / 6, 3e-3, True
    ),
    # The step lies a twentieth of a cell from an edge for 1,024 points, so that replicates tie.
    "discontinuous: x + a step": Case(
        _integral(lambda x: x + (x < 307.05 / 1024), 1), 0.5 + 307.05 / 1024, 2e-3, True
    ),
    "singular: x^−¼": Case(_integral(lambda x: x**-0.25, 1), 4 / 3, 1e-3, True),
    "singular: x^−½": Case(_integral(lambda x: x**-0.5, 1), 2, 5e-3, False),
    "singular: x^−¾": Case(_integral(lambda x: x**-0.75, 1), 4, 5e-2, False),
    "rare: Z > 3": Case(_expectation(lambda z: z > 3), special.ndtr(-3), 0.1, False),
    "rare: Z > 3.6": Case(_expectation(lambda z: z > 3.6), special.ndtr(-3.6), 0.3, False),
}


def _normals(f, axes):
    return lambda **options: fm.expect(f, [fm.Normal()] * axes, **options)


#: At these tolerances auto mostly fits a surrogate. The last three are made to mislead one.
TIGHT = {
    "a kink: max(Z − 1, 0)": Case(
        _expectation(lambda z: max(z - 1, 0.0)),
        math.exp(-0.5) / math.sqrt(math.tau) - special.ndtr(-1),
        1e-7,
        True,
    ),
    "x + a step": CASES["discontinuous: x + a step"]._replace(rtol=1e-7),
    "x^−¼": CASES["singular: x^−¼"]._replace(rtol=1e-7),
    "1 / (1 + Σx), d = 6": Case(
        _integral(lambda x: 1 / (1 + x.sum()), 6),
        integrate.quad(
            lambda t: math.exp(-t) * special.exprel(-t) ** 6, 0, 50, epsabs=0, epsrel=1e-13
        )[0],
        1e-8,
        True,
    ),
    "two bells, d = 3": Case(
        _integral(
            lambda x: (
                math.exp(-200 * np.sum((x - 0.3) ** 2)) + math.exp(-200 * np.sum((x - 0.7) ** 2))
            ),
            3,
        ),
        2 * _BELL**3,
        1e-6,
        True,
    ),
    "a singular corner: √(x + y)": Case(
        _integral(lambda x: math.sqrt(x[0] + x[1]), 2), (2**2.5 - 2) / 3.75, 1e-8, True
    ),
    "a step far in the tails, d = 2": Case(
        _normals(lambda z: math.cos(z[0]) + z[1] ** 2 + (z[0] + z[1] > 6), 2),
        1 + math.exp(-0.5) + special.ndtr(-6 / math.sqrt(2)),
        1e-5,
        True,
    ),
    "a step tilted by 10⁻⁵, d = 2": Case(
        _integral(lambda x: math.exp(x[1]) * (x[0] < 0.4 + 1e-5 * x[1]), 2),
        0.4 * (math.e - 1) + 1e-5,
        1e-5,
        False,
    ),
}


class Cell(NamedTuple):
    missed: float  #: the share of all runs that claim to have converged and miss the truth
    converged: float
    width: float  #: by how much the intervals could shrink and still hold the truth in 95% of runs

    def passes(self, case: Case) -> bool:
        return self.missed <= 0.08 and (self.converged >= 0.95 or not case.must_converge)


def cell(case: Case, method: str, by_tolerance: bool, seeds: int) -> Cell:
    options = {"rtol": case.rtol, "n": CAP} if by_tolerance else {"n": N}
    with warnings.catch_warnings(action="ignore", category=fm.ConvergenceWarning):
        runs = [case.solve(method=method, rng=seed, workers=1, **options) for seed in range(seeds)]
    converged = np.array([run.converged for run in runs])
    low, high = np.transpose([run.interval() for run in runs])
    missed = converged & ((case.exact < low) | (high < case.exact))
    errors = abs((low + high) / 2 - case.exact) / ((high - low) / 2)
    return Cell(missed.mean(), converged.mean(), 1 / np.quantile(errors, 0.95))


def _text(case, method, by_tolerance, seeds):
    c = cell(case, method, by_tolerance, seeds)
    text = f"{100 * c.missed:.1f} / {100 * c.converged:.0f} / {c.width:.1f}"
    return text if c.passes(case) else f"**{text}** (fails)"


def _row(name, by_tolerance, seeds):
    texts = [_text(CASES[name], method, by_tolerance, seeds) for method in METHODS]
    return [name, f"rtol {CASES[name].rtol:g}" if by_tolerance else f"n = {N:,}", *texts]


def _tight_row(name):
    return [name, f"{TIGHT[name].rtol:g}", _text(TIGHT[name], "auto", True, SEEDS)]


def calibration(seeds=SEEDS):
    with concurrent.futures.ProcessPoolExecutor() as pool:
        rows = [pool.submit(_row, name, way, seeds) for name in CASES for way in (False, True)]
        return table(["Integrand", "Stops at", *METHODS], [row.result() for row in rows])


def tight_calibration():
    with concurrent.futures.ProcessPoolExecutor() as pool:
        return table(["Integrand", "rtol", "auto"], list(pool.map(_tight_row, TIGHT)))
