"""Evaluates a tensor train (Oseledets 2011): a product of small matrices, one for each axis.

Their entries are piecewise polynomials on the unit interval. That is split into equal parts, and
any part may be split again.
"""

from typing import NamedTuple

import numpy as np

from .block import Block
from .exponential import exp
from .jit import Floats, Integers, inline, kernel
from .machine import lowest_bit, unsigned
from .numba_internals import stack_array
from .vectors import VECTOR, WORD, add_polynomials, sign_bits

#: The parts of a split, the terms of a polynomial, and the most rows or columns of a matrix.
PARTS, TERMS, RANK = 8, 8, VECTOR

_TILE = 128  # points whose running products stay in the cache
_PRODUCTS = _TILE * RANK


class Train(NamedTuple):
    ranks: Integers  #: the rows of each axis's matrix
    roots: Integers  #: each axis's first split
    #: For each part of each split: its first row of `coefficients`, or its own split inverted
    splits: Integers
    coefficients: Floats  #: (rows, TERMS, RANK): of powers of a variable from 0 to 1 in the part
    mean: float


@inline
def _descended(splits: Integers, found: int, u: float) -> tuple[int, float]:
    part = np.floor(u * PARTS)
    return splits[unsigned(~found * PARTS + np.int32(part))], u * PARTS - part


@inline
def _locate(train: Train, axis: int, u: Floats, firsts: Integers, along: Floats) -> None:
    """Each point's first row of coefficients, and its place in its cell."""
    root = ~train.roots[axis]
    for i in range(_TILE):
        firsts[i], along[i] = _descended(train.splits, root, u[i])
    for start in range(0, _TILE, WORD):
        deeper = sign_bits(firsts, start)
        while deeper:
            j = unsigned(start + lowest_bit(deeper))
            firsts[j], along[j] = _descended(train.splits, firsts[j], along[j])
            deeper = deeper & (deeper - 1) or sign_bits(firsts, start)


@kernel
def fill_baseline(train: Train, block: Block, count: int) -> None:
    """The train less its mean, at a block's points in the unit cube and with their weights."""
    before, after = stack_array(_PRODUCTS), stack_array(_PRODUCTS)
    firsts, along = stack_array(_TILE).view(np.int64), stack_array(_TILE)
    for start in range(0, count, _TILE):
        for i in range(_TILE):
            before[i * RANK] = 1.0
        for axis in range(len(train.ranks)):
            _locate(train, axis, block.x[axis][start:], firsts, along)
            for row in range(train.ranks[axis]):
                terms = train.coefficients[row:]
                for i in range(_TILE):
                    factor = before[unsigned(i * RANK + row)]
                    add_polynomials(
                        after,
                        i * RANK,
                        row > 0,
                        factor,
                        terms[unsigned(firsts[i])],
                        along[i],
                        TERMS,
                    )
            before, after = after, before
        for i in range(_TILE):
            block.baseline[unsigned(start + i)] = before[i * RANK]
    for i in range(count):
        block.baseline[i] = block.baseline[i] * exp(block.log_weight[i]) - train.mean
