"""Rejects a function unless every statement of its typed IR is known to be faithful.

What is faithful only for some values is accepted here, and guarded in `lowering`.
"""

import operator
from typing import Any, NoReturn

import numpy as np
from numba import types
from numba.core import ir

from ..records import Record
from . import allowlist
from .expressions import get_callee, get_definition_field, get_operator, list_arguments
from .inference import CallContext, Facts, Origin
from .numba_types import (
    get_narrow_bounds,
    get_plain_type,
    is_array,
    is_integral,
    is_list_array,
    is_lossless,
    is_number,
    list_scalar_types,
)
from .substitution import compute_abs

NUMPY_BOOL_REASON = "arithmetic on bools that may be NumPy's; write 1 * (a > b) + (c > d)"
_NARROW_REASON = "this use of integers that are not int64; convert them by int() or .astype(int)"
_READ_ONLY_REASON = "an update of an array or list from outside the function; copy it first"

_COMPARISONS = {operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge}
_BOOL_OPERATORS = _COMPARISONS | {operator.and_, operator.or_, operator.xor, operator.mul}
_CONTAINERS = types.List, types.Set, types.DictType
_PLAIN_STATEMENTS = ir.Jump, ir.Branch, ir.Del, ir.Print, ir.StaticRaise, ir.DynamicRaise
_PLAIN_OPERATIONS = {"iternext", "pair_first", "pair_second", "build_tuple", "null", "undef"}
_TRUSTED_CALLEE_TYPES = types.NamedTupleClass, types.ExceptionClass, types.ExternalFunctionPointer


class UnsupportedConstructError(Exception):
    """Compiled code might not give Python's answer. The message names the construct and line."""


