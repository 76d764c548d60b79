"""The largest magnitudes, by sorting."""

from ..kernels.jit import Floats
from ..kernels.peaks import KEPT, Peaks


def add_peaks(peaks: Peaks, row: int, terms: Floats) -> float:
    largest = sorted([*peaks.values[row, : peaks.counts[row]], *abs(terms)])[-KEPT:]
    peaks.values[row, : len(largest)], peaks.counts[row] = largest, len(largest)
    return abs(terms).sum()
