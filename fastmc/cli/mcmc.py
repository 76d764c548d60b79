"""`fastmc mcmc`."""

import csv
from pathlib import Path
from typing import Any

import click
lazy import numpy as np

import fastmc as fm

from ..engine.files import inert
from . import destinations, options, output
from .commands import Command
lazy from ..engine import arguments
lazy from . import notation
lazy from .plots import save_chains


@click.command(cls=Command)
@click.argument("function")
@click.option("--init", required=True, metavar="NUMBERS", help="The start, with commas: 0,0,1.")
@click.option("--names", help="Those of the parameters, with commas.")
@click.option(
    "--bounds",
    multiple=True,
    metavar="LOW:HIGH",
    help="One for each parameter, or NAME=LOW:HIGH for some. An empty side has no limit.",
)
@click.option("--gradient", metavar="FUNCTION", help="That of the log density, for NUTS.")
@click.option("--draws", type=options.number, default=1000, help="For each chain; by default 1000.")
@click.option("--chains", type=int, default=4, help="By default 4.")
@click.option("--warmup", type=options.number, help="By default as much as is needed.")
@options.output("A .csv or .npy file for the draws.")
@options.plot("Save the chains' traces.")
@options.mass
@options.run
@options.as_json
def mcmc(
    function: str,
    init: str,
    names: str | None,
    bounds: tuple[str, ...],
    gradient: str | None,
    path: Path | None,
    plot: Path | None,
    mass: float,
    as_json: bool,
    **settings: Any,
) -> None:
    """Draw from a log density by Markov chains, and summarise them.

    FUNCTION is model.py:function, or an expression in x.

    \b
    fastmc mcmc model.py:log_density --init 0,1 --names mu,sigma --bounds sigma=0: -o draws.csv
    fastmc mcmc "-x[0]**2 - (x[1] - x[0]**2)**2" --init 0,0 --plot traces.png
    """
    destinations.check(path, (".csv", ".npy"))
    destinations.check_plot(plot)
    start, mass = notation.numbers("--init", init), arguments.mass(mass)
    labels = [f"x{i}" for i in range(np.size(start))]
    if names:
        labels = [name.strip() for name in names.split(",")]
    chains = fm.mcmc(
        notation.function(function),
        np.atleast_1d(start),
        names=labels,
        bounds=_bounds(bounds, labels),
        gradient=notation.function(gradient) if gradient else None,
        **settings,
    )
    summary = chains.summary(mass)
    with destinations.draft(path) as draft:
        if draft and draft.suffix == ".npy":
            np.save(draft, chains.values)
        elif draft:
            _write(chains, labels, draft)
        if plot:
            save_chains(chains, plot)
    if as_json:
        facts = {name: getattr(chains, name) for name in ("acceptance_rate", "thin", "seed")}
        click.echo(output.as_json({**summary, **facts}))
    else:
        click.echo(f"{summary}, seed {chains.seed}")


def _bounds(texts: tuple[str, ...], labels: list[str]) -> list[Any] | None:
    ranges: list[str] = []
    for text in texts:  # "0:1,2:" is two ranges, and "0,1" is one
        ranges += text.split(",") if ":" in text else [text.replace(",", ":")]
    unnamed, named = list[Any](), {}
    for text in ranges:
        name, _, limits = (part.strip() for part in text.rpartition("="))
        if limits.count(":") != 1 or (name and name not in labels):
            raise ValueError(f"--bounds must be like 0:1, 0: or {labels[-1]}=0:, not {text!r}")
        pair = [
            notation.numbers("--bounds", side) if side.strip() else None
            for side in limits.split(":")
        ]
        if name:
            named[name] = pair
        else:
            unnamed.append(pair)
    if unnamed and named:
        raise ValueError("--bounds must name either all its parameters or none")
    return unnamed or [named.get(label) for label in labels]


def _write(chains: Any, labels: list[str], path: Path) -> None:
    """Chain after chain, with nothing but the parameters, as `summarize` reads them."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(inert, labels))
        for chain in chains.values:
            writer.writerows(chain.tolist())
