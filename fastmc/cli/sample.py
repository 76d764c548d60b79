"""`fastmc sample`."""

import contextlib
import math
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import click

import fastmc as fm

from ..engine.files import replacing
from . import destinations, options, output
from .commands import Command
lazy from ..engine import arguments, backends
lazy from ..engine.streams import seed_of
lazy from ..engine.workers import worker_count
lazy from ..samplers.rejection import sift
lazy from . import notation
lazy from .draws import Draws

_SHOWN = 10


@click.command(cls=Command)
@click.argument("source")
@click.option("-n", "--n", type=options.number, default=10_000, help="Draws; by default 10,000.")
@click.option(
    "--proposal",
    "proposals",
    multiple=True,
    metavar="DIST",
    help="Sample a density by rejection from this. Repeat it for several axes.",
)
@click.option(
    "--bound", metavar="M", help="density <= M * proposal; by default it is searched for."
)
@click.option("--log", is_flag=True, help="The density and the bound are logarithms.")
@options.output(
    "Write the draws to a .csv or .npy file, or with - as CSV to standard output.", allow_dash=True
)
@options.run
@options.as_json
def sample(
    source: str,
    n: float,
    proposals: tuple[str, ...],
    bound: str | None,
    log: bool,
    path: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Draw from a distribution or from a density.

    SOURCE is a distribution or, with --proposal, a density that need not integrate to 1: an
    expression in x, or model.py:function.

    \b
    fastmc sample "Gamma(9, rate=0.6)" -n 1e6 -o draws.npy
    fastmc sample "x**6 * (1 - x)**4" --proposal "Uniform(0, 1)"
    """
    saved, piped = destinations.file_or_pipe(path, (".csv", ".npy"))
    piped = piped and not as_json
    if not proposals and (bound is not None or log):
        raise ValueError("--bound and --log are for a density, which needs --proposal")
    settings["rng"] = seed_of(settings["rng"])
    with _opened(saved, piped, may_restart=bool(proposals)) as file:
        binary = saved is not None and saved.suffix.lower() == ".npy"
        kept = math.inf if as_json and not saved else _SHOWN
        draws = Draws(file, binary, kept, settings["backend"])
        if proposals:
            facts = _from_density(draws, source, proposals, n, bound, log, settings)
        else:
            facts = _from_distribution(draws, source, n, **settings)
    if not piped:
        _report(draws, draws.moments() | facts | {"seed": settings["rng"]}, saved, as_json)


@contextlib.contextmanager
def _opened(saved: Path | None, piped: bool, may_restart: bool) -> Iterator[IO[bytes] | None]:
    if saved:
        with replacing(saved) as draft, draft.open("wb") as file:
            yield file
    elif piped and may_restart:  # draws under a bound that proves too low must not get out
        with tempfile.TemporaryFile() as spool:
            yield spool
            spool.seek(0)
            shutil.copyfileobj(spool, sys.stdout.buffer)
    else:
        yield sys.stdout.buffer if piped else None


def _from_density(
    draws: Any,
    source: str,
    proposals: tuple[str, ...],
    n: float,
    bound: str | None,
    log: bool,
    settings: dict[str, Any],
) -> dict[str, Any]:
    proposal = notation.axes("--proposal", proposals)
    limit = None if bound is None else notation.numbers("--bound", bound)
    density = notation.function(source)
    _, facts = sift(draws.of_shape, density, proposal, n, limit, log, args=(), **settings)
    return facts


def _from_distribution(
    draws: Any,
    source: str,
    n: float,
    rng: int,
    workers: int | None,
    backend: str,
    progress: bool | None,
) -> dict[str, Any]:
    dist = notation.distribution("SOURCE, without --proposal, is a distribution", source)
    if not isinstance(dist, fm.Distribution):
        raise ValueError("SOURCE must be one distribution, or a density with --proposal")
    draws.of_shape((arguments.count("n", n), *dist.draw_shape))
    drawing = dist.drawing(rng, worker_count(workers), backends.check(backend))
    for start, rows in drawing.pieces(draws.shape, progress):
        draws[start : start + len(rows)] = rows
    return dict.fromkeys(["acceptance_rate", "log_evidence", "bound"])


def _report(draws: Any, record: dict[str, Any], saved: Path | None, as_json: bool) -> None:
    if as_json:
        click.echo(output.as_json(record if saved else record | {"values": draws.first}))
        return
    readable = {key.replace("_", " "): output.cell(value, 6) for key, value in record.items()}
    first = "\n".join(output.cell(draw, 12) for draw in draws.first)
    first += "\n... (-o saves them all)" if record["n"] > _SHOWN else ""
    output.print_records([readable | ({"saved to": str(saved)} if saved else {"draws": first})])
