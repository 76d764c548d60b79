"""Draws from a table of panels by solving its CDF for each uniform."""

from ..kernels.inverse_table import PANELS
from ..kernels.jit import Floats
from ..kernels.panels import quantile


def invert_tabulated(row: Floats, out: Floats) -> None:
    for i, u in enumerate(out):
        out[i] = quantile(row[PANELS:], min(u, 1 - u), u > 0.5)
