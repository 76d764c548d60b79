"""Makes compiled code trap on reading an unset variable, which Numba would read as 0."""

import dis
from types import CodeType
from typing import Any

from numba.core import ir
from numba.core.ir_utils import build_definitions

from ...kernels.jit import portable
from .verification import UnsupportedConstructError

#: These unset variables, and an `except` clause would also catch a trap.
_UNSUPPORTED_STATEMENTS = {"DELETE_FAST": "del", "DELETE_DEREF": "del", "PUSH_EXC_INFO": "try"}


@portable
def _check_bound(is_bound: bool) -> None:
    if not is_bound:
        raise UnboundLocalError("a variable is read before it is set")


def _find_checked_variables(code: CodeType) -> set[str]:
    """CPython marks each read of a local that it cannot prove to be set."""
    names = set(code.co_cellvars) - set(
        code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    )
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_FAST_CHECK":
            names.add(instruction.argval)
        elif instruction.opname in _UNSUPPORTED_STATEMENTS:
            statement = _UNSUPPORTED_STATEMENTS[instruction.opname]
            raise UnsupportedConstructError(f"{code.co_name} has a `{statement}` statement")
    for nested in code.co_consts:
        if isinstance(nested, CodeType) and (unset := _find_checked_variables(nested)):
            raise UnsupportedConstructError(
                f"the inner function {nested.co_name} may leave {min(unset)} unset"
            )
    return names


def guard_unbound_variables(function_ir: Any) -> None:
    """Give each such variable a flag that its assignments set, and its reads test."""
    if not (names := _find_checked_variables(function_ir.func_id.code)):
        return
    entry = function_ir.blocks[min(function_ir.blocks)]
    flags = {name: entry.scope.redefine(f"is_set_{name}", entry.loc) for name in sorted(names)}

    def assign(value: Any, target: Any) -> Any:
        return ir.Assign(value, target, value.loc)

    for block in function_ir.blocks.values():
        body = []
        if block is entry:
            body += [assign(ir.Const(False, entry.loc), flag) for flag in flags.values()]
        for statement in block.body:
            location, is_assignment = statement.loc, isinstance(statement, ir.Assign)
            source = statement.value if is_assignment else statement
            is_node = isinstance(source, ir.Expr | ir.Stmt)
            variables = source.list_vars() if is_node else [source] * isinstance(source, ir.Var)
            for name in sorted({each.unversioned_name for each in variables} & names):
                callee, result = (block.scope.redefine("$guard", location) for _ in range(2))
                body.append(assign(ir.Global("check_bound", _check_bound, location), callee))
                body.append(assign(ir.Expr.call(callee, [flags[name]], (), location), result))
            body.append(statement)
            if is_assignment and statement.target.unversioned_name in names:
                is_set = getattr(statement.value, "op", None) != "undef"
                body.append(
                    assign(ir.Const(is_set, location), flags[statement.target.unversioned_name])
                )
        block.body = body
    function_ir._definitions = build_definitions(function_ir.blocks)
