"""Welford's update (1962), one value at a time, with West's weights (1979)."""

import math
import sys

from ..kernels.jit import Floats
from ..kernels.moments import FIELDS


def add_values(row: Floats, values: Floats, weights: Floats | None) -> None:
    total, mean, squares, old_unit = row[:FIELDS]
    largest = max(float(abs(values).max()), old_unit, sys.float_info.min)
    unit = 2.0 ** (math.frexp(largest)[1] - 1)
    squares *= (old_unit / unit) ** 2
    for i, value in enumerate(values.tolist()):
        weight = 1.0 if weights is None else weights[i]
        if weight > 0:
            delta = value - mean
            squares += weight * total / (total + weight) * (delta / unit) ** 2
            total += weight
            mean += delta * (weight / total)
    row[:FIELDS] = total, mean, squares, unit


def add_columns(rows: Floats, table: Floats, weights: Floats | None) -> None:
    for row, column in zip(rows, table.T, strict=True):
        add_values(row, column, weights)
