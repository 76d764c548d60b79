"""How a mean and its error bar settle as the draws come in."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine import arguments
from ..engine.notices import ConvergenceWarning, warn
from ..kernels.jit import Floats, Integers
from . import plotting
from .brief import brief
from .welford import Welford
lazy from .samples import Samples

POINTS = 200

Z_95 = 1.959963984540054


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """The `mean` and its `stderr` after each of the log-spaced numbers of draws `n`."""

    n: Integers
    mean: Floats
    stderr: Floats

    def plot(self, ax: Any = None, *, label: str | None = None) -> Any:
        """Draws the running mean in its 95% band, and returns the Matplotlib axes."""
        ax = plotting.axes(ax)
        means, errors = (a.reshape(len(self.n), -1).T for a in (self.mean, self.stderr))
        for i, (mean, error) in enumerate(zip(means, errors, strict=True)):
            name = label if len(means) == 1 else f"{label or 'result'} [{i}]"
            (line,) = ax.plot(self.n, mean, label=name, linewidth=1.3)
            plotting.shade(ax, line, mean - Z_95 * error, mean + Z_95 * error)
        ax.set(xscale="log", xlabel="draws", ylabel="estimate, with its 95% band")
        if (label or len(means) > 1) and len(means) <= plotting.COLOURS:
            plotting.legend(ax)
        return ax

    def __repr__(self) -> str:
        if not len(self.n):
            return "Trace(0 checkpoints)"
        last = f"n={self.n[-1]}, mean={brief(self.mean[-1])}, stderr={brief(self.stderr[-1])}"
        return f"Trace({len(self.n)} checkpoints, ending at {last})"


def checkpoints(n: int, points: int = POINTS) -> Integers:
    """Returns up to `points` log-spaced counts, from the first that has an error bar to `n`."""
    spaced = np.geomspace(n, min(2, n), min(points, 100 * n))
    return np.unique(np.round(spaced).astype(np.int64))


def trace(x: ArrayLike, points: int = POINTS, *, backend: str = "auto") -> Trace:
    """Returns the trace of independent draws that were made elsewhere.

    Parameters
    ----------
    x
        Rows are draws; further axes are separate quantities. For `Samples`, the errors are scaled
        to end at their `mcse()`.
    points
        The most checkpoints to keep.
    backend
        "python" runs the plain-Python twin.

    Examples
    --------
    >>> fm.trace([1.0, 3.0, 5.0, 7.0]).mean
    array([2., 3., 4.])
    """
    samples = x if isinstance(x, Samples) else None
    x = arguments.real_array("x", x)
    if x.ndim == 0 or len(x) == 0:
        raise ValueError(f"x must be an array of at least one draw, not of shape {x.shape}")
    if isinstance(x, np.ma.MaskedArray) and x.ndim == 1 and x.count():
        x = x.compressed()
    counts = checkpoints(len(x), arguments.count("points", points))
    running = Welford._running(x, counts, backend)
    stderr = running.stderr
    if samples is not None:
        if doubt := samples.doubt():
            warn(f"not converged: {doubt}", ConvergenceWarning)
        with np.errstate(all="ignore"):
            stderr = stderr * np.where(stderr[-1] > 0, samples.mcse() / stderr[-1], 1)
    return Trace(counts, running.mean, stderr)
