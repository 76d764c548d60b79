"""Replaces globals that are passed at run time, and some operators and calls, in untyped IR."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.core.ir_utils import build_definitions, find_callname, get_definition, guard

from ...kernels.jit import compiled_as
from .numba_types import is_list_array

#: What users' code calls in place of an operator, a (name, module, arguments) or a bare method.
REPLACEMENTS: dict[Any, Any] = {}

RUN_TIME_GLOBAL_NAME = "<run-time global>"


class RunTimeGlobal:
    """A global that stands for a call of `function()`. Any other use of it fails to compile."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def __bool__(self, *other: Any) -> bool:
        raise TypeError("its value is not known yet")  # or Numba would prune branches by it

    __eq__ = __ne__ = __bool__
    __hash__ = object.__hash__


def compute_abs(value: Any) -> Any:
    """The built-in `abs`, which in Numba takes no arrays."""
    return abs(value)


@compiled_as(compute_abs)
def _compile_abs(value: Any) -> Any:
    if isinstance(value, types.Array):
        return lambda value: np.abs(value)
    return lambda value: abs(value)


def convert_to_array(value: Any) -> Any:
    """`np.asarray`, whose result must not have the type of a list."""
    return np.asarray(value)


@compiled_as(convert_to_array)
def _compile_convert_to_array(value: Any) -> Any:
    if is_list_array(value):
        return lambda value: value.copy()
    return lambda value: np.asarray(value)


def copy_to_array(value: Any) -> Any:
    """`np.array`, which in Numba takes no arrays."""
    return np.array(value)


@compiled_as(copy_to_array)
def _compile_copy_to_array(value: Any) -> Any:
    if isinstance(value, types.Array):
        return lambda value: value.copy()
    return lambda value: np.array(value)


REPLACEMENTS["array", "numpy", 1] = copy_to_array
REPLACEMENTS["abs", "builtins", 1] = compute_abs
REPLACEMENTS["asarray", "numpy", 1] = convert_to_array


def substitute_calls(function_ir: Any) -> None:
    for block in function_ir.blocks.values():
        for statement in list(block.find_insts(ir.Assign)):
            location = statement.loc
            if _find_call_name(function_ir, statement.value) == ("pow", "builtins", 2):
                statement.value = ir.Expr.binop(operator.pow, *statement.value.args, location)
            elif replacement := _find_replacement(function_ir, statement.value):
                function, operands = replacement
                name = function.__name__ if operands else RUN_TIME_GLOBAL_NAME
                callee = block.scope.redefine("$callee", location)
                index = next(i for i, each in enumerate(block.body) if each is statement)
                block.body.insert(
                    index, ir.Assign(ir.Global(name, function, location), callee, location)
                )
                statement.value = ir.Expr.call(callee, operands, (), location)
    function_ir._definitions = build_definitions(function_ir.blocks)


def _is_positional_call(value: Any) -> bool:
    return isinstance(value, ir.Expr) and value.op == "call" and not (value.kws or value.vararg)


def _find_call_name(function_ir: Any, value: Any) -> tuple[Any, ...] | None:
    if not _is_positional_call(value):
        return None
    return *(guard(find_callname, function_ir, value) or ()), len(value.args)


def _find_replacement(function_ir: Any, value: Any) -> tuple[Any, list[Any]] | None:
    """Return what to call in place of an assigned value, and on which variables."""
    if isinstance(value, ir.Global | ir.FreeVar) and isinstance(value.value, RunTimeGlobal):
        return value.value.function, []
    if isinstance(value, ir.Expr) and value.op == "binop" and value.fn in REPLACEMENTS:
        return REPLACEMENTS[value.fn], [value.lhs, value.rhs]
    if not _is_positional_call(value):
        return None
    if (name := _find_call_name(function_ir, value)) in REPLACEMENTS:
        return REPLACEMENTS[name], value.args
    method = guard(get_definition, function_ir, value.func)
    if getattr(method, "op", None) == "getattr" and method.attr in REPLACEMENTS and not value.args:
        return REPLACEMENTS[method.attr], [method.value]
    return None
