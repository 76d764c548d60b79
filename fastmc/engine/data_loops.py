"""Lets LLVM vectorise a function's own loops over data, such as those of a log-likelihood.

Such a loop keeps the draws from going side by side, so the vectors must run along the data instead.
"""

import re

_NAME = r'%(?:[-\w.$]+|"[^"]+")'

# In an array expression, Numba moves an operand's index only if its length is above 1.
_BROADCAST = re.compile(
    rf"^  ({_NAME}) = select i1 ({_NAME}), i64 ({_NAME}), i64 ({_NAME})$", re.MULTILINE
)
_ADDITION = re.compile(rf"^  ({_NAME}) = (fadd|fsub) double ({_NAME}), ({_NAME})$", re.MULTILINE)
_FUNCTION = re.compile(r"^define .*?^}", re.MULTILINE | re.DOTALL)
_DEFINITION = re.compile(rf"^  ({_NAME}) = (.*)$", re.MULTILINE)


def loosened(code: str) -> str:
    return _FUNCTION.sub(lambda function: _in_function(function[0]), code)


def _in_function(body: str) -> str:
    defined = dict(_DEFINITION.findall(body))

    def feeds(value: str, carried: str) -> bool:
        definition = defined.get(carried, "")
        return definition.startswith("phi ") and f"[ {value}, " in definition

    def without_memory(match: re.Match[str]) -> str:
        """An index that never moves is 0, and need not be carried from round to round."""
        index, test, *arms = match.groups()
        length = re.fullmatch(rf"icmp (ugt|eq) i64 {_NAME}, 1", defined.get(test, ""))
        counter, carried = arms[::-1] if length and length[1] == "eq" else arms
        if (
            length
            and counter.startswith("%loop.index")
            and feeds(index, carried)
            and "[ 0, " in defined[carried]
        ):
            first, second = ("0" if arm == carried else arm for arm in arms)
            return f"  {index} = select i1 {test}, i64 {first}, i64 {second}"
        return match[0]

    def in_any_order(match: re.Match[str]) -> str:
        """Only a running total that nothing else reads, so compensated sums stay as written."""
        total, operation, left, right = match.groups()
        for carried in (left, right)[: 1 + (operation == "fadd")]:
            if (
                feeds(total, carried)
                and len(re.findall(rf"{re.escape(carried)}(?![-\w.$])", body)) == 2
            ):
                return f"  {total} = {operation} reassoc double {left}, {right}"
        return match[0]

    return _ADDITION.sub(in_any_order, _BROADCAST.sub(without_memory, body))
