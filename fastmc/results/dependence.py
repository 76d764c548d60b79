"""Tests of serial dependence, which infer the chain layout of draws from their order.

Each statistic is a sum of products of winsorized, standardized draws over a set of index pairs:
those at one lag, or those within a batch (the variance ratio of batch means). If the draws are
independent, its distribution is that over their permutations (Wald and Wolfowitz 1943). A Pearson
type III distribution approximates it, which unlike the normal one also holds for rare events.
Bonferroni's inequality bounds the false positive rate over all statistics and columns.
"""

import math
import statistics
from collections.abc import Iterator

import numpy as np
lazy from scipy import fft, special

from ..kernels.jit import Floats

#: The significance level is 1 / n, so that the test is consistent, and at most this.
_MAX_SIGNIFICANCE_LEVEL = 0.01

#: The significance level of the test of the axis order, which can raise an exception.
_AXIS_SIGNIFICANCE_LEVEL = 1e-6

#: With fewer draws, no permutation is significant.
_MIN_DRAW_COUNT = 8

#: A longer series is tested on its last draws, which resolve an autocorrelation of 0.05, and on
#: the sums of batches that cover all of it.
_WINDOW_LENGTH, _BATCH_COUNT = 2**13, 2**10

#: The number of interleaved chains, up to half of this, is estimated from so many draws.
_PERIOD_WINDOW_LENGTH = 2**18

#: Autocorrelations within this many standard errors count as equal: 4 for their difference.
_PEAK_TOLERANCE = 4 * math.sqrt(2)

_QUANTILE_SAMPLE_SIZE, _WINSORIZED_FRACTION = 256, 0.05
_BLOCK_SIZE = 2**16  # values in a block of columns, which stays in the L2 cache


def infer_chain_count(table: Floats) -> int:
    """Return the number of chains that alternate in the rows of `table`; 0 for independent rows.

    Rows that are all equal are one chain that never moves.
    """
    draw_count, column_count = table.shape
    if draw_count < _MIN_DRAW_COUNT:
        return 0
    level = min(_MAX_SIGNIFICANCE_LEVEL, 1 / draw_count) / column_count
    series = [table[-_WINDOW_LENGTH:]]
    if draw_count > _WINDOW_LENGTH:
        batch_size = draw_count // _BATCH_COUNT
        starts = np.arange(draw_count % batch_size, draw_count, batch_size)
        series.append(np.add.reduceat(table, starts))
    blocks = (scores for each in series for scores in _iterate_scores(each))
    if not any((_test_independence(scores) < level / len(series)).any() for scores in blocks):
        return int((table[0] == table[-1]).all() and (table == table[0]).all())
    window = table[-_PERIOD_WINDOW_LENGTH:]
    periods = [
        period for scores in _iterate_scores(window) for period in _find_periods(scores, level)
    ]
    return statistics.mode(periods or [1])


def deinterleave(values: Floats, chain_count: int) -> Floats:
    """Return a (chain, draw, ...) view of alternating rows, without an incomplete first step."""
    steps = values[len(values) % chain_count :].reshape(-1, chain_count, *values.shape[1:])
    return steps.swapaxes(0, 1)


def has_dependent_chains(values: Floats) -> bool:
    """Test whether (chain, draw, d) `values` are more correlated along axis 0 than along axis 1."""
    chain_count, draw_count, column_count = values.shape
    if chain_count == 1 or chain_count * draw_count < _MIN_DRAW_COUNT:
        return False
    pair_count = (chain_count - 1) * draw_count
    for scores in _iterate_scores(values.reshape(-1, column_count)):
        grid = scores.reshape(-1, chain_count, draw_count)
        across = np.einsum("ijk,ijk->i", grid[:, 1:], grid[:, :-1]) / pair_count
        within = np.einsum("ijk,ijk->i", grid[..., 1:], grid[..., :-1])
        within /= max(chain_count * (draw_count - 1), 1)
        # Autocorrelation within the chains inflates the variance of `across` (Bartlett's formula).
        squared = np.minimum(within**2, 1 - 1e-9)
        effective_count = pair_count * (1 - squared) / (1 + squared)
        skewness = _compute_product_skewness(scores) / np.sqrt(effective_count)
        p_values = _compute_p_values(across * np.sqrt(effective_count), skewness)
        if ((across > within) & (p_values < _AXIS_SIGNIFICANCE_LEVEL / column_count)).any():
            return True
    return False


