"""`fastmc summarize`."""

import dataclasses
import warnings
from pathlib import Path
from typing import Any

import click
lazy import numpy as np

import fastmc as fm

from . import destinations, options, output
from .commands import Command
lazy from ..samplers.markov import MAX_DIVERGENCE_RATE
lazy from .chain_tables import collect_samples
lazy from .formats import read_table
lazy from .plots import save_histograms


@click.command(cls=Command)
@options.files
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME",
    help="Repeat it for several; by default all columns of numbers.",
)
@click.option("--log-weights", metavar="NAME", help="The column with the draws' log weights.")
@options.mass
@options.plot("Save a histogram of each column, with its highest-density region shaded.")
@options.table
@options.as_json
def summarize(
    files: list[str],
    columns: tuple[str, ...],
    log_weights: str | None,
    mass: float,
    plot: Path | None,
    skip_missing: bool,
    as_json: bool,
    **read_options: Any,
) -> None:
    """Summarise the draws in a table, or in one table for each chain.

    FILE is a text table such as a CSV file or CmdStan output, which may be compressed; an .xlsx,
    .parquet or .npy file; or - for standard input.

    \b
    fastmc summarize draws.csv --column theta
    fastmc summarize output_*.csv
    fastmc sample "Beta(4, 8)" -o - | fastmc summarize -
    """
    destinations.check_plot(plot)
    tables = [read_table(file, **read_options) for file in files]
    samples, skipped_row_count = collect_samples(tables, columns, log_weights, skip_missing)
    summary = samples.summary(mass)
    if divergence_message := _describe_divergences(samples):
        summary = dataclasses.replace(summary, converged=False)
    if as_json:
        record = dict(summary)
        if samples.values.shape[::2] == (1, 1) and not tables[0].chain_count:
            record = {key: _drop_quantity_axis(value) for key, value in record.items()}
        if skip_missing:
            record["skipped_row_count"] = skipped_row_count
        click.echo(output.as_json(record))
    else:
        click.echo(repr(summary))
    if not summary.converged:
        reason = divergence_message or samples.doubt()
        warnings.warn(f"not converged: {reason}", fm.ConvergenceWarning, stacklevel=1)
    if plot:
        save_histograms(samples, mass, plot)


def _describe_divergences(samples: fm.Samples) -> str | None:
    if (samples.divergences or 0) <= MAX_DIVERGENCE_RATE * len(samples):
        return None
    return (
        f"{samples.divergences:,} of {len(samples):,} transitions diverged; "
        "raise Stan's adapt delta, or reparameterize the model"
    )


def _drop_quantity_axis(value: Any) -> Any:
    """One column of one table gives scalars in JSON, even if its rows are a chain."""
    if isinstance(value, tuple):
        return tuple(map(_drop_quantity_axis, value))
    return value[0] if isinstance(value, np.ndarray) else value
