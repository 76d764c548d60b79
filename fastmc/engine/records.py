"""Objects with methods inside compiled code. There, one is a kind and a tuple of fields."""

import abc
import functools
import inspect
from collections.abc import Callable, Hashable
from typing import Any

import numba
from numba import types
from numba.extending import (
    NativeValue,
    intrinsic,
    make_attribute_wrapper,
    models,
    overload_method,
    register_model,
    typeof_impl,
    unbox,
)

from ..kernels import numba_internals
from ..kernels.jit import PORTABLE, compiled_as, portable


class Compilable(abc.ABC):
    """An immutable object that compiled code can take as an argument, or read as a global."""

    @abc.abstractmethod
    def compiled_form(self) -> tuple[Hashable, tuple[Any, ...]]:
        """Its kind, which decides its methods, and its fields: numbers and arrays."""


class Record(types.Type):
    def __init__(self, kind: Hashable, fields: Any) -> None:
        self.kind, self.fields = kind, fields
        super().__init__(f"{getattr(kind, '__name__', kind)}[{fields}]")

    @property
    def key(self) -> Hashable:
        return self.kind, self.fields

    def holding(self, context: Any, builder: Any, fields: Any) -> Any:
        """While generating code, the record with these fields."""
        return builder.insert_value(context.get_constant_null(self), fields, 0)


@register_model(Record)
class _Model(models.StructModel):
    def __init__(self, manager: Any, record: Record) -> None:
        super().__init__(manager, record, [("fields", record.fields)])


make_attribute_wrapper(Record, "fields", "fields")


@typeof_impl.register(Compilable)
def _type_of(value: Compilable, context: Any) -> Record:
    kind, fields = value.compiled_form()
    return Record(kind, numba.typeof(fields))


@numba_internals.lower_constant(Record)
def _constant(context: Any, builder: Any, record: Record, value: Compilable) -> Any:
    fields = context.get_constant_generic(builder, record.fields, value.compiled_form()[1])
    return record.holding(context, builder, fields)


@unbox(Record)
def _unbox(record: Record, value: Any, c: Any) -> Any:
    pair = c.pyapi.call_method(value, "compiled_form")
    fields = c.unbox(record.fields, c.pyapi.tuple_getitem(pair, 1))
    c.pyapi.decref(pair)
    held = record.holding(c.context, c.builder, fields.value)
    return NativeValue(held, fields.is_error, fields.cleanup)


@functools.cache
def maker(kind: Hashable) -> Any:
    """Returns a function for compiled code that makes a record of its fields."""

    @intrinsic
    def make(typing_context: Any, fields: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if context.enable_nrt:
                context.nrt.incref(builder, fields, values[0])
            return signature.return_type.holding(context, builder, values[0])

        return Record(kind, fields)(fields), generate

    return make


def with_signature(target: Callable[..., Any], signature: inspect.Signature) -> Any:
    """Returns a function with up to four such parameters, which passes them all on in order.

    Numba matches keywords and defaults against the code of the function that it compiles.
    """
    parameters = signature.parameters.values()
    passing: Any = [
        lambda a: target(a),
        lambda a, b: target(a, b),
        lambda a, b, c: target(a, b, c),
        lambda a, b, c, d: target(a, b, c, d),
    ][len(parameters) - 1]
    passing.__code__ = passing.__code__.replace(co_varnames=tuple(signature.parameters))
    passing.__defaults__ = tuple(p.default for p in parameters if p.default is not p.empty)
    return passing


def constructor(cls: type, fields_of: Callable[..., Any], make: Any) -> None:
    """In compiled code, `cls(...)` becomes `make(fields_of(...))`."""
    build = portable(lambda *arguments: make(fields_of(*arguments)))
    construct = with_signature(build, inspect.signature(fields_of))
    compiled_as(cls)(lambda *arguments, **named: construct)
    numba_internals.show_new_definitions()


def method(name: str, applies: Callable[[Any], bool]) -> Callable[[Any], None]:
    """Like Numba's `overload_method`, for the records whose kind `applies` accepts."""

    def define(choose: Callable[..., Any]) -> None:
        first = name not in _METHODS
        _METHODS.setdefault(name, []).append((applies, choose))

        @functools.wraps(choose)
        def chosen(self: Record, *arguments: Any, **named: Any) -> Any:
            choices = (choose for applies, choose in _METHODS[name] if applies(self.kind))
            return next((choose(self, *arguments, **named) for choose in choices), None)

        if first:  # Numba asks only the first overload of an attribute
            overload_method(Record, name, strict=False, jit_options=PORTABLE)(chosen)

    return define


_METHODS: dict[str, list[tuple[Callable[[Any], bool], Callable[..., Any]]]] = {}
