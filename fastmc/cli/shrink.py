"""`fastmc shrink`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

import fastmc as fm

from . import destinations, options, output
from .commands import Command
lazy from ..engine import arguments
lazy from . import columns, notation
lazy from .extended import Extended
lazy from .formats import read_table
lazy from .plots import save_plot

_SHOWN = 30


@click.group()
def shrink() -> None:
    """Estimate many groups together.

    Each row of a table is a group. Its estimate is pulled toward the others as far as its own data
    are weak.
    """


_command = options.together(
    shrink.command(cls=Command),
    options.file,
)

_shared = options.together(
    click.option(
        "--method",
        type=click.Choice(["full", "empirical"]),
        default="full",
        help="Integrate over the population, the default, or plug in the likeliest one.",
    ),
    click.option("--prior", metavar="DIST", help="The population, if it is known."),
    click.option(
        "--hyperprior",
        "hyperpriors",
        multiple=True,
        metavar="DIST",
        help="A distribution or flat. Give it for each of the population's two parameters.",
    ),
    options.mass,
    options.output(
        "Write the table with the new columns to a file, or with - to standard output.",
        allow_dash=True,
    ),
    options.plot("Save the shrunken estimates against the raw ones."),
    options.table,
    options.backend,
    options.as_json,
)


@_command
@click.option("--successes", required=True, metavar="NAME", help="Their column.")
@click.option("--trials", required=True, metavar="NAME", help="A column or a number.")
@_shared
def binomial(successes: str, trials: str, **rest: Any) -> None:
    """Chances of a success, from one Beta(a, b).

    \b
    fastmc shrink binomial batting.csv --successes hits --trials at_bats -o out.csv
    """
    _run(fm.bayes.shrink_binomial, successes, trials, **rest)


@_command
@click.option("--counts", "--column", "counts", required=True, metavar="NAME", help="Their column.")
@click.option("--exposure", default="1", metavar="NAME", help="A column or a number; by default 1.")
@_shared
def poisson(counts: str, exposure: str, **rest: Any) -> None:
    """Rates, from one Gamma(shape, rate).

    \b
    fastmc shrink poisson pumps.csv --counts failures --exposure hours
    """
    _run(fm.bayes.shrink_poisson, counts, exposure, **rest)


@_command
@click.option(
    "--effects", "--column", "effects", required=True, metavar="NAME", help="Their column."
)
@click.option(
    "--stderrs", "--sd", "stderrs", required=True, metavar="NAME", help="A column or a number."
)
@_shared
def normal(effects: str, stderrs: str, **rest: Any) -> None:
    """Effects with known standard errors, from one Normal(mu, tau).

    \b
    fastmc shrink normal schools.csv --effects effect --stderrs stderr
    """
    _run(fm.bayes.shrink_normal, effects, stderrs, **rest)


def _run(
    fit_of: Any,
    values: str,
    sizes: str,
    file: str,
    method: str,
    prior: str | None,
    hyperpriors: tuple[str, ...],
    mass: float,
    path: Path | None,
    plot: Path | None,
    backend: str,
    skip_missing: bool,
    as_json: bool,
    **read_options: Any,
) -> None:
    mass = arguments.mass(mass)
    saved, piped = destinations.file_or_pipe(path, (".csv", ".tsv", ".txt"))
    if piped and as_json:
        raise ValueError("-o - and --json both write to standard output; give one of them")
    if len(hyperpriors) not in (0, 2):
        raise ValueError("--hyperprior must be given twice, once for each parameter")
    destinations.check_plot(plot)
    table = read_table(file, **read_options)
    if saved and file != "-" and saved.exists() and os.path.samefile(file, saved):
        raise ValueError(f"--output must not be {file} itself, whose titles and comments it lacks")
    observations = columns.select_observations(table, values, sizes, skip_missing)
    with observations.locate_errors():
        fit = fit_of(
            observations.values,
            observations.sizes,
            method=method,
            prior=prior and notation.distribution("--prior", prior),
            hyperprior=[_hyperprior(text) for text in hyperpriors] or None,
            backend=backend,
        )
    shown = slice(None if path or as_json else _SHOWN)
    groups = fit.groups[shown]
    low, high = groups.interval(mass)
    new = {
        "raw": fit.raw[shown],
        "mean": groups.mean(),
        "std": groups.std(),
        "low": low,
        "high": high,
    }
    extended = Extended(table, new, observations.row_indices[shown])
    with destinations.draft(saved) as draft:
        if draft:
            with draft.open("wb") as stream:
                extended.write(stream, "\t" if draft.suffix == ".tsv" else None)
        if plot:
            save_plot(fit, plot, mass=mass)
    if as_json:
        record = _record(fit, new, mass)
        if skip_missing:
            record["skipped_row_count"] = observations.skipped_row_count
            record["row_indices"] = observations.row_indices
        click.echo(output.as_json(record))
    elif piped:
        extended.write(sys.stdout.buffer, None)
    else:
        _report(fit, extended, saved)


def _hyperprior(text: str) -> Any:
    is_flat = text.strip().lower() == "flat"
    return fm.bayes.flat() if is_flat else notation.distribution("--hyperprior", text)


def _record(fit: Any, new: dict[str, Any], mass: float) -> dict[str, Any]:
    moments = {key: new[key] for key in ("mean", "std")}
    return {
        **{key: getattr(fit, key) for key in ("method", "pooled", "parameters", "log_evidence")},
        "prior": {"mean": fit.prior.mean(), "std": fit.prior.std()},
        "raw": new["raw"],
        "groups": {**moments, "mass": mass, "interval": (new["low"], new["high"])},
    }


def _report(fit: Any, extended: Any, saved: Path | None) -> None:
    if not saved:
        header, *rows = extended.first_rows()
        output.print_table(rows, header, left=len(extended.table.names))
        click.echo("... (-o saves them all)\n" if len(fit.raw) > _SHOWN else "")
    facts = {
        "groups": f"{len(fit.raw):,}",
        "method": f"{fit.method}, completely pooled" if fit.pooled else fit.method,
        "population": ", ".join(f"{name} = {value:.6g}" for name, value in fit.parameters.items()),
        "population mean": output.cell(fit.prior.mean(), 6),
        "log evidence": output.cell(fit.log_evidence),
        "saved to": output.cell(saved),
    }
    output.print_records([facts])
