"""A user's model, which takes a parameter to a distribution, asked about many at once."""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..distributions import Distribution, from_scipy
from ..distributions.family import Family
from ..distributions.foreign import Interface
from ..engine.frozen import rebuilt_from
from ..engine.numpy_rules import under_numpy_rules
from ..kernels.jit import Floats


def interface_of(dist: Any, workers: int = 1) -> Interface:
    if isinstance(dist, Distribution):

        def draw(count: int, rng: np.random.Generator) -> Floats:
            return dist.sample(count, rng=rng, workers=workers, progress=False)

        return Interface("", draw, dist.logpdf, dist.support(), bool(np.any(dist.step)), dist.ppf)
    if (interface := from_scipy.interface(dist)) is None:
        raise TypeError(
            "model must return a distribution of fastmc's or SciPy's, as "
            f"lambda p: fm.Binomial(10, p) does, not {type(dist).__name__}"
        )
    return interface


def _example(dist: Any) -> Floats:
    return np.asarray(interface_of(dist).draw(2, np.random.default_rng(0)), np.float64)[0]


def _draw_shape(dist: Any) -> tuple[int, ...]:
    return dist.draw_shape if isinstance(dist, Distribution) else _example(dist).shape


class Model:
    """`shape` is that of one draw from it."""

    def __init__(self, function: Callable[..., Any], thetas: Floats) -> None:
        """A few `thetas` show whether it gives the same for an array as for each by itself."""
        if not callable(function):
            raise TypeError(
                "model must be a function from the parameter to a distribution, "
                f"not {type(function).__name__}"
            )
        self._function, self.example = function, function(_each(thetas)[0])
        self._tried, self.shape = thetas, _draw_shape(self.example)
        self._on_arrays, self._takes_arrays = under_numpy_rules(function), False
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            together = self._together(thetas)
            every = range(len(thetas))
            self._takes_arrays = self._agrees(together, thetas, _example(together), every)

    def __reduce__(self) -> tuple[Any, ...]:
        return rebuilt_from(Model, self._function, self._tried)

    def get_fingerprint_state(self) -> Any:
        return self._function

    def at(self, thetas: Floats) -> list[Any]:
        """One distribution with a first axis for the thetas or, failing that, one for each."""
        if self._takes_arrays and len(thetas) > 1:
            return [self._together(thetas)]
        singles = [self._function(theta) for theta in _each(thetas)]
        stacked = Family.stacked(singles) if len(thetas) > 1 else None
        return [stacked] if stacked is not None else singles

    def draw(self, thetas: Floats, count: int, rng: np.random.Generator, workers: int) -> Floats:
        """Has the shape (thetas, count, *shape)."""
        dists = self.at(thetas)
        draws = [interface_of(dist, workers).draw(count, rng) for dist in dists]
        # A branch on the whole array, as with np.any, may show only among many.
        extremes = {0, *np.ravel([thetas.argmin(axis=0), thetas.argmax(axis=0)]).tolist()}
        is_together = self._takes_arrays and len(thetas) > 1
        if is_together and not self._agrees(dists[0], thetas, draws[0][0], extremes):
            self._takes_arrays = False
            return self.draw(thetas, count, rng, workers)
        draws = [np.reshape(each, (count, -1, *self.shape)) for each in draws]
        return np.concatenate(draws, axis=1, dtype=np.float64).swapaxes(0, 1)

    @np.errstate(all="ignore")
    def _agrees(self, together: Any, thetas: Floats, x: Floats, places: Iterable[int]) -> bool:
        """Whether a draw `x` has the densities at some places that the single thetas give it."""
        if x.shape != (len(thetas), *self.shape):
            return False
        logs = _logs(together, x)
        if logs.shape != x.shape:
            return False
        singles = ((i, self._function(_each(thetas[i : i + 1])[0])) for i in places)
        return all(np.allclose(logs[i], _logs(one, x[i]), 1e-9, 1e-9) for i, one in singles)

    def _together(self, thetas: Floats) -> Any:
        """A vector's entries come first, so that `theta[0]` and unpacking mean the same."""
        return self._on_arrays(thetas.T.reshape(*thetas.T.shape, *[1] * len(self.shape)).copy())


def _each(thetas: Floats) -> Any:
    return thetas.copy() if thetas.ndim > 1 else thetas.tolist()


def _logs(dist: Any, x: Floats) -> Floats:
    log_density: Any = interface_of(dist).log_density
    return np.asarray(log_density(x))
