"""Operations of the CPU that Python has no name for."""

import ctypes
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from .numba_internals import (
    NO_WRAPPERS,
    ask_address,
    call_address,
    call_address_or_interpret,
    pipeline,
    pointee,
    pointer_to,
    stack_array,
)

_inlined_as = functools.partial(
    overload,
    jit_options={"pipeline_class": pipeline(None), **NO_WRAPPERS},
    strict=False,
    inline="always",
)


def _instruction(signature: Any, emit: Callable[..., Any]) -> Any:
    """Returns a function for compiled code that is `emit(builder, *operands)`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return emit(builder, *values)

    definitions = {
        1: lambda typing_context, a: (signature, generate),
        3: lambda typing_context, a, b, c: (signature, generate),
    }
    return intrinsic(definitions[len(signature.args)])


def emit_muladd(builder: Any, *operands: Any) -> Any:
    double = ir.DoubleType()
    signature = ir.FunctionType(double, [double] * 3)
    function = builder.module.declare_intrinsic("llvm.fmuladd", [double], signature)
    return builder.call(function, operands)


def _emit_rarely(builder: Any, condition: Any) -> Any:
    bit = condition.type
    expect = builder.module.declare_intrinsic(
        "llvm.expect", [bit], ir.FunctionType(bit, [bit, bit])
    )
    return builder.call(expect, [condition, bit(0)])


_TERNARY = types.float64(types.float64, types.float64, types.float64)

#: The float with the bits of an integer, and back.
as_float = _instruction(types.float64(types.int64), lambda b, i: b.bitcast(i, ir.DoubleType()))
as_bits = _instruction(types.int64(types.float64), lambda b, x: b.bitcast(x, ir.IntType(64)))

#: a * b + c with a single rounding.
fma = _instruction(_TERNARY, lambda builder, *operands: builder.fma(*operands))

#: a * b + c, fused only if the CPU can do that quickly.
muladd = _instruction(_TERNARY, emit_muladd)

#: A condition as it is, with a hint to lay the code out for when it is false.
rarely = _instruction(types.boolean(types.boolean), _emit_rarely)

#: What stands for these in a kernel's source when that is interpreted.
INTERPRETED = {
    muladd: lambda a, b, c: a * b + c,
    rarely: bool,
    stack_array: np.empty,
    as_bits: lambda x: np.float64(x).view(np.int64),
    as_float: lambda bits: np.int64(bits).view(np.float64),
}

#: A word of 32 bits, back to front.
reversed_bits = _instruction(types.uint32(types.uint32), lambda builder, i: builder.bitreverse(i))

#: The position of the lowest set bit.
lowest_bit = _instruction(types.int64(types.int64), lambda b, i: b.cttz(i, ir.IntType(1)(1)))

#: Marks a computed index as not negative. Numba's test for one would stop vectorisation.
unsigned = np.uint64


def call(function: Any, arguments: tuple[Any, ...]) -> None:
    """Calls a stage of the pipeline: an address in compiled code, and a function in Python.

    This is how a kernel that was compiled once can run any other, and a user's function.
    """
    function(*arguments)


def ask(function: Any, arguments: tuple[Any, ...]) -> bool:
    """Like `call`, for a stage that returns a bool."""
    return function(*arguments)


def call_or_interpret(function: Any, arguments: tuple[Any, ...]) -> None:
    """Like `call`, for a user's function. If it traps, the interpreter runs its block again."""
    function(*arguments)


_inlined_as(call_or_interpret)(
    lambda function, arguments: (
        lambda function, arguments: call_address_or_interpret(function, arguments)
    )
)
_inlined_as(call)(
    lambda function, arguments: lambda function, arguments: call_address(function, arguments)
)
_inlined_as(ask)(
    lambda function, arguments: lambda function, arguments: ask_address(function, arguments)
)


def reference(value: Any) -> Any:
    """In compiled code a pointer, where a call would copy some ten words for each array."""
    return value


def referent[Value](value: Value) -> Value:
    """What a `reference` stands for, or any other value itself."""
    return value


_inlined_as(reference)(lambda value: lambda value: pointer_to(value))


@_inlined_as(referent)
def _compiled_referent(value: Any) -> Any:
    if isinstance(value, types.CPointer):
        return lambda value: pointee(value)
    return lambda value: value


def aligned_empty(shape: tuple[int, ...], dtype: type = np.float64) -> Any:
    """Like `np.empty` for 8-byte items, but starting on a cache line, so no vector spans two."""
    size = math.prod(shape)
    memory: Any = np.empty(size + 7, dtype)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory)) % 64 // 8
    return memory[start : start + size].reshape(shape)
