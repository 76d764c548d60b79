"""Writes files whole or not at all, and keeps users' text from turning into formulas."""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

#: A spreadsheet runs a cell that starts so, unless it is a number, a percentage or only dashes.
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
_HARMLESS = re.compile(
    r"[-+]?(\d+|[.,]\d+)([.,'\u2019 \xa0\u2009\u202f]\d{3})*([.,]\d*)?([eE][-+]?\d+| ?%)?|-+"
)


def inert(cell: str) -> str:
    """An apostrophe makes a spreadsheet show the rest as text."""
    return "'" + cell if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell.strip()) else cell


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which takes the place of `path` only if all goes well."""
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".fastmc-") as folder:
        draft = Path(folder, "draft" + path.suffix.lower())
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
