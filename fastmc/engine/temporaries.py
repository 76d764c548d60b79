"""Moves the arrays that an expression like `np.sum(x**2)` allocates from the heap to the stack.

There LLVM turns their entries into registers, and the loop over draws can be vectorised. One
place on the stack can serve an allocation that happens at most once for a draw, because nothing
that the user's function allocates outlives the draw.
"""

import graphlib
import re

from ..kernels.numba_internals import ALLOCATION, DATA_OFFSET, REFERENCE_COUNT, RUNTIME_CALL
from .loop_text import loop_in, with_body

_MOST_BYTES = 2**15

_LABEL = re.compile(r'^("[^"]+"|[-\w.$]+):.*$', re.MULTILINE)
_TARGET = re.compile(r'label %("[^"]+"|[-\w.$]+)')


def to_stack(code: str) -> str:
    """Rewrites a module's code if all of the loop's allocations qualify, and else returns it."""
    loop = loop_in(code)
    entry, _, rest = loop["body"].partition("\n")
    body = REFERENCE_COUNT.sub("", rest)
    sizes = [int(size) for size in ALLOCATION.findall(body)]
    all_constant = len(sizes) == len(RUNTIME_CALL.findall(body))
    if not (sizes and all_constant and sum(sizes) <= _MOST_BYTES) or _has_inner_loop(body):
        return code

    places = "".join(
        f"  %stack.data.{i} = alloca [{size} x i8], align 64\n"
        f"  %stack.record.{i} = alloca [{DATA_OFFSET + 8} x i8], align 8\n"
        f"  %stack.field.{i} = getelementptr i8, ptr %stack.record.{i}, i64 {DATA_OFFSET}\n"
        f"  store ptr %stack.data.{i}, ptr %stack.field.{i}\n"
        for i, size in enumerate(sizes)
    )
    records = (f"getelementptr i8, ptr %stack.record.{i}, i64 0" for i in range(len(sizes)))
    body = ALLOCATION.sub(lambda call: next(records), body)
    body = body.replace(" tail call ", " call ")  # a tail call promises to leave the stack alone
    return with_body(code, loop, f"{entry}\n{places}{body}")


def _has_inner_loop(body: str) -> bool:
    """Whether any cycle of basic blocks avoids those that address a draw's values."""
    _, *parts = _LABEL.split(body)
    blocks = zip(parts[::2], parts[1::2], strict=True)
    graph = {label: _TARGET.findall(block) for label, block in blocks if "%arg.values" not in block}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError:
        return True
    return False
