"""What replicates of evenly spread points may all have missed.

At a step of `f` near the edge of a cell they can tie, and at a singularity all can lack the rare
huge value. So the variance gets what a few more such points would add, as a count gets two more
hits in Agresti and Coull's interval. The factors are set by the table of `perf/calibration.py`.
"""

import numpy as np

from ..kernels.jit import Floats
from ..kernels.moments import SQUARES, UNIT, WEIGHT
from ..kernels.points import REPLICATES
from ..results import tails
from .plan import Plan
from .totals import Totals

UNSEEN_STEPS, _UNSEEN_PEAKS = 2.0, 4.0

#: A map's weights hide a singularity from `_beyond`, so that the skew must stand in for it.
_HIDDEN_PEAKS = 16.0

#: A step shows as a gap among the replicates' sums, of this share of their range at least, with
#: all their points or with up to so many halvings of them.
_CLEAR_GAP, _HALVINGS = 0.4, 4
_CENTRAL_GAP = 0.25  # which is as clear, with a quarter of the sums on either side

#: The largest terms to which a power is fitted, the shape from which it counts, and the most that
#: it may add to the variance, as a multiple of that.
_FITTED, _STEEP, _MOST_BEYOND = 4 * REPLICATES + 1, 0.37, 4.0


def deviations(totals: Totals, plan: Plan) -> Floats:
    """Each replicate's sum less their mean, in the tally's unit: (level, result, replicate)."""
    coarsest = plan.shares.bit_length() - 1
    sums = np.array(totals.levels[coarsest:])[..., : plan.replicates] / totals.rows[:, UNIT, None]
    sums -= sums[..., :1]  # which leaves nothing of a constant
    return sums - sums.mean(axis=2, keepdims=True)


def step_height(ordered: Floats, fewest: int, share: float = _CLEAR_GAP) -> Floats:
    """The widest clear gap along the last axis that has so many values on either side, or 0."""
    gaps = np.diff(ordered[..., fewest - 1 : ordered.shape[-1] - fewest + 1]).max(
        axis=-1, initial=0
    )
    return gaps * (gaps > share * (ordered[..., -1] - ordered[..., 0]))


def unseen(totals: Totals, plan: Plan, deviations: Floats, steps: Floats) -> Floats:
    """The variance to add to that of the sum of all terms. `steps` are heights that are known."""
    ordered, rows = np.sort(deviations, axis=2), totals.rows
    lowest, middle, highest = ordered[-1][:, [0, plan.replicates // 2, -1]].T
    pooled = np.sqrt(rows[:, SQUARES] / rows[:, WEIGHT])
    tied = highest - lowest <= 1e-9 * pooled
    heights = [*step_height(ordered[-1 - _HALVINGS :], 1)]
    if not plan.is_smoothed:  # whose weights break ties
        # A step just beside 1/2 or 3/8 ties all fine levels, and splits a coarse one in two.
        # A lattice's sums crowd at the ends of their range by themselves.
        share = _CLEAR_GAP if plan.points == "folded_lattice" else _CENTRAL_GAP
        heights += [
            *step_height(ordered, plan.replicates // 4 + 1, share),
            steps,
            2 * pooled * tied,
        ]
    height = np.max(heights, axis=0)
    skew = (highest - middle) - (middle - lowest)
    if plan.is_mapped or plan.surrogate:
        return UNSEEN_STEPS * height**2 + _HIDDEN_PEAKS * skew**2
    most = _MOST_BEYOND * (deviations[-1] ** 2).sum(axis=1)
    beyond = np.minimum((_beyond(totals.peaks) / rows[:, UNIT]) ** 2, most)
    return UNSEEN_STEPS * height**2 + _UNSEEN_PEAKS * skew**2 + beyond


def _beyond(peaks: Floats) -> Floats:
    """How far a term would stand out once in four runs, where the largest follow a steep power."""
    shown = peaks[:, -_FITTED, None] > 0
    logs = np.log(np.where(shown, peaks[:, -_FITTED:], 1.0))
    # The flanks of a peak are steep too, but less so toward its top.
    shape = np.minimum(
        tails.hill_of_logs(logs), 1.5 * tails.hill_of_logs(logs[:, -REPLICATES - 1 :])
    )
    return peaks[:, -REPLICATES - 1] * (_FITTED ** np.minimum(shape, 1) - 1) * (shape > _STEEP)
