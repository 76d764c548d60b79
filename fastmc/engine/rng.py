"""The `rng` that a simulation draws from: NumPy's methods, on fastmc's stream.

Each method is written once, as a function of a stream. It is compiled into the user's function,
and interpreted for the class `Rng`.
"""

import inspect
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from ..kernels import stream
from ..kernels.jit import portable
from ..kernels.stream import Stream, beta, binomial, gamma, poisson
from ..plain import twin
from . import records

_uniform, _normal, _exponential = stream.uniform, stream.normal, stream.exponential

#: Up to this many integers, scaling one uniform favours none by more than 2**-30 of its chance.
_FEW_INTEGERS = 2**22
_LARGEST_INTEGER = 2**63 - 1


class Methods:
    """Each has the parameters of NumPy's method, up to `size`."""

    @staticmethod
    def random(draws: Stream) -> float:
        return _uniform(draws)

    @staticmethod
    def uniform(draws: Stream, low: float = 0.0, high: float = 1.0) -> float:
        if not 0 <= high - low < math.inf:
            raise ValueError("rng.uniform: low and high must be finite, and low not above high")
        return low + (high - low) * _uniform(draws)

    @staticmethod
    def standard_normal(draws: Stream) -> float:
        return _normal(draws)

    @staticmethod
    def normal(draws: Stream, loc: float = 0.0, scale: float = 1.0) -> float:
        if not scale >= 0:
            raise ValueError("rng.normal: scale must not be negative or NaN")
        return loc + scale * _normal(draws)

    @staticmethod
    def lognormal(draws: Stream, mean: float = 0.0, sigma: float = 1.0) -> float:
        if not sigma >= 0:
            raise ValueError("rng.lognormal: sigma must not be negative or NaN")
        return np.exp(mean + sigma * _normal(draws))

    @staticmethod
    def standard_exponential(draws: Stream) -> float:
        return _exponential(draws)

    @staticmethod
    def exponential(draws: Stream, scale: float = 1.0) -> float:
        if not scale >= 0:
            raise ValueError("rng.exponential: scale must not be negative or NaN")
        return scale * _exponential(draws)

    @staticmethod
    def gamma(draws: Stream, shape: float, scale: float = 1.0) -> float:
        if not (0 <= shape < math.inf and scale >= 0):
            raise ValueError("rng.gamma: shape must be finite, and neither it nor scale negative")
        return scale * gamma(draws, float(shape))

    @staticmethod
    def beta(draws: Stream, a: float, b: float) -> float:
        if not (1e-300 <= a < math.inf and 1e-300 <= b < math.inf):
            raise ValueError("rng.beta: a and b must be positive and finite")
        return beta(draws, float(a), float(b))

    @staticmethod
    def poisson(draws: Stream, lam: float = 1.0) -> int:
        if not 0 <= lam <= 1e18:
            raise ValueError("rng.poisson: lam must lie between 0 and 1e18")
        return int(poisson(draws, float(lam)))

    @staticmethod
    def binomial(draws: Stream, n: int, p: float) -> int:
        if not (0 <= n <= 2**53 and 0 <= p <= 1):
            raise ValueError("rng.binomial: n must lie between 0 and 2**53, and p between 0 and 1")
        return int(binomial(draws, float(int(n)), float(p)))

    @staticmethod
    def integers(draws: Stream, low: int, high: int | None = None) -> int:
        if high is None:
            first, choices = 0, int(low)
        else:
            first, choices = int(low), int(high) - int(low)
        if not 0 < choices <= _LARGEST_INTEGER:
            raise ValueError("rng.integers: low must be below high, by less than 2**63")
        if choices <= _FEW_INTEGERS:
            return first + int(_uniform(draws) * choices)
        while True:
            bits = int(_uniform(draws) * 2**31) << 32 | int(_uniform(draws) * 2**32)
            if bits - bits % choices <= _LARGEST_INTEGER - (choices - 1):
                return first + bits % choices


class Rng(np.random.Generator):
    """For Python. What `Methods` does not cover, such as `choice`, is NumPy's own."""

    def __init__(self, draws: Stream, key: np.ndarray) -> None:
        super().__init__(np.random.SFC64(key.view(np.uint32)))
        self.draws, self.calls = draws, 0
        self.kinds: tuple[type, type] = float, int  #: what real and whole draws are given as

    def mark(self) -> tuple[Any, ...]:
        return self.bit_generator.state, *map(np.ndarray.copy, self.draws[1:])

    def wind_back(self, mark: tuple[Any, ...]) -> None:
        self.bit_generator.state, *arrays = mark
        for array, saved in zip(self.draws[1:], arrays, strict=True):
            array[:] = saved


def _signature(one: Callable[..., Any]) -> inspect.Signature:
    size = inspect.Parameter("size", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None)
    return inspect.Signature([*inspect.signature(one).parameters.values(), size])


def _for_python(name: str, one: Callable[..., Any]) -> Callable[..., Any]:
    bind = records.with_signature(lambda *in_order: in_order, _signature(one))
    numpys = getattr(np.random.Generator, name)
    whole = one.__annotations__["return"] is int

    def method(self: Rng, *arguments: Any, **named: Any) -> Any:
        if _ONLY_NUMPYS.isdisjoint(named):
            *given, size = bound = bind(self.draws, *arguments, **named)
            if all(map(isinstance, bound, itertools.repeat(_SINGLE))):
                self.calls += 1 if size is None else size
                own = twin(one)
                if size is None:
                    return self.kinds[whole](own(*given))
                out = np.empty(size, int if whole else float)
                out[:] = [own(*given) for _ in out]
                return out
        return numpys(self, *arguments, **named)

    return method


_SINGLE: Any = int, float, np.number, Stream, type(None)
_ONLY_NUMPYS = frozenset(["dtype", "endpoint", "method", "out"])


def _for_compiled_code(name: str, one: Callable[..., Any]) -> None:
    kind = np.int64 if one.__annotations__["return"] is int else np.float64

    @portable
    def single(*arguments: Any) -> Any:
        return one(arguments[0].fields, *arguments[1:-1])

    @portable
    def several(*arguments: Any) -> Any:
        out = np.empty(arguments[-1], kind)
        for i in range(arguments[-1]):
            out[i] = single(*arguments)
        return out

    def choose(*arguments: Any) -> Any:
        if any(isinstance(argument, types.Array) for argument in arguments):
            return None
        draw = several if isinstance(arguments[-1], types.Integer) else single
        unsized = arguments[-1] is None or isinstance(arguments[-1], types.NoneType | types.Omitted)
        return records.with_signature(draw, _signature(one)) if unsized or draw is several else None

    records.method(name, lambda kind: kind is Rng)(records.with_signature(choose, _signature(one)))


for _name, _one in inspect.getmembers(Methods, inspect.isfunction):
    setattr(Rng, _name, _for_python(_name, _one))
    _for_compiled_code(_name, portable(_one))
