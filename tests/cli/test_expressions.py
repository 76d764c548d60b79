import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmc as fm
from fastmc.cli import notation


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("-x**2 + 7 // 2 - 5 % 3", 3.0, -8),
        ("2**-1 * np.exp(math.log(x))", 4.0, 2),
        ("(exp(x) > 1) + (sqrt(x) > 1)", 4.0, 2),
        ("log(x, 2)", 8.0, 3),
        ("1 < x < 2", 3.0, 0),
        ("x > 1 and not x > 5 or x < 0", 3.0, 1),
        ("(x > 1) & (x < 2) | (x == 3)", 3.0, 1),
        ("log(x) if x > 0 else max(x, -1)", -3.0, -1),
        ("x[-1] * sum(x[:2]) + prod(x) + mean(x)", np.array([1.0, 2.0, 3.0]), 17),
    ],
)
def test_expressions_mean_what_they_say(text, x, expected):
    assert notation.function(text)(x) == pytest.approx(expected)


def test_numbers_and_distributions():
    assert notation.numbers("limits", "-inf, 2*pi") == (-math.inf, math.tau)
    assert notation.distribution("d", "3 + fm.Gamma(9, rate=1/2)") == 3 + fm.Gamma(9, rate=0.5)
    with pytest.raises(ValueError, match="limits"):
        notation.numbers("limits", "9**9**9")


@pytest.mark.parametrize(
    "text",
    [
        "open('f')",
        "x.real",
        "exp.__class__",
        "np.load(x)",
        "np.linalg.norm(x)",
        "(lambda: 1)()",
        "[x for x in (1, 2)]",
        "'text'",
        "(y := 1)",
        "exp(*x)",
        "exp(**x)",
        "max(x, key=exp)",
        "x[x]",
        "1j",
        "x in x",
        "x > 0 & x < 1",
        "(1, 2) * 9",
        "import os",
        "",
        "x\0",
        "-" * 5000 + "x",
        "(" * 300 + "x" + ")" * 300,
        "x" + " + 1" * 5000,
    ],
    ids=lambda text: repr(text[:25]),
)
def test_what_is_not_arithmetic_is_refused(text):
    with pytest.raises(ValueError, match=r"arithmetic|nested|characters|null bytes"):
        notation.function(text)


def test_nested_chains_do_not_grow_exponentially():
    assert notation.function("0 < (" * 60 + "x" + ") < 2" * 60)(1.0) == 1


PIECES = [
    *"x1()[],.+-*/<:=' ",
    "**",
    "exp",
    "np",
    "if",
    "else",
    "lambda",
    "__class__",
    "open",
    "not",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_text_is_refused_or_sees_only_allowed_names(text):
    try:
        code = notation.function(text).__code__
    except ValueError:
        return
    assert set(code.co_names) <= {"exp"}
    assert not any(isinstance(constant, str | type(code)) for constant in code.co_consts)
