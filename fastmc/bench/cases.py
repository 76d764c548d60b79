"""A piece of work for every kernel, done through the public interface where there is one."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy.special import betaln

from ..bayes.catalan import catalan_sum
from ..distributions import (
    Beta,
    Binomial,
    Cauchy,
    Exponential,
    Gamma,
    LogNormal,
    Normal,
    Poisson,
    StudentT,
    Uniform,
)
from ..engine import backends
from ..engine.pipeline import new_block
from ..estimators import expect, integrate, simulate
from ..kernels import (
    block,
    catalan,
    cumulative,
    exponential,
    generator,
    moments,
    peaks,
    rejection,
    sources,
    special,
    storage,
    stream,
    tables,
    tally,
    trigonometric,
    variates,
    weights,
)
from ..kernels.block import BLOCK
from ..results import Welford, cumulative_mean
from ..samplers import rejection_sample
from . import bayes_cases, chain_cases, family_cases, point_cases
from .case import NUMPY_BLOCK, SEED, THINNING, Case, numpy_mean, numpy_rng

_COLUMNS = 50
_STEPS = 10


@functools.lru_cache(maxsize=2)
def _data(n: int, columns: int = 1) -> np.ndarray:
    return numpy_rng().normal(10.0, 2.0, n if columns == 1 else (max(2, n // columns), columns))


def _integrate(n: int, **options: Any) -> Any:
    estimate = integrate(lambda x: math.exp(-x * x), 0, 2, n=n, method="plain", rng=SEED, **options)
    return [estimate.value, estimate.stderr]


def _importance(n: int, **options: Any) -> Any:
    estimate = expect(
        lambda z: z > 3, Normal(), proposal=Normal(4, 1), n=n, method="plain", rng=SEED, **options
    )
    return [estimate.value, estimate.stderr, estimate.ess]


def _importance_terms(rng: np.random.Generator, size: int) -> Any:
    z = rng.normal(4.0, 1.0, size)
    return (z > 3) * np.exp(8.0 - 4.0 * z)


def _largest_terms(n: int, backend: str) -> Any:
    options: Any = {"n": n, "method": "plain", "rng": SEED, "backend": backend}
    estimate = expect(lambda z, k: z + k, Normal(), over={"k": [0, 1]}, **options)
    return [estimate.value, estimate._state.totals.peaks]


def _batched(n: int, backend: str) -> Any:
    """A block's way into a batch and back."""
    moved, count = new_block(2, 1), min(n, BLOCK)
    batch = storage.Batch(BLOCK, BLOCK, *(numpy_rng().random((rows, BLOCK)) for rows in (2, 1, 2)))
    copy = storage.Batch(BLOCK, BLOCK, *(np.zeros((rows, BLOCK)) for rows in (2, 1, 2)))
    backends.runner(storage.from_batch, backend)(batch, moved, 0, count)
    backends.runner(storage.into_batch, backend)(copy, moved, 0, count)
    return [copy.x, copy.weights, moved.y]


def _by_address(n: int, backend: str) -> Any:
    given = np.arange(4 * generator.LANES, dtype=np.uint64), np.empty(BLOCK)
    (fill,) = backends.table([generator.fill_uniform], given, backend, compiled=True)
    backends.runner(block.call_from_python, backend)(fill, given)
    return given[1]


def _traced(n: int, **options: Any) -> Any:
    trace: Any = expect(
        math.cos, Normal(), n=n, method="plain", rng=SEED, trace=True, **options
    ).trace
    return [trace.mean, trace.stderr]


def _welford(columns: int, n: int, backend: str) -> Any:
    summary = Welford(_data(n, columns), backend=backend)
    return [summary.mean, summary.var]


def _merged_welford(n: int, backend: str) -> Any:
    x = _data(n)
    summary = Welford(x, x * x, backend=backend).merge(Welford(x + 1, backend=backend))
    return [summary.mean, summary.var, summary.stderr]


