"""`simulate`, and distributions inside a function, against hand-written Numba loops."""

import math

import numba
import numpy as np

import fastmc as fm
from fastmc.bench.case import mean_and_error, numpy_rng

from .contest import contest, geometric_mean, ratios

_fast = numba.njit(fastmath=True, error_model="numpy", forceinline=True)


def uniforms_to_pass_one(rng):
    total, count = 0.0, 0
    while total < 1:
        total, count = total + rng.random(), count + 1
    return count


def barrier_option(rng):
    log_price = 0.0
    for _ in range(252):
        log_price += rng.normal(0.0001, 0.0126)
        if log_price < -0.2:
            return 0.0
    return max(math.exp(log_price) - 1, 0.0)


def asian_option(rng):
    price, total = 1.0, 0.0
    for _ in range(52):
        price *= math.exp(0.0006 + 0.028 * rng.standard_normal())
        total += price
    return max(total / 52 - 1, 0.0)


def queue_wait(rng):
    wait = total = 0.0
    for _ in range(200):
        wait = max(wait + rng.exponential(0.8) - rng.exponential(1.0), 0.0)
        total += wait
    return total / 200


def gamblers_ruin(rng):
    fortune = 10
    while 0 < fortune < 25:
        fortune += 1 if rng.random() < 0.49 else -1
    return fortune == 25


def insurance_claims(rng):
    total = 0.0
    for _ in range(rng.poisson(20.0)):
        total += rng.gamma(2.0, 500.0)
    return total > 25_000


def epidemic(rng):
    susceptible, infected = 200, 3
    while infected:
        infected = rng.binomial(susceptible, 1 - 0.992**infected)
        susceptible -= infected
    return 200 - susceptible


def birthdays(rng):
    seen = np.zeros(365, np.bool_)
    for people in range(366):
        day = rng.integers(0, 365)
        if seen[day]:
            return people + 1
        seen[day] = True
    return 366


def _compare(work, ours, by_hand, n):
    f = _fast(by_hand)

    @numba.njit(fastmath=True, error_model="numpy")
    def loop(rng, n):
        total = squares = 0.0
        for _ in range(n):
            y = f(rng)
            total, squares = total + y, squares + y * y
        return total, squares

    def fastmc():
        estimate = ours(n=n, rng=1, workers=1, method="plain", backend="numba")
        return estimate.value, estimate.stderr

    value, error = mean_and_error(*loop(np.random.Generator(np.random.SFC64(2)), n), n)
    contenders = {"fastmc": fastmc, "Numba loop": lambda: mean_and_error(*loop(numpy_rng(), n), n)}
    return contest(work, n, contenders, lambda result: abs(result[0] - value) < 7 * error)


def simulate():
    cases = [
        ("uniforms to pass 1", uniforms_to_pass_one, 2**22),
        ("barrier option, 252 steps", barrier_option, 2**17),
        ("Asian option, 52 steps", asian_option, 2**18),
        ("queue, 200 customers", queue_wait, 2**17),
        ("gambler's ruin", gamblers_ruin, 2**18),
        ("Poisson number of gamma claims", insurance_claims, 2**19),
        ("chain-binomial epidemic", epidemic, 2**18),
        ("first shared birthday", birthdays, 2**19),
    ]
    contests = [
        _compare(work, lambda f=f, **options: fm.simulate(f, **options), f, n)
        for work, f, n in cases
    ]
    text = ratios(contests, 2, "run", compiling=True)
    return f"{text}\n\nGeometric mean: **{geometric_mean(contests):.1f}x**."


def densities_inside():
    y = numpy_rng().normal(size=200)
    counts = numpy_rng().poisson(3, 1000)

    def normals(sd):
        total = 0.0
        for value in y:
            total += fm.Normal(0, sd).logpdf(value)
        return total

    def normals_by_hand(rng):
        sd, total = 1 + rng.random(), 0.0
        for value in y:
            total -= 0.5 * (value / sd) ** 2 + math.log(sd * math.sqrt(math.tau))
        return total

    def normal_by_hand(rng):
        sd = 1 + rng.random()
        return -0.5 * (3 / sd) ** 2 - math.log(sd * math.sqrt(math.tau))

    def gamma_by_hand(rng):
        a = 1 + rng.random()
        return a * math.log(2) + (a - 1) * math.log(3) - 6 - math.lgamma(a)

    def poissons_by_hand(rng):
        rate, total = 1 + rng.random(), 0.0
        for k in counts:
            total += k * math.log(rate) - rate - math.lgamma(k + 1)
        return total

    cases = [
        ("`Normal(0, x).logpdf(3)`", lambda x: fm.Normal(0, x).logpdf(3), normal_by_hand, 2**22),
        (
            "`Gamma(x, rate=2).logpdf(3)`",
            lambda x: fm.Gamma(x, rate=2).logpdf(3),
            gamma_by_hand,
            2**22,
        ),
        ("a loop over 200 normal data", normals, normals_by_hand, 2**20),
        (
            "`Poisson(x).logpdf(counts).sum()`, 1,000 counts",
            lambda x: fm.Poisson(x).logpdf(counts).sum(),
            poissons_by_hand,
            2**14,
        ),
    ]
    contests = [
        _compare(work, lambda f=f, **options: fm.expect(f, fm.Uniform(1, 2), **options), *rest)
        for work, f, *rest in cases
    ]
    return ratios(contests, 2, "draw", compiling=True)
