"""MCMC against emcee and NumPyro, and the particle filter against NumPy and `particles`."""

import functools
import math
import os
import time
import warnings
from pathlib import Path

import numba
import numpy as np
import pandas as pd
from scipy import stats

import fastmc as fm
from fastmc.bench.case import numpy_rng

from .contest import contest, geometric_mean, ratios, table, verdict
from .models import MODELS, Model

SEEDS = range(3)
WALKERS, STEPS, BURN_IN = 32, 6000, 1500


def _folder():
    return Path(os.environ["FASTMC_TEST_DATA"])


def _speed(run, model):
    """The median over seeds of the smallest bulk ESS a second, after one run to compile."""
    speeds, known = [], len(model.means)
    run(len(SEEDS))
    for seed in SEEDS:
        began = time.perf_counter()
        values = np.asarray(run(seed))
        seconds, chains = time.perf_counter() - began, fm.Samples(values)
        assert (abs(chains.mean()[:known] - model.means) < 6 * chains.mcse()[:known]).all()
        speeds.append(chains.ess().min() / seconds)
    return np.median(speeds)


def _ours(model, **more):
    options = {"bounds": model.bounds, "args": model.args, "workers": 1, **more}
    return lambda seed: fm.mcmc(model.log_density, model.init, rng=seed, **options).values


def _emcee(model):
    """It gets the same transforms, one compiled call for an ensemble, and a start at the answer."""
    import emcee

    density, (lows, highs) = numba.njit(model.log_density), np.array(model.bounds, float).T

    @numba.njit
    def natural(free):
        x = np.where(
            lows < 0, free, np.where(highs < np.inf, 1 / (1 + np.exp(-free)), np.exp(free))
        )
        return x, np.log(np.where(lows < 0, 1.0, np.where(highs < np.inf, x * (1 - x), x))).sum()

    @numba.njit
    def ensemble(rows, *args):
        logs = np.empty(len(rows))
        for i in range(len(rows)):
            x, log_jacobian = natural(rows[i])
            logs[i] = density(x, *args) + log_jacobian
        return logs

    near = _ours(model)(0)[0, :WALKERS]
    with np.errstate(all="ignore"):
        start = np.where(lows < 0, near, np.log(near / np.where(highs < np.inf, 1 - near, 1)))

    def run(seed):
        moves = [(emcee.moves.DEMove(), 0.8), (emcee.moves.StretchMove(), 0.2)]
        sampler = emcee.EnsembleSampler(
            WALKERS, len(lows), ensemble, args=model.args, vectorize=True, moves=moves
        )
        state = emcee.State(start, random_state=np.random.RandomState(seed).get_state())
        sampler.run_mcmc(state, STEPS)
        free = sampler.get_chain(discard=BURN_IN).swapaxes(0, 1)
        return np.where(
            lows < 0,
            free,
            np.where(highs < np.inf, stats.logistic.cdf(free), np.exp(np.minimum(free, 700))),
        )

    return run


def _numpyro(name, model):
    """Warm-up and draws are compiled as one program, which later seeds do not compile again."""
    import jax
    from numpyro.infer import hmc

    from . import jax_models

    potential, natural, start = jax_models.on_free_scale(name, model)

    def chain(key, dense):
        init, step = hmc.hmc(potential, algo="NUTS")
        state = init(start, num_warmup=1000, dense_mass=dense, rng_key=key)
        _, points = jax.lax.scan(lambda s, _: (t := step(s), t.z), state, length=2000)
        return jax.vmap(natural)(points[1000:])

    def runner(dense):
        chains = jax.jit(lambda keys: jax.lax.map(functools.partial(chain, dense=dense), keys))
        return lambda seed: chains(jax.random.split(jax.random.PRNGKey(seed), 4))

    return runner(False), runner(True)


def mcmc():
    rows, gains = [], []
    for make in MODELS:
        model = make(_folder())
        ours, walkers = _speed(_ours(model), model), _speed(_emcee(model), model)
        nuts = max(_speed(run, model) for run in _numpyro(make.__name__, model))
        gains.append([ours / walkers, ours / nuts])
        speeds = (f"{speed:,.0f}" for speed in (ours, walkers, nuts))
        rows.append(
            [
                make.__name__,
                str(len(model.init)),
                *speeds,
                *map(verdict, gains[-1], (10, 5), strict=True),
            ]
        )
    rows.append(
        ["geometric mean", *[""] * 4, *map(verdict, stats.gmean(gains), (10, 5), strict=True)]
    )
    header = [
        "Model",
        "Parameters",
        "fastmc",
        "emcee",
        "NumPyro",
        "Against emcee",
        "Against NumPyro",
    ]
    return table(header, rows)


def _logistic(x, rows, outcomes):
    scores = rows @ x
    return np.sum(outcomes * scores - np.log1p(np.exp(scores))) - 0.5 * np.sum(x**2)


def _logistic_gradient(x, rows, outcomes):
    return (outcomes - 1 / (1 + np.exp(-(rows @ x)))) @ rows - x


