"""Each p-value must exceed 1e-4, and each z-score lie within the stated number of sd."""

import numpy as np
import pytest
from scipy import stats

import fastmc as fm
from fastmc.engine.workers import CHUNK_DRAWS
from fastmc.kernels.generator import BATCH, LANES, fill_uniform, seed_lanes
from fastmc.plain import generator as plain

# The first outputs of the reference xoshiro256plusplus.c from the state (1, 2, 3, 4).
REFERENCE = [
    41943041,
    58720359,
    3588806011781223,
    3591011842654386,
    9228616714210784205,
    9973669472204895162,
    14011001112246962877,
    12406186145184390807,
    15849039046786891736,
    10450023813501588000,
]


def test_the_twin_gives_the_published_words():
    state = [1, 2, 3, 4]
    assert [plain.next_word(state) for _ in REFERENCE] == REFERENCE


@pytest.mark.parametrize("lane", [0, 13, LANES - 1])
def test_each_lane_is_xoshiro256_plus_plus(lane):
    lanes = np.random.default_rng(0).integers(2**63, size=4 * LANES, dtype=np.uint64)
    lanes[lane::LANES] = 1, 2, 3, 4
    out = np.empty(3 * BATCH)
    fill_uniform(lanes, out)
    assert out[lane::LANES][:10].tolist() == [((word >> 12) + 0.5) / 2**52 for word in REFERENCE]


@pytest.mark.parametrize(("word", "expected"), [(0, 2**-53), (2**64 - 1, 1 - 2**-53)])
def test_the_extreme_words_stay_inside_the_unit_interval(word, expected):
    lanes, out = np.zeros(4 * LANES, np.uint64), np.empty(BATCH)
    lanes[3 * LANES] = word
    fill_uniform(lanes, out)
    assert out[0] == expected


def test_no_two_lanes_of_any_chunks_start_alike():
    states = np.empty((3000, 4 * LANES), np.uint64)
    for chunk, lanes in enumerate(states):
        seed_lanes(np.zeros(4, np.uint64), chunk if chunk % 2 else chunk << 26, lanes)
    assert len(np.unique(states[:, :LANES])) == len(states) * LANES


def pair_p_value(a, b, bins=32):
    counts = np.bincount((a * bins).astype(int) * bins + (b * bins).astype(int), minlength=bins**2)
    return stats.chisquare(counts).pvalue


@pytest.fixture(scope="module")
def uniforms():
    return fm.Uniform().sample(2**23, rng=1)


def test_uniforms_are_uniform_in_every_bit(uniforms):
    assert stats.kstest(uniforms[: 2**20], "uniform").pvalue > 1e-4
    words = (uniforms * 2**52).astype(np.int64)
    z = [(((words >> bit) & 1).mean() - 0.5) * 2 * len(words) ** 0.5 for bit in range(52)]
    assert np.abs(z).max() < 4.5


@pytest.mark.parametrize("lag", [1, LANES, BATCH, 1024, CHUNK_DRAWS])
def test_lanes_steps_blocks_and_chunks_are_independent(uniforms, lag):
    pairs = uniforms.reshape(-1, 2, lag)
    assert pair_p_value(pairs[:, 0].ravel(), pairs[:, 1].ravel()) > 1e-4


def test_no_two_lanes_are_correlated(uniforms):
    lanes = uniforms.reshape(-1, LANES)
    z = np.corrcoef(lanes.T)[np.triu_indices(LANES, 1)] * len(lanes) ** 0.5
    assert abs(z).max() < 4.5


def test_the_first_draws_of_neighbouring_chunks_are_independent(uniforms):
    starts = uniforms.reshape(-1, 2, CHUNK_DRAWS)[:, :, :LANES]
    assert pair_p_value(starts[:, 0].ravel(), starts[:, 1].ravel(), bins=16) > 1e-4


def test_neighbouring_seeds_are_independent():
    runs = np.array([fm.Uniform().sample(128, rng=seed) for seed in range(2000)])
    assert pair_p_value(runs[0::2].ravel(), runs[1::2].ravel()) > 1e-4
    assert stats.kstest(runs[:, 0], "uniform").pvalue > 1e-4


def test_the_two_normals_of_a_pair_are_independent():
    halves = stats.norm.cdf(fm.Normal().sample(2**21, rng=1)).reshape(-1, 2, 512)
    assert pair_p_value(halves[:, 0].ravel(), halves[:, 1].ravel()) > 1e-4
