"""Draws a density with its highest-density region."""

import math
from typing import Any

import numpy as np

from ..results import plotting

_POINTS, _MOST_BARS, _MOST_CURVES = 800, 150, 12

#: The share of the curves' height that is left free above them, for the legend.
HEADROOM = 0.25


def plot(dist: Any, ax: Any, mass: float, label: str | None) -> Any:
    ax = plotting.axes(ax)
    size = math.prod(dist.draw_shape)
    if size > _MOST_CURVES:
        raise ValueError(
            f"a plot shows {_MOST_CURVES} distributions at most, not {size}; pick some: dist[:5]"
        )
    for index in np.ndindex(dist.draw_shape):
        name = f"{label or 'x'}{list(index)}" if index else label or repr(dist)
        _draw(dist[index] if index else dist, ax, mass, name)
    height = "probability" if np.any(dist.step) else "density"
    ax.set(xlabel="x", ylabel=f"{height}, with the {100 * mass:g}% HDR shaded")
    if size:
        # The limits stay automatic, so that a taller curve on the same axes is not cut off.
        ax.lines[-1].sticky_edges.y.append(0)
        ax.margins(y=HEADROOM)
        plotting.legend(ax, fontsize="small")
    return ax


def _draw(dist: Any, ax: Any, mass: float, label: str) -> None:
    pieces, (first, last) = dist.hdr(mass), dist.interval(0.999)
    # The view takes in the region with a margin, and no more of a heavy tail.
    margin = 0.35 * (pieces.max() - pieces.min()) + dist.step
    low = min(max(first, pieces.min() - margin), pieces.min())
    high = max(min(last, pieces.max() + margin), pieces.max())
    x = np.unique(dist.nearest(np.append(np.linspace(low, high, _POINTS), pieces)))
    y, inside = dist.pdf(x), ((pieces[:, :1] <= x) & (x <= pieces[:, 1:])).any(axis=0)
    if dist.step and len(x) <= _MOST_BARS:
        (line,) = ax.plot(x, y, "o", markersize=4, label=label)
        ax.vlines(x, 0, y, color=line.get_color(), linewidth=1)
        ax.bar(x[inside], y[inside], dist.step, color=line.get_color(), alpha=0.25)
        ax.xaxis.get_major_locator().set_params(integer=dist.step == 1)
        return
    # At a singular edge, the curve stops at the height of the first evenly spaced point.
    between = y[(low < x) & (x < high) & ~np.isin(x, pieces)]
    if not between.size:
        raise ValueError(
            f"{dist} has its mass within the rounding of one point, so it has no curve"
        )
    y[y > 1.1 * between.max()] = np.nan
    y[(y == 0) & np.isin(x, dist.support())] = np.nan  # as a formula may give at a pole
    (line,) = ax.plot(x, y, label=label, linewidth=1.5)
    ax.fill_between(x, y, where=inside, color=line.get_color(), alpha=0.25, linewidth=0)
