"""The highest-density region of a density that changes direction once at most."""

from typing import Any

import numpy as np

from . import search
from .base import Distribution

_TIE = 1e-12  # in the log density


def _heights(dist: Distribution, turn: Any) -> tuple[Any, Any, Any]:
    low, high = dist.support()
    return dist.logpdf(low), dist.logpdf(turn), dist.logpdf(high)


def mode(dist: Distribution, turn: Any) -> Any:
    """`turn` is where the density changes direction, and any point of it if it does not."""
    (low, high), (left, middle, right) = dist.support(), _heights(dist, turn)
    return np.where(
        middle + _TIE >= np.maximum(left, right), turn, np.where(left >= right, low, high)
    )


def hdr(dist: Distribution, turn: Any, mass: float) -> list[Any]:
    """The pieces' limits, for a standard form. A piece that only other elements need is NaN."""
    (low, high), (left, middle, right) = dist.support(), _heights(dist, turn)
    start, end = _around_peak(dist, mode(dist, turn), mass)
    if not dist.step:
        flat = (abs(left - middle) < _TIE) & (abs(right - middle) < _TIE)
        start, end = np.where(flat, dist.interval(mass), (start, end))
    hollow = middle + _TIE < np.minimum(left, right)
    if not np.any(hollow):
        return [start, end]
    gap, resumed = _gap(dist, mass)
    has_left, has_right = gap > low, resumed <= high
    two = hollow & has_left & has_right & (gap < resumed)
    start = np.where(hollow, np.where(has_left, low, resumed), start)
    end = np.where(hollow, np.where(two | ~has_right, gap - dist.step, high), end)
    second = [np.where(two, limit, np.nan) for limit in (resumed, high)]
    return [start, end, *second] if two.any() else [start, end]


def _around_peak(dist: Distribution, peak: Any, mass: float) -> tuple[Any, Any]:
    def end_after(x: Any) -> tuple[Any, Any]:
        """Where an interval that starts just after x must end, and the mass left beyond."""
        beyond = dist.sf(x) - mass
        return dist.isf(np.maximum(beyond, 1e-17)), beyond

    def is_inside(x: Any) -> Any:
        end, beyond = end_after(x)
        return (beyond <= 0) | (dist.logpdf(x) >= dist.logpdf(end))

    start = search.first(is_inside, dist.support()[0], dist.isf(mass) + dist.step, bool(dist.step))
    if not dist.step:  # so near the top that rounding hides its slope, the search can stray
        start = np.clip(start, dist.isf(np.minimum(dist.sf(peak) + mass, 1)), peak)
    # Where the density rises to the upper limit, rounding must not leave the region short of it.
    end, beyond = end_after(start - dist.step)
    high = dist.support()[1]
    return start, np.where((beyond < 1e-14) & np.isfinite(high), high, end)


def _gap(dist: Distribution, mass: float) -> tuple[Any, Any]:
    """Around a trough: the first point left out, and the first after it that is not; or inf."""

    def resumed(x: Any) -> Any:
        needed = mass - dist.cdf(x - dist.step)
        return np.where(needed > 1e-14, dist.isf(np.clip(needed, 0, 1)), np.inf)

    def is_left_out(x: Any) -> Any:
        rival = np.maximum(resumed(x), x + dist.step)
        return np.isinf(rival) | (dist.logpdf(x) <= dist.logpdf(rival))

    gap = search.first(is_left_out, dist.support()[0], dist.ppf(mass) + dist.step, bool(dist.step))
    return gap, resumed(gap)
