"""Pickles a job so that a worker sees the user's modules as they are now, or raises an error."""

import contextlib
import importlib
import pickle
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

from . import notices
from .fingerprint import Fingerprint, Fingerprinter
from .fingerprint.comparison import OPAQUE_MARKER, VERSION_PREFIX
from .fingerprint.origins import find_library_of_module
from .pickling import serialize

_PICKLING_ERRORS = TypeError, pickle.PicklingError


def serialize_job(job: Any, functions: Sequence[Any], data: Any) -> bytes:
    """Pickle `job`, which calls the user's `functions` on `data`.

    Every global of the user's that these reach is sent by value. That is impossible if one cannot
    be pickled, or if a function imports a module as it runs. Then only the functions' own modules
    are sent, and the worker checks that its copies of the others equal the caller's.
    """
    fingerprinter = Fingerprinter()
    fingerprinter.add("the job", (functions, data))
    modules: dict[str, dict[str, Any]] = {}
    for namespace, name, value in fingerprinter.variables.values():
        if getattr(sys.modules.get(namespace.get("__name__", "")), "__dict__", None) is namespace:
            modules.setdefault(namespace["__name__"], {})[name] = value
    own_names = {getattr(getattr(f, "func", f), "__module__", None) for f in functions}
    own_modules = {
        name: modules.get(name, {})
        for name in own_names | {"__main__"}
        if name in sys.modules and not find_library_of_module(name)
    }
    is_opaque = any(OPAQUE_MARKER in each for each in fingerprinter.get_fingerprint().values())
    if not (fingerprinter.has_local_imports or is_opaque):
        with contextlib.suppress(*_PICKLING_ERRORS):
            return serialize((None, job), own_modules | modules)
    imported_globals = [
        (module, name)
        for module in modules.keys() - own_modules.keys()
        for name, value in modules[module].items()
        if not isinstance(value, ModuleType)
    ]
    check = _GlobalsCheck(imported_globals, _fingerprint_globals(imported_globals))
    try:
        return serialize((check, job), own_modules)
    except _PICKLING_ERRORS as error:
        raise TypeError(
            f"the function and its args cannot be sent to the executor: {error}"
        ) from error


def deserialize_job(content: bytes) -> Any:
    """Return the job that `serialize_job` pickled."""
    return pickle.loads(content)[1]


class _GlobalsCheck(NamedTuple):
    """Runs when it is unpickled, and so before the job is rebuilt."""

    names: list[tuple[str, str]]
    expected: Fingerprint

    def __reduce__(self) -> tuple[Any, ...]:
        return _check_globals, (self.names, self.expected)


def _fingerprint_globals(names: list[tuple[str, str]]) -> Fingerprint:
    fingerprinter = Fingerprinter(qualify_all=True)
    for module, name in names:
        fingerprinter.add(f"{module}.{name}", getattr(importlib.import_module(module), name, None))
    return fingerprinter.get_fingerprint()


def _check_globals(names: list[tuple[str, str]], expected: Fingerprint) -> None:
    actual = _fingerprint_globals(names)
    differing = [
        name
        for name, digest in expected.items()
        if actual.get(name) != digest and not name.startswith(VERSION_PREFIX)
    ]
    if differing:
        names_text = notices.listed(differing, len(differing))
        raise ValueError(
            f"a worker's modules differ from the caller's in {names_text}. "
            "Modules are not sent to workers if a function imports one as it runs, or reaches a "
            "value that cannot be pickled; move such imports to the top of the module, or pass "
            "the value in args"
        )
