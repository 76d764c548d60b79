import math

import numpy as np
import pytest
from scipy import optimize, signal, special, stats

import fastmc as fm

N = 200_000


def mixture(parts, seed=1):
    """Draws of a mixture of (share, mean, sd), one part after the other."""
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.normal(mean, sd, round(share * N)) for share, mean, sd in parts])


def exact_hdr(pdf, low, high, mass):
    """Returns the ends by brute force, and the standard error of a quantile at each."""
    x = np.linspace(low, high, 400_001)
    density = pdf(x)
    level = optimize.brentq(lambda y: density[density > y].sum() / density.sum() - mass, 0, 1e3)
    ends = x[np.flatnonzero(np.diff(density > level))].reshape(-1, 2)
    return ends, math.sqrt(mass * (1 - mass) / N) / level


@pytest.mark.parametrize("shuffled", [True, False])
@pytest.mark.parametrize(
    ("parts", "mass"),
    [
        ([(0.5, 0, 1), (0.5, 200, 1)], 0.9),
        ([(0.7, 0, 1), (0.3, 5, 1)], 0.9),
        ([(0.5, 0, 1), (0.5, 3.5, 1)], 0.7),
        ([(0.5, 0, 1), (0.5, 3.5, 1)], 0.95),
        ([(0.9, 0, 1), (0.1, 20, 3)], 0.8),
        ([(0.8, 0, 1), (0.2, 3, 0.05)], 0.9),
        ([(0.3, -30, 1), (0.3, 0, 2), (0.4, 30, 1)], 0.95),
    ],
)
def test_regions_of_mixtures(parts, mass, shuffled):
    def pdf(x):
        return sum(share * stats.norm.pdf(x, mean, sd) for share, mean, sd in parts)

    x = np.random.default_rng(2).permutation(mixture(parts)) if shuffled else mixture(parts)
    ends, error = exact_hdr(pdf, -40, 210, mass)
    np.testing.assert_allclose(fm.Samples(x).hdr(mass), ends, atol=5 * error, strict=True)


@pytest.mark.parametrize("dist", [stats.beta(7, 5), stats.gamma(3), stats.lognorm(1), stats.t(2)])
def test_the_region_and_mode_of_one_peak(dist):
    samples = fm.Samples(dist.rvs(N, random_state=np.random.default_rng(1)))
    low, high = dist.ppf([1e-5, 1 - 1e-5])
    ends, error = exact_hdr(dist.pdf, low, high, 0.9)
    np.testing.assert_allclose(samples.hdr(0.9), ends, atol=5 * error, strict=True)
    # A mode has no simple standard error, so it is judged by the density that it misses.
    assert dist.pdf(samples.mode()) > 0.995 * dist.pdf(np.linspace(*ends[0], 1000)).max()


def test_regions_touch_a_boundary():
    rng = np.random.default_rng(1)
    x = rng.exponential(size=N)
    ((low, high),) = fm.Samples(x).hdr()
    assert low == x.min() <= fm.Samples(x).mode() < 0.02
    assert abs(high - math.log(20)) < 4 * math.sqrt(19 / N)

    x = rng.beta(0.5, 0.5, N)
    (first, left), (right, last) = fm.Samples(x).hdr(0.5)
    assert (first, last) == (x.min(), x.max())
    assert abs(left + 1 - right - 2 * math.sin(math.pi / 8) ** 2) < 4 * 1.11 * math.sqrt(0.25 / N)


@pytest.mark.parametrize("family", ["normal", "uniform", "standard_cauchy", "lognormal"])
@pytest.mark.parametrize(("n", "runs"), [(50, 100), (1000, 100), (30_000, 20), (10**6, 2)])
def test_one_peak_gives_one_piece_that_holds_the_mass(family, n, runs):
    x = getattr(np.random.default_rng(n), family)(size=(n, runs))
    for mass in 0.5, 0.95:
        ((low, high),) = fm.Samples(x).hdr(mass).transpose(1, 2, 0)
        held = ((x >= low) & (x <= high)).sum(axis=0)
        assert mass * n <= held.min() <= held.max() <= mass * n + 2


