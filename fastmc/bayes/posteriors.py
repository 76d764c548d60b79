"""What every posterior has, and that of any model of one parameter."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..distributions import Distribution, checks
from ..distributions.scan import NotIntegrable, Undefined
from ..distributions.tabulated import LogDensity, Tabulated
from ..engine import backends
from ..engine.frozen import FrozenFunction
from ..engine.streams import Rng
from ..results import Summary
from ..samplers.smc import tempered
from .priors import Prior, adopted, is_joint, joint
lazy from .plots import plot_update

_MOST_POINTS = 1000
_TRIED = (np.arange(16) + 0.5) / 16


class Posterior(Distribution):
    """A distribution that came from a prior and data. It can be the next prior.

    Attributes
    ----------
    log_evidence
        The log probability, or density, of the data under the prior; None if that is improper.
    prior
        As it was given.
    estimates
        Where the model has them, `mle`, `mle_stderr`, `mom` and `mom_stderr`: the estimates by
        maximum likelihood and by the method of moments, which use the data alone.
    """

    log_evidence: Any
    prior: Any
    estimates: Mapping[str, Any]
    log_likelihood: Callable[[Any], Any]

    def summary(self, mass: float = 0.95) -> Summary:
        summary = super().summary(mass)
        return dataclasses.replace(summary, log_evidence=self.log_evidence, **self.estimates)

    def plot(self, ax: Any = None, *, mass: float = 0.95, label: str | None = None) -> Any:
        """Draws the prior, the likelihood and the posterior, and returns the axes."""
        if self.draw_shape:
            return super().plot(ax, mass=mass, label=label)
        return plot_update(self, ax, mass, label)


class NumericalPosterior(Posterior, Tabulated):
    def __init__(
        self, log_likelihood: LogDensity, given: Any, prior: Prior, backend: str = "auto"
    ) -> None:
        try:
            super().__init__(prior.log_density.times(log_likelihood), prior.domain, "", backend)
        except NotIntegrable as error:
            raise ValueError(
                f"the posterior does not exist: {error}; give a proper prior, or more data"
            ) from None
        self.log_evidence = self.log_mass if prior.is_proper else None
        self.prior, self.log_likelihood, self.estimates = given, log_likelihood, {}

    def __repr__(self) -> str:
        return f"Posterior(mean={self.mean():.6g}, std={self.std():.6g})"


def posterior(
    log_likelihood: Callable[..., Any],
    prior: Any,
    *,
    points: Sequence[float] = (),
    n: float | None = None,
    args: Sequence[Any] = (),
    rng: Rng = None,
    workers: int | None = None,
    backend: str = "auto",
    progress: bool | None = None,
) -> Any:
    """The posterior of one parameter by quadrature, to about ten digits, or of several by SMC.

    Parameters
    ----------
    log_likelihood
        `log_likelihood(theta, *args)`, for a float or an array of several. It may return -inf.
    prior
        A continuous distribution, an earlier posterior, or what `flat` or `jeffreys` returns. Its
        support is the parameter's range. A list of proper ones, or a multivariate one, gives
        `Samples` with `log_evidence` and `log_evidence_stderr`.
    points
        Places that the search for modes must not miss.
    n
        The particles of SMC; by default 8,192, or 2,048 for a function that is not compiled.
    args, rng, workers, backend, progress
        As for `integrate`.

    Examples
    --------
    >>> from math import log
    >>> coin = fm.bayes.posterior(lambda p: 6 * log(p) + 4 * log(1 - p), fm.Uniform())
    >>> print(f"{coin.mean():.10f} {coin.mode():.10f}")
    0.5833333333 0.6000000000
    """
    points = checks.finite("points", points)
    if is_joint(prior):
        if np.size(points):
            raise ValueError("points are for one parameter; with a list of priors, raise n instead")
        return tempered(log_likelihood, joint(prior), n, args, rng, workers, backend, progress)
    backend, given = backends.check(backend), adopted(prior)
    prior = Prior.of(given, backend)
    domain = prior.domain
    if np.size(points):
        named = _checked(points, domain.low, domain.high)
        domain = domain._replace(points=(*domain.points, *named))
    first, last = domain.bulk
    tried = first + (last - first) * _TRIED
    function = FrozenFunction("log_likelihood", log_likelihood, args, tried, backend)
    try:
        result = NumericalPosterior(function, given, prior._replace(domain=domain), backend)
    except Undefined as error:
        undefined = error.x
    else:
        _check_cliffs(function, result.cliffs)
        function.detach()
        return result
    value = function.strictly(undefined)
    culprit = "log_likelihood returned" if not value < np.inf else "the prior's log density is"
    raise ValueError(
        f"{culprit} {'inf' if value == np.inf else 'NaN'} at x = {undefined!r}; it must be finite "
        f"or -inf wherever the prior has mass, which is from {domain.low:g} to {domain.high:g}"
    )


def _check_cliffs(function: FrozenFunction, cliffs: list[float]) -> None:
    for x in cliffs[:2] + cliffs[2:][-2:]:
        if function.strictly(x) == -np.inf and function.overflows(x):
            raise ValueError(
                f"log_likelihood overflows or underflows to -inf at x = {x!r}, which cuts off the "
                "posterior; work in logs, as with np.logaddexp(0, t) for log(1 + exp(t))"
            )


def _checked(points: Any, low: float, high: float) -> list[float]:
    places = np.ravel(points)
    if len(places) > _MOST_POINTS:
        raise ValueError(f"points must be {_MOST_POINTS:,} at most, not {len(places):,}")
    rule = f"lie in the prior's range, from {low:g} to {high:g}"
    checks.require((low <= places) & (places <= high), "points", rule, places)
    return places.tolist()
