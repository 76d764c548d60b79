"""The largest magnitudes among all terms, in constant memory and whatever the order of work."""

from typing import NamedTuple

from .jit import Floats, Integers, inline, kernel
from .machine import as_bits, as_float, lowest_bit, unsigned
from .numba_internals import stack_array
from .vectors import VECTOR, WORD, add_sizes, bits_above

#: So many are kept for certain, in room for about twice as many. An odd number of cache lines
#: keeps a sweep's rows out of each other's cache sets.
KEPT, ROOM = 513, 1032

_SPARE = 64  # that a thinning may leave


class Peaks(NamedTuple):
    """Row i holds `counts[i]` magnitudes in no order. None left out exceeds `floors[i]`."""

    values: Floats
    counts: Integers
    floors: Floats


@inline
def _reaching(values: Floats, floor: float) -> int:
    number = 0
    for i in range(len(values)):
        number += values[i] >= floor
    return number


@inline
def _thin(values: Floats, floor: float) -> tuple[int, float]:
    """Raises the floor by bisection, and moves what is above it to the front."""
    low, high = as_bits(floor), 0
    for i in range(len(values)):
        high = max(high, as_bits(values[i]) + 1)
    number = _reaching(values, as_float(high - 1))
    if number >= KEPT:  # they are tied, as an event's are
        low = high - 1
    while high - low > 1 and not KEPT <= number <= KEPT + _SPARE:
        middle = low + (high - low) // 2
        number = _reaching(values, as_float(middle))
        low, high = (middle, high) if number >= KEPT else (low, middle)
    floor, count = as_float(low), 0
    for i in range(len(values)):
        values[unsigned(count)] = value = values[i]
        count += value > floor
    values[count:KEPT] = floor
    return max(count, KEPT), floor


@inline
def _take(peaks: Peaks, row: int, terms: Floats, start: int, marks: int) -> None:
    """Of the terms from `start` on, those that are marked and above the floor."""
    values, count, floor = peaks.values[row], peaks.counts[row], peaks.floors[row]
    if count > ROOM - WORD:
        count, floor = _thin(values[:count], floor)
    while marks:
        values[unsigned(count)] = size = abs(terms[unsigned(start + lowest_bit(marks))])
        count += size > floor
        marks &= marks - 1
    peaks.counts[row], peaks.floors[row] = count, floor


@kernel
def add_peaks(peaks: Peaks, row: int, terms: Floats) -> float:
    """Returns the sum of all the terms' magnitudes, which the same pass finds."""
    sums, total = stack_array(VECTOR), 0.0
    for lane in range(VECTOR):
        sums[lane] = 0.0
    for base in range(0, len(terms) - WORD + 1, WORD * WORD):
        floor, words = peaks.floors[row], 0  # which has a bit for each word of terms with a peak
        for word in range(min((len(terms) - base) // WORD, WORD)):
            words |= add_sizes(sums, terms, base + word * WORD, floor) << word
        while words:
            start = base + lowest_bit(words) * WORD
            _take(peaks, row, terms, start, bits_above(terms, start, peaks.floors[row]))
            words &= words - 1
    left = len(terms) % WORD
    if left:
        _take(peaks, row, terms, len(terms) - left, (1 << left) - 1)
    for i in range(len(terms) - left, len(terms)):
        total += abs(terms[i])
    for lane in range(VECTOR):
        total += sums[lane]
    return total
