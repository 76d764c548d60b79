"""Covers a scanned density with panels, by adaptive Clenshaw-Curtis quadrature in log space."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from ..kernels import panels
from ..kernels.jit import Floats
from .domain import Domain
from .scan import LOG_NEGLIGIBLE, Cap, Scan

NODES = chebyshev.chebpts2(panels.NODES)

# From the values at the nodes: the series, that of its integral, its slope there, and the integral.
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(NODES, panels.NODES - 1))
_TO_INTEGRAL = chebyshev.chebint(_TO_SERIES, lbnd=-1).T
_TO_SLOPE = chebyshev.chebval(NODES, chebyshev.chebder(_TO_SERIES))
_WEIGHTS = _TO_INTEGRAL.sum(axis=1)
_MEASURES = np.column_stack([_WEIGHTS, _TO_SERIES[-2:].T])
_ALONG, _QUARTERS = (NODES + 1) / 2, np.arange(5) / 4

#: A panel with a share s of the mass may be off by this times √s, so the tails keep digits too.
_TOLERANCE = 1e-11

#: The rounding of a log density that is a long sum, as a share of its size.
_ROUNDING = 256 * np.finfo(float).eps

#: An error that falls by less than this while the panel narrows sixteenfold is noise.
_PROGRESS = 8

#: With a smaller relative error, a panel's mass is roughly right.
_RESOLVED = 0.01

_MANY_PANELS, _MOST_PANELS, _MOST_POLES = 2**9, 2**15, 16


class Quadrature(NamedTuple):
    table: Floats  #: a row for each panel, as `kernels.panels` reads it
    log_mass: float
    mean: float
    std: float
    nodes: Floats  #: with their `weights`, a rule for the expectation of a smooth function
    weights: Floats
    poles: list[float]
    cliffs: list[float]
    error: float  #: the share of the mass that is in doubt, if the density was too rough


class _Batch(NamedTuple):
    start: Floats
    end: Floats
    top: Floats  #: each panel's highest log density
    heights: Floats  #: at the nodes, as shares of that
    mean_height: Floats
    error: Floats  #: relative to the panel's own mass

    @property
    def log_masses(self) -> Floats:
        return self.top + np.log((self.end - self.start) * self.mean_height)

    def only(self, chosen: np.ndarray) -> _Batch:
        return _Batch(*(field[chosen] for field in self))


class _Pole(Exception):
    """The panels have closed in on a singularity that the scan did not land on."""


@np.errstate(all="ignore")
def quadrature(log_density: Callable[[Floats], Floats], domain: Domain) -> Quadrature:
    poles: list[float] = []
    while True:
        scan = Scan(log_density, domain, poles)
        try:
            return _assembled(scan, *_refined(log_density, scan))
        except _Pole as pole:
            if len(poles) >= _MOST_POLES:
                raise ValueError(
                    f"the density has over {_MOST_POLES} singularities; name them in points="
                ) from None
            poles = [*scan.poles, *pole.args]


def _first_panels(scan: Scan) -> tuple[Floats, Floats]:
    """Joins the scan's cells that matter, up to a turn or a fall of about 1.5 sd of a normal."""
    x, logs = scan.x, scan.logs
    matters = scan.log_masses + scan.leverage(x[1:]) > scan.log_unit + 2 * LOG_NEGLIGIBLE
    band = np.floor(np.sqrt(logs.max() - logs) * (math.sqrt(2) / 1.5))
    rises = logs[1:] > logs[:-1]
    is_edge = np.ones(len(x), bool)
    is_edge[1:-1] = (rises[1:] != rises[:-1]) | (band[2:] != band[1:-1])
    is_edge[1:-1] |= matters[1:] != matters[:-1]
    for cap in scan.caps:  # no polynomial follows a power over more than a few doublings
        if cap.end.outward or abs(cap.power - round(cap.power)) > 1e-6:
            band = np.frexp(x - cap.end.anchor)[1] >> 1
            is_edge[1:] |= (band[1:] != band[:-1]) & matters & (logs[1:] != logs[:-1])
    edges = np.flatnonzero(is_edge)
    kept = matters[edges[:-1]]
    return x[edges[:-1][kept]], x[edges[1:][kept]]


