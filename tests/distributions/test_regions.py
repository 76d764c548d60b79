import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import fastmc as fm

Z = 1.959963984540054


@pytest.mark.parametrize(
    ("dist", "mode", "region"),
    [
        (fm.Beta(7, 5), 0.6, [[0.318232194588766, 0.841427635458318]]),
        (fm.Gamma(582, rate=23.6), 581 / 23.6, [[22.6704426209586, 26.6753844524987]]),
        (fm.Normal(1, 2), 1, [[1 - 2 * Z, 1 + 2 * Z]]),
        (fm.Uniform(2, 4), 3, [[2.05, 3.95]]),
        (fm.Exponential(2), 0, [[0, math.log(20) / 2]]),
        (3 - fm.Exponential(2), 3, [[3 - math.log(20) / 2, 3]]),
        (fm.Beta(3, 1), 1, [[0.05 ** (1 / 3), 1]]),
        (fm.Beta(0.2, 1), 0, [[0, 0.95**5]]),
        (
            fm.Beta(0.5, 0.5),
            0,
            [[0, math.sin(0.2375 * math.pi) ** 2], [math.cos(0.2375 * math.pi) ** 2, 1]],
        ),
        (fm.Cauchy().truncate(0), 0, [[0, math.tan(0.475 * math.pi)]]),
        (fm.Poisson(3.5), 3, [[0, 7]]),
    ],
    ids=str,
)
def test_known_regions(dist, mode, region):
    assert dist.mode() == pytest.approx(mode)
    np.testing.assert_allclose(dist.hdr(), region, 1e-11)
    summary = dist.summary()
    assert (summary.mode, summary.interval) == (dist.mode(), dist.interval())


shapes, masses = st.floats(0.2, 6), st.floats(0.05, 0.99)


@given(shapes, shapes, masses, st.sampled_from([0, 0.1, 0.4]), st.sampled_from([-2, 1]))
def test_a_region_holds_its_mass_above_one_level(a, b, mass, low, factor):
    dist = factor * fm.Beta(a, b).truncate(low)
    pieces, x = dist.hdr(mass), np.linspace(*dist.support(), 2001)[1:-1]
    assert np.diff(dist.cdf(pieces)).sum() == pytest.approx(mass, abs=1e-3 if b < 0.5 else 1e-7)
    inside = ((pieces[:, :1] <= x) & (x <= pieces[:, 1:])).any(axis=0)
    assert dist.pdf(x[inside]).min(initial=np.inf) >= dist.pdf(x[~inside]).max(initial=0) - 1e-9


@given(st.integers(1, 30), shapes, shapes, masses)
def test_a_region_of_counts_is_the_fewest_that_hold_the_mass(n, a, b, mass):
    dist, k = fm.BetaBinomial(n, a, b), np.arange(n + 1)
    chances, pieces = dist.pdf(k), dist.hdr(mass)
    inside = ((pieces[:, :1] <= k) & (k <= pieces[:, 1:])).any(axis=0)
    assert chances[inside].sum() >= mass - 1e-12
    assert chances[inside].sum() - chances[inside].min() < mass + 1e-12
    assert chances[inside].min() >= chances[~inside].max(initial=0) - 1e-12


def test_extreme_masses():
    ((low, high),) = fm.Normal().hdr(1e-9)
    assert low <= 0 <= high
    assert np.isfinite(fm.Gamma(3, rate=1).hdr(1 - 1e-14)).all()


def test_elements_with_fewer_pieces_are_padded():
    pieces = fm.Beta([7, 0.5], [5, 0.5]).hdr()
    assert np.array_equal(pieces[0], [*fm.Beta(7, 5).hdr(), [np.nan] * 2], equal_nan=True)
    assert np.array_equal(pieces[1], fm.Beta(0.5, 0.5).hdr())


@pytest.mark.parametrize("dist", [fm.Beta(7, 5), fm.Cauchy(), fm.Poisson(1e6)], ids=str)
def test_a_plot_shades_the_region(dist):
    ax = dist.plot(Figure().subplots(), mass=0.9)
    (shade,) = ax.collections[0].get_paths()
    assert [shade.vertices[:, 0].min(), shade.vertices[:, 0].max()] == dist.hdr(0.9)[0].tolist()
    x, y = ax.lines[0].get_data()
    assert np.array_equal(y, dist.pdf(x))


def test_a_plot_of_a_few_counts_has_a_bar_for_each_in_the_region():
    ax = fm.Poisson(3.5).plot(Figure().subplots())
    assert [bar.get_center()[0] for bar in ax.patches] == list(range(8))


def test_a_taller_curve_on_the_same_axes_is_not_cut_off():
    ax = fm.Normal().plot(Figure().subplots())
    bottom, top = fm.Normal(0, 0.1).plot(ax).get_ylim()
    assert bottom == 0
    assert top > fm.Normal(0, 0.1).pdf(0)
