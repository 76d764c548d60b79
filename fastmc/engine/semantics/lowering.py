"""Lowers verified IR with the guards that make it trap where it would differ from Python."""

import functools
import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir as llvm_ir
from numba import types
from numba.core import cgutils, ir
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.lowering import Lower

from . import array_guards, integers
from .expressions import get_callee, get_definition_field, get_operator, list_arguments
from .numba_types import get_narrow_bounds, get_plain_type, is_integral
from .substitution import compute_abs

_LARGEST_INVERSE_POWER = 16
_MAX_MODERATE_FLOAT = 1e150
_INT64_BOUNDS = -array_guards.MAX_INTEGER_MAGNITUDE, array_guards.MAX_INTEGER_MAGNITUDE
_CONVERSIONS_TO_INT = {int, round, math.floor, math.ceil, math.trunc, np.int64}

#: Numba's differ from NumPy's if an array is empty, or has NaN or a value whose square overflows.
_NEED_FINITE_ARRAYS = {
    *(np.floor_divide, np.allclose, np.isin, np.cov, np.corrcoef, np.polynomial.polynomial.polyval),
    *(np.median, np.quantile, np.percentile, np.ptp, np.unique, np.interp, np.digitize),
    *(np.searchsorted, np.average, np.nanmax, np.nanmin, np.clip, np.isclose, np.linalg.norm),
}


