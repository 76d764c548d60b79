import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import signal, stats

import fastmc as fm
from fastmc.bayes import beta_binomial, gamma_poisson, predictive, predictive_check

N = 20_000


def within_error(hits, exact, n=N):
    return abs(hits - exact) <= 4 * math.sqrt(exact * (1 - exact) / n)


@pytest.mark.parametrize(
    ("posterior", "model", "exact"),
    [
        (beta_binomial(6, 10), lambda p: fm.Binomial(12, p), stats.betabinom(12, 7, 5)),
        (stats.gamma(3), lambda rate: stats.poisson(rate), stats.nbinom(3, 0.5)),
        (fm.Normal(), lambda m: fm.Normal(m, 1), stats.norm(0, math.sqrt(2))),
        (fm.Gamma(2, rate=2), lambda t: fm.Normal(0, 1 / math.sqrt(t)), stats.t(4)),
        ([fm.Normal(), fm.Normal()], lambda t: fm.Normal(t[0] - t[1], 1), stats.norm(0, 3**0.5)),
        # The rest would fail, or be wrong, on an array of parameters.
        (fm.Normal(), lambda m: fm.Normal(m if m < 99 else 0, 1), stats.norm(0, math.sqrt(2))),
        (fm.Normal(), lambda m: fm.Normal(np.max(m) + 0 * m, 1), stats.norm(0, math.sqrt(2))),
        (fm.Normal(), lambda m: fm.Normal(m + 9 * np.any(m > 3.5), 1), stats.norm(0, math.sqrt(2))),
        ([fm.Normal()] * 2, lambda t: fm.Normal(t.sum(), 1), stats.norm(0, math.sqrt(3))),
        (fm.Samples([1.0] * 99 + [50.0], [0] * 99 + [-math.inf]), fm.Poisson, stats.poisson(1)),
    ],
)
def test_predictive_draws(posterior, model, exact):
    draws = predictive(posterior, model, N, rng=1)
    assert all(within_error(draws.cdf(x), exact.cdf(x)) for x in exact.ppf([0.05, 0.5, 0.9]))


def make_chains(rng, correlation=0.5, length=1000):
    """Return four stationary AR(1) chains of Normal(0, 1)."""
    noise = rng.normal(size=(4, length, 1))
    noise[:, 1:] *= math.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], noise, axis=1)


def make_weighted(rng):
    x = rng.normal(0, 2, (1000, 1))
    return fm.Samples(x, -3 / 8 * x[:, 0] ** 2)


@pytest.mark.parametrize("wrap", [lambda samples: samples, lambda samples: [samples, fm.Normal()]])
def test_unconverged_chains_give_unconverged_predictions(wrap):
    chains = make_chains(np.random.default_rng(1))
    chains[0] += 4
    posterior = wrap(fm.Samples(chains))
    with pytest.warns(fm.ConvergenceWarning, match="R-hat = 1.5"):
        draws = predictive(posterior, lambda t: fm.Normal(t[0], 1), 1000, rng=1)
    with pytest.warns(fm.ConvergenceWarning, match="R-hat = 1.5"):
        check = predictive_check([0], posterior, lambda t: fm.Normal(t[0], 1), max, n=100, rng=1)
    assert (draws.converged, check.converged) == (False, False)
    assert "NOT converged" in repr(check)


def test_a_failure_that_only_the_sampler_knows_is_inherited():
    posterior = fm.Samples(make_chains(np.random.default_rng(1)), _doubt="trajectories diverged")
    with pytest.warns(fm.ConvergenceWarning, match="diverged"):
        assert not predictive(posterior, lambda t: fm.Normal(t[0], 1), 100, rng=1).converged


def test_an_unconverged_quadrature_is_inherited():
    posterior = fm.bayes.posterior(lambda t: -t * t, fm.Normal())
    posterior.converged = False
    with pytest.warns(fm.ConvergenceWarning, match="quadrature"):
        assert not predictive([posterior] * 2, lambda t: fm.Normal(t[0], 1), 100, rng=1).converged


