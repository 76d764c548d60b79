"""Every public call with ordinary arguments, for the suites that hold for them all."""

import hashlib
import inspect
import math
from typing import Any, NamedTuple

import numpy as np

import fastmc as fm
from fastmc import bayes

DATA = np.array([3.0, 5, 4, 7, 2, 6])


class Call(NamedTuple):
    function: Any
    keywords: dict[str, Any]
    figures: Any  #: from its result
    endless: dict[str, Any] | None = None  #: the keywords with which it takes hours

    def takes(self, name):
        return name in inspect.signature(self.function).parameters

    def __call__(self, **changes):
        shared = {
            name: changes.pop(name) for name in ("rng", "workers", "backend") if name in changes
        }
        shared = {name: value for name, value in ({"rng": 1} | shared).items() if self.takes(name)}
        result = self.function(**self.keywords | shared | changes)
        return np.hstack([np.ravel(part) for part in self.figures(result)]).astype(float)


def estimate(result):
    return result.value, result.stderr


def moments(result):
    return result.mean(), result.std()


def groups(result):
    return moments(result.groups)


def bell(x):
    return -0.5 * np.sum((x - 1) ** 2)


def point(rng, a):
    return fm.integrate(lambda x: a * x, 0, 1, n=2000 if a < 9 else 1e15, method="plain", rng=rng)


def _coin():
    return bayes.beta_binomial(6, 10)


MANY = {"n": 1e15, "method": "plain"}
CALLS = {
    "integrate": Call(
        fm.integrate,
        {"f": lambda x: math.exp(-x), "lower": 0, "upper": 2, "n": 9000},
        estimate,
        MANY,
    ),
    "expect": Call(
        fm.expect,
        {"f": lambda z: z > 2, "dist": fm.Normal(), "proposal": fm.Normal(2, 1), "n": 3000},
        estimate,
        MANY,
    ),
    "over": Call(
        fm.expect,
        {"f": lambda z, k: z + k, "dist": fm.Normal(), "over": {"k": [1, 2]}, "n": 3000},
        estimate,
        MANY,
    ),
    "simulate": Call(fm.simulate, {"f": lambda rng: rng.gamma(2.0), "n": 1000}, estimate, MANY),
    "sample": Call(fm.Gamma(2, rate=1).sample, {"n": 3000}, lambda x: [x]),
    "rejection_sample": Call(
        fm.rejection_sample,
        {"density": lambda x: x, "proposal": fm.Uniform(), "n": 500},
        moments,
        {"bound": 1e4, "n": 1e7},
    ),
    "mcmc": Call(
        fm.mcmc,
        {"log_density": bell, "init": [0, 1], "bounds": [None, (0, 3)]},
        moments,
        {"warmup": 1e12},
    ),
    "nuts": Call(
        fm.mcmc,
        {"log_density": bell, "init": [0, 0], "gradient": lambda x: 1 - x, "draws": 500},
        moments,
        {"warmup": 1e12},
    ),
    "smc": Call(
        bayes.posterior, {"log_likelihood": bell, "prior": [fm.Normal()] * 2, "n": 512}, moments
    ),
    "particle_filter": Call(
        fm.particle_filter,
        {
            "data": DATA,
            "initial": lambda rng: rng.normal(4, 2),
            "transition": lambda rng, x, t: rng.normal(x, 2),
            "log_observation": lambda y, x, t: -0.5 * (y - x) ** 2,
            "n": 500,
        },
        lambda track: (track.log_likelihood, track.mean),
        {"data": np.zeros(10**6), "n": 10**6},
    ),
    "sweep": Call(
        fm.sweep,
        {"run": point, "grid": {"a": [1, 2, 3]}},
        lambda table: [table["value"]],
        {"grid": {"a": [9, 10]}},
    ),
    "Welford": Call(fm.Welford, {"x": DATA, "weights": DATA}, lambda w: (w.mean, w.var)),
    "cumulative_mean": Call(fm.cumulative_mean, {"x": DATA, "axis": 0}, lambda x: [x]),
    "trace": Call(fm.trace, {"x": DATA, "points": 5}, lambda trace: [trace.mean]),
    "Samples": Call(fm.Samples, {"values": DATA, "log_weights": DATA}, moments),
    "catalan_sum": Call(
        fm.catalan_sum,
        {"heads": 6, "flips": 10, "terms": 99},
        lambda c: (c.mean, c.var),
        {"terms": 1e12},
    ),
    "posterior": Call(
        bayes.posterior,
        {"log_likelihood": lambda m: -abs(m), "prior": fm.Normal(), "points": [0]},
        moments,
    ),
    "beta_binomial": Call(
        bayes.beta_binomial, {"successes": DATA, "trials": 9, "prior": fm.Beta(2, 2)}, moments
    ),
    "gamma_poisson": Call(
        bayes.gamma_poisson, {"counts": DATA, "prior": fm.Gamma(2, rate=1), "exposure": 2}, moments
    ),
    "normal_normal": Call(
        bayes.normal_normal, {"data": DATA, "sd": 1, "prior": fm.Normal()}, moments
    ),
    "linear_regression": Call(
        bayes.linear_regression, {"X": np.vander(range(6), 2), "y": DATA, "prior_sd": 5}, moments
    ),
    "catalan_coin": Call(bayes.catalan_coin, {"heads": 6, "flips": 10, "terms": 20}, moments),
    "jeffreys": Call(
        bayes.jeffreys, {"model": fm.Poisson, "lower": 1, "upper": 5}, lambda prior: [prior.pdf(2)]
    ),
    "predictive": Call(
        bayes.predictive,
        {"posterior": _coin(), "model": lambda p: fm.Binomial(9, p), "n": 500},
        moments,
    ),
    "predictive_check": Call(
        bayes.predictive_check,
        {
            "data": DATA,
            "posterior": _coin(),
            "model": lambda p: fm.Binomial(9, p),
            "statistic": np.max,
            "n": 200,
        },
        lambda check: [check.p_value],
    ),
    "shrink_binomial": Call(
        bayes.shrink_binomial, {"successes": DATA, "trials": 9, "method": "empirical"}, groups
    ),
    "shrink_poisson": Call(bayes.shrink_poisson, {"counts": DATA, "exposure": 2}, groups),
    "shrink_normal": Call(bayes.shrink_normal, {"effects": DATA, "stderrs": 1}, groups),
}


def digest(name, **changes):
    return hashlib.sha256(CALLS[name](**changes).tobytes()).hexdigest()


def digests():
    return {name: digest(name) for name in CALLS}
