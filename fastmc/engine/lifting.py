"""Which globals and closure values reach compiled code at run time, as `args` do.

So a loop over their values compiles once. The choice depends only on the code and on the value,
never on earlier calls, which keeps a seed's bits the same in every process.
"""

import dis
import functools
import itertools
from collections.abc import Hashable
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from .packing import Packed, as_array, copy_array
from .records import Compilable
from .semantics.numba_types import ListArray

#: Known powers up to this are a few products, and loops up to this long are written out.
_LARGEST_POWER, _LONGEST_LOOP = 16, 256

_SHAPING = {"range", "zeros", "ones", "empty", "full", "arange", "linspace", "reshape"}


@functools.lru_cache(maxsize=1024)
def _uses(code: CodeType) -> tuple[frozenset[str], bool]:
    """The names that are exponents, and whether an integer may set a length or an index."""
    steps = list(dis.get_instructions(code))
    exponents = {a.argval for a, b in itertools.pairwise(steps) if b.argrepr in ("**", "**=")}
    has_shapes = not _SHAPING.isdisjoint(code.co_names) or any(
        "SLICE" in b.opname
        or (
            (b.opname == "BINARY_SUBSCR" or b.argrepr == "[]")
            and "CONST" not in a.opname
            and "INT" not in a.opname
        )
        for a, b in itertools.pairwise(steps)
    )
    for nested in code.co_consts:
        if isinstance(nested, CodeType):
            exponents, has_shapes = exponents | _uses(nested)[0], has_shapes or _uses(nested)[1]
    return frozenset(exponents), has_shapes


def _is_lifted(code: CodeType, name: str, value: Any) -> bool:
    """It is, unless to know it makes the code several times faster."""
    if isinstance(value, float) or type(value) in (int, np.int64):
        exponents, has_shapes = _uses(code)
        if (
            name in exponents
            and abs(value) <= _LARGEST_POWER
            and (value % 1 == 0 or abs(value) == 0.5)
        ):
            return False
        may_be_a_length = has_shapes and abs(value) <= _LONGEST_LOOP
        return isinstance(value, float) or (not may_be_a_length and abs(value) < 2**63)
    if type(value) in (np.ndarray, np.memmap, ListArray) and value.ndim:
        return value.dtype.kind == "f" or (value.dtype.kind in "biu" and value.size > _LONGEST_LOOP)
    return isinstance(value, Compilable)


class Lifted:
    """Adds such values to the packed `args`, while a function's cache key is computed."""

    def __init__(self, packed: Packed) -> None:
        self._packed = packed
        #: The first word and the layout of each, by the function that names it and that name.
        self.places: dict[tuple[FunctionType, str], tuple[int, Hashable]] = {}

    def __call__(self, function: FunctionType, name: str, value: Any) -> Hashable | None:
        if not _is_lifted(function.__code__, name, value := as_array(value)):
            return None
        # A posterior goes on calling its function, which later changes must not reach.
        own = copy_array(value)
        self.places[function, name] = self._packed.append(own)
        return self.places[function, name]
