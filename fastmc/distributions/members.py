"""What a mixture is made of, and the answers that its members add up to."""

import dataclasses
import math
from typing import Any, Protocol

import numpy as np

from ..kernels.jit import Floats, Integers
from . import search
from .domain import Domain
from .tabulated import Tabulated

#: The shape of a mixture is found without so much of each tail, or so much of the way to a limit.
OUTER = 1e-9

#: If its middle spans fewer floats, it has no shape to speak of: only a median and tails.
_FEWEST_FLOATS = 2**14


class Members(Protocol):
    """Each element has its own, with the same weights. Only draws show how elements are related."""

    @property
    def weights(self) -> Floats: ...

    def of(self, elements: Integers) -> Any:
        """A family whose parameters have a row for each element and a column for each weight."""

    def moments(self, elements: Integers) -> tuple[Floats, Floats]:
        """Their means and variances."""

    def draw(self, elements: Integers, count: int, rng: np.random.Generator) -> Floats: ...


@dataclasses.dataclass(frozen=True)
class Moved:
    members: Members
    shift: float
    factor: float

    @property
    def weights(self) -> Floats:
        return self.members.weights

    def of(self, elements: Integers) -> Any:
        return self.shift + self.factor * self.members.of(elements)

    def moments(self, elements: Integers) -> tuple[Floats, Floats]:
        means, variances = self.members.moments(elements)
        return self.shift + self.factor * means, self.factor**2 * variances

    def draw(self, elements: Integers, count: int, rng: np.random.Generator) -> Floats:
        return self.shift + self.factor * self.members.draw(elements, count, rng)


def moments(means: Floats, variances: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The members stand for an integral, so a moment that the lightest make up is infinite."""
    mean, is_light = means @ weights, weights < 1e-9
    squares = variances + (means - mean[:, None]) ** 2
    variance = squares @ weights
    if is_light.any():
        far = weights * is_light
        mean = np.where(abs(means @ far) > 0.01 * (abs(means) @ weights), mean * np.inf, mean)
        variance = np.where(squares @ far > 0.01 * variance, np.inf, variance)
    return mean, variance


@np.errstate(all="ignore")
def log_density(members: Any, weights: Floats, x: Floats, backend: str = "auto") -> Floats:
    logs = members.logpdf(x[:, None], backend=backend) + np.log(weights)
    top = np.nan_to_num(logs.max(axis=1), posinf=0, neginf=0)
    return top + np.log(np.exp(logs - top[:, None]).sum(axis=1))


def tail(members: Any, weights: Floats, x: Floats, upper: bool) -> Floats:
    return np.minimum((members.sf if upper else members.cdf)(x[:, None]) @ weights, 1)


@np.errstate(all="ignore")
def quantile(members: Any, weights: Floats, q: Floats, upper: bool) -> Floats:
    """Newton's method from the heaviest member's quantile, with bisection where that strays."""
    if upper and (q > 1e-5).all():  # SciPy's lower tails are several times quicker
        q, upper = 1 - q, False
    heaviest, sign = members[:, weights.argmax()], -1 if upper else 1
    x, (low, high) = heaviest.isf(q) if upper else heaviest.ppf(q), heaviest.support()
    left = np.flatnonzero((q > 0) & (q < 1) & (len(weights) > 1))
    if left.size:  # from the heaviest member's score to the mixture's
        mean, variance = moments(members.mean(), members.var(), weights)
        moved = mean + np.sqrt(variance) / heaviest.std() * (x - heaviest.mean())
        x = np.where((low < moved) & (moved < high) & (q > 0) & (q < 1), moved, x)
    for turn in range(200):
        if not left.size:
            break
        some, at = members[left], x[left]
        miss = sign * (tail(some, weights, at, upper) - q[left])
        low[left], high[left] = np.where(miss < 0, [at, high[left]], [low[left], at])
        step = at - miss / (some.pdf(at[:, None]) @ weights)
        is_close = abs(miss) <= 1e-6 * np.minimum(q[left], 1 - q[left])
        is_sound = (low[left] < step) & (step < high[left]) & (turn < 12 or turn % 2 == 0)
        middle = search.middle(low[left], high[left])
        x[left] = np.where(is_sound, step, np.where(is_close, at, middle))
        left = left[~is_close & (low[left] < middle) & (middle < high[left])]
    return x


class Shape:
    """One element's mode and regions. A mixture may have several modes, so it is tabulated.

    Its members' powers differ at a limit, and no one power continues them. So the table stops
    short, and the mass beyond counts as a lump, which is dense unless it is negligible.
    """

    def __init__(self, members: Any, weights: Floats, quantiles: Floats) -> None:
        """`quantiles` are those of `OUTER`, 0.16, 0.5, 0.84 and 1 - `OUTER`."""
        self._members, self._weights, self._median = members, weights, float(quantiles[2])
        self._is_speck = quantiles[3] - quantiles[1] < _FEWEST_FLOATS * math.ulp(self._median)
        self._is_speck &= bool(np.isinf(members.support()).all())
        if self._is_speck:
            return
        limits = np.array([limit.item(0) for limit in members.support()])
        heaviest = members[0, weights.argmax()]
        margins = np.maximum(OUTER * abs(limits - heaviest.mean()), 2**20 * np.spacing(abs(limits)))
        low, high = limits + np.nan_to_num(margins, posinf=0) * [1, -1]
        first, last = max(low, quantiles[0]), min(high, quantiles[-1])
        first, last = (first, last) if first < last else (low, high)
        before = tail(members, weights, np.array([first]), upper=False)
        after = tail(members, weights, np.array([last]), upper=True)
        self._lumps = np.concatenate([before, after])
        self._ends, self._limits = np.array([first, last]), limits
        width = max((quantiles[3] - quantiles[1]) / 2, heaviest.std())
        domain = Domain(limits[0], limits[1], quantiles[2], width).cut(first, last)
        self._inner = Tabulated(lambda x: log_density(members, weights, x), domain, "")

    def _reaching(self, x: Any) -> Floats:
        """What touches an end of the table goes on to the limit, if there is one."""
        for end, limit in zip(self._ends, self._limits, strict=True):
            x = np.where((x == end) & np.isfinite(limit), limit, x)
        return x

    def mode(self) -> float:
        return self._median if self._is_speck else float(self._reaching(self._inner.mode()))

    def hdr(self, mass: float) -> Floats:
        if self._is_speck:
            levels = np.array([1 - mass, 1 + mass]) / 2
            return quantile(self._members[[0, 0]], self._weights, levels, False)[None]
        lumps = self._lumps * (self._lumps > 2 * OUTER)
        if lumps.sum() < mass:
            return self._reaching(self._inner.hdr((mass - lumps.sum()) / (1 - lumps.sum())))
        pieces = []
        for upper in np.flatnonzero(lumps).tolist():
            share = np.array([mass * lumps[upper] / lumps.sum()])
            end = quantile(self._members, self._weights, share, bool(upper))[0]
            pieces.append(sorted([end, self._limits[upper]]))
        return np.array(pieces)
