"""The Fisher information of the families that have it in closed form."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import polygamma

from .. import distributions as families
from ..distributions.family import Family


class Fields(NamedTuple):
    """Those of a form that may move with a model's parameter, or the rates at which they do."""

    loc: Any
    scale: Any
    a: Any
    b: Any


#: (fields, rates) -> the information. The shift and the scale move in units of the scale.
type Formula = Callable[[Fields, Fields], Any]

#: From here on, three terms of the asymptotic series are exact, and the difference is not.
_LARGE_SHAPE = 1e3


def _excess(a: Any) -> Any:
    """trigamma(a) - 1 / a."""
    series = (1 / 2 + (1 / 6 - 1 / 30 / a / a) / a) / a / a
    return np.where(a > _LARGE_SHAPE, series, polygamma(1, a) - 1 / a)


def _student(f: Fields, d: Fields) -> Any:
    return ((f.a + 1) * d.loc**2 + 2 * f.a * d.scale**2) / (f.a + 3)


def _gamma(f: Fields, d: Fields) -> Any:
    return f.a * (d.scale + d.a / f.a) ** 2 + _excess(f.a) * d.a**2


def _beta(f: Fields, d: Fields) -> Any:
    of_mean = (d.a / f.a - d.b / f.b) ** 2 * f.a * f.b / (f.a + f.b)
    of_shapes = _excess(f.a) * d.a**2 + _excess(f.b) * d.b**2
    return of_mean + (of_shapes - _excess(f.a + f.b) * (d.a + d.b) ** 2)


#: By family: the fields that may move, and the information when they do.
_KNOWN: dict[type, tuple[set[str], Formula]] = {
    families.Normal: ({"loc", "scale"}, lambda f, d: d.loc**2 + 2 * d.scale**2),
    families.Cauchy: ({"loc", "scale"}, lambda f, d: (d.loc**2 + d.scale**2) / 2),
    families.StudentT: ({"loc", "scale"}, _student),
    families.Exponential: ({"scale"}, lambda f, d: d.scale**2),
    families.Gamma: ({"scale", "a"}, _gamma),
    families.Beta: ({"a", "b"}, _beta),
    families.LogNormal: (
        {"scale", "a", "b"},
        lambda f, d: ((d.a + d.scale) / f.b) ** 2 + 2 * (d.b / f.b) ** 2,
    ),
    families.Poisson: ({"a"}, lambda f, d: d.a / f.a * d.a),
    families.Binomial: ({"b"}, lambda f, d: f.a * (d.b / f.b) * (d.b / (1 - f.b))),
    families.NegativeBinomial: ({"b"}, lambda f, d: f.a * (d.b / f.b) ** 2 / (1 - f.b)),
}


def fields_of(dist: Family) -> Fields:
    form = dist.compiled_form()[1]
    return Fields(form.loc, form.scale, form.a, form.b)


def formula_for(dists: list[Any]) -> Formula | None:
    """For some distributions of one model, if their family has one for the fields that differ."""
    family = type(dists[0])
    if family not in _KNOWN or any(type(dist) is not family for dist in dists):
        return None
    allowed, formula = _KNOWN[family]
    first, *others = (fields_of(dist)._asdict() for dist in dists)
    moving = {name for other in others for name in first if np.any(other[name] != first[name])}
    return formula if moving <= allowed else None
