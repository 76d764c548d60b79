"""Posteriors of a chance, a rate or a mean: in closed form where the prior is conjugate."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..distributions import Beta, Gamma, Normal, checks, compiled, rows
from ..distributions.family import Family
from ..engine import backends
from ..kernels.form import Form
from .observations import Counts, Measurements, Observations, Successes
from .posteriors import NumericalPosterior, Posterior
from .priors import Improper, Prior, adopted

type Axis = int | tuple[int, ...] | None

_UNIFORM = Beta(1, 1)


@dataclasses.dataclass(frozen=True)
class _Likelihood:
    """That of the pooled data, and what pooling took from its log."""

    pooled: Observations
    constant: Any
    backend: str

    def __call__(self, theta: Any) -> Any:
        return self.pooled.log_likelihood(theta, self.backend) + self.constant


class Conjugate(Posterior, Family):
    """A posterior that is a member of its prior's family, and serves wherever that does.

    Attributes
    ----------
    parameters
        The family's, by name.
    """

    log_likelihood: Any

    def __init__(self, likelihood: _Likelihood, prior: Any, estimates: dict[str, Any]) -> None:
        kind: Any = likelihood.pooled
        if isinstance(prior, Improper) and not np.all(kind.size):
            raise ValueError("the posterior does not exist: an improper prior needs some data")
        pair = kind.updated(kind.parameters(prior))
        self._member = member = kind.distribution(pair)
        vars(self).update(vars(member))
        self.prior, self.log_likelihood, self._pair = prior, likelihood, pair
        self.parameters = dict(zip(kind.names, map(self._answer, pair), strict=True))
        self.estimates = {name: self._answer(value) for name, value in estimates.items()}
        self.log_evidence = None
        if not isinstance(prior, Improper):  # Bayes' rule, solved for it at any one point
            at, backend = np.clip(member.mean(), *rows.inner_limits(self._form)), likelihood.backend
            gain = member.logpdf(at, backend=backend) - prior.logpdf(at, backend=backend)
            self.log_evidence = self._answer(likelihood(at) - gain)

    def get_fingerprint_state(self) -> Any:
        return self._member, self.prior, self.log_likelihood, self.estimates

    def _predictive(self, size: Any) -> Any:
        return self.log_likelihood.pooled.predictive(self._pair, size)

    def __getitem__(self, index: Any) -> Self:
        self._member[index]  # which checks the index

        def pick(value: Any) -> Any:
            return np.broadcast_to(value, self.draw_shape)[index]

        whole = self.log_likelihood
        pooled = type(whole.pooled)(pick(whole.pooled.total), pick(whole.pooled.size))
        prior = self.prior
        if getattr(prior, "draw_shape", ()):
            prior = pooled.distribution(tuple(map(pick, pooled.parameters(prior))))
        estimates = {name: pick(value) for name, value in self.estimates.items()}
        likelihood = _Likelihood(pooled, pick(whole.constant), whole.backend)
        return type(self)(likelihood, prior, estimates)

    # What is made from it by shifting, scaling or cutting is no posterior.

    def _with(self, form: Form, **attributes: Any) -> Any:
        return self._member._with(form, **attributes)

    def _element(self, pick: Callable[[Any], Any]) -> Any:
        return self._member._element(pick)

    def compiled_form(self) -> tuple[compiled.Kind, Form]:
        return self._member.compiled_form()

    def parts(self) -> list[Any]:
        return self._member.parts()


class BetaPosterior(Conjugate, Beta):
    def predictive(self, trials: ArrayLike = 1) -> Any:
        """The distribution of the successes in so many more trials: a `BetaBinomial`."""
        return self._predictive(trials)


class GammaPosterior(Conjugate, Gamma):
    def predictive(self, exposure: ArrayLike = 1) -> Any:
        """The distribution of the count in so much more exposure: a `NegativeBinomial`."""
        return self._predictive(exposure)


class NormalPosterior(Conjugate, Normal):
    _noise: float | None = None

    def predictive(self, sd: ArrayLike | None = None) -> Any:
        """The distribution of one more measurement, by default with the data's `sd`: a `Normal`."""
        if sd is None and self._noise is None:
            raise ValueError("sd must be given, since the data had more than one")
        return self._predictive(self._noise if sd is None else sd)

    def __getitem__(self, index: Any) -> Self:
        some = super().__getitem__(index)
        some._noise = self._noise
        return some


