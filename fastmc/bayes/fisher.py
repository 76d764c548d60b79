"""Jeffreys' prior, the root of a model's Fisher information."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..distributions import MultivariateNormal, derivatives, special
from ..distributions.axes import distribution
from ..distributions.domain import Domain
from ..distributions.family import Family
from ..distributions.scan import NotIntegrable, Undefined
from ..distributions.tabulated import Tabulated
from ..engine.frozen import frozen, nan_where_refused
from ..kernels.jit import Floats
from . import rules
from .information import Fields, fields_of, formula_for
from .models import Model, interface_of
from .priors import Improper, between, written_limits

#: The model is first tried at these shares of a stretch around the range's centre.
_TRIED = np.array([0.03, 0.11, 0.3, 0.52, 0.9])

#: Expectations are taken at the quantiles of these normal scores, or over the counts between.
_SCORES = np.linspace(-7, 7, 57)

#: A rule for counts that misses more of their mass does not fit them, as where they have gaps.
_MISSED = 1e-6


def jeffreys(model: Callable[[float], Any], lower: float, upper: float) -> Tabulated | Improper:
    """The prior that gives the same posterior however the model's parameter is written.

    Parameters
    ----------
    model
        Takes the parameter to the distribution of an observation, or of several independent ones.
    lower, upper
        The parameter's range, which may be infinite.

    Returns
    -------
    A distribution or, if its integral is infinite, an improper prior.

    Examples
    --------
    >>> prior = fm.bayes.jeffreys(lambda p: fm.Binomial(10, p), 0, 1)
    >>> print(f"{prior.pdf(0.2):.9f} {fm.Beta(0.5, 0.5).pdf(0.2):.9f}")
    0.795774715 0.795774715
    """
    domain = between(lower, upper)
    log_density, label = _RootInformation(model, domain), f"jeffreys({written_limits(domain)})"
    try:
        return Tabulated(log_density, domain, label)
    except NotIntegrable:
        return Improper(log_density, domain, label)
    except Undefined as error:
        where = error.x
    if not domain.bulk[0] < where < domain.bulk[1]:  # it grew until the model overflowed
        return Improper(log_density, domain, label)
    model(where)
    raise ValueError(f"model has no Fisher information at {where!r}; check lower and upper")


class _RootInformation:
    """Its log, by the chain rule where the family's is known, and else from the score."""

    @np.errstate(all="ignore")
    def __init__(self, function: Callable[[float], Any], domain: Domain) -> None:
        first, last = domain.bulk
        tried = domain.centre + (_TRIED - 0.5) * min(domain.width, (last - first) / 2)
        self._model, self._domain = Model(frozen(function), tried), domain
        dists = [self._model.at(tried[i : i + 1])[0] for i in range(len(tried))]
        limits = np.array([np.broadcast_arrays(*interface_of(dist).support) for dist in dists])
        if (limits != limits[0]).any():
            raise ValueError(
                "model must keep its support as the parameter changes, or it has no Fisher "
                "information; for a scale, the usual prior is that of lambda s: fm.Normal(0, s)"
            )
        self._known = formula_for([distribution("model", dist) for dist in dists])
        has_own_limits = np.shape(limits[0, 0]) == self._model.shape
        if isinstance(dists[0], MultivariateNormal) or not has_own_limits:
            raise ValueError("model must give observations that are independent of each other")
        if self._known is None:
            low, high = self._past(domain.low, -1, limits[0]), self._past(domain.high, 1, limits[0])
            self._domain = domain._replace(low=low, high=high)
        logs = self(tried)
        if np.isnan(logs).all():
            raise ValueError(
                f"model has no Fisher information that can be computed near {domain.centre:g}; "
                "it must be smooth in its parameter, and counts must lie below 1e15, without gaps"
            )
        if not (logs > -math.inf).any():
            raise ValueError("model must change with its parameter, or it has no information")

    def _past(self, limit: float, side: int, support: Floats) -> float:
        """Moves a limit out if the model goes on there, since short steps make scores noisy.

        Differences reach a sixteenth of the way to the limit that is returned.
        """
        reach = side * min(abs(limit), self._domain.width)
        if math.isfinite(limit):
            with contextlib.suppress(Exception):  # whatever the model raises outside its range
                (dist,) = self._model.at(np.array([limit + reach / 8]))
                if np.array_equal(np.broadcast_arrays(*interface_of(dist).support), support):
                    return limit + reach
        return limit

    @np.errstate(all="ignore")
    def __call__(self, theta: Floats) -> Floats:
        if not theta.size:
            return np.empty(0)
        log_information = self._from_score if self._known is None else self._by_chain_rule
        return nan_where_refused(log_information, theta) / 2

    def _spread(self, values: Sequence[Any], count: int, *axes: int) -> Floats:
        """Joins the answers of `Model.at`, and puts the thetas last."""
        shape = (*axes, count // len(values), *self._model.shape)
        parts = [
            np.reshape(v, shape) if len(values) == count else np.broadcast_to(v, shape)
            for v in values
        ]
        return np.moveaxis(np.concatenate(parts, len(axes)), len(axes), -1)

    def _fields(self, theta: Floats) -> Floats:
        dists = [distribution("model", dist) for dist in self._model.at(theta)]
        if not all(isinstance(dist, Family) for dist in dists):
            raise ValueError("these parameters are beyond the family's")
        each = [[np.broadcast_to(v, d.draw_shape) for v in fields_of(d)] for d in dists]
        return np.array([self._spread(column, len(theta)) for column in zip(*each, strict=True)])

    def _by_chain_rule(self, theta: Floats) -> Floats:
        assert self._known is not None
        fields = self._fields(theta)
        rates = derivatives.slope(self._fields, theta, self._domain.room(theta))[0]
        rates[:2] /= Fields(*fields).scale
        # Where a rate's square would leave the range of floats, its log does not.
        unit = _largest(rates)
        information = self._known(Fields(*fields), Fields(*rates / unit))
        # Where floats no longer move, as a logistic's do not far out, there is none.
        return _log_total(np.nan_to_num(information, posinf=0), unit)

    def _from_score(self, theta: Floats) -> Floats:
        is_count = interface_of(self._model.example).counts
        x, weights = self._counts(theta) if is_count else self._quantiles(theta, _SCORES)

        def log_densities(at: Floats) -> Floats:
            dists: list[Any] = [interface_of(dist) for dist in self._model.at(at)]
            points = np.split(np.moveaxis(x, -1, 1), len(dists), axis=1)
            logs = [dist.log_density(part) for dist, part in zip(dists, points, strict=True)]
            return self._spread(logs, len(at), len(x))

        logs = log_densities(theta)
        weights = np.where(np.isfinite(logs), weights * np.exp(logs) if is_count else weights, 0)
        mass = weights.sum(axis=0)
        if is_count:
            mass = np.where(abs(mass - 1) < _MISSED, mass, math.nan)
        scores = derivatives.slope(log_densities, theta, self._domain.room(theta))[0]
        scores = np.where(weights != 0, np.nan_to_num(scores), 0)
        unit = _largest(scores)
        return _log_total((weights * (scores / unit) ** 2).sum(axis=0) / mass, unit)

    def _quantiles(self, theta: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """Observations along the first axis, and the normal's weights of their scores."""
        dists: list[Any] = [interface_of(dist) for dist in self._model.at(theta)]
        scores = scores.reshape(-1, *[1] * (len(self._model.shape) + 1))
        quantiles = [dist.quantile(special.ndtr(scores)) for dist in dists]
        return self._spread(quantiles, len(theta), len(scores)), np.exp(-(scores**2) / 2)

    def _counts(self, theta: Floats) -> tuple[Floats, Floats]:
        """Observations along the first axis, and for how many counts each of them stands."""
        limits = [np.broadcast_arrays(*interface_of(d).support) for d in self._model.at(theta)]
        low, high = (self._spread(ends, len(theta)) for ends in zip(*limits, strict=True))
        step = np.expand_dims(getattr(self._model.example, "step", 1.0), -1)
        if not ((high - low) / step < rules.MOST_LISTED).all():
            low, high = self._quantiles(theta, _SCORES[[0, -1]])[0]
            high = high + 2 * step  # beside a count that is nearly certain, the next have the score
        counts, weights = rules.over_counts(np.rint((high - low) / step) + 1)
        return low + step * counts, weights


def _largest(values: Floats) -> Floats:
    """For each theta, the largest size among the finite values, or else 1."""
    sizes = np.nan_to_num(abs(values), posinf=0).reshape(-1, values.shape[-1]).max(axis=0)
    return np.where(sizes > 0, sizes, 1.0)


def _log_total(information: Floats, unit: Floats) -> Floats:
    """That of all observations, from each one's in units of `unit` squared."""
    return np.log(information.reshape(-1, len(unit)).sum(axis=0)) + 2 * np.log(unit)
