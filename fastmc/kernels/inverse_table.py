"""Draws from a table of panels, through polynomials that stand in for its quantile function.

The nearer tail's mass picks a cell by its exponent and its leading bits, so cells narrow toward
both ends. Beyond the last cell, and in one that no polynomial fits, the panels are solved instead.
"""

import math

from .block import BLOCK
from .form import TABLE
from .generator import Words, fill_uniform
from .jit import Floats, kernel
from .machine import as_bits, as_float, muladd, unsigned
from .numba_internals import stack_array
from .panels import quantile

#: On each side there are so many halvings of the tail, so many cells in each, and one cell of NaN.
HALVINGS, SPLIT_BITS, TERMS = 10, 5, 6
SIDE = (HALVINGS << SPLIT_BITS) + 1

#: A row is a form, then the cells' coefficients from the middle outward, then the panels.
PANELS = TABLE + 2 * SIDE * TERMS

_SHIFT = 52 - SPLIT_BITS
_HALF, _ONE = 0x3FE << 52, 0x3FF << 52


@kernel
def invert_tabulated(row: Floats, out: Floats) -> None:
    uniform, failures = stack_array(BLOCK)[: len(out)], 0
    for i in range(len(out)):
        uniform[i] = out[i]
    for i in range(len(out)):
        depth = max(_HALF - 1 - as_bits(min(uniform[i], 1.0 - uniform[i])), 0)
        cell = min(depth >> _SHIFT, SIDE - 1) + (SIDE if uniform[i] > 0.5 else 0)
        along, x = as_float(_ONE + ((depth & ((1 << _SHIFT) - 1)) << SPLIT_BITS)) - 1.5, 0.0
        for k in range(TERMS):
            x = muladd(x, along, row[unsigned(TABLE + cell * TERMS + k)])
        out[i], failures = x, failures + math.isnan(x)
    for i in range(len(out) if failures else 0):
        if math.isnan(out[i]):
            out[i] = quantile(row[PANELS:], min(uniform[i], 1.0 - uniform[i]), uniform[i] > 0.5)


@kernel
def draw_tabulated(lanes: Words, row: Floats, out: Floats) -> None:
    fill_uniform(lanes, out)
    invert_tabulated(row, out)
