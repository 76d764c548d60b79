"""The methods by name."""

import numpy as np

from ..results import Estimate
from . import auto, grid, simple, stratified, vegas
from .averaging import average
from .integrand import Integrand
from .problem import Problem, Settings

_PLANS = {
    "auto": auto.plan,
    "plain": simple.plain,
    "antithetic": simple.antithetic,
    "stratified": stratified.plan,
    "lhs": simple.lhs,
    "sobol": simple.sobol,
    "vegas": vegas.plan,
}
METHODS = *_PLANS, "grid"


@np.errstate(under="ignore")
def solve(problem: Problem, settings: Settings) -> Estimate:
    if settings.method == "grid":
        return grid.estimate(Integrand(problem, settings))
    fingerprint = problem.compute_fingerprint()
    if settings.resume is not None:
        settings.resume._state.check_problem(fingerprint)
    return average(Integrand(problem, settings), _PLANS[settings.method], fingerprint)
