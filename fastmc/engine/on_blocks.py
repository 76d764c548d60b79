"""Calls a user's function on whole blocks of draws, as NumPy code."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..kernels.jit import Floats
from . import arguments
from .block_function import TOLERANCE, BlockFunction
from .block_tracing import Finding, trace_block
from .references import interpretable
lazy from .randomness import draws_random_numbers

_PROBE_COUNT = 16


class OnBlocks(BlockFunction):
    """`f(draws, *args)` once for a block, whose shape is (m,) or (d, m)."""

    backend, takes_batches = "numpy", True

    def __init__(
        self, f: Callable[..., Any], args: tuple[Any, ...], draw: tuple[int, ...], first: Floats
    ) -> None:
        """`draw` is the shape of one draw, and `first` some draws to learn the value's from."""
        self._f, self._args = interpretable((f, args)).value
        self.draw = draw
        self._probe = first[:, : _PROBE_COUNT - (_PROBE_COUNT in draw)]
        example = self._values(self._probe)
        self.value = (len(example),) if isinstance(example, list) else ()
        self.at(self._probe)

    def fill(self, x: Floats, y: Floats, count: int) -> None:
        values = self._values(x[:, :count])
        for index, result in enumerate(values if self.value else [values]):
            if result.shape != (count,) and not self._is_constant(x[:, :count], index, result):
                raise ValueError(
                    "with backend='numpy' the function must return one value for each of the "
                    f"{count} draws that it gets, not shape {result.shape}; sum over axis=0"
                )
            y[index, :count] = result

    def _vary(self, changes: Mapping[int, Any]) -> None:
        self._args = arguments.replaced(self._args, changes)

    def trace(self) -> Finding:
        """Return what the function is seen to do with the first draws."""
        try:
            return trace_block(self._values, self._probe)
        except Exception:  # a library may refuse a subclass of ndarray; the spot checks remain
            return Finding(0)

    def has_own_randomness(self) -> bool:
        return draws_random_numbers(self._f, self._args, lambda: self._values(self._probe))

    def _is_constant(self, x: Floats, index: int, result: np.ndarray) -> bool:
        """Tells `lambda x: 1.0` from `np.sum(x)`, which pools the draws of a block."""
        alone = (self._values(x[:, i : i + 1]) for i in range(min(x.shape[1], 8)))
        return result.ndim == 0 and all((v[index] if self.value else v) == result for v in alone)

    @np.errstate(all="ignore")
    def _values(self, x: Floats) -> Any:
        values = self._f((x if self.draw else x[0]).copy(), *self._args)
        several = isinstance(values, tuple | list) or np.ndim(values) == 2
        arrays = [np.asarray(item) for item in (values if several else [values])]
        for array in arrays:
            if array.dtype.kind not in "biuf":
                raise TypeError(f"the function must return real numbers, not {array.dtype} values")
        return arrays if several else arrays[0]


class OnSingleDraws(BlockFunction):
    """Calls a function of blocks on one draw at a time, so that it cannot mix draws."""

    backend = "numpy"

    def __init__(self, on_blocks: BlockFunction) -> None:
        self._on_blocks, self.draw, self.value = on_blocks, on_blocks.draw, on_blocks.value

    def _vary(self, changes: Mapping[int, Any]) -> None:
        self._on_blocks = self._on_blocks.varied(changes, "")

    def fill(self, x: Floats, y: Floats, count: int) -> None:
        for i in range(count):
            self._on_blocks.fill(x[:, i : i + 1], y[:, i : i + 1], 1)


class SpotChecked(BlockFunction):
    """Runs a function on blocks, and compares some of each block's values with single draws.

    In each call the first draw, and those of each result's extremes, are worked out again alone. If
    they differ, or the call fails, all its draws are done draw by draw.
    """

    backend, takes_batches = "numpy", True

    def __init__(self, on_blocks: BlockFunction, plain: BlockFunction) -> None:
        self._on_blocks, self._plain = on_blocks, plain
        self.draw, self.value = plain.draw, plain.value

    def _vary(self, changes: Mapping[int, Any]) -> None:
        self._on_blocks, self._plain = (
            f.varied(changes, "") for f in (self._on_blocks, self._plain)
        )

    def fill(self, x: Floats, y: Floats, count: int) -> None:
        with contextlib.suppress(Exception):
            self._on_blocks.fill(x, y, count)
            values = y[:, :count]
            picked = [*{0, *values.argmin(1).tolist(), *values.argmax(1).tolist()}]
            together, alone = values.take(picked, 1), self._plain.at(x.take(picked, 1))
            pairs = zip(together.ravel().tolist(), alone.ravel().tolist(), strict=True)
            if all(abs(a - b) <= TOLERANCE * abs(b) for a, b in pairs):
                return
        self._plain.fill(x, y, count)
