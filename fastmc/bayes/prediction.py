"""New data from a posterior: a prediction, or replicas to check the model against."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..distributions import checks
from ..distributions.axes import distribution
from ..distributions.foreign import Foreign
from ..engine import arguments
from ..engine.notices import ConvergenceWarning, warn
from ..engine.streams import Rng, Seed, seed_of
from ..engine.workers import worker_count
from ..kernels.jit import Floats
from ..results import Samples
from ..results.precision import Origin
from ..results.samples import draw_with_origin
from .models import Model, interface_of
lazy from .plots import plot_check

_TRIED = 5  # parameters on which a model is checked
_SLAB_DRAWS, _SLAB_VALUES = 2**14, 2**20  # that are held at once


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PredictiveCheck:
    """A statistic of the data, beside its values on data simulated from the fitted model.

    Attributes
    ----------
    observed, replicated
        The statistic of the data, and an array with that of each replica.
    p_value, stderr
        P(replicated >= observed), and its Monte Carlo error, which includes that of a posterior
        given as `Samples`. Near 0 or 1, the model misses this side of the data.
    seed
        The `rng` that repeats the check.
    converged
        False if the posterior has not converged. A `ConvergenceWarning` gives the reason.
    """

    observed: float
    replicated: Floats
    p_value: float
    stderr: float
    seed: Seed
    converged: bool = True

    def plot(self, ax: Any = None) -> Any:
        """Draws the histogram of the replicated statistic, and returns the axes."""
        return plot_check(self, ax)

    def __repr__(self) -> str:
        low, high = np.quantile(self.replicated, [0.025, 0.975], method="nearest")
        return (
            f"observed {self.observed:.6g}; 95% of {len(self.replicated):,} replicas in "
            f"[{low:.6g}, {high:.6g}]; p = {self.p_value:.4f} ± {self.stderr:.4f}"
            f"{'' if self.converged else '; NOT converged'}"
        )


def predictive(
    posterior: Any,
    model: Callable[..., Any],
    n: float,
    *,
    rng: Rng = None,
    workers: int | None = None,
) -> Samples:
    """Draws a new observation: the parameter from `posterior`, and then data from `model`.

    Parameters
    ----------
    posterior
        Any distribution, a list of independent ones, or `Samples`. The result inherits its
        convergence status and Monte Carlo error.
    model
        Takes one value of the parameter to the distribution of an observation.
    n, rng, workers
        The number of draws, their seed, and the threads that make them.

    Examples
    --------
    >>> coin = fm.bayes.beta_binomial(6, 10)
    >>> heads = fm.bayes.predictive(coin, lambda p: fm.Binomial(12, p), 100_000, rng=1)
    >>> round(heads.mean(), 1)
    7.0
    """
    seed = seed_of(rng)
    generator = np.random.default_rng(seed)
    thetas, origin = _draw_parameters(posterior, arguments.count("n", n), generator)
    given = Model(model, thetas[:_TRIED])
    draws = [
        given.draw(slab, 1, generator, worker_count(workers))[:, 0]
        for slab in _slabs(thetas, given.shape)
    ]
    values = np.concatenate(draws)
    values = values.reshape(len(values), -1) if given.shape else values
    return Samples(values, seed=seed, _origin=origin, _interleaved_count=0)


def predictive_check(
    data: ArrayLike,
    posterior: Any,
    model: Callable[..., Any],
    statistic: Callable[[Any], float],
    *,
    n: float = 10_000,
    rng: Rng = None,
    workers: int | None = None,
) -> PredictiveCheck:
    """Compares a statistic of the data with its values on `n` replicas of them.

    Each replica has its own draw of the parameter. `model` gives the distribution of one
    observation or, with arrays for parameters, that of each. `statistic` takes an array shaped like
    `data` to a number. The rest is as for `predictive`.

    Examples
    --------
    >>> counts = [0, 0, 0, 1, 0, 14, 0, 2]
    >>> rate = fm.bayes.gamma_poisson(counts, fm.Gamma(1, rate=1))
    >>> fm.bayes.predictive_check(counts, rate, fm.Poisson, max, rng=1).p_value < 0.01
    True
    """
    if not callable(statistic):
        raise TypeError(f"statistic must be a function of the data, not {type(statistic).__name__}")
    n, seed, array = arguments.count("n", n), seed_of(rng), arguments.real_array("data", data)
    checks.finite("data", np.ma.filled(array, 0))
    generator = np.random.default_rng(seed)
    thetas, origin = _draw_parameters(posterior, n, generator)
    given = Model(model, thetas[:_TRIED])
    if not array.size or array.shape[array.ndim - len(given.shape) :] != given.shape:
        raise ValueError(
            f"model gives observations of shape {given.shape}, so data must be one or more of "
            f"those, not of shape {array.shape}"
        )
    is_whole = array.dtype.kind in "biu" and interface_of(given.example).counts
    kind = np.int64 if is_whole else np.float64
    count = array.size // math.prod(given.shape)

    def measured(values: Any, which: str) -> float:
        values = values.reshape(array.shape).astype(kind)
        hidden = np.ma.array(values, mask=array.mask) if np.ma.isMA(array) else values
        return _number(statistic(hidden), which)

    observed, replicated = measured(array, "the data"), []
    for slab in _slabs(thetas, array.shape):
        replicas = given.draw(slab, count, generator, worker_count(workers))
        kind = kind if (replicas == np.rint(replicas)).all() else np.float64
        replicated += [measured(replica, "a replica") for replica in replicas]
    values = np.array(replicated)
    is_extreme = values >= observed - _tie(values[np.isfinite(values)])
    p_value = float(is_extreme.mean())
    ess = Samples(is_extreme.astype(float), _origin=origin).ess("mean") if origin else n
    centred = (p_value * ess + 2) / (ess + 4)  # for an error at 0 and 1 too (Agresti and Coull)
    stderr = math.sqrt(centred * (1 - centred) / ess)
    return PredictiveCheck(observed, values, p_value, stderr, seed, not (origin and origin.doubt))


def _tie(values: Floats) -> float:
    """Statistics this close are tied, since the order of a sum must not decide."""
    size, spread = (np.median(abs(values)), np.ptp(values)) if values.size else (0, 0)
    return float(np.clip(1e-9 * spread, 2e-15 * size, 1e-12 * size))


def _number(value: Any, which: str) -> float:
    if np.ndim(value):
        raise TypeError(f"statistic must return one number, not shape {np.shape(value)}")
    number = float(value)
    if math.isnan(number):
        raise ValueError(f"statistic returned NaN for {which}; it must be defined for any data")
    return number


def _draw_parameters(
    posterior: Any, n: int, rng: np.random.Generator
) -> tuple[Floats, Origin | None]:
    """Return `n` parameters and the error that they inherit. Warn if `posterior` is unconverged."""
    thetas, origins = _draw_components(posterior, n, rng)
    origin = Origin.combine(origins) if origins else None
    if origin and origin.doubt:
        warn(f"not converged: in posterior, {origin.doubt}", ConvergenceWarning)
    return thetas, origin


def _draw_components(
    posterior: Any, n: int, rng: np.random.Generator
) -> tuple[Floats, list[Origin]]:
    if isinstance(posterior, list | tuple) and posterior:
        columns, origins = zip(*(_draw_components(each, n, rng) for each in posterior), strict=True)
        return np.column_stack(columns), list(itertools.chain.from_iterable(origins))
    if isinstance(posterior, Samples):
        thetas, origin = draw_with_origin(posterior, n, rng)
        return thetas, [origin]
    dist = distribution("posterior", posterior)
    if isinstance(dist, Foreign):
        thetas = np.asarray(interface_of(posterior).draw(n, rng), np.float64)
    else:
        thetas = dist.sample(n, rng=rng)
    if thetas.ndim > 2:
        raise ValueError(f"posterior must be of a number or a vector, not {thetas.shape[1:]}")
    if getattr(dist, "converged", True):
        return thetas, []
    return thetas, [Origin(math.inf, math.inf, "the quadrature does not resolve the density")]


def _slabs(thetas: Floats, shape: tuple[int, ...]) -> list[Floats]:
    size = min(max(_SLAB_VALUES // max(math.prod(shape), 1), 1), _SLAB_DRAWS)
    return [thetas[start : start + size] for start in range(0, len(thetas), size)]
