"""Random-walk Metropolis along one direction at a time, each with a step of its own."""

from ..jit import kernel
from ..stream import Stream, normal
from ..walkers import Geometry, Walkers


@kernel
def along_axis(shape: Geometry, walkers: Walkers, stream: Stream, step: float, turn: int) -> None:
    """It needs no knowledge of the target, and suits hierarchies, whose scales vary."""
    for i in range(len(walkers.points)):
        point, proposed = walkers.points[i], walkers.proposed[i]
        for axis in range(len(point)):
            proposed[axis] = point[axis]
        proposed[turn] += step * shape.scales[turn] * normal(stream)


@kernel
def along_factor(shape: Geometry, walkers: Walkers, stream: Stream, step: float, turn: int) -> None:
    """Along directions in which the target has no correlation."""
    direction = shape.factor[turn]
    for i in range(len(walkers.points)):
        point, proposed, length = walkers.points[i], walkers.proposed[i], step * normal(stream)
        for axis in range(len(point)):
            proposed[axis] = point[axis] + length * direction[axis]
