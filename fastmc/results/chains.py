"""Effective sample sizes and R-hat of Markov chains.

Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), "Rank-normalization, folding, and
localization: an improved R-hat for assessing convergence of MCMC".
"""

import functools
import math

import numpy as np
lazy from scipy import fft, special

from ..kernels.jit import Floats, Integers
from .marginal import Marginal, run_edges

#: Each half of a shorter chain has one pair of autocorrelations, which Geyer's sum leaves out.
MIN_CHAIN_LENGTH = 10

_MIN_RHAT_LENGTH = 4  # each half of a chain needs two draws for a variance

_TAILS = np.array([0.05, 0.95])
_FIRST_LAGS = 256  # most chains forget within these, which spares padding their transforms


class Chains:
    """One quantity's `draws`, of shape (chain, draw). `scores` are `normal_scores(draws.size)`."""

    def __init__(self, draws: Floats, scores: Floats) -> None:
        self._draws, self._scores = np.ascontiguousarray(draws), scores

    @functools.cached_property
    def marginal(self) -> Marginal:
        return Marginal(self._draws.ravel()[self._order])

    @property
    def is_stuck(self) -> bool:
        return bool((self._draws == self._draws[:, :1]).all())

    @functools.cached_property
    def ess_bulk(self) -> float:
        return _ess(self._normalised)

    @functools.cached_property
    def ess_tail(self) -> float:
        # The indicator of a quantile at the maximum is constant, and has no autocorrelation.
        is_below_maximum = (quantiles := self.marginal.ppf(_TAILS)) < self.marginal.values[-1]
        sizes = [_ess((self._draws <= x).astype(float)) for x in quantiles[is_below_maximum]]
        if not sizes:
            return self.ess_bulk
        return min(sizes) if is_below_maximum.all() else min(*sizes, self._draws.size)

    @functools.cached_property
    def ess_mean(self) -> float:
        return ess_of_mean(self._draws)

    @property
    def ess_shape(self) -> float:
        """The ESS that the length of the steps implies, by which to judge bumps in the density.

        Unlike the others it stays large if the chains rarely pass between modes that they explore
        well, so those are still told apart.
        """
        scores = self._normalised
        if not scores.any():
            return scores.size
        lag_one = max(0, 1 - np.square(np.diff(scores)).sum() / (2 * scores.size * scores.var()))
        return max(1, scores.size * (1 - lag_one) / (1 + lag_one))

    @functools.cached_property
    def rhat(self) -> float:
        """The larger R-hat: of the draws' ranks, or of their distances from the median."""
        values = self.marginal.values
        distances = abs(values - (values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2)
        order = np.argsort(distances, kind="stable")  # which only has to merge two runs
        folded = self._by_rank(distances[order], self._order[order])
        return float(np.fmax(_rhat(self._normalised), _rhat(folded)))

    @functools.cached_property
    def _order(self) -> Integers:
        return np.argsort(self._draws, axis=None)

    @functools.cached_property
    def _normalised(self) -> Floats:
        return self._by_rank(self.marginal.values, self._order)

    def _by_rank(self, ascending: Floats, places: Integers) -> Floats:
        """Puts the normal score of each value in its place. Ties share their mean rank."""
        edges, scores = run_edges(ascending), np.empty(len(places))
        scores[places] = self._scores[edges[:-1] + edges[1:] - 1].repeat(np.diff(edges))
        return scores.reshape(self._draws.shape)


def ess_of_mean(draws: Floats) -> float:
    centred = draws - draws[0, 0]
    return _ess(centred / (abs(centred).max() or 1))


def normal_scores(n: int) -> Floats:
    """Blom's scores for the ranks 1, 1.5, 2, ..., n."""
    lower = special.ndtri((np.arange(2, n + 2) / 2 - 3 / 8) / (n + 1 / 4))
    return np.concatenate([lower, -lower[-2::-1]])


def _halves(draws: Floats) -> tuple[Floats, float, float]:
    """Returns the chains' centred halves, the variance within those, and that of all draws."""
    length = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :length], draws[:, -length:]])
    means = halves.mean(axis=1, keepdims=True)
    halves -= means
    spread = np.einsum("ij,ij->", halves, halves) / halves.size
    return halves, spread * length / (length - 1), spread + means.var(ddof=1)


def _rhat(draws: Floats) -> float:
    if draws.shape[1] < _MIN_RHAT_LENGTH:
        return math.nan
    _, within, total = _halves(draws)
    if within <= 1e-20 * total:  # all that rounding leaves of halves that never move
        return math.inf if total else math.nan
    return math.sqrt(total / within)


def _ess(draws: Floats) -> float:
    """Sums autocorrelations in pairs for as long as those are positive and fall (Geyer 1992).

    Chains that are too short for that count as one draw each, and constant draws as one in all.
    """
    if (draws == draws[0, 0]).all():
        return 1
    if draws.shape[1] < MIN_CHAIN_LENGTH:
        return len(draws)
    halves, within, total = _halves(draws)
    if not total:  # only the middle draws, which the split omits, differ
        return halves.size
    every_lag = 2 * ((halves.shape[1] - 1) // 2)
    for lags in sorted({min(_FIRST_LAGS, every_lag), every_lag}):
        correlations = 1 - (within - _autocovariances(halves, lags)) / total
        correlations[0] = 1
        pairs = correlations[::2] + correlations[1::2]
        if pairs.min() <= 0:
            break
    end = np.argmax(pairs <= 0) if pairs.min() <= 0 else len(pairs) - 1
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + max(correlations[2 * end], 0)
    return halves.size / max(time, 1 / math.log10(halves.size))


def _autocovariances(centred: Floats, lags: int) -> Floats:
    """The mean over the rows, for the first `lags` lags."""
    padded = fft.next_fast_len(centred.shape[1] + lags, real=True)
    parts = fft.rfft(centred, padded).view(float)
    squares = np.einsum("ij,ij->j", parts, parts)
    return fft.irfft(squares[::2] + squares[1::2], padded)[:lags] / centred.size
