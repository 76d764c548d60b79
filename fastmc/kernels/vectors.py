"""Operations on whole vectors, for the loops that LLVM would not vectorise by itself."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .machine import INTERPRETED
from .numba_internals import data_pointer

#: The number of values that `sign_bits`, `add_span` and `pack_marked` look at.
WORD, SPAN, PACK = 64, 32, 8

#: The lanes of `add_sizes`, `add_powers` and `add_polynomials`.
VECTOR = 8
_FLOATS = ir.VectorType(ir.DoubleType(), VECTOR)


def _vector_at(
    context: Any, builder: Any, array_type: Any, array: Any, start: Any, width: int
) -> Any:
    first = builder.gep(data_pointer(context, builder, array_type, array), [start])
    return builder.bitcast(first, ir.VectorType(ir.IntType(64), width).as_pointer())


def _floats_at(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    pointer = _vector_at(context, builder, array_type, array, start, VECTOR)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _spread(builder: Any, value: Any, width: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, width)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), width)(None))


def _paired(combine: Callable[[Any, Any], Any], items: list[Any]) -> Any:
    """Combines 2**k items in a tree, so that few operations wait for one another."""
    return (
        _paired(combine, [*map(combine, items[::2], items[1::2], strict=True)])
        if items[1:]
        else items[0]
    )


def _signs(builder: Any, pointer: Any) -> Any:
    words = builder.load(pointer, align=8)
    return builder.icmp_signed("<", words, words.type(None))


@intrinsic
def sign_bits(typing_context: Any, values: Any, start: Any) -> Any:
    """An integer whose bit i is the sign of `values[start + i]`, for contiguous 64-bit numbers."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        array, first = operands
        signs = _signs(builder, _vector_at(context, builder, values, array, first, WORD))
        return builder.bitcast(signs, ir.IntType(WORD))

    return types.int64(values, types.intp), generate


@intrinsic
def bits_above(typing_context: Any, values: Any, start: Any, floor: Any) -> Any:
    """Likewise, with bit i set if `abs(values[start + i]) > floor`, which is not negative."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        array, first, limit = operands
        words = builder.load(_vector_at(context, builder, values, array, first, WORD), align=8)
        sizes = builder.and_(words, words.type(2**63 - 1))
        limits = _spread(builder, builder.bitcast(limit, words.type.element), WORD)
        return builder.bitcast(builder.icmp_signed(">", sizes, limits), ir.IntType(WORD))

    return types.int64(values, types.intp, types.float64), generate


@intrinsic
def add_sizes(typing_context: Any, sums: Any, values: Any, start: Any, floor: Any) -> Any:
    """Whether `bits_above` would set any. It also adds those magnitudes to `VECTOR` sums."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        target, source, first, limit = operands
        magnitude = builder.module.declare_intrinsic(
            f"llvm.fabs.v{VECTOR}f64", fnty=ir.FunctionType(_FLOATS, [_FLOATS])
        )
        starts = [builder.add(first, first.type(i)) for i in range(0, WORD, VECTOR)]
        places = [_floats_at(context, builder, values, source, i) for i in starts]
        sizes = [builder.call(magnitude, [builder.load(place, align=8)]) for place in places]
        out = _floats_at(context, builder, sums, target, first.type(0))
        builder.store(builder.fadd(builder.load(out), _paired(builder.fadd, sizes)), out)
        top = _paired(lambda a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), sizes)
        above = builder.fcmp_ordered(">", top, _spread(builder, limit, VECTOR))
        return builder.icmp_unsigned(
            "!=", builder.bitcast(above, ir.IntType(VECTOR)), ir.IntType(VECTOR)(0)
        )

    return types.boolean(sums, values, types.intp, types.float64), generate


