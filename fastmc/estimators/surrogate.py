"""Fits a tensor train to the terms, as a control variate whose mean is known exactly.

Many functions are close to a product of small matrices, each of which depends on one axis. One
sweep of cross interpolation (Oseledets and Tyrtyshnikov 2010) finds those from lines through the
unit cube. The estimate averages what the fit leaves, and so is unbiased however poor that is
(Dolgov et al. 2020).
"""

import dataclasses
import math
from collections.abc import Callable

import numpy as np
lazy from scipy.linalg import lapack

from ..engine import backends
from ..engine.pipeline import new_block
from ..engine.workers import CHUNK_DRAWS
from ..kernels.block import BLOCK
from ..kernels.jit import Floats
from ..kernels.machine import aligned_empty
from ..kernels.surrogate import RANK, TERMS, Train, fill_baseline
from .piecewise import POWER_MEANS, TO_MEAN, TO_POWERS, Cells, NoFit, resolved

#: Lines go through so many points on the axes that are still to be fitted.
_ANCHORS = RANK + 4

#: A fit is given up if its matrices are too small to hold all but this share of the terms.
_LOST = 1e-3

#: What is negligible on the anchors' lines may be so many times larger on others.
_CAUTION = 1000

#: So many draws' share of a cell may hold an error that none of them shows.
_UNSEEN_DRAWS = 4
_ROUNDING = 4e-15

type TermsAt = Callable[[Floats], Floats]


@dataclasses.dataclass(frozen=True)
class Surrogate:
    train: Train
    widths: Floats  #: of the cells of all axes
    errors: Floats  #: of the fit in them, beside `size`
    size: float  #: the terms' mean magnitude

    def error(self, points: Floats, terms: Floats, backend: str) -> float:
        """The standard error that it leaves in the mean of whole blocks of independent terms."""
        block, left = new_block(len(points), 0), terms.copy()
        for start in range(0, len(terms), BLOCK):
            block.x[:, :BLOCK] = points[:, start : start + BLOCK]
            backends.runner(fill_baseline, backend)(self.train, block, BLOCK)
            left[start : start + BLOCK] -= block.baseline[:BLOCK]
        return float(np.std(left / self.size)) * self.size / math.sqrt(len(terms))

    def unseen(self, n: int) -> float:
        """How far the mean of `n` draws may be off, for what few of them reach."""
        return (
            float(self.errors @ np.minimum(self.widths, _UNSEEN_DRAWS / n)) + _ROUNDING
        ) * self.size


@np.errstate(all="ignore")
def fit(
    terms_at: TermsAt, points: Floats, terms: Floats, stderr: float, budget: int
) -> tuple[Surrogate | None, int]:
    """From a pilot's points and terms, one that should leave a chunk of draws with this error.

    It also returns how many of the `budget` of further terms it asked for.
    """
    # An event's parts could each be exact in a fit, which would hide that others were missed.
    if len(np.unique(terms)) <= _ANCHORS:
        return None, 0
    reached = np.cumsum(abs(terms))
    anchors = points[:, reached.searchsorted((np.arange(_ANCHORS) + 0.5) / _ANCHORS * reached[-1])]
    size = float(reached[-1]) / len(terms)
    aim = stderr / size / math.sqrt(len(points))
    spread = float(np.linalg.norm(terms / size)) / math.sqrt(len(terms) * CHUNK_DRAWS)
    sweep = _Sweep(terms_at, anchors, size, budget)
    try:
        axes = [sweep.next_axis(aim, max(aim / spread / _CAUTION, _ROUNDING)) for _ in points]
    except NoFit:
        return None, sweep.spent
    widths, errors = np.hstack([(cells.widths, cells.errors) for cells in axes])
    return Surrogate(_train(axes), widths, errors, size), sweep.spent


