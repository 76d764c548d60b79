"""Draws every ratio on the page of figures, beside its goal."""

import re
from pathlib import Path

from matplotlib.figure import Figure

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"

#: The label, the table, which of each row's ratios, and the goal.
ROWS = [
    ("integrate and expect", "loops", 0, 4),
    ("the same with AVX2", "avx2", 0, 4),
    ("against mkl_random and JAX", "other_peers", 0, 2),
    ("untuned functions", "untuned", 0, 2),
    ("densities inside a function", "densities_inside", 0, 2),
    ("short runs", "short_runs", 0, 4),
    ("a call with n = 1,000", "warm_calls", 0, 10),
    ("time to a given error", "genz", 0, 10),
    ("simulate", "simulate", 0, 2),
    ("over=", "over", 0, 5),
    ("sample, against NumPy", "sample", 0, 4),
    ("sample, against mkl_random", "sample", 1, 1),
    ("Samples.summary", "samples_summary", 0, 3),
    ("rejection_sample", "rejection_sample", 0, 3),
    ("posterior", "posterior", 0, 10),
    ("shrink_binomial", "shrink", 0, 10),
    ("mcmc against emcee", "mcmc", 0, 10),
    ("mcmc against NumPyro", "mcmc", 1, 5),
    ("particle_filter", "particle_filter", 0, 4),
    ("Welford", "welford", 0, 4),
    ("cumulative_mean", "cumulative_mean", 0, 3),
    ("catalan_sum", "catalan_sum", 0, 20),
]


def _ratios(page, section, which):
    lines = re.split(f"<!-- /?{section} -->", page)[1].splitlines()
    rows = (re.findall(r"\| \**([\d.]+)x", line) for line in lines if "geometric" not in line)
    return [float(row[which]) for row in rows if len(row) > which]


def chart():
    page, figure = PAGE.read_text(encoding="utf-8"), Figure(figsize=(8, 7.5), layout="constrained")
    ax = figure.subplots()
    for place, (_, section, which, goal) in enumerate(ROWS):
        ratios = _ratios(page, section, which)
        (dots,) = ax.plot(ratios, [place] * len(ratios), "o", color="C0", alpha=0.55)
        (mark,) = ax.plot(goal, place, "|", color="C3", markersize=15, markeredgewidth=2)
    ax.axvline(1, color="black", linewidth=1)
    ax.set(xscale="log", xlabel="times the speed of the fastest peer", ylim=(len(ROWS) - 0.5, -0.5))
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.set_yticks(range(len(ROWS)), [label for label, *_ in ROWS])
    ax.grid(alpha=0.3)
    figure.legend([dots, mark], ["a measured case", "the goal"], loc="outside upper right", ncols=2)
    figure.savefig(PAGE.with_name("speed.png"), dpi=100)
    return "![Each measured ratio to the fastest peer, beside its goal](speed.png)"
