"""The files that commands write: checked before the work, and replaced only if it all succeeds."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from ..engine.files import replacing
lazy from ..results.plotting import require_matplotlib

_STANDARD_OUTPUT = Path("-")
_PLOT_SUFFIXES = ".png", ".svg", ".pdf", ".jpg", ".jpeg"


def check(path: Path | None, suffixes: Sequence[str], option: str = "--output") -> None:
    """Refuses a file that could not be written."""
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{option} must end in one of {', '.join(suffixes)}, not {path.name!r}")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise ValueError(f"{option}: there is no folder {path.parent}")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise ValueError(f"{option}: {path} cannot be written")


def file_or_pipe(path: Path | None, suffixes: Sequence[str]) -> tuple[Path | None, bool]:
    """The checked file of `--output`, and whether it names standard output instead."""
    if path == _STANDARD_OUTPUT:
        return None, True
    check(path, suffixes)
    return path, False


def check_plot(path: Path | None) -> None:
    if path:
        require_matplotlib()
        check(path, _PLOT_SUFFIXES, "--plot")


def draft(path: Path | None) -> contextlib.AbstractContextManager[Path | None]:
    """A command saves its plot inside this block, so that if that fails, `path` stays too."""
    return replacing(path) if path else contextlib.nullcontext()