def _measured(
    log_density: Callable[[Floats], Floats], scan: Scan, start: Floats, end: Floats
) -> _Batch:
    width = (end - start)[:, None]
    x = start[:, None] + width * _ALONG
    x[:, -1] = end
    logs = log_density(x.ravel()).reshape(x.shape)
    if not np.isfinite(logs).all():
        if (logs == math.inf).sum() == 1:
            raise _Pole(float(x[logs == math.inf][0]))
        wrong = ~(logs < math.inf)
        logs[wrong] = -math.inf
        near = logs.max(axis=1, keepdims=True) + np.log(width) - scan.log_unit
        scan.excuse(x[wrong], np.broadcast_to(near, x.shape)[wrong])
    top = np.maximum(logs.max(axis=1), -np.finfo(float).max)
    logs -= top[:, None]
    # Where floats are coarse beside a panel, a node is not quite where it should be.
    if (width[:, 0] < 1e-3 * abs(start)).any():
        slips, given = 2 * ((x - start[:, None]) / width - _ALONG), logs
        for _ in range(2):
            logs = given - np.nan_to_num((logs @ _TO_SLOPE) * slips).clip(-0.5, 0.5)
    heights = np.exp(logs)
    measures = heights @ _MEASURES
    error = (abs(measures[:, 1]) + abs(measures[:, 2])) / np.maximum(measures[:, 0], 1e-300)
    return _Batch(start, end, top, heights, measures[:, 0] / 2, error)


def _refined(log_density: Callable[[Floats], Floats], scan: Scan) -> tuple[_Batch, float]:
    """Quarters the panels until each is exact, or down to the noise or to a few floats."""
    start, end = _first_panels(scan)
    done: list[_Batch] = []
    count = 0
    parent = grandparent = np.full(len(start), math.inf)
    # A panel that is not resolved may overstate its mass, so shares are of what is certain.
    log_total, unresolved = scan.log_least_mass(), 0.0
    while True:
        batch = _measured(log_density, scan, start, end)
        log_masses = batch.log_masses
        log_certain = np.logaddexp.reduce(log_masses[batch.error < _RESOLVED], initial=-math.inf)
        log_total = log_certain.clip(log_total)
        log_shares = np.minimum(log_masses - log_total, 0)
        importance = np.minimum(log_shares + scan.leverage(start), 0)
        allowed = np.maximum(_TOLERANCE * np.exp(-importance / 2), _ROUNDING * abs(batch.top))
        is_open = batch.error > np.minimum(allowed, np.exp(-log_shares) * 1e-3)
        if len(done) >= 2 and is_open.any():
            stalls = (batch.error * _PROGRESS > grandparent).reshape(-1, 4).sum(axis=1) >= 3
            is_small = (batch.error < _RESOLVED) | (batch.error * np.exp(log_shares) < 1e-9)
            is_open &= ~(stalls.repeat(4) & is_small)
        if count > _MANY_PANELS:  # a rough density must do without the digits of its tails
            is_open &= batch.error * np.exp(importance) > _TOLERANCE / 10
        finest = end - start <= np.maximum(64 * np.spacing(abs(start)), 1e-290)
        if (is_open & finest).any():
            _look_for_pole(log_density, scan, batch.only(is_open & finest & (log_shares > -28)))
            unresolved += (batch.error * np.exp(log_shares))[is_open & finest].sum()
        is_open &= ~finest
        count += len(start)
        if not is_open.any() or count + 4 * is_open.sum() > _MOST_PANELS:
            whole = _Batch(*map(np.concatenate, zip(*done, batch, strict=True)))
            return whole, unresolved + float((batch.error * np.exp(log_shares))[is_open].sum())
        done.append(batch.only(~is_open))
        edges = start[is_open, None] + (end - start)[is_open, None] * _QUARTERS
        edges[:, -1] = end[is_open]
        start, end = edges[:, :-1].ravel(), edges[:, 1:].ravel()
        parent, grandparent = batch.error[is_open].repeat(4), parent[is_open].repeat(4)


