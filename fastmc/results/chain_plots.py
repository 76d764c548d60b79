"""Trace plots of Markov chains."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..kernels.jit import Floats
from . import plotting

_BINS = 40


def plot_trace(figure: Any, draws: Floats, labels: Sequence[str], diverged: Any) -> Any:
    """`draws` has the shape (chain, draw, quantity)."""
    if figure is None:
        figure = plotting.new_figure()
    shown = labels[: plotting.MOST_PANELS]
    figure.set_size_inches(9, 1.4 * len(shown) + 1)
    figure.set_layout_engine("constrained")
    grid = figure.subplots(
        len(shown), 2, squeeze=False, sharex="col", sharey="row", width_ratios=[5, 1]
    )
    for (path, side), label, chains in zip(grid, shown, np.moveaxis(draws, 2, 0), strict=False):
        edges = np.histogram_bin_edges(chains, _BINS)
        for number, chain in enumerate(chains):
            path.plot(chain, linewidth=0.5, alpha=0.7, label=f"chain {number}")
            counts = np.histogram(chain, edges)[0]
            side.stairs(counts, edges, orientation="horizontal")
        if diverged is not None and diverged.any():
            when = np.nonzero(diverged)[1]
            path.plot(when, chains[diverged], "k.", markersize=4, label="diverged")
        path.set_ylabel(label, parse_math=False)
        path.margins(x=0)
        side.set_xticks([])
    grid[-1, 0].set_xlabel("draw")
    grid[-1, 1].set_xlabel("density")
    if len(draws) <= plotting.COLOURS:
        entries = grid[0, 0].get_legend_handles_labels()
        legend = figure.legend(*entries, loc="outside upper center", ncols=6)
        for line in legend.get_lines():
            line.set_linewidth(2)
    plotting.note_omitted(figure, len(labels))
    return figure
