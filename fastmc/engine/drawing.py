"""Runs the pipeline for the draws themselves."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..kernels import families, storage, stream
from ..kernels.block import Stage
from ..kernels.form import Form
from ..kernels.generator import LANES, Words, seed_lanes
from ..kernels.jit import Floats
from ..kernels.machine import aligned_empty
from . import backends, sources
from .pipeline import Pipeline, Source
from .progress import Progress
from .streams import Seed
from .workers import CHUNK_DRAWS

_MOST_HELD = 10**10
_PIECE = 2**20  # values that are held at once while streaming


@dataclasses.dataclass(frozen=True)
class Drawing:
    """The draws of one seed, without end."""

    pipeline: Pipeline
    sink: Callable[..., bool] = storage.store_block
    data: Callable[[storage.Store], Any] = lambda store: store  #: the sink's, for one task
    size: int = 1  #: the pipeline's draws that make up one row
    finish: Callable[[Floats], None] = lambda out: None

    def fill(self, out: Floats, progress: bool | None) -> Floats:
        with Progress(len(out), progress) as bar:
            self._fill(np.asarray(out), 0, bar)
        return out

    def pieces(self, shape: tuple[int, ...], progress: bool | None) -> Iterator[tuple[int, Floats]]:
        """Yields an array of this shape in pieces that reuse one buffer, each after its place."""
        n, width = shape[0], max(int(np.prod(shape[1:])), 1)
        buffer = np.empty(
            (min(n, max(1, _PIECE // width // CHUNK_DRAWS) * CHUNK_DRAWS), *shape[1:])
        )
        with Progress(n, progress) as bar:
            for row in range(0, n, len(buffer)):
                self._fill(buffer[: n - row], row, bar)
                yield row, buffer[: n - row]

    def _fill(self, out: Floats, row: int, bar: Progress) -> None:
        start, stop = row * self.size, (row + len(out)) * self.size
        store = storage.Store(out.reshape(-1), start)
        with self.pipeline.run(
            self.sink, lambda first, end: self.data(store), start, stop
        ) as tasks:
            for _, end in tasks:
                bar.update(end // self.size)
        self.finish(out)


def of_part(part: sources.Drawable, seed: Seed, workers: int, backend: str) -> Drawing:
    return Drawing(Pipeline(sources.independent([part], seed, backend), None, workers))


def of_elements(
    sink: Callable[..., bool], form: Form, size: int, seed: Seed, workers: int, backend: str
) -> Drawing:
    """Each row has a draw for each of a form's elements."""
    fills = stream_fills(backend)

    def elements(store: storage.Store) -> families.Elements:
        stock, left = aligned_empty((len(fills) * stream.STOCK,)), np.empty(len(fills), np.int64)
        return families.Elements(form, size, fills, stock, left, store)

    source = Source(Stage(storage.no_source, None), 0, seed, backend)
    return Drawing(Pipeline(source, None, workers), sink, elements, size)


def stream_fills(backend: str, compiled: bool = True) -> Any:
    return backends.table(stream.FILLS, (np.empty(0, np.uint64), np.empty(0)), backend, compiled)


def new_stream(key: Words, number: int, backend: str) -> stream.Stream:
    """For kernels that take their draws one at a time."""
    fills, lanes = stream_fills(backend), np.empty(4 * LANES, np.uint64)
    backends.runner(seed_lanes, backend)(key, number, lanes)
    stock = aligned_empty((len(fills) * stream.STOCK,))
    return stream.Stream(fills, lanes, stock, np.zeros(len(fills), np.int64))


def new_array(shape: tuple[int, ...]) -> Floats:
    if math.prod(shape) > _MOST_HELD:
        raise ValueError(
            f"n asks for {math.prod(shape):,} values in memory, but the limit is {_MOST_HELD:,}; "
            "`fastmc sample -o` streams any number to a file"
        )
    return np.empty(shape)


def checked_out(out: Any, shape: tuple[int, ...]) -> Floats:
    if out is None:
        return new_array(shape)
    if not isinstance(out, np.ndarray) or out.dtype != np.float64:
        raise TypeError(f"out must be a float64 array, not {getattr(out, 'dtype', type(out))}")
    if out.shape != shape or not out.flags.carray:
        raise ValueError(f"out must be a writable contiguous array of shape {shape}")
    return out
