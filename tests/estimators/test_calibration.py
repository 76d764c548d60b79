"""A quick version of the table in docs/performance.md."""

import dataclasses
import math

import pytest

from perf.calibration import CASES, METHODS, TIGHT, cell

SEEDS = 200

#: Three standard errors above the 8% that the full table keeps to.
MOST_MISSED = 0.08 + 3 * math.sqrt(0.08 * 0.92 / SEEDS)

QUICK = [
    name for name in CASES if name.endswith(("exp(Z)", "sd 0.05, d = 3", "step", "¼", "Z > 3"))
]


@pytest.mark.parametrize("by_tolerance", [False, True])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", QUICK)
def test_intervals_hold_the_truth_without_being_wide(name, method, by_tolerance):
    result = cell(CASES[name], method, by_tolerance, SEEDS)
    assert result.missed <= MOST_MISSED
    assert result.converged >= 0.95
    assert result.width < 4


@pytest.mark.parametrize("name", TIGHT)
def test_intervals_at_tight_tolerances_hold_the_truth(name):
    seeds = 50
    result = cell(TIGHT[name], "auto", True, seeds)
    assert result.missed <= 0.08 + 3 * math.sqrt(0.08 * 0.92 / seeds)
    assert result.converged >= 0.95 or not TIGHT[name].must_converge


@pytest.mark.parametrize(("factor", "caught"), [(0.5, "missed"), (5, "width")])
def test_a_wrong_error_bar_is_caught(factor, caught):
    case = CASES["smooth: exp(Z)"]

    def wrong(**options):
        estimate = case.solve(**options)
        return dataclasses.replace(estimate, stderr=factor * estimate.stderr)

    result = cell(case._replace(solve=wrong), "sobol", False, SEEDS)
    assert getattr(result, caught) > {"missed": MOST_MISSED, "width": 4}[caught]
