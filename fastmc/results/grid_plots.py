"""Plots of a result against the parameters of a sweep."""

import collections
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from matplotlib import colormaps

from ..engine import arguments
from . import plotting

_MOST_LINES, _MOST_MARKED = 8, 25

_LOG_RATIO = 30  # values that span a smaller factor stay on a linear scale
_DODGE = 0.3  # the part of a category's place over which its series are spread


class _Series(NamedTuple):
    label: str
    x: np.ndarray
    y: np.ndarray
    band: Sequence[np.ndarray]  #: the low and the high ends, or nothing


def plot_grid(ax: Any, axes: Mapping[str, Any], values: Any, band: Any, label: str) -> Any:
    """A heat map for two long axes. Otherwise, lines along the longest axis of numbers."""
    ax, values = plotting.axes(ax), np.asarray(values, float)
    grid = {name: _as_list(each) for name, each in axes.items()}
    grid |= {f"result {i}": list(range(n)) for i, n in enumerate(values.shape[len(axes) :])}
    varied = {name: each for name, each in grid.items() if len(each) > 1}
    if (
        len(varied) == 2
        and varied.keys() <= axes.keys()
        and min(values.squeeze().shape) > _MOST_LINES
    ):
        return _heat_map(ax, varied, values.squeeze(), label)

    along = max(
        axes, key=lambda name: (name in varied and _is_numeric(grid[name]), len(grid[name]))
    )
    x, order = _placed(ax, "x", along, grid[along])
    lines, *limits = (
        np.moveaxis(np.asarray(a, float), list(grid).index(along), -1)[..., order]
        for a in (values, *(band or ()))
    )
    others = [name for name in grid if name != along]
    series = []
    for index in np.ndindex(lines.shape[:-1]):
        fixed = {
            name: grid[name][i] for name, i in zip(others, index, strict=True) if name in varied
        }
        ends = [each[index] for each in limits]
        series.append(_Series(arguments.written(fixed), x, lines[index], ends))
    return _draw(ax, series, label, _as_lines if _is_numeric(grid[along]) else _as_categories)


def plot_points(ax: Any, points: Mapping[str, Any], values: Any, band: Any, label: str) -> Any:
    """For points that form no grid: in the plane of two parameters, or against one."""
    if np.ndim(values) > 1 or not points:
        raise ValueError(
            f"a plot of a list of points needs parameters, and one {label} for each point"
        )
    ax, cells = plotting.axes(ax), {name: each.tolist() for name, each in points.items()}
    counts = {name: len(set(map(repr, each))) for name, each in cells.items()}
    names = [name for name in cells if counts[name] > 1] or list(cells)[:1]
    # With a third parameter, points may hide each other in the plane.
    places = set(map(repr, zip(*(cells[name] for name in names[:2]), strict=True)))
    if len(names) == 2 or (len(names) > 2 and len(places) == len(values)):
        x, order = _placed(ax, "x", names[0], cells[names[0]])
        y, other = _placed(ax, "y", names[1], cells[names[1]])
        dots = ax.scatter(x, y[other.argsort()][order], c=values[order])
        ax.figure.colorbar(dots, ax=ax).set_label(label, parse_math=False)
        return ax

    along = max(names, key=counts.__getitem__)
    x, order = _placed(ax, "x", along, cells[along])
    groups = collections.defaultdict(list)
    for place, point in enumerate(order):
        fixed = {name: cells[name][point] for name in names if name != along}
        groups[arguments.written(fixed)].append(place)
    series = [
        _Series(name, x[own], values[order[own]], [each[order[own]] for each in band or ()])
        for name, own in groups.items()
    ]
    return _draw(ax, series, label, _as_dots)


def _heat_map(ax: Any, axes: dict[str, list[Any]], values: np.ndarray, label: str) -> Any:
    first, second = axes.items()
    (x, across), (y, up) = _placed(ax, "x", *first), _placed(ax, "y", *second)
    cells = values[np.ix_(across, up)].T
    mesh = ax.pcolormesh(_edges(x, ax.xaxis), _edges(y, ax.yaxis), cells, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax).set_label(label, parse_math=False)
    return ax


def _draw(
    ax: Any, series: list[_Series], label: str, style: Callable[[Any, list[_Series]], list[Any]]
) -> Any:
    """Series that outnumber the colours take shades in their order, and some stand for the rest."""
    count, title = len(series), None
    if count > plotting.COLOURS:
        ax.set_prop_cycle(color=colormaps["viridis"](np.linspace(0, 0.95, count)))
        title = f"{plotting.COLOURS} of {count}"
    lines = style(ax, series)
    if count > 1:
        named = np.linspace(0, count - 1, min(count, plotting.COLOURS)).round().astype(int)
        plotting.legend(
            ax, [lines[i] for i in named], [series[i].label for i in named], title=title
        )
    ax.set_ylabel(f"{label}, with its 95% band" if series[0].band else label, parse_math=False)
    ax.grid(alpha=0.3)
    return ax


def _as_lines(ax: Any, series: list[_Series]) -> list[Any]:
    lines = []
    for label, x, y, band in series:
        marker = "o" if len(x) <= _MOST_MARKED else None
        lines += ax.plot(x, y, marker=marker, markersize=4, label=label)
        if band:
            plotting.shade(ax, lines[-1], *band)
    return lines


def _as_dots(ax: Any, series: list[_Series]) -> list[Any]:
    lines = []
    for label, x, y, band in series:
        lines += ax.plot(x, y, "o", markersize=4, label=label)
        if band:
            ax.vlines(x, *band, color=lines[-1].get_color(), alpha=0.5)
    return lines


def _as_categories(ax: Any, series: list[_Series]) -> list[Any]:
    """Nothing lies between categories, so no line joins them."""
    shifts = _DODGE * ((np.arange(len(series)) + 0.5) / len(series) - 0.5)
    ax.set_xlim(-0.5, series[0].x.max() + 0.5)
    return _as_dots(
        ax, [s._replace(x=s.x + shift) for s, shift in zip(series, shifts, strict=True)]
    )


def _as_list(values: Any) -> list[Any]:
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _is_numeric(values: Sequence[Any]) -> bool:
    return all(
        isinstance(v, numbers.Real) and not isinstance(v, bool) and np.isfinite(float(v))
        for v in values
    )


def _placed(ax: Any, which: str, name: str, values: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Labels an axis. Returns the values' places on it, ascending, and the order that gives."""
    getattr(ax, f"set_{which}label")(name, parse_math=False)
    if _is_numeric(values):
        places = np.array(values, float)
        distinct = np.unique(places)
        # Logarithms are the better scale if they are the more evenly spaced.
        if len(distinct) > 2 and distinct[0] > 0 and distinct[-1] > _LOG_RATIO * distinct[0]:
            gaps = [np.diff(each).max() / np.ptp(each) for each in (np.log(distinct), distinct)]
            getattr(ax, f"set_{which}scale")("log" if gaps[0] < gaps[1] else "linear")
    else:
        labels = {text: i for i, text in enumerate(dict.fromkeys(map(str, values)))}
        places = np.array([labels[str(value)] for value in values], float)
        getattr(ax, f"set_{which}ticks")(range(len(labels)), list(labels), parse_math=False)
    order = np.argsort(places, kind="stable")
    return places[order], order


def _edges(places: np.ndarray, axis: Any) -> np.ndarray:
    scale = axis.get_transform()
    even = scale.transform(places)
    padded = np.concatenate([[2 * even[0] - even[1]], even, [2 * even[-1] - even[-2]]])
    return scale.inverted().transform((padded[1:] + padded[:-1]) / 2)
