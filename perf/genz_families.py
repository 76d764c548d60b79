"""Genz's six families of integrands, with their exact integrals."""

import math
from fractions import Fraction

import numpy as np
from scipy import special


def oscillatory(x, a, u):
    total = 2 * math.pi * u[0]
    for i in range(len(x)):
        total += a[i] * x[i]
    return math.cos(total)


def product_peak(x, a, u):
    product = 1.0
    for i in range(len(x)):
        product *= a[i] ** -2 + (x[i] - u[i]) ** 2
    return 1 / product


def corner_peak(x, a, u):
    total = 1.0
    for i in range(len(x)):
        total += a[i] * x[i]
    return total ** -(len(x) + 1)


def gaussian(x, a, u):
    total = 0.0
    for i in range(len(x)):
        total += (a[i] * (x[i] - u[i])) ** 2
    return math.exp(-total)


def continuous(x, a, u):
    total = 0.0
    for i in range(len(x)):
        total += a[i] * abs(x[i] - u[i])
    return math.exp(-total)


def discontinuous(x, a, u):
    total = 0.0
    for i in range(len(x)):
        total += a[i] * x[i]
    return math.exp(total) * ((x[0] < u[0]) & (x[1] < u[1]))


def _corner_integral(a, u):
    """The alternating sum over the cube's corners cancels, so it is taken to 80 digits."""
    sums = [(Fraction(1), 1)]
    for rate in map(Fraction, a):
        sums += [(total + rate, -sign) for total, sign in sums]
    total = sum(sign * (10**80 * total.denominator // total.numerator) for total, sign in sums)
    return total / 10**80 / math.factorial(len(a)) / a.prod()


def _cut(u):
    return np.append(u[:2], np.ones(len(u) - 2))


#: The function of one draw; the sum of `a`, as in Barthelmann, Novak and Ritter (2000); the form
#: for the peers, on rows of points; and the integral.
FAMILIES = {
    oscillatory: (
        9.0,
        lambda x, a, u: np.cos(2 * math.pi * u[0] + x @ a),
        lambda a, u: math.cos(2 * math.pi * u[0] + a.sum() / 2) * np.sinc(a / math.tau).prod(),
    ),
    product_peak: (
        7.25,
        lambda x, a, u: 1 / np.prod((a**-2.0 + (x - u) ** 2).T.copy(), axis=0),
        lambda a, u: (a * (np.arctan(a * (1 - u)) + np.arctan(a * u))).prod(),
    ),
    corner_peak: (1.85, lambda x, a, u: (1 + x @ a) ** -(len(a) + 1.0), _corner_integral),
    gaussian: (
        7.03,
        lambda x, a, u: np.exp((x - u) ** 2 @ -(a * a)),
        lambda a, u: (
            math.sqrt(math.pi) / (2 * a) * (special.erf(a * (1 - u)) + special.erf(a * u))
        ).prod(),
    ),
    continuous: (
        20.4,
        lambda x, a, u: np.exp(abs(x - u) @ -a),
        lambda a, u: ((2 - np.exp(-a * u) - np.exp(-a * (1 - u))) / a).prod(),
    ),
    discontinuous: (
        4.3,
        lambda x, a, u: np.exp(x @ a) * ((x[:, 0] < u[0]) & (x[:, 1] < u[1])),
        lambda a, u: (np.expm1(a * _cut(u)) / a).prod(),
    ),
}


def tolerance(family):
    """Relative. It is looser for the one family on which errors fall so slowly."""
    return 1e-5 if family is discontinuous else 1e-6


def create_instance(family, dimension, seed):
    """Return random parameters `(a, u)`, the exact integral and the absolute tolerance."""
    difficulty, _, integral = FAMILIES[family]
    rng = np.random.default_rng([seed, dimension, *family.__name__.encode()])
    a, u = rng.uniform(0.05, 0.95, (2, dimension))
    a *= difficulty / a.sum()
    exact = integral(a, u)
    atol = tolerance(family) * (max(abs(exact), 0.1) if family is oscillatory else exact)
    return (a, u), exact, atol
