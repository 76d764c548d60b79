"""Accessors for the expressions of Numba's IR."""

from typing import Any

import numpy as np
from numba import types
from numba.core import ir


def get_callee(typemap: Any, call: Any) -> Any:
    """Return the library function or class that a call expression calls, or None."""
    callee_type = typemap[call.func.name]
    if isinstance(callee_type, types.NumberClass):
        return np.dtype(str(callee_type.instance_type)).type
    return callee_type.typing_key if isinstance(callee_type, types.Function) else None


def list_arguments(call: Any) -> list[Any]:
    """Return the variables of a call's arguments, with any starred tuple as one."""
    return [*call.args, *(variable for _, variable in call.kws), *filter(None, [call.vararg])]


def get_operator(expression: Any) -> Any:
    """Return the function of an operator, such as `operator.add` for both `+` and `+=`."""
    return expression.immutable_fn if expression.op == "inplace_binop" else expression.fn


def get_definition_field(function_ir: Any, variable: Any, name: str) -> Any:
    """Return a field of the node that first defines a variable, or None if it has no such field."""
    node = function_ir._definitions[variable.name][0]
    return (
        (node._kws | {"op": node.op}).get(name)
        if isinstance(node, ir.Expr)
        else vars(node).get(name)
    )
