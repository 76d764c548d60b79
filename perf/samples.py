"""`Samples.summary` against the same figures from NumPy and ArviZ."""

import math

import numpy as np

import fastmc as fm
from fastmc.bench.case import numpy_rng

from .contest import contest, ratios

MASS = 0.95


def _peer(x):
    """Independent draws need no ESS, so the peer computes diagnostics only for chains."""
    import arviz as az

    table = x.reshape(-1, x.shape[-1] if x.ndim > 1 else 1)
    columns = np.ascontiguousarray(table.T)
    low, median, high = np.quantile(columns, [(1 - MASS) / 2, 0.5, (1 + MASS) / 2], axis=1)
    figures = {
        "mean": columns.mean(axis=1),
        "std": columns.std(axis=1),
        "median": median,
        "mode": [grid[density.argmax()] for grid, density, _ in map(az.kde, columns)],
        "interval": (low, high),
        "hdr": [az.hdi(column, MASS) for column in columns],
    }
    if x.ndim < 3:
        return figures | {"mcse": figures["std"] / math.sqrt(len(table))}
    chains = columns.reshape(-1, *x.shape[:2])  # as arrays, which spares ArviZ the cost of xarray
    return figures | {
        "ess": [az.ess(draws) for draws in chains],
        "ess_tail": [az.ess(draws, method="tail", prob=(0.05, 0.95)) for draws in chains],
        "rhat": [az.rhat(draws) for draws in chains],
        "mcse": [az.mcse(draws).item() for draws in chains],
    }


def _chains(shape, correlation=0.7):
    x = numpy_rng().normal(size=shape)
    for t in range(1, shape[1]):
        x[:, t] = correlation * x[:, t - 1] + math.sqrt(1 - correlation**2) * x[:, t]
    return x


def _draws():
    for size in 10**4, 10**5, 10**6, 10**7:
        yield "independent", numpy_rng().normal(size=size)
    yield "independent, 100 columns", numpy_rng().normal(size=(10**4, 100))
    for shape in (4, 1000, 10), (4, 10**5, 3):
        yield "chains, {} × {:,} × {}".format(*shape), _chains(shape)


def _is_standard_normal(figures):
    expected = {"mean": 0, "std": 1, "median": 0, "interval": 1.96, "hdr": 1.96}
    errors = [np.max(abs(np.abs(figures[key]) - value)) for key, value in expected.items()]
    # The ends of ArviZ's shortest interval settle only as the cube root of the number of draws.
    tolerance = 5 * np.max(figures["mcse"]) ** (2 / 3)
    return max(errors) < tolerance and np.max(np.abs(figures["mode"])) < 1


def samples_summary():
    def compare(work, x):
        contenders = {
            "fastmc": lambda: fm.Samples(x).summary(MASS),
            "NumPy and ArviZ": lambda: _peer(x),
        }
        return contest(work, x.size, contenders, _is_standard_normal)

    return ratios([compare(*pair) for pair in _draws()], 3, "value")
