"""Draws from a table of cells, which serves any counts and any truncation at a constant cost.

Under the density, each cell has a box. Above the box is a cap, which reaches to the density's
highest point in the cell. An entry of the table, a box or a cap, is picked by its area, and a point
in it uniformly. Only a point in a cap, one in a hundred, must be compared with the density.
"""

from collections.abc import Callable

import numpy as np

from .block import BLOCK
from .exponential import exp
from .form import TABLE, Form, form_of, standard
from .generator import BATCH, Words, fill_uniform
from .jit import Floats, inline, kernel
from .machine import lowest_bit, unsigned
from .numba_internals import stack_array
from .vectors import WORD, sign_bits

#: A table is the number of boxes, which come before the caps, then a guide, then the entries. For
#: each equal slot of (0, 1), the guide has the entry that covers it, or ~i if several from i on do.
#: It packs four 16-bit integers in each float.
SLOTS = 2**14
BOXES, GUIDE, ENTRIES = TABLE, TABLE + 1, TABLE + 1 + SLOTS // 4

#: The fields of an entry: the share of the area up to its end, where it starts and its width, and
#: for a cap, the box's part of its height and the log of that height.
SHARE, START, WIDTH, FLOOR, LOG_TOP = range(5)
FIELDS = 5


@inline
def _field(row: Floats, entry: float, field: int) -> float:
    return row[unsigned(ENTRIES + FIELDS * int(entry) + field)]


@inline
def _guide(row: Floats, u: float) -> float:
    return float(row[GUIDE:ENTRIES].view(np.int16)[unsigned(int(u * SLOTS))])


@inline
def _entry(row: Floats, u: float) -> float:
    guide = _guide(row, u)
    entry = max(guide, -1.0 - guide)
    entry += _field(row, entry, SHARE) <= u  # nearly always enough, and no branch to guess
    while _field(row, entry, SHARE) <= u:
        entry += 1.0
    return entry


@inline
def _point(row: Floats, entry: float, u: float, whole: float) -> float:
    along = _field(row, entry, WIDTH) * u
    return _field(row, entry, START) + (np.floor(along) if whole else along)


@kernel
def pick_entries(row: Floats, out: Floats) -> None:
    """Turns uniforms into the numbers of entries, with a guide (Chen and Asau 1974)."""
    uniform = stack_array(BLOCK)[: len(out)]
    slots, found = stack_array(BLOCK).view(np.uint16), stack_array(BLOCK).view(np.int16)
    guide = row[GUIDE:ENTRIES].view(np.int16)
    for i in range(len(out)):
        uniform[i], slots[i] = out[i], np.int32(out[i] * SLOTS)
    for i in range(len(out)):  # apart, since only the look-ups cannot go in vectors
        found[i] = guide[slots[i]]
    for i in range(len(out)):
        out[i] = found[i]
    for start in range(0, len(out), WORD):
        shared = sign_bits(out, start)
        while shared:
            j = unsigned(start + lowest_bit(shared))
            out[j], shared = _entry(row, uniform[j]), shared & (shared - 1)


@kernel
def invert_listed(row: Floats, out: Floats) -> None:
    """For a table whose entries are consecutive counts."""
    pick_entries(row, out)
    first = _field(row, 0.0, START)
    for i in range(len(out)):
        out[i] += first


@kernel
def draw_listed(lanes: Words, row: Floats, out: Floats) -> None:
    fill_uniform(lanes, out)
    invert_listed(row, out)


@inline
def draw_from_cells(
    log_density: Callable[[Form, float], float], lanes: Words, row: Floats, out: Floats
) -> None:
    form, boxes = standard(form_of(row)), row[BOXES]
    margin, spare, used = stack_array(BLOCK)[: len(out)], stack_array(BATCH), BATCH
    fill_uniform(lanes, margin)
    pick_entries(row, margin)
    fill_uniform(lanes, out)
    for i in range(len(out)):
        out[i], margin[i] = _point(row, margin[i], out[i], form.step), boxes - 0.5 - margin[i]
    for start in range(0, len(out), WORD):
        in_caps = sign_bits(margin, start)
        while in_caps:
            j, in_caps = unsigned(start + lowest_bit(in_caps)), in_caps & (in_caps - 1)
            entry = boxes - 0.5 - margin[j]
            while entry >= boxes:
                if used + 3 > BATCH:
                    fill_uniform(lanes, spare)
                    used = 0
                u, v, w, used = spare[used], spare[used + 1], spare[used + 2], used + 3
                floor, log_top = _field(row, entry, FLOOR), _field(row, entry, LOG_TOP)
                if floor + u * (1.0 - floor) < exp(log_density(form, out[j]) - log_top):
                    break
                entry = _entry(row, v)
                out[j] = _point(row, entry, w, form.step)
