"""Infers what Numba's types forget about the values that the interpreter would have.

`True + True` is 2 but `np.True_ + np.True_` is True, and a uint8 wraps at 256 though Numba widens
it. This is a flow-insensitive analysis of the typed IR in SSA form, iterated to a fixed point.
"""

import enum
import functools
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import ir

from ..records import Record
from .expressions import get_callee, get_definition_field, get_operator, list_arguments
from .numba_types import Bounds, get_narrow_bounds, get_plain_type, is_array
from .substitution import REPLACEMENTS, RUN_TIME_GLOBAL_NAME, compute_abs


class Origin(enum.Flag):
    """Whose scalars a variable, or the items of a container, may be."""

    PYTHON = enum.auto()
    NUMPY = enum.auto()
    UNKNOWN = PYTHON | NUMPY


class CallContext(NamedTuple):
    """What the interpreter would pass to a function."""

    is_entry_point: bool  #: whether it takes the draw and `args`, or is a helper
    draws: Origin  #: of a draw's entries, and of what an `rng` returns
    run_time_values: Origin  #: of the scalars in `args`, and in globals that are passed likewise


class Facts(NamedTuple):
    origin: Origin = Origin(0)
    may_be_bool: bool = False
    #: If it may be a NumPy integer other than int64, or the result of arithmetic on one.
    bounds: Bounds | None = None
    may_be_int: bool = False  #: also where Numba unifies it with a float


_PYTHON_RESULTS = {int, float, bool, len, round, range, operator.not_}
_PYTHON_RESULTS |= {operator.is_, operator.is_not, operator.contains}
_FORWARDING_FUNCTIONS = {compute_abs, min, max, sum, divmod, zip, enumerate, tuple, iter}
_FORWARDING_OPERATIONS = {
    "cast",
    "build_tuple",
    "getiter",
    "iternext",
    "pair_first",
    "exhaust_iter",
}


