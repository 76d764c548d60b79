"""Carries a distribution to another scale, with the Jacobian."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.frozen import FrozenFunction
from ..kernels.jit import Floats
from . import derivatives, search
from .base import Distribution
from .scan import NotIntegrable, first_points
from .tabulated import Tabulated

_LEVELS = np.linspace(0.001, 0.999, 64)

#: Beyond so much of either tail, the function need not be monotone.
_TAIL = 1e-13


def transformed(dist: Distribution, function: Callable[[float], float]) -> Tabulated:
    if dist.draw_shape or dist.step:
        raise ValueError(f"transform needs one distribution of a continuous variable, not {dist}")
    backend = "numpy" if isinstance(function, np.ufunc) else "auto"
    forward = FrozenFunction("function", function, (), dist.ppf(_LEVELS), backend)
    forward.detach()
    carried = _Carried(dist, forward)
    label = f"{dist}.transform({getattr(function, '__name__', 'function')})"
    try:
        result = Tabulated(carried, carried.domain, label)
    except NotIntegrable as error:
        raise ValueError(
            f"function takes too much of {dist} to within the rounding of {error.place:g}"
        ) from None
    result.doubt(
        abs(result.log_mass),
        "the function jumps or is level somewhere, or floats cannot tell that mass from a limit",
    )
    return result


class _Carried:
    """The log density of y = forward(x), whose inverse is found by bisection."""

    @np.errstate(all="ignore")
    def __init__(self, dist: Distribution, forward: FrozenFunction) -> None:
        self._dist, self._forward, whole = dist, forward, dist.domain()
        x = np.union1d(first_points(whole), [*dist.ppf(_LEVELS), whole.low, whole.high])
        y, first, last = forward(x), dist.ppf(_TAIL), dist.isf(_TAIL)
        matters = (first < x) & (x < last)
        if np.isnan(y[matters]).any():
            raise ValueError(f"function returned NaN at x = {x[matters & np.isnan(y)][0]:g}")
        self._sign = math.copysign(1, y[matters][-1] - y[matters][0])
        rounding = 1e-12 * np.minimum(abs(y[1:]), abs(y[:-1]))
        is_sound = (self._sign * np.diff(y) >= -rounding) | (y[1:] == y[:-1])
        if not is_sound[matters[1:] & matters[:-1]].all() or not np.ptp(y[matters]):
            raise ValueError(f"function must only rise or only fall over the range of {dist}")
        # Where the formula gives out or turns before a limit, the range ends.
        low = max(x[1:][~is_sound & (x[:-1] <= first)], default=whole.low)
        high = min(x[:-1][~is_sound & (x[1:] >= last)], default=whole.high)
        self._from = whole.cut(min(low, first), max(high, last))
        middle = y[matters & np.isfinite(y) & np.isin(x, dist.ppf(_LEVELS))]
        self.domain = self._from.carried(forward)._replace(
            centre=float(np.median(middle)), width=float(middle.std())
        )

    def __call__(self, y: Floats) -> Floats:
        def reaching(compare: Any) -> Floats:
            low, high = (np.full(len(y), limit) for limit in self._from[:2])
            return search.first(
                lambda x: compare(self._sign * self._forward(x), self._sign * y), low, high, False
            )

        # Where floats of y are the coarser, a range of x gives each of them.
        first, beyond = reaching(np.greater_equal), reaching(np.greater)
        x = first + (np.maximum(np.nextafter(beyond, -math.inf), first) - first) / 2
        # Long steps keep more digits, if the function is smooth across the limit.
        slope, doubt = derivatives.slope(self._forward, x, abs(x) + self._from.width)
        is_open = ~(doubt < 1e-9) | (slope == 0)
        if is_open.any():
            near = x[is_open]
            slope[is_open] = derivatives.slope(self._forward, near, self._from.room(near))[0]
        logs = self._dist.logpdf(x) - np.log(abs(slope))
        return np.where(np.isfinite(logs), logs, -np.inf)  # beyond what floats of x can reach
