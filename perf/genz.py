"""The time to a given error on Genz's six families, against SciPy's qmc, vegas and qmcpy."""

import itertools
import math

import numpy as np

import fastmc as fm

from .contest import table, verdict
from .genz_families import FAMILIES, create_instance, tolerance
from .genz_peers import PEERS, TIMEOUT_SECONDS, measure_seconds, time_peer
from .peer_process import call_in_peer_process

DIMENSIONS = 2, 4, 8, 16
INSTANCES = 3


def _time_contenders(family, dimension, seed):
    args, exact, atol = create_instance(family, dimension, seed)

    def run_fastmc():
        upper = np.ones(dimension)
        estimate = fm.integrate(family, 0, upper, args=args, atol=atol, rng=seed, workers=1)
        return estimate.value if estimate.converged else math.nan

    run_fastmc()  # compiles
    return {
        "fastmc": measure_seconds(run_fastmc, exact, atol),
        "SciPy": time_peer("SciPy", family, dimension, seed),
        "vegas": call_in_peer_process(time_peer, "vegas", family, dimension, seed),
        "qmcpy": time_peer("qmcpy", family, dimension, seed),
    }


def _mean(values):
    return math.exp(np.mean(np.log(values)))


def genz():
    rows, by_family = [], {}
    for family, dimension in itertools.product(FAMILIES, DIMENSIONS):
        runs = [_time_contenders(family, dimension, seed) for seed in range(1, INSTANCES + 1)]
        ratio = _mean(
            [min(TIMEOUT_SECONDS, *(run[name] for name in PEERS)) / run["fastmc"] for run in runs]
        )
        by_family.setdefault(family.__name__.replace("_", " "), []).append(ratio)
        times = [_mean([run[name] for run in runs]) for name in ["fastmc", *PEERS]]
        cells = ["not reached" if math.isinf(t) else f"{1e3 * t:,.1f}" for t in times]
        rows.append(
            [
                [*by_family][-1],
                str(dimension),
                f"{tolerance(family):.0e}",
                *cells,
                f"{ratio:.1f}x",
            ]
        )
    header = ["Family", "d", "Tolerance", *(f"{name}, ms" for name in ["fastmc", *PEERS]), "Ratio"]
    each = ", ".join(f"{name} {_mean(ratios):.1f}x" for name, ratios in by_family.items())
    overall = verdict(_mean([*itertools.chain(*by_family.values())]), 10)
    return f"{table(header, rows)}\n\nGeometric mean: {overall}. By family: {each}."
