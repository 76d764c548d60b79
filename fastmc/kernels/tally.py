"""The sink of an estimate: moments for each chunk, and what is needed to judge the error bar."""

import math
from typing import NamedTuple

from .block import BLOCK, CHUNK, Block
from .exponential import LARGEST
from .jit import Floats, Integers, inline, kernel, sink, summing
from .moments import FIELDS, MEAN, add_values, load, merge
from .peaks import Peaks, add_peaks
from .points import POINTS, REPLICATES
from .vectors import add_span
from .weights import weigh

#: A tally's row holds the moments, and then the sum of the terms' magnitudes.
MAGNITUDE = FIELDS

#: How many of the counts 1, 2, 4, ... a replicate's points reach within the first chunk.
EARLY = (CHUNK * POINTS).bit_length()


class Tally(NamedTuple):
    """What one task records. The axis of length k has each entry's results, then the controls."""

    weighted: bool
    raw_peaks: bool  #: whether the peaks are those of the function's values, before the weights
    subtracted: bool  #: whether the block's baseline is taken off, after the peaks are found
    paired: bool  #: whether the terms are the means of neighbouring draws
    replicates: int  #: or 0 for independent terms
    known: Floats  #: the means of the last results, which are controls
    units: Floats  #: if there are controls, what each result is counted in for the products
    first_chunk: int
    chunks: Floats  #: (chunks, k, FIELDS + 1)
    #: (chunks, k, ...): the sum of each replicate or, for independent terms, of the
    #: products with each control's deviation
    sums: Floats
    #: (EARLY, k, ...) for the first chunk: each replicate's sum of 1, 2, 4, ... points
    early: Floats
    peaks: Peaks
    checkpoints: Integers  #: the numbers of draws at which a trace is wanted, ascending
    trace: Floats  #: (checkpoints, k, FIELDS + 1): each from the start of its own chunk


@inline
def _fold(values: Floats) -> bool:
    """Puts the means of pairs first, unless a value is not finite and must stay to be found."""
    finite = True
    for i in range(len(values)):
        finite &= abs(values[i]) <= LARGEST
    for i in range(len(values) // 2 if finite else 0):
        values[i] = 0.5 * values[2 * i] + 0.5 * values[2 * i + 1]
    return finite


@inline
def _scaled_product(a: float, a_factor: float, b: float, b_factor: float) -> float:
    """Apart from the sum, whose terms may be regrouped."""
    return (a * a_factor) * (b * b_factor)


@summing
def _product(terms: Floats, control: Floats, known: float, units: tuple[float, float]) -> float:
    total, one, other = 0.0, 1.0 / units[0], 1.0 / units[1]
    for i in range(len(terms)):
        total += _scaled_product(terms[i], one, control[i] - known, other)
    return total


@summing
def _magnitude(terms: Floats) -> float:
    total = 0.0
    for i in range(len(terms)):
        total += abs(terms[i])
    return total


@inline
def _add_replicates(terms: Floats, replicates: int, points: int, sums: Floats) -> None:
    for point in range(points):
        add_span(sums, terms, point * replicates)  # sums beyond `replicates` are never read


@inline
def _subtract(terms: Floats, baseline: Floats, count: int) -> None:
    for i in range(count):
        terms[i] -= baseline[i]


@inline
def _add_raw_peaks(peaks: Peaks, y: Floats, controls: int, entry: int, count: int) -> None:
    for own in range(len(y) - (controls if entry else 0)):
        add_peaks(peaks, _result(own, len(y), controls, entry, len(peaks.counts)), y[own][:count])


@inline
def _result(own: int, rows: int, controls: int, entry: int, results: int) -> int:
    """Which of all the results a row of the block is."""
    return entry * (rows - controls) + own if own < rows - controls else results - rows + own


@sink
def tally_block(tally: Tally, block: Block, first: int, count: int) -> bool:
    """Records a block's terms, or refuses it if one is not finite."""
    y, entry, controls, replicates = block.y, block.entry[0], len(tally.known), tally.replicates
    chunk, halvings = first // (CHUNK * BLOCK) - tally.first_chunk, int(tally.paired)
    if tally.raw_peaks:
        _add_raw_peaks(tally.peaks, y, controls, entry, count)
    if tally.weighted:
        weigh(block, count)
    if tally.subtracted:
        _add_raw_peaks(tally.peaks, y, controls, entry, count)
        _subtract(y[0], block.baseline, count)
    for own in range(len(y) if tally.paired else 0):
        if not _fold(y[own][:count]):
            return False
    for own in range(len(y) - (controls if entry else 0)):  # controls count once
        result = _result(own, len(y), controls, entry, len(tally.peaks.counts))
        terms, row = y[own][: count >> halvings], tally.chunks[chunk, result]
        for point in range(len(tally.checkpoints)):
            if first < tally.checkpoints[point] <= first + count:
                traced = tally.trace[point, result]
                merge(traced, load(row))
                add_values(traced, terms[: (tally.checkpoints[point] - first) >> halvings], None)
        add_values(row, terms, None)
        if not math.isfinite(row[MEAN]):
            return False
        if tally.raw_peaks or tally.subtracted:
            row[MAGNITUDE] += _magnitude(terms)
        else:
            row[MAGNITUDE] += add_peaks(tally.peaks, result, terms)
        sums = tally.sums[chunk, result]
        if replicates:
            _add_replicates(y[own], replicates, count // replicates, sums)
            for level in range(EARLY if first < CHUNK * BLOCK else 0):
                points = min(count // replicates, (1 << level) - first // REPLICATES)
                _add_replicates(y[own], replicates, points, tally.early[level, result])
        for j in range(0 if replicates else controls):
            units = tally.units[result], tally.units[j - controls]
            sums[j] += _product(terms, y[j - controls], tally.known[j], units)
    return True


@inline
def _add(row: Floats, other: Floats) -> None:
    merge(row, load(other))
    row[MAGNITUDE] += other[MAGNITUDE]


@kernel
def merge_chunks(total: Floats, sums: Floats, tally: Tally, trace: Floats) -> None:
    """Adds a task's chunks to `total` and `sums` in order, and completes its `trace`.

    The tally is left with the running sums after each chunk.
    """
    point = 0
    for chunk in range(len(tally.chunks)):
        end = (tally.first_chunk + chunk + 1) * (CHUNK * BLOCK)
        while point < len(trace) and tally.checkpoints[point] <= end:
            for result in range(len(total)):
                _add(trace[point, result], total[result])
                _add(trace[point, result], tally.trace[point, result])
            point += 1
        for result in range(len(total)):
            _add(total[result], tally.chunks[chunk, result])
            running, own = sums[result], tally.sums[chunk, result]
            for i in range(len(running)):
                own[i] = running[i] = running[i] + own[i]
