"""How near the kernels are to what the machine allows, and what holds the missed goals back."""

import collections
import contextlib
import functools
import math
import operator
import time
import warnings
from unittest import mock

import numba
import numpy as np
from numba.experimental import jitclass
from scipy import special

import fastmc as fm
from fastmc.bench.case import numpy_rng
from fastmc.bench.timing import race
from fastmc.engine import functions
from fastmc.engine.pipeline import new_block
from fastmc.engine.streams import key_of
from fastmc.estimators.totals import Run
from fastmc.estimators.verdict import Verdict
from fastmc.kernels import generator, variates
from fastmc.kernels.block import BLOCK
from fastmc.kernels.machine import aligned_empty, call

from . import simulations
from .contest import ROUNDS, table

N = 2 * 10**7
_STOCK = 2**20  # too many for the CPU to learn the branches that they cause
OPTIONS = {"method": "plain", "rng": 1, "workers": 1}


@numba.njit
def _repeated(fill, lanes, block, n):
    for _ in range(n // len(block)):
        fill(lanes, block)


def _draws_alone(fill):
    lanes = np.empty(4 * generator.LANES, np.uint64)
    generator.seed_lanes(key_of(1), 0, lanes)
    return functools.partial(_repeated, fill, lanes, aligned_empty((BLOCK,)), N)


@numba.njit
def _called(address, words, x, y, n):
    for _ in range(n // BLOCK):
        call(address, (words, x, y, BLOCK))


def _function_alone(f, axes, n):
    """On one block of uniforms, again and again."""
    block = new_block(axes, 1)
    block.x[:] = numpy_rng().random(block.x.shape)
    function = functions.prepare("f", f, (), block.x, listed=False, backend="numba")

    def run():  # which keeps the function, and so its arrays, alive
        stack = function.stack(True)
        _called(stack.functions[0], stack.words[0], block.x, block.y, n)

    return run


def _against_itself(f, axes, n):
    ours = functools.partial(fm.integrate, f, 0, [1] * axes if axes > 1 else 1, n=n, **OPTIONS)
    return n, ours, _function_alone(f, axes, n)


@jitclass({"values": numba.float64[::1], "taken": numba.uint64})
class _Stock:
    """An `rng` that goes round and round an array."""

    def __init__(self, values):
        self.values, self.taken = values, 0

    def random(self):
        self.taken += np.uint64(1)
        return self.values[self.taken % np.uint64(_STOCK)]

    def exponential(self, scale):
        return scale * self.random()


def _on_stock(f, values, n):
    once = numba.njit(f, forceinline=True)

    @numba.njit
    def loop(values):
        rng, total = _Stock(values), 0.0
        for _ in range(n):
            total += once(rng)
        return total

    return n, functools.partial(fm.simulate, f, n=n, **OPTIONS), functools.partial(loop, values)


def _pairs():
    x, out = numpy_rng().random(N), np.zeros(N)
    factor, data = np.tril(np.full((100, 100), 0.003)), numpy_rng().normal(size=200)
    table_of, uniforms = x.reshape(-1, 100), x[: 2**14]

    def normals(sd):
        total = 0.0
        for value in data:
            total += fm.Normal(0, 1 + sd).logpdf(value)
        return total

    def mean(f, dist, **options):
        return functools.partial(fm.expect, f, dist, **{"n": N, **OPTIONS, **options})

    return {
        "`Welford`; reading the array": (N, lambda: fm.Welford(x).var, x.view(np.int64).max),
        "`Welford`, 100 columns; their sums alone": (
            N,
            lambda: fm.Welford(table_of).var,
            lambda: table_of.sum(axis=0),
        ),
        "`Welford`, every other value; reading the array": (
            N // 2,
            lambda: fm.Welford(x[::2]).var,
            x.view(np.int64).max,
        ),
        "`Exponential().sample`; filling a new array": (
            N,
            lambda: fm.Exponential().sample(N, rng=1, workers=1),
            lambda: np.full(N, 1.0),
        ),
        "`cumulative_mean`; copying it": (
            N,
            lambda: fm.cumulative_mean(x, out=out),
            lambda: np.copyto(out, x),
        ),
        "E[U]; the uniforms alone": (
            N,
            mean(lambda u: u, fm.Uniform()),
            _draws_alone(generator.fill_uniform),
        ),
        "E[Z]; the normals alone": (
            N,
            mean(lambda z: z, fm.Normal()),
            _draws_alone(variates.fill_normal),
        ),
        "`exp(-k*z*z)` over 1,000 values; the function alone": (
            1000 * 2**18,
            mean(
                lambda z, k: math.exp(-k * z * z),
                fm.Normal(),
                over={"k": np.linspace(0.1, 2, 1000)},
                n=2**18,
            ),
            _function_alone(lambda z: math.exp(-0.3 * z * z), 1, 1000 * 2**18),
        ),
        "`x[0] ** x[1]`; likewise": _against_itself(lambda x: x[0] ** x[1], 2, N),
        "`np.exp(L @ x).sum()`, d = 100; likewise": _against_itself(
            lambda x: np.exp(factor @ x).sum(), 100, 2**16
        ),
        "a loop over 200 normal data; likewise": _against_itself(normals, 1, 2**21),
        "the queue's simulation; on draws made beforehand": _on_stock(
            simulations.queue_wait, numpy_rng().exponential(size=_STOCK), 2**16
        ),
        "uniforms to pass 1; likewise": _on_stock(
            simulations.uniforms_to_pass_one, numpy_rng().random(_STOCK), 2**21
        ),
        "a function that only NumPy can run; the function alone": (
            N,
            mean(lambda u: special.expit(u), fm.Uniform()),
            lambda: [special.expit(uniforms).size for _ in range(N // len(uniforms))],
        ),
    }


def limits():
    rows = []
    for name, (n, *pair) in _pairs().items():
        with warnings.catch_warnings(action="ignore", category=fm.PerformanceWarning):
            own, limit = (t / n * 1e9 for t in race(dict(enumerate(pair)), ROUNDS).values())
        rows.append([name, f"{own:.2f}", f"{limit:.2f}", f"{limit / own:.0%}"])
    return table(["Work; its limit", "fastmc, ns", "Limit, ns", "Reached"], rows)


def least_calls():
    """Calls with next to nothing to compute."""
    normal, shifted, two = fm.Normal(), fm.Normal(4, 1), np.array([1.0, 2.0])
    model = lambda rng: rng.normal(), lambda rng, x, t: rng.normal(x), lambda y, x, t: -x * x
    calls = {
        "`integrate`, 32 draws": lambda: fm.integrate(lambda x: x, 0, 1, n=32, **OPTIONS),
        "`expect` with a proposal, 32 draws": lambda: fm.expect(
            lambda z: z > 3, normal, proposal=shifted, n=32, **OPTIONS
        ),
        "`particle_filter`, 32 particles and 2 times": lambda: fm.particle_filter(
            two, *model, n=32, rng=1, workers=1
        ),
        "`posterior` of no data, with its summary": lambda: fm.bayes.posterior(
            lambda p: 0.0, fm.Uniform()
        ).summary(),
        "`sample`, 1 draw": lambda: normal.sample(1, rng=1, workers=1),
        "`catalan_sum`, 1 term": lambda: fm.catalan_sum(6, 10, 1),
        "`Welford`, 2 values": lambda: operator.attrgetter("mean", "var")(fm.Welford(two)),
    }
    with warnings.catch_warnings(action="ignore", category=fm.ConvergenceWarning):
        times = race(calls, ROUNDS)
    return table(["Call", "µs"], [[name, f"{t * 1e6:.0f}"] for name, t in times.items()])


def fixed_cost():
    """Where the time of a warm call with n = 1,000 goes."""
    steps = {
        "finding the compiled function, and checking it against the interpreter": [
            (functions, "prepare")
        ],
        "setting up the run, and the draws themselves": [(Run, "__init__"), (Run, "extend")],
        "judging the error bar": [(Verdict, "__init__"), (Verdict, "estimate")],
    }
    spent, calls = collections.Counter(), 2000

    def timed(name, step):
        def timing(*arguments, **keywords):
            began, result = time.perf_counter(), step(*arguments, **keywords)
            spent[name] += time.perf_counter() - began
            return result

        return timing

    run = functools.partial(fm.integrate, lambda x: x**2, 0, 1, n=1000, rng=1)
    run()
    with contextlib.ExitStack() as patches:
        for name, places in steps.items():
            for owner, key in places:
                patches.enter_context(
                    mock.patch.object(owner, key, timed(name, getattr(owner, key)))
                )
        began = time.perf_counter()
        for _ in range(calls):
            run()
        total = time.perf_counter() - began
    spent["checking the arguments, the first draws, and the rest"] = total - spent.total()
    return table(["Step", "µs"], [[name, f"{t / calls * 1e6:.0f}"] for name, t in spent.items()])