def _skewed(x):
    return np.sum(2 * x - np.exp(x))


def gradient_or_not():
    """`_skewed` has the logs of independent Gamma(2) variables."""
    rows = []
    for axes in 2, 5, 10, 20, 50, 100:
        rng, cells = numpy_rng(), [str(axes)]
        predictors = rng.normal(size=(500, axes)) / math.sqrt(axes)
        outcomes = 1.0 * (rng.logistic(size=500) < predictors @ rng.normal(size=axes))
        for f, gradient, args in (
            (_logistic, _logistic_gradient, (predictors, outcomes)),
            (_skewed, lambda x: 2 - np.exp(x), ()),
        ):
            model = Model(f, np.zeros(axes), None, args, [], [])
            cells += [
                f"{_speed(_ours(model, gradient=each), model):,.0f}" for each in (None, gradient)
            ]
        rows.append(cells)
    return table(
        ["Parameters", "Logistic regression", "with gradient", "Skewed", "with gradient"], rows
    )


DRIFT, ERROR = math.sqrt(1469.1), math.sqrt(15099)
MEMORY, SHOCK = 0.95, 0.3
_LOG_ROOT = 0.5 * math.log(math.tau)


def _numpy_filter(data, n, first, move, log_density):
    rng, total, logs = numpy_rng(), 0.0, np.zeros(n)
    x, (means, variances) = first(rng.standard_normal(n)), np.empty((2, len(data)))
    for t, y in enumerate(data):
        x = move(x, rng.standard_normal(n)) if t else x
        logs += log_density(y, x)
        weights = np.exp(logs - (top := logs.max()))
        mass = weights.sum()
        means[t] = weights @ x / mass
        variances[t] = weights @ (x - means[t]) ** 2 / mass
        if mass**2 < 0.5 * n * (weights @ weights) or t == len(data) - 1:
            ends = (np.cumsum(weights) * (n / mass) + rng.random()).astype(np.intp)
            ends[-1] = n
            x = x.repeat(np.diff(np.minimum(ends, n), prepend=0))
            total, logs[:] = total + top + math.log(mass / n), 0
    return total


def _particles_filter(data, n, first, move, observed):
    import particles
    from particles import collectors, distributions, state_space_models

    class Model(state_space_models.StateSpaceModel):
        def PX0(self):
            return distributions.Normal(*first)

        def PX(self, t, x):
            return distributions.Normal(*move(x))

        def PY(self, t, before, x):
            return distributions.Normal(*observed(x))

    run = particles.SMC(
        state_space_models.Bootstrap(Model(), data), N=n, collect=[collectors.Moments()]
    )
    run.run()
    return run.logLt


def particle_filter():
    flow = pd.read_csv(_folder() / "nile.csv")["flow"].to_numpy(float)
    returns = numpy_rng().standard_t(8, 100)
    models = {
        "the Nile's level": (
            flow,
            (
                lambda rng: rng.normal(1000, 100),
                lambda rng, x, t: x + rng.normal(0, DRIFT),
                lambda y, x, t: fm.Normal(x, ERROR).logpdf(y),
            ),
            (
                lambda z: 1000 + 100 * z,
                lambda x, z: x + DRIFT * z,
                lambda y, x: (y - x) ** 2 * (-0.5 / ERROR**2) - (math.log(ERROR) + _LOG_ROOT),
            ),
            ((1000, 100), lambda x: (x, DRIFT), lambda x: (x, ERROR)),
        ),
        "stochastic volatility": (
            returns,
            (
                lambda rng: rng.normal(),
                lambda rng, x, t: rng.normal(MEMORY * x, SHOCK),
                lambda y, x, t: -0.5 * (x + y * y * math.exp(-x)) - _LOG_ROOT,
            ),
            (
                lambda z: z,
                lambda x, z: MEMORY * x + SHOCK * z,
                lambda y, x: -0.5 * (x + y * y * np.exp(-x)) - _LOG_ROOT,
            ),
            ((0, 1), lambda x: (MEMORY * x, SHOCK), lambda x: (0, np.exp(x / 2))),
        ),
    }
    contests = []
    for name, (data, ours, by_numpy, by_particles) in models.items():
        truth = _numpy_filter(data, 10**6, *by_numpy)
        for n in 1000, 10_000, 100_000, 10**6:
            run = functools.partial(fm.particle_filter, data, *ours, n=n, rng=1, workers=1)
            contenders = {
                "fastmc": lambda run=run: run().log_likelihood,
                "NumPy": functools.partial(_numpy_filter, data, n, *by_numpy),
                "particles": functools.partial(_particles_filter, data, n, *by_particles),
            }
            with warnings.catch_warnings(action="ignore"):
                contests.append(
                    contest(
                        f"{name}, {n:,}",
                        n * len(data),
                        contenders,
                        lambda value, n=n, truth=truth: abs(value - truth) < 80 / math.sqrt(n),
                    )
                )
    mean = verdict(geometric_mean(contests), 4)
    return f"{ratios(contests, 4, 'move')}\n\nGeometric mean: {mean}."
