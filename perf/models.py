"""Published posteriors with known answers, for the tests and the timings of MCMC.

Each takes the folder of the data sets. Its references are means and sds by quadrature.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

FREE, POSITIVE, UNIT = (-math.inf, math.inf), (0, math.inf), (0, 1)


class Model(NamedTuple):
    log_density: Any
    init: list[float]
    bounds: list[tuple[float, float]]
    args: tuple[np.ndarray, ...]
    means: list[float]  #: of the first parameters
    sds: list[float]


def _columns(folder, name, *columns):
    table = pd.read_csv(folder / f"{name}.csv")
    return tuple(table[column].to_numpy(float) for column in columns)


def eight_schools(folder):
    """In its non-centred form."""

    def log_density(x, effects, errors):
        mu, tau = x[0], x[1]
        total = -0.5 * (mu / 5) ** 2 - math.log1p((tau / 5) ** 2)
        for j in range(8):
            total -= 0.5 * (x[2 + j] ** 2 + ((effects[j] - mu - tau * x[2 + j]) / errors[j]) ** 2)
        return total

    data = _columns(folder, "eight_schools", "effect", "stderr")
    bounds = [FREE, POSITIVE, *[FREE] * 8]
    return Model(
        log_density, [0, 1, *[0] * 8], bounds, data, [4.396821, 3.597705], [3.317704, 3.219958]
    )


def pumps(folder):
    def log_density(x, failures, hours):
        shape, rate = x[0], x[1]
        total = -shape - rate + (10 * shape - 0.9) * math.log(rate) - 10 * math.lgamma(shape)
        for i in range(10):
            total += (shape + failures[i] - 1) * math.log(x[2 + i]) - (rate + hours[i]) * x[2 + i]
        return total

    data = _columns(folder, "pumps", "failures", "hours")
    return Model(
        log_density, [1] * 12, [POSITIVE] * 12, data, [0.697169, 0.926807], [0.270775, 0.542821]
    )


def kidiq(folder):
    def log_density(x, scores, iq):
        squares = 0.0
        for i in range(len(scores)):
            squares += (scores[i] - x[0] - x[1] * iq[i]) ** 2
        return -len(iq) * math.log(x[2]) - 0.5 * squares / x[2] ** 2 - math.log1p((x[2] / 2.5) ** 2)

    data = _columns(folder, "kidiq", "kid_score", "mom_iq")
    means, sds = [25.799778, 0.609975, 18.277474], [5.924525, 0.058591, 0.622714]
    return Model(log_density, [0, 0, 1], [FREE, FREE, POSITIVE], data, means, sds)


def ark(folder):
    def log_density(x, y):
        squares, sigma = 0.0, x[6]
        for t in range(5, len(y)):
            error = y[t] - x[0]
            for k in range(1, 6):
                error -= x[k] * y[t - k]
            squares += error**2
        prior = -0.005 * np.sum(x[:6] ** 2) - math.log1p((sigma / 2.5) ** 2)
        return prior - (len(y) - 5) * math.log(sigma) - 0.5 * squares / sigma**2

    means = [-0.000805, 0.691531, 0.440160, 0.105095, -0.035668, -0.301217, 0.150448]
    sds = [0.010794, 0.070653, 0.086924, 0.092130, 0.086638, 0.070047, 0.007805]
    return Model(
        log_density,
        [*[0] * 6, 1],
        [*[FREE] * 6, POSITIVE],
        _columns(folder, "ark", "y"),
        means,
        sds,
    )


def garch(folder):
    def log_density(x, y):
        mu, floor, shock, memory = x
        if shock + memory >= 1:
            return -math.inf
        total, variance = 0.0, 0.25
        for value in y:
            square = (value - mu) ** 2
            total -= 0.5 * (math.log(variance) + square / variance)
            variance = floor + shock * square + memory * variance
        return total

    means, sds = [5.050756, 1.470618, 0.568725, 0.291394], [0.123177, 0.567766, 0.125661, 0.122632]
    return Model(
        log_density,
        [0, 1, 0.3, 0.3],
        [FREE, POSITIVE, UNIT, UNIT],
        _columns(folder, "garch", "y"),
        means,
        sds,
    )


def gauss_mix(folder):
    def log_density(x, y):
        left, right, left_sd, right_sd, share = x
        if left >= right:
            return -math.inf
        total = 4 * math.log(share * (1 - share)) - np.sum(x[:4] ** 2) / 8
        first, second = share / left_sd, (1 - share) / right_sd
        for i in range(len(y)):
            a, b = (y[i] - left) / left_sd, (y[i] - right) / right_sd
            total += math.log(first * math.exp(-0.5 * a * a) + second * math.exp(-0.5 * b * b))
        return total

    means = [-2.73313, 2.86979, 1.02874, 1.02342, 0.62139]
    sds = [0.04210, 0.05419, 0.03137, 0.04043, 0.01535]
    bounds = [FREE, FREE, POSITIVE, POSITIVE, UNIT]
    return Model(
        log_density, [-1, 1, 1, 1, 0.5], bounds, _columns(folder, "gauss_mix", "y"), means, sds
    )


MODELS = [eight_schools, pumps, kidiq, ark, garch, gauss_mix]
