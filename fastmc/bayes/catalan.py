"""The hierarchical coin: θ ~ Beta(k, k), where k has the prior 1 / (2 ln 2 · k (2k - 1))."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import betainc

from ..engine import arguments, backends
from ..kernels import catalan
from ..kernels.jit import Floats

PRIOR_CONSTANT = 2 * math.log(2)
_MOST_FLIPS, _MOST_TERMS = 1e15, 1e12
_ROUNDING = 1e-14

#: The terms in one call of the kernel, between which Ctrl-C is seen.
_TERMS_AT_ONCE = 2**24


@dataclasses.dataclass(frozen=True)
class CatalanSum:
    """The posterior of the coin's chance of heads. Each field is a float or an array.

    Attributes
    ----------
    mean, var
        The posterior's mean and variance.
    log_evidence
        The log probability of the number of heads.
    error_bound
        The most by which the terms left out could move the mean.
    """

    mean: Any
    var: Any
    log_evidence: Any
    error_bound: Any


def catalan_sum(
    heads: ArrayLike, flips: ArrayLike, terms: ArrayLike | None = None, *, backend: str = "auto"
) -> CatalanSum:
    """Sums over the hierarchy of a coin that showed `heads` in `flips`.

    Given k = 1, 2, ..., the coin's chance of heads is Beta(k, k), and k has a prior proportional to
    1 / (k (2k - 1)). The arguments broadcast against each other.

    Parameters
    ----------
    heads, flips
        Whole numbers with 0 <= heads <= flips.
    terms
        Keeps k = 1 ... terms, without renormalising the prior. None is the whole series, exactly.
    backend
        "python" runs the plain-Python twin.

    Examples
    --------
    >>> print(f"{fm.catalan_sum(6, 10).mean:.6f} {fm.catalan_sum(6, 10, terms=100).mean:.6f}")
    0.572062 0.572547
    """
    backend = backends.check(backend)
    shape, x, n, *last = checked(heads, flips, terms)

    # The model is symmetric, and a mean near 0 keeps digits that one near 1 would lose.
    fewer = np.minimum(x, n - x)
    with np.errstate(all="ignore"):
        mean, *rest = _truncated(fewer, n, last[0], backend) if last else _exact(fewer, n)
    fields = np.where(x > fewer, 1 - mean, mean), *rest
    return CatalanSum(*(field.reshape(shape) if shape else field.item() for field in fields))


def checked(heads: ArrayLike, flips: ArrayLike, terms: ArrayLike | None) -> tuple[Any, ...]:
    """Returns the shape that they broadcast to, and each that is given as a flat array."""
    given = [_whole("heads", heads, 0, _MOST_FLIPS), _whole("flips", flips, 0, _MOST_FLIPS)]
    if terms is not None:
        given.append(_whole("terms", terms, 1, _MOST_TERMS))
    try:
        shape = np.broadcast(*given).shape
    except ValueError:
        shapes = " and ".join(str(array.shape) for array in given)
        raise ValueError(
            f"heads, flips and terms must broadcast, not have shapes {shapes}"
        ) from None
    x, n, *last = (np.full(shape, array).ravel() for array in given)
    if (x > n).any():
        i = np.argmax(x > n)
        raise ValueError(f"heads must not exceed flips, but there are {x[i]:.0f} in {n[i]:.0f}")
    return shape, x, n, *last


def _whole(name: str, value: ArrayLike, least: int, most: float) -> Floats:
    array = np.ma.filled(arguments.real_array(name, value).astype(np.float64), np.nan)
    valid = (array >= least) & (array <= most) & (array == np.floor(array))
    if not valid.all():
        raise ValueError(
            f"{name} must be a whole number from {least} to {most:.0e}, not {array[~valid][0]:g}"
        )
    return array


def _truncated(x: Floats, n: Floats, terms: Floats, backend: str) -> tuple[Floats, ...]:
    add_terms = backends.runner(catalan.add_terms, backend)
    sums, longest = np.zeros((len(x), catalan.FIELDS)), int(terms.max(initial=1))
    sums[:, catalan.NEXT] = 1.0
    coins_at_once = max(1, _TERMS_AT_ONCE // max(longest, 256))
    for first in range(1, longest + 1, _TERMS_AT_ONCE):
        stop = np.minimum(terms + 1, first + _TERMS_AT_ONCE)
        for j in range(0, len(x), coins_at_once):
            coins = slice(j, j + coins_at_once)
            add_terms(x[coins], n[coins], first, stop[coins], sums[coins])

    total, shift, spread, following = sums.T
    mean = (x + 1) / (n + 2) + shift / total
    log_evidence = np.log(total / (n + 1) / PRIOR_CONSTANT)
    # The ratios (k - ½) / (k + 1) that bound the weights' fall sum to this, and the means of the
    # terms left out lie between the mean so far and ½.
    left_out = 2 * (terms + 1) * following
    error_bound = left_out / (total + left_out) * abs(0.5 - mean) + _ROUNDING
    return mean, spread / total - (shift / total) ** 2, log_evidence, error_bound


def _exact(x: Floats, n: Floats) -> tuple[Floats, ...]:
    """For x <= n / 2. Over all k, θ has the prior 1 / (2 ln 2 · max(θ, 1 - θ)).

    So the posterior is a beta density cut off at ½ on the left, and a mirrored one on the right.
    """
    # With X ~ Binomial(n, ½), the two masses are P(X > x) / (n - x) and P(X < x) / x.
    below = np.where(x > 0, betainc(n - x + 1, x, 0.5), 0.0)
    up_to = np.where(n > 0, betainc(n - x, x + 1, 0.5), 1.0)
    right = below / x
    none = x == 0
    if none.any():  # there the mass is the series of 2**-j / j over j > n
        right[none] = sum(0.5 ** (n[none] + j) / (n[none] + j) for j in range(60, 0, -1))
    left = np.where(n > 0, (1 - up_to) / (n - x), right)

    edge = (up_to - below) / 2
    left_mean, left_var = _cut_beta(x + 1, n, edge / left)
    right_mean, right_var = _cut_beta(n - x + 1, n, edge / right)
    share = right / (left + right)
    matters = share > 1e-200
    apart = np.where(matters, 1 - right_mean - left_mean, 0.0)
    var = left_var + share * np.where(matters, right_var - left_var + (1 - share) * apart**2, 0.0)
    log_evidence = np.log((left + right) / PRIOR_CONSTANT)
    return left_mean + share * apart, var, log_evidence, np.zeros(len(x))


def _cut_beta(a: Floats, n: Floats, edge: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of Beta(a, n + 1 - a) below ½, by parts; `edge` is pdf(½) / 4."""
    mean = (a - edge) / (n + 1)
    return mean, (mean * (1 - mean) - (0.5 - mean) * edge) / (n + 2)