def beta_binomial(
    successes: ArrayLike,
    trials: ArrayLike,
    prior: Any = _UNIFORM,
    *,
    axis: Axis = None,
    backend: str = "auto",
) -> Any:
    """The posterior of the chance of a success.

    Parameters
    ----------
    successes, trials
        Whole numbers, or arrays of them that broadcast. Masked entries are left out.
    prior
        A beta, which gives a beta. Any other prior gives a posterior by quadrature.
    axis
        What to pool, as in a NumPy reduction: None gives one posterior, 1 one for each row, and
        () one for each element.
    backend
        "python" compiles nothing.

    Examples
    --------
    >>> fm.bayes.beta_binomial(6, 10)
    Beta(7, 5)
    >>> fm.bayes.beta_binomial([353, 4], [1000, 10], fm.Beta(7, 21), axis=()).mean().round(3)
    array([0.35 , 0.289])
    """
    return update(BetaPosterior, Successes.of(successes, trials), prior, axis, backend)


def gamma_poisson(
    counts: ArrayLike,
    prior: Any,
    *,
    exposure: ArrayLike = 1,
    axis: Axis = None,
    backend: str = "auto",
) -> Any:
    """The posterior of a rate, where each count is Poisson with the mean `rate * exposure`.

    A gamma or a flat prior gives a gamma. The rest is as for `beta_binomial`.

    Examples
    --------
    >>> fm.bayes.gamma_poisson(23, fm.Gamma(1, rate=1), exposure=48)
    Gamma(24, rate=49)
    """
    return update(GammaPosterior, Counts.of(counts, exposure), prior, axis, backend)


def normal_normal(
    data: ArrayLike, sd: ArrayLike, prior: Any, *, axis: Axis = None, backend: str = "auto"
) -> Any:
    """The posterior of the mean of normal data with a known `sd`, or with one for each.

    A normal or a flat prior gives a normal. The rest is as for `beta_binomial`.

    Examples
    --------
    >>> fm.bayes.normal_normal([4, 5, 7], 1, fm.Normal(0, 1))
    Normal(4, 0.5)
    """
    observed = Measurements.of(data, sd, ("data", "sd"))
    updated = update(NormalPosterior, observed, prior, axis, backend)
    sds = np.unique(np.ma.compressed(sd))
    if len(sds) == 1:
        updated._noise = float(sds[0])
    return updated


def update(conjugate: type, data: Observations, prior: Any, axis: Axis, backend: str) -> Any:
    """`conjugate` is the class of the posterior where the prior is of its family."""
    prior, backend = adopted(prior), backends.check(backend)
    likelihood, estimates = _pooled(data, axis, backend)
    shape, priors_shape = np.shape(likelihood.constant), getattr(prior, "draw_shape", ())
    if data.parameters(prior) is not None:
        try:
            np.broadcast_shapes(shape, priors_shape)
        except ValueError:
            raise ValueError(
                f"prior must broadcast against the pooled data, of shape {shape}, but its "
                f"parameters have shape {priors_shape}"
            ) from None
        return conjugate(likelihood, prior, estimates)
    if shape:
        raise ValueError(
            f"prior must be a {data.family.__name__} where axis leaves several posteriors, "
            f"not {prior}; or make one call for each"
        )
    limited = Prior.of(prior, backend).cut(*data.limits)
    # The likelihood's peak is known, so no scan can miss it.
    peak = tuple(np.extract(np.isfinite(estimates["mle"]), estimates["mle"]).tolist())
    domain = limited.domain._replace(landmarks=limited.domain.landmarks + peak)
    updated = NumericalPosterior(likelihood, prior, limited._replace(domain=domain), backend)
    updated.estimates = {name: float(value) for name, value in estimates.items()}
    return updated


@np.errstate(invalid="ignore", divide="ignore")
def _pooled(data: Observations, axis: Axis, backend: str) -> tuple[_Likelihood, dict[str, Any]]:
    """Also returns the estimates. The method of moments weighs all observations alike."""
    try:
        pooled, kept = data.pooled(axis), data.pooled(axis, keepdims=True)
    except np.exceptions.AxisError, TypeError:
        raise ValueError(
            f"axis must be None, or axes of the data's shape {data.total.shape}, not {axis!r}"
        ) from None
    if isinstance(data, Successes):
        checks.require(pooled.size <= 1e15, "trials", "add up to 1e15 at most", pooled.size)
    each = data.log_likelihood(np.nan_to_num(kept.raw), backend)
    constant = np.sum(each, axis) - pooled.log_likelihood(np.nan_to_num(pooled.raw), backend)
    added = functools.partial(np.sum, axis=axis, where=data.size > 0)
    count = np.count_nonzero(data.size, axis) if data.size.ndim else float(data.size > 0)
    mom = added(data.raw) / count
    return _Likelihood(pooled, constant, backend), {
        "mle": pooled.raw,
        "mle_stderr": np.sqrt(data.unit_variance(pooled.raw) / pooled.size),
        "mom": mom,
        "mom_stderr": np.sqrt(data.unit_variance(mom) * added(1 / data.size)) / count,
    }
