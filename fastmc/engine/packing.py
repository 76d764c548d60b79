"""Passes `args` to compiled code as one array of 64-bit words.

So the kernels between the caller and the user's function need not know the arguments' types, and
new values of the same types compile nothing.
"""

import dataclasses
import functools
import itertools
import operator
import re
import struct
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..kernels.numba_internals import DATA_OF_ARGUMENT, borrowed_array, data_pointer
from .records import Compilable, Record
from .references import compute_cache_key
from .semantics.numba_types import ListArray, create_list_array_type

#: A longer array is data, along which a loop is better vectorised than written out.
_LONGEST_KNOWN = 64

_FIRST_ARGUMENT_WORD = 1  # after the address of the interpreter

_DECODERS: dict[Any, Callable[[np.int64], Any]] = {
    types.float64: lambda word: word.view(np.float64).item(),
    types.int64: int,
    types.boolean: bool,
}

_WORD, _WORD_NAMED = ir.IntType(64), "fastmc.word"


@dataclasses.dataclass(frozen=True)
class _Array:
    """Its words are the address and the shape. A length that is not None is compiled in."""

    dtype: np.dtype
    lengths: tuple[int | None, ...]
    is_list: bool


@dataclasses.dataclass(frozen=True)
class _Tuple:
    kind: type
    items: tuple[Hashable, ...]


@dataclasses.dataclass(frozen=True)
class _Record:
    kind: Hashable
    fields: Hashable


@dataclasses.dataclass(frozen=True)
class _Constant:
    """Anything else, such as a string or a function, takes no words and is compiled in."""

    key: Hashable
    value: Any = dataclasses.field(compare=False)


def as_array(value: Any) -> Any:
    """Turns a list of numbers, which Numba cannot take, into an array."""
    if type(value) is list and value and all(isinstance(item, int | float) for item in value):
        return np.array(value).view(ListArray)
    return value


def copy_array(value: Any) -> Any:
    """Return a C-ordered copy of an array, and any other value itself."""
    return np.array(value, order="C") if type(value) in (np.ndarray, np.memmap) else value


class Packed:
    """`words` holds the values, `layout` what they mean, and this object keeps the arrays alive."""

    def __init__(self, args: tuple[Any, ...], dimension: int) -> None:
        self._dimension, self._longest_known = dimension, 0
        self._arrays: list[np.ndarray] = []
        self._words = [0] * _FIRST_ARGUMENT_WORD
        self.has_numpy_scalars = False
        placed = [(len(self._words), self._add(value)) for value in args]
        self._starts = [start for start, _ in placed]
        self.layout = _Tuple(tuple, tuple(item for _, item in placed))
        self._longest_known = _LONGEST_KNOWN

    @property
    def words(self) -> np.ndarray:
        return np.array(self._words, np.int64)

    def set_interpreter(self, interpreter: Any) -> None:
        """Name the object that runs a block after a trap. The caller keeps it alive."""
        self._words[0] = id(interpreter)

    def read_changes(self, words: np.ndarray) -> dict[int, Any]:
        """Return the numbers in a row from `for_each` that differ from `args`, by their indices."""
        return {
            index: _DECODERS[item](words[start])
            for index, (start, item) in enumerate(zip(self._starts, self.layout.items, strict=True))
            if isinstance(item, types.Type) and words[start] != self._words[start]
        }

    def append(self, value: Any) -> tuple[int, Hashable]:
        """Adds a value that is no argument. Returns its first word and its layout."""
        return len(self._words), self._add(value)

    def for_each(self, columns: Mapping[int, np.ndarray]) -> np.ndarray:
        """Rows of words, in which the numbers at some places of `args` are those of the columns."""
        rows = self.words[None].repeat(max(map(len, columns.values())), axis=0)
        for place, column in columns.items():
            rows[:, self._starts[place]] = column if column.dtype == bool else column.view(np.int64)
        return rows

    def _add(self, value: Any) -> Hashable:
        value = as_array(value)
        self.has_numpy_scalars |= isinstance(value, np.generic)
        if isinstance(value, (float, np.floating)):
            self._words += struct.unpack("q", struct.pack("d", value))
            return types.float64
        if isinstance(value, (int, np.int64, np.bool_)) and -(2**63) <= int(value) < 2**63:
            self._words.append(int(value))
            return types.boolean if isinstance(value, bool | np.bool_) else types.int64
        if isinstance(value, tuple):
            return _Tuple(type(value), tuple(map(self._add, value)))
        if isinstance(value, Compilable):
            kind, fields = value.compiled_form()
            return _Record(kind, self._add(fields))
        if type(value) in (np.ndarray, np.memmap, ListArray) and not value.dtype.hasobject:
            array = np.require(value, value.dtype.newbyteorder("="), ["C", "A"])
            self._arrays.append(array)
            self._words += [array.__array_interface__["data"][0], *array.shape]
            # An array with an entry for each axis is looped over with the draw, and a loop can be
            # unrolled only if its length is known.
            known = self._dimension if self._dimension > 1 else None
            return _Array(
                array.dtype,
                tuple(n if n == known or n <= self._longest_known else None for n in array.shape),
                type(value) is ListArray,
            )
        return _Constant(compute_cache_key(value), value)


