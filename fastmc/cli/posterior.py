"""`fastmc posterior`."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

import fastmc as fm

from . import destinations, options, output
from .commands import Command
lazy from . import columns, notation
lazy from .formats import read_table
lazy from .plots import save_plot


@click.group()
def posterior() -> None:
    """Update a prior with data.

    Prints the posterior of a chance, a rate or a mean, beside the estimates from the data alone.
    """


def _command(default_prior: str) -> options.Decorator:
    return options.together(
        posterior.command(cls=Command),
        click.argument("data", nargs=-1, required=True),
        click.option(
            "--prior",
            default=default_prior,
            metavar="DIST",
            help=f"Any continuous distribution, flat or jeffreys; by default {default_prior}.",
        ),
    )


_shared = options.together(
    options.mass,
    options.plot("Save the prior, the likelihood and the posterior."),
    options.table,
    options.backend,
    options.as_json,
)


@_command("Beta(1, 1)")
@click.option("--successes", "--column", "column", metavar="NAME", help="A file's column of them.")
@click.option("--trials", metavar="NAME", help="Their column, or one number for all rows.")
@_shared
def binomial(data: tuple[str, ...], column: str | None, trials: str | None, **rest: Any) -> None:
    """The posterior of the chance of a success.

    DATA is the successes and then the trials, or a file whose rows are pooled.

    \b
    fastmc posterior binomial 6 10
    fastmc posterior binomial batting.csv --successes hits --trials at_bats --prior "Beta(7, 21)"
    """
    if trials is None:
        if len(data) != 2:
            raise ValueError("give SUCCESSES and TRIALS, or a file with --successes and --trials")
        data, trials = data[:1], data[-1]

    def update(x: Any, n: Any, prior: Any, backend: str) -> Any:
        return fm.bayes.beta_binomial(x, n, prior, backend=backend)

    priors = {"flat": fm.Uniform, "jeffreys": lambda: fm.Beta(0.5, 0.5)}
    _run(update, "chance of a success", data, column, ("--trials", trials), priors, **rest)


@_command("flat")
@click.option("--column", "--counts", "column", metavar="NAME", help="A file's column of counts.")
@click.option("--exposure", default="1", metavar="NAME", help="A column or a number; by default 1.")
@_shared
def poisson(data: tuple[str, ...], column: str | None, exposure: str, **rest: Any) -> None:
    """The posterior of a rate.

    DATA is the counts, or a file of them.

    \b
    fastmc posterior poisson 23 --exposure 48 --prior "Gamma(1, rate=1)"
    fastmc posterior poisson counts.csv --column fibres --prior "Gamma(9, rate=0.6)"
    """

    def update(x: Any, t: Any, prior: Any, backend: str) -> Any:
        return fm.bayes.gamma_poisson(x, prior, exposure=t, backend=backend)

    def jeffreys() -> Any:
        return fm.bayes.jeffreys(fm.Poisson, 0, float("inf"))

    priors = {"flat": fm.bayes.flat, "jeffreys": jeffreys}
    _run(update, "rate", data, column, ("--exposure", exposure), priors, **rest)


@_command("flat")
@click.option("--column", metavar="NAME", help="A file's column of measurements.")
@click.option("--sd", required=True, metavar="NAME", help="Their known sd: a column or a number.")
@_shared
def normal(data: tuple[str, ...], column: str | None, sd: str, **rest: Any) -> None:
    """The posterior of a mean.

    DATA is the measurements, or a file of them.

    \b
    fastmc posterior normal 4.1 5.3 4.8 --sd 0.5 --prior "Normal(0, 10)"
    """

    def update(y: Any, sds: Any, prior: Any, backend: str) -> Any:
        return fm.bayes.normal_normal(y, sds, prior, backend=backend)

    priors = dict.fromkeys(["flat", "jeffreys"], fm.bayes.flat)
    _run(update, "mean", data, column, ("--sd", sd), priors, **rest)


def _run(
    update: Callable[..., Any],
    parameter: str,
    data: tuple[str, ...],
    column: str | None,
    sizes: tuple[str, str],
    priors: Mapping[str, Any],
    prior: str,
    mass: float,
    plot: Path | None,
    backend: str,
    skip_missing: bool,
    as_json: bool,
    **read_options: Any,
) -> None:
    destinations.check_plot(plot)
    named = priors.get(prior.strip().lower())
    chosen = named() if named else notation.distribution("--prior", prior)
    row_counts = {}
    if len(data) == 1 and (column or data[0] == "-" or os.path.exists(data[0])):
        table = read_table(data[0], **read_options)
        observations = columns.select_observations(table, column, sizes[1], skip_missing)
        with observations.locate_errors():
            result = update(observations.values, observations.sizes, chosen, backend)
        if skip_missing:
            row_counts["skipped_row_count"] = observations.skipped_row_count
    else:
        result = update(_numbers("DATA", data), _numbers(sizes[0], sizes[1:]), chosen, backend)
    summary = result.summary(mass)
    if as_json:
        more = {"var": result.var(), "log_evidence": result.log_evidence}
        click.echo(output.as_json({**summary, **more, **_parameters(result), **row_counts}))
    else:
        click.echo(f"{result}\n{summary!r}" if _parameters(result) else repr(summary))
    if plot:
        save_plot(result, plot, xlabel=parameter, mass=mass)


def _parameters(result: Any) -> dict[str, Any]:
    return {"parameters": result.parameters} if hasattr(result, "parameters") else {}


def _numbers(name: str, texts: tuple[str, ...]) -> Any:
    """A comma may be a decimal mark as well as a separator, so only spaces separate."""
    words = " ".join(texts).split()
    try:
        return float(words[0]) if len(words) == 1 else [float(word) for word in words]
    except ValueError:
        what = "a file that exists, or numbers" if name == "DATA" else "a number, as DATA is"
        raise ValueError(f"{name} must be {what}, not {' '.join(words)[:60]!r}") from None
