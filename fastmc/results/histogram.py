"""Histograms of draws, with their highest-density regions shaded."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..kernels.jit import Floats
from . import plotting
from .landscape import Landscape
from .marginal import Marginal

_FEWEST_BINS, _MOST_BINS = 8, 200
_ALMOST_ALL = np.array([0.0005, 0.9995])
_QUARTILES = np.array([0.25, 0.75])

#: On shared axes, a region below this share of their width would be a mere line.
_NARROWEST = 0.05
_COLUMNS = 3


def plot(ax: Any, landscapes: Iterable[Landscape], labels: Sequence[str], mass: float) -> Any:
    """Without `ax`, quantities that could not be read on the same axes get a panel each."""
    shaded = f"{100 * mass:g}% HDR"
    quantities = [(landscape, landscape.hdr(mass)) for landscape in landscapes]
    if len(labels) == 1:
        ax = plotting.axes(ax)
        _draw(ax, *quantities[0], shaded)
        _label(ax, labels[0])
        plotting.legend(ax)
        return ax
    if ax is None and not _can_share_axes([region for _, region in quantities]):
        return _in_panels(quantities, labels, shaded)
    ax = plotting.axes(ax)
    handles = ax.get_legend_handles_labels()[0]
    for label, (landscape, region) in zip(labels, quantities, strict=True):
        handles.append(_draw(ax, landscape, region, label))
    _label(ax, "value")
    if len(labels) <= plotting.COLOURS:
        # Without explicit entries, Matplotlib omits names that start with an underscore.
        plotting.legend(ax, handles, [handle.get_label() for handle in handles], title=shaded)
    return ax


def _can_share_axes(regions: list[Floats]) -> bool:
    narrowest = min(float(np.ptp(region, axis=1).sum()) for region in regions)
    full_width = float(np.ptp(np.vstack(regions)))
    return len(regions) <= plotting.COLOURS and narrowest >= _NARROWEST * full_width


def _in_panels(
    quantities: list[tuple[Landscape, Floats]], labels: Sequence[str], shaded: str
) -> Any:
    shown = labels[: plotting.MOST_PANELS]
    figure, columns = plotting.new_figure(), min(len(shown), _COLUMNS)
    rows = math.ceil(len(shown) / columns)
    figure.set_size_inches(3.5 * columns, 2 * rows + 1)
    for i, label in enumerate(shown):
        ax = figure.add_subplot(rows, columns, i + 1)
        _draw(ax, *quantities[i], shaded)
        _label(ax, label)
    first = figure.axes[0]
    figure.legend(*first.get_legend_handles_labels(), loc="outside upper center")
    plotting.note_omitted(figure, len(labels))
    return first


def _label(ax: Any, name: str) -> None:
    ax.set_xlabel(name, parse_math=False)
    ax.set(ylabel="density", ylim=(0, None))


def _draw(ax: Any, landscape: Landscape, region: Floats, label: str) -> Any:
    """Outline the density, shade it over `region`, and return the handle for the legend."""
    draws = landscape.draws
    edges = _edges(draws, region, landscape.size)
    # Only the lowest edge counts the draws that lie on it to its right.
    masses = np.diff(draws.cdf(np.append(np.nextafter(edges[0], -np.inf), edges[1:])))
    heights = masses / np.diff(edges)
    (outline,) = ax.plot(edges.repeat(2), np.pad(heights.repeat(2), 1), linewidth=1.2)
    reach = 0.5 if draws.is_whole else 0
    for i, (low, high) in enumerate(region + np.array([-reach, reach])):
        inside = np.clip(edges, low, high).repeat(2)[1:-1]
        shade = {"color": outline.get_color(), "alpha": 0.3, "linewidth": 0}
        ax.fill_between(inside, heights.repeat(2), label=None if i else label, **shade)
    return ax.collections[-len(region)]


def _edges(draws: Marginal, region: Floats, size: float) -> Floats:
    """Bins over the region and its surroundings, so that a heavy tail cannot squeeze them."""
    first, last = region[0, 0], region[-1, 1]
    low, high = draws.ppf(_ALMOST_ALL)
    margin = max((last - first) / 2, _FEWEST_BINS if draws.is_whole else 0)
    low, high = np.clip(low, first - margin, first), np.clip(high, last, last + margin)
    if low == high and not draws.is_whole:
        return low + np.array([-0.5, 0.5]) * (abs(low) / 100 or 1)
    # The rule of Freedman and Diaconis, but separate modes are measured by their own widths.
    spread = min(np.ptp(draws.ppf(_QUARTILES)), np.ptp(region, axis=1).sum() / 3)
    extent = high - low
    width = np.clip(2 * spread / size ** (1 / 3), extent / _MOST_BINS, extent / _FEWEST_BINS)
    if draws.is_whole:
        start, width = np.floor(low) - 0.5, max(1, np.floor(width))
        return start + width * np.arange((high - start) // width + 2)
    return np.linspace(low, high, 1 + round(extent / width))