def _numpy_cumulative(columns: int, n: int) -> Any:
    x = _data(n, columns)
    return np.cumsum(x, axis=0).T / np.arange(1, len(x) + 1)


def _rejection(n: int, **options: Any) -> Any:
    samples = rejection_sample(lambda x: x * (1 - x), Uniform(), n, bound=0.25, rng=SEED, **options)
    return [samples.values, samples.acceptance_rate, samples.log_evidence]


def _numpy_rejection(n: int) -> Any:
    rng, parts, kept = numpy_rng(), [], 0
    while kept < n:
        x, u = rng.random((2, min(NUMPY_BLOCK, 2 * n)))
        parts.append(x[0.25 * u <= x * (1 - x)])
        kept += len(parts[-1])
    return np.concatenate(parts)[:n]


def _catalan(terms: int, backend: str) -> Any:
    result = catalan_sum(6, 10, terms, backend=backend)
    return [result.mean, result.var, result.log_evidence]


def numpy_catalan(heads: int, flips: int, terms: int) -> tuple[float, float]:
    """The mean and log evidence from `scipy.special.betaln`, in blocks."""
    total = first_moment = 0.0
    for start in range(1, terms + 1, NUMPY_BLOCK):
        k = np.arange(start, min(start + NUMPY_BLOCK, terms + 1), dtype=float)
        log_ratio = betaln(heads + k, flips - heads + k) - betaln(k, k)
        weight = np.exp(log_ratio - betaln(heads + 1, flips - heads + 1)) / (k * (2 * k - 1))
        total += weight.sum()
        first_moment += weight @ ((heads + k) / (flips + 2 * k))
    return first_moment / total, math.log(total / (flips + 1) / (2 * math.log(2)))


def _draws(dist: Any, numpy: str, *parameters: float, also: tuple[Any, ...] = ()) -> Case:
    return Case(
        numpy.removeprefix("standard_"),
        (*filter(None, [dist.kernels.draw]), *also),
        lambda n, **options: dist.sample(n, rng=SEED, **options),
        lambda n: getattr(numpy_rng(), numpy)(*parameters, size=n),
        threaded=True,
    )


