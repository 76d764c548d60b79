"""What a family of distributions must define."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..engine.sources import Kernel
from ..kernels.form import Form
from ..kernels.jit import Floats
from . import compiled
from .parametric import Parametric
from .truncated import Truncated


class Family(Parametric):
    """A family is its kernels and a few static functions of its form.

    They work on numbers and on arrays, and all but `turn_of` are compiled too when a user's
    function calls for them.
    """

    #: Checks the constructor's arguments and makes the form of them.
    form_of: ClassVar[Any]
    #: The standard form's mean and standard deviation.
    moments_of: ClassVar[Any]
    #: Where its density changes direction, which may be outside the support.
    turn_of: ClassVar[Any]
    #: Its tails and their inverses, as `forms.Tail`. Counts need no inverses.
    tail_of: ClassVar[Any] = None
    quantile_of: ClassVar[Any] = None
    #: Its support.
    limits: ClassVar[tuple[float, float]] = 0.0, math.inf
    #: Whether the standard form's draws never round onto an edge or overflow.
    stays_inside: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "form_of" in vars(cls):
            compiled.register(cls)

    def __init__(self, *given: Any, label: str | None = None) -> None:
        template = label or f"{type(self).__name__}({', '.join(['{}'] * len(given))})"
        try:
            form = self.form_of(*given)
            super().__init__(form, template, *given)
        except ValueError:
            _check_shapes(type(self).__name__, given)
            raise

    @property
    def _limits(self) -> tuple[Any, Any]:
        return self.limits

    @property
    def _moments(self) -> tuple[Any, Any]:
        return self.moments_of(self._numpy_form)

    @property
    def _turn(self) -> Any:
        with np.errstate(all="ignore"):
            return np.clip(self.turn_of(self._numpy_form), *self._limits)

    @property
    def _numpy_form(self) -> Form:
        """With NumPy's floats, which give an infinity where Python's would raise."""
        return Form(*map(np.float64, self._form))

    def _tail(self, f: Form, z: Any, upper: bool) -> Any:
        if self.tail_of is None:
            return self._by_cells(lambda cells, z: cells.tail(z, upper), z)
        return self.tail_of(f, z, upper)

    def _quantile(self, f: Form, q: Any, upper: bool) -> Any:
        return (self.quantile_of or super()._quantile)(f, q, upper)

    def _element(self, pick: Callable[[Any], Any]) -> Self:
        return object.__new__(type(self))

    @staticmethod
    def stacked(dists: list[Any]) -> Family | None:
        """One distribution with a first axis for these, if they are alike but for parameters."""
        kinds = {
            (type(d), d.draw_shape, d._flipped) if isinstance(d, Family) else None for d in dists
        }
        if len(kinds) > 1 or None in kinds:
            return None
        first, shape = dists[0], dists[0].draw_shape
        forms = [[np.broadcast_to(v, shape) for v in d._form] if shape else d._form for d in dists]
        form = Form(*np.swapaxes(forms, 0, 1))._replace(step=first._form.step)
        label = f"{len(dists)} of {type(first).__name__}", ()
        return first._element(None)._with(form, _flipped=first._flipped, _label=label)

    def truncate(self, low: ArrayLike | None = None, high: ArrayLike | None = None) -> Parametric:
        return Truncated.of(self, self, low, high)

    def moments_beyond(self, edge: Any, density: Any) -> tuple[Any, Any, Any]:
        """For a standard form cut off below `edge`, where it then has this density.

        Returns whether the tail is so heavy that its moments reach past the range of floats, and
        if so the mean and sd. Only a symmetric family may have such a tail.
        """
        return False, math.nan, math.nan

    def draw_kernel(self, backend: str) -> Kernel:
        if self.kernels.draw is None:
            return super().draw_kernel(backend)
        return Kernel(self.kernels.draw, self._drawn_row())

    def _drawn_row(self) -> Floats:
        if self.stays_inside and (self._form.loc, self._form.scale) == (0, 1):
            return np.array([*self._form, -math.inf, math.inf])  # which spares a pass over them
        return super()._drawn_row()

    def spread(self) -> tuple[float, float]:
        return self.mean(), max(self.std(), self.step)

    def compiled_form(self) -> tuple[compiled.Kind, Form]:
        return compiled.Kind(type(self), whole=True), self._form


def _check_shapes(name: str, given: tuple[Any, ...]) -> None:
    shapes = [np.shape(value) for value in given if np.ndim(value)]
    try:
        np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise ValueError(
            f"the parameters of {name} must broadcast, but have shapes {listed}"
        ) from None
