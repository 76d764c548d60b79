"""Running means by compensated summation (Neumaier 1974), one value at a time."""

import math

from ..kernels.jit import Floats


def running_mean(values: Floats, seen: int, sums: Floats, out: Floats) -> None:
    total, lost = sums.tolist()
    for i, value in enumerate(values.tolist()):
        small, large = sorted((total, value), key=abs)
        total += value
        lost = lost + (large - total + small) if math.isfinite(total) else 0.0
        out[i] = (total + lost) / (seen + i + 1)
    sums[:] = total, lost


def running_means(table: Floats, seen: int, sums: Floats, out: Floats) -> None:
    for j in range(table.shape[1]):
        running_mean(table[:, j], seen, sums[:, j], out[:, j])
