"""What a pilot run records, to learn a map or an allocation from."""

import math
from typing import NamedTuple

from .block import Block
from .jit import Floats, kernel, sink
from .machine import unsigned
from .weights import weigh


class Pilot(NamedTuple):
    weighted: bool
    terms: Floats  #: (groups, results of an entry, draws), zero at first
    group: int  #: so many neighbouring entries are pooled, as the sum of their magnitudes


@sink
def store_terms(pilot: Pilot, block: Block, first: int, count: int) -> bool:
    finite, rows, signed = True, pilot.terms[block.entry[0] // pilot.group], pilot.group == 1
    if pilot.weighted:
        weigh(block, count)
    for result in range(len(rows)):
        terms, out = block.y[result], rows[result][first:]
        for i in range(count):
            out[i] += terms[i] if signed else abs(terms[i])
            finite &= math.isfinite(out[i])
    return finite


@kernel
def add_histograms(points: Floats, weights: Floats, out: Floats) -> None:
    """Adds each weight to its point's bin, on every axis of the unit cube."""
    for axis in range(len(points)):
        u, bins = points[axis], out[axis]
        for i in range(len(weights)):
            bins[unsigned(int(u[i] * len(bins)))] += weights[i]
