"""Bayesian estimation: conjugate updates, any model of one parameter, shrinkage and checks."""

from .coefficients import Regression
from .coin import CoinPosterior, catalan_coin
from .conjugate import beta_binomial, gamma_poisson, normal_normal
from .fisher import jeffreys
from .posteriors import Posterior, posterior
from .prediction import PredictiveCheck, predictive, predictive_check
from .priors import Improper, flat
from .regression import linear_regression
from .shrinkage import Shrinkage, shrink_binomial, shrink_normal, shrink_poisson

__all__ = [
    "CoinPosterior",
    "Improper",
    "Posterior",
    "PredictiveCheck",
    "Regression",
    "Shrinkage",
    "beta_binomial",
    "catalan_coin",
    "flat",
    "gamma_poisson",
    "jeffreys",
    "linear_regression",
    "normal_normal",
    "posterior",
    "predictive",
    "predictive_check",
    "shrink_binomial",
    "shrink_normal",
    "shrink_poisson",
]
