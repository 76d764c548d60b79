"""What draws are worth, by how they were made: independently, with weights, or in chains.

Each kind answers with an entry for each column of its table of draws. It serves one call of
`Samples`, within which sorts and moments are shared.
"""

import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..kernels.jit import Floats, Integers
from . import chains, dependence, tails
from .landscape import Landscape
from .marginal import Marginal
from .welford import Welford

#: With fewer effective draws than this, the error bar of a weighted mean is itself too uncertain.
_FEWEST_WEIGHTED = 20

#: The limits of Vehtari et al. (2021), who ask for 400 effective draws from four chains.
_LARGEST_RHAT, _ESS_PER_CHAIN, _ENOUGH_ESS = 1.01, 100, 400


class Independent:
    """Independent draws of equal weight."""

    weights: Floats | None = None

    def __init__(self, table: Floats) -> None:
        self.table = table

    @functools.cached_property
    def moments(self) -> Welford:
        return Welford(self.table, self.weights)

    def marginals(self) -> Iterator[Marginal]:
        return (Marginal.of(column, self.weights) for column in self.table.T)

    def landscapes(self) -> Iterator[Landscape]:
        return map(Landscape, self.marginals(), self.ess("shape"), strict=True)

    def std(self) -> Floats:
        """With ddof=0."""
        return np.fmax(self.moments.std, 0) * math.sqrt(1 - 1 / self._kish)

    def ess(self, kind: str = "bulk") -> Floats:
        """For the "bulk", "tail", "mean" or "shape" of the distribution."""
        return np.full(self.table.shape[1], self._kish)

    def mcse(self) -> Floats:
        """Infinite where one draw is all there is."""
        return np.fmin(self.moments.std / np.sqrt(self.ess("mean")), np.inf)

    def doubt(self) -> str | None:
        return "one draw has no error bar; use more draws" if len(self.table) == 1 else None

    @property
    def _kish(self) -> float:
        return float(len(self.table))


class Wide(Independent):
    """Few draws of many quantities, which is also the shape of a (chain, draw) or (d, n) array."""

    @staticmethod
    def matches_shape(table: Floats) -> bool:
        return len(table) < _ESS_PER_CHAIN <= table.shape[1]

    def doubt(self) -> str | None:
        return (
            f"values has the axes (draw, quantity), so shape {self.table.shape} is too few draws "
            "to rule out a transposed array; pass values[..., None] for (chain, draw), values.T "
            f"for (quantity, draw), or at least {_ESS_PER_CHAIN} draws"
        )


class Weighted(Independent):
    """Independent draws with normalised importance weights."""

    weights: Floats

    def __init__(self, table: Floats, weights: Floats) -> None:
        self.table, self.weights = table, weights

    def mcse(self) -> Floats:
        return np.fmin(self.moments.stderr, np.inf)

    def doubt(self) -> str | None:
        n = len(self.weights)
        if self._kish < _FEWEST_WEIGHTED:
            return (
                f"the weights leave only about {self._kish:.0f} of {n:,} draws effective; "
                "use more draws or a proposal nearer to the target"
            )
        dominant = self.weights.max() ** 2 * self._kish > tails.DOMINANT_SHARE
        if dominant and tails.is_heavy(self.pareto_k, self._tail):
            return (
                f"a few huge weights dominate (Pareto k = {self.pareto_k:.2f}), so their variance "
                "may be infinite; use a proposal with heavier tails"
            )
        return None

    @functools.cached_property
    def pareto_k(self) -> float:
        return tails.pareto_k(self._tail)

    @functools.cached_property
    def _tail(self) -> Floats:
        positive = self.weights[self.weights > 0]
        start = len(positive) - tails.tail_length(len(positive)) - 1
        return np.sort(np.partition(positive, start)[start:])

    @functools.cached_property
    def _kish(self) -> float:
        return max(1.0, 1 / float(np.square(self.weights).sum()))


class Chained(Independent):
    """`count` Markov chains, one after the other. `labels` name the columns in messages."""

    def __init__(self, table: Floats, count: int, labels: Sequence[str]) -> None:
        self.table, self._count, self._labels = table, count, labels

    @functools.cached_property
    def _columns(self) -> list[chains.Chains]:
        scores = chains.normal_scores(len(self.table))
        return [chains.Chains(column.reshape(self._count, -1), scores) for column in self.table.T]

    def marginals(self) -> Iterator[Marginal]:
        return (column.marginal for column in self._columns)

    def ess(self, kind: str = "bulk") -> Floats:
        return np.array([getattr(column, f"ess_{kind}") for column in self._columns], float)

    def rhat(self) -> Floats:
        return np.array([column.rhat for column in self._columns])

    def doubt(self) -> str | None:
        values = self.table.reshape(self._count, -1, self.table.shape[1])
        if values.shape[1] < chains.MIN_CHAIN_LENGTH:
            return (
                f"the chains are too short to judge, with (chain, draw, d) = {values.shape}; "
                "check the order of the axes, or run them for longer"
            )
        needed = min(_ESS_PER_CHAIN * self._count, _ENOUGH_ESS)
        for label, column in zip(self._labels, self._columns, strict=True):
            if column.is_stuck:
                return f"{label} never changes within a chain; check the sampler's start and steps"
            if column.rhat > _LARGEST_RHAT:
                return (
                    f"the chains or their halves disagree on {label} (R-hat = {column.rhat:.3f}); "
                    "run them for longer, and look for separate modes"
                )
            if (ess := min(column.ess_bulk, column.ess_tail)) < needed:
                return (
                    f"{label} has only about {ess:.0f} effective draws of the {needed} needed; "
                    "run the chains for longer"
                )
        if dependence.has_dependent_chains(values):
            return f"{describe_dependent_chains(values)}, or give each chain its own seed"
        return None


