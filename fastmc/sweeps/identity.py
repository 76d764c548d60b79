"""The fingerprint of a sweep, in which the side effects of its own points do not count."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from ..engine.fingerprint import Fingerprint, Fingerprinter, revert_side_effects

#: By a store's path, the fingerprints before and after this process last ran points for it.
_last_runs: dict[str, tuple[Fingerprint, Fingerprint]] = {}


@contextlib.contextmanager
def track_fingerprint(
    run: Any, args: tuple[Any, ...], grid_objects: list[Any], store: Any
) -> Iterator[Fingerprint]:
    """Yield the sweep's fingerprint, and record what the `with` block changes, such as a cache.

    Points are identified by their keys, so of `grid_objects` only what they refer to counts.
    """
    is_command = hasattr(type(run), "get_fingerprint_entries")
    entries = run.get_fingerprint_entries() if is_command else {"the function": run}

    def compute_fingerprint() -> Fingerprint:
        fingerprinter = Fingerprinter()
        for name, value in (entries | {"the value of args": args}).items():
            fingerprinter.add(name, value)
        fingerprinter.add_references("the grid", grid_objects)
        return fingerprinter.get_fingerprint()

    path = os.path.realpath(store)
    current = compute_fingerprint()
    before = revert_side_effects(current, *_last_runs.get(path, ({}, {})))
    try:
        yield before
    finally:
        if (after := compute_fingerprint()) != current:
            _last_runs[path] = before, after
