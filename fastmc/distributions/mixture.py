"""A mixture of members of one family, or an array of such mixtures."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine import arguments, drawing
from ..engine.streams import Seed
from ..kernels.jit import Floats, Integers
from . import checks, members
from .affine import Affine, single_move
from .base import Distribution
from .foreign import Foreign, Interface
from .members import Members, Shape
from .tabulated import Tabulated
from .uniform import Uniform

_SLAB = 2**16  # members that are held at once


class Mixture(Distribution, Affine):
    """Each answer has an entry for each of its `elements`, and `mixture[i]` is one of them."""

    def __init__(self, mixed: Members, elements: Integers, label: str) -> None:
        self._members, self._elements, self._label = mixed, elements.ravel(), label
        self._weights, self.draw_shape = mixed.weights, elements.shape

    def __getitem__(self, index: Any) -> Any:
        if not self.draw_shape:
            raise TypeError(f"{self} is one distribution, and has no elements")
        chosen = self._elements[index]
        if not chosen.ndim and len(self._weights) == 1:
            return self._members.of(chosen[None])[0, 0]
        return Mixture(self._members, chosen, self._label)

    def _answer(self, values: Any) -> Any:
        return np.array(values).reshape(self.draw_shape) if self.draw_shape else float(values[0])

    def support(self) -> tuple[Any, Any]:
        low, high = self._members.of(np.zeros(1, np.int64)).support()
        ones = np.ones(len(self._elements))
        return self._answer(low.item(0) * ones), self._answer(high.item(0) * ones)

    @functools.cached_property
    @np.errstate(all="ignore")
    def _moments(self) -> Floats:
        moments = np.empty((2, len(self._elements)))
        for places in self._slabs(len(self._elements)):
            each = self._members.moments(self._elements[places])
            moments[:, places] = members.moments(*each, self._weights)
        return moments

    def mean(self) -> Any:
        return self._answer(self._moments[0])

    def std(self) -> Any:
        return self._answer(np.sqrt(self._moments[1]))

    def logpdf(self, x: ArrayLike, *, backend: str = "auto") -> Any:
        return self._each(members.log_density, checks.number("x", x), backend)

    def cdf(self, x: ArrayLike) -> Any:
        return self._each(members.tail, checks.number("x", x), False)

    def sf(self, x: ArrayLike) -> Any:
        return self._each(members.tail, checks.number("x", x), True)

    def ppf(self, q: ArrayLike) -> Any:
        return self._each(members.quantile, checks.probability("q", q), False)

    def isf(self, q: ArrayLike) -> Any:
        return self._each(members.quantile, checks.probability("q", q), True)

    def mode(self) -> Any:
        if len(self._weights) == 1:
            return self._answer(self._members.of(self._elements).mode()[:, 0])
        return self._answer([shape.mode() for shape in self._shapes()])

    def hdr(self, mass: float = 0.95) -> Floats:
        if len(self._weights) == 1:
            padded = self._members.of(self._elements).hdr(mass)[:, 0]
        else:
            regions = [shape.hdr(arguments.mass(mass)) for shape in self._shapes()]
            padded = np.full((len(regions), max(map(len, regions), default=1), 2), math.nan)
            for row, region in zip(padded, regions, strict=True):
                row[: len(region)] = region
        return padded.reshape(*self.draw_shape, *padded.shape[1:])

    @functools.cached_property
    def _landmarks(self) -> Floats:
        flat = Mixture(self._members, self._elements, "")
        lower = flat.ppf(np.array([members.OUTER, 0.16, 0.5, 0.84])[:, None])
        return np.vstack([lower, flat.isf(members.OUTER)]).T

    def _shapes(self) -> Iterator[Shape]:
        for i, quantiles in enumerate(self._landmarks):
            yield Shape(self._members.of(self._elements[i : i + 1]), self._weights, quantiles)

    def _slabs(self, count: int) -> Iterator[slice]:
        size = _SLAB // (len(self._weights) + 8) + 1
        return (slice(start, start + size) for start in range(0, count, size))

    def _each(self, ask: Callable[..., Floats], at: Any, option: Any) -> Any:
        checks.broadcasting("the argument", at, self.draw_shape)
        at, elements = np.broadcast_arrays(at, self._elements.reshape(self.draw_shape))
        answers, flat, elements = np.empty(at.size), at.ravel(), elements.ravel()
        for places in self._slabs(at.size):
            some = self._members.of(elements[places])
            answers[places] = ask(some, self._weights, flat[places], option)
        return answers.reshape(at.shape) if at.ndim else float(answers[0])

    # Other distributions made from this one

    def _moved(self, shift: Any, factor: Any) -> Any:
        shift, factor, label = single_move(shift, factor, self._label)
        elements = self._elements.reshape(self.draw_shape)
        return Mixture(members.Moved(self._members, shift, factor), elements, label)

    def truncate(self, low: float | None = None, high: float | None = None) -> Tabulated:
        """The distribution given that `low <= X <= high`. Either limit may be left out."""
        if self.draw_shape:
            raise TypeError(f"only one of {self} can be truncated at a time; pick it, as in [0]")
        return Tabulated.between(self, self.logpdf, low, high, "auto")

    # For the pipeline

    def _draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self._members.draw(self._elements, count, rng).reshape(count, *self.draw_shape)

    def drawing(self, seed: Seed, workers: int, backend: str) -> drawing.Drawing:
        """The uniforms of the run only seed the generator that the members draw from."""
        size = len(self._elements)

        def finish(out: Floats) -> None:
            rng, rows = np.random.default_rng(out.ravel()[:4].view(np.uint32)), _SLAB // size + 1
            for start in range(0, len(out), rows):
                out[start : start + rows] = self._draw(min(rows, len(out) - start), rng)

        uniforms = Uniform().drawing(seed, workers, backend)
        return dataclasses.replace(uniforms, size=size, finish=finish)

    def parts(self, log_density: Callable[[Floats], Any] | None = None) -> list[Any]:
        """Several elements are drawn together, and have a joint density only if it is given."""
        interface = Interface(repr(self), self._draw, log_density, self.support(), False)
        if not self.draw_shape:
            interface = interface._replace(log_density=self.logpdf, quantile=self.ppf)
        return [Foreign("dist", interface)]

    def __repr__(self) -> str:
        if self.draw_shape:
            return f"{self._label} ({len(self._elements):,})"
        return f"{self._label}[{self._elements[0]}]"
