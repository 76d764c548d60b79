"""The Catalan-weighted sum over the mixture of Beta(heads + k, tails + k), for k = 1, 2, ...

Each weight comes from the one before, by a ratio that never exceeds (k - ½) / (k + 1). So weights
measured against the first only fall, and need no rescaling. Each vector lane takes a run of
consecutive terms, starting from weight 1, and the runs are then chained together.
"""

from .jit import Floats, inline, kernel
from .machine import muladd
from .numba_internals import stack_array

#: A row of sums. With m_k and v_k the mean and variance of term k, they are the sums of w_k,
#: w_k (m_k - m_1) and w_k (v_k + (m_k - m_1)²), followed by the weight of the next term.
TOTAL, SHIFT, SPREAD, NEXT = range(4)
FIELDS = 4

_LANES, _LONGEST_RUN = 32, 128

#: Once a weight is below this, all the terms that follow change no digit of the sums.
_NEGLIGIBLE = 1e-60


@inline
def _add_runs(heads: float, flips: float, first: int, stop: int, sums: Floats) -> None:
    total, shift, spread = stack_array(_LANES), stack_array(_LANES), stack_array(_LANES)
    weight, start = stack_array(_LANES), stack_array(_LANES)
    run = min(-((first - stop) // _LANES), _LONGEST_RUN)
    lanes = min(-((first - stop) // run), _LANES)
    for lane in range(_LANES):
        total[lane] = shift[lane] = spread[lane] = 0.0
        weight[lane], start[lane] = 1.0, first + lane * run
    tails, end = flips - heads, float(stop)
    pull = (flips - 2.0 * heads) / (flips + 2.0)
    for step in range(run):
        for lane in range(_LANES):
            k = start[lane] + step
            size, product = flips + 2.0 * k, (heads + k) * (tails + k)
            inverse = 1.0 / (size * (size + 1.0) * (k + 1.0))
            over_size, over_both = inverse * (size + 1.0) * (k + 1.0), inverse * (k + 1.0)
            offset = pull * (k - 1.0) * over_size
            w = weight[lane] if k < end else 0.0
            total[lane] += w
            shift[lane] = muladd(w, offset, shift[lane])
            second = muladd(offset, offset, product * over_size * over_both)
            spread[lane] = muladd(w, second, spread[lane])
            weight[lane] *= product * (4.0 * k - 2.0) * inverse if k < end else 1.0
    scale = sums[NEXT]
    for lane in range(lanes):
        sums[TOTAL] += scale * total[lane]
        sums[SHIFT] += scale * shift[lane]
        sums[SPREAD] += scale * spread[lane]
        scale *= weight[lane]
    sums[NEXT] = scale


@kernel
def add_terms(heads: Floats, flips: Floats, first: int, stop: Floats, sums: Floats) -> None:
    """Adds the terms `first <= k < stop[j]` to `sums[j]`, for each coin j."""
    for j in range(len(sums)):
        for k in range(first, int(stop[j]), _LANES * _LONGEST_RUN):
            if sums[j, NEXT] < _NEGLIGIBLE:
                break
            _add_runs(heads[j], flips[j], k, int(stop[j]), sums[j])
