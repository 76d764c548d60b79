"""The multivariate normal, by matrix products."""

import numpy as np

from ..kernels.block import BLOCK, ROW
from ..kernels.form import OFFSET, TABLE
from ..kernels.jit import Floats, Integers
from ..kernels.multivariate import MEAN


def _unpacked(row: Floats) -> tuple[Floats, Floats, Integers]:
    """The mean as a column, the Cholesky factor, and the places of a block's draws."""
    d = int(row[TABLE])
    factor = row[MEAN + d :][: d * d].reshape(d, d)
    return row[MEAN : MEAN + d, None], factor, ROW * np.arange(d)[:, None] + np.arange(BLOCK)


def correlate(row: Floats, out: Floats) -> None:
    mean, factor, places = _unpacked(row)
    out[places] = mean + factor @ out[places]


def _log_density(row: Floats, x: Floats) -> Floats:
    mean, factor, _ = _unpacked(row)
    return row[OFFSET] - (np.linalg.solve(factor, x - mean) ** 2).sum(axis=0) / 2


def add(row: Floats, x: Floats, sign: float, out: Floats) -> None:
    out += sign * _log_density(row, x[_unpacked(row)[2]])


def evaluate(row: Floats, points: Floats, out: Floats) -> None:
    out[:] = _log_density(row, points.reshape(-1, int(row[TABLE])).T)