class FactInference:
    """`facts[name]` holds for a variable wherever it is used."""

    def __init__(self, function_ir: Any, typemap: Any, context: CallContext) -> None:
        self._typemap, self._context = typemap, context
        self._ir = function_ir
        self.facts = dict.fromkeys(typemap, Facts())
        assignments = [
            statement
            for block in function_ir.blocks.values()
            for statement in block.find_insts(ir.Assign)
        ]
        previous = None
        while previous != self.facts:
            previous = dict(self.facts)
            for statement in assignments:
                name = statement.target.name
                facts = _join([self.facts[name], self._infer(statement.value, typemap[name])])
                self.facts[name] = _constrain(facts, typemap[name])

    def _infer(self, value: Any, result_type: Any) -> Facts:
        if isinstance(value, ir.Var):
            return self.facts[value.name]
        if isinstance(value, ir.Arg):
            if not self._context.is_entry_point:
                return Facts(Origin.UNKNOWN)
            return Facts(self._context.draws) if value.index == 0 else self._fetch(result_type)
        if isinstance(value, ir.Expr):
            return self._infer_expression(value, result_type)
        return Facts(_find_origin(value.value))

    def _fetch(self, value_type: Any) -> Facts:
        if is_array(value_type):
            return Facts(Origin.NUMPY)
        items = value_type if isinstance(value_type, types.BaseTuple) else [value_type]
        is_scalar = all(isinstance(item, types.Number | types.Boolean) for item in items)
        return Facts(self._context.run_time_values if is_scalar else Origin.UNKNOWN)

    def _infer_expression(self, expression: Any, result_type: Any) -> Facts:
        operands = [self.facts[variable.name] for variable in expression.list_vars()]
        if expression.op == "call":
            return self._infer_call(expression, result_type)
        if expression.op in _FORWARDING_OPERATIONS:
            return _join(operands)
        if isinstance(result_type, types.Array):
            return Facts(Origin.NUMPY if is_array(result_type) else Origin.UNKNOWN)
        if expression.op in ("binop", "inplace_binop", "unary"):
            return self._infer_operator(expression, operands)
        if expression.op not in ("getitem", "static_getitem", "getattr"):
            return Facts(Origin.UNKNOWN)
        owner_type = get_plain_type(self._typemap[expression.value.name])
        if isinstance(owner_type, types.Module):
            return Facts(_find_origin(getattr(owner_type.pymod, expression.attr)))
        if expression.op == "getattr" and isinstance(owner_type, types.Array):
            return Facts(Origin.PYTHON)  # its shape or size
        is_immutable = isinstance(owner_type, types.BaseTuple | types.Array | types.Number)
        return self.facts[expression.value.name] if is_immutable else Facts(Origin.UNKNOWN)

    def _infer_operator(self, expression: Any, operands: list[Facts]) -> Facts:
        function = get_operator(expression)
        if function in _PYTHON_RESULTS:
            return Facts(Origin.PYTHON)
        if function is operator.matmul:
            return Facts(Origin.UNKNOWN)
        joined = _join(operands)
        is_python = all(Origin.PYTHON in each.origin for each in operands)
        return Facts(
            (joined.origin & Origin.NUMPY) | (Origin.PYTHON if is_python else Origin(0)),
            function in (operator.mul, operator.pos) and all(each.may_be_bool for each in operands),
            joined.bounds,
            function is not operator.truediv and all(each.may_be_int for each in operands),
        )

    def _infer_call(self, call: Any, result_type: Any) -> Facts:
        callee, callee_type = get_callee(self._typemap, call), self._typemap[call.func.name]
        arguments = _join(self.facts[variable.name] for variable in list_arguments(call))
        module = getattr(callee, "__module__", None)
        if callee in _PYTHON_RESULTS or module == "math":
            return Facts(Origin.PYTHON)
        if callee in _FORWARDING_FUNCTIONS:
            index = Origin.PYTHON if callee is enumerate else Origin(0)
            origin = Origin.NUMPY if is_array(result_type) else arguments.origin | index
            return arguments._replace(origin=origin)
        if get_definition_field(self._ir, call.func, "name") == RUN_TIME_GLOBAL_NAME:
            return self._fetch(result_type)
        if is_array(result_type):
            return Facts(Origin.NUMPY)
        if isinstance(callee, np.ufunc):
            return Facts(Origin.NUMPY, bounds=arguments.bounds)
        if callee is REPLACEMENTS.get(("sum", "numpy", 1)) and is_array(
            self._typemap[call.args[0].name]
        ):
            return Facts(arguments.origin)  # the sum of a draw is one of Python's floats too
        owner_type = getattr(callee_type, "this", None)
        if isinstance(owner_type, Record) and getattr(owner_type.kind, "__name__", "") == "Rng":
            return Facts(self._context.draws)
        # Without Python's floats in the draws, every result of NumPy's is its own scalar.
        is_numpy = (
            is_array(owner_type)
            or str(module).startswith("numpy")
            or callee in REPLACEMENTS.values()
        )
        is_size = callee in (np.size, np.ndim, np.shape) or "item" in str(callee_type)
        is_certain = is_numpy and not is_size and self._context.draws == Origin.NUMPY
        return Facts(Origin.NUMPY if is_certain else Origin.UNKNOWN)


def _find_origin(value: Any) -> Origin:
    if isinstance(value, tuple):
        return functools.reduce(operator.or_, map(_find_origin, value), Origin(0))
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return Origin.NUMPY
    return Origin.PYTHON if type(value) in (bool, int, float, complex) else Origin.UNKNOWN


def _join(all_facts: Iterable[Facts]) -> Facts:
    joined = Facts()
    for facts in all_facts:
        joined = Facts(
            joined.origin | facts.origin,
            joined.may_be_bool or facts.may_be_bool,
            _intersect(joined.bounds, facts.bounds),
            joined.may_be_int or facts.may_be_int,
        )
    return joined


def _intersect(first: Bounds | None, second: Bounds | None) -> Bounds | None:
    if first is None or second is None:
        return first or second
    return max(first[0], second[0]), min(first[1], second[1])


def _constrain(facts: Facts, numba_type: Any) -> Facts:
    """Add what the type itself tells, and drop what it rules out."""
    plain_type = get_plain_type(numba_type)
    if isinstance(plain_type, types.Boolean):
        return Facts(facts.origin, may_be_bool=True, may_be_int=True)
    if isinstance(plain_type, types.Integer):
        facts = facts._replace(may_be_int=True)
    if isinstance(plain_type, types.Array):
        return Facts(facts.origin)
    if isinstance(plain_type, types.Float | types.Complex):
        return facts._replace(bounds=None)
    if isinstance(plain_type, types.List):  # an alias may have stored anything in it
        return Facts(Origin.UNKNOWN)
    return facts._replace(bounds=_intersect(facts.bounds, get_narrow_bounds(plain_type)))
