"""Monte Carlo and Bayesian estimation for NumPy users, on a Numba-compiled core."""

# Lazy, so that `import fastmc` does not wait for Numba.
lazy from . import bayes
lazy from .bayes.catalan import CatalanSum, catalan_sum
lazy from .distributions import (
    Beta,
    BetaBinomial,
    Binomial,
    Cauchy,
    Distribution,
    Exponential,
    Gamma,
    LogNormal,
    MultivariateNormal,
    NegativeBinomial,
    Normal,
    Poisson,
    StudentT,
    Uniform,
)
lazy from .engine.notices import ConvergenceWarning, PerformanceWarning
lazy from .estimators import expect, integrate, simulate
lazy from .results import (
    Estimate,
    Filtered,
    Samples,
    Summary,
    Trace,
    Welford,
    cumulative_mean,
    trace,
)
lazy from .samplers import mcmc, particle_filter, rejection_sample
lazy from .sweeps import Sweep, SweepError, sweep

__version__ = "0.4.0"

__all__ = [
    "Beta",
    "BetaBinomial",
    "Binomial",
    "CatalanSum",
    "Cauchy",
    "ConvergenceWarning",
    "Distribution",
    "Estimate",
    "Exponential",
    "Filtered",
    "Gamma",
    "LogNormal",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "PerformanceWarning",
    "Poisson",
    "Samples",
    "StudentT",
    "Summary",
    "Sweep",
    "SweepError",
    "Trace",
    "Uniform",
    "Welford",
    "bayes",
    "catalan_sum",
    "cumulative_mean",
    "expect",
    "integrate",
    "mcmc",
    "particle_filter",
    "rejection_sample",
    "simulate",
    "sweep",
    "trace",
]
