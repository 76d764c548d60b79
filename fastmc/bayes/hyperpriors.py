"""The prior of a population's two parameters, as a density of a hierarchy's coordinates."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..distributions import search
from ..engine import signatures
from ..engine.frozen import FrozenFunction
from ..kernels.jit import Floats
from .hierarchies import Hierarchy
from .priors import Prior, adopted

#: The coordinates go no farther, which keeps the parameters within floats.
MOST_U, MOST_V = 250.0, 200.0

#: Probes of a coordinate, from -1 to 1 and densest at 0.
_PROBES = np.sinh(np.linspace(-1, 1, 257) * 6) / math.sinh(6)

#: Offsets of u and values of v at which a user's function is checked.
_NEAR = np.array(np.meshgrid([-1.0, 0.0, 1.0], [-2.0, 0.0, 2.0, 4.0])).reshape(2, -1)

#: Shares of the way across a pair of priors, densest at the corners.
_DIAGONAL = (1 + np.tanh(np.linspace(-12, 12, 257))) / 2


class _Independent:
    """The log density of a pair of distributions."""

    def __init__(self, pair: Any, hierarchy: Hierarchy, backend: str) -> None:
        self.priors, groups = [], hierarchy.groups
        for given, name, low in zip(pair, groups.names, (groups.limits[0], 0), strict=True):
            try:
                self.priors.append(Prior.of(adopted(given), backend).cut(low, math.inf))
            except (ValueError, TypeError) as error:
                raise type(error)(f"hyperprior: {name}'s {error}") from None

    def __call__(self, x: Floats) -> Floats:
        one, other = self.priors
        lows, highs = np.array([one.domain[:2], other.domain[:2]]).T[..., None]
        logs, inside = np.full(x.shape[1], -math.inf), ((lows < x) & (x < highs)).all(axis=0)
        if inside.any():
            logs[inside] = one.log_density(x[0, inside]) + other.log_density(x[1, inside])
        return logs


class Hyperprior:
    """Its support may be narrow, so it keeps hints of where that lies, beside even probes."""

    @np.errstate(all="ignore")
    def __init__(self, given: Any, hierarchy: Hierarchy, backend: str) -> None:
        self._hierarchy, self._natural = hierarchy, self._checked(given, hierarchy, backend)
        self.is_proper = hierarchy.has_evidence if given is None else True
        self.kinks: list[float] = []  #: the values of v at the corners of its support
        line = np.array(hierarchy.parameters(hierarchy.centre, np.zeros(1)))
        if isinstance(self._natural, _Independent):
            domains = [prior.domain for prior in self._natural.priors]
            self.is_proper = all(prior.is_proper for prior in self._natural.priors)
            corners = np.meshgrid(*(domain[:2] for domain in domains))
            self.kinks = np.unique(hierarchy.coordinates(*corners)[1]).tolist()
            line = np.array([np.interp(_DIAGONAL, [0, 1], domain.bulk) for domain in domains])
        elif given is not None:
            u, v = np.meshgrid(MOST_U * _PROBES, 30 * _PROBES[::8])
            best = self(u, v).argmax()
            line = np.array(hierarchy.parameters(u.flat[[best]], v.flat[[best]]))
        u, v = hierarchy.coordinates(*line)
        self._hint, self._line = line[:, line.shape[1] // 2], (np.sort(v), u[v.argsort()])

    @staticmethod
    def _checked(given: Any, hierarchy: Hierarchy, backend: str) -> Any:
        if given is None:
            hierarchy.check_default()
            return None
        if isinstance(given, tuple | list) and len(given) == 2:
            return _Independent(given, hierarchy, backend)
        if not callable(given):
            raise TypeError(
                "hyperprior must be a pair of distributions, or a log density, of "
                f"({', '.join(hierarchy.groups.names)}), not {type(given).__name__}"
            )
        parameters = signatures.get_signature(given).parameters.values()
        takes_two = sum(p.default is p.empty for p in parameters) > 1
        f = (lambda x: given(x[0], x[1])) if takes_two else given
        near = np.array(hierarchy.parameters(hierarchy.centre + _NEAR[0], _NEAR[1]))
        function = FrozenFunction("hyperprior", f, (), near, backend)
        wrong = near.T[~(function(near) < math.inf)]
        if len(wrong):
            point = wrong[0]
            raise ValueError(
                f"hyperprior returned {function.strictly(point)} at {tuple(point.tolist())}; "
                "it must be finite or -inf"
            )
        return function

    def __call__(self, u: Floats, v: Floats) -> Floats:
        if self._natural is None:
            return self._hierarchy.log_default(u, v)
        pair = np.array(self._hierarchy.parameters(u, v))
        logs = self._natural(pair.reshape(2, -1)).reshape(pair.shape[1:])
        return np.where(logs < math.inf, logs, -math.inf) + self._hierarchy.log_jacobian(u, v)

    def limits_of_u(self, v: Floats) -> Floats:
        """For each v, the range of u in which it has mass; NaN if there is none."""
        if self._natural is None:
            return np.outer([-MOST_U, MOST_U], np.ones(len(v)))
        return _limits(lambda u: self(u, v[:, None]) > -math.inf, self._probes(v))

    def limits_of_v(self) -> Floats:
        def allows(v: Floats) -> np.ndarray:
            return self(self._probes(v[0]), v.T).max(axis=1)[None] > -math.inf

        hint = np.clip(np.median(self._line[0]), -MOST_V, MOST_V)
        limits = _limits(allows, np.sort(np.append(MOST_V * _PROBES, hint))[None])
        if np.isnan(limits).any():
            raise ValueError("hyperprior must have mass, but is -inf wherever it was tried")
        return limits

    def _probes(self, v: Floats) -> Floats:
        level = self._hierarchy.coordinates(self._hint[0], self._hint[1], v)[0] + np.zeros_like(v)
        hints = np.nan_to_num([level, np.interp(v, *self._line)]).clip(-MOST_U, MOST_U)
        return np.sort(np.column_stack([np.tile(MOST_U * _PROBES, (len(v), 1)), *hints]))


def _limits(allows: Callable[[Floats], np.ndarray], probes: Floats) -> Floats:
    """The first and the last point of each row that is allowed, by bisection between its probes."""
    allowed, rows, ends = allows(probes), np.arange(len(probes)), []
    for sign in 1, -1:
        first, x = allowed[:, ::sign].argmax(axis=1), sign * probes[:, ::sign]

        def holds(at: Floats, sign: int = sign) -> np.ndarray:
            return allows(sign * at[:, None])[:, 0]

        before = x[rows, np.maximum(first - 1, 0)]
        ends.append(sign * search.first(holds, before, x[rows, first], whole=False))
    return np.where(allowed.any(axis=1), ends, math.nan)
