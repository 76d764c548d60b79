"""Sequential Monte Carlo from the prior to the posterior (Del Moral, Doucet and Jasra 2006).

The particles form islands that are resampled apart. So each gives its own evidence and means, and
the spread of those is the error.
"""

import math
from collections.abc import Callable

import numpy as np

from ..engine.lockstep import Lockstep
from ..engine.progress import Progress
from ..engine.streams import Seed
from ..kernels.block import BLOCK
from ..kernels.jit import Floats, Integers
from ..kernels.walkers import Geometry
from ..results import Samples
from ..results.precision import Origin
from . import bridge, geometry
from .density import Density
from .mixing import Mixing, new_key
from .modes import Atlas

_ISLANDS = 32

#: Each rise of the power leaves this share of the particles effective.
_KEPT = 0.5

_MOST_STAGES = 1000

#: Particles move until they are this far along the way to independence of where they were.
_MIXED = 0.75

_MOST_STEPS, _MOST_INTERPRETED_STEPS = 40, 4  # in a stage, for each axis and five more

#: If their evidence leaves fewer islands effective, their spread tells nothing.
_FEWEST_ISLANDS = 8

#: Particles that lag behind the last power move on until their density stops rising.
_LAST_MOVES, _SETTLED = 12, 2.0

_FEWEST_EFFECTIVE, _LARGEST_ERROR = 100, 0.3


