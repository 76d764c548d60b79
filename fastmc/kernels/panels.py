"""Answers from a table of panels, on each of which the CDF is a Chebyshev series.

A panel has a coordinate t from -1 to 1. Toward a limit, an infinity or a singularity, the last one
is a cap instead: its density is a power of the distance from an anchor, and t is even in its mass.
"""

import math

from .exponential import clip
from .jit import Floats, inline, kernel

#: A panel's row: its limits, the shares of the mass below it, above it and in it, and for a cap,
#: its anchor and the power that its mass is of the distance. Then the series of its own CDF.
START, END, BELOW, ABOVE, MASS, ANCHOR, POWER, SERIES = range(8)
NODES = 17
FIELDS = SERIES + NODES + 1

#: A run is a part of a panel on which the density only rises or only falls.
PANEL, FIRST, LAST, FIRST_HEIGHT, LAST_HEIGHT, FIRST_X, LAST_X = range(7)
RUN_FIELDS = 7

_SHARE, _HEIGHT, _SLOPE = range(3)


@inline
def _cap(panel: Floats) -> tuple[float, float]:
    """The signed distance from its anchor to where it joins, and the sign of t there."""
    opens_left = panel[START] == panel[ANCHOR] or panel[START] == -math.inf
    return panel[END if opens_left else START] - panel[ANCHOR], 1.0 if opens_left else -1.0


@inline
def _place(panel: Floats, t: float) -> float:
    if abs(t) >= 1.0:
        return panel[START if t < 0.0 else END]
    if panel[POWER]:
        reach, sign = _cap(panel)
        return panel[ANCHOR] + reach * (0.5 + 0.5 * sign * t) ** (1.0 / panel[POWER])
    return panel[START] + (panel[END] - panel[START]) * (0.5 + 0.5 * t)


@inline
def _coordinate(panel: Floats, x: float) -> float:
    x = clip(x, panel[START], panel[END])
    if panel[POWER]:
        reach, sign = _cap(panel)
        return sign * (2.0 * abs((x - panel[ANCHOR]) / reach) ** panel[POWER] - 1.0)
    return 2.0 * (x - panel[START]) / (panel[END] - panel[START]) - 1.0


@inline
def _curve(panel: Floats, t: float) -> tuple[float, float, float, float]:
    """The panel's own CDF and the density, and the slope of each in t, by Clenshaw's recurrence."""
    if panel[POWER]:
        (reach, sign), power = _cap(panel), panel[POWER]
        joint = panel[MASS] * abs(power / reach)
        return 0.5 + 0.5 * t, joint * (0.5 + 0.5 * sign * t) ** (1.0 - 1.0 / power), 0.5, 0.0
    b = b_last = c = c_last = d = d_last = 0.0
    for k in range(NODES, 0, -1):
        d, d_last = 2.0 * t * d + (4.0 * c - d_last), d
        c, c_last = 2.0 * t * c + (2.0 * b - c_last), c
        b, b_last = 2.0 * t * b + (panel[SERIES + k] - b_last), b
    scale, rise = 2.0 * panel[MASS] / (panel[END] - panel[START]), b + t * c - c_last
    return panel[SERIES] + t * b - b_last, scale * rise, rise, scale * (2.0 * c + t * d - d_last)


@inline
def _solve(panel: Floats, what: int, target: float, under: float, over: float, t: float) -> float:
    """Where a share, a height or a slope meets its target, by Newton's method within a bracket."""
    for _ in range(60):
        share, height, rise, slope = _curve(panel, t)
        miss = (share if what == _SHARE else height if what == _HEIGHT else slope) - target
        rate = rise if what == _SHARE else slope if what == _HEIGHT else 0.0
        if abs(miss) <= 1e-9 * abs(rate):
            return t - miss / rate if rate else t
        under, over = (t, over) if miss < 0.0 else (under, t)
        t = t - miss / rate if rate else math.nan
        if not min(under, over) < t < max(under, over):
            t = 0.5 * (under + over)
    return t


