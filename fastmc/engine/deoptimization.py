"""Runs a block in the interpreter after compiled code has trapped on it."""

import ctypes
from typing import Any

import numpy as np

from ..kernels.block import ROW
from .draw_by_draw import DrawByDraw
from .packing import Packed


class BlockInterpreter:
    """`kernels.machine.call_or_interpret` finds it by the first of a function's words."""

    def __init__(self, function: DrawByDraw, packed: Packed) -> None:
        self.function, self._packed = function, packed
        self.has_run = False

    def __call__(
        self,
        words_address: int,
        word_count: int,
        draws_address: int,
        axis_count: int,
        values_address: int,
        result_count: int,
        draw_count: int,
    ) -> None:
        """The words say which entry of a sweep, or which time of a filter, the block is of."""
        self.has_run = True
        changes = self._packed.read_changes(_view_memory(words_address, (word_count,), np.int64))
        draws = _view_memory(draws_address, (axis_count, ROW), np.float64)
        values = _view_memory(values_address, (result_count, ROW), np.float64)
        function = self.function.varied(changes, "") if changes else self.function
        function.fill(draws, values, draw_count)


def _view_memory(address: int, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    pointer = ctypes.cast(address, ctypes.POINTER(np.ctypeslib.as_ctypes_type(dtype)))
    return np.ctypeslib.as_array(pointer, shape)
