"""Runs the `fastmc` command from a checkout: `python cli.py --help`."""

from fastmc.cli import run

if __name__ == "__main__":
    run()
