import numpy as np
import pytest

from fastmc.engine.draw_by_draw import DrawByDraw
from fastmc.engine.on_blocks import OnBlocks, SpotChecked

X = np.array([[0.5, 0.1, 0.3, 0.9, 0.7, 0.4]])


def right(x):
    return 0 * x + 1e6, x, 0 * x - 1e6


@pytest.mark.parametrize(("column", "value"), [(0, 0.6), (2, 5.0), (2, -5.0)])
def test_a_wrong_first_or_outlying_value_is_caught_beside_larger_results(column, value):
    def wrong(x):
        above, middle, below = right(x)
        middle[column] = value
        return above, middle, below

    plain, y = DrawByDraw(right, (), (), X[:, 0]), np.empty((3, 6))
    SpotChecked(OnBlocks(wrong, (), (), X), plain).fill(X, y, 6)
    assert np.array_equal(y, right(X[0]))
