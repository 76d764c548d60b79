"""Decompresses files, within the size limit that applies to every compressed format."""

import contextlib
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
lazy import bz2
lazy import gzip
lazy import lzma
lazy from compression import zstd

#: A small compressed file can expand to more than the available memory.
MAX_DECOMPRESSED_BYTES = 512 * 2**20
#: The size of a cell of a worksheet or a Parquet file, as a float64.
BYTES_PER_CELL = 8


@contextlib.contextmanager
def _open_only_member(path: Path) -> Iterator[Any]:
    with zipfile.ZipFile(path) as archive:
        # The archives that macOS creates have metadata in __MACOSX.
        names = [
            name
            for name in archive.namelist()
            if not name.endswith("/") and not name.startswith("__MACOSX/")
        ]
        if len(names) != 1:
            raise ValueError(f"the archive must have 1 file, not {len(names)}; extract it first")
        with archive.open(names[0]) as member:
            yield member


#: pandas cannot limit the decompressed size. The lambdas defer the imports.
OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": lambda path: gzip.open(path),  # noqa: SIM115
    ".bz2": lambda path: bz2.open(path),  # noqa: SIM115
    ".xz": lambda path: lzma.open(path),  # noqa: SIM115
    ".zst": lambda path: zstd.open(path),
    ".zip": _open_only_member,
}


def decompress_file(path: Path) -> bytes:
    suffix = path.suffix.lower()
    with translate_read_errors(suffix), OPENERS[suffix](path) as stream:
        data: bytes = stream.read(MAX_DECOMPRESSED_BYTES + 1)
    check_decompressed_size(len(data), "the content", "decompress the file first")
    return data


def check_decompressed_size(byte_count: int, subject: str, hint: str) -> None:
    if byte_count > MAX_DECOMPRESSED_BYTES:
        limit = f"{MAX_DECOMPRESSED_BYTES / 2**20:g} MiB"
        raise ValueError(f"{subject} exceeds the limit of {limit} when decompressed; {hint}")


@contextlib.contextmanager
def translate_read_errors(suffix: str) -> Iterator[None]:
    """Raise ValueError for a corrupt file, for which each library has several exception types."""
    try:
        yield
    except ImportError, MemoryError, FileNotFoundError, PermissionError:
        raise
    except Exception as error:
        raise ValueError(f"cannot be read as {suffix}: {error}") from None