def _gammas_near_shape_one(n: int, backend: str) -> Any:
    """Here the most candidates are rejected."""
    lanes = numpy_rng().integers(2**63, size=4 * generator.LANES, dtype=np.uint64)
    blocks = np.empty((-(-n // block.BLOCK), block.BLOCK))
    for out in blocks:
        backends.runner(variates.fill_gamma, backend)(lanes, 1.0, out)
    return blocks


def _one_of_each(rng: Any) -> tuple[float, ...]:
    counts = rng.poisson(3), rng.poisson(30), rng.binomial(9, 0.7), rng.binomial(90, 0.7)
    return rng.gamma(0.7), rng.beta(2, 3), *counts


def _walk(rng: Any) -> float:
    position = 0.0
    for _ in range(_STEPS):
        position = max(position + rng.standard_normal(), 0.0)
    return position


def _numpy_walk(rng: np.random.Generator, size: int) -> Any:
    position = np.zeros(size)
    for _ in range(_STEPS):
        np.maximum(position + rng.standard_normal(size), 0.0, out=position)
    return position


def _simulated(f: Callable[..., Any], n: int, **options: Any) -> Any:
    estimate = simulate(f, n=n, rng=SEED, **options)
    return [estimate.value, estimate.stderr]


def _elementary(kernel: Callable[..., float], *exponents: float) -> Case:
    def run(n: int, backend: str) -> Any:
        rng, function = numpy_rng(), backends.runner(kernel, backend)
        special = [0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan, 1e10]
        points = [*special, *(rng.normal(size=n) * 10 ** rng.uniform(-5, 2, n)).tolist()]
        return np.array([function(x, *exponents) for x in points])

    return Case(kernel.__name__, (kernel,), run)


_UNIFORMS = generator.seed_lanes, generator.fill_uniform, block.run_blocks, sources.draw_independent

CASES = [
    Case(
        "integrate",
        (tally.tally_block,),
        _integrate,
        functools.partial(
            numpy_mean, lambda rng, size: 2 * np.exp(-(rng.uniform(0, 2, size) ** 2))
        ),
        threaded=True,
    ),
    Case(
        "importance",
        (sources.draw_weighted, sources.replace_ruled_out, weights.weigh),
        _importance,
        functools.partial(numpy_mean, _importance_terms),
        threaded=True,
    ),
    Case("batches", (storage.into_batch, storage.from_batch), _batched),
    Case("call by address", (block.call_from_python,), _by_address),
    Case("largest terms", (peaks.add_peaks,), _largest_terms),
    Case("traced estimate", (tally.merge_chunks,), _traced, threaded=True),
    Case(
        "welford",
        (moments.add_values, moments.add_series),
        functools.partial(_welford, 1),
        lambda n: (_data(n).mean(), _data(n).var(ddof=1)),
    ),
    Case(
        "welford_columns",
        (moments.add_columns,),
        functools.partial(_welford, _COLUMNS),
        lambda n: (_data(n, _COLUMNS).mean(axis=0), _data(n, _COLUMNS).var(axis=0, ddof=1)),
    ),
    Case("weighted and merged Welford", (moments.merge_rows,), _merged_welford),
    Case(
        "cumulative_mean",
        (cumulative.running_mean,),
        lambda n, backend: cumulative_mean(_data(n), backend=backend),
        functools.partial(_numpy_cumulative, 1),
    ),
    Case(
        "cumulative_columns",
        (cumulative.running_means,),
        lambda n, backend: cumulative_mean(_data(n, _COLUMNS), backend=backend),
        functools.partial(_numpy_cumulative, _COLUMNS),
    ),
    Case("rejection", (rejection.sieve_block,), _rejection, _numpy_rejection, threaded=True),
    Case("catalan", (catalan.add_terms,), _catalan, functools.partial(numpy_catalan, 6, 10)),
    _draws(
        Uniform(),
        "uniform",
        also=(*_UNIFORMS, sources.place, storage.store_block),
    ),
    _draws(Normal(), "standard_normal", also=(variates.fill_normal,)),
    _draws(Exponential(), "standard_exponential", also=(variates.fill_exponential,)),
    _draws(Gamma(2.5, rate=1), "standard_gamma", 2.5),
    Case("Gamma(1) candidates", (variates.fill_gamma,), _gammas_near_shape_one),
    _draws(Beta(0.5, 3), "beta", 0.5, 3),
    _draws(LogNormal(0, 1), "lognormal"),
    _draws(StudentT(1.5), "standard_t", 1.5),
    _draws(Cauchy(), "standard_cauchy"),
    _draws(
        Poisson(4),
        "poisson",
        4,
        also=(tables.pick_entries, tables.invert_listed, tables.draw_listed),
    ),
    _draws(Binomial(100, 0.3), "binomial", 100, 0.3),
    Case(
        "simulate",
        (sources.draw_key,),
        functools.partial(_simulated, _walk),
        functools.partial(numpy_mean, _numpy_walk),
        threaded=True,
    ),
    Case(
        "single draws",
        (stream.gamma, stream.beta, stream.poisson, stream.binomial),
        lambda n, backend: _simulated(_one_of_each, n // THINNING, backend=backend),
    ),
    *family_cases.CASES,
    *point_cases.CASES,
    *bayes_cases.CASES,
    *chain_cases.CASES,
    *map(_elementary, [exponential.exp, exponential.exp2, exponential.exp10, exponential.expm1]),
    *map(_elementary, [exponential.log, exponential.log1p, exponential.log2, exponential.log10]),
    *map(
        _elementary, [exponential.exp_singly, exponential.sinh, exponential.cosh, exponential.tanh]
    ),
    *map(
        _elementary, [trigonometric.sin, trigonometric.cos, trigonometric.tan, trigonometric.atan]
    ),
    *map(_elementary, [special.erf, special.erfc, special.lgamma]),
    _elementary(exponential.power, 2.7),
]
