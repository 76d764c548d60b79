"""`fastmc check`."""

import dataclasses

import click

from . import options, output
from .commands import Command
lazy from ..bench.check import TOLERANCE, compare_all


@click.command(cls=Command)
@options.as_json
def check(as_json: bool) -> None:
    """Run every kernel against its plain-Python twin.

    The exit status is 1 if any of them differ by more than rounding.
    """
    results = list(compare_all())
    if as_json:
        click.echo(output.as_json(list(map(dataclasses.asdict, results))))
    else:
        output.print_table(
            (
                [r.kernel, r.case, f"{r.difference:.1e}", "ok" if r.ok else "DIFFERS"]
                for r in results
            ),
            header=["kernel", "checked by", "difference", ""],
        )
    if failed := [result.kernel for result in results if not result.ok]:
        raise ValueError(f"these differ from their twins by over {TOLERANCE}: {', '.join(failed)}")
