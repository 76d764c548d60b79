"""Differential evolution on an archive of earlier points (ter Braak and Vrugt 2008).

Their differences have the shape of each mode, and a whole one leads from one mode to another.
"""

from ..jit import kernel
from ..stream import Stream, uniform
from ..walkers import Geometry, Walkers


@kernel
def by_difference(
    shape: Geometry, walkers: Walkers, stream: Stream, step: float, turn: int
) -> None:
    size = len(shape.archive)
    for i in range(len(walkers.points)):
        point, proposed = walkers.points[i], walkers.proposed[i]
        first = shape.archive[int(uniform(stream) * size)]
        second = shape.archive[int(uniform(stream) * size)]
        for axis in range(len(point)):
            proposed[axis] = point[axis] + step * (first[axis] - second[axis])
