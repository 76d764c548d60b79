"""Cases for the loops that are made for each family. They are checked, and not timed."""

from typing import Any

import numpy as np

from ..distributions import (
    Beta,
    BetaBinomial,
    Binomial,
    Cauchy,
    Exponential,
    Gamma,
    LogNormal,
    MultivariateNormal,
    NegativeBinomial,
    Normal,
    Poisson,
    StudentT,
    Uniform,
)
from ..estimators import expect
from ..kernels import (
    multivariate,
    storage,
)
from .case import SEED, THINNING, Case


def _family(dist: Any) -> list[Case]:
    """Every loop that is made for a family."""
    kernels, name = dist.kernels, type(dist).__name__

    def part() -> Any:
        return dist if dist.step else dist.truncate(dist.spread()[0])

    def weighted(n: int, backend: str) -> Any:
        options: Any = {"n": n // THINNING, "rng": SEED, "backend": backend}
        target, centre = dist + dist.step if dist.step else part(), dist.spread()[0]
        return expect(
            lambda x: x < 1.5 * centre + 1, target, proposal=dist, method="plain", **options
        ).value

    def densities(n: int, backend: str) -> Any:
        return dist.logpdf(
            dist.nearest(np.linspace(-1, 2, n // THINNING) * sum(dist.spread())), backend=backend
        )

    def truncated(n: int, backend: str) -> Any:
        return part().sample(n // THINNING, rng=SEED, backend=backend)

    def broadcast(n: int, backend: str) -> Any:
        return (np.arange(THINNING) + dist).sample(n // THINNING, rng=SEED, backend=backend)

    return [
        Case(f"weights of {name}", (kernels.add,), weighted),
        Case(f"logpdf of {name}", (kernels.evaluate,), densities),
        Case(f"cells of {name}", (kernels.draw_from_cells,), truncated),
        Case(f"broadcast {name}", (kernels.store_each, storage.no_source), broadcast),
    ]


def _multivariate(n: int, backend: str) -> Any:
    target = MultivariateNormal([1, 2, 3], [[2, 1, 0], [1, 2, 1], [0, 1, 2]])
    options: Any = {"rng": SEED, "backend": backend}
    values = [
        expect(
            lambda x: x[0] * x[2], target, proposal=target * 1.1, n=n, method=method, **options
        ).value
        for method in ("plain", "antithetic")
    ]
    return [*values, target.logpdf(target.sample(n, **options), backend=backend)]


# The counts are too many to list, so that they are drawn from cells.
_FAMILIES = [
    Uniform(0, 3),
    Normal(1, 2),
    Exponential(2),
    Gamma(3, rate=2),
    3 * Beta(2, 4),
    LogNormal(0, 1),
    StudentT(4),
    Cauchy(),
    Poisson(1e6),
    Binomial(1e7, 0.3),
    NegativeBinomial(2.5, 0.001),
    BetaBinomial(10_000, 2, 3),
]

CASES = [
    Case(
        "multivariate normal",
        (
            multivariate.draw_multivariate_normal,
            multivariate.add_multivariate_normal,
            multivariate.evaluate,
            multivariate.correlate,
            multivariate.invert_multivariate_normal,
        ),
        _multivariate,
    ),
    *(case for dist in _FAMILIES for case in _family(dist)),
]
