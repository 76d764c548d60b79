"""Quadrature rules for many smooth densities at once, each in a row of its own."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.polynomial import legendre

from ..kernels.jit import Floats, Integers

#: (rows, x) -> the log density of those rows at x, which has several points for each.
type RowDensity = Callable[[Integers, Floats], Floats]

_ALONG = np.linspace(0, 1, 17)
_STENCIL = np.arange(-2, 3)
_SLOPE, _CURVATURE = np.array([1, -8, 0, 8, -1]) / 12, np.array([-1, 16, -30, 16, -1]) / 12

#: How far below its top a log density is followed, and what counts as its core.
_DEPTH, _CORE = 32.0, 2.0

#: A rule is fine enough when its last Legendre terms are this small. Its error is about the square.
_LAST_TERMS = 1e-4

#: Up to so many counts are added one by one.
MOST_LISTED = 1024

#: More are divided into even cells and cells that grow from each end, with so many nodes in each.
_EVEN_CELLS, _GROWING_CELLS, _CELL_NODES = 32, 32, 8


def summit(
    log_f: RowDensity, start: Floats, enough: float = 1e-5, step: float = 0.01
) -> tuple[Floats, Floats, Floats]:
    """Newton's method, for functions that are smooth on a scale of 1.

    Returns each row's highest point, the value there and the curvature. It stops after a step
    below `enough`, which leaves an error of about the square of that.
    """
    x, top, bend = start.copy(), np.empty(len(start)), np.empty(len(start))
    rows = np.arange(len(start))
    for _ in range(60):
        values = log_f(rows, x[rows, None] + step * _STENCIL)
        changes = values - values[:, 2:3]
        slope, bend[rows] = changes @ _SLOPE / step, -(changes @ _CURVATURE) / step**2
        move = np.where(bend[rows] > abs(slope), slope / bend[rows], np.sign(slope))
        x[rows], top[rows] = x[rows] + move, values[:, 2] + slope * move / 2
        rows = rows[abs(move) > enough]
        if not rows.size:
            break
    return x, top, bend


def _window(
    log_f: RowDensity, start: Floats, limits: Floats, depth: float
) -> tuple[Floats, Floats]:
    """Widens and narrows ranges until they just hold what is within `depth` of the top."""
    (low, high), (floor, ceiling) = np.clip(start, *limits), limits
    rows, top = np.arange(len(low)), np.full(len(low), -np.inf)
    for _ in range(100):
        span = high[rows] - low[rows]
        x = low[rows, None] + span[:, None] * _ALONG
        logs = log_f(rows, x)
        highest = logs.max(axis=1)
        top[rows] = np.maximum(top[rows], highest)
        kept = logs >= np.minimum(top[rows] - depth, highest)[:, None]
        first, last = kept.argmax(axis=1), len(_ALONG) - 1 - kept[:, ::-1].argmax(axis=1)
        left = (first == 0) & (low[rows] > floor[rows])
        right = (last == len(_ALONG) - 1) & (high[rows] < ceiling[rows])
        before, after = x[:, 0] + span * _ALONG[1] * np.array([first - 1, last + 1])
        low[rows] = np.maximum(before - 3 * span * left, floor[rows])
        high[rows] = np.minimum(after + 3 * span * right, ceiling[rows])
        is_coarse = (last - first < 4) & (span > 1e-13 * abs(before))
        rows = rows[left | right | is_coarse]
        if not rows.size:
            break
    return low, high


@functools.cache
def _legendre(count: int) -> tuple[Floats, Floats, Floats]:
    nodes, weights = legendre.leggauss(count)
    return nodes, weights, legendre.legvander(nodes, count - 1)[:, -4:] * np.sqrt(2 * count)


def stretched(
    log_f: RowDensity,
    start: Floats,
    limits: Floats,
    counts: tuple[int, ...],
    kinks: Sequence[float] = (),
) -> tuple[Floats, Floats, Floats]:
    """Gauss's rule through a sinh, which is dense in the core and reaches far into the tails.

    `start` and `limits` are the lower and the upper ends of each row's first guess and support.
    A single row may have `kinks`, between which it gets a rule each.
    Returns the nodes and the logs of their masses, with the first of the `counts` that is enough,
    and how rough each row still is.
    """
    whole = np.array(_window(log_f, start, limits, _DEPTH))
    low, high = _window(log_f, whole, whole, _CORE)
    centre, scale = (low + high)[:, None] / 2, (high - low)[:, None] / 2
    inner = [[kink] for kink in sorted(kinks) if whole[0, 0] < kink < whole[1, 0]]
    edges = np.arcsinh((np.array([whole[0], *inner, whole[1]]).T - centre) / scale)[..., None]
    halves = np.diff(edges, axis=1) / 2
    for count in counts:
        nodes, weights, last_terms = _legendre(count)
        t = edges[:, :-1] + halves * (nodes + 1)
        x = centre + scale * np.sinh(t).reshape(len(t), -1)
        logs = np.log((weights * halves * np.cosh(t)).reshape(x.shape) * scale)
        logs += log_f(np.arange(len(x)), x)
        roughness = np.nan_to_num(abs(shares(logs).reshape(t.shape) @ last_terms).max(axis=(1, 2)))
        if roughness.max() <= _LAST_TERMS:
            break
    return x, logs, roughness


def shares(logs: Floats) -> Floats:
    """Of each row's mass."""
    weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def gauss(x: Floats, weights: Floats, count: int) -> tuple[Floats, Floats]:
    """For each row, the few nodes and weights that keep its first 2 count - 1 moments.

    Lanczos' recurrence gives the matrix whose eigenvalues they are (Golub and Welsch 1969).
    """
    total = weights.sum(axis=-1, keepdims=True)
    vector = np.sqrt(weights / np.maximum(total, 1e-300))
    centre = (vector * vector * x).sum(axis=-1, keepdims=True)
    basis = np.empty((*weights.shape[:-1], count, weights.shape[-1]))
    matrix = np.zeros((*weights.shape[:-1], count, count))
    for k in range(count):
        basis[..., k, :] = vector
        earlier, vector = basis[..., : k + 1, :], (x - centre) * vector
        matrix[..., k, k] = np.vecdot(vector, basis[..., k, :])
        size = np.sqrt(np.vecdot(vector, vector))
        for _ in range(2):  # once leaves rounding that grows
            vector = (
                vector
                - (np.vecdot(earlier, vector[..., None, :])[..., None, :] @ earlier)[..., 0, :]
            )
        if k + 1 < count:
            norm = np.sqrt(np.vecdot(vector, vector))
            matrix[..., k + 1, k] = norm = np.where(norm > 1e-12 * size, norm, 0)
            vector = vector / np.where(norm > 0, norm, np.inf)[..., None]
    nodes, vectors = np.linalg.eigh(matrix)
    return centre + nodes, total * vectors[..., 0, :] ** 2