@pytest.mark.parametrize(
    ("make_posterior", "noise_sd"),
    [
        (lambda rng: fm.Samples(make_chains(rng, length=2000)), 0.3),
        (lambda rng: fm.Samples(rng.normal(size=(500, 1))), 3),
        (make_weighted, 0.3),
    ],
    ids=["chains", "independent", "weighted"],
)
@pytest.mark.filterwarnings("ignore::fastmc.ConvergenceWarning")  # rare false positives
def test_errors_include_that_of_the_posterior(make_posterior, noise_sd):
    def model(theta):
        return fm.Normal(theta[0], noise_sd)

    rng, run_count, scores = np.random.default_rng(1), 150, []
    for _ in range(run_count):
        posterior = make_posterior(rng)
        draws = predictive(posterior, model, 20_000, rng=rng)
        check = predictive_check([0], posterior, model, max, n=5000, rng=rng)
        scores.append([draws.mean() / draws.mcse(), (check.p_value - 0.5) / check.stderr])
    root_mean_square = np.sqrt(np.mean(np.square(scores), axis=0))
    assert root_mean_square == pytest.approx([1, 1], abs=4 / math.sqrt(2 * run_count))


def test_errors_of_several_posteriors_add():
    rng = np.random.default_rng(1)
    posterior = [fm.Samples(rng.normal(size=size)) for size in (200, 300)]
    draws = predictive(posterior, lambda t: fm.Normal(t[0] + t[1], 1), N, rng=1)
    assert draws.ess() == pytest.approx(1 / (1 / 200 + 1 / 300 + 1 / N))


def test_observations_of_one_draw_share_their_parameter():
    draws = predictive(fm.Normal(), lambda m: fm.Normal(m, np.ones(2)), N, rng=1).values
    assert within_error(np.mean((draws > 0).all(axis=1)), 1 / 3)  # a correlation of ½


def test_the_p_value_counts_ties():
    counts, hours = np.array([0, 2, 1]), np.array([1, 2, 0.5])
    rate = gamma_poisson(counts, fm.Gamma(1, rate=1), exposure=hours)
    check = predictive_check(counts, rate, lambda r: fm.Poisson(r * hours), np.sum, n=N, rng=1)
    assert (check.observed, check.replicated.shape) == (3, (N,))
    assert within_error(check.p_value, stats.nbinom(4, 4.5 / 8).sf(2))
    assert check.plot(Figure().subplots()).lines[-1].get_xdata()[0] == 3


def test_rounding_does_not_break_a_tie():
    data = np.array([1, 0, 0, 1, 0, 0, 0])
    p_values = {
        predictive_check(data, fm.Beta(3, 6), lambda p: fm.Binomial(1, p), statistic, rng=1).p_value
        for statistic in (np.sum, lambda y: np.cumsum(np.where(y, 0.1, -0.7))[-1] * 1e-3)
    }
    assert len(p_values) == 1


def test_masked_data_are_masked_in_the_replicas():
    data = np.ma.masked_invalid([0.0, math.nan, math.nan, 1.0])
    check = predictive_check(
        data, fm.Normal(0, 1e-9), lambda m: fm.Normal(m, 1), np.sum, n=N, rng=1
    )
    assert within_error(check.p_value, stats.norm(0, math.sqrt(2)).sf(1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: predictive(fm.Normal(), fm.Normal(), 9), "model must be a function"),
        (lambda: predictive(fm.Normal(), abs, 9), "model must return a distribution"),
        (lambda: predictive(fm.Normal(), fm.Poisson, 999, rng=1), "rate must be"),
        (lambda: predictive(fm.bayes.flat(), fm.Normal, 9), "posterior must be a distribution"),
        (lambda: predictive_check([1, 2], fm.Normal(), fm.Normal, np.sort), "one number"),
        (lambda: predictive_check([1], fm.Normal(), fm.Normal, lambda y: math.nan), "NaN"),
        (lambda: predictive_check([1], fm.Normal(), lambda m: fm.Normal(m, [1, 2]), max), "shape"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
