"""Recognises SciPy's distributions. This is the only module that knows how SciPy builds them."""

import contextlib
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import (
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
from .foreign import Foreign, Interface

#: By SciPy's name: the same distribution, before `loc` and `scale`, from SciPy's shapes.
_OURS: dict[str, Callable[..., Any]] = {
    "uniform": Uniform,
    "norm": Normal,
    "expon": Exponential,
    "gamma": lambda a: Gamma(a, scale=1),
    "erlang": lambda a: Gamma(a, scale=1),
    "chi2": lambda df: Gamma(np.divide(df, 2), scale=2),
    "beta": Beta,
    "lognorm": lambda s: LogNormal(0, s),
    "t": lambda df: StudentT(np.minimum(df, 1e20)),  # which is normal to the last bit
    "cauchy": Cauchy,
    "halfnorm": lambda: Normal().truncate(0),
    "halfcauchy": lambda: Cauchy().truncate(0),
    "truncnorm": lambda a, b: Normal().truncate(a, b),
    "truncexpon": lambda b: Exponential().truncate(0, b),
    "poisson": lambda mu: Poisson(mu),
    "bernoulli": lambda p: Binomial(1, p),
    "binom": Binomial,
    "nbinom": NegativeBinomial,
    "geom": lambda p: 1 + NegativeBinomial(1, p),
    "betabinom": BetaBinomial,
}

#: By SciPy's name, the lower limit of the interval of length 2 pi that its draws are wrapped into.
_CIRCLES = {"vonmises": -math.pi, "wrapcauchy": 0.0}


def adapted(name: str, value: Any) -> Any:
    """Returns our own family if we have it, else a wrapper; None if the value is not SciPy's."""
    stats = sys.modules.get("scipy.stats")
    if stats is None or isinstance(value, type):
        return None
    if isinstance(value, stats.rv_continuous | stats.rv_discrete):
        if value.numargs:
            raise TypeError(
                f"{name} needs its parameters, as in scipy.stats.{value.name}({value.shapes})"
            )
        value = value()
    with contextlib.suppress(ValueError):  # parameters that only SciPy takes, or that none does
        if (ours := _ours(stats, value)) is not None:
            return ours
    found = interface(value)
    return None if found is None else Foreign(name, found)


def _has_base(value: Any, name: str) -> bool:
    return any(
        k.__name__ == name and k.__module__.startswith("scipy.") for k in type(value).__mro__
    )


def _family(stats: Any, generator: Any) -> Callable[..., Any] | None:
    """A subclass, or a user's class with the same name, is another distribution."""
    name = getattr(generator, "name", None)
    return _OURS[name] if name in _OURS and type(generator) is type(getattr(stats, name)) else None


def _ours(stats: Any, value: Any) -> Any:
    if _has_base(value, "rv_frozen") and (family := _family(stats, value.dist)):
        shapes, loc, scale = value.dist._parse_args(*value.args, **value.kwds)
        return loc + family(*shapes) * scale if np.all(np.greater(scale, 0)) else None
    if _has_base(value, "multivariate_normal_frozen"):
        return MultivariateNormal(value.mean, value.cov)
    if _has_base(value, "_ProbabilityDistribution") and type(value).__module__.startswith("scipy."):
        return _ours_for_class(stats, value, getattr(value, "_parameters", {}))
    return None


def _ours_for_class(stats: Any, value: Any, parameters: dict[str, Any]) -> Any:
    match type(value).__name__:
        case "Normal" | "StandardNormal":
            return Normal(value.mu, value.sigma)
        case "Uniform":
            return Uniform(value.a, value.b)
        case "Binomial":
            return Binomial(value.n, value.p)
        case "ShiftedScaledDistribution":
            inner = _ours_for_class(stats, value._dist, parameters)
            return None if inner is None else value.loc + inner * value.scale
        case "TruncatedDistribution":
            inner = _ours_for_class(stats, value._dist, parameters)
            return None if inner is None else inner.truncate(value.lb, value.ub)
        case "CustomDistribution":  # from `make_distribution`, which borrows these methods
            formulas = (vars(type(value)).get(f"_{f}_formula") for f in ("logpdf", "logpmf", "pdf"))
            generator: Any = getattr(next(filter(None, formulas), None), "__self__", None)
            if family := _family(stats, generator):
                return family(*(parameters[shape.name] for shape in generator._shape_info()))
    return None


def interface(value: Any) -> Interface | None:
    """How to ask SciPy itself about a distribution; None if it is not SciPy's."""
    stats: Any = sys.modules.get("scipy.stats")

    def rvs(count: int, rng: np.random.Generator) -> Any:
        return value.rvs(size=count, random_state=rng)

    if _has_base(value, "rv_frozen"):
        counts, shape = isinstance(value.dist, stats.rv_discrete), np.shape(value.support()[0])
        given = [*map(str, value.args), *(f"{key}={v}" for key, v in value.kwds.items())]
        unwrapped = Interface(
            f"scipy.stats.{value.dist.name}({', '.join(given)})",
            lambda count, rng: value.rvs(size=(count, *shape), random_state=rng),
            value.logpmf if counts else value.logpdf,
            value.support(),
            counts,
            value.ppf,
        )
        return _wrap_around_circle(value, unwrapped) if value.dist.name in _CIRCLES else unwrapped
    if _has_base(value, "_ProbabilityDistribution"):
        counts = _has_base(value, "DiscreteDistribution")
        return Interface(
            " ".join(str(value).split()),
            lambda count, rng: value.sample(count, rng=rng),
            value.logpmf if counts else value.logpdf,
            value.support(),
            counts,
            value.icdf,
        )
    if _has_base(value, "multi_rv_frozen"):
        # Of these, only the t has a density on the whole space, as weights need.
        log_density = value.logpdf if _has_base(value, "multivariate_t_frozen") else None
        label = f"scipy.stats.{type(value).__name__.removesuffix('_frozen')}"
        return Interface(label, rvs, log_density, (-math.inf, math.inf), counts=False)
    return None


def _wrap_around_circle(value: Any, unwrapped: Interface) -> Interface:
    """SciPy wraps the draws of these families, but neither their density nor their quantiles."""
    start, (_, loc, scale) = (
        _CIRCLES[value.dist.name],
        value.dist._parse_args(*value.args, **value.kwds),
    )
    low, high = loc + scale * start, loc + scale * (start + math.tau)
    if np.all((start <= low) & (high <= start + math.tau)):
        # The quantiles of the von Mises distribution take a slow search.
        return unwrapped._replace(support=(low, high), quantile=None if start else value.ppf)

    def compute_log_density(x: Any) -> Any:
        first = low + (x - low) % math.tau
        preimages = np.array([first + math.tau * turn for turn in range(math.ceil(np.max(scale)))])
        return np.logaddexp.reduce(np.where(preimages <= high, value.logpdf(preimages), -math.inf))

    circle = start, start + math.tau
    return unwrapped._replace(log_density=compute_log_density, support=circle, quantile=None)
