"""Draws the plots of docs/methods.md: each method's true error as its budget grows.

python examples/choosing_a_method.py docs/methods.png
"""

import math
import sys
import warnings

import numpy as np
from matplotlib.figure import Figure

import fastmc as fm

METHODS = "plain", "antithetic", "stratified", "lhs", "sobol", "vegas", "grid", "auto"
BUDGETS = 2 ** np.arange(13, 23)
SEEDS = range(12)

BELL = math.sqrt(math.pi / 30) * (math.erf(0.4 * 30**0.5) + math.erf(0.6 * 30**0.5)) / 2

#: The function, its number of axes, and its integral over the unit cube.
PROBLEMS = {
    "Smooth: exp(x + y + z)": (lambda x: math.exp(x.sum()), 3, (math.e - 1) ** 3),
    "A peak in 6 dimensions": (lambda x: math.exp(-30 * np.sum((x - 0.4) ** 2)), 6, BELL**6),
    "An edge: the ball in 4 dimensions": (lambda x: np.sum(x**2) < 1, 4, math.pi**2 / 32),
    "Nearly a sum: |x| in 30 dimensions": (lambda x: math.sqrt(np.sum(x**2)), 30, None),
}


def relative_error(f, axes, exact, method, n):
    """The root mean square over the seeds, or NaN where the method refuses."""
    try:
        values = [fm.integrate(f, 0, [1] * axes, n=n, method=method, rng=s).value for s in SEEDS]
    except ValueError:
        return math.nan
    return math.sqrt(np.mean((np.divide(values, exact) - 1) ** 2))


def main(path):
    figure = Figure(figsize=(10, 7.5), layout="constrained")
    for ax, (title, (f, axes, exact)) in zip(
        figure.subplots(2, 2).flat, PROBLEMS.items(), strict=True
    ):
        truth = exact or fm.integrate(f, 0, [1] * axes, n=2**28, method="sobol", rng=99).value
        for method in METHODS:
            errors = [relative_error(f, axes, truth, method, n) for n in BUDGETS]
            style = {"color": "black", "linestyle": "--"} if method == "auto" else {}
            ax.loglog(BUDGETS, errors, label=method, **style)
        ax.set(title=title, xlabel="n", ylabel="relative error")
        ax.grid(alpha=0.3)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=len(METHODS))
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=fm.ConvergenceWarning):
        main(sys.argv[1] if sys.argv[1:] else "methods.png")
