"""Crank-Nicolson steps that keep a fitted Student's t (Grumitt, Karamanis and Seljak 2024).

The nearer the target is to that, the longer the steps can be, in any dimension. With a step of 1
the proposal is all but an independent draw.
"""

import math

import numpy as np

from ..jit import kernel
from ..stream import Stream, gamma, normal
from ..walkers import Geometry, Walkers, add_product, squared_length


@kernel
def toward_fit(shape: Geometry, walkers: Walkers, stream: Stream, step: float, turn: int) -> None:
    axes, kept = len(shape.centre), math.sqrt(1.0 - step * step)
    z, half = walkers.scratch, 0.5 * (shape.freedom + axes)
    for i in range(len(walkers.points)):
        point, proposed = walkers.points[i], walkers.proposed[i]
        for axis in range(axes):
            proposed[axis], z[axis] = point[axis] - shape.centre[axis], 0.0
        add_product(z, 1.0, proposed, shape.inverse)
        before = shape.freedom + squared_length(z)
        spread = step * math.sqrt(0.5 * before / gamma(stream, half))
        for axis in range(axes):
            proposed[axis], z[axis] = shape.centre[axis], kept * z[axis] + spread * normal(stream)
        add_product(proposed, 1.0, z, shape.factor)
        walkers.log_ratios[i] = half * np.log((shape.freedom + squared_length(z)) / before)
