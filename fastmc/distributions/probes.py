"""Points at which to probe along an axis."""

import math

import numpy as np

from ..kernels.jit import Floats
from .domain import WIDTHS

#: Probes go this many widths from the centre, and this close to an edge: any closer, and the
#: rounding in a user's formula would show.
FARTHEST, CLOSEST = 1e6, 1e-12


def inner_limits(low: float, high: float, centre: float, width: float) -> tuple[float, float]:
    """Returns the part of (low, high) in which to probe."""

    def margin(edge: float) -> float:
        return min(CLOSEST * max(width, abs(edge)), (high - low) / 4) if math.isfinite(edge) else 0

    reach = FARTHEST * width
    return (
        low + margin(low) if math.isfinite(low) else min(centre, high) - reach,
        high - margin(high) if math.isfinite(high) else max(centre, low) + reach,
    )


def ladder(low: float, high: float, centre: float, width: float, steps: int) -> Floats:
    """Returns points in (low, high): even near the centre, spreading out, crowding to the edges."""
    first, last = inner_limits(low, high, centre, width)
    outward, inward = np.geomspace(1e-3, FARTHEST, steps), np.geomspace(CLOSEST, 1, steps // 2)
    reach = WIDTHS * width
    near = np.linspace(max(first, centre - reach), min(last, centre + reach), steps)
    parts = [near, centre - width * outward, centre + width * outward]
    points = np.concatenate([*parts, low + width * inward, high - width * inward, [first, last]])
    return points[(first <= points) & (points <= last)]
