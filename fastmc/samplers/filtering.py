"""The bootstrap particle filter."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine import arguments, backends, functions, sources, swept
from ..engine.block_function import BlockFunction, noting
from ..engine.lockstep import Lockstep
from ..engine.notices import ConvergenceWarning, warn
from ..engine.pipeline import Source, new_block
from ..engine.progress import Progress
from ..engine.streams import Rng, Seed, seed_of
from ..engine.workers import worker_count
from ..kernels.block import BLOCK, Block
from ..kernels.filtering import Cloud, History, Model, conclude, run_filter
from ..kernels.jit import Floats
from ..kernels.machine import aligned_empty
from ..kernels.moments import FIELDS
from ..kernels.sources import KEY_ROWS
from ..results.filtered import Filtered

_NAMES = "initial", "transition", "log_observation"
_TRIED = 8  # particles on which the compiled functions are checked
_MOST_VALUES = 10**9  # of all particles' states

#: Threads meet after every step, which pays only with so many blocks for each.
_BLOCKS_FOR_A_THREAD = 32

#: The particles have collapsed if so few are effective, or a fiftieth, or of a few dozen just one.
_FEWEST_EFFECTIVE, _ALONE = 10, 1.1


def particle_filter(
    data: ArrayLike,
    initial: Callable[..., Any],
    transition: Callable[..., Any],
    log_observation: Callable[..., Any],
    *,
    n: float,
    args: Sequence[Any] = (),
    rng: Rng = None,
    workers: int | None = None,
    backend: str = "auto",
    progress: bool | None = None,
) -> Filtered:
    """Follows a hidden state through a series of observations, with `n` particles.

    Parameters
    ----------
    data
        An observation for each time: a number or a row. One that is all NaN is skipped.
    initial
        `initial(rng, *args)` draws the state at the first observation, t = 0: a number, or a tuple
        or array of them. The `rng` is that of `simulate`.
    transition
        `transition(rng, state, t, *args)` draws the state at t from the one before.
    log_observation
        `log_observation(y, state, t, *args)` is the log density of `y = data[t]`.
    args, rng, workers, backend, progress
        As for `integrate`.

    Examples
    --------
    >>> track = fm.particle_filter(
    ...     [1.0, float("nan"), 3.0],
    ...     lambda rng: rng.normal(),
    ...     lambda rng, x, t: x + rng.normal(),
    ...     lambda y, x, t: fm.Normal(x, 1).logpdf(y),
    ...     n=100_000,
    ...     rng=1,
    ... )
    >>> track.mean.round(1)
    array([0.5, 0.5, 2.3])
    """
    series, n = _series(data), arguments.count("n", n)
    backend = backends.check(arguments.choice("backend", backend, ["auto", "numba", "python"]))
    workers, seed = worker_count(workers), seed_of(rng)
    run = _Filter(series, (initial, transition, log_observation), args, n, seed, backend)
    with Progress(len(series), progress, "times") as bar:
        run.finish(workers, bar)
    history, shape = run.history, (len(series), *run.state)
    if doubt := _collapse(history.ess, n) or run.dwindling():
        warn(f"not converged: {doubt}", ConvergenceWarning)
    return Filtered(
        log_likelihood=math.fsum(
            [*history.log_mean_weight[history.resampled], history.log_mean_weight[-1]]
        ),
        mean=history.mean.reshape(shape),
        var=history.var.reshape(shape),
        ess=history.ess,
        n=n,
        converged=doubt is None,
        seed=seed,
    )


def _collapse(ess: Floats, n: int) -> str | None:
    if ess.min() >= min(_FEWEST_EFFECTIVE, max(0.02 * n, _ALONE), 0.05 * n):
        return None
    return (
        f"at t = {ess.argmin()} only about {ess.min():.0f} of {n:,} particles "
        "explain the observation; raise n, or give the model heavier tails"
    )


def _series(data: Any) -> Floats:
    series = np.array(
        np.ma.filled(arguments.real_array("data", data).astype(float), np.nan), order="C"
    )
    if not series.ndim or not series.size:
        raise ValueError(f"data must have an observation for each time, not shape {series.shape}")
    return series


class _Filter:
    def __init__(
        self, series: Floats, given: tuple[Any, ...], args: Any, n: int, seed: Seed, backend: str
    ) -> None:
        times, observed = len(series), ~np.isnan(series).reshape(len(series), -1).all(axis=1)
        keys = sources.keys(seed, backend)
        self._functions, self._constant = _prepared(series, observed, given, args, keys)
        self.state, axes = self._functions[0].value, self._functions[0].results
        if n * axes > _MOST_VALUES:
            raise ValueError(
                f"n times the size of a state must be {_MOST_VALUES:,} at most, not {n * axes:,}"
            )
        self._is_compiled = all(f.backend == "numba" for f in self._functions)
        steps = [{0: np.arange(1)}, {0: np.arange(times)}, {0: np.arange(times)}]
        stacks = [
            swept.stack_for_each(f, own, self._is_compiled)
            for f, own in zip(self._functions, steps, strict=True)
        ]
        offsets = np.random.default_rng([*keys.key.tolist(), 1]).random(times)
        self._model = Model._make([*stacks, observed, keys.key, offsets])
        self._size = -(-n // BLOCK)
        log_weights = aligned_empty((n,))
        log_weights[:] = 0.0
        self._cloud = Cloud(
            aligned_empty((2, axes, n)),
            log_weights,
            np.empty(n + 1, np.int32),
            np.empty((self._size, 3)),
            np.empty((self._size + 1, axes, FIELDS)),
        )
        moments, figures = np.empty((2, times, axes)), np.empty((2, times))
        self.history = History._make(
            [*moments, *figures, np.zeros(times, bool), np.zeros(times, np.int64)]
        )
        self._backend, self._loop = backend, backends.caller(run_filter, backend, self._is_compiled)

    def finish(self, workers: int, bar: Progress) -> None:
        size, times = self._size, len(self.history.ess)
        threads = max(1, min(workers, size // _BLOCKS_FOR_A_THREAD)) if self._is_compiled else 1
        with Lockstep(threads) as crew:
            if threads == 1:
                whole = functools.partial(self._run, concluding=True)
                for place in crew.strides(whole, [self._new_blocks()], times * size):
                    bar.update(place // size)
                return
            edges = np.linspace(0, size, threads + 1).astype(int).tolist()
            shares = [(self._new_blocks(), *pair) for pair in itertools.pairwise(edges)]
            for time in range(times):

                def part(share: Any, start: int, stop: int, base: int = time * size) -> None:
                    blocks, first, end = share
                    self._run(blocks, base + first + start, base + min(first + stop, end), False)

                for _ in crew.strides(part, shares, -(-size // threads)):
                    pass
                if not backends.runner(conclude, self._backend)(
                    self._cloud, self.history, time, self._model.offsets[time]
                ):
                    raise _impossible(time)
                bar.update(time + 1)

    def dwindling(self) -> str | None:
        """Resampling can only lose the values of an entry that no transition changes."""
        cloud, n = self._cloud, len(self._cloud.log_weights)
        each = np.exp(cloud.log_weights - cloud.log_weights.max()) if self._constant else None
        for axis in self._constant:
            _, kinds = np.unique(cloud.states[self.history.sides[-1], axis], return_inverse=True)
            weights = np.bincount(kinds, each)
            left = weights.sum() ** 2 / (weights @ weights)
            if left < min(_FEWEST_EFFECTIVE, 0.05 * n):
                return (
                    f"entry {axis} of the state never changes, and only about {left:.0f} of its "
                    f"{n:,} values are left; raise n, or give it a little noise"
                )
        return None

    def _new_blocks(self) -> tuple[Block, Block]:
        axes = self._cloud.states.shape[1]
        moving = new_block(KEY_ROWS + axes, axes)
        return moving, new_block(0, 1)._replace(x=moving.y)

    def _run(self, blocks: tuple[Block, Block], start: int, stop: int, concluding: bool) -> None:
        try:
            reached = self._loop(
                self._model, self._cloud, self.history, blocks, start, stop, concluding
            )
        except Exception:
            _, function, x, _ = self._under_way(blocks)
            with noting(function.where):
                function.explain(x)
                raise
        if reached == stop:
            return
        name, function, x, values = self._under_way(blocks)
        is_observing = name == "log_observation"
        is_allowed = ((values < math.inf) & (is_observing | (values > -math.inf))).all(axis=0)
        if is_allowed.all():
            raise _impossible(int(blocks[0].entry[0]))
        state = x[0 if is_observing else KEY_ROWS :, is_allowed.argmin()].tolist()
        given = "" if name == "initial" else f" for the state {state if self.state else state[0]}"
        raise _refusal(name, values[:, is_allowed.argmin()], function.where + given)

    def _under_way(self, blocks: tuple[Block, Block]) -> tuple[str, BlockFunction, Floats, Floats]:
        time, count = int(blocks[0].entry[0]), int(blocks[0].log_weight[0])
        which = 2 if count < 0 else min(time, 1)
        block, function = blocks[count < 0], self._functions[which].varied({0: time}, f"t = {time}")
        return _NAMES[which], function, block.x[:, : abs(count)], block.y[:, : abs(count)]


def _refusal(name: str, values: Floats, where: str) -> ValueError:
    returned = ", ".join(map(str, values.tolist())).replace("nan", "NaN")
    rule = "finite or -inf" if name == "log_observation" else "finite"
    return ValueError(f"{name} returned {returned} at {where}; it must be {rule}")


def _impossible(time: int) -> ValueError:
    return ValueError(
        f"at time step t = {time} no particle can explain the observation: log_observation is "
        "-inf for all of them; raise n, or give the model heavier tails"
    )


def _prepared(
    series: Floats, observed: Any, given: tuple[Any, ...], args: Any, source: Source
) -> tuple[list[BlockFunction], list[int]]:
    """Each is rewritten as a function of one draw, whose first argument is the time.

    It also returns the entries of the state that start from a continuum, and then stay.
    """
    initial, transition, log_observation = given
    for name, f in zip(_NAMES, given, strict=True):
        args = functions.checked_args(name, f, args)

    def start(rng: Any, t: int, *rest: Any) -> Any:
        return initial(rng, *rest)

    def move(pair: Any, t: int, *rest: Any) -> Any:
        return transition(pair[0], pair[1], t, *rest)

    def weigh(state: Any, t: int, data: Floats, *rest: Any) -> Any:
        return log_observation(data[t], state, t, *rest)

    keys, backend = source.first_draws(_TRIED), source.backend
    first = functions.prepare_simulation("initial", start, (0, *args), keys, backend)
    states = first.at(keys)
    if (wrong := ~np.isfinite(states).all(axis=0)).any():
        raise _refusal("initial", states[:, wrong.argmax()], "t = 0")
    time = min(1, len(series) - 1)
    given_states = np.vstack([keys, states])
    moved = functions.prepare_simulation(
        "transition", move, (time, *args), given_states, backend, first.value
    )
    if moved.results != first.results:
        raise TypeError(
            f"transition must return {first.results} numbers, as initial does, not {moved.results}"
        )
    weighed = functions.prepare(
        "log_observation",
        weigh,
        (int(observed.argmax()), series, *args),
        states,
        listed=bool(first.value),
        backend=backend,
    )
    if weighed.results != 1:
        raise TypeError(f"log_observation must return one number, not {weighed.results}")
    pairs = enumerate(zip(states.tolist(), moved.at(given_states).tolist(), strict=True))
    constant = [axis for axis, (old, new) in pairs if old == new and len(set(old)) == _TRIED]
    return [first, moved, weighed], constant
