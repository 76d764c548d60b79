"""Cases for quadrature and for shrinkage. They are checked, and not timed."""

import math
from typing import Any

from ..bayes import posterior, shrink_binomial
from ..distributions import Uniform
from ..kernels import condensing, inverse_table, panels
from .case import SEED, Case, numpy_rng

_MOST_DRAWS = 2000  # each of which the twin solves for


def _posterior(n: int, backend: str) -> Any:
    """It has a pole at one limit and a mode inside."""
    dist = posterior(lambda x: 9 * x * (1 - x) - math.log(x) / 2, Uniform(), backend=backend)
    draws = dist.sample(min(n, _MOST_DRAWS), rng=SEED, backend=backend)
    return [dist.cdf([1e-20, 0.1, 0.7]), dist.isf([0.01, 0.5]), dist.hdr(0.5), draws.mean()]


def _shrinkage(n: int, backend: str) -> Any:
    rng = numpy_rng()
    successes = rng.binomial(3, rng.beta(2, 3, max(n, 200)))
    return shrink_binomial(successes, 3, method="empirical", backend=backend).log_evidence


_PANELS = panels.tails, panels.quantiles, panels.find_runs, panels.above_level

CASES = [
    Case(
        "a posterior",
        (*_PANELS, inverse_table.draw_tabulated, inverse_table.invert_tabulated),
        _posterior,
    ),
    Case("shrinkage", (condensing.add_moments, condensing.sum_log_ways), _shrinkage),
]
