"""The directory in which compiled kernels are kept between processes.

Numba's own cache does not notice a change to a callee in another file, and two processes that add
to its index at once can pair a signature with the wrong code. Here the directory is named after the
source of all kernels, and each entry is one checksummed file that appears whole or not at all.
Entries are pickles, so they are read only from where no other user can write.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import stat
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np

from .numba_internals import get_user_cache_directory

#: Called whenever a kernel is not in the cache and is about to be compiled.
on_miss: list[Callable[[], None]] = []

_CHECKSUM_BYTES = hashlib.sha256().digest_size


@functools.cache
def get_cache_directory() -> Path:
    """Return the cache directory for these kernels, under this Python and this Numba."""
    tools = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    settings = (numba.config.OPT, numba.config.LOOP_VECTORIZE, numba.config.BOUNDSCHECK)
    digest = hashlib.sha256(repr((tools, settings)).encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    name = f"kernels-{digest.hexdigest()[:16]}"
    default = Path(get_user_cache_directory("fastmc"), name)
    if not (root := os.environ.get("FASTMC_CACHE_DIR") or numba.config.CACHE_DIR):
        return default
    if any(map(_is_shared_path, (Path(root), Path(root, name)))):
        message = f"other users can write to the cache in {root}, so fastmc uses {default.parent}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return default
    return Path(root, name)


def _is_shared(status: os.stat_result) -> bool:
    """Return whether another user can write to a file or directory. Windows has no such modes."""
    return os.name == "posix" and (
        status.st_uid not in (os.geteuid(), 0)
        or bool(status.st_mode & (stat.S_IWGRP | stat.S_IWOTH))
    )


def _is_shared_path(path: Path) -> bool:
    return os.path.exists(path) and _is_shared(path.stat())


def _get_entry_path(key: str) -> Path:
    return get_cache_directory() / hashlib.sha256(key.encode()).hexdigest()[:32]


def load(key: str) -> Any:
    """Return the unpickled entry, or None if it is missing, damaged or writable by another user."""
    path = _get_entry_path(key)
    with contextlib.suppress(OSError), path.open("rb") as file:
        # The open file is checked too, since its directory could be replaced between two calls.
        if not (_is_shared(os.fstat(file.fileno())) or _is_shared_path(path.parent)):
            checksum, data = file.read(_CHECKSUM_BYTES), file.read()
            if hashlib.sha256(data).digest() == checksum:
                return pickle.loads(data)
    for listener in on_miss:
        listener()
    return None


def save(key: str, data: bytes) -> None:
    """Store a pickle. Where nothing can be written, the next process just compiles again."""
    path = _get_entry_path(key)
    with contextlib.suppress(OSError):
        for directory in path.parent.parent, path.parent:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as temporary_directory:
            temporary_path = Path(temporary_directory, "entry")
            temporary_path.touch(mode=0o600)
            temporary_path.write_bytes(hashlib.sha256(data).digest() + data)
            temporary_path.replace(path)
