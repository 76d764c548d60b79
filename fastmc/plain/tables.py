"""Inversion by binary search, and rejection under a staircase."""

import bisect
import math
from collections.abc import Callable, Iterator

from ..kernels.form import Form, form_of, standard
from ..kernels.generator import BATCH, Words
from ..kernels.jit import Floats
from ..kernels.tables import BOXES, ENTRIES, FIELDS, SHARE
from .variates import uniforms


def _entries(row: Floats) -> tuple[list[list[float]], list[float]]:
    """The entries and their shares, up to the share 1: another row may follow."""
    shares = row[ENTRIES + SHARE :: FIELDS]
    count = (shares == 1).argmax() + 1
    return row[ENTRIES:][: count * FIELDS].reshape(-1, FIELDS).tolist(), shares[:count].tolist()


def _triples(lanes: Words) -> Iterator[tuple[float, float, float]]:
    while True:
        u = uniforms(lanes, BATCH)
        yield from zip(u[::3], u[1::3], u[2::3], strict=False)


def pick_entries(row: Floats, out: Floats) -> None:
    _, shares = _entries(row)
    out[:] = [bisect.bisect(shares, u) for u in out]


def draw_from_cells(
    log_density: Callable[[Form, float], float], lanes: Words, row: Floats, out: Floats
) -> None:
    (entries, shares), form, spare = _entries(row), standard(form_of(row)), _triples(lanes)
    for i, (u, v) in enumerate(
        zip(uniforms(lanes, len(out)), uniforms(lanes, len(out)), strict=True)
    ):
        while True:
            entry = bisect.bisect(shares, u)
            _, start, width, floor, log_top = entries[entry]
            out[i] = start + (math.floor(width * v) if form.step else width * v)
            if entry < row[BOXES]:
                break
            height, u, v = next(spare)
            if math.log(floor + height * (1 - floor)) + log_top < log_density(form, out[i]):
                break
