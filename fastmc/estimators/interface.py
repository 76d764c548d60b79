"""`integrate` and `expect`: each states its problem, and a method solves it."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..distributions.axes import Axes, axes_of
from ..distributions.flat import Flat
from ..engine import arguments, swept
from ..engine.streams import Rng
from ..results import Estimate, Samples
from . import infinite, stored
from .methods import METHODS, solve
from .problem import Problem, Settings

#: One of fastmc's or SciPy's distributions, or a list of independent ones.
type Distributions = Any

type Controls = Sequence[tuple[Callable[..., Any], float]]


def integrate(
    f: Callable[..., Any],
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    n: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    method: str = "auto",
    proposal: Distributions | None = None,
    controls: Controls | None = None,
    over: Mapping[str, ArrayLike] | None = None,
    trace: bool = False,
    resume: Estimate | None = None,
    args: Sequence[Any] = (),
    rng: Rng = None,
    workers: int | None = None,
    executor: Any = None,
    backend: str = "auto",
    progress: bool | None = None,
) -> Estimate:
    """Estimates the integral of `f` over a box.

    Parameters
    ----------
    f
        A function of one draw, `f(x, *args)`: a float in one dimension, else a 1-D array. It
        returns a number, a bool, or a tuple of them for several estimates from the same draws.
    lower, upper
        Numbers, or sequences with a limit for each axis. They may be infinite.
    n
        The most evaluations of `f` to spend, and for "plain" exactly that many; `1e7` is accepted.
        By default 2**20 or, with a tolerance, 10**9.
    rtol, atol
        Stop once half the 95% interval is within `max(atol, rtol * abs(value))`.
    method
        "plain", "antithetic", "stratified", "lhs", "sobol", "vegas" or "grid". "auto" chooses from
        a pilot, and `Estimate.method` says what it chose.
    proposal
        For importance sampling, the distribution to draw from: one for all axes, or a list. `f` is
        never called outside the limits, and must be zero wherever the proposal cannot reach.
    controls
        Pairs of a function of the same draw and its known integral. What they explain of the error
        is taken off, with fitted coefficients.
    over
        `{name: values}`, passed to `f` by keyword. Every combination is estimated from the same
        draws, and the results have an axis for each name.
    trace
        Whether to record how the estimate settles, as `Estimate.trace`.
    resume
        An earlier estimate of the same problem, to continue up to the new `n` or tolerance.
    args
        Passed to `f` after the draw. New numbers and arrays compile nothing.
    rng
        A seed, `SeedSequence` or `Generator`. One seed gives the same bits for any `workers`.
    workers
        The number of threads; by default, of the CPUs that this process may use.
    executor
        A `concurrent.futures.Executor` or a Dask `Client` to run on. The bits stay the same.
    backend
        "numba" compiles `f`, "numpy" calls it on blocks of shape (m,) or (d, m), and "python"
        compiles nothing at all. "auto" compiles if it can, and otherwise warns and falls back.
    progress
        Whether to show a progress bar; by default, on long runs in a terminal or notebook.

    Examples
    --------
    >>> fm.integrate(lambda x: x**2, 0, 3, n=10**7, method="plain", rng=1)
    8.9955 ± 0.0025
    >>> round(fm.integrate(lambda x: x[0] * x[1] ** 2, 0, [1, 3], rtol=1e-6, rng=1).value, 4)
    4.5
    """
    settings = Settings.checked(
        METHODS, n, rtol, atol, method, trace, resume, rng, workers, backend, progress, executor
    )
    (limits, listed), grid = _limits(lower, upper), swept.checked(over)
    unbounded = proposal is None and not all(
        math.isfinite(limit) for pair in limits for limit in pair
    )
    if proposal is None:
        distinct = {pair: infinite.between(*pair) for pair in set(limits)}
        drawn = Axes([distinct[pair] for pair in limits])
    else:
        drawn = axes_of("proposal", proposal, len(limits))
    if proposal is None and not unbounded:
        return solve(
            Problem(f, args, drawn, None, listed, _volume(limits), controls, over=grid), settings
        )
    target = Axes([Flat(*pair) for pair in limits])
    return solve(Problem(f, args, drawn, target, listed, 1.0, controls, unbounded, grid), settings)


def expect(
    f: Callable[..., Any],
    dist: Distributions,
    *,
    n: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    method: str = "auto",
    proposal: Distributions | None = None,
    controls: Controls | None = None,
    over: Mapping[str, ArrayLike] | None = None,
    trace: bool = False,
    resume: Estimate | None = None,
    args: Sequence[Any] = (),
    rng: Rng = None,
    workers: int | None = None,
    executor: Any = None,
    backend: str = "auto",
    progress: bool | None = None,
) -> Estimate:
    """Estimates E[f(X)], which for an `f` that returns a bool is a probability.

    `dist` is the distribution of X, or a list of independent ones. With a proposal, `f` is never
    called where `dist` has no density. If `dist` is `Samples`, the mean is over those draws, and
    its error comes from their effective number. A control's known value is its expectation. The
    other parameters are those of `integrate`.

    Examples
    --------
    >>> fm.expect(lambda z: z > 3, fm.Normal(), proposal=fm.Normal(4, 1), method="plain", rng=1)
    0.0013495 ± 0.0000030
    """
    settings = Settings.checked(
        METHODS, n, rtol, atol, method, trace, resume, rng, workers, backend, progress, executor
    )
    grid = swept.checked(over)
    if isinstance(dist, Samples):
        if (
            trace
            or method not in ("auto", "plain")
            or any(v is not None for v in (proposal, controls, rtol, atol, resume, executor))
        ):
            raise ValueError(
                "method, proposal, controls, rtol, atol, trace, resume and executor are for new "
                "draws, but dist holds stored ones"
            )
        if n is not None and arguments.count("n", n) < len(dist):
            raise ValueError(
                f"n must be left out or at least {len(dist):,}: all stored draws are used"
            )
        return stored.estimate(f, args, dist, grid, settings)
    target = axes_of("dist", dist)
    if proposal is None:
        problem = Problem(f, args, target, None, target.listed, controls=controls, over=grid)
    else:
        axes = axes_of("proposal", proposal, len(target))
        problem = Problem(f, args, axes, target, target.listed, controls=controls, over=grid)
    return solve(problem, settings)


def _limits(lower: ArrayLike, upper: ArrayLike) -> tuple[list[tuple[float, float]], bool]:
    """Returns the limits of each axis, and whether they came as sequences."""
    low, high = arguments.real_array("lower", lower), arguments.real_array("upper", upper)
    if max(low.ndim, high.ndim) > 1 or (low.ndim and high.ndim and len(low) != len(high)):
        raise ValueError(
            "lower and upper must be numbers or sequences of the same length, "
            f"not of shapes {low.shape} and {high.shape}"
        )
    table = np.empty((2, arguments.dimension("lower and upper", (low if low.ndim else high).size)))
    table[0], table[1] = low, high
    limits = list(zip(*table.tolist(), strict=True))
    for axis, (a, b) in enumerate(limits):
        if not b - a >= sys.float_info.min:
            where = f" on axis {axis}" if len(limits) > 1 else ""
            raise ValueError(f"lower must be below upper, but they are {a} and {b}{where}")
    return limits, bool(low.ndim or high.ndim)


def _volume(limits: list[tuple[float, float]]) -> float:
    mantissa, exponent = 1.0, 0  # apart, so that only the final product can be out of range
    for a, b in limits:
        mantissa, more = math.frexp(mantissa * (b - a))
        exponent += more
    if math.isinf(mantissa) or not sys.float_info.min_exp <= exponent <= sys.float_info.max_exp:
        raise ValueError("the volume between lower and upper is beyond floats; rescale the axes")
    return math.ldexp(mantissa, exponent)
