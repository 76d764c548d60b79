"""Probability distributions: one module for each family."""

from .base import Distribution
from .beta import Beta
from .beta_binomial import BetaBinomial
from .binomial import Binomial
from .cauchy import Cauchy
from .exponential import Exponential
from .gamma import Gamma
from .log_normal import LogNormal
from .multivariate_normal import MultivariateNormal
from .negative_binomial import NegativeBinomial
from .normal import Normal
from .poisson import Poisson
from .student_t import StudentT
from .uniform import Uniform

__all__ = [
    "Beta",
    "BetaBinomial",
    "Binomial",
    "Cauchy",
    "Distribution",
    "Exponential",
    "Gamma",
    "LogNormal",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "Poisson",
    "StudentT",
    "Uniform",
]
