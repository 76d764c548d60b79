"""Finds a dip in a density, from the widths of windows of equal mass.

The log width of a window of k independent draws has the standard deviation 1 / √k.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.jit import Floats

TINY = 1e-300  # stands for the width of a window of tied draws

_FEWEST_IN_WINDOW = 5
_GAP_CELLS = 4  # a floor no longer than this cannot be told from an empty gap

#: In standard deviations: the least depth of a valley, and that of a hollow in its floor.
_VALLEY_DEPTH, _HOLLOW_DEPTH = 7.0, 4.0


class Valley(NamedTuple):
    middle: float
    floor: float  # the mass around the middle over which the density looks level


def clearest(quantiles: Callable[[Floats], Floats], size: float, margin: float) -> Valley | None:
    """Looks among `size` draws for a valley whose log depth exceeds chance by `margin`."""
    cells = int(min(4 * math.sqrt(size), size / _FEWEST_IN_WINDOW))
    if cells < 3:
        return None
    grid = quantiles(np.arange(cells + 1) / cells)
    # A row for each length of window. Those that would overrun the end repeat the last one.
    lengths = 2 ** np.arange((cells // 3).bit_length())[:, None]
    starts = np.minimum(np.arange(cells), cells - lengths)
    sparsity = np.log(np.maximum(grid[starts + lengths] - grid[starts], TINY) / lengths)
    noise = np.sqrt(cells / size / lengths)

    left = np.minimum.accumulate(sparsity, axis=1)
    right = np.minimum.accumulate(sparsity[:, ::-1], axis=1)[:, ::-1]
    depth = (sparsity - np.maximum(left, right) - margin) / noise
    row, start = divmod(int(depth.argmax()), cells)
    # By chance alone, the sparsest and the densest of m windows lie up to 2 √(2 ln m) apart.
    if not depth[row, start] > max(_VALLEY_DEPTH, 1 + 2 * math.sqrt(2 * math.log(cells))):
        return None
    row, start = _lowest_hollow(sparsity, noise, row, start)
    floor = 2**row / cells if 2**row > _GAP_CELLS else 0.0
    return Valley((grid[start] + grid[start + 2**row]) / 2, floor)


def _lowest_hollow(sparsity: Floats, noise: Floats, row: int, start: int) -> tuple[int, int]:
    """Moves into shorter windows for as long as one is clearly sparser than the one around it."""
    for finer in reversed(range(row)):
        inside = sparsity[finer, start : start + 2**row - 2**finer + 1]
        if inside.max() - sparsity[row, start] > _HOLLOW_DEPTH * noise[finer, 0]:
            row, start = finer, start + int(inside.argmax())
    return row, start
