"""The population of highest marginal likelihood."""

import numpy as np

from ..kernels.jit import Floats, Integers
from . import rules
from .hierarchies import Hierarchy
from .observations import Pair

_STEP = 1.0  # of the scan over v, whose likelihood may have more than one peak
_FAR = 30.0  # beyond the scan, where the groups are completely pooled


@np.errstate(all="ignore")
def fitted(hierarchy: Hierarchy, backend: str) -> tuple[Pair | None, float]:
    """Returns its parameters, or None for complete pooling, and the log likelihood."""
    groups, raw = hierarchy.groups, hierarchy.pooled.raw
    if raw not in groups.limits:
        low, high = hierarchy.concentrations
        scan = np.append(np.arange(low, high, _STEP), high + _FAR)
        centres, heights = _profile(hierarchy, scan, hierarchy.centre)
        best, pooled = int(heights[:-1].argmax()), heights[-1] + hierarchy.rounding + 1e-10
        if best == 0 and heights[0] > pooled:
            raise ValueError(
                "the likelihood has no highest point, since every group lies at a limit; "
                "give a prior, or use method='full' with a proper hyperprior"
            )
        if 0 < best < len(scan) - 2:
            pair, height = _polished(hierarchy, centres[best], scan[best])
            if height > pooled:
                return pair, height
    return None, float(groups.log_likelihood(raw, backend).sum())


def _profile(hierarchy: Hierarchy, v: Floats, start: float) -> tuple[Floats, Floats]:
    """The best u for each v, and the log likelihood there."""
    return rules.summit(
        lambda rows, u: hierarchy.log_marginal(u, v[rows, None]), np.full(len(v), start)
    )[:2]


def _polished(hierarchy: Hierarchy, u: float, v: float) -> tuple[Pair, float]:
    def heights(rows: Integers, near: Floats) -> Floats:
        return _profile(hierarchy, near[0].clip(v - 4 * _STEP, v + 4 * _STEP), u)[1][None]

    step = max(0.01, hierarchy.rounding ** (1 / 3))  # over which the change stands out of the noise
    best = rules.summit(heights, np.array([v]), step=step)[0].clip(v - _STEP, v + _STEP)
    centre, height = _profile(hierarchy, best, u)
    first, second = hierarchy.parameters(centre[0], best[0])
    return (float(first), float(second)), float(height[0])
