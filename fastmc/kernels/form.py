"""How kernels see a distribution: the numbers that describe `loc + scale * standard`."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from .jit import Floats, inline


class Form(NamedTuple):
    """Each field is a float or, where parameters broadcast, an array."""

    loc: Any
    scale: Any
    low: Any  #: the limits of the support
    high: Any
    a: Any  #: the family's shapes
    b: Any
    c: Any
    step: Any  #: 1 for counts; with 0, their mass function is a smooth curve through them
    end: Any  #: for the beta, where the standard form is 1, to the last bit
    offset: Any  #: added to the log density, to make up for what a truncation cut off


#: Positions in a row of parameters. It starts with the form. Draws are kept between the inner
#: limits, so that rounding never puts one on a singular edge. Some families then have a table.
LOC, SCALE, LOW, HIGH, A, B, C, STEP, END, OFFSET, INNER_LOW, INNER_HIGH, TABLE = range(13)


def at(value: Any, i: Any) -> float:
    """Entry i of an array, or a number itself."""
    return value[i] if isinstance(value, np.ndarray) else value


@overload(at, strict=False, jit_options={"forceinline": True, "boundscheck": False})
def _compiled_at(value: Any, i: Any) -> Any:
    if isinstance(value, types.Array):
        return lambda value, i: np.float64(value[i])
    return lambda value, i: np.float64(value)


@inline
def element(f: Form, i: Any) -> Form:
    """Entry i of a form whose arrays all have one shape."""
    limits, shapes = (at(f.low, i), at(f.high, i)), (at(f.a, i), at(f.b, i), at(f.c, i))
    return Form(
        at(f.loc, i), at(f.scale, i), *limits, *shapes, f.step, at(f.end, i), at(f.offset, i)
    )


@inline
def form_of(row: Floats) -> Form:
    limits, shapes = (row[LOW], row[HIGH]), (row[A], row[B], row[C])
    return Form(row[LOC], row[SCALE], *limits, *shapes, row[STEP], row[END], row[OFFSET])


@inline
def standard(f: Form) -> Form:
    """The form without its shift, scale and limits."""
    return Form(0.0, 1.0, -np.inf, np.inf, f.a, f.b, f.c, f.step, 1.0, 0.0)
