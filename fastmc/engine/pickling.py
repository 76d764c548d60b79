"""Pickles functions, classes and modules by value, with the globals that they have now."""

import contextlib
import functools
import io
import secrets
import sys
import threading
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Mapping
from types import FunctionType, LazyImportType, ModuleType
from typing import Any, NamedTuple, TypeAliasType

import cloudpickle

from ..kernels import numba_internals
from .references import resolve_lazy_import

#: By a module's name, those of its globals that are sent.
type ModuleContents = Mapping[str, Mapping[str, Any]]

_CACHED_FUNCTION_TYPE = type(functools.cache(abs))
_MODULE_METADATA = "__package__", "__path__", "__file__"
_registry_lock = threading.RLock()  # cloudpickle's registry of modules is global


def serialize(value: Any, modules: ModuleContents = frozendict()) -> bytes:
    """Pickle `value`. The receiver gets copies of `modules`, and imports all other modules."""
    with _registry_lock, contextlib.ExitStack() as registrations, io.BytesIO() as file:
        for name in modules.keys() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            registrations.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        _Pickler(file, modules).dump(value)
        return file.getvalue()


class _ModuleGlobals(NamedTuple):
    """Unpickles as the module's `__dict__`, so that its functions see assignments to it."""

    module: ModuleType

    def __reduce__(self) -> tuple[Any, ...]:
        return vars, (self.module,)


class _Pickler(cloudpickle.Pickler):
    """cloudpickle alone evaluates annotations, rejects lazy imports and sends modules whole."""

    def __init__(self, file: io.BytesIO, modules: ModuleContents) -> None:
        super().__init__(file)
        self._modules, self._token = modules, secrets.token_hex(8)
        for module in map(sys.modules.__getitem__, modules):
            self.globals_ref[id(vars(module))] = _ModuleGlobals(module)

    def reducer_override(self, value: Any) -> Any:
        cls = type(value)
        if cls is LazyImportType:
            return _return_argument, (resolve_lazy_import(value, None),)
        if cls is ForwardRef:
            return ForwardRef, (value.__forward_arg__,)
        if cls is TypeAliasType:
            return ForwardRef, (value.__name__,)
        if isinstance(value, ModuleType) and value.__name__ in self._modules:
            metadata = {name: vars(value)[name] for name in _MODULE_METADATA if name in vars(value)}
            return ModuleType, (value.__name__,), metadata | dict(self._modules[value.__name__])
        if cls is FunctionType and self._is_sent_by_value(value):
            return super().reducer_override(_copy_with_string_annotations(value))
        # These would find the function that they wrap by its name, with the receiver's globals.
        if cls is _CACHED_FUNCTION_TYPE and self._is_sent_by_value(value):
            return _rebuild_cached_function, (value.__wrapped__, value.cache_parameters())
        if numba_internals.is_picklable_function(value) and self._is_in_sent_module(value):
            return numba_internals.reduce_function(value, f"{self._token}-{id(value)}")
        return super().reducer_override(value)

    def _is_in_sent_module(self, function: Any) -> bool:
        return function.__module__ in self._modules or function.__module__ == "__main__"

    def _is_sent_by_value(self, function: Any) -> bool:
        found: Any = sys.modules.get(function.__module__)
        for name in function.__qualname__.split("."):
            found = getattr(found, name, None)
        return found is not function or self._is_in_sent_module(function)


def _copy_with_string_annotations(function: FunctionType) -> FunctionType:
    copy = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
        function.__kwdefaults__,
    )
    vars(copy).update(vars(function))
    copy.__module__, copy.__qualname__ = function.__module__, function.__qualname__
    copy.__annotations__ = get_annotations(function, format=Format.STRING)
    return copy


def _return_argument(value: Any) -> Any:
    return value


def _rebuild_cached_function(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