def over_counts(sizes: Floats) -> tuple[Floats, Floats]:
    """Nodes among 0 ... size - 1 and weights, along a new first axis, for sums of smooth terms.

    Toward either end the terms may follow a power.
    """
    column = (-1, *[1] * sizes.ndim)
    if (sizes <= MOST_LISTED).all():
        counts = np.arange(sizes.max()).reshape(column)
        return counts + np.zeros(sizes.shape), np.where(counts < sizes, 1.0, 0.0)
    sizes = np.where(sizes < 2**53, sizes, 0)
    even = sizes * np.linspace(0, 1, _EVEN_CELLS + 1).reshape(column)
    growing = (sizes / 4) ** np.linspace(0, 1, _GROWING_CELLS + 1)[1:].reshape(column)
    edges = np.sort(np.rint(np.concatenate([even, growing, sizes - growing])), axis=0)
    widths, which = np.unique(np.diff(edges, axis=0), return_inverse=True)
    which = which.reshape(-1, *sizes.shape)
    nodes, weights = (table.T[:, which] for table in _cell_rules(widths[:, None]))
    return (edges[:-1] + nodes).reshape(-1, *sizes.shape), weights.reshape(-1, *sizes.shape)


def _cell_rules(widths: Floats) -> tuple[Floats, Floats]:
    """For a column of widths, whole nodes and the weights that add up polynomials exactly."""
    order, size = np.arange(_CELL_NODES), np.maximum(widths, _CELL_NODES)
    # Lobatto's places, but no two the same in a narrow cell.
    along = (1 - np.cos(np.pi * order / (_CELL_NODES - 1))) / 2
    nodes = order + np.rint((size - _CELL_NODES) * along)
    # Gram's polynomials, of which all but the first add up to zero over a cell.
    t = (2 * nodes + 1) / size - 1
    gram = [np.ones(t.shape), t]
    for k in range(1, _CELL_NODES - 1):
        gram.append(t * gram[k] - k**2 / (4 * k**2 - 1) * (1 - (k / size) ** 2) * gram[k - 1])
    weights = size * np.linalg.inv(np.stack(gram, axis=1))[..., 0]
    return nodes, np.where(widths > _CELL_NODES, weights, order < widths)
