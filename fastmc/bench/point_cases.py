"""Cases for the ways to place points, and for quantiles. They are checked, and not timed."""

import dataclasses
import math
from typing import Any

from ..distributions import (
    Cauchy,
    Exponential,
    LogNormal,
    Normal,
    Uniform,
)
from ..distributions.axes import Axes
from ..estimators import integrate
from ..estimators.integrand import Integrand
from ..estimators.plan import Plan, power_of_two
from ..estimators.problem import Problem, Settings
from ..estimators.surrogate import fit
from ..estimators.totals import Run
from ..kernels import (
    inversion,
    learning,
    points,
    quantiles,
    surrogate,
)
from ..kernels.moments import MEAN
from .case import SEED, THINNING, Case


def _integrand(problem: Problem, n: int, backend: str) -> Integrand:
    settings = Settings.checked(
        ["auto"], n, None, None, "auto", False, None, SEED, 1, backend, False
    )
    return Integrand(problem, settings)


def _by_plan(plan: Plan, *kernels: Any) -> Case:
    """The points of a plan, taken through every vector quantile, with a control."""

    def run(n: int, backend: str) -> Any:
        axes = [
            Uniform(0, 2).truncate(1),
            Normal().truncate(-5),
            Exponential(),
            Cauchy(),
            LogNormal(),
        ]
        controls = [(lambda x: x[1], 0.0)]
        integrand = _integrand(
            Problem(_of_five_axes, (), Axes(axes), None, True, controls=controls), n, backend
        )
        return Run(integrand, plan).extend(power_of_two(n // THINNING) * 2).rows[:, MEAN]

    return Case(f"points: {plan.points}", (getattr(points, str(plan.points)), *kernels), run)


def _of_five_axes(x: Any) -> float:
    return x[0] * x[1] + x[2] * math.atan(x[3]) + math.log(x[4]) ** 2


def _learnt_map(n: int, backend: str) -> Any:
    """Its pilots need some thousands of draws, whatever `n` is."""
    estimate = integrate(
        lambda x: math.exp(-9 * x * x),
        0,
        2,
        n=max(n, 2**13),
        method="vegas",
        rng=SEED,
        backend=backend,
    )
    return estimate.value


def _surrogate(n: int, backend: str) -> Any:
    """A rough fit of a function with a kink, so that what it leaves is well above rounding."""
    problem = Problem(
        lambda x: abs(x[0] - 0.3) + x[0] * x[1], (), Axes([Uniform()] * 2), None, True
    )
    integrand, plan = _integrand(problem, n, backend), Plan("", "smoothed_lattice", 32)
    pilot, (terms,) = integrand.pilot(Plan("", "sobol"), 64)
    found, _ = fit(integrand.terms_at, pilot, terms, 1e-5, 10**5)
    run = Run(integrand, dataclasses.replace(plan, surrogate=found))
    return run.extend(power_of_two(n // THINNING) * 2).rows[:, MEAN]


_INVERSION = (
    inversion.draw_by_inversion,
    inversion.invert,
    inversion.keep_points,
    quantiles.invert_uniform,
    quantiles.invert_normal,
    quantiles.invert_exponential,
    quantiles.invert_cauchy,
    quantiles.invert_log_normal,
)

CASES = [
    _by_plan(Plan("", "sobol", 30), *_INVERSION),
    *(
        _by_plan(Plan("", name, 32))
        for name in ("latin_hypercube", "strata", "folded_lattice", "smoothed_lattice")
    ),
    _by_plan(Plan("", "mirrored")),
    _by_plan(Plan("", "midpoints", side=7)),
    Case(
        "a learnt map",
        (
            points.stretch,
            points.add_logs,
            inversion.apply_map,
            learning.store_terms,
            learning.add_histograms,
        ),
        _learnt_map,
    ),
    Case("a surrogate", (surrogate.fill_baseline,), _surrogate),
]
