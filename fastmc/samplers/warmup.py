"""Chains without a gradient: they find the typical set, learn its shape, and choose a thinning."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..kernels.jit import Floats
from ..kernels.walkers import Geometry
from . import geometry
from .mixing import AXES, FACTOR, MOVES, Mixing

#: A window has so many rows from each of four chains, and is thinned so that a few make a draw.
_ROWS, _ROWS_IN_A_DRAW = 400, 4

#: Draws are thinned to about this autocorrelation time.
_TIME_OF_A_DRAW = 0.8

_MOST_WINDOWS, _MOST_AT_THE_LIMIT = 60, 5

#: The most steps in a draw, for each axis and five more.
_MOST_STEPS, _MOST_INTERPRETED_STEPS = 200, 10

#: The warm-up ends once the logs of the scales change by less than these, and a window leaves this
#: share of the steps that the one before needed for a draw.
_SETTLED_STEP, _SETTLED_SHAPE, _PROGRESS = 11.0, 0.7, 0.7

_ENDLESS = 1e140  # beyond, squares of the points would soon overflow

_HARDER = 4  # times the thinning

_TRIES_OF_AN_AXIS = 50  # in a window that moves only along the axes
_FIRST_SCALE = 1e-5  # small, since steps grow quickly and a wild one may overflow the function


class Walk:
    diverged = None

    def __init__(self, mixing: Mixing, tick: Callable[[], None], dense: bool = True) -> None:
        self.mixing, self.tick, self._axes = mixing, tick, mixing.density.dimension
        start = mixing.chains[0].walkers.points[0]
        is_free = np.isinf(mixing.density.bounds).all(axis=1)
        scales = _FIRST_SCALE * np.where(is_free & (abs(start) > 1e-50), abs(start), 1)
        self.shape: Geometry = geometry.initial(start, scales, dense)
        each = _MOST_STEPS if mixing.density.is_compiled else _MOST_INTERPRETED_STEPS
        self.thin, self._most = 4 * self._axes, each * (self._axes + 5)
        self._rows = _ROWS * max(1, 4 // len(mixing.chains))

    def approach(self, most_windows: int) -> int:
        """Moves along the axes until their steps and the density level off. Returns the windows."""
        self.mixing.shares = np.eye(len(MOVES))[AXES]
        thin, windows, is_level = math.ceil(_TRIES_OF_AN_AXIS * self._axes / self._rows), 0, False
        while windows < most_windows and not is_level:
            before = self._axis_steps()
            _, logs = self._window(thin, 1.0)
            windows += 1
            change = float(abs(np.log(self._axis_steps() / before)).max())
            is_level = change < _SETTLED_STEP and not is_climbing(logs, self._axes)
        scales = self._axis_steps() / MOVES[AXES].step if windows else np.ones(self._axes)
        self._reshape(geometry.initial(self.shape.centre, scales, len(self.shape.factor) > 1))
        self.mixing.reshare(self.shape)
        return windows

    def warm_up(self, draws: int | None) -> None:
        """Each window runs on the shape that the one before has shown, and times that."""
        windows = _MOST_WINDOWS
        if draws is not None:
            self._rows = max(min(self._rows, draws * _ROWS_IN_A_DRAW // 10), 20)
            windows = math.ceil(draws * _ROWS_IN_A_DRAW / self._rows)
        windows -= self.approach(min(math.ceil(windows / 4), 3))
        points, time = self.mixing.rows[:, self._rows // 2 :, :-1], math.inf
        thin, longest = math.ceil(self._axes / 4), math.ceil(self._most / _ROWS_IN_A_DRAW)
        cost, at_the_limit, is_learnt = math.inf, 0, False
        for _ in range(windows):
            is_steady = self._refit(points, time)
            points, logs = self._window(thin, 0.5 if is_learnt else 1.0)
            self.mixing.reshare(self.shape)
            time, climbing = autocorrelation_time(points, logs), is_climbing(logs, self._axes)
            before, cost = cost, thin * time
            is_learnt = is_steady and not climbing
            self.thin = min(math.ceil(cost / _TIME_OF_A_DRAW), self._most)
            is_best = cost > _PROGRESS * before or cost < _ROWS_IN_A_DRAW
            is_timed = time < 1.5 * _ROWS_IN_A_DRAW and (time > 2 or thin <= 2)
            at_the_limit += thin == longest
            is_done = is_learnt and is_best and is_timed
            if draws is None and (is_done or at_the_limit == _MOST_AT_THE_LIMIT):
                break
            self._rescue(logs)
            if climbing:
                points = points[:, self._rows // 2 :]
            growth = min(time / _ROWS_IN_A_DRAW, 3 if is_learnt else 1.5)
            thin = min(math.ceil(thin * growth), longest)

    def draw(self, draws: int) -> Iterator[int]:
        """Yields the number of draws so far, now and then."""
        strides = self.mixing.run([self.shape], 1.0, 0.0, self.thin, self.thin * draws)
        return (steps // self.thin for steps in strides)

    def try_harder(self) -> bool:
        """Takes a run that fell short as more warm-up, unless the thinning is at its limit."""
        if self.thin == self._most:
            return False
        self._refit(self.mixing.rows[..., :-1], _ROWS_IN_A_DRAW)
        self._window(math.ceil(self.thin / _ROWS_IN_A_DRAW), 0.5)
        self.mixing.reshare(self.shape)
        self.thin = min(_HARDER * self.thin, self._most)
        return True

    def _refit(self, points: Floats, time: float) -> bool:
        """Says whether the shape has stayed much as it was."""
        flat = points.reshape(-1, self._axes)
        shape, growth = geometry.fitted(self.shape, flat, max(len(flat) / time, 30))
        self._reshape(shape, growth)
        return bool(abs(np.log(growth)).max() < _SETTLED_SHAPE)

    def _window(self, thin: int, gain: float) -> tuple[Floats, Floats]:
        for _ in self.mixing.run([self.shape], 1.0, gain, thin, thin * self._rows):
            self.tick()
        if not abs(self.mixing.rows[..., :-1]).max() < _ENDLESS:
            raise ValueError(
                "the chains run off toward infinity, so log_density seems to have no finite "
                "integral; add priors or bounds"
            )
        return self.mixing.rows[..., :-1], self.mixing.rows[..., -1]

    def _axis_steps(self) -> Floats:
        steps = [chain.tuning.steps[AXES] for chain in self.mixing.chains]
        return np.median(steps, axis=0) * self.shape.scales

    def _reshape(self, shape: Geometry, growth: Floats | float = 1.0) -> None:
        """Steps keep their lengths, though their units change."""
        for steps in (chain.tuning.steps for chain in self.mixing.chains):
            steps[AXES] *= self.shape.scales / shape.scales
            steps[FACTOR] = np.clip(steps[FACTOR] / growth, 0.3, MOVES[FACTOR].step)
            steps[FACTOR + 1 :] = np.maximum(steps[FACTOR + 1 :], 0.1 / self._axes**0.5)
        self.shape = shape

    def _rescue(self, logs: Floats) -> None:
        """A chain that has come to rest far below the best is in a mode without mass."""
        early, late = (part.mean(axis=1) for part in np.array_split(logs, 2, axis=1))
        best, gaps = self.mixing.chains[late.argmax()], late.max() - late
        for lost in np.flatnonzero((gaps > 10 * (self._axes + 5)) & (late - early < gaps / 20)):
            chain = self.mixing.chains[lost]
            chain.walkers.points[:], chain.walkers.logs[:] = best.walkers.points, best.walkers.logs
            chain.tuning.steps[:] = best.tuning.steps


def is_climbing(logs: Floats, axes: int) -> bool:
    """In the typical set, a log density varies by about the root of half the dimension."""
    quarters = [part.mean(axis=1) for part in np.array_split(logs, 4, axis=1)]
    return bool((quarters[3] - quarters[1] > 3 + 2 * math.sqrt(axes)).any())


def autocorrelation_time(points: Floats, logs: Floats) -> float:
    """In rows, for the slowest of the axes, their spreads and the log density.

    It is a rough and quick form of `results.chains`, for all of those at once. Values are
    squashed, in place of ranks.
    """
    values = np.dstack([points, logs]).transpose(2, 0, 1)
    deviations = values - values.mean(axis=(1, 2), keepdims=True)
    sizes = abs(deviations)
    squashed = deviations / (sizes + 2 * sizes.mean(axis=(1, 2), keepdims=True) + 1e-300)
    series = np.concatenate([squashed, abs(squashed)])
    series -= series.mean(axis=(1, 2), keepdims=True)
    rows = series.shape[2]
    spectra = np.fft.rfft(series, rows + rows // 4)
    covariances = np.fft.irfft((spectra.real**2 + spectra.imag**2).sum(axis=1))[:, : rows // 8 * 2]
    covariances = covariances[covariances[:, 0] > 0]
    pairs = (covariances[:, ::2] + covariances[:, 1::2]) / covariances[:, :1]
    times = 2 * np.minimum.accumulate(np.maximum(pairs, 0), axis=1).sum(axis=1) - 1
    return float(max(times.max(), 1)) if len(times) >= 2 * points.shape[2] else rows / 2
