"""The mean of a function that makes its own draws."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from ..distributions.axes import Axes
from ..engine import arguments, swept
from ..engine.streams import Rng
from ..results import Estimate
from .methods import solve
from .problem import Problem, Settings


def simulate(
    f: Callable[..., Any],
    *,
    n: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    method: str = "auto",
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
    """Estimates E[f(rng, *args)] from `n` runs of `f`, which draws what it needs from `rng`.

    That `rng` has the methods of `numpy.random.Generator`. These are compiled: `random`, `uniform`,
    `normal`, `standard_normal`, `lognormal`, `exponential`, `standard_exponential`, `gamma`,
    `beta`, `poisson`, `binomial` and `integers`. The other parameters are those of `integrate`.

    Examples
    --------
    >>> def uniforms_to_pass_one(rng):
    ...     total, count = 0.0, 0
    ...     while total < 1:
    ...         total, count = total + rng.random(), count + 1
    ...     return count
    >>> print(f"{fm.simulate(uniforms_to_pass_one, rng=1):.2f}")
    2.72 ± 0.00
    """
    arguments.choice("backend", backend, ["auto", "numba", "python"])
    settings = Settings.checked(
        ["auto", "plain"],
        n,
        rtol,
        atol,
        method,
        trace,
        resume,
        rng,
        workers,
        backend,
        progress,
        executor,
    )
    return solve(Problem(f, args, Axes([]), None, False, over=swept.checked(over)), settings)
