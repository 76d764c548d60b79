import functools
import types

import numba
import pytest

from fastmc.engine.references import interpretable


@numba.njit
def twice(x):
    return 2 * x


def calls_twice(x):
    return twice(x)


class Holder:
    def method(self, x):
        return twice(x)


def closing_over(helper):
    return lambda x: helper(x)


module = types.ModuleType("helpers")
module.twice = twice
pair = 0, (twice,)

WAYS = {
    "itself": twice,
    "a global": calls_twice,
    "a helper's global": lambda x: calls_twice(x),
    "a closure": closing_over(twice),
    "a default": lambda x, helper=twice: helper(x),
    "a keyword's default": lambda x, *, helper=twice: helper(x),
    "a module": lambda x: module.twice(x),
    "a tuple": lambda x: pair[1][0](x),
    "a method": Holder().method,
    "a partial": functools.partial(calls_twice),
}


@pytest.mark.parametrize("f", WAYS.values(), ids=WAYS)
def test_a_compiled_helper_is_interpreted_however_it_is_reached(f):
    assert interpretable(f).value(3) == 6
    assert not twice.signatures


def test_a_function_without_one_is_left_as_it_is():
    def f(x):
        return ~(x > 0) if x < 1 else f(x - 1)

    assert interpretable(f) == (f, True)