def _look_for_pole(log_density: Callable[[Floats], Floats], scan: Scan, stuck: _Batch) -> None:
    """At a pole, unlike a step or a narrow peak, the log density falls alike at every scale."""
    if not stuck.top.size:
        return
    i = stuck.top.argmax()
    floats = np.linspace(stuck.start[i], stuck.end[i], 129)
    place = float(floats[np.nan_to_num(log_density(floats), nan=math.inf).argmax()])
    distances = np.outer([-1, 1], [2.0**8, 2.0**16, 2.0**24]) * math.ulp(place)
    x = (place + distances).clip(scan.x[0], scan.x[-1])
    near, far = -np.diff(log_density(x.ravel()).reshape(x.shape)).T
    known = *scan.poles, scan.domain.low, scan.domain.high
    is_new = all(abs(place - pole) > 2**26 * math.ulp(place) for pole in known)
    if is_new and ((near > 0.01) & (near < 2 * far) & (far < 2 * near)).any():
        raise _Pole(place)


def _assembled(scan: Scan, batch: _Batch, error: float) -> Quadrature:
    log_masses = np.append(batch.log_masses, [cap.log_mass for cap in scan.caps])
    # Measured from the largest, since the log density's size would cost the shares their digits.
    top = batch.top.max()
    shares = np.exp(batch.top - top + np.log((batch.end - batch.start) * batch.mean_height))
    shares = np.append(shares, np.exp(log_masses[len(shares) :] - top))
    total, count = shares.sum(), len(batch.top)
    table = np.zeros((len(shares), panels.FIELDS))
    table[:, panels.MASS] = shares = shares / total
    table[:count, panels.START], table[:count, panels.END] = batch.start, batch.end
    heights = batch.heights / np.maximum(2 * batch.mean_height, 1e-300)[:, None]
    table[:count, panels.SERIES :] = heights @ _TO_INTEGRAL
    for row, cap in zip(table[count:], scan.caps, strict=True):
        row[: panels.END + 1] = sorted([cap.joint, cap.end.place])
        row[panels.ANCHOR], row[panels.POWER] = cap.end.anchor, cap.power

    centre = batch.start[shares[:count].argmax()]
    offsets = (batch.start - centre)[:, None] + (batch.end - batch.start)[:, None] * _ALONG
    weights = heights * _WEIGHTS * shares[:count, None]
    caps = list(zip(scan.caps, shares[count:], strict=True))
    mean, std = _moments(offsets, weights, centre, caps)
    error += sum(share * cap.doubt / abs(cap.power) for cap, share in caps)
    table = table[shares > 1e-300]
    table = table[table[:, panels.START].argsort()]
    masses = table[:, panels.MASS]
    table[1:, panels.BELOW] = masses[:-1].cumsum()
    table[-2::-1, panels.ABOVE] = masses[:0:-1].cumsum()
    nodes = np.append(centre + offsets, [cap.joint for cap in scan.caps])
    weights = np.append(weights, shares[count:])
    log_mass, places = float(top) + math.log(total), (scan.poles, scan.cliffs())
    return Quadrature(table, log_mass, mean, std, nodes, weights, *places, error)


def _moments(
    offsets: Floats, weights: Floats, centre: float, caps: list[tuple[Cap, float]]
) -> tuple[float, float]:
    """A cap counts as its mean and its spread about that, where it has them."""
    caps = [(cap, share) for cap, share in caps if share > 1e-300]
    if unbounded := [cap.end.place for cap, _ in caps if not cap.has_moment(1)]:
        return sum(unbounded), abs(sum(unbounded))
    reaches = [(cap.joint - cap.end.anchor, cap.power) for cap, _ in caps]
    means = [
        cap.end.anchor - centre + reach * p / (p + 1)
        for (cap, _), (reach, p) in zip(caps, reaches, strict=True)
    ]
    offsets, weights = np.append(offsets, means), np.append(weights, [share for _, share in caps])
    shift = float(weights @ offsets)
    if not all(cap.has_moment(2) for cap, _ in caps):
        return centre + shift, math.inf
    spreads = [
        reach * math.sqrt(share * p / (p + 2)) / (p + 1)
        for (_, share), (reach, p) in zip(caps, reaches, strict=True)
    ]
    deviations = np.append((offsets - shift) * np.sqrt(weights), spreads)
    unit = abs(deviations).max()
    return centre + shift, float(unit * np.linalg.norm(deviations / unit))
