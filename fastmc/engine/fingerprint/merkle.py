"""Hashes an object graph bottom-up, without recursion, and each object once.

The digests of plain data are part of the keys of stored sweeps, so their encoding is fixed.
"""

import functools
import gc
import hashlib
import marshal
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

#: A label, which may be empty, and the values that an object consists of.
type Node = tuple[str, Iterable[Any]]

_SCALAR_TYPES = {type(None), bool, int, float, complex, str}
_CONTAINER_TYPES = {tuple, list, dict}

#: These behave as Python's own numbers do.
_EQUIVALENT_NUMPY_TYPES = {np.bool_, np.int64, np.float64, np.complex128}

#: A longer container of plain data, nested up to this depth, is serialized in one call.
_BULK_LENGTH, _BULK_DEPTH = 256, 4

_MAX_CACHED_LENGTH = 200


def serialize_plain_data(value: Any) -> bytes:
    """Return bytes that depend only on the content of built-in scalars and containers."""
    return marshal.dumps(value, 2)  # later versions record which objects are shared or interned


class GraphHasher:
    """Hashes numbers, text, arrays and built-in containers, and other objects by `expand`."""

    def __init__(self, expand: Callable[[Any], Node], has_identity: Callable[[Any], bool]) -> None:
        """Objects for which `has_identity` holds get distinct digests even if they are equal."""
        self._expand, self._has_identity = expand, has_identity
        #: By id. It holds each object, so that the id is not reused.
        self._digests: dict[int, tuple[str, Any]] = {}
        self._copy_counts: dict[str, int] = {}

    def hash_value(self, root: Any) -> str:
        """Return 32 hexadecimal digits that depend on the content of `root`."""
        if type(root) in _SCALAR_TYPES:
            return _hash_scalar(root)
        digests = self._digests
        stack: list[tuple[Any, Iterator[Any], list[str]]] = []
        parent, children, parts = None, iter([root]), list[str]()
        while True:
            for value in children:
                if type(value) in _SCALAR_TYPES:
                    parts.append(_hash_scalar(value))
                elif id(value) in digests:
                    parts.append(digests[id(value)][0])
                elif digest := _hash_leaf(value):
                    digests[id(value)] = digest, value
                    parts.append(digest)
                else:
                    digests[id(value)] = f"cycle {len(stack)}", value
                    stack.append((parent, children, parts))
                    label, contents = self._expand_node(value)
                    parent, children, parts = value, iter(contents), [label] if label else []
                    break
            else:
                if not stack:
                    return parts[0]
                digest = _hash_parts(parts)
                if type(parent) not in _CONTAINER_TYPES and self._has_identity(parent):
                    digest = self._number_copies(digest)
                digests[id(parent)] = digest, parent
                parent, children, parts = stack.pop()
                parts.append(digest)

    def _expand_node(self, value: Any) -> Node:
        cls = type(value)
        if cls is tuple or cls is list:
            return cls.__name__, [*value]
        if cls is dict or cls is frozendict:
            return cls.__name__, [*value.copy().items()]  # another thread may be changing it
        if cls is set or cls is frozenset:
            return "\0".join(["set", *sorted(map(self.hash_value, [*value]))]), ()
        return self._expand(value)

    def _number_copies(self, digest: str) -> str:
        count = self._copy_counts[digest] = self._copy_counts.get(digest, -1) + 1
        return _hash_text(f"{digest} {count}") if count else digest


def _hash_text(text: str, buffer: Any = None) -> str:
    total = hashlib.sha256(f"{text}\0".encode(errors="surrogatepass"))
    if buffer is not None:
        total.update(buffer)
    return total.hexdigest()[:32]


#: Every call of an estimator hashes the same few short texts again.
_hash_short_text = functools.lru_cache(maxsize=1024)(_hash_text)


def _hash_scalar(value: Any) -> str:
    return _hash_parts([hex(value) if type(value) is int else repr(value)])


def _hash_parts(parts: list[str]) -> str:
    text = "\0".join(parts)
    return _hash_short_text(text) if len(text) <= _MAX_CACHED_LENGTH else _hash_text(text)


def _hash_leaf(value: Any) -> str | None:
    """Return the digest of a value that needs no traversal, or None."""
    cls = type(value)
    if cls in _CONTAINER_TYPES:
        is_bulk = len(value) > _BULK_LENGTH and _is_plain_data(value)
        return _hash_text("bulk", serialize_plain_data(value)) if is_bulk else None
    if cls in _EQUIVALENT_NUMPY_TYPES:
        return _hash_scalar(value.item())
    if cls is bytes or cls is bytearray:
        return _hash_text("bytes", value)
    if (cls is np.ndarray or cls is np.memmap) and not value.dtype.hasobject:
        return _hash_text(f"{value.dtype} {value.shape}", np.ravel(value).view(np.uint8).data)
    return None


def _is_plain_data(container: Any) -> bool:
    containers = [container]
    for _ in range(_BULK_DEPTH):
        items = gc.get_referents(*containers)
        item_types = set(map(type, items))
        if item_types <= _SCALAR_TYPES:
            return True
        if not item_types <= _SCALAR_TYPES | _CONTAINER_TYPES:
            return False
        containers = [
            *{id(item): item for item in items if type(item) in _CONTAINER_TYPES}.values()
        ]
    return False
