"""`fastmc sweep`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import fastmc as fm

from . import destinations, options, output
from .commands import Command
lazy from ..engine.remote import connect
lazy from . import sweep_grid, sweep_problems
lazy from .plots import save_plot

_SHOWN = 10  # rows of a table that is saved, and over twice as long


@click.command(cls=Command)
@click.argument("function")
@click.option(
    "--over",
    "axes",
    multiple=True,
    required=True,
    metavar="NAME=VALUES",
    help="start:stop:count, start:stop:count:log, or a list with commas. Repeat it for a grid.",
)
@click.option(
    "--dist", "dists", multiple=True, metavar="DIST", help="Estimate the mean for x from this."
)
@click.option("--lower", metavar="LIMITS", help="Integrate over x from here,")
@click.option("--upper", metavar="LIMITS", help="to here.")
@click.option("--proposal", metavar="DIST", help="Draw from this, for importance sampling.")
@click.option("--method", help="As for integrate; by default auto.")
@options.accuracy
@click.option(
    "--shared",
    is_flag=True,
    help="Make each draw once for all points. It is quicker, but cannot be stored.",
)
@click.option(
    "--store",
    type=click.Path(path_type=Path),
    help="An SQLite file that keeps each finished point.",
)
@click.option(
    "--adopt",
    is_flag=True,
    help="Reuse the store's points after an upgrade, or an edit that changes no result.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@options.output("A .csv or .json file, or - for CSV on standard output.", allow_dash=True)
@options.plot("Save lines with their error bands, or a heat map.")
@options.run
@options.as_json
def sweep(
    function: str,
    axes: tuple[str, ...],
    shared: bool,
    store: Path | None,
    adopt: bool,
    scheduler: str | None,
    path: Path | None,
    plot: Path | None,
    as_json: bool,
    **problem: Any,
) -> None:
    """Run a function or an estimate for every combination of parameters.

    With --dist or limits, FUNCTION is of x and the parameters, which may also stand in those
    options and in --proposal. Without, it is of the parameters alone, and model.py:function
    also gets rng.

    \b
    fastmc sweep "max(x - k, 0)" --dist "Normal(0, 1)" --over k=0:2:21 --plot curve.png
    fastmc sweep "x**a" --lower 0 --upper b --over a=1,2 --over b=1:3:3 --store runs.db
    fastmc sweep model.py:run --over rate=0.1:10:50:log -o results.csv
    """
    saved, piped = destinations.file_or_pipe(path, (".csv", ".json"))
    destinations.check_plot(plot)
    if store and store.resolve() in [file.resolve() for file in (saved, plot) if file]:
        raise ValueError("--store must not be the file of --output or --plot")
    if adopt and not store:
        raise ValueError("--adopt needs --store")
    if store and shared:
        raise ValueError("--shared makes one run of all points, so it cannot have a --store")
    run_options = {name: problem.pop(name) for name in ("rng", "workers", "progress")}
    grid = sweep_grid.parse(axes)
    run = sweep_problems.point_function(function, grid, problem)
    with _connect_to_cluster(scheduler) as executor:
        try:
            if shared:
                table = sweep_problems.on_shared_draws(run, grid, executor=executor, **run_options)
            else:
                table = fm.sweep(
                    run, grid, store=store, adopt=adopt, executor=executor, **run_options
                )
        except fm.SweepError as error:
            if len(error.table) > len(error.table.parameters):  # shown, but no file is replaced
                _report(error.table, None, piped, as_json)
            raise click.ClickException(" ".join(str(error).split())) from None
    with destinations.draft(saved) as draft:
        if draft and draft.suffix == ".json":
            draft.write_text(_json(table) + "\n", encoding="utf-8")
        elif draft:
            table.to_csv(draft)
        if plot:
            save_plot(table, plot)
    _report(table, saved, piped, as_json)


@contextlib.contextmanager
def _connect_to_cluster(address: str | None) -> Iterator[Any]:
    client = None if address is None else connect(address)
    try:
        yield client
    finally:
        if client:
            with contextlib.suppress(OSError):  # a timeout here must not cost the results
                client.close()


def _seed(table: Any) -> int | None:
    return table.seed if isinstance(table.seed, int) else None


def _json(table: Any) -> str:
    record = dict(table)
    record.setdefault("seed", _seed(table))
    return output.as_json(record)


def _report(table: Any, saved: Path | None, piped: bool, as_json: bool) -> None:
    if as_json:
        click.echo(_json(table))
        return
    if piped:
        click.echo(table.to_csv(), nl=False)
        return
    frame = table.to_pandas()
    shown = frame.head(_SHOWN) if saved and len(frame) > 2 * _SHOWN else frame
    rows = ([*map(output.cell, row)] for row in shown.itertuples(index=False))
    output.print_table(rows, list(frame), left=0)
    facts = [f"{len(frame):,} points"]
    if _seed(table) is not None:
        facts.append(f"seed {table.seed}")
    if saved:
        facts.append(f"written to {saved}")
    click.echo(", ".join(facts))
