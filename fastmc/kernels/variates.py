"""Draws from each family's standard form. `out` is a whole number of batches, up to a block."""

import math

from .block import BLOCK
from .exponential import exp, log1p, minus_log
from .form import A, B
from .generator import BATCH, Words, fill_uniform
from .jit import Floats, inline, interleaved, kernel
from .machine import lowest_bit, muladd
from .numba_internals import stack_array
from .trigonometric import cos_tail, sin_tail
from .vectors import WORD, sign_bits

_REJECTED = -1.0


@inline
def _sin_and_cos(angle: float) -> tuple[float, float]:
    """Up to π/4, which needs no range reduction. Larger angles come from doubling."""
    square = angle * angle
    return muladd(angle * square, sin_tail(square), angle), muladd(square, cos_tail(square), 1.0)


@inline
def _doubled(sin: float, cos: float) -> tuple[float, float]:
    return 2.0 * sin * cos, (cos - sin) * (cos + sin)


@interleaved
def fill_normal(lanes: Words, out: Floats) -> None:
    """Box and Muller (1958). The smallest uniform reaches 8.57 sd, beyond which lies 1e-17."""
    fill_uniform(lanes, out)
    first, second = out[: len(out) // 2], out[len(out) // 2 :]
    for i in range(len(first)):
        first[i] = math.sqrt(2.0 * minus_log(first[i]))
    for i in range(len(first)):
        sin, cos = _doubled(*_doubled(*_sin_and_cos((second[i] - 0.5) * (math.pi / 2))))
        first[i], second[i] = first[i] * sin, first[i] * cos


@kernel
def fill_exponential(lanes: Words, out: Floats) -> None:
    fill_uniform(lanes, out)
    for i in range(len(out)):
        out[i] = minus_log(out[i])


@inline
def log_gamma_chance(d: float, e: float) -> float:
    """The log chance of accepting d v with v = (1 + e)³, which is z²/2 + d (1 - v + log v).

    This form does not cancel when d is huge. It is NaN, and so rejects, where v < 0.
    """
    return d * muladd(e * e, 1.5 - e, 3.0 * (log1p(e) - e))


@inline
def _gamma_candidates(lanes: Words, shape: float, out: Floats) -> None:
    uniform = stack_array(BLOCK)[: len(out)]
    fill_normal(lanes, out)
    fill_uniform(lanes, uniform)
    d = shape - 1 / 3
    c = 1.0 / math.sqrt(9.0 * d)
    for i in range(len(out)):
        e = c * out[i]
        accepted = -minus_log(uniform[i]) < log_gamma_chance(d, e)
        out[i] = d * (1.0 + e) ** 3 if accepted else _REJECTED


@kernel
def fill_gamma(lanes: Words, shape: float, out: Floats) -> None:
    """Marsaglia and Tsang (2000), for shape >= 1. Spare candidates replace the few rejected."""
    _gamma_candidates(lanes, shape, out)
    spare, used = stack_array(BATCH), BATCH
    for start in range(0, len(out), WORD):
        holes = sign_bits(out, start)
        while holes:
            if used == BATCH:
                _gamma_candidates(lanes, shape, spare)
                used = 0
            out[start + lowest_bit(holes)] = spare[used]
            if spare[used] != _REJECTED:
                holes &= holes - 1
            used += 1


@inline
def _fill_boosted_gamma(lanes: Words, shape: float, out: Floats, log_factor: Floats) -> None:
    """Gamma(shape) as `out * exp(log_factor)`: below 1 it is Gamma(shape + 1) U**(1 / shape)."""
    fill_gamma(lanes, shape + 1.0 if shape < 1.0 else shape, out)
    if shape < 1.0:
        fill_uniform(lanes, log_factor)
        for i in range(len(out)):
            log_factor[i] = minus_log(log_factor[i]) * (-1.0 / shape)
    else:
        log_factor[:] = 0.0


@kernel
def draw_uniform(lanes: Words, row: Floats, out: Floats) -> None:
    fill_uniform(lanes, out)


@kernel
def draw_normal(lanes: Words, row: Floats, out: Floats) -> None:
    fill_normal(lanes, out)


@kernel
def draw_exponential(lanes: Words, row: Floats, out: Floats) -> None:
    fill_exponential(lanes, out)


@kernel
def draw_gamma(lanes: Words, row: Floats, out: Floats) -> None:
    log_factor = stack_array(BLOCK)[: len(out)]
    _fill_boosted_gamma(lanes, row[A], out, log_factor)
    if row[A] < 1.0:
        for i in range(len(out)):
            out[i] *= exp(log_factor[i])


@kernel
def draw_beta(lanes: Words, row: Floats, out: Floats) -> None:
    """X / (X + Y) for gammas X and Y, which with small shapes may both be too small for floats."""
    a, b, size = row[A], row[B], len(out)
    y = stack_array(BLOCK)[:size]
    log_x = stack_array(BLOCK)[:size]
    log_y = stack_array(BLOCK)[:size]
    _fill_boosted_gamma(lanes, a, out, log_x)
    _fill_boosted_gamma(lanes, b, y, log_y)
    if min(a, b) < 1.0:
        for i in range(size):
            y[i] *= exp(log_y[i] - log_x[i])
    for i in range(size):
        out[i] /= out[i] + y[i]


@kernel
def draw_log_normal(lanes: Words, row: Floats, out: Floats) -> None:
    fill_normal(lanes, out)
    for i in range(len(out)):
        out[i] = exp(row[A] + row[B] * out[i])


@kernel
def draw_student_t(lanes: Words, row: Floats, out: Floats) -> None:
    half, size = 0.5 * row[A], len(out)
    gamma, log_factor = stack_array(BLOCK)[:size], stack_array(BLOCK)[:size]
    _fill_boosted_gamma(lanes, half, gamma, log_factor)
    fill_normal(lanes, out)
    for i in range(size):
        out[i] *= math.sqrt(half / gamma[i])
    if half < 1.0:
        for i in range(size):
            out[i] *= exp(-0.5 * log_factor[i])


@inline
def cotangent(tail: float) -> float:
    """cot(π tail), for a tail up to ½: the Cauchy quantile, with all its digits far out."""
    sin, cos = _doubled(*_sin_and_cos(tail * (math.pi / 2)))
    return cos / sin


@kernel
def draw_cauchy(lanes: Words, row: Floats, out: Floats) -> None:
    fill_uniform(lanes, out)
    for i in range(len(out)):
        out[i] = math.copysign(cotangent(min(out[i], 1.0 - out[i])), out[i] - 0.5)
