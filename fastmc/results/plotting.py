"""Access to Matplotlib, which is an extra."""

import importlib.util
from typing import Any

lazy from matplotlib import pyplot

COLOURS = 10  # Matplotlib's repeat from here on, so a longer legend would mislead
MOST_PANELS = 24


def require_matplotlib() -> None:
    if importlib.util.find_spec("matplotlib") is None:
        raise ImportError(
            'plots need Matplotlib: pip install matplotlib, or ".[plot]" in a clone of fastmc'
        )


def new_figure() -> Any:
    require_matplotlib()
    return pyplot.figure(layout="constrained")


def axes(ax: Any) -> Any:
    """Returns `ax`, or those of a new figure if it is None."""
    return new_figure().subplots() if ax is None else ax


def shade(ax: Any, line: Any, low: Any, high: Any) -> None:
    """Draws a band around a line, in its colour."""
    ax.fill_between(line.get_xdata(), low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def legend(ax: Any, *entries: Any, **options: Any) -> None:
    """Users' names are shown as they are, even with dollar signs."""
    for text in ax.legend(*entries, **options).get_texts():
        text.set_parse_math(False)


def note_omitted(figure: Any, quantities: int) -> None:
    if quantities > MOST_PANELS:
        figure.supxlabel(f"The first {MOST_PANELS} of {quantities} quantities")
