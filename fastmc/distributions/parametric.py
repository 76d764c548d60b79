"""A standard form, shifted and scaled. Subclasses describe the standard form alone."""

import abc
import copy
import functools
import math
import sys
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..engine import arguments, backends, drawing
from ..engine.records import Compilable
from ..engine.sources import Kernel
from ..engine.streams import Seed
from ..kernels import tables
from ..kernels.families import Kernels
from ..kernels.form import Form
from ..kernels.jit import Floats
from . import checks, forms, regions, rows, search, staircase
from .affine import Affine
from .base import Distribution
from .cells import Cells, Outline

_quietly = np.errstate(all="ignore")

_KEPT_CELLS = 2**22  # of all elements together

_next_floats = np.errstate(under="ignore")(lambda a, b: np.nextafter(a, b))


class Parametric(Distribution, Affine, Compilable):
    """What is cached describes the standard form, so a shifted or scaled copy keeps it."""

    kernels: Kernels
    dimension = 1

    _flipped = False  # whether the scale is negative
    _shift: Any = 0.0  # with `_factor`, what `repr` shows of the operators that were applied
    _factor: Any = 1.0

    def __init__(self, form: Form, template: str, *shown: Any) -> None:
        self._label = template, shown
        self._set(form)

    @property
    @abc.abstractmethod
    def _limits(self) -> tuple[Any, Any]:
        """The standard form's support."""

    @property
    @abc.abstractmethod
    def _moments(self) -> tuple[Any, Any]:
        """Its mean and its standard deviation."""

    @property
    @abc.abstractmethod
    def _turn(self) -> Any:
        """The point of its support where the density changes direction, or else any."""

    @abc.abstractmethod
    def _tail(self, f: Form, z: Any, upper: bool) -> Any:
        """Its mass up to z, or above it."""

    @abc.abstractmethod
    def _element(self, pick: Callable[[Any], Any]) -> Self:
        """The standard form, with `pick` applied to each array."""

    @abc.abstractmethod
    def truncate(self, low: ArrayLike | None = None, high: ArrayLike | None = None) -> Parametric:
        """The distribution given that `low <= X <= high`. Either limit may be left out."""

    def _quantile(self, f: Form, q: Any, upper: bool) -> Any:
        """The inverse of `_tail`. This one searches among the counts."""
        (low, high), last = self._limits, self._turn

        def is_reached(k: Any) -> Any:
            return (self._tail(f, k, True) <= q if upper else self._tail(f, k, False) >= q) | sure

        sure = (q <= 0) | (q >= 1)  # the caller answers these with the limits
        while True:
            done = is_reached(last) | (last >= high)
            if np.all(done):
                return search.first(is_reached, low, last, whole=True)
            last = np.where(done, last, np.minimum(2 * last + 1, high))

    # The questions

    @property
    def step(self) -> Any:
        return self._form.step and abs(self._form.scale)

    def support(self) -> tuple[Any, Any]:
        return self._answer(self._form.low), self._answer(self._form.high)

    @_quietly
    def mean(self) -> Any:
        return self._answer(self._form.loc + self._form.scale * self._moments[0])

    @_quietly
    def std(self) -> Any:
        return self._answer(abs(self._form.scale) * self._moments[1])

    @_quietly
    def mode(self) -> Any:
        return self._answer(self._placed(regions.mode(self.standard, self._turn)))

    @_quietly
    def hdr(self, mass: float = 0.95) -> Floats:
        pieces = regions.hdr(self.standard, self._turn, arguments.mass(mass))
        limits = np.sort([self._answer(self._placed(limit)) for limit in pieces], axis=0)
        return np.moveaxis(limits, 0, -1).reshape(*self.draw_shape, len(pieces) // 2, 2)

    def logpdf(self, x: ArrayLike, *, backend: str = "auto") -> Any:
        points, backend = checks.number("x", x, copy=False), backends.check(backend)
        if self.draw_shape or type(points) is not float:
            checks.broadcasting("x", points, self.draw_shape)
            return rows.log_density(self.kernels, self._form, points, backend)
        return backends.runner(self.kernels.log_density, "python")(self._form, np.float64(points))

    def cdf(self, x: ArrayLike) -> Any:
        return self._ask(forms.tail, self._tail, checks.number("x", x), upper=False)

    def sf(self, x: ArrayLike) -> Any:
        return self._ask(forms.tail, self._tail, checks.number("x", x), upper=True)

    def ppf(self, q: ArrayLike) -> Any:
        return self._ask(forms.quantile, self._quantile, q, upper=False)

    def isf(self, q: ArrayLike) -> Any:
        return self._ask(forms.quantile, self._quantile, q, upper=True)

    @_quietly
    def _ask(self, question: Callable[..., Any], standard: forms.Tail, at: Any, upper: bool) -> Any:
        checks.broadcasting("x" if question is forms.tail else "q", at, self.draw_shape)
        answer = question(standard, self._form, self._flipped, at, upper)
        return answer if np.ndim(answer) else float(answer)

    def _answer(self, value: Any) -> Any:
        return np.broadcast_to(value, self.draw_shape).copy() if self.draw_shape else float(value)

    def _placed(self, z: Any) -> Any:
        """loc + scale * z, with the limits exact."""
        f, (first, last) = self._form, self._limits[:: -1 if self._flipped else 1]
        return np.where(z == first, f.low, np.where(z == last, f.high, f.loc + f.scale * z))

    # Other distributions made from this one

    def _set(self, form: Form) -> None:
        self._form, self.draw_shape = form, ()
        if set(map(type, form)) != {float}:
            self._form = form = Form(*(field if np.ndim(field) else float(field) for field in form))
            self.draw_shape = np.broadcast(*form).shape
        size, after = abs(form.scale), _next_floats if self.draw_shape else math.nextafter
        fits = (sys.float_info.min <= size) & (size < math.inf) & (abs(form.loc) < math.inf)
        fits = fits & (bool(form.step) or after(form.low, form.high) < form.high)
        if fits is not True and not np.all(fits):
            raise ValueError(f"{self} is too wide or too narrow for floats; rescale the variable")

    def _with(self, form: Form, **attributes: Any) -> Self:
        other = copy.copy(self)
        vars(other).update(attributes)
        other._set(form)
        return other

    def _moved(self, shift: Any, factor: Any) -> Self:
        checks.broadcasting("the operand", np.add(shift, factor), self.draw_shape)
        form, negative = forms.moved(self._form, shift, factor), np.less(factor, 0)
        if negative.any() != negative.all():
            raise ValueError("the factors of a distribution must all have the same sign")
        shown = {"_shift": shift + factor * self._shift, "_factor": factor * self._factor}
        return self._with(form, _flipped=self._flipped != negative.any(), **shown)

    @functools.cached_property
    def standard(self) -> Self:
        """This distribution without its shift and scale."""
        low, high = self._limits
        form = self._form._replace(loc=0.0, scale=1.0, low=low, high=high, end=1.0)
        return self._with(form, _flipped=False)

    def __getitem__(self, index: Any) -> Self:
        """The distribution of some elements, where the parameters are arrays."""
        if not self.draw_shape:
            raise TypeError(f"{self} is one distribution, and has no elements")

        def pick(value: Any) -> Any:
            return np.broadcast_to(value, self.draw_shape)[index] if np.ndim(value) else value

        form, label = Form(*map(pick, self._form)), ("({})[{}]", (self, str(index)))
        return self._element(pick)._with(form, _flipped=self._flipped, _label=label)

    # Numerical answers, for which each element has cells of its own

    def _outline(self, backend: str) -> Outline:
        smooth = self.standard._form._replace(step=0.0, offset=0.0)
        log_density = functools.partial(rows.log_density, self.kernels, smooth, backend=backend)
        low, high = rows.inner_limits(self.standard._form)
        return Outline(log_density, low, high, self._turn, self._form.step)

    @functools.cached_property
    def _cells(self) -> dict[int, Cells]:
        return {}

    def _by_cells(
        self, ask: Callable[[Cells, Any], Any], at: Any, known: Any = np.nan, wanted: Any = True
    ) -> Any:
        """Replaces `known` by `ask(cells, at)` for the elements of the standard form `wanted`."""
        standard, shape = self.standard, self.standard.draw_shape
        numbers = np.arange(math.prod(shape)).reshape(shape)
        at, owners, known = np.broadcast_arrays(at, numbers, known)
        answers = known.astype(np.float64)
        for i in numbers[np.broadcast_to(wanted, shape)].tolist():
            cells = self._cells.get(i)
            if cells is None:
                element = standard[np.unravel_index(i, shape)] if shape else standard
                cells = Cells(element._outline("auto"))
            if len(self._cells) * len(cells) < _KEPT_CELLS:
                self._cells[i] = cells
            answers[owners == i] = ask(cells, at[owners == i])
        return answers[()]

    # For the pipeline and the searches that go with it

    def drawing(self, seed: Seed, workers: int, backend: str) -> drawing.Drawing:
        if not self.draw_shape:
            return drawing.of_part(self, seed, workers, backend)
        low, high = rows.inner_limits(self._form)
        form = rows.flat_form(self._form._replace(low=low, high=high), self.draw_shape)
        size = math.prod(self.draw_shape)
        return drawing.of_elements(self.kernels.store_each, form, size, seed, workers, backend)

    def density_kernel(self) -> Kernel:
        return Kernel(self.kernels.add, rows.row_of(self._form))

    def draw_kernel(self, backend: str) -> Kernel:
        """Draws from a table, for a form that has no sampler of its own."""
        made, key = vars(self.standard).setdefault("_tables", {}), backends.is_plain(backend)
        if key not in made:
            made[key] = staircase.table(self._outline(backend), self.kernels.draw_from_cells)
        function, table = made[key]
        return Kernel(function, np.concatenate([rows.row_of(self._form), table]))

    def quantile_kernel(self, backend: str) -> Kernel:
        masses = self._masses()
        if self.kernels.invert and masses:
            return Kernel(self.kernels.invert, np.append(self._drawn_row(), masses))
        if self.step:
            drawn = self.draw_kernel(backend)
            if drawn.function is tables.draw_listed:
                return Kernel(tables.invert_listed, drawn.row)

        def invert(row: Floats, x: Floats) -> None:
            x[:] = self.standard.ppf(x)

        return Kernel(invert, rows.row_of(self._form))

    def _drawn_row(self) -> Floats:
        """For the family's own vector kernels."""
        return rows.row_of(self._form)

    def _masses(self) -> tuple[float, float, float] | None:
        """The family's mass below the support, above it and in it, if floats can hold them."""
        return 0.0, 0.0, 1.0

    def marginals(self) -> list[Self]:
        return [self]

    def parts(self) -> list[Any]:
        return [self[i] for i in range(self.draw_shape[0])] if self.draw_shape else [self]

    def nearest(self, x: Floats) -> Floats:
        f = self._form
        return f.loc + f.scale * np.rint((x - f.loc) / f.scale) if f.step else x

    def piles(self) -> list[tuple[float, float, float]]:
        f = self._form
        return rows.piles(self, f) if not f.step and (0 < f.a < 1 or 0 < f.b < 1) else []

    # As a value

    def get_fingerprint_state(self) -> Any:
        """The repr has every digit of every parameter, unless it abbreviates an array."""
        text = repr(self)
        return text, self._form if "..." in text else ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Parametric) or other.kernels is not self.kernels:
            return False
        pairs = zip(self._form._replace(end=0), other._form._replace(end=0), strict=True)
        same = (np.all(a == b) if self.draw_shape else a == b for a, b in pairs)
        return self.draw_shape == other.draw_shape and all(same)

    def __hash__(self) -> int:
        return hash((self.kernels, self.draw_shape or self._form._replace(end=0)))

    def __repr__(self) -> str:
        template, shown = self._label
        text = template.format(*map(_written, shown))
        if "_shift" not in vars(self):  # no operator was applied
            return text
        text = f"{checks.written(self._factor)} * {text}" if np.any(self._factor != 1) else text
        return f"{checks.written(self._shift)} + {text}" if np.any(self._shift != 0) else text


def _written(shown: Any) -> Any:
    return shown if shown is None or isinstance(shown, str | Parametric) else checks.written(shown)
