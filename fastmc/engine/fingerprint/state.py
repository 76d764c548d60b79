"""Extracts the state that defines a class or an object, without what only its use changes."""

import _thread
import copyreg
import dataclasses
import functools
import gc
import io
import logging
import os
import random
import sys
import types
import weakref
from collections.abc import MappingView
from typing import Any

import numpy as np

from ..references import get_bound_values
from .origins import FASTMC, find_library_of_module

#: These hold no input of a calculation.
_STATELESS_TYPES = _thread.LockType, _thread.RLock, logging.Logger

GLOBAL_GENERATORS = np.random.random.__self__, random.gauss.__self__  # type: ignore[attr-defined]

#: They belong to the process, as files do. SciPy's distributions hold NumPy's global generator.
_PROCESS_STATE = *GLOBAL_GENERATORS, os.environ

_SCIPY_CACHE_SUFFIXES = "_cache", "_moment_methods"
_DESCRIPTOR_TYPES = types.FunctionType, classmethod, staticmethod, property
_COSMETIC_ATTRIBUTES = {
    "__annotate__",
    "__annotate_func__",
    "__annotations__",
    "__doc__",
    "__firstlineno__",
    "__module__",
    "_abc_impl",
}


def get_class_members(cls: type) -> dict[str, Any]:
    """Return the attributes of a user's class, without those that Python adds to describe it."""
    return {
        name: member
        for name, member in sorted(vars(cls).items())
        if name not in _COSMETIC_ATTRIBUTES
        and not isinstance(member, types.MemberDescriptorType)
        and (
            not name.startswith("__")
            or isinstance(member, (*_DESCRIPTOR_TYPES, int, float, str))
            or callable(member)
            or name == "__dataclass_fields__"
        )
    }


def get_closure_state(function: types.FunctionType) -> Any:
    """Return what a library's nested function holds, such as the function that it wraps."""
    if function.__code__.co_qualname.startswith("singledispatch."):
        return function.registry  # type: ignore[attr-defined]  # its closure also holds a cache
    return get_bound_values(function), get_attributes(function, vars(function))


def get_attributes(owner: Any, attributes: dict[Any, Any]) -> dict[Any, Any]:
    """Return `attributes` without documentation, and without the caches of fastmc and SciPy."""
    cls = type(owner)
    is_scipy = cls.__module__.startswith("scipy.")
    return {
        name: value
        for name, value in attributes.items()
        if name not in _COSMETIC_ATTRIBUTES
        and not (is_scipy and str(name).endswith(_SCIPY_CACHE_SUFFIXES))
        and not _is_fastmc_cache(getattr(cls, str(name), None))
    }


def _is_fastmc_cache(member: Any) -> bool:
    return (
        isinstance(member, functools.cached_property)
        and find_library_of_module(member.func.__module__) == FASTMC
    )


def get_object_state(value: Any) -> Any:
    """Return what defines `value` besides its type, by default through the pickle protocol.

    Raises
    ------
    Exception
        Whatever the object's `__reduce_ex__` raises, if it cannot be pickled.
    """
    if isinstance(value, _STATELESS_TYPES) or any(value is each for each in _PROCESS_STATE):
        return None
    match value:
        case types.MethodType():
            return value.__self__, value.__func__
        case classmethod() | staticmethod():
            return value.__func__
        case property():
            return value.fget, value.fset, value.fdel
        case functools.cached_property():
            return value.func
        case dataclasses.Field():
            return value.default, value.default_factory, value.init, value.kw_only, value.metadata
        case types.MappingProxyType() | weakref.WeakKeyDictionary() | weakref.WeakValueDictionary():
            return dict(value)
        case MappingView():
            return list(value)  # type: ignore[call-overload]
        case weakref.ref():
            return value()
        case np.ufunc() if value.__name__.endswith("(vectorized)"):  # from `np.frompyfunc`
            return [each for each in gc.get_referents(value) if callable(each)]
        case io.IOBase() if value is sys.stdout or value is sys.stderr or not _is_readable(value):
            return None
    pandas = sys.modules.get("pandas")
    if pandas and type(value) in (pandas.DataFrame, pandas.Series):
        return _get_frame_state(pandas.DataFrame(value)), value.attrs
    return _get_pickled_state(value)


def _is_readable(file: Any) -> bool:
    return not file.closed and file.readable()


def _get_frame_state(frame: Any) -> tuple[Any, ...]:
    """Column by column, since pandas regroups the columns in memory as it pleases."""
    columns = [
        column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        for _, column in frame.items()
    ]
    return frame.index, frame.columns, columns


def _get_pickled_state(value: Any) -> Any:
    cls = type(value)
    reduced = (
        copyreg.dispatch_table[cls](value)
        if cls in copyreg.dispatch_table
        else value.__reduce_ex__(4)
    )
    if isinstance(reduced, str):  # a global's name, as for a ufunc or the wrapper of `lru_cache`
        return getattr(value, "__wrapped__", reduced)
    parts = [*reduced[:3], *(items and list(items) for items in reduced[3:5])]
    if find_library_of_module(cls.__module__) is None:
        parts.append(object.__getstate__(value))  # the user's `__getstate__` may leave data out
    return [_remove_caches(value, part) if index > 1 else part for index, part in enumerate(parts)]


def _remove_caches(owner: Any, state: Any) -> Any:
    if type(state) is tuple:
        return tuple(get_attributes(owner, each) if type(each) is dict else each for each in state)
    return get_attributes(owner, state) if type(state) is dict else state
