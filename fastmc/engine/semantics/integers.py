"""LLVM code for the conditions under which int64 arithmetic departs from Python's.

LLVM's intrinsics for overflow cannot be vectorised, so each is written with plain operations.
"""

import operator
from typing import Any

from llvmlite import ir

from .array_guards import MAX_INTEGER_MAGNITUDE

#: These give a defined value on overflow, so the trap can wait.
WRAPPING_OPERATORS = {operator.add, operator.sub, operator.mul}
BITWISE_OPERATORS = {operator.and_, operator.or_, operator.xor}
OPERATORS = WRAPPING_OPERATORS | {
    operator.truediv,
    operator.floordiv,
    operator.mod,
    operator.pow,
    operator.lshift,
    operator.rshift,
}

_INT64, _DOUBLE = ir.IntType(64), ir.DoubleType()
_VALUE_BITS = 62


def emit_magnitude(builder: Any, value: Any) -> Any:
    """Return the absolute value of a float."""
    return builder.call(builder.module.declare_intrinsic("llvm.fabs", [value.type]), [value])


def emit_wrapping_operation(builder: Any, function: Any, left: Any, right: Any) -> tuple[Any, Any]:
    """Return the result modulo 2**64, and whether it may have overflowed."""
    if function is operator.mul:
        product = builder.fmul(builder.sitofp(left, _DOUBLE), builder.sitofp(right, _DOUBLE))
        magnitude = emit_magnitude(builder, product)
        is_large = builder.fcmp_ordered(">", magnitude, _DOUBLE(MAX_INTEGER_MAGNITUDE))
        return builder.mul(left, right), is_large
    # The tests of the sign bits are those of Warren, Hacker's Delight, section 2-13.
    result = builder.add(left, right) if function is operator.add else builder.sub(left, right)
    other = builder.xor(right, result if function is operator.add else left)
    signs = builder.and_(builder.xor(left, result), other)
    return result, builder.icmp_signed("<", signs, _INT64(0))


def emit_is_undefined(builder: Any, function: Any, left: Any, right: Any) -> Any:
    """Return whether the operation may raise in Python, or have a result that is no int64."""
    if function in (operator.truediv, operator.floordiv, operator.mod):
        is_lowest = builder.icmp_signed("==", left, _INT64(-(2**63)))
        return builder.or_(builder.icmp_signed("==", right, _INT64(0)), is_lowest)
    if function is operator.rshift:
        return builder.icmp_unsigned(">", right, _INT64(_VALUE_BITS))
    is_negative = builder.icmp_signed("<", left, _INT64(0))
    magnitude = builder.select(is_negative, builder.neg(left), left)
    is_trivial = builder.icmp_unsigned("<=", magnitude, _INT64(1))
    leading_zeros = builder.ctlz(builder.sub(magnitude, _INT64(1)), ir.IntType(1)(0))
    log2_bound = builder.select(is_trivial, _INT64(0), builder.sub(_INT64(64), leading_zeros))
    is_large = builder.icmp_unsigned(">", right, _INT64(_VALUE_BITS))
    if function is operator.lshift:
        bits = builder.add(log2_bound, right)
    else:
        bits = builder.mul(log2_bound, right)
        is_inverse = builder.icmp_signed("<", right, _INT64(0))
        is_large = builder.select(is_trivial, is_inverse, is_large)
    return builder.or_(is_large, builder.icmp_unsigned(">", bits, _INT64(_VALUE_BITS)))
