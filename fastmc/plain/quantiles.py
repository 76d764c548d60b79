"""The normal quantile, from the standard library."""

import statistics

from ..kernels.jit import Floats
from ..kernels.quantiles import ABOVE, BELOW, KEPT


def invert_normal(row: Floats, x: Floats) -> None:
    quantile = statistics.NormalDist().inv_cdf
    tails = zip(row[BELOW] + x * row[KEPT], row[ABOVE] + (1 - x) * row[KEPT], strict=True)
    x[:] = [quantile(p) if p < q else -quantile(q) for p, q in tails]
