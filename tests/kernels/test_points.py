"""The points are as evenly spread as their methods claim, and each is uniform by itself."""

import numpy as np
import pytest
from scipy import special, stats
from scipy.stats import qmc

from fastmc.engine.directions import directions, generator
from fastmc.engine.pipeline import new_block
from fastmc.kernels import points, quantiles
from fastmc.kernels.block import BLOCK


def replicates(fill, axes, blocks, seed=1):
    """Shape (replicate, axis, point)."""
    rng, block = np.random.default_rng(seed), new_block(axes, 1)
    block.lanes[:] = rng.integers(2**63, size=len(block.lanes))
    keys = rng.integers(2**32, size=(axes, points.KEYS * points.REPLICATES), dtype=np.uint32)
    numbers = generator(axes) if "lattice" in fill.__name__ else directions(axes)
    parts = []
    for first in range(0, blocks * BLOCK, BLOCK):
        fill(points.Points(points.REPLICATES, keys, numbers, np.empty(0)), block, first)
        parts.append(block.x[:, :BLOCK].copy())
    return np.hstack(parts).reshape(axes, -1, points.REPLICATES).transpose(2, 0, 1)


def is_one_in_each_box(u, sides):
    boxes = np.ravel_multi_index((u * np.array(sides)[:, None]).astype(int), sides)
    return len(set(boxes)) == u.shape[1] == np.prod(sides)


def test_the_direction_numbers_are_scipys():
    expected = qmc.Sobol(300, scramble=False, bits=32).random(2**12)[2 ** np.arange(1, 13) - 1]
    ours = [[int(f"{v:032b}"[::-1], 2) / 2**32 for v in row] for row in directions(300)[:, :12].T]
    assert np.array_equal(ours, expected)


def test_sobols_first_two_axes_are_a_perfect_net():
    for u in replicates(points.sobol, 2, 8):
        assert all(is_one_in_each_box(u, (2**k, 2 ** (8 - k))) for k in range(9))


@pytest.mark.parametrize("fill", [points.sobol, points.latin_hypercube])
def test_every_axis_is_stratified_at_every_power_of_two(fill):
    for u in replicates(fill, 5, 8).reshape(-1, 1, 256):
        assert all(is_one_in_each_box(u[:, :m], (m,)) for m in (2, 16, 256))


def test_strata_halve_each_axis_in_turn():
    for u in replicates(points.strata, 3, 8):
        assert is_one_in_each_box(u, (8, 8, 4))


@pytest.mark.parametrize(
    "fill", [points.sobol, points.latin_hypercube, points.strata, points.folded_lattice]
)
def test_one_point_is_uniform_and_its_axes_independent(fill):
    u = np.concatenate([replicates(fill, 2, 1, seed)[:, :, 5] for seed in range(300)])
    counts = np.histogram2d(*u.T, bins=10, range=[[0, 1]] * 2)[0]
    assert stats.chisquare(counts.ravel()).pvalue > 1e-4
    assert stats.kstest(u.ravel() * 2**40 % 1, "uniform").pvalue > 1e-4  # the last digits too


def test_the_normal_quantile():
    rng, row = np.random.default_rng(1), np.eye(1, quantiles.KEPT + 1, quantiles.KEPT)[0]
    u = np.concatenate(
        [rng.random(500), 10 ** -rng.uniform(0, 300, 400), 1 - 10 ** -rng.uniform(0, 15, 124)]
    )
    z = u.copy()
    quantiles.invert_normal(row, z)
    np.testing.assert_allclose(z, special.ndtri(u), 2e-14, 1e-15)
