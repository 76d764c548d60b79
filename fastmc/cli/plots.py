"""The figures that commands save. They need no screen and touch none of pyplot's state."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..bench.sweep import Measurement
from ..engine.files import replacing
from ..results import Samples, Trace
from ..results.plotting import MOST_PANELS

_LONGEST_TITLE = 80
#: The first few draws swing so widely that they would flatten all the rest. Of n draws, only those
#: after n to this power set the vertical range.
_SETTLED = 0.6


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130)


def _grid(panels: int, widest: int) -> tuple[int, int]:
    """The fewest rows, and then the fewest columns."""
    rows = math.ceil(panels / widest)
    return rows, math.ceil(panels / rows)


def save_plot(result: Any, path: Path, xlabel: str | None = None, **options: Any) -> None:
    figure = Figure(figsize=(7, 4.8), layout="constrained")
    ax = result.plot(figure.subplots(), **options)
    if xlabel:
        ax.set_xlabel(xlabel)
    _save(figure, path)


def save_chains(chains: Samples, path: Path) -> None:
    _save(chains.plot_trace(Figure()), path)


def save_traces(traces: Mapping[str, Trace], exact: Any, title: str, path: Path) -> None:
    """A second panel has the errors, which may differ by many powers or be too small to see."""
    figure = Figure(figsize=(8, 7.5), layout="constrained")
    ax, below = figure.subplots(2, sharex=True)
    shown = [] if exact is None else list(np.atleast_1d(exact))
    for i, value in enumerate(shown):
        ax.axhline(value, color="black", linestyle="--", linewidth=1, label=None if i else "exact")
    for label, trace in traces.items():
        trace.plot(ax, label=label)
        late = trace.n >= trace.n[-1] ** _SETTLED
        shown += [*(trace.mean - 2 * trace.stderr)[late].flat]
        shown += [*(trace.mean + 2 * trace.stderr)[late].flat]
        below.plot(trace.n, trace.stderr, linewidth=1.3)
    if finite := [value for value in shown if math.isfinite(value)]:
        low, high = min(finite), max(finite)
        margin = 0.1 * (high - low)
        if margin > 1e-12 * abs(high):  # Matplotlib cannot label a narrower range
            ax.set_ylim(low - margin, high + margin)
    ax.set(xlabel="", xmargin=0)
    ax.ticklabel_format(axis="y", useOffset=False)
    if any((trace.stderr > 0).any() for trace in traces.values()):  # a constant has no error
        below.set_yscale("log", nonpositive="mask")
    below.set(xlabel="draws", ylabel="standard error", xmargin=0)
    below.grid(alpha=0.3)
    if len(title) > _LONGEST_TITLE:
        title = title[:_LONGEST_TITLE] + "..."
    ax.set_title(title, parse_math=False)
    _save(figure, path)


def save_histograms(samples: Samples, mass: float, path: Path) -> None:
    names = list(samples.names or ())[:MOST_PANELS]
    rows, columns = _grid(len(names), widest=3)
    figure = Figure(figsize=(max(6, 4 * columns), 3 * rows + 1), layout="constrained")
    table = samples.pooled.reshape(len(samples), -1)
    first = samples.with_values(table[:, 0])  # so that all columns are diagnosed only once
    for i, name in enumerate(names):
        ax = first.with_values(table[:, i]).plot(
            figure.add_subplot(rows, columns, i + 1), mass=mass
        )
        ax.set_xlabel(name, parse_math=False)
    if len(samples.names or ()) > len(names):
        figure.suptitle(f"The first {len(names)} columns; --column picks others")
    _save(figure, path)


def save_timings(measurements: Sequence[Measurement], path: Path) -> None:
    kernels = list(dict.fromkeys(m.kernel for m in measurements))
    series = list(dict.fromkeys((m.backend, m.workers) for m in measurements))
    rows, columns = _grid(len(kernels), widest=4)
    figure = Figure(figsize=(max(6, 3 * columns), 2.5 * rows + 1), layout="constrained")
    lines = {}
    for place, kernel in enumerate(kernels, start=1):
        ax = figure.add_subplot(rows, columns, place, xscale="log", yscale="log", title=kernel)
        for colour, (backend, workers) in enumerate(series):
            key = kernel, backend, workers
            points = [m for m in measurements if (m.kernel, m.backend, m.workers) == key]
            points.sort(key=lambda m: m.size)
            label = backend if workers == 1 else f"{backend}, {workers} workers"
            sizes, times = [m.size for m in points], [m.ns_per_item for m in points]
            (lines[label],) = ax.plot(sizes, times, "o-", color=f"C{colour}", markersize=4)
        ax.grid(alpha=0.3)
    figure.supxlabel("size")
    figure.supylabel("nanoseconds an item (lower is faster)")
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=min(len(lines), 4))
    _save(figure, path)
