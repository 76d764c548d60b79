"""The four kernels against NumPy, SciPy and hand-written Numba loops."""

import functools
import math

import numba
import numpy as np

import fastmc as fm
from fastmc.bench.case import numpy_rng
from fastmc.bench.cases import numpy_catalan

from .contest import contest, ratios

SIZES = 10**5, 10**6, 10**7


def arrays():
    for size in SIZES:
        yield "float64", numpy_rng().normal(10, 2, size)
    yield "float32", numpy_rng().normal(10, 2, 10**7).astype(np.float32)
    yield "int64", numpy_rng().integers(0, 20, 10**7)
    yield "every other value", numpy_rng().normal(10, 2, 2 * 10**7)[::2]
    yield "3 columns", numpy_rng().normal(10, 2, (10**7 // 3, 3))
    yield "100 columns", numpy_rng().normal(10, 2, (10**5, 100))
    yield "the same in Fortran order", numpy_rng().normal(10, 2, (100, 10**5)).T


def welford():
    def compare(work, x):
        def ours():
            summary = fm.Welford(x)
            return summary.mean, summary.var

        contenders = {"fastmc": ours, "NumPy": lambda: (x.mean(axis=0), x.var(axis=0, ddof=1))}
        exact = x.mean(axis=0, dtype=float), x.var(axis=0, ddof=1, dtype=float)
        return contest(work, x.size, contenders, lambda result: np.allclose(result, exact, 1e-4))

    return ratios([compare(*pair) for pair in arrays()], 4, "value")


def cumulative_mean():
    def compare(work, x):
        shape = (-1, *[1] * (x.ndim - 1))
        contenders = {
            "fastmc": lambda: fm.cumulative_mean(x),
            "NumPy": lambda: np.cumsum(x, 0, float) / np.arange(1, len(x) + 1).reshape(shape),
        }
        exact = x[:1000].mean(axis=0, dtype=float)
        return contest(work, x.size, contenders, lambda means: np.allclose(means[999], exact))

    return ratios([compare(*pair) for pair in arrays()], 3, "value")


def _rejection(work, density, on_blocks, normal, bound, mean, n):
    """The proposal is Normal(0, 1) or Uniform(0, 1)."""
    f = numba.njit(fastmath=True, error_model="numpy", forceinline=True)(density)
    height = bound / math.sqrt(math.tau) if normal else bound

    @numba.njit(fastmath=True, error_model="numpy")
    def loop(rng):
        out, kept = np.empty(n), 0
        while kept < n:
            x = rng.standard_normal() if normal else rng.random()
            envelope = height * math.exp(-0.5 * x * x) if normal else height
            out[kept] = x
            kept += rng.random() * envelope <= f(x)  # no branch for the CPU to guess wrong
        return out

    def blocks(size=8192):
        rng, out, kept = numpy_rng(), np.empty(n + size), 0
        while kept < n:
            x = rng.standard_normal(size) if normal else rng.random(size)
            envelope = height * np.exp(-0.5 * x * x) if normal else height
            accepted = x.compress(rng.random(size) * envelope <= on_blocks(x))
            out[kept : kept + len(accepted)] = accepted
            kept += len(accepted)
        return out[:n]

    def ours():
        proposal = fm.Normal() if normal else fm.Uniform()
        return fm.rejection_sample(density, proposal, n, bound=bound, rng=1, workers=1).values

    contenders = {"fastmc": ours, "Numba loop": lambda: loop(numpy_rng()), "NumPy": blocks}
    return contest(work, n, contenders, lambda x: abs(x.mean() - mean) < 5 * x.std() / n**0.5)


def rejection_sample():
    def bell(sd, centre):
        scale = -0.5 / sd**2
        return (
            lambda x: math.exp(scale * (x - centre) ** 2),
            lambda x: np.exp(scale * (x - centre) ** 2),
        )

    def quartic(x):
        return (x * (1 - x)) ** 2

    root = math.sqrt(math.tau)
    cases = [
        ("x²(1 − x)² from a uniform, 53% kept", quartic, quartic, False, 1 / 16, 0.5, 4 * 10**6),
        ("the same, loose bound, 2% kept", quartic, quartic, False, 5 / 3, 0.5, 400_000),
        ("narrow bell from a uniform, 2% kept", *bell(0.02 / root, 0.5), False, 1, 0.5, 400_000),
        ("bell from a normal, 50% kept", *bell(0.5, 0), True, root, 0, 4 * 10**6),
        ("narrow bell from a normal, 2% kept", *bell(0.02, 0), True, root, 0, 400_000),
    ]
    return ratios([_rejection(*case) for case in cases], 3, "draw")


def catalan_sum():
    def compare(heads, flips, terms):
        def ours():
            result = fm.catalan_sum(heads, flips, terms)
            return result.mean, result.log_evidence

        peer = functools.partial(numpy_catalan, heads, flips, terms)
        exact, work = peer(), f"{heads:,} of {flips:,}"
        return contest(
            work, terms, {"fastmc": ours, "`betaln`": peer}, lambda r: np.allclose(r, exact)
        )

    cases = [(6, 10, 10**4), (6, 10, 10**5), (6, 10, 10**6), (5100, 10_000, 10**6)]
    return ratios([compare(*case) for case in cases], 20, "term")
