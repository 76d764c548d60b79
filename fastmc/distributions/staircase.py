"""Builds the tables that `kernels.tables` draws from."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels.jit import Floats
from ..kernels.tables import SLOTS, draw_listed
from .cells import Outline

#: A uniform has 52 bits, so what holds less than exp(-45) of the mass would never be picked.
_DEPTH = 45.0

#: Up to so many counts get an entry each.
_MOST_LISTED = 2048

#: With so many cells, about one draw in 50 falls in a cap.
_CELLS = 256


@np.errstate(all="ignore")
def table(
    outline: Outline, draw_from_cells: Callable[..., Any]
) -> tuple[Callable[..., Any], Floats]:
    """Returns the kernel that suits the table, and the table."""
    edges = outline.ladder(_DEPTH)
    listed = bool(outline.step) and 0 < edges[-1] - edges[0] <= _MOST_LISTED and edges[-1] < 2**53
    if listed:
        edges = np.arange(edges[0], edges[-1] + 1)
    else:
        # The area left in a cell's caps falls with their number, and is least in all this way.
        roots = np.sqrt(_staircase(outline, edges)[1][:, 0])
        edges = outline.split(edges, _CELLS * roots / roots.sum())
    boxes, caps = _staircase(outline, edges)
    entries = np.concatenate([boxes if listed else boxes[boxes[:, 0] > 0], caps[caps[:, 0] > 0]])
    shares = np.cumsum(entries[:, 0])
    entries[:, 0] = shares = shares / shares[-1]
    box_count = len(entries) - np.count_nonzero(caps[:, 0])
    kernel = draw_listed if listed else draw_from_cells
    return kernel, np.concatenate([[box_count], _guide(shares), entries.ravel()])


def _staircase(outline: Outline, edges: Floats) -> tuple[Floats, Floats]:
    """The entries of the boxes and of the caps, each with its area where its share will be."""
    (lowest, highest), widths = outline.ends(edges), np.diff(edges)
    log_areas = highest + np.log(widths)
    areas, floors = np.exp(log_areas - log_areas.max()), np.nan_to_num(np.exp(lowest - highest))
    boxes = np.column_stack([areas * floors, edges[:-1], widths, floors, highest])
    caps = np.column_stack([areas * (1 - floors), boxes[:, 1:]])
    if any(outline.slivers):
        piled = np.exp(np.log(outline.slivers) - log_areas.max())
        points = np.column_stack([piled, [outline.low, outline.high], np.zeros((2, 3))])
        boxes = np.concatenate([points[:1], boxes, points[1:]])
    return boxes, caps


def _guide(shares: Floats) -> Floats:
    shared = (shares[:-1] * SLOTS).astype(np.intp)  # the slot in which each entry ends
    lengths = np.diff(np.minimum(shared + 1, SLOTS), prepend=0, append=SLOTS)
    guide = np.repeat(np.arange(len(shares), dtype=np.int16), lengths)
    guide[shared[shared < SLOTS]] = ~guide[shared[shared < SLOTS]]
    return guide.view(np.float64)
