"""The evidence by bridge sampling (Meng and Wong 1996), between a posterior's draws and a fit.

It does not depend on the way from the prior. Under a vague prior that way has a jump, behind which
all particles lag alike, so that the evidence of tempering is too low with no sign of it.
"""

import math

import numpy as np
lazy from scipy.special import expit

from ..kernels.jit import Floats
from ..kernels.walkers import Geometry
from .density import Density

_ROUNDS, _TOLERANCE = 100, 1e-6


class _Mixture:
    """Of Student's t: one for the whole shape, and one for each mode."""

    def __init__(self, shape: Geometry) -> None:
        self._freedom, modes = shape.freedom, shape.modes
        self._parts = [
            (shape.centre, shape.factor, shape.inverse),
            *zip(modes.centres, modes.factors, modes.inverses, strict=True),
        ]

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        picks = rng.integers(len(self._parts), size=n)
        points = rng.standard_normal((n, len(self._parts[0][0])))
        points /= np.sqrt(rng.chisquare(self._freedom, (n, 1)) / self._freedom)
        for number, (centre, factor, _) in enumerate(self._parts):
            points[picks == number] = centre + points[picks == number] @ factor
        return points

    def logpdf(self, points: Floats) -> Floats:
        freedom, axes = self._freedom, points.shape[1]
        constant = math.lgamma((freedom + axes) / 2) - math.lgamma(freedom / 2)
        constant -= axes / 2 * math.log(freedom * math.pi) + math.log(len(self._parts))
        logs = []
        for centre, _, inverse in self._parts:
            distances = (((points - centre) @ inverse) ** 2).sum(axis=1)
            falloff = (freedom + axes) / 2 * np.log1p(distances / freedom)
            logs.append(np.linalg.slogdet(inverse)[1] - falloff)
        return constant + np.logaddexp.reduce(logs)


def log_evidence(
    density: Density, halves: list[tuple[Floats, Geometry]], worth: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Returns it with its error. Each half of the points comes with a shape not fitted to it."""
    ours, theirs = list[Floats](), list[Floats]()
    for points, shape in halves:
        fit = _Mixture(shape)
        for ratios, at in (ours, points), (theirs, fit.sample(len(points), rng)):
            ratios.append(density.logs(at).sum(axis=1) - fit.logpdf(at))
    held, proposed = np.concatenate(ours), np.concatenate(theirs)
    estimate = float(np.median(held))
    for _ in range(_ROUNDS):
        up, down = expit(proposed - estimate), expit(estimate - held)
        if not up.any():
            return estimate, math.inf
        step = math.log(up.mean() / down.mean())
        estimate += step
        if abs(step) < _TOLERANCE:
            break
    variance = up.var() / up.mean() ** 2 / len(up) + down.var() / down.mean() ** 2 / worth
    return estimate, math.sqrt(variance)
