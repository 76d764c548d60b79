"""Draws from a distribution."""

import dataclasses
import math
import reprlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine import arguments
from ..engine.drawing import checked_out
from ..engine.streams import Rng, Seed, seed_of
from ..engine.workers import worker_count
from ..kernels.jit import Floats, Integers
from . import chain_plots, dependence, export, histogram, intake
from .brief import brief
from .landscape import stacked
from .marginal import Marginal
from .precision import (
    Chained,
    Independent,
    Origin,
    Resampled,
    Serial,
    Weighted,
    WeightedSerial,
    Wide,
    describe_dependent_chains,
)
from .reductions import reduce
from .summary import Summary

#: Draws and weights may span the range of floats, and what over- or underflows is provided for.
_quietly = np.errstate(all="ignore")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """Draws made anywhere: independent ones, weighted ones, or Markov chains.

    Answers are floats for values of shape (n,), and otherwise arrays with an entry for each
    quantity. `np.asarray`, `np.mean`, `np.var` and `np.std` work on the draws.

    Attributes
    ----------
    values
        An array of shape (n,), (n, d) or, for chains, (chain, draw, d). A float64 array is not
        copied. Flat draws that fail a test of independence count as one or more interleaved chains.
    log_weights
        The logs of importance weights, up to a constant; -inf for a draw without weight.
    names
        Those of the d quantities; by default a DataFrame's columns.
    acceptance_rate, log_evidence, bound, seed
        From the sampler: the share of candidates that were kept, an estimate of the log of the
        density's integral, the bound that was used, and the `rng` that repeats the run.
    log_evidence_stderr
        From SMC.
    thin, diverged
        From MCMC: the steps that make a draw and, for NUTS, which trajectories diverged.

    Examples
    --------
    >>> s = fm.Samples([1.0, 2.0, 6.0], log_weights=[0, 0, -float("inf")])
    >>> s.mean(), s.cdf(1), s.ess()
    (1.5, 0.5, 2.0)
    """

    values: Floats
    log_weights: Floats | None = None
    _: dataclasses.KW_ONLY
    names: Sequence[str] | None = None
    acceptance_rate: float | None = None
    log_evidence: float | None = None
    bound: float | None = None
    seed: Seed | None = None
    log_evidence_stderr: float | None = None
    thin: int | None = None
    diverged: np.ndarray | None = None
    _doubt: str | None = None  #: from the sampler, or from the draws that these derive from
    _origin: Origin | None = None  #: what the values were resampled from
    #: The number of chains that alternate in flat values: 0 if independent, None to infer it.
    _interleaved_count: int | None = None
    _checked: bool = False  #: by the caller, which saves a pass over the values

    def __post_init__(self) -> None:
        source: Any = self.values
        values = source if self._checked else _validate_values(source)
        names = intake.names(self.names, source, values.shape[-1] if values.ndim > 1 else 1)
        logs = None if self.log_weights is None else intake.log_weights(self.log_weights, values)
        vars(self).update(values=values, log_weights=logs, names=names, _checked=False)
        if isinstance(source, Samples):
            vars(self).update(_doubt=source.doubt(), _origin=source._origin)

    @property
    def pooled(self) -> Floats:
        """The draws in the shape (n,) or (n, d), chain after chain."""
        values = self.values
        return values.reshape(-1, values.shape[2]) if values.ndim == 3 else values

    @property
    def weights(self) -> Floats:
        """The weight of each pooled draw. They add up to 1."""
        weights = self._unequal_weights()
        return np.full(len(self), 1 / len(self)) if weights is None else weights

    def mean(self, axis: int | None = 0, **options: Any) -> Any:
        """The mean of each quantity. The arguments are NumPy's, for the pooled draws."""
        return reduce("mean", self.pooled, self._unequal_weights(), axis, **options)

    def var(self, axis: int | None = 0, **options: Any) -> Any:
        """The variance of each quantity. The arguments are NumPy's, so `ddof` is 0."""
        return reduce("var", self.pooled, self._unequal_weights(), axis, **options)

    def std(self, axis: int | None = 0, **options: Any) -> Any:
        """The standard deviation of each quantity. The arguments are NumPy's, so `ddof` is 0."""
        return reduce("std", self.pooled, self._unequal_weights(), axis, **options)

    def median(self) -> Any:
        return self.ppf(0.5)

    @_quietly
    def mode(self) -> Any:
        """Where each quantity's density is highest; for counts, the commonest value."""
        return self._each([landscape.mode() for landscape in self._precision().landscapes()])

    @_quietly
    def cdf(self, x: ArrayLike) -> Any:
        """The weight of the draws up to and including `x`, which broadcasts against a draw."""
        points, marginals = intake.floats("x", x), list(self._marginals())
        if len(marginals) == 1:
            return _plain(marginals[0].cdf(points * np.ones(self.pooled.shape[1:])))
        if points.shape[-1:] not in ((), (1,), (len(marginals),)):
            raise ValueError(f"x must broadcast against ({len(marginals)},), unlike {points.shape}")
        columns = np.moveaxis(points * np.ones(len(marginals)), -1, 0)
        return np.stack(list(map(Marginal.cdf, marginals, columns, strict=True)), -1)

    @_quietly
    def ppf(self, q: ArrayLike) -> Any:
        """Quantiles, shaped like `np.quantile(draws, q, axis=0)`: its values if unweighted."""
        levels = intake.floats("q", q)
        if not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError(f"q must lie between 0 and 1, not {q!r}")
        quantiles = [marginal.ppf(levels) for marginal in self._marginals()]
        return np.stack(quantiles, -1) if self.values.ndim > 1 else _plain(quantiles[0])

    def interval(self, mass: float = 0.95) -> tuple[Any, Any]:
        """Returns `(low, high)`, which leave out the same mass on either side."""
        low, high = self.ppf(_ends(mass)).reshape(2, -1)
        return self._each(low), self._each(high)

    @_quietly
    def hdr(self, mass: float = 0.95) -> Floats:
        """The highest-density region, of shape (pieces, 2).

        For d quantities it is (d, pieces, 2): each one's own region, padded with NaN.
        """
        mass = arguments.mass(mass)
        regions = [landscape.hdr(mass) for landscape in self._precision().landscapes()]
        return self._each(stacked(regions))

    @_quietly
    def summary(self, mass: float = 0.95) -> Summary:
        """Returns the usual figures and diagnostics, which print as a table."""
        levels, precision = np.append(_ends(mass), 0.5), self._precision()
        figures, regions = [], []
        for landscape in precision.landscapes():
            figures.append([*landscape.draws.ppf(levels), landscape.mode()])
            regions.append(landscape.hdr(mass))
        low, high, median, mode = map(self._each, np.transpose(figures))
        return Summary(
            mean=self._each(precision.moments.mean),
            std=self._each(precision.std()),
            median=median,
            mode=mode,
            mass=float(mass),
            interval=(low, high),
            hdr=self._each(stacked(regions)),
            n=len(self),
            ess=self._each(precision.ess()),
            mcse=self._each(precision.mcse()),
            rhat=self._each(precision.rhat()) if isinstance(precision, Chained) else None,
            ess_tail=self._each(precision.ess("tail")) if isinstance(precision, Chained) else None,
            pareto_k=precision.pareto_k if isinstance(precision, Weighted) else None,
            converged=not (self._doubt or precision.doubt()),
            divergences=self.divergences,
            log_evidence=self.log_evidence if self.log_evidence_stderr is not None else None,
            log_evidence_stderr=self.log_evidence_stderr,
            names=self.names,
        )

    @_quietly
    def plot(self, ax: Any = None, *, mass: float = 0.95) -> Any:
        """Draws each quantity's histogram with its HDR shaded, and returns the axes.

        Without `ax`, quantities that are many or differ much in scale get a panel each. The first
        is returned, and its `figure` has them all.
        """
        mass = arguments.mass(mass)
        return histogram.plot(ax, self._precision().landscapes(), self._labels(), mass)

    def plot_trace(self, figure: Any = None) -> Any:
        """Draws each chain's path and density, in a row for each quantity. Returns the figure."""
        self._refuse_weights("a trace")
        draws = np.atleast_3d(self._split_chains())
        return chain_plots.plot_trace(figure, draws, self._labels(), self.diverged)

    @_quietly
    def ess(self, kind: str = "bulk") -> Any:
        """The number of independent draws that these are worth: Kish's, if only weights lower it.

        For chains, `kind` is "bulk" for the centre of the distribution, "tail" for its 5% and 95%
        quantiles, or "mean".
        """
        kind = arguments.choice("kind", kind, ("bulk", "tail", "mean"))
        return self._each(self._precision().ess(kind))

    @_quietly
    def mcse(self) -> Any:
        """The Monte Carlo standard error of the mean."""
        return self._each(self._precision().mcse())

    @_quietly
    def rhat(self) -> Any:
        """The rank-normalised split R-hat. Flat draws are one chain, unless interleaved."""
        if self._unequal_weights() is not None:
            raise ValueError("rhat is for chains, not draws with log_weights; see pareto_k()")
        if self.values.ndim == 3:
            return self._each(Chained(self._table, self._chains, self._labels()).rhat())
        chain_count = max(self._infer_interleaved_count(), 1)
        return self._each(Serial(self._table, chain_count, self._labels()).rhat())

    @_quietly
    def pareto_k(self) -> float:
        """The Pareto shape of the weights' tail, which from 0.5 on has no variance.

        It is -inf for equal weights, and inf if the draws are too few to tell.
        """
        weights = self._unequal_weights()
        return -math.inf if weights is None else Weighted(self._table, weights).pareto_k

    @property
    def divergences(self) -> int | None:
        """For NUTS, the number of trajectories that diverged."""
        return None if self.diverged is None else int(self.diverged.sum())

    @property
    def converged(self) -> bool:
        """False if the error bars cannot be trusted; `doubt()` says why."""
        return self.doubt() is None

    @_quietly
    def doubt(self) -> str | None:
        """Returns why the error bars cannot be trusted, with a remedy; None if they can."""
        return self._doubt or self._precision().doubt()

    def sample(
        self, n: float, *, rng: Rng = None, workers: int | None = None, out: Floats | None = None
    ) -> Floats:
        """Returns an array of `n` of the draws, picked by weight and with replacement.

        `workers` is taken as by a distribution, but one thread does the picking.
        """
        n = arguments.count("n", n)
        worker_count(workers)
        out = checked_out(out, (n, *self.pooled.shape[1:]))
        return self.pooled.take(self._choose_indices(n, rng), axis=0, out=out)

    @_quietly
    def resample(self, n: float | None = None, *, rng: Rng = None) -> Samples:
        """Returns `n` equally weighted draws, by default as many as these, and worth no more."""
        seed = seed_of(rng)
        values = self.sample(len(self) if n is None else n, rng=seed)
        origin = Origin.of(self._precision())
        return dataclasses.replace(
            self, values=values, log_weights=None, seed=seed, diverged=None, _origin=origin
        )

    @_quietly
    def with_values(self, new: ArrayLike) -> Samples:
        """Returns other quantities of the same draws: `new` has a row for each pooled draw.

        Weights, chains, resampling and a failure to converge carry over. Chains always have an
        axis of quantities.
        """
        values = intake.floats("new", new)
        if values.ndim not in (1, 2) or len(values) != len(self):
            n = len(self)
            raise ValueError(f"new must have shape ({n},) or ({n}, k), not {values.shape}")
        if self.values.ndim == 3:
            values = values.reshape(*self.values.shape[:2], -1)
        return dataclasses.replace(
            self,
            values=intake.values(values),
            names=None,
            _doubt=self.doubt(),
            _interleaved_count=self._infer_interleaved_count() or self._interleaved_count,
            _checked=True,
        )

    def to_arviz(self) -> Any:
        """Returns the draws as a posterior: an InferenceData or, from ArviZ 1 on, a DataTree."""
        self._refuse_weights("ArviZ")
        return export.to_arviz(self._split_chains().copy(), self.names, self.diverged)

    def __len__(self) -> int:
        return math.prod(self.values.shape[:-1] or self.values.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        self._refuse_weights("an array")
        return np.array(self.pooled, dtype, copy=copy)

    def __repr__(self) -> str:
        facts = [f"n={len(self)}"]
        if self.values.ndim == 3:
            facts.append(f"chains={self._chains}")
        if self.log_weights is not None:
            facts.append("weighted")
        if self.names:
            facts.append(f"names={reprlib.repr(list(self.names))}")
        return f"Samples({', '.join(facts)}, mean={brief(self.mean())}, std={brief(self.std())})"

    @property
    def _table(self) -> Floats:
        return self.values.reshape(len(self), -1)

    @property
    def _chains(self) -> int:
        return len(self.values) if self.values.ndim == 3 else 1

    def _labels(self) -> Sequence[str]:
        indexed = [f"x[{i}]" for i in range(self._table.shape[1])]
        return self.names or (indexed if len(indexed) > 1 else ["x"])

    @_quietly
    def _unequal_weights(self) -> Floats | None:
        logs = self.log_weights
        if logs is None or logs.min() == logs.max():
            return None
        weights = np.exp(logs - logs.max())
        return weights / weights.sum()

    def _refuse_weights(self, receiver: str) -> None:
        if self._unequal_weights() is not None:
            raise ValueError(
                f"{receiver} would drop the draws' unequal weights; "
                "use resample(), or take .values and .weights"
            )

    def _precision(self) -> Independent:
        """Judges the draws afresh, since the caller may have changed them."""
        if self.values.ndim == 3:
            return Chained(self._table, self._chains, self._labels())
        weights = self._unequal_weights()
        if self._origin and weights is None:
            return Resampled(self._table, self._origin)
        if chain_count := self._infer_interleaved_count():
            chain = Serial(self._table, chain_count, self._labels())
            return chain if weights is None else WeightedSerial(chain, weights)
        if weights is not None:
            return Weighted(self._table, weights)
        is_ambiguous = self._interleaved_count is None and Wide.matches_shape(self._table)
        return Wide(self._table) if is_ambiguous else Independent(self._table)

    @_quietly
    def _infer_interleaved_count(self) -> int:
        """Return the number of chains that alternate in flat values; 0 for any other values."""
        if self.values.ndim == 3 or self._origin:
            return 0
        if self._interleaved_count is not None:
            return self._interleaved_count
        return dependence.infer_chain_count(self._table)

    def _split_chains(self) -> Floats:
        """Return all draws with a first axis for the chains, of length 1 if those are unequal."""
        if self.values.ndim == 3:
            return self.values
        chain_count = self._infer_interleaved_count() or 1
        return dependence.deinterleave(self.values, 1 if len(self) % chain_count else chain_count)

    def _choose_indices(self, n: int, rng: Rng) -> Integers:
        return np.random.default_rng(seed_of(rng)).choice(len(self), n, p=self._unequal_weights())

    def _marginals(self) -> Iterator[Marginal]:
        weights = self._unequal_weights()
        return (Marginal.of(column, weights) for column in self._table.T)

    def _each(self, entries: Any) -> Any:
        """Returns an entry for each quantity, or the only one if a draw is a number."""
        return np.asarray(entries) if self.values.ndim > 1 else _plain(entries[0])


@_quietly
def draw_with_origin(samples: Samples, n: int, rng: Rng) -> tuple[Floats, Origin]:
    """Return `samples.sample(n)`, and what values that are simulated from those draws inherit."""
    indices, origin = samples._choose_indices(n, rng), Origin.of(samples._precision())
    origin = dataclasses.replace(origin, doubt=samples._doubt or origin.doubt, indices=indices)
    return samples.pooled[indices], origin


@_quietly
def _validate_values(source: Any) -> Floats:
    values = intake.values(source)
    # With fewer chains than draws, the cause may be a shared seed, and `doubt()` reports it.
    has_more_chains = values.ndim == 3 and values.shape[0] > values.shape[1]
    if has_more_chains and dependence.has_dependent_chains(values):
        raise ValueError(describe_dependent_chains(values))
    return values


def _plain(entry: Any) -> Any:
    return entry if np.ndim(entry) else float(entry)


def _ends(mass: float) -> Floats:
    tail = (1 - arguments.mass(mass)) / 2
    return np.array([tail, 1 - tail])
