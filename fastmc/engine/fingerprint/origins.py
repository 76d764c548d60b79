"""Classifies modules as the user's code or as libraries, and finds libraries' versions."""

import functools
import importlib.machinery
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any
lazy from importlib import metadata

PYTHON, FASTMC = "Python", "fastmc"

_INSTALLATION_DIRECTORIES = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = Path(os.__file__).parent.resolve()
_EXTENSION_SUFFIXES = tuple(importlib.machinery.EXTENSION_SUFFIXES)
_IMMUTABLE_TYPE_FLAG = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
_MINOR_VERSION = re.compile(r"\d+(\.\d+)?")


def find_library(namespace: Mapping[str, Any]) -> str | None:
    """Return the library that a module's globals belong to, or None if they are the user's.

    The module's location decides, not its name: an editable install is the user's code, and so is
    a local `statistics.py`.
    """
    path = namespace.get("__file__") or next(iter(namespace.get("__path__", ())), None)
    return _classify_module(str(namespace.get("__name__")), path)


def find_library_of_module(module_name: str | None) -> str | None:
    """Like `find_library`, for the `__module__` of a class or a function."""
    # An extension type may name a submodule that does not exist.
    package = str(module_name).partition(".")[0]
    return find_library(_get_namespace(module_name) or _get_namespace(package))


def _get_namespace(module_name: Any) -> Mapping[str, Any]:
    return getattr(sys.modules.get(module_name), "__dict__", {})


@functools.lru_cache(maxsize=4096)
def _classify_module(module_name: str, path: str | None) -> str | None:
    package = module_name.partition(".")[0]
    if package == FASTMC:
        return FASTMC
    if package == "__main__":
        return None
    if path is None:
        return PYTHON if package in sys.stdlib_module_names else None
    directory = Path(path).parent.resolve()
    if not _INSTALLATION_DIRECTORIES.isdisjoint(directory.parts):
        return package
    is_standard = package in sys.stdlib_module_names and (
        directory.is_relative_to(_STANDARD_LIBRARY) or path.endswith(_EXTENSION_SUFFIXES)
    )
    return PYTHON if is_standard else None


def find_library_name(value: Any) -> tuple[str, str] | None:
    """Return the library that defines a function or class, and the name that identifies it there.

    That is None for what a library creates at run time, such as a decorator's wrapper. The name
    leaves out fastmc's modules, so that moving them changes no fingerprint.
    """
    if not callable(value):
        return None
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    # SciPy's ufuncs do not know their module.
    module_name = getattr(value, "__module__", None) or "scipy.special"
    if not isinstance(name, str) or not (library := find_library_of_module(module_name)):
        return None
    found = functools.reduce(get_attribute_or_none, name.split("."), sys.modules.get(module_name))
    is_immutable_type = isinstance(value, type) and value.__flags__ & _IMMUTABLE_TYPE_FLAG
    if found is not value and not is_immutable_type:
        return None
    return library, name if library == FASTMC else f"{module_name}.{name}"


def get_attribute_or_none(owner: Any, name: str) -> Any:
    return getattr(owner, name, None)


def is_user_extension(module_name: Any) -> bool:
    """Return whether a module is machine code outside the libraries, which cannot be inspected."""
    namespace = _get_namespace(module_name)
    return str(namespace.get("__file__")).endswith(_EXTENSION_SUFFIXES) and not find_library(
        namespace
    )


def get_minor_version(library: str) -> str | None:
    """Return a version such as "2.5" for an imported library, or None if it states none."""
    version = sys.version if library == PYTHON else _get_namespace(library).get("__version__")
    return _parse_minor_version(library, str(version))


@functools.cache
def _parse_minor_version(library: str, version: str) -> str | None:
    if match := _MINOR_VERSION.match(version):
        return match[0]
    try:
        versions = [metadata.version(library)]
    except metadata.PackageNotFoundError:  # the slower lookup reads every installed distribution
        versions = [*map(metadata.version, metadata.packages_distributions().get(library, ()))]
    return ", ".join(sorted({m[0] for m in map(_MINOR_VERSION.match, versions) if m})) or None
