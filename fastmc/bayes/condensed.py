"""Replaces a sum over millions of groups by one over a few hundred nodes, to rounding.

Each hierarchy's marginal likelihood is made of sums of w φ(z), where φ depends on the
hyperparameters and is smooth for z > 0. Between two powers of two, φ is as good as its Chebyshev
interpolant, so one pass over the groups gives weights for its nodes that serve for every φ.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from ..engine import backends
from ..kernels import condensing
from ..kernels.jit import Floats

#: So many Chebyshev nodes fit such a function between z and 2z to rounding.
_NODES = chebyshev.chebpts1(20)
_CELLS = 2**condensing.CELL_BITS

_EXPONENT_BIAS = 1023  # the kernel finds a cell from the bits of a float

_FEW = 128  # groups are their own nodes
_SLAB = 2**15  # values that are held at once


@functools.cache
def _to_weights() -> Floats:
    """Row (cell, k) has the kth Taylor coefficient there of each node's Lagrange polynomial."""
    lagrange = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
    middles = (2 * np.arange(_CELLS) + 1) / _CELLS - 1
    terms = [
        chebyshev.chebval(middles, chebyshev.chebder(lagrange, k, 1 / _CELLS)) / math.factorial(k)
        for k in range(condensing.POWERS)
    ]
    return np.transpose(terms, (2, 0, 1)).reshape(-1, len(_NODES))


class Condensed(NamedTuple):
    z: Floats
    weights: Floats  #: a column for each sum
    backend: str

    @classmethod
    def of(cls, z: Floats, *weights: Floats, backend: str) -> Condensed:
        """Leaves out the groups whose z is zero. Without `weights`, each has the weight 1."""
        highest = z.max(initial=0)
        if len(z) <= _FEW or not highest:
            return cls(z[z > 0], np.column_stack(weights or [np.ones(len(z))])[z > 0], backend)
        lowest = z.min() or min(1.0, highest)  # only counts can be zero
        exponents = np.arange(math.frexp(lowest)[1] - 1, math.frexp(highest)[1])
        moments = np.zeros((len(weights) or 1, len(exponents) * _CELLS, condensing.POWERS))
        first = int(exponents[0] + _EXPONENT_BIAS) * _CELLS
        for column, sums in zip(weights or [np.empty(0)], moments, strict=True):
            backends.runner(condensing.add_moments, backend)(z, column, first, sums)
        at_nodes = moments.reshape(len(moments), len(exponents), -1) @ _to_weights()
        used = at_nodes.any(axis=(0, 2))
        nodes = np.ldexp((_NODES + 3) / 2, exponents[used, None]).ravel()
        return cls(nodes, at_nodes[:, used].reshape(len(moments), -1).T, backend)

    def log_ways(self, shapes: Floats) -> Floats:
        """The sum of log[Γ(a + z) / (Γ(a) z!)], for each a."""
        out, weights = np.empty(shapes.shape), np.ascontiguousarray(self.weights[:, 0])
        backends.runner(condensing.sum_log_ways, self.backend)(
            shapes.flatten(), self.z, weights, out.reshape(-1)
        )
        return out

    def sums(self, term: Callable[[Floats, Floats], Floats], at: Floats) -> Floats:
        """Each sum of `term(z, at)`, along the first axis."""
        slabs = np.array_split(at.reshape(-1, 1), 1 + at.size * len(self.z) // _SLAB)
        sums = np.concatenate([term(self.z, slab) @ self.weights for slab in slabs])
        return sums.T.reshape(-1, *at.shape)
