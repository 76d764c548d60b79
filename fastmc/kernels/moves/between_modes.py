"""Independent proposals from an even mixture of Student's t, with one for each mode.

They keep each mode at its due weight, however little of the mass it has for the time being.
"""

import math

import numpy as np

from ..jit import Floats, inline, kernel
from ..stream import Stream, gamma, normal, uniform
from ..walkers import Geometry, Modes, Walkers, add_product, squared_length

_FREEDOM = 10.0


@inline
def _log_density(modes: Modes, point: Floats, z: Floats) -> float:
    total = -math.inf
    for mode in range(len(modes.centres)):
        z[:] = 0.0
        add_product(z, 1.0, point, modes.inverses[mode])
        add_product(z, -1.0, modes.centres[mode], modes.inverses[mode])
        fall = 0.5 * (_FREEDOM + len(z)) * np.log(_FREEDOM + squared_length(z))
        total = np.logaddexp(total, -modes.log_volumes[mode] - fall)
    return total


@kernel
def to_any_mode(shape: Geometry, walkers: Walkers, stream: Stream, step: float, turn: int) -> None:
    modes, z = shape.modes, walkers.scratch
    for i in range(len(walkers.points)):
        mode, proposed = int(uniform(stream) * len(modes.centres)), walkers.proposed[i]
        spread = math.sqrt(0.5 * _FREEDOM / gamma(stream, 0.5 * _FREEDOM))
        for axis in range(len(z)):
            proposed[axis], z[axis] = modes.centres[mode, axis], normal(stream)
        add_product(proposed, spread, z, modes.factors[mode])
        back = _log_density(modes, walkers.points[i], z)
        walkers.log_ratios[i] = back - _log_density(modes, proposed, z)
