"""Options that several commands take."""

import glob
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def number(text: str) -> float:
    """Reads `1000` as an integer, so that a message repeats it as it was typed, and `1e7` too."""
    try:
        return int(text)
    except ValueError:
        return float(text)


as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

mass = click.option(
    "--mass", type=float, default=0.95, help="What the intervals hold; by default 0.95."
)


def plot(help: str) -> Decorator:
    return click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help=help)


def output(help: str, allow_dash: bool = False) -> Decorator:
    kind = click.Path(dir_okay=False, allow_dash=allow_dash, path_type=Path)
    return click.option("-o", "--output", "path", type=kind, help=help)


_INPUT_PATH = click.Path(exists=True, dir_okay=False, allow_dash=True)


def _expand_patterns(
    context: click.Context, parameter: click.Parameter, patterns: tuple[str, ...]
) -> list[str]:
    """Expand wildcards in the arguments that are not existing paths, as Windows shells do not."""
    paths = []
    for pattern in patterns:
        matches = [] if os.path.exists(pattern) else sorted(glob.glob(pattern))
        paths += matches or [pattern]
    for path in paths:
        _INPUT_PATH.convert(path, parameter, context)
    return paths


file = click.argument("file", type=_INPUT_PATH)
files = click.argument(
    "files", nargs=-1, required=True, metavar="FILE...", callback=_expand_patterns
)

backend = click.option(
    "--backend",
    type=click.Choice(["auto", "numba", "numpy", "python"]),
    default="auto",
    help="What runs the work; python compiles nothing.",
)

#: Except for `skip_missing`, their values are keywords of `formats.read_table`.
table = together(
    click.option("--separator", help="A character, tab or space; by default from the content."),
    click.option("--decimal", help="The decimal mark, . or , and by default from the numbers."),
    click.option("--encoding", help="Such as cp1252 or utf-16; by default UTF-8."),
    click.option("--sheet", metavar="NAME", help="The worksheet, if an .xlsx file has several."),
    click.option(
        "--skip-missing",
        is_flag=True,
        help="Skip and count the rows with a missing value in a column that is used.",
    ),
)

#: Their values are keywords of the library's calls.
run = together(
    click.option("--seed", "rng", type=click.IntRange(min=0), help="Repeats a run exactly."),
    click.option("--workers", type=int, help="Threads; by default one for each CPU."),
    backend,
    click.option("--progress/--no-progress", default=None, help="By default on long runs."),
)

#: Likewise.
accuracy = together(
    click.option(
        "-n",
        "--n",
        type=number,
        help="The most draws, such as 1e7; by default 2**20, or 1e9 with a tolerance.",
    ),
    click.option(
        "--rtol", type=float, help="Stop at this relative half-width of the 95% interval."
    ),
    click.option("--atol", type=float, help="Stop at this absolute one."),
)
