"""`fastmc catalan`."""

import dataclasses

import click

import fastmc as fm

from . import options, output
from .commands import Command


@click.command(cls=Command)
@click.argument("heads", type=options.number)
@click.argument("flips", type=options.number)
@click.option("--terms", type=options.number, help="Terms to keep; by default the whole series.")
@options.backend
@options.as_json
def catalan(heads: float, flips: float, terms: float | None, backend: str, as_json: bool) -> None:
    """Sum over the hierarchy of a coin.

    Prints the posterior of the chance of heads, after HEADS in FLIPS. Its prior is Beta(k, k), and
    that of k = 1, 2, ... is proportional to 1 / (k (2k - 1)).

    \b
    fastmc catalan 6 10 --terms 1000
    """
    record = dataclasses.asdict(fm.catalan_sum(heads, flips, terms, backend=backend))
    if as_json:
        click.echo(output.as_json(record))
    else:
        output.print_table([key.replace("_", " "), output.cell(v, 13)] for key, v in record.items())