class GuardedLower(Lower):
    """Integer overflow sets a flag, since an early exit would keep a loop from being vectorised.

    The flag is tested on return, and wherever a wrapped integer could make the function endless.
    """

    def pre_lower(self) -> None:
        super().pre_lower()
        self._facts = self.metadata["facts"]
        self._overflow = cgutils.alloca_once_value(self.builder, cgutils.false_bit)
        blocks = self.func_ir.blocks
        self._while_headers = [
            blocks[header]
            for header in compute_cfg_from_blocks(blocks).loops()
            if not any(blocks[header].find_exprs("iternext"))
        ]

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if any(block is header for header in self._while_headers):
            self._trap_on_overflow()

    def lower_inst(self, inst: Any) -> None:
        if isinstance(inst, ir.Return):
            self._trap_on_overflow()
        elif isinstance(inst, ir.SetItem | ir.StaticSetItem):
            index = getattr(inst, "index_var", inst.index)
            self._guard_index(inst.target, index)
            if isinstance(target_type := self._get_type(inst.target), types.Array):
                self._guard_conversion(inst.value, target_type.dtype)
                self._guard_masked_store(inst.target, index, inst.value)
        super().lower_inst(inst)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op == "getitem":
            self._guard_index(expr.value, expr.index)
        elif expr.op == "static_getitem":
            self._guard_index(expr.value, expr.index_var)
        elif expr.op == "unary" and expr.fn is operator.neg and self._are_integers(expr.value):
            zero = llvm_ir.IntType(64)(0)
            return self._emit_arithmetic(
                operator.sub, zero, self._load_integer(expr.value), expr, resty
            )
        return super().lower_expr(resty, expr)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        function = get_operator(expr)
        if function in integers.OPERATORS and self._are_integers(expr.lhs, expr.rhs):
            left, right = self._load_integer(expr.lhs), self._load_integer(expr.rhs)
            if function in integers.WRAPPING_OPERATORS:
                return self._emit_arithmetic(function, left, right, expr, resty)
            self._trap_if(integers.emit_is_undefined(self.builder, function, left, right))
            result = super().lower_binop(resty, expr, op)
            if function is not operator.truediv:
                widened = self.context.cast(self.builder, result, resty, types.int64)
                self._flag_narrow_overflow(expr, left, right, widened)
            return result
        if function in integers.BITWISE_OPERATORS and self._are_integers(expr.lhs, expr.rhs):
            self._flag_narrow_overflow(expr, *map(self._load_integer, (expr.lhs, expr.rhs)))
        are_integers = all(self._facts[each.name].may_be_int for each in (expr.lhs, expr.rhs))
        if are_integers and function in integers.OPERATORS and resty == types.float64:
            result = super().lower_binop(resty, expr, op)
            self._flag_inexact(result, *(self._load(each, resty) for each in (expr.lhs, expr.rhs)))
            return result
        exponent = getattr(self.typeof(expr.rhs.name), "literal_value", None)
        if function is operator.pow and resty == types.float64 and type(exponent) is int:
            if -_LARGEST_INVERSE_POWER <= exponent < 0:
                return self._emit_inverse_power(expr.lhs, exponent)
        elif function is not op and all(
            isinstance(self._get_type(each), types.Array) for each in (expr.lhs, expr.rhs)
        ):
            return self._emit_array_update(resty, expr, op)
        return super().lower_binop(resty, expr, op)

    def lower_call(self, resty: Any, expr: Any) -> Any:
        callee, callee_type = get_callee(self.fndesc.typemap, expr), self.typeof(expr.func.name)
        arguments = list_arguments(expr)
        is_helper = isinstance(callee_type, types.Dispatcher | types.RecursiveCall)
        if callee is range or (is_helper and any(map(self._are_integers, arguments))):
            self._trap_on_overflow()
        if isinstance(callee_type, types.BoundFunction):
            owner = callee_type.this, self.loadvar(expr.func.name)  # its variable may be deleted
            self._guard_method(
                get_definition_field(self.func_ir, expr.func, "attr"), owner, resty, expr
            )
        elif arguments:
            self._guard_function(callee, arguments, resty, expr)
        return super().lower_call(resty, expr)

    # Calls

    def _guard_function(self, callee: Any, arguments: list[Any], resty: Any, call: Any) -> None:
        first, first_type = arguments[0], self._get_type(arguments[0])
        if callee in _CONVERSIONS_TO_INT:
            self._guard_conversion(first, types.int64)
        elif callee in (np.array, np.asarray):
            self._guard_conversion(first, resty.dtype)
        elif callee in (np.full, np.full_like):
            self._guard_conversion(dict(call.kws).get("fill_value") or arguments[1], resty.dtype)
        elif callee is divmod and self._are_integers(*arguments):
            left, right = map(self._load_integer, arguments)
            self._trap_if(integers.emit_is_undefined(self.builder, operator.floordiv, left, right))
        elif callee in (math.gcd, compute_abs) and self._are_integers(first):
            for argument in arguments:
                low, _ = self._facts[argument.name].bounds or (types.int64.minval, 0)
                value = self._load_integer(argument)
                self._flag_if(self.builder.icmp_signed("==", value, value.type(low or -1)))
        elif callee is sum and isinstance(resty, types.Integer):
            self._call(array_guards.check_sum, first)
            for start in arguments[1:]:
                self._guard_range(start, -(2**32), 2**32)
        elif callee is str:  # as in the message of an error, which Python is left to write
            self._trap_if(cgutils.true_bit)
        elif callee is sorted:
            self._call(array_guards.check_no_nan, first)
        elif callee is np.argsort and isinstance(first_type, types.Array):
            self._guard_method("argsort", first, resty, call)
        elif callee in _NEED_FINITE_ARRAYS:
            for argument in arguments:
                if isinstance(self._get_type(argument), types.Array):
                    self._call(array_guards.check_not_empty, argument)
                self._guard_range(argument, -_MAX_MODERATE_FLOAT, _MAX_MODERATE_FLOAT)

    def _guard_method(self, name: str, owner: Any, resty: Any, call: Any) -> None:
        if name == "astype":
            self._guard_conversion(owner, resty.dtype)
        elif name == "clip":
            self._guard_function(np.clip, [owner, *list_arguments(call)], resty, call)
        elif name == "argsort" and "kind" not in dict(call.kws):
            self._call(array_guards.check_distinct, owner)
        elif name == "sort" and isinstance(self._get_type(owner), types.List):
            self._call(array_guards.check_no_nan, owner)

    # Arrays

    def _guard_index(self, array: Any, index: Any) -> None:
        """Numba checks basic indices itself, but not those in or beside an array."""
        if not isinstance(array_type := self._get_type(array), types.Array) or index is None:
            return
        index_type, index_value = self._get_type(index), self._load(index)
        items = [(index_type, index_value)]
        if isinstance(index_type, types.BaseTuple):
            values = cgutils.unpack_tuple(self.builder, index_value)
            items = [*zip(index_type, values, strict=True)]
        if not any(isinstance(item_type, types.Array) for item_type, _ in items):
            return
        for axis, (item_type, item) in enumerate(items):
            if isinstance(item_type, types.SliceType):
                continue
            guard: Any = array_guards.check_index
            if isinstance(item_type, types.Array):
                is_mask = item_type.dtype == types.boolean
                guard = array_guards.check_mask if is_mask else array_guards.check_indices
            self._call(guard, (array_type, self._load(array)), (item_type, item), axis)

    def _guard_masked_store(self, target: Any, index: Any, value: Any) -> None:
        """Unlike Numba, NumPy does not copy a source that overlaps the target of a mask."""
        value_type = self._get_type(value)
        is_mask = (
            index is not None and getattr(self._get_type(index), "dtype", None) == types.boolean
        )
        if is_mask and isinstance(value_type, types.Array) and value_type.mutable:
            allocations = [
                self.context.make_helper(self.builder, *self._as_typed_value(each)).meminfo
                for each in (target, value)
            ]
            self._trap_if(self.builder.icmp_unsigned("==", *allocations))

    def _emit_array_update(self, resty: Any, expr: Any, op: Any) -> Any:
        """NumPy gives the result that it would give if the operands did not overlap."""
        self._call(array_guards.check_broadcast, expr.lhs, expr.rhs)
        operation = get_definition_field(self.func_ir, expr.rhs, "op")
        is_temporary = expr.rhs.is_temp and operation in ("arrayexpr", "binop", "unary")
        if is_temporary or not self._get_type(expr.rhs).mutable:
            return super().lower_binop(resty, expr, op)
        copy = self._call(array_guards.copy_array, expr.rhs)
        result_type, result = self._call(op, expr.lhs, copy)
        self.decref(*copy)
        return self.context.cast(self.builder, result, result_type, resty)

    def _guard_conversion(self, variable: Any, target_type: Any) -> None:
        """Trap on a value that an integer type cannot hold."""
        source_type = self._get_type(variable)
        scalar_type = getattr(source_type, "dtype", source_type)
        if isinstance(target_type, types.Integer) and scalar_type not in (
            target_type,
            types.boolean,
        ):
            self._guard_range(variable, *(get_narrow_bounds(target_type) or _INT64_BOUNDS))

    def _guard_range(self, variable: Any, low: float, high: float) -> None:
        value_type = self._get_type(variable)
        if isinstance(value_type, types.Float | types.Integer):
            value = self.context.cast(self.builder, self._load(variable), value_type, types.float64)
            is_low = self.builder.fcmp_unordered("<", value, value.type(low))
            is_high = self.builder.fcmp_unordered(">", value, value.type(high))
            self._trap_if(self.builder.or_(is_low, is_high))
        elif isinstance(value_type, types.Array | types.List | types.BaseTuple):
            array = (
                variable if isinstance(value_type, types.Array) else self._call(np.array, variable)
            )
            self._call(array_guards.check_range, array, float(low), float(high))
            if array is not variable:
                self.decref(*array)

    # Scalars

    def _emit_arithmetic(self, function: Any, left: Any, right: Any, expr: Any, resty: Any) -> Any:
        result, overflows = integers.emit_wrapping_operation(self.builder, function, left, right)
        self._flag_if(overflows)
        self._flag_narrow_overflow(expr, left, right, result)
        return self.context.cast(self.builder, result, types.int64, resty)

    def _flag_narrow_overflow(self, expr: Any, *values: Any) -> None:
        """NumPy would wrap the result, or refuse a Python int as the other operand."""
        for low, high in {self._facts[each.name].bounds for each in expr.list_vars()} - {None}:
            for value in values:
                self._flag_if(self.builder.icmp_signed("<", value, value.type(low)))
                self._flag_if(self.builder.icmp_signed(">", value, value.type(high)))

    def _flag_inexact(self, *values: Any) -> None:
        """For floats that Python may have as integers, as after `total = 0`."""
        for value in values:
            magnitude = integers.emit_magnitude(self.builder, value)
            self._flag_if(self.builder.fcmp_unordered(">=", magnitude, value.type(2.0**53)))

    def _emit_inverse_power(self, variable: Any, exponent: int) -> Any:
        """Numba's own raises at zero, which is not NumPy's rule and stops vectorisation."""
        base = self._load(variable, types.float64)
        power = functools.reduce(self.builder.fmul, [base] * -exponent)
        return self.builder.fdiv(base.type(1), power)

    # Code generation

    def _get_type(self, variable: Any) -> Any:
        """Here and below, a `(type, value)` pair may stand for a variable."""
        return (
            variable[0]
            if isinstance(variable, tuple)
            else get_plain_type(self.typeof(variable.name))
        )

    def _are_integers(self, *variables: Any) -> bool:
        return all(is_integral(self._get_type(variable)) for variable in variables)

    def _load(self, variable: Any, target_type: Any = None) -> Any:
        if isinstance(variable, tuple):
            return variable[1]
        return self._cast_var(variable, target_type or self._get_type(variable))

    def _load_integer(self, variable: Any) -> Any:
        return self._load(variable, types.int64)

    def _call(self, function: Any, *arguments: Any) -> tuple[Any, Any]:
        """Return a `(type, value)` pair. An argument is such a pair, a variable or a number."""
        pairs = [*map(self._as_typed_value, arguments)]
        typing_context = self.context.typing_context
        function_type = typing_context.resolve_value_type(function)
        signature = function_type.get_call_type(typing_context, tuple(t for t, _ in pairs), {})
        values = [
            self.context.cast(self.builder, value, source_type, target_type)
            for (source_type, value), target_type in zip(pairs, signature.args, strict=True)
        ]
        implementation = self.context.get_function(function_type, signature)
        return signature.return_type, implementation(self.builder, values)

    def _as_typed_value(self, argument: Any) -> tuple[Any, Any]:
        if isinstance(argument, ir.Var):
            return self._get_type(argument), self._load(argument)
        if isinstance(argument, tuple):
            return argument
        number_type = types.int64 if isinstance(argument, int) else types.float64
        return number_type, self.context.get_constant(number_type, argument)

    def _flag_if(self, condition: Any) -> None:
        flag = self.builder.or_(self.builder.load(self._overflow), condition)
        self.builder.store(flag, self._overflow)

    def _trap_on_overflow(self) -> None:
        self._trap_if(self.builder.load(self._overflow))

    def _trap_if(self, condition: Any) -> None:
        with self.builder.if_then(condition, likely=False):
            message = ("a number is outside the range of compiled code",)
            self.context.call_conv.return_user_exc(self.builder, OverflowError, message)