class Particles:
    def __init__(
        self, density: Density, x: Floats, rng: np.random.Generator, crew: Lockstep, atlas: Atlas
    ) -> None:
        self._density, self._rng, self._atlas, self._power = density, rng, atlas, 0.0
        low, high = density.bounds.T
        with np.errstate(under="ignore"):
            x = np.clip(x, np.nextafter(low, high), np.nextafter(high, low))
        self._points = density.free(x)
        self._logs = density.logs(self._points)
        self._possible = int((self._logs[:, 1] > -math.inf).sum())
        if not self._possible:
            raise ValueError(
                f"log_likelihood is -inf at all {len(x):,} draws from the prior; raise n, or "
                "narrow the prior to where the data are possible"
            )
        atlas.survey(self._points, self._logs)
        self._islands = np.array_split(np.arange(len(x)), _ISLANDS)
        self._log_evidence = np.zeros(_ISLANDS)
        count = 2 * math.ceil(len(x) / (2 * BLOCK))  # even, for `_halves`
        points, logs = np.array_split(self._points, count), np.array_split(self._logs, count)
        self._groups = list(zip(points, logs, strict=True))
        self._mixing = Mixing(density, self._groups, new_key(rng), crew)
        lower, median, upper = np.quantile(self._points, [0.25, 0.5, 0.75], axis=0)
        self._shape = geometry.initial(median, np.maximum(upper - lower, 1e-300))

    def has_missed_a_mode(self) -> bool:
        return self._atlas.has_missed(self._shape, self._logs.sum(axis=1).max())

    def temper(self, bar: Progress) -> None:
        first = None
        for _ in range(_MOST_STAGES):
            rise = _rise(self._logs[:, 1], 1 - self._power)
            self._power = min(self._power + rise, 1.0) if rise < 1 - self._power else 1.0
            first = first or rise
            self._resample_islands(rise)
            self._move(bar.wait)
            if self._power == 1:
                return
            bar.update(int(100 * math.log(self._power / first) / -math.log(first)))
        raise ValueError(
            f"the likelihood is still too sharp after {_MOST_STAGES:,} stages; is it bounded?"
        )

    def _resample_islands(self, rise: float) -> None:
        log_weights, picks = rise * self._logs[:, 1], []
        for number, members in enumerate(self._islands):
            if log_weights[members].max() == -math.inf:
                # It counts as zero, and only fills its place.
                self._log_evidence[number] = -math.inf
                picks.append(self._systematic(log_weights, len(members)))
            else:
                self._log_evidence[number] += _log_mean(log_weights[members])
                picks.append(members[self._systematic(log_weights[members], len(members))])
        self._take(np.concatenate(picks))

    def _systematic(self, log_weights: Floats, count: int) -> Integers:
        cumulative = np.cumsum(np.exp(log_weights - log_weights.max()))
        places = (np.arange(1, count + 1) - self._rng.random()) / count
        return np.searchsorted(cumulative / cumulative[-1], places)

    def _take(self, picks: Integers) -> None:
        self._points[:], self._logs[:] = self._points[picks], self._logs[picks]

    def _move(self, tick: Callable[[], None]) -> float:
        """Until more steps take them no farther from where they were, as within separate modes.

        Returns the most correlation that is left with those places.
        """
        axes = self._density.dimension
        shapes = [shape for _, shape in self._halves()]
        is_interpreted = self._density.function.backend == "python"
        each = _MOST_INTERPRETED_STEPS if is_interpreted else _MOST_STEPS
        start, taken, reached, batch = self._scores(), 0, 0.0, 4 + axes // 4
        while taken < each * (axes + 5):
            for _ in self._mixing.run(shapes, self._power, 1.0, 0, batch):
                tick()
            self._mixing.reshare(self._shape)
            taken, now = taken + batch, self._scores()
            spreads = start.var(axis=0) + now.var(axis=0)
            progress = ((now - start) ** 2).mean(axis=0)[spreads > 0] / spreads[spreads > 0]
            before, reached = reached, progress.min(initial=1)
            if reached > _MIXED or (taken > 5 * (axes + 5) and reached < 1.1 * before):
                break
            batch = max(batch, taken // 2)
        return max(1 - reached, 0.1)

    def _halves(self) -> list[tuple[Floats, Geometry]]:
        """Each comes with the other's shape: a fit to itself would bias the evidence."""
        halves = [np.vstack([own for own, _ in self._groups[first::2]]) for first in (0, 1)]
        ess = min(len(self._points), self._possible) / 8
        fits = [geometry.fitted(self._shape, half, ess)[0] for half in reversed(halves)]
        self._shape = fits[0]
        modes = self._atlas.modes(fits[0], self._points, self._logs, self._power)
        return [(half, fit._replace(modes=modes)) for half, fit in zip(halves, fits, strict=True)]

    def _scores(self) -> Floats:
        """The whitened points and their likelihoods, squashed against outliers."""
        z = (self._points - self._shape.centre) @ self._shape.inverse
        logs = self._power * self._logs[:, 1]
        scores = np.column_stack([z, (logs - np.median(logs)) / math.sqrt(z.shape[1])])
        return scores / (2 + abs(scores))

    def result(self, seed: Seed, missed: bool) -> Samples:
        """The islands are pooled by their evidence, and then move until that is forgotten."""
        density, n, log_evidence = self._density, len(self._points), _log_mean(self._log_evidence)
        shares = np.exp(self._log_evidence - log_evidence) / _ISLANDS
        error = float(shares.std(ddof=1) * math.sqrt(_ISLANDS))
        inherited = self._disagreement(shares)
        sizes = [len(members) for members in self._islands]
        log_weights = np.repeat(self._log_evidence - np.log(sizes), sizes)
        self._take(self._rng.permutation(self._systematic(log_weights, n)))
        for _ in range(_LAST_MOVES):
            before, left = self._logs.sum(axis=1), self._move(lambda: None)
            rises, inherited = self._logs.sum(axis=1) - before, inherited * left**2
            drift = rises.mean() / max(rises.std(), 1e-9) * math.sqrt(n)  # in standard errors
            if inherited * n < 1 and drift < _SETTLED:
                break
        bridged, its_error = bridge.log_evidence(
            density, self._halves(), 1 / (inherited + 1 / n), self._rng
        )
        if its_error < error or abs(bridged - log_evidence) > 3 * math.hypot(error, its_error):
            log_evidence, error = bridged, its_error
        values, doubt = density.natural(self._points)[0], None
        if drift > 3 * _SETTLED or inherited * _FEWEST_EFFECTIVE > 1 or error > _LARGEST_ERROR:
            doubt = "separate populations of particles disagree; raise n, or narrow the prior"
        if missed:
            doubt = "the density is higher in a narrow part that the particles lose; raise n"
        origin = Origin(1 / inherited, 1 / inherited, doubt or density.doubt(values))
        return Samples(
            values, log_evidence=log_evidence, log_evidence_stderr=error, seed=seed, _origin=origin
        )

    def _disagreement(self, shares: Floats) -> float:
        """The variance that the islands add to the worst mean, over that of one particle."""
        x, effective = self._density.natural(self._points)[0], 1 / (shares**2).sum()
        if effective < _FEWEST_ISLANDS:
            return 1.0
        means = np.array([x[members].mean(axis=0) for members in self._islands])
        variances = shares**2 @ (means - shares @ means) ** 2 * effective / (effective - 1)
        with np.errstate(all="ignore"):
            return float(np.fmax(variances / x.var(axis=0) - 1 / len(x), 1e-100).max())


def _log_mean(logs: Floats) -> float:
    return float(logs.max() + np.log(np.exp(logs - logs.max()).mean()))


def _rise(likelihoods: Floats, most: float) -> float:
    """The rise of the power that keeps `_KEPT` of the possible particles effective."""
    gaps = likelihoods[likelihoods > -math.inf] - likelihoods.max()

    def is_gentle(rise: float) -> bool:
        weights = np.exp(rise * gaps)
        return weights.sum() ** 2 >= _KEPT * len(gaps) * (weights @ weights)

    if is_gentle(most):
        return most
    low, high = math.log(min(0.1 / -gaps.min(), most)), math.log(most)
    while high - low > 0.02:
        middle = (low + high) / 2
        low, high = (middle, high) if is_gentle(math.exp(middle)) else (low, middle)
    return math.exp(low)
