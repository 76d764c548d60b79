"""What a function refers to: globals, closure values, defaults, and the helpers among them.

Numba freezes all of these when it compiles. `compute_cache_key` tells when any of them has changed,
and `rebind` makes a copy of the function in which they are replaced.
"""

import dis
import functools
import hashlib
import itertools
import operator
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping
from types import CellType, CodeType, FunctionType, LazyImportType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..kernels.numba_internals import get_python_function, is_vectorized
from .elementwise import create_interpreted_ufunc
from .records import Compilable

#: Numba knows these packages' functions by identity, or not at all, so they are never copied.
_LIBRARIES = sys.stdlib_module_names | {"numpy", "scipy", "numba", "pandas"}


#: The commonest values that refer to nothing, which are told first for speed.
_LEAVES = float, int, np.ndarray, type, type(None)
_EMPTY = CellType()


@functools.lru_cache(maxsize=1024)
def _names(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Returns the globals that code reads and all names that it uses, nested functions included."""
    loads = "LOAD_GLOBAL", "LOAD_NAME"
    read = {step.argval for step in dis.get_instructions(code) if step.opname in loads}
    used = set(code.co_names)
    for nested in code.co_consts:
        if isinstance(nested, CodeType):
            nested_read, nested_used = _names(nested)
            read, used = read.union(nested_read), used.union(nested_used)
    return tuple(sorted(read)), tuple(sorted(used))


@functools.lru_cache(maxsize=1024)
def _has_invert(code: CodeType) -> bool:
    nested = (each for each in code.co_consts if isinstance(each, CodeType))
    has_own = any(step.opname == "UNARY_INVERT" for step in dis.get_instructions(code))
    return has_own or any(map(_has_invert, nested))


def resolve_lazy_import(value: Any, default: Any) -> Any:
    """Return `value`, or its target if it is a `lazy import`, or `default` if that import fails."""
    if type(value) is not LazyImportType:
        return value
    try:
        return value.resolve()
    except Exception:  # the error is raised again if the user's code reads the name
        return default


def _among(namespace: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {
        name: resolve_lazy_import(namespace[name], namespace[name])
        for name in names
        if name in namespace
    }


def _contents(cell: CellType) -> Any:
    return None if cell == _EMPTY else cell.cell_contents


def _free_values(function: FunctionType) -> tuple[tuple[str, ...], list[tuple[str, Any]]]:
    """All the names that it uses, and its globals and closure values by name."""
    read, used = _names(code := function.__code__)
    named = [*_among(function.__globals__, read).items()] if read else []
    if function.__closure__:
        named += zip(code.co_freevars, map(_contents, function.__closure__), strict=True)
    return used, named


def _defaults(function: FunctionType) -> tuple[Any, ...]:
    named = function.__kwdefaults__
    return (function.__defaults__ or ()) + (tuple(named.items()) if named else ())


def _is_users_module(value: Any) -> bool:
    return isinstance(value, ModuleType) and not is_library(value.__name__)


def is_library(module_name: str) -> bool:
    return module_name.partition(".")[0] in _LIBRARIES


def get_bound_values(function: FunctionType) -> dict[str, Any]:
    """Return a function's closure values and default values, by name."""
    code, defaults = function.__code__, function.__defaults__ or ()
    values = dict(zip(code.co_freevars, map(_contents, function.__closure__ or ()), strict=True))
    values |= zip(code.co_varnames[code.co_argcount - len(defaults) :], defaults, strict=False)
    return values | (function.__kwdefaults__ or {})


def source_of(value: Any) -> FunctionType | None:
    """Returns the Python function behind a user's plain or Numba function, else None."""
    function = value if type(value) is FunctionType else get_python_function(value)
    if isinstance(function, FunctionType):
        return None if is_library(function.__globals__.get("__name__", "")) else function
    return None


class _Identity:
    """Compares an object by identity, and keeps it alive so that its id is not used again."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


type Lift = Callable[[FunctionType, str, Any], Hashable]


def compute_cache_key(root: Any, lift: Lift | None = None) -> Hashable:
    """Returns a key that is equal for two values only if they would compile to the same code.

    For a global or closure value, `lift` may give a key that stands in place of its content.
    """
    return _compute_key(root, (), lift, {})


def _compute_key(
    value: Any, names: tuple[str, ...], lift: Lift | None, seen: dict[Any, int]
) -> Any:
    """`names` are those by which a module's attributes may be read."""
    function = source_of(value)
    if function is None and not _is_users_module(value):
        return _of_content(value, lambda item: _compute_key(item, names, lift, seen))
    place = id(value), None if function else names
    if place in seen:
        return seen[place]
    seen[place] = len(seen)
    if function is None:
        return _compute_key(tuple(_among(vars(value), names).items()), names, lift, seen)
    used, named = _free_values(function)
    keys = [
        (name, (lift and lift(function, name, item)) or _compute_key(item, used, lift, seen))
        for name, item in named
    ]
    defaults = _defaults(function)
    return (
        type(value),
        function.__code__,
        defaults and _compute_key(defaults, used, lift, seen),
        *keys,
    )


def _of_content(value: Any, of_item: Callable[[Any], Hashable]) -> Any:
    if value is None or isinstance(value, (float, int, complex, str, bytes)):
        return type(value), float.hex(value) if isinstance(value, float) else repr(value)
    if isinstance(value, (tuple, list)):
        return type(value), *map(of_item, value)
    if isinstance(value, (np.ndarray, np.generic)) and not value.dtype.hasobject:
        content = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return type(value), value.dtype, value.shape, hashlib.sha256(content.data).digest()
    if isinstance(value, Compilable):
        kind, fields = value.compiled_form()
        return kind, of_item(fields)
    return _Identity(value)


def rebind(
    root: Any,
    wrap: Callable[[Any, FunctionType], Any],
    leaf: Callable[[Any], Any],
    given: Mapping[tuple[FunctionType, str], Any] = {},
) -> Any:
    """Copies a function and its helpers.

    Each becomes `wrap(original, copy)`, and every other value that they refer to `leaf(value)`,
    unless another is `given` for that function and name.
    """
    copies: dict[tuple[int, Hashable], Any] = {}

    def visit(value: Any, names: tuple[str, ...]) -> Any:
        if isinstance(value, _LEAVES):
            return leaf(value)
        function = source_of(value)
        place = id(value), None if function else names
        if place in copies:
            return copies[place]
        if function is not None:
            return copy_function(value, function)
        if _is_users_module(value):
            module = copies[place] = ModuleType(value.__name__)
            vars(module).update(vars(value) | each(_among(vars(value), names), names))
            return module
        if isinstance(value, tuple):
            items = [visit(item, names) for item in value]
            changed = any(new is not old for new, old in zip(items, value, strict=True))
            return getattr(value, "_make", tuple)(items) if changed else value
        if isinstance(value, MethodType):
            return MethodType(visit(value.__func__, names), value.__self__)
        if type(value) is functools.partial:
            return functools.partial(visit(value.func, names), *value.args, **value.keywords)
        return leaf(value)

    def each(namespace: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
        return {name: visit(value, names) for name, value in namespace.items()}

    def copy_function(original: Any, function: FunctionType) -> Any:
        read, used = _names(function.__code__)
        namespace = dict(function.__globals__)
        cells = tuple(CellType() for _ in function.__closure__ or ())
        defaults = visit(function.__defaults__, used)
        copy = FunctionType(function.__code__, namespace, None, defaults, cells)
        copy.__kwdefaults__ = function.__kwdefaults__ and each(function.__kwdefaults__, used)
        # It is registered before it is filled in, because a function may refer to itself.
        wrapped = copies[id(original), None] = wrap(original, copy)
        for name, value in _among(function.__globals__, read).items():
            namespace[name] = (
                given[function, name] if (function, name) in given else visit(value, used)
            )
        for name, cell, old in zip(
            function.__code__.co_freevars, cells, function.__closure__ or (), strict=True
        ):
            cell.cell_contents = (
                given[function, name] if (function, name) in given else visit(_contents(old), used)
            )
        return wrapped

    return visit(root, ())


class Interpretable(NamedTuple):
    value: Any  #: with `@njit` functions replaced by their source; without any, the user's own
    inverts_bits: bool  #: whether any function in it, or a helper, uses the operator `~`


def _functions_in(root: Any) -> list[Any]:
    """Those that `rebind` would copy, found in a fraction of its time."""
    functions, seen = [], set()
    pending: list[tuple[Any, tuple[str, ...]]] = [(root, ())]
    while pending:
        value, names = pending.pop()
        if isinstance(value, _LEAVES) or (id(value), names) in seen:
            continue
        items: Iterable[Any] = ()
        if function := source_of(value):
            seen.add((id(value), names))
            functions.append(value)
            names, named = _free_values(function)
            items = *dict(named).values(), *_defaults(function)
        elif isinstance(value, tuple):
            items = value
        elif _is_users_module(value):
            seen.add((id(value), names))
            items = _among(vars(value), names).values()
        elif isinstance(value, MethodType):
            items = [value.__func__]
        elif type(value) is functools.partial:
            items = [value.func]
        pending += zip(items, itertools.repeat(names))
    return functions


def interpretable(root: Any) -> Interpretable:
    """Prepares a function, or a tuple of arguments, to be run without Numba."""
    functions = _functions_in(root)
    sources = [*map(get_python_function, functions)]
    if any(map(operator.is_not, sources, functions, strict=True)):
        root = rebind(root, wrap_interpreted_copy, lambda leaf: leaf)
    return Interpretable(root, any(_has_invert(source.__code__) for source in sources))


def wrap_interpreted_copy(original: Any, copy: FunctionType) -> Any:
    """For `rebind`: return a copy that takes the arguments that the original does."""
    return create_interpreted_ufunc(copy) if is_vectorized(original) else copy
