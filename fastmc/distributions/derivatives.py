"""Derivatives of a user's function, which comes without them."""

from collections.abc import Callable

import numpy as np

from ..kernels.jit import Floats

#: The central difference of order 8, for the points 1 to 4 steps away.
_WEIGHTS = np.array([4 / 5, -1 / 5, 4 / 105, -1 / 280])

#: Steps are tried from this share of the room downward, each a sixteenth of the one before.
_FIRST_STEP, _TRIES = 2.0**-6, 9


def slope(f: Callable[[Floats], Floats], x: Floats, room: Floats) -> tuple[Floats, Floats]:
    """`f` gives a value for each x along its last axis, and is smooth within `room` of it.

    Steps are powers of two, so that the points are exact. They shrink until two results agree.
    Also returns their relative difference.
    """
    step = np.maximum(np.ldexp(_FIRST_STEP, np.frexp(room)[1] - 1), np.spacing(abs(x)))
    best = last = _difference(f, x, step)
    doubt, is_open = np.full(best.shape, np.inf), np.ones(best.shape, bool)
    for _ in range(_TRIES):
        step = np.maximum(step / 16, np.spacing(abs(x)))
        new = _difference(f, x, step)
        gap = np.where(new == last, 0, abs(new - last) / np.maximum(abs(new), abs(last)))
        # Once they have nearly agreed, a wider gap is rounding.
        is_open &= (gap < doubt) | ~(doubt < 1e-3)
        is_better = is_open & (gap < doubt) & ((last != 0) | (best == 0) | ~np.isfinite(best))
        best, doubt = np.where(is_better, last, best), np.where(is_better, gap, doubt)
        is_open &= doubt > 1e-11
        if not is_open.any():
            break
        last = new
    return best, doubt


def _difference(f: Callable[[Floats], Floats], x: Floats, step: Floats) -> Floats:
    terms = (w * (f(x + k * step) - f(x - k * step)) for k, w in enumerate(_WEIGHTS, 1))
    return sum(terms) / step
