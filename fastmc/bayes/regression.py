"""Linear regression with a normal prior on the coefficients: its data and its priors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..distributions import Cauchy, Distribution, Normal, checks
from ..engine import arguments
from ..kernels.jit import Floats
from . import labels
from .coefficients import Regression, fitted, updated
from .priors import adopted

_MOST_COLUMNS = 5000


def linear_regression(
    X: ArrayLike,
    y: ArrayLike,
    *,
    prior_sd: ArrayLike | None = None,
    noise_sd: Any = None,
    prior: Regression | None = None,
) -> Regression:
    """The posterior of β in `y = X @ β + noise`. Its mode is a ridge regression.

    Parameters
    ----------
    X, y
        A row of predictors for each y. An intercept needs a column of ones. A DataFrame's columns
        name the coefficients, and a row with a masked entry is left out.
    prior_sd
        Each coefficient has the prior Normal(0, prior_sd): one number, or one for each.
    noise_sd
        The noise's sd or, if that is unknown, its prior. By default that is half a Cauchy whose
        scale is the sd of y.
    prior
        An earlier fit to go on from, in place of `prior_sd` and `noise_sd`.

    Examples
    --------
    >>> X, y = [[1, 0], [1, 1], [1, 2]], [1, 3, 5]
    >>> fit = fm.bayes.linear_regression(X, y, prior_sd=10, noise_sd=1)
    >>> fit.mode().round(3)
    array([1.002, 1.995])
    """
    table, names = _table(X, y), labels.names_of(X, False)
    width = table.shape[1] - 1
    if prior is None:
        start, noise = _start(prior_sd, names, width), _noise(noise_sd, table[:, -1])
        return fitted(table, start, noise, names)
    _check_earlier(prior, width, prior_sd is None and noise_sd is None)
    return updated(prior, table[:, [*labels.order_of("X", names, prior.names, width), width]])


def _table(X: Any, y: Any) -> Floats:
    """[X y], without the rows that have a masked entry."""
    predictors, targets = arguments.real_array("X", X), arguments.real_array("y", y)
    predictors = predictors[:, None] if predictors.ndim == 1 else predictors
    if predictors.ndim != 2 or targets.shape != predictors.shape[:1] or not predictors.size:
        raise ValueError(
            "X must have a row for each entry of y, and at least one, but their shapes are "
            f"{predictors.shape} and {targets.shape}"
        )
    if predictors.shape[1] > _MOST_COLUMNS:
        raise ValueError(
            f"X must have {_MOST_COLUMNS:,} columns at most, not {predictors.shape[1]:,}"
        )
    for name, array in ("X", predictors), ("y", targets):
        values = np.ma.filled(array, 0)
        checks.require(abs(values) <= np.float64(1e100), name, "be finite, within ±1e100", values)
    table = np.column_stack([np.asarray(predictors, np.float64), np.asarray(targets, np.float64)])
    if np.ma.is_masked(predictors) or np.ma.is_masked(targets):
        return table[~(np.ma.getmaskarray(predictors).any(axis=1) | np.ma.getmaskarray(targets))]
    return table


def _start(prior_sd: Any, names: tuple[str, ...] | None, width: int) -> Normal:
    if prior_sd is None:
        raise TypeError("linear_regression needs prior_sd, the prior sd of the coefficients")
    sds = checks.positive("prior_sd", prior_sd)
    checks.require(sds <= 1e100, "prior_sd", "be 1e100 at most", sds)
    if np.shape(sds) not in [(), (width,)]:
        raise ValueError(f"prior_sd must be one number or {width}, not {np.size(sds)}")
    if np.ndim(sds):
        sds = sds[labels.order_of("prior_sd", labels.names_of(prior_sd, True), names, width)]
    return Normal(np.zeros(width), sds)


def _noise(given: Any, y: Floats) -> Any:
    if given is None:
        scale = (y.std() or abs(y).max()) if len(y) else 0
        return Cauchy(0, scale or 1).truncate(0)
    if isinstance(given, Distribution) or hasattr(given, "support"):
        return adopted(given)
    return arguments.positive("noise_sd", given)


def _check_earlier(prior: Any, width: int, is_alone: bool) -> None:
    if not isinstance(prior, Regression):
        raise TypeError(f"prior must be an earlier regression, not {type(prior).__name__}")
    if not is_alone:
        raise ValueError("prior_sd and noise_sd must be left out, since prior has its own")
    if prior.draw_shape != (width,):
        raise ValueError(f"X must have prior's {prior.draw_shape[0]} columns, not {width}")
