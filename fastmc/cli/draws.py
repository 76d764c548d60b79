"""Writes draws as they come, so that memory does not limit their number."""

import math
from typing import IO, Any

import numpy as np

from ..kernels.jit import Floats
from ..results import Welford

_LINES = 2**14  # formatted at once


class Draws:
    """Takes the rows of an array in order, as `draws[start:stop] = rows`, and may start again.

    It writes them to `file` if there is one, and remembers their moments and the first `kept`.
    """

    def __init__(self, file: IO[bytes] | None, binary: bool, kept: float, backend: str) -> None:
        self._file, self._binary, self._kept, self._backend = file, binary, kept, backend

    def of_shape(self, shape: tuple[int, ...]) -> Draws:
        self.shape, self._written = shape, 0
        self._begin()
        return self

    def __setitem__(self, place: slice, rows: Floats) -> None:
        if place.start < self._written:
            self._begin()
        rows = rows.reshape(len(rows), *self.shape[1:])
        self._moments.update(rows)
        if place.start < self._kept:
            self._first.append(rows[: int(min(len(rows), self._kept - place.start))].copy())
        if self._file:
            self._write(self._file, rows)
        self._written = place.stop

    @property
    def first(self) -> Floats:
        return np.concatenate(self._first)

    def moments(self) -> dict[str, Any]:
        n = self.shape[0]
        std = self._moments.std * math.sqrt(1 - 1 / n) if n > 1 else 0.0 * self._moments.mean
        return {"n": n, "mean": self._moments.mean, "std": std}

    def _begin(self) -> None:
        self._moments, self._first = Welford(backend=self._backend), list[Floats]()
        if self._file is None:
            return
        if self._written:
            self._file.seek(0)
            self._file.truncate()
        if self._binary:
            header = {"descr": np.dtype(float).str, "fortran_order": False, "shape": self.shape}
            np.lib.format.write_array_header_1_0(self._file, header)
        else:
            width = math.prod(self.shape[1:])
            names = [f"x{axis}" for axis in range(width)] if self.shape[1:] else ["x"]
            self._file.write(",".join(names).encode() + b"\n")

    def _write(self, file: IO[bytes], rows: Floats) -> None:
        if self._binary:
            file.write(np.ascontiguousarray(rows).data)
            return
        line = b",".join([b"%.17g"] * math.prod(self.shape[1:])) + b"\n"
        for start in range(0, len(rows), _LINES):
            part = rows[start : start + _LINES]
            file.write(line * len(part) % tuple(part.ravel().tolist()))
