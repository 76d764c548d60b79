"""Runs one problem by several methods and proposals, and reports them side by side."""

import contextlib
import functools
import itertools
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

from ..bench.timing import timed
from ..engine import arguments
from ..engine.streams import seed_of
from ..estimators.methods import METHODS
from ..results.estimate import to_error
from . import destinations, notation, output
lazy from .plots import save_traces

_WARM_UP = 2**16  # draws
_LONGEST_YARDSTICK = 10**8  # draws of plain sampling that nobody asked for


def compare(
    solve: Callable[..., Any],
    title: str,
    methods: tuple[str, ...],
    proposals: tuple[str, ...],
    controls: tuple[str, ...],
    exact: str | None,
    plot: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Solves the problem once for each method and proposal, all on one seed, and reports."""
    destinations.check_plot(plot)
    methods = tuple(dict.fromkeys(methods or ["auto"]))
    for name in methods:
        arguments.choice("method", name, METHODS)
    several = len(methods) > 1
    truth = None if exact is None else notation.numbers("--exact", exact)
    drawn = {text: notation.distribution("--proposal", text) for text in proposals} or {"": None}
    known = list(map(notation.control, controls))
    settings |= {"rng": seed_of(settings["rng"]), "trace": plot is not None}
    solve = functools.partial(solve, **settings)

    def run(**choices: Any) -> Any:
        if several:  # what is loaded on first use must not count against the first method
            n = min(settings["n"] or math.inf, _WARM_UP)
            _quietly(functools.partial(solve, **choices, n=n))
        return timed(functools.partial(solve, **choices))

    runs = {
        (method, text): run(method=method, proposal=proposal, controls=known)
        for (text, proposal), method in itertools.product(drawn.items(), methods)
    }
    plain = None if known else runs.get(("plain", ""))
    if plain is None and (several or (plot and (proposals or known))):
        n = min(max(each.result.n for each in runs.values()), _LONGEST_YARDSTICK)
        yardstick = functools.partial(solve, method="plain", n=n, rtol=None, atol=None)
        plain = _quietly(functools.partial(timed, yardstick))
    records = [
        _record(text, each, truth, plain if several else None) for (_, text), each in runs.items()
    ]
    if as_json:
        click.echo(output.as_json(records if records[1:] else records[0]))
    else:
        click.echo(title)
        results = [each.result for each in runs.values()]
        output.print_records(list(map(_readable, records, results, strict=True)))
    if plot:
        traces = {"plain": plain.result.trace} if plain else {}
        for (method, text), each in runs.items():
            name = f"auto: {each.result.method}" if method == "auto" else method
            parts = [name if several or not text else "", text, "with controls" if known else ""]
            traces[", ".join(filter(None, parts))] = each.result.trace
        save_traces(traces, truth, title, plot)


def _quietly(run: Callable[[], Any]) -> Any:
    """For a run that was not asked for: None if it fails."""
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(ValueError):
        return run()
    return None


def _efficiency(run: Any, plain: Any) -> Any:
    """How many times longer plain sampling would take to reach the same error."""
    with np.errstate(all="ignore"):
        ratio = np.divide(plain.result.stderr, run.result.stderr)
        gain = np.nan_to_num(ratio, nan=1, posinf=np.inf)
        return gain**2 * plain.seconds / run.seconds


def _record(proposal: str, run: Any, exact: Any, plain: Any) -> dict[str, Any]:
    estimate = run.result
    if exact is not None and np.shape(exact) != np.shape(estimate.value):
        raise ValueError(f"--exact must give {np.size(estimate.value)} values, one for each result")
    fields = ["value", "stderr", "n", "converged", "method", "backend", "seed", "ess", "pareto_k"]
    return {field: getattr(estimate, field) for field in fields} | {
        "interval": estimate.interval(),
        "proposal": proposal or None,
        "exact": exact,
        "efficiency": plain and _efficiency(run, plain),
        "seconds": run.seconds,
        "compile_seconds": run.compile_seconds,
        "draws_per_second": estimate.n / run.seconds,
    }


def _readable(record: dict[str, Any], estimate: Any) -> dict[str, str]:
    off_by = ""
    if record["exact"] is not None and np.all(record["stderr"]):
        errors = np.subtract(record["value"], record["exact"]) / record["stderr"]
        off_by = f"{output.cell(np.round(errors, 2))} standard errors"
    intervals = zip(*map(np.atleast_1d, [*record["interval"], record["stderr"]]), strict=True)
    return {
        "method": record["method"],
        "proposal": output.cell(record["proposal"]),
        "estimate": str(estimate),
        "95% interval": ", ".join(f"{to_error(a, e)} to {to_error(b, e)}" for a, b, e in intervals),
        "exact": output.cell(record["exact"], 12),
        "off by": off_by,
        "converged": output.cell(record["converged"]),
        "draws": f"{record['n']:,}",
        "effective draws": output.cell(record["ess"], 3),
        "time": f"{record['seconds']:.3g} s",
        "efficiency against plain": output.cell(record["efficiency"], 3),
        "draws per second": f"{record['draws_per_second']:,.0f}",
        "compile time": f"{record['compile_seconds']:.2f} s",
        "backend": record["backend"],
        "seed": str(record["seed"]),
    }
