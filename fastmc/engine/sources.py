"""Builds the pipeline's sources from distributions, of which it knows only their kernels."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..kernels import sources
from ..kernels.block import BLOCK, Block, Stage
from ..kernels.inversion import Inversion, draw_by_inversion, invert
from ..kernels.jit import Floats
from ..kernels.points import Points
from ..kernels.surrogate import Train
from ..plain import TWINS
from . import backends
from .block_function import BlockFunction
from .pipeline import Source, new_block
from .streams import Seed

# These only show the kernels' argument types.
_ROW, _LANES, _BLOCK = np.empty(0), np.empty(0, np.uint64), new_block(1, 1)


class Kernel(NamedTuple):
    """A kernel, or a Python function that does the same job, and its row of parameters."""

    function: Callable[..., None]
    row: Floats


class Density(Protocol):
    @property
    def dimension(self) -> int: ...

    def density_kernel(self) -> Kernel: ...


class Drawable(Density, Protocol):
    def draw_kernel(self, backend: str) -> Kernel: ...

    def quantile_kernel(self, backend: str) -> Kernel: ...


def _layout(parts: Sequence[Any], kernel_of: Callable[[Any], Kernel]) -> sources.Parts:
    """A part that is repeated has its row only once."""
    placed: dict[int, tuple[Any, int]] = {}
    rows, axes, used = [_ROW], [0], 0
    for part in parts:
        if id(part) not in placed:
            function, row = kernel_of(part)
            placed[id(part)], used = (function, used), used + len(row)
            rows.append(row)
        axes.append(axes[-1] + part.dimension)
    return sources.Parts(
        [placed[id(part)][0] for part in parts],
        np.array(axes),
        np.array([placed[id(part)][1] for part in parts], np.int64),
        np.concatenate(rows),
    )


def _linked(
    kernel: Any, first: tuple[sources.Parts, tuple[Any, ...]], weighed: Sequence[Any], backend: str
) -> tuple[Any, list[sources.Parts]]:
    """Returns a source's kernel, with the parts that make its draws and then each of `weighed`.

    If any part has no compiled kernel, the source is interpreted.
    """
    densities = [_layout(parts, lambda part: part.density_kernel()) for parts in weighed]
    layouts = [first, *((parts, (_ROW, _ROW, 1.0, _ROW)) for parts in densities)]
    compiled = all(function in TWINS for parts, _ in layouts for function in parts.functions)
    return kernel if compiled or backends.is_plain(backend) else kernel.py_func, [
        parts._replace(functions=backends.table(parts.functions, example, backend, compiled))
        for parts, example in layouts
    ]


def log_densities(
    parts: Sequence[Density], backend: str, compiled: bool
) -> tuple[sources.Parts, bool]:
    """Returns their kernels, and whether those and their caller can all be compiled."""
    layout = _layout(parts, lambda part: part.density_kernel())
    compiled &= all(f in TWINS for f in layout.functions) and not backends.is_plain(backend)
    table = backends.table(layout.functions, (_ROW, _ROW, 1.0, _ROW), backend, compiled)
    return layout._replace(functions=table), compiled


def _draws(parts: Sequence[Drawable], backend: str) -> tuple[sources.Parts, tuple[Any, ...]]:
    return _layout(parts, lambda part: part.draw_kernel(backend)), (_LANES, _ROW, _ROW)


def independent(parts: Sequence[Drawable], seed: Seed, backend: str) -> Source:
    """Draws each part from its own distribution."""
    kernel, (draws,) = _linked(sources.draw_independent, _draws(parts, backend), [], backend)
    return Source(Stage(kernel, draws), int(draws.axes[-1]), seed, backend)


def weighted(
    proposal: Sequence[Drawable], target: Sequence[Density], seed: Seed, backend: str
) -> Source:
    """Draws from the proposal, and gives each draw the log weight log(target / proposal)."""
    kernel, parts = _linked(
        sources.draw_weighted, _draws(proposal, backend), [proposal, target], backend
    )
    return Source(Stage(kernel, sources.Importance(*parts)), int(parts[0].axes[-1]), seed, backend)


class Inverter:
    """Makes sources that take points in the unit cube through the parts' quantiles."""

    def __init__(self, drawn: Sequence[Drawable], target: Sequence[Density], backend: str) -> None:
        """With an empty `target` there are no weights."""
        quantiles = _layout(drawn, lambda part: part.quantile_kernel(backend)), (_ROW, _ROW)
        weighed = [drawn if target else [], target]
        self._invert, self._parts = _linked(invert, quantiles, weighed, backend)
        self._backend, self._axes = backend, int(self._parts[0].axes[-1])

    def source(
        self,
        fill: Any,
        points: Points,
        edges: Floats | None,
        train: Train | None,
        kept: Floats | None,
        seed: Seed,
        filled: int,
    ) -> Source:
        backend, compiled = self._backend, self._invert in TWINS
        data = Inversion(
            backends.table([fill], (points, _BLOCK, 0), backend, compiled)[0],
            backends.table([self._invert], (*self._parts, _BLOCK, 0), backend, compiled)[0],
            points,
            np.empty((self._axes, 0)) if kept is None else kept,
            np.empty((0, 0)) if edges is None else edges,
            train,
            *self._parts,
        )
        kernel: Any = draw_by_inversion
        stage = Stage(kernel if compiled else kernel.py_func, data)
        return Source(stage, self._axes, seed, backend, filled)

    @functools.cached_property
    def _scratch(self) -> Block:
        return new_block(self._axes, 1)

    def terms(self, function: BlockFunction, points: Floats) -> Floats:
        """A function's only result times the weight, at these points of the unit cube."""
        block, terms = self._scratch, np.zeros(points.shape[1])
        inverse = backends.runner(self._invert, self._backend)
        for start in range(0, len(terms), BLOCK):
            count = min(BLOCK, len(terms) - start)
            block.x[:, :count], block.x[:, count:] = points[:, start : start + count], 0.5
            block.log_weight[:] = 0.0
            if inverse(*self._parts, block, count):
                function.fill(block.x, block.y, count)
                terms[start : start + count] = block.y[0, :count] * np.exp(block.log_weight[:count])
        return terms


def keys(seed: Seed, backend: str) -> Source:
    """Gives each block only a key, for a function that makes its own draws."""
    return Source(Stage(sources.draw_key, None), sources.KEY_ROWS, seed, backend)