class Verifier:
    def __init__(
        self, function_ir: Any, typemap: Any, facts: dict[str, Facts], context: CallContext
    ) -> None:
        self._ir, self._typemap, self._facts, self._context = function_ir, typemap, facts, context

    def verify_function(self) -> None:
        for block in self._ir.blocks.values():
            for self._statement in block.body:
                self._verify_statement(self._statement)

    def _reject(self, construct: str) -> NoReturn:
        location = f"line {self._statement.loc.line} of {self._ir.func_id.func_name}"
        raise UnsupportedConstructError(f"{location} has {construct}")

    def _require(self, condition: Any, construct: str) -> None:
        if not condition:
            self._reject(construct)

    def _get_type(self, variable: Any) -> Any:
        return get_plain_type(self._typemap[variable.name])

    def _is_narrow(self, variable: Any) -> bool:
        scalar_types = list_scalar_types(self._get_type(variable))
        return bool(self._facts[variable.name].bounds) or any(map(get_narrow_bounds, scalar_types))

    def _is_widened(self, variable: Any) -> bool:
        """Return whether only this function's facts, and not the type, tell its narrow dtype."""
        bounds = self._facts[variable.name].bounds
        return bool(bounds) and bounds != get_narrow_bounds(self._get_type(variable))

    def _is_python(self, *variables: Any) -> bool:
        return all(self._facts[variable.name].origin == Origin.PYTHON for variable in variables)

    def _verify_statement(self, statement: Any) -> None:
        if isinstance(statement, ir.Assign):
            self._require(not isinstance(statement.value, ir.Yield), "a generator")
            if isinstance(statement.value, ir.Expr):
                self._verify_expression(statement.value, self._get_type(statement.target))
        elif isinstance(statement, ir.SetItem | ir.StaticSetItem):
            index = getattr(statement, "index_var", statement.index)
            self._verify_index(statement.target, index)
            self._verify_store(self._get_type(statement.target), statement.value, index)
        elif isinstance(statement, ir.DelItem):
            self._verify_index(statement.target, statement.index)
            self._require(
                not isinstance(self._get_type(statement.index), types.SliceType), "`del` of a slice"
            )
        elif isinstance(statement, ir.Return):
            is_result = self._context.is_entry_point
            self._require(is_result or not self._is_widened(statement.value), _NARROW_REASON)
        elif not isinstance(statement, _PLAIN_STATEMENTS):
            self._reject(f"the statement {type(statement).__name__}")

    def _verify_expression(self, expression: Any, result_type: Any) -> None:
        match expression.op:
            case "binop" | "inplace_binop":
                self._verify_binary_operator(expression, result_type)
            case "unary":
                self._verify_unary_operator(expression, result_type)
            case "call":
                self._verify_call(expression, result_type)
            case "getattr":
                self._verify_attribute(self._get_type(expression.value), expression.attr)
            case "getitem":
                self._verify_index(expression.value, expression.index)
            case "static_getitem":
                self._verify_index(expression.value, expression.index_var)
            case "getiter" | "exhaust_iter":
                is_set = isinstance(self._get_type(expression.value), types.Set)
                self._require(not is_set, "a loop over a set, whose order would differ")
            case "build_list" | "build_set":
                for item in expression.items:
                    self._verify_item(item, getattr(result_type, "dtype", None))
            case "build_map":
                for key, value in expression.items:
                    self._verify_item(key, getattr(result_type, "key_type", None))
                    self._verify_item(value, getattr(result_type, "value_type", None))
            case operation if operation != "cast" and operation not in _PLAIN_OPERATIONS:
                self._reject(f"the operation {operation}")

    # Operators

    def _verify_binary_operator(self, expression: Any, result_type: Any) -> None:
        function = get_operator(expression)
        operands = expression.lhs, expression.rhs
        left, right = map(self._get_type, operands)
        construct = f"the operator {function.__name__} on {left} and {right}"
        if isinstance(left, Record) or isinstance(right, Record):
            return
        if function in (operator.is_, operator.is_not):
            self._require(types.none in (left, right), "`is` on something other than None")
        elif function is operator.contains:
            self._verify_membership(left, expression.rhs, construct)
        elif is_array(left) or is_array(right):
            self._verify_array_operator(expression, result_type)
        elif is_list_array(left) or is_list_array(right):
            self._reject("an operator on a list from outside the function")
        elif is_number(left) and is_number(right):
            are_bools = all(self._facts[each.name].may_be_bool for each in operands)
            is_alike = function in _BOOL_OPERATORS or self._is_python(*operands)
            self._require(is_alike or not are_bools, NUMPY_BOOL_REASON)
        elif function is operator.mul:
            self._require(isinstance(result_type, types.List), construct)
        elif function is operator.add and isinstance(left, types.List):
            self._require(left.dtype == getattr(right, "dtype", None), construct)
        elif function is operator.add:
            self._require(isinstance(result_type, types.BaseTuple | types.UnicodeType), construct)
        else:
            is_nested = any(isinstance(each, types.Array) for each in _list_item_types(left))
            self._require(function in (operator.eq, operator.ne) and not is_nested, construct)

    def _verify_membership(self, container_type: Any, item: Any, construct: str) -> None:
        if isinstance(container_type, _CONTAINERS):
            self._verify_item(item, getattr(container_type, "key_type", container_type.dtype))
        else:
            is_flat = isinstance(container_type, types.BaseTuple | types.Array)
            self._require(is_flat and not isinstance(self._get_type(item), types.Array), construct)

    def _verify_array_operator(self, expression: Any, result_type: Any) -> None:
        function = get_operator(expression)
        self._require(
            function in allowlist.UFUNCS_OF_OPERATORS, f"the operator {function.__name__}"
        )
        ufunc = allowlist.UFUNCS_OF_OPERATORS[function]
        exponent = getattr(self._typemap[expression.rhs.name], "literal_value", None)
        if ufunc is np.power and type(exponent) is int and exponent >= 0:
            is_bool = self._get_type(expression.lhs).dtype == types.boolean
            ufunc = np.power if is_bool else np.multiply  # as it is a product, also of integers
        self._require(expression.fn is not operator.ifloordiv, "//= on an array")
        target_type = self._get_type(expression.lhs)
        is_read_only = isinstance(target_type, types.Array) and not target_type.mutable
        self._require(expression.op == "binop" or not is_read_only, _READ_ONLY_REASON)
        self._verify_ufunc(ufunc, [expression.lhs, expression.rhs], result_type)

    def _verify_unary_operator(self, expression: Any, result_type: Any) -> None:
        operand, function = expression.value, expression.fn
        operand_type, facts = self._get_type(operand), self._facts[operand.name]
        if function is operator.not_:
            self._verify_truth_test(operand)
        elif is_array(operand_type):
            # Numba fuses an array expression, in which a product of bools is an integer.
            is_product = get_definition_field(self._ir, operand, "fn") is operator.mul
            self._require(not (function is operator.invert and is_product), "~ on a product")
            self._verify_ufunc(allowlist.UFUNCS_OF_OPERATORS[function], [operand], result_type)
        elif function is operator.invert and facts.may_be_bool:
            is_logical = facts.origin == self._context.draws == Origin.NUMPY
            construct = "~ on a bool that may be Python's; write `not`"
            self._require(is_logical and operand_type == types.boolean, construct)
        elif function is operator.invert:
            self._require(not self._is_narrow(operand), _NARROW_REASON)
        elif not isinstance(operand_type, Record):
            self._require(is_number(operand_type), f"a sign before {operand_type}")
            self._require(self._is_python(operand) or not facts.may_be_bool, NUMPY_BOOL_REASON)

    def _verify_truth_test(self, operand: Any) -> None:
        is_list = is_list_array(self._get_type(operand))
        self._require(not is_list, "a truth test of a list from outside the function")

    def _verify_ufunc(self, ufunc: np.ufunc, operands: list[Any], result_type: Any) -> None:
        """NumPy's own type resolution must give the kind of result that Numba's gives."""
        scalar_types = [getattr(each, "dtype", each) for each in map(self._get_type, operands)]
        construct = f"np.{ufunc.__name__} of {' and '.join(map(str, scalar_types))}"
        self._require(len(operands) == ufunc.nin and all(map(is_number, scalar_types)), construct)
        try:
            *_, expected = ufunc.resolve_dtypes((*(np.dtype(str(t)) for t in scalar_types), None))
        except TypeError:
            self._reject(construct)
        if any(map(self._is_narrow, operands)):
            # A Python int would take the narrow dtype, and a widened variable really has it.
            has_float = not all(map(is_integral, scalar_types))
            is_exact = expected == np.float64 and not any(map(self._is_widened, operands))
            is_float = expected.kind == "f" and (has_float or is_exact)
            self._require(is_float or ufunc.types[0].endswith("?"), _NARROW_REASON)
        if ufunc is np.add and expected.kind == "b":
            self._reject(NUMPY_BOOL_REASON)
        actual = np.dtype(str(getattr(result_type, "dtype", result_type)))
        is_supported = expected.kind == actual.kind and expected.char not in "eb"
        self._require(is_supported and ufunc in allowlist.UFUNCS.get(expected.kind, ()), construct)

    # Items and attributes

    def _verify_index(self, container: Any, index: Any) -> None:
        container_type = self._get_type(container)
        if index is None:  # a constant, from unpacking
            return
        index_type = self._get_type(index)
        construct = f"an index of type {index_type} into {container_type}"
        if isinstance(container_type, types.DictType):
            self._verify_item(index, container_type.key_type)
        elif is_array(container_type) and container_type.dtype.__class__ is not types.Record:
            self._verify_array_index(container_type, index, construct)
        elif isinstance(container_type, types.List | types.BaseTuple) or is_list_array(
            container_type
        ):
            is_valid = is_integral(index_type) or isinstance(index_type, types.SliceType)
            is_python_bool = self._is_python(index) and not is_list_array(container_type)
            self._require(is_valid, construct)
            self._require(is_python_bool or not self._facts[index.name].may_be_bool, construct)
        else:
            is_structured = isinstance(
                getattr(container_type, "dtype", container_type), types.Record
            )
            is_single = isinstance(index_type, types.Integer | types.UnicodeType)
            self._require(is_structured and is_single, construct)

    def _verify_array_index(self, array_type: Any, index: Any, construct: str) -> None:
        """Basic indices, or one array with at most one other index beside it."""
        index_type = self._get_type(index)
        items = index_type if isinstance(index_type, types.BaseTuple) else [index_type]
        items = [*map(get_plain_type, items)]
        arrays = [item for item in items if isinstance(item, types.Array)]
        basic: Any = types.Integer, types.SliceType
        if arrays:
            is_paired = len(items) == 2 and array_type.ndim == 2 and arrays[0].ndim == 1
            self._require(len(arrays) == 1 and (len(items) == 1 or is_paired), construct)
            self._require(is_integral(arrays[0].dtype) and arrays[0].ndim, construct)
        else:
            basic += types.NoneType, types.EllipsisType
            self._require(not self._facts[index.name].may_be_bool, "a bool as an array's index")
        self._require(all(item in arrays or isinstance(item, basic) for item in items), construct)

    def _verify_store(self, container_type: Any, value: Any, index: Any) -> None:
        value_type = self._get_type(value)
        if isinstance(container_type, types.DictType):
            self._verify_item(value, container_type.value_type)
        elif isinstance(container_type, types.List):
            self._require(is_integral(self._get_type(index)), "an assignment to a slice of a list")
            self._verify_item(value, container_type.dtype)
        else:
            self._verify_array_store(container_type, value_type)

    def _verify_array_store(self, array_type: Any, value_type: Any) -> None:
        construct = f"an assignment of {value_type} to an array of {array_type.dtype}"
        if is_number(value_type) and not isinstance(value_type, types.Complex):
            self._require(is_number(array_type.dtype), construct)
        else:
            are_lossless = (is_lossless(t, array_type.dtype) for t in list_scalar_types(value_type))
            self._require(all(are_lossless), construct)

    def _verify_item(self, item: Any, item_type: Any) -> None:
        """An item must keep its value, and what is known about it, in a container."""
        actual_type, facts = self._get_type(item), self._facts[item.name]
        construct = f"{actual_type} in a container of {item_type}; start it as in [0.0, 0.0]"
        is_none_lost = isinstance(self._typemap[item.name], types.Optional)
        self._require(
            item_type and is_lossless(actual_type, item_type) and not is_none_lost, construct
        )
        self._require(not facts.bounds, _NARROW_REASON)
        is_bool_lost = (
            facts.may_be_bool and item_type != types.boolean and not self._is_python(item)
        )
        self._require(not is_bool_lost, NUMPY_BOOL_REASON)

    def _verify_attribute(self, owner_type: Any, name: str) -> None:
        if isinstance(owner_type, types.Module | types.EnumClass | types.Record | Record):
            return
        is_allowed = name in getattr(owner_type, "fields", ()) or any(
            isinstance(owner_type, cls) and name in names
            for cls, names in allowlist.ATTRIBUTES.items()
        )
        self._require(is_allowed and not is_list_array(owner_type), f".{name} of {owner_type}")

    # Calls

    def _verify_call(self, call: Any, result_type: Any) -> None:
        callee_type, callee = self._typemap[call.func.name], get_callee(self._typemap, call)
        arguments = list_arguments(call)
        self._require("out" not in dict(call.kws), "the argument out=")
        if isinstance(callee_type, types.BoundFunction):
            self._verify_method_call(call, callee_type.this)
        elif isinstance(callee_type, types.Dispatcher | types.RecursiveCall):
            self._verify_helper_call(
                getattr(callee_type, "dispatcher_type", callee_type), arguments
            )
        elif isinstance(callee, np.ufunc):
            self._verify_ufunc(callee, arguments, result_type)
        elif callee is compute_abs:
            argument_type = self._get_type(arguments[0])
            self._require(not is_list_array(argument_type), "abs of a list")
        elif not isinstance(callee_type, _TRUSTED_CALLEE_TYPES):
            self._verify_library_call(call, callee, callee_type)

    def _verify_helper_call(self, dispatcher_type: Any, arguments: list[Any]) -> None:
        function = dispatcher_type.dispatcher.py_func
        construct = f"the inner function {function.__name__} as a value; define it outside"
        self._require(hasattr(function, "call_context"), construct)
        self._require(not any(map(self._is_widened, arguments)), _NARROW_REASON)

    def _verify_library_call(self, call: Any, callee: Any, callee_type: Any) -> None:
        arguments, name = list_arguments(call), getattr(callee, "__name__", str(callee_type))
        package = str(getattr(callee, "__module__", "")).partition(".")[0]
        if package == "fastmc" or (package == "numba" and name in allowlist.NUMBA_HELPER_NAMES):
            return
        if callee is np.ravel:
            self._verify_ravel(self._get_type(arguments[0]))
        self._require(callee in allowlist.FUNCTIONS, f"a call of {name}, whose result might differ")
        self._require(not call.vararg or callee in (min, max, zip), f"a starred argument of {name}")
        argument_types = [*map(self._get_type, arguments)]
        if callee not in allowlist.FUNCTIONS_OF_ANY_DTYPE:
            self._require(not any(map(self._is_narrow, arguments)), _NARROW_REASON)
        elif package == "numpy":
            self._require(
                not any(map(self._is_widened, arguments)) or callee in (np.zeros, np.empty),
                _NARROW_REASON,
            )
        if callee is not len:
            has_set = any(isinstance(each, types.Set) for each in argument_types)
            self._require(not has_set, "a loop over a set, whose order would differ")
        if callee in allowlist.HEAP_FUNCTIONS:
            for item in arguments[1:]:
                self._verify_item(item, argument_types[0].dtype)
        if callee is bool:
            self._verify_truth_test(arguments[0])
        if callee in (range, slice):
            are_integers = (is_integral(each) or each == types.none for each in argument_types)
            self._require(all(are_integers), f"a {name} of numbers that are not integers")
        if callee in (min, max, sum, sorted):
            is_flat = all(getattr(each, "ndim", 1) == 1 for each in argument_types)
            are_numbers = len(call.args) == 1 or not any(
                map(is_array, argument_types[1:] if callee is sum else argument_types)
            )
            self._require(
                is_flat and are_numbers and "key" not in dict(call.kws), f"this use of {name}"
            )
        self._require(callee is not round or len(arguments) == 1, "round(x, n); write np.round")

    def _verify_ravel(self, array_type: Any) -> None:
        """NumPy gives a view if the array is contiguous, and Numba only if its type says so."""
        is_strided = getattr(array_type, "layout", None) == "A" and array_type.mutable
        self._require(not is_strided, "ravel of a slice; write .flatten()")

    def _verify_method_call(self, call: Any, owner_type: Any) -> None:
        name = get_definition_field(self._ir, call.func, "attr")
        self._require(name, "a method as a value")
        if isinstance(owner_type, types.Array):
            is_narrow = get_narrow_bounds(owner_type.dtype)
            self._require(
                name in allowlist.ARRAY_METHODS_OF_ANY_DTYPE or not is_narrow, _NARROW_REASON
            )
            self._require(owner_type.mutable or name not in ("fill", "sort"), _READ_ONLY_REASON)
            if name == "ravel":
                self._verify_ravel(owner_type)
            if name == "fill":
                self._verify_item(call.args[0], owner_type.dtype)
        elif isinstance(owner_type, types.DictType) and name == "get":
            for argument, item_type in zip(call.args, owner_type.keyvalue_type, strict=False):
                self._verify_item(argument, item_type)
        elif isinstance(owner_type, _CONTAINERS) and name == "extend":
            is_alike = getattr(self._get_type(call.args[0]), "dtype", None) == owner_type.dtype
            self._require(is_alike, "a list that is extended by items of another type")
        elif isinstance(owner_type, _CONTAINERS) and name != "pop":
            self._require(
                not call.kws and len(call.args) <= 1 + (name == "insert"),
                f"these arguments of .{name}",
            )
            for argument in call.args[-1:]:
                self._verify_item(argument, owner_type.dtype)


def _list_item_types(numba_type: Any) -> list[Any]:
    """Return the types that a tuple or a list holds directly."""
    if isinstance(numba_type, types.BaseTuple):
        return [*numba_type]
    return [numba_type.dtype] if isinstance(numba_type, types.List) else []
