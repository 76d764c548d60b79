"""The candidates of rejection sampling with the density to judge them by, here or on a worker."""

from collections.abc import Callable, Sequence
from typing import Any

from ..distributions import Uniform
from ..distributions.axes import Axes
from ..distributions.flat import Flat
from ..engine import functions, sources
from ..engine.pipeline import Pipeline
from ..engine.references import interpretable
from ..engine.streams import Seed


class Candidates:
    def __init__(
        self, density: Callable[..., Any], args: Sequence[Any], axes: Axes, seed: Seed, backend: str
    ) -> None:
        self.density, self._rest = density, (args, axes, seed, backend)
        self.data = args, axes.parts
        self.flat = all(isinstance(axis, Uniform) for axis in axes.parts)
        if self.flat:
            self._source = sources.independent(axes.parts, seed, backend)
        else:
            self._source = sources.weighted(axes.parts, [Flat()] * len(axes), seed, backend)
        self.draws = self._source.first_draws()
        self.function = functions.prepare(
            "density", density, args, self.draws, listed=axes.listed, backend=backend
        )
        if self.function.value:
            raise TypeError(f"density must return one number, not {self.function.results}")

    def __reduce__(self) -> tuple[Any, ...]:
        return functions.reduced(self, *interpretable((self.density, *self._rest)).value)

    def pipeline(self, workers: int) -> Pipeline:
        return Pipeline(self._source, self.function, workers)
