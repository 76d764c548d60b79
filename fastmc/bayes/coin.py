"""The whole posterior of the hierarchical coin whose moments `catalan_sum` gives."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..distributions import BetaBinomial, checks, special
from ..distributions.domain import Domain
from ..distributions.tabulated import Tabulated
from ..engine import backends
from ..kernels.jit import Floats
from .catalan import PRIOR_CONSTANT, checked
from .observations import Successes
from .posteriors import NumericalPosterior
from .priors import Prior, Product

_DOMAIN = Domain(0.0, 1.0, 0.5, 0.25, points=(0.5,))


class CoinPosterior(NumericalPosterior):
    """The posterior of the coin's chance of heads. Its `prior` is the mixture over all k kept."""

    def __init__(self, heads: float, flips: float, terms: float, backend: str) -> None:
        self._heads, self._flips, self._terms = heads, flips, terms
        log_prior = functools.partial(_log_prior, self._terms)
        coin = Successes(heads, flips)
        super().__init__(
            functools.partial(coin.log_likelihood, backend=backend),
            Tabulated(log_prior, _DOMAIN, "the mixture of Beta(k, k)", backend),
            Prior(Product((log_prior,)), _DOMAIN, True),
            backend,
        )

    def weights(self, k: ArrayLike) -> Any:
        """The posterior probability of each k = 1, 2, ..."""
        k = checks.count("k", k)
        checks.require(k >= 1, "k", "be at least 1", k)
        given_k = BetaBinomial(self._flips, k, k).logpdf(self._heads, backend=self._backend)
        weights = np.exp(given_k - self.log_evidence) / (PRIOR_CONSTANT * k * (2 * k - 1))
        return weights * (k <= self._terms)


def catalan_coin(
    heads: float, flips: float, terms: float | None = None, *, backend: str = "auto"
) -> CoinPosterior:
    """The posterior of a coin's chance of heads, under the hierarchy of `catalan_sum`.

    `terms` keeps k = 1 ... terms, in the evidence too. None is the whole series.

    Examples
    --------
    >>> coin = fm.bayes.catalan_coin(6, 10)
    >>> print(f"{coin.mean():.10f}", coin.weights([1, 2, 3]).round(3))
    0.5720620843 [0.619 0.139 0.064]
    """
    shape, x, n, *last = checked(heads, flips, terms)
    if shape:
        raise ValueError("heads, flips and terms must be single numbers; catalan_sum takes arrays")
    kept = last[0].item() if last else math.inf
    return CoinPosterior(x.item(), n.item(), kept, backends.check(backend))


def _log_prior(terms: float, theta: Floats) -> Floats:
    """The prior is the sum of Catalan(k - 1) (p q)**(k - 1) / (2 ln 2), with p = 1 - q >= ½.

    Times p, that sum is the chance that a walk which steps up with chance p has reached +1 within
    2 terms - 1 steps. The reflection principle turns it into two binomial tails.
    """
    q = np.minimum(theta, 1 - theta)
    if terms == 1:
        return np.full(len(q), -math.log(PRIOR_CONSTANT))
    if terms == math.inf:
        return -np.log(PRIOR_CONSTANT * (1 - q))
    ends_above = special.beta_tail(terms, terms, q, True)
    falls_back = special.beta_tail(terms + 1, terms - 1, q, False)
    return np.log((ends_above / (1 - q) + falls_back / np.maximum(q, 1e-300)) / PRIOR_CONSTANT)
