"""The textbook transforms, applied one at a time to the uniforms that the kernels use."""

import math
from collections.abc import Iterator

import numpy as np

from ..kernels.form import A, B
from ..kernels.generator import BATCH, Words
from ..kernels.jit import Floats
from .generator import fill_uniform


def uniforms(lanes: Words, count: int) -> list[float]:
    out = np.empty(count)
    fill_uniform(lanes, out)
    return out.tolist()


def normals(lanes: Words, count: int) -> list[float]:
    u, half = uniforms(lanes, count), count // 2
    polar = [(math.sqrt(-2 * math.log(u[i])), math.tau * (u[half + i] - 0.5)) for i in range(half)]
    return [r * math.sin(angle) for r, angle in polar] + [r * math.cos(angle) for r, angle in polar]


def gamma_candidates(lanes: Words, shape: float, count: int) -> Iterator[float | None]:
    """Yields a Gamma(shape) draw for each accepted candidate, and None for each rejected one."""
    d = shape - 1 / 3
    for z, u in zip(normals(lanes, count), uniforms(lanes, count), strict=True):
        # log v = 3 log(1 + e) and v - 1 = 3e + 3e² + e³, to keep their digits when e is tiny.
        e = z / math.sqrt(9 * d)
        good = e > -1 and math.log(u) < z * z / 2 + d * (3 * (math.log1p(e) - e - e * e) - e**3)
        yield d * (1 + e) ** 3 if good else None


def spare_gammas(lanes: Words, shape: float) -> Iterator[float]:
    while True:
        yield from filter(None, gamma_candidates(lanes, shape, BATCH))


def gammas(lanes: Words, shape: float, count: int) -> list[float]:
    spares = spare_gammas(lanes, shape)
    return [draw or next(spares) for draw in gamma_candidates(lanes, shape, count)]


def log_gammas(lanes: Words, shape: float, count: int) -> list[float]:
    if shape >= 1:
        return [math.log(draw) for draw in gammas(lanes, shape, count)]
    pairs = zip(gammas(lanes, shape + 1, count), uniforms(lanes, count), strict=True)
    return [math.log(draw) + math.log(u) / shape for draw, u in pairs]


def fill_normal(lanes: Words, out: Floats) -> None:
    out[:] = normals(lanes, len(out))


def fill_gamma(lanes: Words, shape: float, out: Floats) -> None:
    out[:] = gammas(lanes, shape, len(out))


def fill_exponential(lanes: Words, out: Floats) -> None:
    out[:] = [-math.log(u) for u in uniforms(lanes, len(out))]


def draw_gamma(lanes: Words, row: Floats, out: Floats) -> None:
    out[:] = np.exp(log_gammas(lanes, row[A], len(out)))


def draw_beta(lanes: Words, row: Floats, out: Floats) -> None:
    log_x = log_gammas(lanes, row[A], len(out))
    log_y = log_gammas(lanes, row[B], len(out))
    out[:] = [1 / (1 + np.exp(y - x)) for x, y in zip(log_x, log_y, strict=True)]


def draw_student_t(lanes: Words, row: Floats, out: Floats) -> None:
    log_means = np.array(log_gammas(lanes, row[A] / 2, len(out))) - math.log(row[A] / 2)
    out[:] = normals(lanes, len(out)) * np.exp(-log_means / 2)