class _Sweep:
    """The axes so far have orthonormal functions, whose values at the pivots are the basis."""

    def __init__(self, terms_at: TermsAt, anchors: Floats, size: float, budget: int) -> None:
        self._terms_at, self._anchors, self._size, self._budget = terms_at, anchors, size, budget
        self._pivots, self._basis = np.empty((0, 1)), np.ones((1, 1))
        self._to_basis, self.spent = self._basis / size, 0

    def next_axis(self, aim: float, negligible: float) -> Cells:
        """Its values are the axis's matrices. A function of `negligible` size is left out."""
        cells = resolved(self._on_lines, aim)
        if len(self._pivots) + 1 == len(self._anchors):
            return cells._replace(values=cells.values * self._size)
        roots = np.sqrt(cells.widths[:, None] * TO_MEAN)[..., None, None]
        lines = (roots * cells.values).reshape(-1, _ANCHORS)
        lengths = np.maximum(np.sqrt(np.einsum("ij,ij->j", lines, lines)), 1e-100)
        functions, sizes, _ = np.linalg.svd(lines / lengths, full_matrices=False)
        if not sizes[RANK] < _LOST * sizes[0]:
            raise NoFit
        functions, sizes = functions.reshape(cells.values.shape), sizes / sizes[0]
        kept = functions[..., : max(np.count_nonzero(sizes[:RANK] > negligible), 1)]
        self._move_pivots(cells.nodes.ravel(), kept, roots.ravel())
        errors = cells.errors + _unchecked(functions, sizes, cells.widths)
        return cells._replace(values=kept / roots, errors=errors)

    def _on_lines(self, nodes: Floats) -> Floats:
        """Along the next axis, from each pivot to each anchor, in terms of the basis."""
        (axis, rank), axes = self._pivots.shape, len(self._anchors)
        shape = *nodes.shape, rank, _ANCHORS if axis + 1 < axes else 1
        if self.spent + math.prod(shape) > self._budget * (axis + 1) / axes:
            raise NoFit
        self.spent += math.prod(shape)
        points = np.empty((axes, *shape))
        points[:axis] = self._pivots[:, None, None, :, None]
        points[axis] = nodes[..., None, None]
        points[axis + 1 :] = self._anchors[axis + 1 :, None, None, None, : shape[-1]]
        try:
            values = self._to_basis @ self._terms_at(points.reshape(axes, -1)).reshape(shape)
        except Exception:  # at an edge, where no other method would have asked
            raise NoFit from None
        if not abs(values).max() < 1e100:
            raise NoFit
        return values

    def _move_pivots(self, nodes: Floats, weighted: Floats, roots: Floats) -> None:
        """By pivoted QR, to points that tell the new functions apart and do not lack mass."""
        lengths = np.sqrt(np.einsum("ij,ij->i", self._basis, self._basis))
        candidates = (self._basis / lengths[:, None] @ weighted).reshape(-1, weighted.shape[-1])
        picked = lapack.dgeqp3(candidates.T)[1][: candidates.shape[1]] - 1
        node, pivot = np.divmod(picked, len(lengths))
        self._pivots = np.vstack([self._pivots[:, pivot], nodes[node]])
        self._basis = candidates[picked] * (lengths[pivot] / roots[node])[:, None]
        self._to_basis = np.linalg.inv(self._basis) / self._size


def _unchecked(functions: Floats, sizes: Floats, widths: Floats) -> Floats:
    """In each cell, the size of the functions that lie mostly where no draw may test them."""
    shares = np.einsum("cnaf,cnaf->cf", functions, functions)
    is_hidden = (widths < _UNSEEN_DRAWS / CHUNK_DRAWS) @ shares > 0.5
    return np.sqrt(shares @ (sizes * is_hidden) ** 2 / widths)


def _train(axes: list[Cells]) -> Train:
    ranks = np.array([cells.values.shape[2] for cells in axes])
    roots = np.cumsum([0, *(len(cells.splits) for cells in axes)])
    starts = np.cumsum([0, *ranks * [len(cells.widths) for cells in axes]])
    coefficients, splits, mean = aligned_empty((starts[-1], TERMS, RANK)), [], np.ones(1)
    coefficients[:] = 0.0
    for axis, (own, widths, _, matrices, _) in enumerate(axes):
        rank, columns = matrices.shape[2:]
        terms = TO_POWERS @ matrices.swapaxes(1, 2)
        coefficients[starts[axis] : starts[axis + 1], :, :columns] = terms.reshape(
            -1, TERMS, columns
        )
        mean = mean @ (widths @ (POWER_MEANS @ terms).swapaxes(0, 1))
        splits.append(np.where(own < 0, own - roots[axis], starts[axis] + rank * own))
    return Train(ranks, roots[:-1], np.vstack(splits).ravel(), coefficients, float(mean[0]))
