"""Every public call and command at a small size, a usual one, and ten times that."""

import functools
import math
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import fastmc as fm
from fastmc import bayes
from fastmc.bench.case import numpy_rng
from fastmc.bench.timing import race

from .contest import table

ONE = {"rng": 1, "workers": 1}
HEADER = "Usual size", "A hundredth", "Usual", "Ten times"


@functools.lru_cache(maxsize=3)
def _normals(n):
    return numpy_rng().normal(size=n)


@functools.lru_cache(maxsize=3)
def _counts(n):
    return numpy_rng().binomial(50, numpy_rng().beta(4, 8, n))


@functools.lru_cache(maxsize=3)
def _design(n):
    return numpy_rng().normal(size=(n, 10))


def _bell(x):
    return -0.5 * np.sum((x - 1) ** 2)


def _cauchy(centre, data):
    return -np.sum(np.log1p((data - centre) ** 2))


def _filtered(n):
    return fm.particle_filter(
        _normals(100),
        lambda rng: rng.normal(),
        lambda rng, x, t: rng.normal(x, 1),
        lambda y, x, t: -0.5 * (y - x) ** 2,
        n=n,
        **ONE,
    )


def _trials(p):
    return fm.Binomial(50, p)


#: What is counted, its usual number, and the call.
CALLS = {
    "integrate": ("draws", 10**6, lambda n: fm.integrate(math.exp, 0, 1, n=n, **ONE)),
    "expect": ("draws", 10**6, lambda n: fm.expect(math.cos, fm.Normal(), n=n, **ONE)),
    "simulate": ("runs", 10**6, lambda n: fm.simulate(lambda rng: rng.gamma(2.0), n=n, **ONE)),
    "sample": ("draws", 10**6, lambda n: fm.Gamma(2, rate=1).sample(n, **ONE)),
    "rejection_sample": (
        "draws",
        10**6,
        lambda n: fm.rejection_sample(lambda x: x * (1 - x), fm.Uniform(), n, **ONE),
    ),
    "mcmc": ("draws", 10**4, lambda n: fm.mcmc(_bell, np.zeros(5), draws=n, **ONE)),
    "particle_filter": ("particles", 10**4, _filtered),
    "sweep": ("points", 10**3, lambda n: fm.sweep(lambda rng, a: a, {"a": range(n)}, **ONE)),
    "Welford": ("values", 10**6, lambda n: fm.Welford(_normals(n)).var),
    "cumulative_mean": ("values", 10**6, lambda n: fm.cumulative_mean(_normals(n))),
    "trace": ("values", 10**6, lambda n: fm.trace(_normals(n))),
    "Samples.summary": ("values", 10**6, lambda n: fm.Samples(_normals(n)).summary()),
    "catalan_sum": ("terms", 10**6, lambda n: fm.catalan_sum(6, 10, n)),
    "catalan_coin": ("terms", 10**3, lambda n: bayes.catalan_coin(6, 10, n).mean()),
    "beta_binomial": ("data", 10**6, lambda n: bayes.beta_binomial(_counts(n), 50)),
    "gamma_poisson": ("data", 10**6, lambda n: bayes.gamma_poisson(_counts(n), fm.Exponential())),
    "normal_normal": ("data", 10**6, lambda n: bayes.normal_normal(_normals(n), 1, fm.Normal())),
    "linear_regression": (
        "rows",
        10**4,
        lambda n: bayes.linear_regression(_design(n), _normals(n), prior_sd=5).mean(),
    ),
    "posterior": (
        "data",
        10**3,
        lambda n: bayes.posterior(_cauchy, fm.Normal(), args=(_normals(n),)).mean(),
    ),
    "posterior, by SMC": (
        "particles",
        25_600,
        lambda n: bayes.posterior(_bell, [fm.Normal()] * 5, n=n, **ONE),
    ),
    "jeffreys": ("as upper limit", 1000, lambda n: bayes.jeffreys(fm.Poisson, 1, n)),
    "predictive": ("draws", 10**5, lambda n: bayes.predictive(fm.Beta(4, 8), _trials, n, **ONE)),
    "predictive_check": (
        "replicates",
        10**4,
        lambda n: bayes.predictive_check(_counts(20), fm.Beta(4, 8), _trials, np.max, n=n, **ONE),
    ),
    "shrink_binomial": ("groups", 10**4, lambda n: bayes.shrink_binomial(_counts(n), 50)),
    "shrink_poisson": ("groups", 10**4, lambda n: bayes.shrink_poisson(_counts(n), 2)),
    "shrink_normal": ("groups", 10**4, lambda n: bayes.shrink_normal(_normals(n), 0.5)),
}

#: Likewise, with a file `{n}.csv` of so many rows.
COMMANDS = [
    ("draws", 10**8, "integrate exp(x) 0 1 -n {n}"),
    ("draws", 10**8, "expect x>3 --dist Normal(0,1) -n {n}"),
    ("draws", 10**6, "sample Beta(4,8) -n {n} -o draws.npy"),
    ("rows", 10**5, "summarize {n}.csv"),
    ("terms", 10**6, "catalan 6 10 --terms {n}"),
    ("rows", 10**5, "posterior poisson {n}.csv --column hits --prior Exponential(1)"),
    ("rows", 10**4, "shrink binomial {n}.csv --successes hits --trials tries -o out.csv"),
    ("draws", 10**4, "mcmc model.py:bell --init 0,0 --draws {n}"),
    ("values", 10**3, "sweep max(x-k,0) --dist Normal(0,1) --over k=0:2:{n} -n 1e4"),
]


def _row(name, unit, usual, run, factor):
    sizes = usual // 100, usual, 10 * usual
    runs = {n: functools.partial(run, n) for n in sizes}
    runs[sizes[0]]()  # compiles
    cells = [f"{factor * seconds:.2f}" for seconds in race(runs, 3).values()]
    return [f"`{name}`", f"{usual:,} {unit}", *cells]


def every_call():
    with warnings.catch_warnings(action="ignore", category=fm.ConvergenceWarning):
        return table(
            ["Call, ms", *HEADER], [_row(name, *call, 1e3) for name, call in CALLS.items()]
        )


def every_command():
    with tempfile.TemporaryDirectory() as folder:

        def run(line, n):
            data = Path(folder, f"{n}.csv")
            if data.name in line.format(n=n) and not data.exists():
                pd.DataFrame({"hits": _counts(n), "tries": 50}).to_csv(data, index=False)
            command = [Path(sys.executable).with_name("fastmc"), *line.format(n=n).split()]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

        Path(folder, "model.py").write_text("def bell(x):\n    return -0.5 * (x @ x)\n")
        rows = [
            _row(line.split()[0], unit, usual, functools.partial(run, line), 1)
            for unit, usual, line in COMMANDS
        ]
    return table(["Command, s", *HEADER], rows)