def _iterate_scores(table: Floats) -> Iterator[Floats]:
    """Yield blocks of the non-constant columns as winsorized rows with mean 0 and variance 1."""
    step = max(1, _BLOCK_SIZE // len(table))
    for start in range(0, table.shape[1], step):
        rows = np.array(table[:, start : start + step].T, order="C")
        subsample = np.sort(rows[:, :: 1 + len(table) // _QUANTILE_SAMPLE_SIZE])
        rank = int(_WINSORIZED_FRACTION * subsample.shape[1])
        low, high = subsample[:, rank], subsample[:, -1 - rank]
        if (is_sparse := low == high).any():  # winsorizing would remove all variation
            low, high = np.where(is_sparse, [rows.min(axis=1), rows.max(axis=1)], [low, high])
            rows, low, high = rows[low < high], low[low < high], high[low < high]
        rows.clip(low[:, None], high[:, None], out=rows)
        rows /= np.maximum(-low, high)[:, None]  # so that squares neither overflow nor underflow
        rows -= rows.mean(axis=1, keepdims=True)
        rows *= np.sqrt(len(table) / np.einsum("ij,ij->i", rows, rows))[:, None]
        if len(rows):
            yield rows


def _test_independence(scores: Floats) -> Floats:
    """Return each row's p-value. Lag 1 has half of the level, other lags and batches a quarter."""
    draw_count, skewness = scores.shape[1], _compute_product_skewness(scores)
    by_lag = _compute_lag_statistics(scores)
    batch_size = math.isqrt(draw_count)
    batch_count = draw_count // batch_size
    batches = scores[:, : batch_count * batch_size].reshape(-1, batch_count, batch_size)
    squares = np.square(batches.sum(axis=2)).sum(axis=1) - np.einsum("ijk,ijk->i", batches, batches)
    pair_count = batch_count * math.comb(batch_size, 2)
    first_lag, other_lags, batch_means = _compute_p_values(
        np.array(
            [
                by_lag[:, 0],
                by_lag[:, 1:].max(axis=1),
                _standardize_sums(squares / 2, pair_count, draw_count),
            ]
        ),
        np.array(
            [
                skewness / math.sqrt(draw_count - 1),
                skewness / math.sqrt(draw_count / 2),
                skewness / math.sqrt(pair_count) + math.sqrt(8 / batch_count),  # that of χ²
            ]
        ),
    )
    return np.minimum(2 * first_lag, 4 * np.minimum(other_lags * by_lag.shape[1], batch_means))


def _find_periods(scores: Floats, level: float) -> Iterator[int]:
    """Yield the lag of each row's autocorrelation peak, if it is significantly above smaller lags.

    The autocorrelation of k interleaved chains peaks at the multiples of k, whereas that of one
    chain decays from lag 1.
    """
    skewnesses = _compute_product_skewness(scores) / math.sqrt(scores.shape[1] / 2)
    for by_lag, skewness in zip(_compute_lag_statistics(scores), skewnesses, strict=True):
        lag, peak = int(by_lag.argmax()) + 1, by_lag.max()
        if lag == 1:
            continue
        prominence = peak - max(by_lag[: lag - 1].mean(), 0)
        if 4 * len(by_lag) * _compute_p_values(prominence, skewness) < level:
            # Sampling error can put the maximum at a multiple of the period.
            threshold = peak - min(prominence / 2, _PEAK_TOLERANCE)
            lags = np.flatnonzero(by_lag[:lag] >= threshold) + 1
            yield int(lags[lag % lags == 0][0])


def _compute_lag_statistics(scores: Floats) -> Floats:
    """Return each row's standardized autocorrelations at the lags from 1 to half its length."""
    draw_count = scores.shape[1]
    max_lag = draw_count // 2
    padded_length = fft.next_fast_len(draw_count + max_lag, real=True)
    spectrum = fft.rfft(scores.astype(np.float32), padded_length)
    spectrum *= spectrum.conj()
    sums = fft.irfft(spectrum, padded_length)[:, 1 : max_lag + 1]
    return _standardize_sums(sums, draw_count - np.arange(1.0, max_lag + 1), draw_count)


def _standardize_sums(sums: Floats, pair_count: Floats | int, draw_count: int) -> Floats:
    """Standardize sums of `pair_count` products, each of which has mean -1 / (draw_count - 1)."""
    return (sums + pair_count / (draw_count - 1)) / np.sqrt(pair_count)


def _compute_product_skewness(scores: Floats) -> Floats:
    """Return the third absolute moment of a product of two scores, which bounds its skewness."""
    return (np.einsum("ij,ij->i", np.square(scores), abs(scores)) / scores.shape[1]) ** 2


def _compute_p_values(z: Floats, skewness: Floats) -> Floats:
    """Return the upper tail at `z` of the Pearson type III distribution with unit variance."""
    shape = 4 / skewness**2
    return special.gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0))
