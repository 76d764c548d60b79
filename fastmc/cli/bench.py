"""`fastmc bench`."""

import csv
import dataclasses
import io
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from . import destinations, options, output
from .commands import Command
lazy from ..bench import regressions
lazy from ..bench.sweep import sweep
lazy from .plots import save_timings

_FIELDS = {"kernels": "kernel", "sizes": "size", "backends": "backend", "workers": "workers"}


def words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def numbers(text: str) -> list[float]:
    return [options.number(word) for word in text.split(",")]


@click.command(cls=Command)
@click.option("--kernels", type=words, default="", help="Such as welford,catalan; by default all.")
@click.option("--sizes", type=numbers, default="1e3,1e5,1e7", show_default=True)
@click.option("--backends", type=words, default="numba,python,numpy", show_default=True)
@click.option("--workers", type=numbers, default="1", show_default=True)
@click.option("--rounds", type=int, default=3, show_default=True, help="The best of these counts.")
@options.output("Also write the results to a .csv or .json file.")
@options.plot("Save the times against the sizes.")
@click.option(
    "--compare",
    "old",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Time again what this .json file has, and fail if any is slower beyond the noise.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print the results as CSV.")
@options.as_json
def bench(
    path: Path | None, plot: Path | None, old: Path | None, as_csv: bool, as_json: bool, **grid: Any
) -> None:
    """Time kernels over sizes, backends and workers.

    The backend numba is the compiled kernel, python its plain twin (up to size 1e5), and numpy the
    same work written in NumPy. Compile time is reported apart.

    \b
    fastmc bench --sizes 1e3,1e5,1e7 --workers 1,2 --plot speed.png
    """
    if as_csv and as_json:
        raise ValueError("give --csv or --json, not both")
    destinations.check_plot(plot)
    destinations.check(path, (".csv", ".json"))
    earlier = regressions.load(old) if old else []
    if earlier:
        grid |= _grid_of(earlier)
    measurements = list(sweep(**grid))
    if not measurements:
        raise ValueError(
            "there is nothing to time: name a backend, and for python a size up to 1e5"
        )
    records = list(map(dataclasses.asdict, measurements))

    if as_json or as_csv:
        click.echo(_text(records, as_json), nl=False)
    else:
        header = ["kernel", "backend", "workers", "size", "ns an item", "vs NumPy", "compile time"]
        output.print_table(map(_readable, measurements), header, left=2)
    changes = list(regressions.changes(measurements, earlier))
    if old and not changes:
        raise ValueError(f"--compare: {old} has none of these kernels, sizes and backends")
    slower = [change for change in changes if change.is_regression]
    if slower and path and old and path.resolve() == old.resolve():
        path = None  # or the next comparison would pass
    with destinations.draft(path) as draft:
        if draft:
            draft.write_text(_text(records, draft.suffix == ".json"), encoding="utf-8")
        if plot:
            save_timings(measurements, plot)
    if old:
        _report(slower, len(changes), old, aside=as_json or as_csv)


def _grid_of(earlier: list[Any]) -> dict[str, list[Any]]:
    """The values that earlier measurements have, for each option that was not given."""
    source = click.get_current_context().get_parameter_source
    return {
        option: list(dict.fromkeys(getattr(m, field) for m in earlier))
        for option, field in _FIELDS.items()
        if source(option) == ParameterSource.DEFAULT
    }


def _report(slower: list[Any], compared: int, old: Path, aside: bool) -> None:
    for change in slower:
        now = change.now
        where = f"{now.kernel}, {now.backend}, size {now.size:,}, workers {now.workers}"
        click.echo(f"Regression: {where} takes {change.ratio:.2f} times as long", err=aside)
    if slower:
        raise ValueError(f"{len(slower)} of {compared} timings are slower than in {old}")
    click.echo(f"None of {compared} timings is slower than in {old}, beyond the noise", err=aside)


def _text(records: list[dict[str, Any]], as_json: bool) -> str:
    if as_json:
        return output.as_json(records) + "\n"
    text = io.StringIO()
    writer = csv.DictWriter(text, records[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def _readable(m: Any) -> list[str]:
    speedup = f"{m.speedup:.3g}x" if m.speedup and m.backend != "numpy" else ""
    compiling = f"{m.compile_seconds:.2f} s" if m.compile_seconds >= 0.005 else ""
    return [
        m.kernel,
        m.backend,
        str(m.workers),
        f"{m.size:,}",
        f"{m.ns_per_item:,.2f}",
        speedup,
        compiling,
    ]
