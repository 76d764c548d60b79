"""What follows from shifting, scaling and cutting a standard form, in Python and compiled code."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels.form import Form
from ..kernels.jit import portable
from . import checks
from .special import where

#: (form, z, upper): a standard form's mass up to z, or above it. Likewise its inverse.
type Tail = Callable[[Form, Any, bool], Any]


@portable
def continuous(loc: Any, scale: Any, low: Any, high: Any, a: Any = 0.0, b: Any = 0.0) -> Form:
    return Form(loc, scale, low, high, a, b, 0.0, 0.0, 1.0, 0.0)


@portable
def counts(most: Any, a: Any, b: Any = 0.0, c: Any = 0.0) -> Form:
    return Form(0.0, 1.0, 0.0, most, a, b, c, 1.0, 1.0, 0.0)


@portable
def moved(f: Form, shift: Any, factor: Any) -> Form:
    shift, factor = checks.finite("the shift", shift), checks.finite("the factor", factor)
    checks.require(factor != 0, "the factor of a distribution", "not be zero", factor)
    one, other = shift + factor * f.low, shift + factor * f.high
    limits = np.minimum(one, other), np.maximum(one, other)
    shapes, end = (f.a, f.b, f.c), shift + factor * f.end
    return Form(shift + factor * f.loc, factor * f.scale, *limits, *shapes, f.step, end, f.offset)


@portable
def _standardized(f: Form, x: Any) -> Any:
    """(x - loc) / scale. For counts, what only rounding keeps from a whole number is one."""
    z = (x - f.loc) / f.scale
    if not f.step:
        return z
    close = np.abs(f.loc + f.scale * np.rint(z) - x) <= 1e-15 * (np.abs(x) + np.abs(f.loc))
    return where(close, np.rint(z), z)


@portable
def tail(standard: Tail, f: Form, flipped: bool, x: Any, upper: bool) -> Any:
    """P(X <= x), or P(X > x). `flipped` says that the scale is negative."""
    z, slack = _standardized(f, x), 0.5 * f.step * np.abs(f.scale)
    if f.step:
        z = np.ceil(z) if flipped else np.floor(z)
        x, z = f.loc + f.scale * z, z - flipped
    inside = standard(f, z, upper != flipped)
    return where(x >= f.high - slack, 1.0 - upper, where(x <= f.low - slack, 1.0 * upper, inside))


@portable
def quantile(standard: Tail, f: Form, flipped: bool, q: Any, upper: bool) -> Any:
    """The least x at which `tail` reaches q."""
    q = checks.probability("q", q)
    # A count's tail often equals q exactly, and rounding must not decide such a tie.
    z = standard(f, q * (1 + f.step * (1e-14 if upper else -1e-14)), upper != flipped)
    inside = np.minimum(np.maximum(f.loc + f.scale * z, f.low), f.high)
    return where(q == 1.0 * upper, f.low, where(q == 1.0 - upper, f.high, inside))


@portable
def limited(f: Form, low: Any, high: Any, offset: Any) -> Form:
    return Form(f.loc, f.scale, low, high, f.a, f.b, f.c, f.step, f.end, offset)


@portable
def cut(f: Form, flipped: bool, low: Any, high: Any) -> Form:
    """Narrows the support. For counts, its limits are values that they can take."""
    checks.require(low <= high, "low", "be below high", low)
    if f.step:
        first, last = _standardized(f, low), _standardized(f, high)
        low = f.loc + f.scale * (np.floor(first) if flipped else np.ceil(first))
        high = f.loc + f.scale * (np.ceil(last) if flipped else np.floor(last))
    first, last = np.maximum(low, f.low), np.minimum(high, f.high)
    some = first < last + 0.5 * f.step * np.abs(f.scale)
    checks.require(some, "low and high", "have some of the distribution between them", None)
    return limited(f, first, np.maximum(first, last), f.offset)


@portable
def mass(standard: Tail, f: Form, flipped: bool, low: Any, high: Any) -> tuple[Any, Any]:
    """P(low < X <= high) as a difference of two tails, and the larger of those."""
    after, until = tail(standard, f, flipped, low, True), tail(standard, f, flipped, high, False)
    before, beyond = tail(standard, f, flipped, low, False), tail(standard, f, flipped, high, True)
    return where(after < until, after - beyond, until - before), np.minimum(after, until)
