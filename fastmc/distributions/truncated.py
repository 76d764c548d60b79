"""A family's distribution between two limits."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..engine import drawing
from ..engine.streams import Seed
from ..kernels.families import Kernels
from ..kernels.form import Form
from ..kernels.jit import Floats
from . import checks, compiled, forms, rows
from .cells import Outline
from .parametric import Parametric
lazy from .uniform import Uniform

#: The family's own tails serve if their difference keeps this share of them, and so all but three
#: digits, and if it is far from underflow. In a far tail or a narrow range, cells take over.
_LEAST_SHARE, _LEAST_MASS = 1e-3, 1e-200

_INVERTED = 2**16  # draws at a time, where each element would need a table of its own


class Truncated(Parametric):
    """What `truncate` returns. `_whole` is the family's standard form."""

    def __init__(self, whole: Any, low: Any, high: Any) -> None:
        """The standard form, between limits on its own scale."""
        self._whole, self._between = whole, (low, high)
        form = forms.limited(whole._form, low, high, 0.0)
        super().__init__(form, "{}.truncate({}, {})", whole, low, high)
        self._mass, larger = self._mass_between(low - whole.step, high)
        self._is_hard = ~np.asarray(self._mass > np.maximum(_LEAST_SHARE * larger, _LEAST_MASS))
        if whole.step and getattr(whole, "tail_of", None) is None:
            self._is_hard |= True  # the family's tails come from cells too
        log_mass = self._patched(lambda cells, _: cells.log_mass, 0.0, np.log(self._mass))
        rule = "have some of the distribution between them, spread over more than one float"
        checks.require(np.isfinite(log_mass), "low and high", rule, None)
        self._set(self._form._replace(offset=-log_mass))
        vars(self).pop("standard", None)  # cells may have asked for it before it had its offset

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, dist: Parametric, family: Parametric, low: Any, high: Any) -> Parametric:
        """Truncates `dist`, which is of `family`."""
        given = checks.limits(low, high)
        for name, limit in zip(("low", "high"), given, strict=True):
            checks.broadcasting(name, limit, dist.draw_shape)
        f, order = forms.cut(dist._form, dist._flipped, *given), -1 if dist._flipped else 1
        kept = np.all(f.low == dist._form.low) and np.all(f.high == dist._form.high)
        if kept and np.broadcast(*f).shape == dist.draw_shape:
            return dist
        limits = []
        for new, old, z in zip((f.low, f.high), dist.support(), dist._limits[::order], strict=True):
            cut = np.clip((new - f.loc) / f.scale, *dist._limits)
            limits.append(np.where(new == old, z, np.rint(cut) if f.step else cut)[()])
        standard = cls(family.standard, *limits[::order])
        is_expression = repr(dist)[0] in "-[0123456789"  # it starts with a shift or a factor
        template = "({}).truncate({}, {})" if is_expression else "{}.truncate({}, {})"
        form = f._replace(offset=standard._form.offset)
        return standard._with(form, _flipped=dist._flipped, _label=(template, (dist, *given)))

    @property
    def kernels(self) -> Kernels:  # type: ignore[override]
        return self._whole.kernels

    @property
    def _limits(self) -> tuple[Any, Any]:
        return self._between

    @functools.cached_property
    def _moments(self) -> tuple[Any, Any]:
        (low, high), (whole_mean, whole_std) = self._limits, self._whole._moments
        mean = self._by_cells(lambda cells, _: cells.moments[0], 0.0)
        std = self._by_cells(lambda cells, _: cells.moments[1], 0.0)
        open_ended, sign = np.isinf(low) | np.isinf(high), np.where(np.isinf(low), -1, 1)
        edge = np.where(np.isinf(low), high, low)
        heavy, far_mean, far_std = self._whole.moments_beyond(sign * edge, self.standard.pdf(edge))
        heavy = heavy & open_ended & np.isfinite(far_mean)
        mean, std = np.where(heavy, sign * far_mean, mean), np.where(heavy, far_std, std)
        return (
            np.where(open_ended & ~np.isfinite(whole_mean), low + high, mean),
            np.where(open_ended & ~np.isfinite(whole_std), np.inf, std),
        )

    @property
    def _turn(self) -> Any:
        return np.clip(self._whole._turn, *self._limits)

    def _mass_between(self, low: Any, high: Any) -> tuple[Any, Any]:
        return forms.mass(self._whole._tail, self._whole._form, False, low, high)

    def _masses(self) -> tuple[float, float, float] | None:
        (low, high), whole = self._limits, self._whole
        return None if self._is_hard else (whole.cdf(low), whole.sf(high), self._mass)

    def _patched(self, ask: Callable[..., Any], at: Any, known: Any) -> Any:
        return self._by_cells(ask, at, known, self._is_hard) if self._is_hard.any() else known

    def _tail(self, f: Form, z: Any, upper: bool) -> Any:
        low, high = self._limits
        part, _ = self._mass_between(z, high) if upper else self._mass_between(low - f.step, z)
        known = np.clip(part / self._mass, 0, 1)
        return self._patched(lambda cells, z: cells.tail(z, upper), z, known)

    def _quantile(self, f: Form, q: Any, upper: bool) -> Any:
        if f.step:
            return super()._quantile(f, q, upper)
        whole, (low, high) = self._whole, self._limits
        below = whole.cdf(low) + (1 - q if upper else q) * self._mass
        above = whole.sf(high) + (q if upper else 1 - q) * self._mass
        from_below, from_above = whole._quantile(f, below, False), whole._quantile(f, above, True)
        known = np.where(below < above, from_below, from_above)
        return self._patched(lambda cells, q: cells.quantile(q, upper), q, known)

    def _element(self, pick: Callable[[Any], Any]) -> Self:
        form = Form(*map(pick, self._whole._form))
        whole = self._whole._element(pick)._with(form, _label=self._whole._label)
        with np.errstate(all="ignore"):
            return type(self)(whole, *map(pick, self._limits))

    def _outline(self, backend: str) -> Outline:
        outline, whole = super()._outline(backend), self._whole
        if whole.step:
            return outline
        (low, high), (first, last) = self._limits, whole._limits
        slivers = whole.cdf(outline.low) * (low == first), whole.sf(outline.high) * (high == last)
        return outline._replace(slivers=slivers)

    def truncate(self, low: ArrayLike | None = None, high: ArrayLike | None = None) -> Parametric:
        return self.of(self, self._whole, low, high)

    def drawing(self, seed: Seed, workers: int, backend: str) -> drawing.Drawing:
        if not self.draw_shape:
            return super().drawing(seed, workers, backend)

        def invert(out: Floats) -> None:
            for part in np.array_split(out, min(len(out), out.size // _INVERTED + 1)):
                part[:] = np.clip(self.ppf(part), *rows.inner_limits(self._form))

        uniforms = Uniform().drawing(seed, workers, backend)
        return dataclasses.replace(uniforms, size=math.prod(self.draw_shape), finish=invert)

    def compiled_form(self) -> tuple[compiled.Kind, Form]:
        return compiled.Kind(type(self._whole), whole=False), self._form