class Serial(Chained):
    """Flat draws whose rows alternate between `chain_count` chains.

    Interleaved chains are also diagnosed as one chain, which accounts for correlation between
    them, and the worse of the two results counts.
    """

    def __init__(self, table: Floats, chain_count: int, labels: Sequence[str]) -> None:
        super().__init__(table, 1, labels)
        self.chain_count, self._interleaved = chain_count, None
        if chain_count > 1:
            pooled = dependence.deinterleave(table, chain_count).reshape(-1, table.shape[1])
            self._interleaved = Chained(pooled, chain_count, labels)

    def ess(self, kind: str = "bulk") -> Floats:
        sizes = super().ess(kind)
        return np.minimum(sizes, self._interleaved.ess(kind)) if self._interleaved else sizes

    def rhat(self) -> Floats:
        rhat = super().rhat()
        return np.fmax(rhat, self._interleaved.rhat()) if self._interleaved else rhat

    def doubt(self) -> str | None:
        if reason := (self._interleaved and self._interleaved.doubt()) or super().doubt():
            count = self.chain_count
            layout = f"{count:,} interleaved chains" if self._interleaved else "a chain"
            return (
                f"the draws are autocorrelated at lag {count:,}, so they count as {layout}: "
                f"{reason}, or shuffle them if they are independent"
            )
        return None


class WeightedSerial(Weighted):
    """A chain with importance weights. Its mean is as slow as the terms weight × deviation."""

    def __init__(self, chain: Serial, weights: Floats) -> None:
        self.table, self.weights, self._chain = chain.table, weights, chain

    def ess(self, kind: str = "bulk") -> Floats:
        # A narrow window holds draws from all over the chain.
        return super().ess() if kind == "shape" else np.fmax(super().ess() / self._times, 1)

    def mcse(self) -> Floats:
        return super().mcse() * np.sqrt(self._times)

    def doubt(self) -> str | None:
        return super().doubt() or self._chain.doubt()

    @functools.cached_property
    def _times(self) -> Floats:
        """The autocorrelation time of each column's terms."""
        terms = self.weights * (self.table - self.moments.mean).T
        sizes = [
            [chains.ess_of_mean(dependence.deinterleave(row, count)) for row in terms]
            for count in {1, self._chain.chain_count}
        ]
        return np.fmax(len(self.table) / np.min(sizes, axis=0), 1)


@dataclasses.dataclass(frozen=True)
class Origin:
    """What resampled draws inherit: their source's doubt, and its worth for its worst quantity."""

    ess: float
    ess_mean: float
    doubt: str | None
    #: For draws that are random given their source draw, the index of that draw.
    indices: Integers | None = None

    @classmethod
    def of(cls, source: Independent) -> Origin:
        # Kish's number ignores where the weights are large, which the mean's error does not.
        for_mean = np.fmin(source.ess("mean"), (source.moments.std / source.mcse()) ** 2)
        # A constant quantity has no Monte Carlo error to pass on, unless all are constant.
        is_varying = source.moments.std > 0
        columns = is_varying if is_varying.any() else slice(None)
        return cls(source.ess()[columns].min(), max(1.0, for_mean[columns].min()), source.doubt())

    @classmethod
    def combine(cls, origins: Sequence[Origin]) -> Origin:
        """Return the origin of draws that depend on independent sources, whose variances add."""
        if len(origins) == 1:
            return origins[0]
        return cls(
            _combine_sizes([origin.ess for origin in origins]),
            _combine_sizes([origin.ess_mean for origin in origins]),
            next((origin.doubt for origin in origins if origin.doubt), None),
        )


class Resampled(Independent):
    """Draws picked at random from others, whose error adds to that of the picking."""

    def __init__(self, table: Floats, origin: Origin) -> None:
        self.table, self._origin = table, origin

    def ess(self, kind: str = "bulk") -> Floats:
        if kind != "mean":
            return 1 / (1 / super().ess() + 1 / self._origin.ess)
        return 1 / (1 / super().ess() + self._bound_explained_variance() / self._origin.ess_mean)

    def doubt(self) -> str | None:
        return self._origin.doubt or super().doubt()

    def _bound_explained_variance(self) -> Floats | float:
        """Return an upper bound on the fraction of each column's variance due to the source.

        By the law of total variance, only this fraction inherits the source's error. It is the
        intraclass correlation of draws with the same source draw, here plus two standard errors.
        """
        indices = self._origin.indices
        if indices is None:
            return 1.0
        counts = np.bincount(indices)
        pair_count = counts @ (counts - 1.0) / 2
        bounds = []
        for column, mean, std in zip(self.table.T, self.moments.mean, self.std(), strict=True):
            scores = (column - mean) / std
            squares = np.square(scores)
            products = (np.square(np.bincount(indices, scores)).sum() - squares.sum()) / 2
            variance = (np.square(np.bincount(indices, squares)).sum() - squares @ squares) / 2
            bounds.append((max(products, 0) + 2 * np.sqrt(max(variance, pair_count))) / pair_count)
        return np.fmin(bounds, 1)  # 1 for NaN: a constant column, or no pairs


def _combine_sizes(sizes: Sequence[float]) -> float:
    """Return the ESS whose variance is the sum of those of `sizes`, which may be infinite."""
    variance = sum(1 / size for size in sizes)
    return 1 / variance if variance else math.inf


def describe_dependent_chains(values: Floats) -> str:
    """Return the message for `values` that `dependence.has_dependent_chains` rejects."""
    return (
        f"values must have the axes (chain, draw, d), but with shape {values.shape} they are more "
        "correlated along axis 0 than along axis 1; pass values.swapaxes(0, 1) if the axes are "
        "(draw, chain, d), as in emcee's get_chain()"
    )