@pytest.mark.parametrize("resampled", [False, True])
def test_weights_shape_the_region(resampled):
    x = np.random.default_rng(1).uniform(-10, 30, N)
    samples = fm.Samples(x, np.logaddexp(-(x**2) / 2, -((x - 20) ** 2) / 2))
    samples = samples.resample(rng=2) if resampled else samples
    error = math.sqrt(0.09 / samples.ess()) / (stats.norm.pdf(1.64485) / 2)
    expected = np.add.outer([0, 20], [-1.64485, 1.64485])
    np.testing.assert_allclose(samples.hdr(0.9), expected, atol=5 * error, strict=True)


@pytest.mark.parametrize(
    "repeat",
    [
        lambda x, rng: x.repeat(rng.geometric(0.1, len(x))),
        lambda x, rng: rng.choice(x, 30 * len(x), p=special.softmax(1.5 * x)) - 1.5,
        lambda x, rng: x.round(1),
    ],
    ids=["rejected moves", "resampled elsewhere", "rounded"],
)
def test_repeats_are_not_peaks(repeat):
    for rng in map(np.random.default_rng, range(10)):
        ((low, high),) = fm.Samples(repeat(rng.normal(size=5000), rng)).hdr()
        assert low < 0 < high


def test_the_bumps_of_a_slow_chain_are_not_peaks():
    noise = np.random.default_rng(1).normal(size=(1, 10_000, 30))
    assert fm.Samples(signal.lfilter([1], [1, -0.99], noise, axis=1)).hdr().shape == (30, 1, 2)


def test_counts_go_by_frequency():
    rng = np.random.default_rng(1)
    samples = fm.Samples(rng.poisson(3.5, N))
    assert (samples.hdr(0.9).tolist(), samples.mode()) == ([[1, 6]], 3)
    inflated = fm.Samples(rng.poisson(20, N) * (rng.random(N) < 0.5))
    assert (inflated.hdr(0.9).tolist(), inflated.mode()) == ([[0, 0], [14, 25]], 0)
    assert fm.Samples([1, 1, 1, 2, 5, 5, 5, 5]).mode() == 5


@pytest.mark.parametrize("n", [200, 10_000])
def test_thinly_spread_counts_give_one_piece(n):
    regions = fm.Samples(np.random.default_rng(1).poisson(1000, (n, 30))).hdr()
    assert regions.shape == (30, 1, 2)
    assert np.array_equal(regions, regions.round())


def test_a_point_mass_is_a_piece_and_the_mode():
    rng = np.random.default_rng(1)
    samples = fm.Samples(np.where(rng.random(N) < 0.3, 0.5, rng.normal(8, 1, N)))
    assert (len(samples.hdr()), samples.hdr()[0].tolist(), samples.mode()) == (2, [0.5, 0.5], 0.5)


@pytest.mark.parametrize("x", [[2.5], [2.5] * 500, [3], [3] * 500])
def test_a_constant(x):
    summary = fm.Samples(x).summary()
    assert (summary.hdr.tolist(), summary.mode, summary.std) == ([[x[0]] * 2], x[0], 0)
    assert summary.mcse == (0 if len(x) > 1 else math.inf)
    assert summary.converged is (1 < len(x) < 8)  # more constant draws are a stuck chain


def test_a_whole_value_too_large_to_spread_over_its_step():
    assert fm.Samples([7663766477495391] * 23).hdr().tolist() == [[7663766477495391] * 2]


def test_regions_with_fewer_pieces_are_padded():
    x = np.column_stack([mixture([(1, 0, 1)]), mixture([(0.5, 0, 1), (0.5, 50, 1)])])
    assert np.isnan(fm.Samples(x).hdr()).all(axis=2).tolist() == [[False, True], [False, False]]
