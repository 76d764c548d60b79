"""Names and labels from users are rendered as plain text."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import fastmc as fm
from fastmc.results import grid_plots

LABEL = "cost_$_to_$"  # invalid as mathtext
DRAWS = np.random.default_rng(1).normal(size=(50, 2))
GRID = {"a": np.arange(9), "b": np.arange(9)}
POINTS = {"a": np.arange(3), "b": np.arange(3)}


def fit_regression(names):
    return fm.bayes.linear_regression(
        pd.DataFrame(DRAWS, columns=names), DRAWS[:, 0], prior_sd=1, noise_sd=1
    )


PLOTS = {
    "distribution": lambda ax: fm.Normal().plot(ax, label=LABEL),
    "distributions": lambda ax: fm.Normal([0, 1]).plot(ax, label=LABEL),
    "posterior": lambda ax: fm.bayes.beta_binomial(6, 10).plot(ax, label=LABEL),
    "regression label": lambda ax: fit_regression(["a", "b"]).plot(ax, label=LABEL),
    "regression names": lambda ax: fit_regression(["a", LABEL]).plot(ax),
    "trace": lambda ax: fm.trace(DRAWS).plot(ax, label=LABEL),
    "histogram": lambda ax: fm.Samples(DRAWS[:, 0], names=LABEL).plot(ax),
    "histograms": lambda ax: fm.Samples(DRAWS, names=["a", LABEL]).plot(ax),
    "chains": lambda ax: fm.Samples(DRAWS, names=["a", LABEL]).plot_trace(ax.figure),
    "heat map": lambda ax: grid_plots.plot_grid(ax, GRID, np.eye(9), None, LABEL),
    "points": lambda ax: grid_plots.plot_points(ax, POINTS, np.arange(3.0), None, LABEL),
    "shared axes": lambda ax: fm.Samples(DRAWS[:, 0]).plot(fm.Normal().plot(ax, label=LABEL)),
}


@pytest.mark.parametrize("name", PLOTS)
def test_dollar_signs_are_not_parsed(name):
    figure = Figure()
    PLOTS[name](figure.subplots())
    figure.draw_without_rendering()
    assert any(LABEL in text.get_text() for text in figure.findobj(Text))


def test_names_with_a_leading_underscore_are_in_the_legend():
    ax = fm.Normal().plot(Figure().subplots(), label="exact")
    fm.Samples(DRAWS, names=["_a", "b"]).plot(ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["exact", "_a", "b"]