@inline
def _last_within(table: Floats, field: int, sign: float, limit: float) -> int:
    """The last panel in which `sign` times a field is below `limit`, or else the first."""
    low, high = 0, len(table) // FIELDS - 1
    while low < high:
        middle = (low + high + 1) // 2
        is_within = sign * table[middle * FIELDS + field] < limit
        low, high = (middle, high) if is_within else (low, middle - 1)
    return low


@inline
def quantile(table: Floats, q: float, upper: bool) -> float:
    i = _last_within(table, ABOVE, -1.0, -q) if upper else _last_within(table, BELOW, 1.0, q)
    if upper and table[i * FIELDS + ABOVE] > q and (i + 1) * FIELDS < len(table):
        i += 1
    panel = table[i * FIELDS :]
    share = clip((q - panel[ABOVE if upper else BELOW]) / panel[MASS], 0.0, 1.0)
    share = 1.0 - share if upper else share
    return _place(panel, _solve(panel, _SHARE, share, -1.0, 1.0, 2.0 * share - 1.0))


@kernel
def quantiles(table: Floats, q: Floats, upper: bool, out: Floats) -> None:
    for i in range(len(q)):
        out[i] = quantile(table, q[i], upper)


@kernel
def tails(table: Floats, x: Floats, upper: bool, out: Floats) -> None:
    """The mass up to each x, or above it."""
    for i in range(len(x)):
        panel = table[_last_within(table, START, 1.0, x[i]) * FIELDS :]
        t = _coordinate(panel, x[i])
        share = 0.5 + 0.5 * t if abs(t) >= 1.0 else clip(_curve(panel, t)[0], 0.0, 1.0)
        rest = panel[ABOVE if upper else BELOW]
        out[i] = clip(rest + panel[MASS] * (1.0 - share if upper else share), 0.0, 1.0)


@kernel
def find_runs(table: Floats, nodes: Floats, runs: Floats) -> int:
    """Cuts the panels where the slope changes sign between two nodes. Returns the runs' number."""
    count = 0
    for i in range(len(table) // FIELDS):
        panel, first = table[i * FIELDS :], -1.0
        before = _curve(panel, first)[3]
        for k in range(1, NODES + 1):
            last = 1.0
            if k < NODES:
                before, earlier = _curve(panel, nodes[k])[3], before
                if (earlier < 0.0) == (before < 0.0):
                    continue
                under, over = (nodes[k], nodes[k - 1]) if before < 0.0 else (nodes[k - 1], nodes[k])
                last = _solve(panel, _SLOPE, 0.0, under, over, 0.5 * (under + over))
            run, count = runs[count], count + 1
            run[PANEL], run[FIRST], run[LAST] = i, first, last
            run[FIRST_HEIGHT], run[LAST_HEIGHT] = _curve(panel, first)[1], _curve(panel, last)[1]
            run[FIRST_X], run[LAST_X], first = _place(panel, first), _place(panel, last), last
    return count


@kernel
def above_level(table: Floats, runs: Floats, level: float, pieces: Floats) -> tuple[float, int]:
    """Finds the pieces where the density is above a level. Returns their mass and their number."""
    mass, count = 0.0, 0
    for j in range(len(runs)):
        run = runs[j]
        starts_above, ends_above = run[FIRST_HEIGHT] > level, run[LAST_HEIGHT] > level
        if not (starts_above or ends_above):
            continue
        panel, first, last = table[int(run[PANEL]) * FIELDS :], run[FIRST], run[LAST]
        if not starts_above:
            first = _solve(panel, _HEIGHT, level, first, last, 0.5 * (first + last))
        elif not ends_above:
            last = _solve(panel, _HEIGHT, level, last, first, 0.5 * (first + last))
        mass += panel[MASS] * (_curve(panel, last)[0] - _curve(panel, first)[0])
        if not count or pieces[count - 1, 1] < _place(panel, first):
            pieces[count, 0], count = _place(panel, first), count + 1
        pieces[count - 1, 1] = _place(panel, last)
    return mass, count
