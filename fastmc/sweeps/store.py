"""The SQLite file that keeps a sweep's finished points. docs/sweeps.md has its format."""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..engine import notices
from ..engine.fingerprint import Fingerprint, describe_differences
from ..engine.streams import Seed, key_of
from . import encoding
from .encoding import Header
from .outcomes import Outcome

FORMAT_VERSION = 2

_APPLICATION_ID = int.from_bytes(b"fmcs")
_TABLES = [
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE points (key TEXT PRIMARY KEY, result TEXT NOT NULL, warnings TEXT NOT NULL)",
]
_MIN_PAGE_BYTES = 512  # SQLite would take some shorter files for empty ones
_TIMEOUT_SECONDS = 60.0  # for another process's lock

_ADOPTION_HINT = (
    "If the function is known to give the same results, run once with adopt=True (on the command "
    "line, --adopt), which keeps every point; otherwise name another store"
)


class Store:
    """Opening it writes nothing. Only JSON is read from it."""

    def __init__(self, path: Any, create: bool) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"store must be the path of a file, not {type(path).__name__}")
        self._path, self._is_logging = Path(path), False
        if not self._path.exists():
            if not create or not self._path.parent.is_dir():
                missing = f"directory {self._path.parent}" if create else f"file {path}"
                raise FileNotFoundError(f"store: there is no {missing}")
        elif not self._path.is_file() or 0 < self._path.stat().st_size < _MIN_PAGE_BYTES:
            raise self._build_foreign_file_error()
        with self._translate_errors():
            self._connection = sqlite3.connect(
                self._path.absolute(),
                timeout=_TIMEOUT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
        # Closing would merge an existing write-ahead log into a file that may not be a valid store.
        has_log = Path(f"{self._path.resolve()}-wal").exists()
        self._connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)

    def close(self) -> None:
        if self._is_logging:  # unless another process has it open, it becomes one file again
            with contextlib.suppress(sqlite3.Error):
                self._connection.executescript(
                    "PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE"
                )
        self._connection.close()

    def read(self) -> tuple[Seed, dict[str, Outcome]]:
        """Return the seed, and the outcome of each point by its key."""
        header, outcomes = self._read_contents()
        if header is None:
            raise self._build_foreign_file_error()
        return header.seed, outcomes

    def attach(
        self, seed: Seed, is_seed_given: bool, fingerprint: Fingerprint, adopt: bool
    ) -> tuple[Seed, dict[str, Outcome]]:
        """Make this the store of a sweep, and return its seed and outcomes.

        Raises
        ------
        ValueError
            If it has points of another seed or, unless `adopt` is set, of another fingerprint.
        """

        def reconcile(stored: Header | None) -> tuple[Header, str | None]:
            """Return the header that the store is to have, and the differences that it adopts."""
            if stored is None:
                return Header(seed, fingerprint), None
            if not self._connection.execute("SELECT 1 FROM points LIMIT 1").fetchall():
                # As a mistyped function leaves it. A concurrent run of this sweep keeps its seed.
                return Header(seed if is_seed_given else stored.seed, fingerprint), None
            if is_seed_given and not _is_same_seed(stored.seed, seed):
                raise ValueError(
                    f"the store {self._path} was made with another seed, "
                    f"{encoding.encode_seed(stored.seed)}; leave rng out, or name another store"
                )
            differences = _describe_header_differences(stored, fingerprint)
            if differences and not adopt:
                raise ValueError(
                    f"the points in the store {self._path} cannot be reused: {differences}. "
                    f"{_ADOPTION_HINT}"
                )
            return Header(stored.seed, (stored.fingerprint or {}) | fingerprint), differences

        stored, outcomes = self._read_contents()
        with self._translate_errors():
            header, differences = reconcile(stored)
        if stored is None or encoding.encode_header(header) != encoding.encode_header(stored):
            with self._run_transaction("IMMEDIATE"):
                stored = self._read_header()  # another process may have written meanwhile
                header, differences = reconcile(stored)
                self._write_header(header, is_new=stored is None)
        if differences:
            message = f"the store {self._path} is adopted, although {differences}"
            notices.warn(f"{message}; remove adopt=True or --adopt from later runs", UserWarning)
        self._header = header
        return header.seed, outcomes

    def add(self, key: str, outcome: Outcome) -> None:
        """Commit a point, unless another process already has."""
        is_first, row = not self._is_logging, (key, *map(json.dumps, outcome))
        self._start_logging()
        with self._run_transaction("IMMEDIATE"):
            if is_first and not self._is_still_attached():
                raise ValueError(f"another sweep has taken the store {self._path} meanwhile")
            self._connection.execute("INSERT OR IGNORE INTO points VALUES (?, ?, ?)", row)

    def _is_still_attached(self) -> bool:
        stored = self._read_header()
        return (
            stored is not None
            and _is_same_seed(stored.seed, self._header.seed)
            and (self._header.fingerprint or {}).items() <= (stored.fingerprint or {}).items()
        )

    def _start_logging(self) -> None:
        """With a write-ahead log, a commit outlasts the process without waiting for the disk."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not self._is_logging:
            with self._translate_errors():
                try:
                    self._connection.executescript(
                        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
                    )
                    self._is_logging = True
                except sqlite3.OperationalError as error:  # here SQLite may not wait by itself
                    if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(0.01)

    def _read_contents(self) -> tuple[Header | None, dict[str, Outcome]]:
        """Read and validate the whole file, so that a damaged one is never written to."""
        with self._run_transaction("DEFERRED"):
            header = self._read_header()
            query = "SELECT key, result, warnings FROM points ORDER BY rowid"
            outcomes = encoding.decode_points(self._connection.execute(query) if header else [])
        self._connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, False)
        return header, outcomes

    def _read_header(self) -> Header | None:
        """Return None if the file is empty."""
        execute = self._connection.execute
        schema = [sql for (sql,) in execute("SELECT sql FROM sqlite_master") if sql]
        (application_id,), (version,) = (
            execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
        )
        if not (schema or application_id or version):
            return None
        if application_id == _APPLICATION_ID and version > FORMAT_VERSION:
            raise ValueError(
                f"the store {self._path} has format {version}, which needs a newer fastmc"
            )
        # The same schema has no view or trigger that a query could set off.
        if application_id != _APPLICATION_ID or version < 1 or sorted(schema) != _TABLES:
            raise self._build_foreign_file_error()
        return encoding.decode_header(execute("SELECT name, value FROM facts"), version)

    def _write_header(self, header: Header, is_new: bool) -> None:
        for statement in _TABLES if is_new else ["DELETE FROM facts"]:
            self._connection.execute(statement)
        self._connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        rows = encoding.encode_header(header)
        self._connection.executemany("INSERT INTO facts VALUES (?, ?)", rows)

    @contextlib.contextmanager
    def _run_transaction(self, mode: str) -> Iterator[None]:
        with self._translate_errors(), self._connection:
            self._connection.execute(f"BEGIN {mode}")
            yield

    @contextlib.contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Explain the errors that are about the file. Any other is a bug, and passes unchanged."""
        try:
            yield
        except (encoding.InvalidContentError, sqlite3.DatabaseError) as error:
            code = getattr(error, "sqlite_errorname", "")
            if code == "SQLITE_NOTADB":
                raise self._build_foreign_file_error() from None
            if isinstance(error, encoding.InvalidContentError) or code.startswith("SQLITE_CORRUPT"):
                raise ValueError(
                    f"the store {self._path} is damaged, and is left as it is: {error}"
                ) from None
            if isinstance(error, sqlite3.OperationalError):
                raise OSError(
                    f"the store {self._path} cannot be used: {error}; the points in it are kept"
                ) from None
            raise

    def _build_foreign_file_error(self) -> ValueError:
        return ValueError(
            f"{self._path} is not a fastmc store, and is left as it is; name another file"
        )


def _is_same_seed(first: Seed, second: Seed) -> bool:
    return np.array_equal(key_of(first), key_of(second))


def _describe_header_differences(stored: Header, fingerprint: Fingerprint) -> str | None:
    if stored.fingerprint is None:
        return "it has format 1, from fastmc 0.3 or earlier, whose fingerprint cannot be verified"
    return describe_differences(stored.fingerprint, fingerprint)
