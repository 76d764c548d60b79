"""The questions that a table of panels answers."""

import functools
import math

import numpy as np
from numpy.polynomial import chebyshev
lazy from scipy.optimize import brentq

from ..engine import backends
from ..kernels import inverse_table, panels
from ..kernels.jit import Floats
from ..kernels.panels import FIRST_HEIGHT, FIRST_X, LAST_HEIGHT, LAST_X
from .quadrature import NODES

#: Densities this close, as a share of their size, are level.
_TIE = 1e-11

#: A piece of a region, or a gap in it, with less mass than this is the noise of the series.
_SLIVER = 1e-9

#: The most by which a polynomial may put a draw in the wrong place, in mass.
_INVERSE_ERROR = 1e-11


class Panels:
    def __init__(self, table: Floats, backend: str) -> None:
        self.table, self._flat, self._backend = table, table.reshape(-1), backend

    def tails(self, x: Floats, upper: bool) -> Floats:
        return self._each(panels.tails, x, upper)

    def quantiles(self, q: Floats, upper: bool) -> Floats:
        return self._each(panels.quantiles, q, upper)

    def _each(self, kernel: backends.Function, at: Floats, upper: bool) -> Floats:
        at = np.array(at, np.float64, order="C")
        out = np.empty_like(at)
        backends.runner(kernel, self._backend)(self._flat, at.reshape(-1), upper, out.reshape(-1))
        return out

    @functools.cached_property
    def _runs(self) -> Floats:
        runs = np.empty((len(self.table) * panels.NODES, panels.RUN_FIELDS))
        count = backends.runner(panels.find_runs, self._backend)(self._flat, NODES, runs)
        return runs[:count].copy()

    @property
    def _heights(self) -> Floats:
        return self._runs[:, FIRST_HEIGHT : LAST_HEIGHT + 1].ravel()

    def mode(self) -> float:
        """A limit, if the density is as high there as anywhere; for a flat one, the middle."""
        heights, x = self._heights, self._runs[:, FIRST_X : LAST_X + 1].ravel()
        highest = x[heights >= heights.max() * (1 - 10 * _TIE)]
        if heights.min() >= heights.max() * (1 - 10 * _TIE):
            return float(highest[0] + highest[-1]) / 2
        for anchor in self.table[self.table[:, panels.POWER] > 0, panels.ANCHOR]:
            if anchor in highest:
                return float(anchor)
        # Beside a turn, a panel's edge may be as high to within rounding.
        turns = abs(self._runs[:, panels.FIRST : panels.LAST + 1].ravel()) < 1
        return float(x[(heights * (1 + _TIE * turns)).argmax()])

    def hdr(self, mass: float) -> Floats:
        above, found = backends.runner(panels.above_level, self._backend), self._runs[:, :2].copy()

        def held(level: float) -> tuple[float, Floats]:
            share, count = above(self._flat, self._runs, level, found)
            return share, found[:count].copy()

        # The runs' own heights narrow the search. Toward a singularity it must go higher.
        levels = np.append(np.sort(self._heights).clip(1e-300, 1e307), 1e308)
        first, last = 0, len(levels) - 1
        while last - first > 1:
            middle = (first + last) // 2
            first, last = (middle, last) if held(levels[middle])[0] >= mass else (first, middle)
        low, high = math.log(levels[first]) - _TIE, math.log(levels[last]) + _TIE
        if held(math.exp(low))[0] <= mass:
            low = -700.0
        level = math.exp(low)
        if held(level)[0] > mass > held(math.exp(high))[0]:
            level = math.exp(brentq(lambda t: held(math.exp(t))[0] - mass, low, high, xtol=1e-13))
        share, pieces = held(level)
        if abs(share - mass) > _SLIVER or len(pieces) > 1:
            inner, outer = held(level * (1 + 10 * _TIE)), held(level * (1 - 10 * _TIE))
            if outer[0] - inner[0] > 1e3 * _SLIVER:
                part = (mass - inner[0]) / (outer[0] - inner[0])
                core, whole = self._without_slivers(inner[1]), self._without_slivers(outer[1])
                pieces = _with_plateau(core, whole, min(max(part, 0), 1))
            pieces = self._without_slivers(pieces)
        return pieces if len(pieces) else np.full((1, 2), self.mode())

    def _without_slivers(self, pieces: Floats) -> Floats:
        if not len(pieces):
            return pieces
        is_gap = pieces[1:, 0] - pieces[:-1, 1] > _SLIVER * np.diff(pieces).max()
        starts, ends = np.append(True, is_gap), np.append(is_gap, True)
        pieces = np.column_stack([pieces[starts, 0], pieces[ends, 1]])
        return pieces[np.diff(self.tails(pieces, False))[:, 0] >= _SLIVER]

    @functools.cached_property
    def inverse(self) -> Floats:
        """The polynomials of `kernels.inverse_table`, with NaN for those that do not fit."""
        terms, cells = inverse_table.TERMS, np.arange(inverse_table.SIDE - 1)
        halving, part = np.divmod(cells, 2**inverse_table.SPLIT_BITS)
        width = 2.0 ** -(2 + halving + inverse_table.SPLIT_BITS)[:, None]
        middle = 2.0 ** -(1 + halving)[:, None] - (part[:, None] + 0.5) * width
        fitted, checked = chebyshev.chebpts1(terms) / 2, np.array([-0.5, 0.0, 0.5])
        table = np.full((2, inverse_table.SIDE, terms), np.nan)
        with np.errstate(all="ignore"):
            for upper in False, True:
                x = self.quantiles(middle - width * fitted, upper)
                series = (x - x[:, :1]) @ np.linalg.inv(np.vander(fitted)).T
                series[:, -1] += x[:, 0]
                exact = self.quantiles(middle - width * checked, upper)
                miss = abs(series @ np.vander(checked, terms).T - exact).max(axis=1)
                allowed = _INVERSE_ERROR / width[:, 0] * abs(np.diff(x)).min(axis=1) * terms
                fits = miss <= allowed + 4 * np.spacing(abs(x[:, 0]))
                table[int(upper), cells[fits]] = series[fits]
        return table.ravel()


def _with_plateau(inner: Floats, outer: Floats, part: float) -> Floats:
    """Adds a part of each stretch where the density is level: next to `inner`, or in its middle."""
    pieces = []
    for low, high in outer:
        within = inner[(low <= inner[:, 0]) & (inner[:, 1] <= high)]
        if not len(within):
            within = np.full((1, 2), (low + high) / 2)
        between = (within[:-1, 1] + within[1:, 0]) / 2
        widest = np.column_stack([np.append(low, between), np.append(between, high)])
        pieces.append(within + part * (widest - within))
    return np.concatenate(pieces)
