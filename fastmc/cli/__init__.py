"""The `fastmc` command. Its modules import NumPy and Numba only when a command runs."""

import gc
import signal
import sys
lazy import threading

import click

import fastmc

from .bench import bench
from .catalan import catalan
from .check import check
from .commands import MODEL, Group
from .estimate import expect, integrate
from .mcmc import mcmc
from .posterior import posterior
from .sample import sample
from .shrink import shrink
from .summarize import summarize
from .sweep import sweep

_EXIT_RETRY_SECONDS = 2.0


@click.group(
    "fastmc",
    cls=Group,
    commands=[
        integrate,
        expect,
        sample,
        summarize,
        catalan,
        posterior,
        shrink,
        mcmc,
        sweep,
        check,
        bench,
    ],
)
@click.version_option(fastmc.__version__)
def main() -> None:
    """Monte Carlo and Bayesian estimates with error bars, at compiled speed."""


def _exit_on_signal(number: int, frame: object) -> None:
    """Exit by an exception, which removes temporary files. Repeat it, as a library may catch it."""
    timer = threading.Timer(_EXIT_RETRY_SECONDS, signal.raise_signal, [number])
    timer.daemon = True
    timer.start()
    sys.exit(128 + number)


def run() -> None:
    """`main` in a process of its own, where collecting Numba's objects would add a third."""
    signal.signal(signal.SIGTERM, _exit_on_signal)
    gc.set_threshold(100_000)
    try:
        main(prog_name="fastmc")
    finally:
        if MODEL not in sys.modules:  # a user's file may count on a last collection
            gc.freeze()
