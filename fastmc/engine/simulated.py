"""A user's function that makes its own draws. A block's simulations share one stream, in order."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..kernels.generator import LANES, Words, seed_lanes
from ..kernels.jit import Floats
from ..kernels.sources import KEY_ROWS
from ..kernels.stream import FILLS, STOCK, Stream
from . import backends
from .draw_by_draw import DrawByDraw
from .drawing import stream_fills
from .rng import Rng

_KINDS = len(FILLS)

#: The interpreter stops after so many draws when it only checks compiled code, or explains it.
_CHECKING, _EXPLAINING = 200, 10**6


class Simulated(DrawByDraw):
    """`f(rng, *args)` by the interpreter. A block's first column is the key of its stream."""

    def __init__(
        self,
        f: Callable[..., Any],
        args: tuple[Any, ...],
        first: Floats,
        backend: str,
        state: tuple[int, ...] | None,
    ) -> None:
        """It tries `f` for as many of the columns of `first` as is quick: `tried`."""
        self._seed, self._fills = backends.runner(seed_lanes, backend), stream_fills(backend, False)
        self.set_function(f, args)
        self.draw, self._has_state = state or (), state is not None
        self._known = first[:, 0].tobytes(), self._run(first, self._fills, _CHECKING)
        self.tried = first[:, : len(self._known[1])]
        self._learn(self._known[1][0])

    def _vary(self, changes: Mapping[int, Any]) -> None:
        super()._vary(changes)
        self._known = b"", []

    def _values(self, x: Floats) -> list[Any]:
        key, values = self._known
        if x[:, 0].tobytes() == key and x.shape[1] <= len(values):
            return values[: x.shape[1]]
        return self._run(x, self._fills)

    @np.errstate(all="ignore")
    def _run(self, x: Floats, fills: Any, most_draws: float = math.inf) -> list[Any]:
        key, lanes = x[:KEY_ROWS, 0].copy().view(np.uint64), np.empty(4 * LANES, np.uint64)
        self._seed(key, 0, lanes)
        rng = Rng(Stream(fills, lanes, np.empty(_KINDS * STOCK), np.zeros(_KINDS, np.int64)), key)
        values: list[Any] = []
        for state in x[KEY_ROWS:].T:
            if rng.calls >= most_draws:
                break
            values.append(self._value((rng, rng.mark(), state)))
        return values

    def _given(self, draw: Any, float_type: type) -> Any:
        rng, _, state = draw
        rng.kinds = float_type, np.int64 if float_type is np.float64 else int
        if not self._has_state:
            return rng
        return rng, super()._given(state if self.draw else state.item(), float_type)

    def _value_under_numpy_rules(self, draw: Any) -> Any:
        rng, mark, _ = draw
        rng.wind_back(mark)
        return super()._value_under_numpy_rules(draw)

    def nudged(self, points: Floats, factor: float) -> Floats:
        def nudging(fill: Callable[..., None]) -> Callable[..., None]:
            def nudged_fill(lanes: Words, out: Floats) -> None:
                fill(lanes, out)
                out *= min(factor, 1 / factor)  # a uniform must stay below 1

            return nudged_fill

        return np.reshape(
            np.transpose(self._run(points, list(map(nudging, self._fills)))), (self.results, -1)
        )

    def rerun(self, x: Floats) -> None:
        self._run(x, self._fills, _EXPLAINING)

    def show(self, point: Floats, number: int | None = None) -> str:
        which = "one of the first simulations" if number is None else f"simulation {number + 1:,}"
        return which + (self.where and f" with {self.where}")
