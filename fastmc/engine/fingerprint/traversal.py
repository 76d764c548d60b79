"""Walks everything that a function can reach, through all of the user's modules.

Each global of those modules is an entry of its own, to which code refers by name. So a change can
be named, and neither recursion nor a long chain of modules deepens the walk.
"""

import collections
import functools
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from ...kernels import numba_internals
from ..references import get_bound_values, resolve_lazy_import
from . import origins, state
from .bytecode import Import, summarize_code
from .comparison import OPAQUE_MARKER, VERSION_PREFIX, Fingerprint
from .merkle import GraphHasher, Node

type Namespace = dict[str, Any]

#: With these built-ins, code can read any global of its module.
_REFLECTIVE_BUILTINS = {"globals", "eval", "exec"}

_UNDEFINED = "<undefined>"


class GlobalVariable(NamedTuple):
    """A global of one of the user's modules."""

    namespace: Namespace
    name: str
    value: Any


class _Definition(NamedTuple):
    """A function or class that is to be expanded, where it would otherwise stand by its name."""

    value: Any


class Fingerprinter:
    """Accumulates the fingerprint of some values.

    Attributes
    ----------
    variables
        The globals of the user's modules that were reached, by the names of their entries.
    has_local_imports
        Whether a function that was reached imports one of the user's modules when it runs.
    """

    def __init__(
        self, *, qualify_all: bool = False, visit: Callable[[Any], None] | None = None
    ) -> None:
        """Unless `qualify_all` is set, names in the first module that is reached get no prefix.

        So a model has one fingerprint as a script, as an imported module and on the command line.
        `visit` is called on each object that is reached, also as an attribute of a library.
        """
        self.variables: dict[str, GlobalVariable] = {}
        self.has_local_imports, self._visit = False, visit
        self.hash_value = GraphHasher(self._expand, _has_identity).hash_value
        self._entries: Fingerprint = {}
        self._libraries = {origins.PYTHON, origins.FASTMC, "numpy"}
        self._pending: collections.deque[str] = collections.deque()
        self._prefixes: dict[int, tuple[str, Namespace]] = {0: ("", {})} if qualify_all else {}
        self._opaque_cause = ""

    def add(self, name: str, value: Any) -> None:
        """Add an entry. A function gets one more for each closure variable and default value."""
        if type(value) is FunctionType and not origins.find_library(value.__globals__):
            code, bound_values, attributes = self._describe_function(value)
            self._add_entry(name, (code, *bound_values, attributes))
            for variable, bound_value in bound_values.items():
                self._add_entry(f"{variable} in {name}", bound_value)
        else:
            self._add_entry(name, value)
        self._add_pending()

    def add_references(self, name: str, values: Sequence[Any]) -> None:
        """Add the globals and libraries that `values` refer to, but no digest of `values`."""
        self._add_entry(name, values)
        self._entries[name] = "".join(self._entries[name].partition(OPAQUE_MARKER)[1:])
        self._add_pending()

    def get_fingerprint(self) -> Fingerprint:
        """Return the entries so far, and the version of each library that they reach."""
        return self._entries | {
            VERSION_PREFIX + library: origins.get_minor_version(library)
            or f"{OPAQUE_MARKER}a package that states none"
            for library in sorted(self._libraries)
        }

    def _add_entry(self, name: str, value: Any) -> None:
        self._entries[name] = self.hash_value(value)
        if self._opaque_cause:
            self._entries[name] += OPAQUE_MARKER + self._opaque_cause
        self._opaque_cause = ""

    def _add_pending(self) -> None:
        while self._pending:
            if (entry_name := self._pending.popleft()) not in self._entries:
                namespace, name, value = self.variables[entry_name]
                is_definition = _find_home(value) is namespace and value.__qualname__ == name
                self._add_entry(entry_name, _Definition(value) if is_definition else value)

    def _mark_opaque(self, cause: str) -> str:
        self._opaque_cause = self._opaque_cause or cause
        return "opaque"

    # Objects

    def _expand(self, value: Any) -> Node:
        try:
            return self._expand_object(value)
        except Exception:  # an object's own `__reduce__` or `__getattr__` may raise anything
            return self._mark_opaque(f"an object of type {type(value).__qualname__}"), ()

    def _expand_object(self, value: Any) -> Node:
        if self._visit:
            self._visit(value)
        cls = type(value)
        if hasattr(cls, "get_fingerprint_state") and origins.find_library_of_module(cls.__module__):
            return "", [value.get_fingerprint_state()]
        if cls is _Definition:
            return self._expand_definition(value.value)
        if isinstance(value, ModuleType):
            return "module", self._describe_module(value)
        if _is_dynamic_import(value):
            return self._mark_opaque("modules by computed names"), ()
        if namespace := _find_home(value):
            return "global", [self._refer(namespace, value.__qualname__, value)]
        if library_name := origins.find_library_name(value):
            self._libraries.add(library_name[0])
            return "library", library_name
        if origins.is_user_extension(getattr(value, "__module__", None)):
            return self._mark_opaque(f"the compiled extension {value.__module__}"), ()
        return self._expand_definition(value)

    def _expand_definition(self, value: Any) -> Node:
        if numba_state := numba_internals.get_definition_state(value):
            self._libraries.add("numba")
            return "numba", numba_state
        if isinstance(value, type):
            if library := origins.find_library_of_module(value.__module__):
                self._libraries.add(library)
            members = state.get_class_members(value)
            return "class", [value.__name__, type(value), value.__bases__, members]
        if type(value) is not FunctionType:
            return "object", [type(value), state.get_object_state(value)]
        if not (library := origins.find_library(value.__globals__)):
            return "function", self._describe_function(value)
        self._libraries.add(library)
        return "closure", [value.__code__.co_qualname, state.get_closure_state(value)]

    # Code, and the names that it reads

    def _describe_function(self, function: FunctionType) -> tuple[str, dict[str, Any], Any]:
        """Return its code with what each name refers to, its bound values and its attributes."""
        summary, namespace = summarize_code(function.__code__), function.__globals__
        if not self._prefixes:
            self._get_prefix(namespace)
        references = [self._follow_global(namespace, path) for path in summary.global_paths]
        references += [self._follow_import(namespace, each) for each in summary.imports]
        attributes = vars(function) and state.get_attributes(function, vars(function))
        return f"{summary.digest} {references}", get_bound_values(function), attributes or None

    def _describe_module(self, module: ModuleType) -> list[str]:
        """A module that is used as a value counts whole, since any of its globals may be read."""
        if library := origins.find_library(vars(module)):
            self._libraries.add(library)
            return [library if library == origins.FASTMC else module.__name__]
        if origins.is_user_extension(module.__name__):
            return [self._mark_opaque(f"the compiled extension {module.__name__}")]
        return self._refer_to_all(vars(module))

    def _follow_global(self, namespace: Namespace, path: tuple[str, ...]) -> Any:
        if (name := path[0]) in namespace:
            return self._follow_path(namespace, name, namespace[name], path[1:])
        if name == "__import__":
            return self._mark_opaque("modules by computed names")
        return self._refer_to_all(namespace) if name in _REFLECTIVE_BUILTINS else _UNDEFINED

    def _follow_import(self, namespace: Namespace, statement: Import) -> Any:
        try:
            module = __import__(
                statement.module, namespace, None, statement.fromlist, statement.level
            )
        except Exception:  # the function may never run this statement, or may catch the error
            return _UNDEFINED
        self.has_local_imports |= not origins.find_library(vars(module))
        return self._follow_attributes(module, statement.attributes)

    def _follow_path(
        self, namespace: Namespace, name: str, value: Any, attributes: tuple[str, ...]
    ) -> Any:
        value = resolve_lazy_import(value, _UNDEFINED)
        if not isinstance(value, ModuleType):
            return self._refer(namespace, name, value)
        self.variables[self._get_prefix(namespace) + name] = GlobalVariable(namespace, name, value)
        return self._follow_attributes(value, attributes)

    def _follow_attributes(self, module: ModuleType, attributes: tuple[str, ...]) -> Any:
        is_library = origins.find_library(vars(module))
        if not attributes or (not is_library and attributes[0] == "__dict__"):
            return self.hash_value(module)
        if is_library:
            if self._visit:
                self._visit(functools.reduce(origins.get_attribute_or_none, attributes, module))
            if _is_dynamic_import(vars(module).get(attributes[0])):
                return self._mark_opaque("modules by computed names")
            return self._describe_module(module)
        try:
            value = getattr(module, attributes[0])
        except Exception:  # as for an import
            return _UNDEFINED
        return self._follow_path(vars(module), attributes[0], value, attributes[1:])

    def _refer(self, namespace: Namespace, name: str, value: Any) -> str:
        """Queue a global for an entry of its own, and return that entry's name."""
        entry_name = self._get_prefix(namespace) + name
        self.variables[entry_name] = GlobalVariable(namespace, name, value)
        self._pending.append(entry_name)
        return entry_name

    def _refer_to_all(self, namespace: Namespace) -> list[str]:
        return [
            self._refer(namespace, name, resolve_lazy_import(namespace[name], _UNDEFINED))
            for name in sorted(namespace)
            if not name.startswith("__") or name == "__getattr__"
        ]

    def _get_prefix(self, namespace: Namespace) -> str:
        if id(namespace) not in self._prefixes:
            prefix = f"{namespace.get('__name__')}." if self._prefixes else ""
            if any(prefix == other for other, _ in self._prefixes.values()):  # as after `exec`
                prefix = f"{prefix[:-1]}#{len(self._prefixes)}."
            self._prefixes[id(namespace)] = prefix, namespace
        return self._prefixes[id(namespace)][0]


def compute_fingerprint(values: Mapping[str, Any]) -> Fingerprint:
    """Return the fingerprint of `values`, whose keys are phrases such as "the function"."""
    fingerprinter = Fingerprinter()
    for name, value in values.items():
        fingerprinter.add(name, value)
    return fingerprinter.get_fingerprint()


def _find_home(value: Any) -> Namespace | None:
    """Return the user's module in which a function or class is defined under its own name."""
    if type(value) is FunctionType:
        namespace = value.__globals__
    elif isinstance(value, type) and not origins.is_user_extension(value.__module__):
        namespace = getattr(sys.modules.get(value.__module__), "__dict__", {})
    else:
        return None
    is_home = namespace.get(value.__qualname__) is value and not origins.find_library(namespace)
    return namespace if is_home else None


def _has_identity(value: Any) -> bool:
    """Return whether code may tell `value` from an equal object, as it does a sentinel."""
    cls = type(value)
    return cls.__eq__ is object.__eq__ and (
        cls is object or not origins.find_library_of_module(cls.__module__)
    )


def _is_dynamic_import(value: Any) -> bool:
    return value is importlib.import_module or value is sys.modules
