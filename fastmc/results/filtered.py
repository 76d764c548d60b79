"""What a particle filter has found."""

import dataclasses
from typing import Any

import numpy as np

from ..engine.streams import Seed
from ..kernels.jit import Floats
from . import plotting


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Filtered:
    """What `particle_filter` returns.

    Attributes
    ----------
    log_likelihood
        The log of an unbiased estimate of the density of all observations.
    mean, var
        Of the state at each time, given the observations up to then: of shape (times,), or
        (times, d) for a vector.
    ess
        The effective number of the `n` particles at each time, before any resampling.
    converged
        False if that fell to a handful. A `ConvergenceWarning` said when.
    seed
        Pass it as `rng` to repeat the run.
    """

    log_likelihood: float
    mean: Floats
    var: Floats
    ess: Floats
    n: int
    converged: bool
    seed: Seed

    def plot(self, ax: Any = None) -> Any:
        """Draws each entry of the state over time, within two sds. Returns the axes."""
        ax, times = plotting.axes(ax), np.arange(len(self.ess))
        means, spreads = (a.reshape(len(times), -1).T for a in (self.mean, 2 * np.sqrt(self.var)))
        for i, (mean, spread) in enumerate(zip(means, spreads, strict=True)):
            (line,) = ax.plot(times, mean, label=f"state[{i}]", linewidth=1.3)
            plotting.shade(ax, line, mean - spread, mean + spread)
        ax.set(xlabel="time", ylabel="filtered mean ± 2 sd", xmargin=0)
        if 1 < len(means) <= plotting.COLOURS:
            plotting.legend(ax)
        return ax

    def __repr__(self) -> str:
        return (
            f"Filtered(log_likelihood={self.log_likelihood:.6g}, times={len(self.ess)}, "
            f"n={self.n}, least ess={self.ess.min():.0f}, converged={self.converged})"
        )