@intrinsic
def add_span(typing_context: Any, sums: Any, values: Any, start: Any) -> Any:
    """`sums[:SPAN] += values[start : start + SPAN]`, which LLVM would do one at a time."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        target, source, first = operands
        floats = ir.VectorType(ir.DoubleType(), SPAN).as_pointer()
        out, added = (
            builder.bitcast(_vector_at(context, builder, *place, SPAN), floats)
            for place in [(sums, target, first.type(0)), (values, source, first)]
        )
        total = builder.fadd(builder.load(out, align=8), builder.load(added, align=8))
        builder.store(total, out, align=8)

    return types.none(sums, values, types.intp), generate


INTERPRETED[add_span] = lambda sums, values, start: np.add(sums, values[start:][:SPAN], out=sums)


@intrinsic
def add_powers(typing_context: Any, sums: Any, factor: Any, x: Any) -> Any:
    """`sums[k] += factor * x**k` for k in range(VECTOR), by repeated squaring."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        terms, power = (_spread(builder, number, VECTOR) for number in operands[1:])
        for bit in range(VECTOR.bit_length() - 1):
            lanes = ir.VectorType(ir.IntType(1), VECTOR)([k >> bit & 1 for k in range(VECTOR)])
            terms = builder.select(lanes, builder.fmul(terms, power), terms)
            power = builder.fmul(power, power)
        out = _floats_at(context, builder, sums, operands[0], ir.IntType(64)(0))
        builder.store(builder.fadd(builder.load(out, align=8), terms), out, align=8)

    return types.none(sums, types.float64, types.float64), generate


INTERPRETED[add_powers] = lambda sums, factor, x: np.add(
    sums, factor * x ** np.arange(VECTOR), sums
)


@intrinsic(prefer_literal=True)
def add_polynomials(
    typing_context: Any,
    sums: Any,
    start: Any,
    adding: Any,
    factor: Any,
    terms: Any,
    x: Any,
    count: Any,
) -> Any:
    """`sums[start : start + VECTOR] += factor * sum(terms[k] * x**k for k in range(count))`.

    Unless `adding`, the sums start from zero.
    """
    if not isinstance(count, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        target, first, is_adding, scale, source, place, _ = operands

        def multiply_add(a: Any, number: Any, b: Any) -> Any:
            product = builder.fmul(a, _spread(builder, number, VECTOR), flags=["contract"])
            return builder.fadd(product, b, flags=["contract"])

        starts = [first.type(k * VECTOR) for k in range(count.literal_value)]
        rows = [
            builder.load(_floats_at(context, builder, terms, source, i), align=8) for i in starts
        ]
        total = functools.reduce(lambda total, row: multiply_add(total, place, row), rows[::-1])
        out = _floats_at(context, builder, sums, target, first)
        old = builder.select(is_adding, builder.load(out, align=8), total.type(None))
        builder.store(multiply_add(total, scale, old), out, align=8)

    signature = sums, types.intp, types.boolean, types.float64, terms, types.float64, count
    return types.none(*signature), generate


@intrinsic
def pack_marked(
    typing_context: Any, values: Any, marks: Any, start: Any, out: Any, end: Any
) -> Any:
    """Appends at `out[end]` those of `PACK` values whose marks are negative; returns the new end.

    It writes `PACK` entries whatever their number, so `out` needs room for as many.
    """

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        source, signed, first, target, last = operands
        vector = builder.load(_vector_at(context, builder, values, source, first, PACK), align=8)
        signs = _signs(builder, _vector_at(context, builder, marks, signed, first, PACK))
        compress = builder.module.declare_intrinsic(
            f"llvm.experimental.vector.compress.v{PACK}i64",
            fnty=ir.FunctionType(vector.type, [vector.type, signs.type, vector.type]),
        )
        packed = builder.call(compress, [vector, signs, vector.type(ir.Undefined)])
        builder.store(packed, _vector_at(context, builder, out, target, last, PACK), align=8)
        number = builder.ctpop(builder.bitcast(signs, ir.IntType(PACK)))
        return builder.add(last, builder.zext(number, last.type))

    return types.intp(values, marks, types.intp, out, types.intp), generate
