"""A value with its error bar."""

import dataclasses
import math
import sys
from typing import Any

import numpy as np
lazy from scipy import special

from ..engine import arguments
from ..engine.streams import Seed
from .grid_plots import plot_grid
from .traces import Trace

_ROUNDING = 8 * np.finfo(float).eps


def _formats(value: float, error: float) -> tuple[str, str]:
    """Returns formats that give an error two digits, and a value the same last place."""
    if not (0 < error < math.inf and math.isfinite(value)):
        return ".15g", ".2g"
    place = int(f"{error:.1e}".partition("e")[2]) - 1
    lead = math.floor(math.log10(max(abs(value), error)))
    if -5 < lead < 9 and lead - place < 12:
        return (f".{max(0, -place)}f",) * 2
    if -5 < lead < 9:
        return f".{min(-place, 15 - lead)}f", ".1e"
    return f".{min(max(lead - place, 1), 15)}e", ".1e"


def to_error(value: float, error: float) -> str:
    """Writes a value to the digits that its error allows."""
    return format(value, _formats(value, error)[0])


def with_error(value: float, error: float) -> str:
    """Writes `9.0012 ± 0.0025`."""
    return f"{to_error(value, error)} ± {error:{_formats(value, error)[1]}}"


@dataclasses.dataclass(frozen=True, repr=False)
class Estimate:
    """What `integrate`, `expect` and `simulate` return.

    Where the function returns a tuple, `value`, `stderr`, `converged`, `ess` and `pareto_k` are
    arrays with an entry for each of its results. With `over`, an axis for each name comes first.

    Attributes
    ----------
    value, stderr
        The estimate and its standard error.
    n
        The number of draws, with those of any pilot.
    converged
        False where the error bar cannot be trusted. A `ConvergenceWarning` said why.
    method, backend
        How the draws were made, and what ran the function.
    seed
        Pass it as `rng` to repeat the run.
    trace
        With `trace=True`, the estimate as the draws came in.
    ess, pareto_k
        With a proposal, the effective number of the terms abs(f p / q), and the Pareto shape of
        their tail. From 0.5 on, a tail has no variance. For stored draws, `ess` is the
        number of independent ones that they are worth.
    over
        The values of the parameters along those axes.
    """

    value: Any
    stderr: Any
    n: int
    converged: Any
    method: str
    backend: str
    seed: Seed | None
    trace: Trace | None = dataclasses.field(default=None, compare=False)
    ess: Any = None
    pareto_k: Any = None
    over: dict[str, np.ndarray] | None = dataclasses.field(default=None, compare=False)
    #: If the function only gave 0 and 1, the value that all hits would give; otherwise 0.
    _all_hits: Any = 0.0
    #: The number of independent draws that the estimate is worth, if that is not `n`.
    _worth: Any = None
    #: The error bar's degrees of freedom, if they are not one less than that.
    _freedom: float | None = None
    #: What `resume` needs.
    _state: Any = dataclasses.field(default=None, compare=False)

    def interval(self, mass: float = 0.95) -> tuple[Any, Any]:
        """Returns `(low, high)`, which hold the true value in about `mass` of all runs.

        This is Student's interval or, for a function that gave only 0 and 1, that of Clopper and
        Pearson, which has a width even with no hits or no misses.
        """
        tail = (1 - arguments.mass(mass)) / 2
        n = self.n if self._worth is None else self._worth
        freedom = np.maximum(n - 1 if self._freedom is None else self._freedom, 1)
        half = -special.stdtrit(freedom, tail) * self.stderr + _ROUNDING * abs(self.value)
        counted = np.not_equal(self._all_hits, 0)
        hits = np.where(counted, self.value, 0) / np.where(counted, self._all_hits, 1) * n
        hits = np.clip(np.round(hits, 6), 0, n)
        fewest = np.where(hits > 0, special.betaincinv(hits, n - hits + 1, tail), 0.0)
        most = np.where(hits < n, special.betainccinv(hits + 1, n - hits, tail), 1.0)
        low = np.where(counted, fewest * self._all_hits, self.value - half)
        high = np.where(counted, most * self._all_hits, self.value + half)
        return (low, high) if low.ndim else (float(low), float(high))

    def plot(self, ax: Any = None) -> Any:
        """For a run with `over`: lines in their 95% bands, or a heat map. Returns the axes."""
        if self.over is None:
            raise ValueError("only an estimate made with over= has a plot; see trace=True")
        return plot_grid(ax, self.over, self.value, self.interval(), "estimate")

    def __float__(self) -> float:
        if np.ndim(self.value):
            raise TypeError(f"this estimate has {np.size(self.value)} values; take one from .value")
        return self.value

    def __format__(self, spec: str) -> str:
        if not spec:
            return repr(self)
        return self._joined(lambda value, error: f"{value:{spec}} ± {error:{spec}}")

    def __repr__(self) -> str:
        return self._joined(with_error)

    def _joined(self, write: Any) -> str:
        values, errors = np.ravel(self.value), np.ravel(self.stderr)
        return np.array2string(
            np.arange(len(values)).reshape(np.shape(self.value)),
            max_line_width=100 if self.over else sys.maxsize,
            threshold=24 if self.over else sys.maxsize,
            separator=", ",
            formatter={"int": lambda i: write(values[i], errors[i])},
            legacy=False,
        )
