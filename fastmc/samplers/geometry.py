"""Learns a target's shape from points, as a Student's t."""

import math

import numpy as np
lazy from scipy.special import fdtri

from ..kernels.jit import Floats
from ..kernels.walkers import Geometry, Modes

_FREEDOMS = np.array([1.5, 3.0, 6.0, 12.0, 25.0])
_ROUNDS = 3
_ARCHIVED, _POINTS_FOR_AN_AXIS = 2048, 50
_ONE_MODE = Modes(np.empty((0, 0)), np.empty((0, 0, 0)), np.empty((0, 0, 0)), np.empty(0))

#: Where points have not moved, a scale shrinks by this factor.
_LEAST_SCALE = 1e-3


def initial(centre: Floats, scales: Floats, dense: bool = True) -> Geometry:
    factor, inverse = (np.diag(s) if dense else s[None].copy() for s in (scales, 1 / scales))
    return Geometry(
        centre.copy(), scales, factor, inverse, _FREEDOMS[-1], centre[None].copy(), _ONE_MODE
    )


def fitted(old: Geometry, points: Floats, ess: float) -> tuple[Geometry, Floats]:
    """Also returns by how much each row of the factor has grown.

    It works in the coordinates that `old` whitens, and keeps those as far as the points show
    no correlation beyond their noise (Ledoit and Wolf 2004). So what earlier points taught is kept.
    """
    enough = _ARCHIVED + _POINTS_FOR_AN_AXIS * points.shape[1]
    points = points[:: math.ceil(len(points) / enough)]
    is_dense, origin = len(old.factor) > 1, np.median(points, axis=0)
    z = (points - origin) @ old.inverse if is_dense else (points - origin) * old.inverse
    freedom, weights = _FREEDOMS[-1], np.ones(len(z))
    for _ in range(_ROUNDS):  # of EM
        shares = weights / weights.sum()
        deviations = z - shares @ z
        growth = np.sqrt(shares @ deviations**2)
        growth = np.where(growth > 0, growth, _LEAST_SCALE)
        scores = deviations / growth
        if is_dense:
            root, inverse_root = _roots((scores.T * shares) @ scores, ess)
            scores = scores @ inverse_root
        distances = np.einsum("ij,ij->i", scores, scores)
        freedom = _freedom(distances, z.shape[1])
        weights = 1 / (freedom + distances)
    factor, inverse = old.factor * growth, old.inverse / growth
    if is_dense:
        factor, inverse = root @ (growth[:, None] * old.factor), inverse @ inverse_root
    scales = np.sqrt(np.einsum("ij,ij->j", factor, factor))
    archive = np.ascontiguousarray(points[-_ARCHIVED:])
    shape = Geometry(shares @ points, scales, factor, inverse, float(freedom), archive, _ONE_MODE)
    return shape, growth


def _roots(correlations: Floats, ess: float) -> tuple[Floats, Floats]:
    axes = len(correlations)
    np.fill_diagonal(correlations, 0.0)
    noise = axes * (axes - 1) / ess
    believed = 1 - np.clip(noise / max((correlations**2).sum(), 1e-300), 1e-3, 1)
    sizes, directions = np.linalg.eigh(np.eye(axes) + believed * correlations)
    return (directions * sizes**0.5) @ directions.T, (directions / sizes**0.5) @ directions.T


def _freedom(distances: Floats, axes: int) -> float:
    """The one whose log distances spread as these do. Those of a t are logs of Fisher's F."""
    low, high = np.quantile(distances, [0.5, 0.95])
    expected = fdtri(axes, _FREEDOMS, 0.95) / fdtri(axes, _FREEDOMS, 0.5)
    return _FREEDOMS[np.argmin(abs(np.log(expected * max(low, 1e-300) / max(high, 1e-300))))]
