"""The families inside compiled code, where a distribution is a record of its form.

Each constructor and method here compiles the very function that Python calls.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import literal_unroll, types

from ..engine import records
from ..kernels.form import Form, at, element
from ..kernels.jit import compiled_as, portable
from . import checks, forms


class Kind(NamedTuple):
    family: Any
    whole: bool  #: False once it is truncated

    def __str__(self) -> str:
        return self.family.__name__ if self.whole else f"Truncated{self.family.__name__}"


def register(family: Any) -> None:
    form_of, make = portable(family.form_of), records.maker(Kind(family, whole=True))
    for function in filter(None, [family.moments_of, family.tail_of, family.quantile_of]):
        portable(function)
    records.constructor(family, form_of, make)


def _is_kind(kind: Any) -> bool:
    return isinstance(kind, Kind)


def _is_distribution(numba_type: Any) -> bool:
    return _is_kind(getattr(numba_type, "kind", None))


def _has(function: str) -> Callable[[Any], bool]:
    return lambda kind: _is_kind(kind) and kind.whole and bool(getattr(kind.family, function))


def _fits(value: Any, out: Any) -> bool:
    """In compiled code, whether a value is a number or has the shape of `out`."""
    raise NotImplementedError


@compiled_as(_fits)
def _compiled_fits(value: Any, out: Any) -> Any:
    if isinstance(value, types.Array):
        return lambda value, out: value.shape == out.shape
    return lambda value, out: True


def _each(function: Callable[[Form, float], float], f: Form, x: Any) -> Any:
    """In compiled code, `function` of each element of a form and of x, whose arrays match."""
    raise NotImplementedError


@compiled_as(_each)
def _compiled_each(function: Any, f: Any, x: Any) -> Any:
    arrays = {i: kind.ndim for i, kind in enumerate([*f, x]) if isinstance(kind, types.Array)}
    if not arrays:
        return lambda function, f, x: function(element(f, 0), at(x, 0))
    x_is_first, first = min(arrays) == len(f), min(*arrays, len(f) - 1)

    def each(function: Any, f: Form, x: Any) -> Any:
        out = np.empty(x.shape if x_is_first else f[first].shape)
        matching = _fits(x, out)
        for field in literal_unroll(f):
            matching &= _fits(field, out)
        if not matching:
            raise ValueError("in compiled code, a distribution's arrays must have one shape")
        for i in np.ndindex(out.shape):
            out[i] = function(element(f, i), at(x, i))
        return out

    return each if len(set(arrays.values())) == 1 else None


@records.method("logpdf", _is_kind)
def _logpdf(self: Any, x: Any) -> Any:
    log_density = self.kind.family.kernels.log_density
    return lambda self, x: _each(log_density, self.fields, x)


@records.method("pdf", _is_kind)
def _pdf(self: Any, x: Any) -> Any:
    return lambda self, x: np.exp(self.logpdf(x))


@functools.cache
def _asking(question: Any, standard: forms.Tail, upper: bool) -> Any:
    return portable(lambda f, x: question(standard, f, f.scale < 0, x, upper))


def _define_tail(name: str, question: Any, standard: str, upper: bool) -> None:
    @records.method(name, _has(standard))
    def _(self: Any, x: Any) -> Any:
        ask = _asking(question, getattr(self.kind.family, standard), upper)
        return lambda self, x: _each(ask, self.fields, x)


_define_tail("cdf", forms.tail, "tail_of", upper=False)
_define_tail("sf", forms.tail, "tail_of", upper=True)
_define_tail("ppf", forms.quantile, "quantile_of", upper=False)
_define_tail("isf", forms.quantile, "quantile_of", upper=True)


@records.method("mean", _has("moments_of"))
def _mean(self: Any) -> Any:
    moments = self.kind.family.moments_of
    mean = portable(lambda f, _: f.loc + f.scale * moments(f)[0])
    return lambda self: _each(mean, self.fields, 0.0)


@records.method("std", _has("moments_of"))
def _std(self: Any) -> Any:
    moments = self.kind.family.moments_of
    std = portable(lambda f, _: abs(f.scale) * moments(f)[1])
    return lambda self: _each(std, self.fields, 0.0)


@records.method("var", _has("moments_of"))
def _var(self: Any) -> Any:
    return lambda self: self.std() ** 2


#: A range with less than this share of its tails is too narrow for their difference, and as good
#: as level.
_NARROW = 1e-6


@portable
def _limit(given: Any, default: float) -> float:
    if given is None:
        return default
    return float(given)


@records.method("truncate", _has("tail_of"))
def _truncate(self: Any, low: Any = -math.inf, high: Any = math.inf) -> Any:
    tail, make = self.kind.family.tail_of, records.maker(self.kind._replace(whole=False))
    log_density = self.kind.family.kernels.log_density

    def truncate(self: Any, low: float = -math.inf, high: float = math.inf) -> Any:
        f = self.fields
        step = f.step * abs(f.scale)
        kept = forms.cut(f, f.scale < 0, _limit(low, -math.inf), _limit(high, math.inf))
        mass, tails = forms.mass(tail, f, f.scale < 0, kept.low - step, kept.high)
        if mass < _NARROW * tails:
            first, last = log_density(f, kept.low), log_density(f, kept.high)
            if abs(last - first) < 10 * _NARROW:
                mass = math.exp((first + last) / 2) * (kept.high - kept.low + step) / (step or 1.0)
        rule = "hold at least 1e-300 of the mass, to be set in compiled code"
        checks.require(mass > 1e-300, "low and high", rule, None)
        return make(forms.limited(f, kept.low, kept.high, -math.log(mass)))

    return truncate


def _define_operator(operation: Any, position: int, shift_and_factor: Any) -> None:
    """For an operation whose operand at `position` is a distribution."""
    coefficients = portable(shift_and_factor)

    @compiled_as(operation)
    def _(left: Any, right: Any) -> Any:
        dist, value = (left, right)[position], (left, right)[1 - position]
        if not (_is_distribution(dist) and isinstance(value, types.Number | types.Array)):
            return None
        make, other = records.maker(dist.kind), 1 - position
        return lambda left, right: make(
            forms.moved((left, right)[position].fields, *coefficients((left, right)[other]))
        )


for _position in 0, 1:
    _define_operator(operator.add, _position, lambda value: (value, 1.0))
    _define_operator(operator.mul, _position, lambda value: (0.0, value))
_define_operator(operator.sub, 0, lambda value: (-value, 1.0))
_define_operator(operator.sub, 1, lambda value: (value, -1.0))
_define_operator(operator.truediv, 0, lambda value: (0.0, 1 / value))


@compiled_as(operator.neg)
def _negative(dist: Any) -> Any:
    return (lambda dist: -1.0 * dist) if _is_distribution(dist) else None
