"""Finds the loop over a block in a module's LLVM code."""

import re

# It is the only function whose parameters are named, and `values` is where it writes.
_LOOP = re.compile(
    r"^define [^@\n]*(?P<name>@\S+?)\((?P<parameters>.*%arg\.values.*)\)(?P<attributes>[^()\n]*) \{"
    r"\n(?P<body>(?s:.*?))^\}",
    re.MULTILINE,
)


def loop_in(code: str) -> re.Match[str]:
    if (loop := _LOOP.search(code)) is None:
        raise RuntimeError("this version of Numba lays out its code in an unknown way")
    return loop


def with_body(code: str, loop: re.Match[str], body: str) -> str:
    return code[: loop.start("body")] + body + code[loop.end("body") :]
