"""Runs a block again with the C library, if an angle in it was too large for the vector kernels.

To reduce any angle takes a table, whose look-ups would make every sine several times slower.
"""

import re
from collections.abc import Callable

import numpy as np

from ..kernels.trigonometric import LARGEST_ANGLE
from .loop_text import loop_in, with_body

_ANGLE = re.compile(r"^.*call double @fastmc\.(?:sin|cos|tan)\((.*?)\).*$", re.MULTILINE)

# Magnitudes sort as their bits do, and a maximum of integers can be vectorised.
_BOTH_PASSES = """
define i32 {name}({parameters}){attributes} {{
  %most = alloca i64
  store i64 0, ptr %most
  %first = call i32 @first.pass({parameters}, ptr %most)
  %largest = load i64, ptr %most
  %is.near = icmp ule i64 %largest, {limit}
  br i1 %is.near, label %done, label %again
done:
  ret i32 %first
again:
  %second = call i32 @second.pass({parameters})
  ret i32 %second
}}

define internal i32 @first.pass({parameters}, ptr %most.angle) alwaysinline {{
{quick}}}

define internal i32 @second.pass({parameters}) noinline optnone {{
{body}}}

define internal void @note.angle(double %angle, ptr %most) alwaysinline {{
  %bits = bitcast double %angle to i64
  %size = and i64 %bits, u0x7FFFFFFFFFFFFFFF
  %before = load i64, ptr %most
  %is.more = icmp ugt i64 %size, %before
  %after = select i1 %is.more, i64 %size, i64 %before
  store i64 %after, ptr %most
  ret void
}}
"""


def with_loop_changed(code: str, to_kernels: Callable[[str], str]) -> str:
    """In a module's code. A helper that was not inlined keeps the C library."""
    loop, noting = loop_in(code), r"  call void @note.angle(\1, ptr %most.angle)\n\g<0>"
    quick, angles = _ANGLE.subn(noting, to_kernels(loop["body"]))
    if not angles:
        return with_body(code, loop, quick)
    limit = np.float64(LARGEST_ANGLE).view(np.int64)
    both = _BOTH_PASSES.format(**loop.groupdict(), quick=quick, limit=limit)
    return code[: loop.start()] + both + code[loop.end() :]
