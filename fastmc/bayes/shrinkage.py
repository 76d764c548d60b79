"""Estimates for many groups, each pulled toward the others as far as its own data are weak."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd

from ..distributions import Distribution
from ..engine import arguments, backends
from ..kernels.jit import Floats
from . import conjugate, empirical
from .averaged import averaged
from .hierarchies import Chances, Hierarchy, Means, Rates
from .hyperposterior import Hyperposterior
from .hyperpriors import Hyperprior
from .observations import Counts, Measurements, Observations, Pair, Successes
from .priors import Improper, adopted
lazy from .plots import plot_shrinkage

METHODS = "full", "empirical"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Shrinkage:
    """What the `shrink_` functions return.

    Attributes
    ----------
    groups
        Their posteriors: an answer, such as `mean()` or `interval()`, has an entry for each.
    raw
        Each group's estimate from its own data alone.
    prior, parameters
        The population, and its parameters by name. For "full" it is a typical one.
    hyperposterior
        For "full", the posterior of those parameters, with `mean()`, `std()` and `expect(f)`.
    log_evidence
        The log probability of the data; for "empirical" its maximum. None under an improper
        hyperprior.
    method
        "full", "empirical", or "given" for a given prior.
    pooled
        Whether the empirical fit found no spread. Then `prior` and each of `groups` are the
        posterior of the one common value.
    """

    groups: Distribution
    raw: Floats
    prior: Distribution
    parameters: dict[str, float]
    log_evidence: float | None
    method: str
    pooled: bool = False
    hyperposterior: Hyperposterior | None = None

    def to_pandas(self, mass: float = 0.95) -> Any:
        """A row for each group: its raw estimate, its mean and sd, and its interval."""
        low, high = self.groups.interval(mass)
        moments = {"mean": self.groups.mean(), "std": self.groups.std()}
        return pd.DataFrame({"raw": self.raw, **moments, "low": low, "high": high})

    def plot(self, ax: Any = None, *, mass: float = 0.95) -> Any:
        """Draws the shrunken estimates against the raw ones, and returns the axes."""
        return plot_shrinkage(self, ax, arguments.mass(mass))

    def __repr__(self) -> str:
        population = ", ".join(f"{name}={value:.6g}" for name, value in self.parameters.items())
        evidence = "" if self.log_evidence is None else f", log_evidence={self.log_evidence:.6g}"
        method = "completely pooled" if self.pooled else self.method
        return f"Shrinkage({len(self.raw):,} groups, {method}, {population}{evidence})"


def shrink_binomial(
    successes: ArrayLike,
    trials: ArrayLike,
    *,
    method: str = "full",
    prior: Any = None,
    hyperprior: Any = None,
    backend: str = "auto",
) -> Shrinkage:
    """Estimates each group's chance of a success, where the chances come from one Beta(a, b).

    Parameters
    ----------
    successes, trials
        An entry for each group. One with no trials, or masked, gets the population's distribution.
    method
        "full" integrates over the population. "empirical" plugs in the likeliest one, and its
        intervals are too narrow when the groups are few.
    prior
        The population, if it is known. It is then used as it is.
    hyperprior
        For "full": a pair of distributions of a and b, or their log density `f(a, b)`. By default
        it is (a + b)**-2.5.
    backend
        "python" runs the plain-Python twins.

    Examples
    --------
    >>> fit = fm.bayes.shrink_binomial([0, 12, 30, 3, 45], [4, 80, 90, 5, 100])
    >>> fit.groups.mean().round(2)
    array([0.19, 0.17, 0.33, 0.46, 0.44])
    """
    groups = Successes.of(successes, trials)
    return _shrink(groups, Chances, conjugate.BetaPosterior, method, prior, hyperprior, backend)


def shrink_poisson(
    counts: ArrayLike,
    exposure: ArrayLike = 1,
    *,
    method: str = "full",
    prior: Any = None,
    hyperprior: Any = None,
    backend: str = "auto",
) -> Shrinkage:
    """Estimates each group's rate, where the rates come from one Gamma(shape, rate=rate).

    By default 1 / √shape is half a standard Cauchy, and the mean rate over the pooled one has the
    density 1 / (1 + x)². The rest is as for `shrink_binomial`.
    """
    groups = Counts.of(counts, exposure)
    return _shrink(groups, Rates, conjugate.GammaPosterior, method, prior, hyperprior, backend)


def shrink_normal(
    effects: ArrayLike,
    stderrs: ArrayLike,
    *,
    method: str = "full",
    prior: Any = None,
    hyperprior: Any = None,
    backend: str = "auto",
) -> Shrinkage:
    """Estimates each group's true effect, where the effects come from one Normal(mu, tau).

    By default mu is flat, and tau is half a Cauchy whose scale is the root of
    var(effects) + median(stderrs²). The rest is as for `shrink_binomial`.
    """
    groups = Measurements.of(effects, stderrs, ("effects", "stderrs"))
    return _shrink(groups, Means, conjugate.NormalPosterior, method, prior, hyperprior, backend)


def _shrink(
    groups: Observations,
    hierarchy_of: Callable[[Observations, str], Hierarchy],
    member: type,
    method: str,
    prior: Any,
    hyperprior: Any,
    backend: str,
) -> Shrinkage:
    method, backend = arguments.choice("method", method, METHODS), backends.check(backend)
    groups = _listed(groups)
    if hyperprior is not None and (prior is not None or method == "empirical"):
        raise ValueError("hyperprior is for method='full' with no prior; leave one of them out")

    def result(each: Any, pair: Pair, log_evidence: Any, method: str, **more: Any) -> Shrinkage:
        parameters = dict(zip(groups.names, map(float, pair), strict=True))
        population = groups.distribution(groups.tamed(pair))
        return Shrinkage(each, groups.raw, population, parameters, log_evidence, method, **more)

    if prior is not None:
        prior, pair = _population(groups, prior)
        each = conjugate.update(member, groups, prior, (), backend)
        return result(each, pair, float(each.log_evidence.sum()), "given")
    if not groups.size.any():
        raise ValueError("at least one group must have data, unless a prior is given")
    hierarchy = hierarchy_of(groups if groups.size.all() else groups[groups.size > 0], backend)
    if method == "full":
        density = Hyperprior(hyperprior, hierarchy, backend)
        posterior = Hyperposterior(hierarchy, density)
        log_evidence = posterior.log_mass if density.is_proper else None
        each, pair = averaged(groups, posterior), hierarchy.typical(*posterior.grid)
        return result(each, pair, log_evidence, method, hyperposterior=posterior)
    best, log_evidence = empirical.fitted(hierarchy, backend)
    if best is not None:
        return result(groups.distribution(groups.updated(best)), best, log_evidence, method)
    pair = hierarchy.pooled.common()
    each = groups.distribution((np.full(len(groups.size), pair[0]), pair[1]))
    return result(each, pair, log_evidence, method, pooled=True)


def _listed(groups: Observations) -> Observations:
    """Copies, which the caller's later changes do not reach."""
    if groups.size.ndim > 1 or not groups.size.size:
        raise ValueError(
            f"the data must have one entry for each group, not shape {groups.size.shape}"
        )
    return type(groups)(np.array(groups.total, ndmin=1), np.array(groups.size, ndmin=1))


def _population(groups: Observations, given: Any) -> tuple[Any, Pair]:
    prior = adopted(given)
    pair = groups.parameters(prior)
    if pair is None or isinstance(prior, Improper) or prior.draw_shape:
        raise ValueError(f"prior must be one {groups.family.__name__}, not {prior}")
    return prior, pair
