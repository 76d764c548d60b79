import math

import pytest

import fastmc as fm


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n": 0}, "n must be a positive whole"),
        ({"n": -5}, "n must be a positive whole"),
        ({"n": 2.5}, "n must be a positive whole"),
        ({"n": True}, "n must be a positive whole"),
        ({"n": math.inf}, "n must be finite"),
        ({"n": 1e300}, "n must be at most"),
        ({"n": 10**400}, "n must be"),
        ({"n": "100"}, "n must be a real number"),
        ({"lower": [0, 0], "upper": [1, 1, 1]}, "same length"),
        ({"lower": [[0]], "upper": [[1]]}, "same length"),
        ({"lower": [], "upper": []}, "1 to 10,000"),
        ({"upper": [1] * 10_001}, "1 to 10,000"),
        ({"lower": 2}, "lower must be below upper"),
        ({"lower": [0, 1]}, "on axis 1"),
        ({"lower": math.nan}, "lower must be below upper"),
        ({"lower": "0"}, "lower must hold real numbers"),
        ({"rtol": -1}, "rtol must not be negative"),
        ({"rtol": 0, "atol": 0}, "rtol or atol must be positive"),
        ({"atol": math.nan}, "atol must be finite"),
        ({"resume": 1.0}, "resume must be an Estimate"),
        ({"controls": (abs, 0.5)}, "controls must be a list of pairs"),
        ({"controls": [(abs, "half")]}, r"known value of controls\[0\] must be a real"),
        ({"controls": [(lambda x: (x, x), 0.5)]}, "must return one number"),
        ({"controls": [(lambda x: math.log(-x), 0.5)]}, "the controls returned NaN at x ="),
        ({"controls": [(abs, 0.5)], "method": "grid"}, "controls need random draws"),
        ({"method": "antithetic", "n": 1}, "come in pairs"),
        ({"method": "grid", "upper": [1] * 12, "f": sum}, "a grid in 12 dimensions"),
        ({"upper": [1e200] * 2}, "volume"),
        ({"f": 3}, "f must be a function"),
        ({"f": lambda x: 1e308}, "too large"),
        ({"method": "sobel"}, "method must be one of"),
        ({"backend": "cuda"}, "backend must be one of"),
        ({"workers": 0}, "workers must be a positive"),
        ({"rng": -1}, "rng must be"),
        ({"rng": "seed"}, "rng must be"),
        ({"args": 2.0}, "args must be a tuple"),
        ({"proposal": fm.Normal}, "proposal must be a distribution of fastmc's"),
        ({"proposal": [fm.Normal()] * 2}, "one entry for each"),
    ],
)
def test_the_error_takes_one_line_and_names_the_cause(changes, message):
    with pytest.raises((ValueError, TypeError), match=message) as caught:
        fm.integrate(**{"f": lambda x: x, "lower": 0, "upper": 1} | changes)
    assert "\n" not in str(caught.value)


def test_expect_needs_a_distribution():
    with pytest.raises(TypeError, match="dist must be a distribution of fastmc's"):
        fm.expect(lambda x: x, [0, 1])
