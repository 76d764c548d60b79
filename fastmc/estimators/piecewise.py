"""Splits the unit interval until a polynomial on each cell fits several functions at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from ..engine.workers import CHUNK_DRAWS
from ..kernels.jit import Floats, Integers
from ..kernels.surrogate import PARTS, TERMS

_MOST_CELLS, _NARROWEST = 512, 2.0**-45
_SLOW_FALL = 10  # from one pair of terms to the next
_EDGE = 2.0**-53  # no draw comes nearer to 0 or 1

# The nodes include a cell's ends, so that no step can hide beside one.
_NODES = chebyshev.chebpts2(TERMS)
_TO_LAST_TERMS = np.linalg.inv(chebyshev.chebvander(_NODES, TERMS - 1))[-4:]

#: From the values at a cell's nodes to the coefficients of powers, and from either to the mean.
TO_POWERS = np.linalg.inv(polynomial.polyvander((_NODES + 1) / 2, TERMS - 1))
POWER_MEANS = 1 / np.arange(1, TERMS + 1)
TO_MEAN = POWER_MEANS @ TO_POWERS


class NoFit(Exception):
    """The function is too rough, too tangled or too dear."""


class Cells(NamedTuple):
    splits: Integers  #: as in a train, but with the numbers of cells
    widths: Floats
    nodes: Floats  #: (cells, TERMS)
    values: Floats  #: (cells, TERMS, entries, functions)
    errors: Floats  #: of the polynomials, beside the functions' mean magnitudes


def _errors(values: Floats) -> Floats:
    """The last two of Chebyshev's terms, and less where they fall fast, as at no step or kink."""
    terms = (_TO_LAST_TERMS @ values.reshape(len(values), TERMS, -1)).reshape(len(values), 2, -1)
    earlier, last = np.sqrt(np.einsum("cpt,cpt->pc", terms, terms) / values.shape[-1])
    return last * np.minimum(_SLOW_FALL * last / (earlier + 1e-300), 1) ** 2


def resolved(values_at: Callable[[Floats], Floats], aim: float) -> Cells:
    """Each function's value is a vector. No cell adds more than `aim` to a chunk's error."""
    lows, width, parts = np.zeros(1), 1.0, np.arange(PARTS)
    levels, masses, count = [], 0.0, 0
    while len(lows):
        width, count = width / PARTS, count + PARTS * len(lows)
        if count > _MOST_CELLS or width < _NARROWEST:
            raise NoFit
        lows = (lows[:, None] + width * parts).ravel()
        nodes = (lows[:, None] + width / 2 * (_NODES + 1)).clip(_EDGE, 1 - _EDGE)
        values = values_at(nodes)
        sizes = width * TO_MEAN @ np.sqrt(np.einsum("cnef,cnef->cnf", values, values))
        errors = _errors(values / np.maximum(masses + sizes.sum(axis=0), 1e-100))
        is_split = errors * min(width, (width / CHUNK_DRAWS) ** 0.5) > aim
        levels.append((is_split, np.full(len(lows), width), nodes, values, errors))
        lows, masses = lows[is_split], masses + sizes[~is_split].sum(axis=0)
    is_split, *columns = map(np.concatenate, zip(*levels, strict=True))
    splits = np.where(is_split, ~is_split.cumsum(), (~is_split).cumsum() - 1).reshape(-1, PARTS)
    return Cells(splits, *(column[~is_split] for column in columns))