def _type_of(item: Any, constants: Callable[[_Constant], Any]) -> Any:
    if isinstance(item, _Tuple):
        return types.BaseTuple.from_types([_type_of(i, constants) for i in item.items], item.kind)
    if isinstance(item, _Record):
        return Record(item.kind, _type_of(item.fields, constants))
    if isinstance(item, _Array) and item.is_list:
        return create_list_array_type(item.dtype)
    if isinstance(item, _Array):
        return types.Array(numba.from_dtype(item.dtype), len(item.lengths), "C", readonly=True)
    return numba.typeof(constants(item)) if isinstance(item, _Constant) else item


def _built(
    context: Any,
    builder: Any,
    item: Any,
    words: Iterator[Any],
    constants: Callable[[_Constant], Any],
) -> Any:
    kind = _type_of(item, constants)
    if isinstance(item, _Tuple):
        values = [_built(context, builder, each, words, constants) for each in item.items]
        return context.make_tuple(builder, kind, values)
    if isinstance(item, _Record):
        return kind.holding(
            context, builder, _built(context, builder, item.fields, words, constants)
        )
    if isinstance(item, _Array):
        data = builder.inttoptr(next(words), ir.IntType(8).as_pointer())
        shape = [known or word for known, word in zip(item.lengths, words, strict=False)]
        return borrowed_array(context, builder, kind, data, shape)
    if isinstance(item, _Constant):
        return context.get_constant_generic(builder, kind, constants(item))
    if kind == types.float64:
        return builder.bitcast(next(words), ir.DoubleType())
    return context.cast(builder, next(words), types.int64, kind)


def unpacker(layout: Any, prepare: Callable[[Any], Any]) -> Any:
    """Returns a function for compiled code that turns a draw and the words into `(draw, *args)`.

    Arrays come back read-only, and constants as `prepare(constant)`.
    """
    constants = functools.cache(lambda item: prepare(item.value))

    @intrinsic
    def unpack(typing_context: Any, draw: Any, words: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            first = data_pointer(context, builder, words, values[1])
            loads = (
                builder.load(builder.gep(first, [_WORD(i)]))
                for i in itertools.count(_FIRST_ARGUMENT_WORD)
            )
            args = [_built(context, builder, item, loads, constants) for item in layout.items]
            return context.make_tuple(builder, signature.return_type, [values[0], *args])

        kinds = [_type_of(item, constants) for item in layout.items]
        return types.BaseTuple.from_types([draw, *kinds])(draw, words), generate

    return unpack


def fetcher(start: int, layout: Hashable) -> Any:
    """Returns a function for compiled code that gives an appended value, in any helper.

    It only names the words that it wants. Once all is inlined, `with_words_loaded` reads them.
    """
    constants = operator.attrgetter("value")

    @intrinsic
    def fetch(typing_context: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            named = builder.module.globals.get(_WORD_NAMED)
            if named is None:
                named = ir.Function(builder.module, ir.FunctionType(_WORD, [_WORD]), _WORD_NAMED)
                for attribute in "readnone", "nounwind":
                    named.attributes.add(attribute)
            words = (builder.call(named, [_WORD(i)]) for i in itertools.count(start))
            return _built(context, builder, layout, words, constants)

        return _type_of(layout, constants)(), generate

    # A helper's own machine code is linked too, though it never runs.
    llvm.add_symbol(_WORD_NAMED, 1)
    return fetch


def with_words_loaded(code: str) -> str:
    """In the LLVM code of a loop whose first argument is `words`."""
    words = DATA_OF_ARGUMENT.format("words")
    call = rf"^  %([-\w.$]+) = call i64 @{_WORD_NAMED}\(i64 (\d+)\).*"
    place = rf"  %word.\1 = getelementptr i64, ptr {words}, i64 \2\n"
    load = r"  %\1 = load i64, ptr %word.\1, align 8, !invariant.load !{}"
    return re.sub(call, place + load, code, flags=re.MULTILINE)
