"""What fastmc assumes of Numba's private interfaces."""

import numba
import numpy as np
import pytest

from fastmc.kernels import numba_internals
from fastmc.kernels.machine import aligned_empty, ask, call
from fastmc.kernels.numba_internals import stack_array, with_shape


def test_an_optimizer_sees_the_linked_module():
    seen = []
    pipeline = numba_internals.pipeline(lambda module: seen.append(str(module)) or module)
    helper = numba.njit(lambda x: x * 3.25)
    assert numba.njit(pipeline_class=pipeline)(lambda x: helper(x))(2.0) == 6.5
    assert len(seen) == 1
    assert "3.25" in seen[0]


def test_a_function_is_called_by_address_and_what_it_raises_comes_through():
    @numba.njit
    def is_large(x):
        if x < 0:
            raise KeyError("negative")
        return x > 10

    address = numba_internals.address(is_large, (1.0,))
    caller = numba.njit(lambda address, x: ask(address, (x,)))
    assert (caller(address, 11.0), caller(address, 9.0)) == (True, False)
    with pytest.raises(KeyError, match="negative"):
        caller(address, -1.0)


def test_an_array_is_passed_by_address():
    @numba.njit
    def double(x):
        x *= 2

    x = np.arange(3.0)
    numba.njit(lambda address, x: call(address, (x,)))(numba_internals.address(double, (x,)), x)
    assert x.tolist() == [0, 2, 4]


def test_an_entry_point_is_the_function_for_those_types():
    add = numba.njit(lambda x, k: x.sum() + k)
    assert numba_internals.entry_point(add, (np.empty(0), 0))(np.ones(3), 2) == 5.0


def test_a_part_gets_no_machine_code_but_runs_in_its_caller():
    options = {"pipeline_class": numba_internals.pipeline(None), **numba_internals.NO_WRAPPERS}
    part = numba.njit(**options)(lambda x: 1 // x)
    whole = numba.njit(lambda x: part(x) + 2)
    assert whole(1) == 3
    with pytest.raises(ZeroDivisionError):
        whole(0)
    (result,) = part.overloads.values()
    assert not result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def test_no_address_is_given_for_a_result_that_callers_would_misread():
    with pytest.raises(TypeError, match="bool or nothing"):
        numba_internals.address(numba.njit(lambda x: x), (1.0,))


def test_arrays_of_constant_shape():
    @numba.njit
    def last_row(table):
        row = stack_array(3)
        row[:] = with_shape(table, 2, 3)[1]
        return row.sum()

    assert last_row(np.arange(6.0).reshape(2, 3)) == 12


def test_type_keys_follow_types_and_not_values():
    key = numba_internals.type_key
    assert key((1.0, np.zeros(2))) == key((2.0, np.ones(5))) != key((1, np.zeros(2)))


def test_aligned_arrays_start_on_a_cache_line():
    assert {aligned_empty((2, size)).ctypes.data % 64 for size in range(1, 40)} == {0}
