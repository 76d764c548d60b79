"""A distribution that another library draws from, a block at a time."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..engine import backends
from ..engine.sources import Kernel
from ..kernels.block import BLOCK, ROW
from ..kernels.generator import BATCH, Words, fill_uniform
from ..kernels.jit import Floats
from . import rows

_PILOT = 256  # draws that show roughly where the mass is


class Interface(NamedTuple):
    label: str
    draw: Callable[[int, np.random.Generator], Any]  #: rows are draws
    log_density: Callable[[Floats], Any] | None  #: of each row, or of each of its entries
    support: tuple[Any, Any]
    counts: bool
    quantile: Callable[[Floats], Any] | None = None


class Foreign:
    def __init__(self, name: str, interface: Interface) -> None:
        if np.isnan(interface.support).any():
            raise ValueError(f"{name} has parameters that are not valid: {interface.label}")
        self._name, self._interface = name, interface
        with np.errstate(all="ignore"):
            self._pilot = np.asarray(interface.draw(_PILOT, np.random.default_rng(0)), np.float64)
        self.draw_shape = self._pilot.shape[1:]
        self.dimension = math.prod(self.draw_shape)
        self._places = ROW * np.arange(self.dimension) + np.arange(BLOCK)[:, None]

    def logpdf(self, x: Floats, *, backend: str) -> Floats:
        """Of each row of x."""
        if self._interface.log_density is None:
            raise ValueError(
                f"{self._name}: {self} can be drawn from, but gives no importance weights"
            )
        points, (low, high) = x.reshape(len(x), *self.draw_shape), self._interface.support
        if not len(x):
            return np.empty(0)
        with np.errstate(all="ignore"):
            logs = np.reshape(self._interface.log_density(points), (len(x), -1)).sum(axis=1)
        outside = ((points < low) | (points > high)).reshape(len(x), -1).any(axis=1)
        return np.where(outside, -np.inf, logs)

    def density_kernel(self) -> Kernel:
        def add(row: Floats, x: Floats, sign: float, out: Floats) -> None:
            with np.errstate(invalid="ignore"):
                out += sign * self.logpdf(x[self._places], backend="python")

        return Kernel(add, rows.row_of(rows.UNMOVED))

    def draw_kernel(self, backend: str) -> Kernel:
        def draw(lanes: Words, row: Floats, out: Floats) -> None:
            key = np.empty(BATCH)
            backends.runner(fill_uniform, backend)(lanes, key)
            rng = np.random.Generator(np.random.SFC64(key[:4].view(np.uint32)))
            out[self._places] = np.reshape(self._interface.draw(BLOCK, rng), (BLOCK, -1))

        return Kernel(draw, rows.row_of(rows.UNMOVED))

    def quantile_kernel(self, backend: str) -> Kernel:
        quantile = self._interface.quantile
        if quantile is None:
            raise ValueError(f"{self} has no quantiles, which every method but 'plain' needs")

        def invert(row: Floats, x: Floats) -> None:
            levels = x[self._places].reshape(BLOCK, *self.draw_shape)
            x[self._places] = quantile(levels).reshape(BLOCK, -1)

        return Kernel(invert, rows.row_of(rows.UNMOVED))

    def marginals(self) -> list[Marginal]:
        lows, highs = (np.broadcast_to(e, self.draw_shape).ravel() for e in self._interface.support)
        draws = self._pilot.reshape(_PILOT, -1).T
        return [
            Marginal(self, float(self._interface.counts), *axis)
            for axis in zip(lows, highs, draws, strict=True)
        ]

    def parts(self) -> list[Foreign]:
        return [self]

    def piles(self) -> list[tuple[float, float, float]]:
        return []

    def __repr__(self) -> str:
        return self._interface.label


class Marginal(NamedTuple):
    """One axis of a foreign distribution, known well enough to place probes."""

    whole: Foreign
    step: float
    low: float
    high: float
    draws: Floats

    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def logpdf(self, x: Any, *, backend: str) -> Floats:
        if self.whole.dimension > 1:
            return np.zeros(len(x))
        return self.whole.logpdf(x, backend=backend)

    def ppf(self, q: Any) -> Floats:
        return np.quantile(self.draws, q, method="nearest")

    def spread(self) -> tuple[float, float]:
        low, centre, high = self.ppf([0.16, 0.5, 0.84])
        return centre, max((high - low) / 2, self.step) or float(self.draws.std()) or 1.0

    def nearest(self, x: Floats) -> Floats:
        return self.draws[0] + np.rint(x - self.draws[0]) if self.step else x

    def __repr__(self) -> str:
        return repr(self.whole)
