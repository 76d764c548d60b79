"""Reduces a code object to what determines its behaviour, and lists the names that it reads.

Line breaks change CPython's bytecode: they add `NOP`s, prevent superinstructions, and decide which
jumps are threaded and which blocks are duplicated. So the digest is of the control-flow graph, in
which unconditional jumps are contracted and equal successors are merged by hash-consing.
"""

import dis
import functools
import hashlib
import inspect
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

from .merkle import serialize_plain_data

#: An operation's name, and its argument: a name, a constant or an integer.
type Operation = tuple[str, Any]

_SEMANTIC_FLAGS = (
    inspect.CO_VARARGS
    | inspect.CO_VARKEYWORDS
    | inspect.CO_GENERATOR
    | inspect.CO_COROUTINE
    | inspect.CO_ASYNC_GENERATOR
)
_NO_EFFECT = {"NOP", "NOT_TAKEN", "EXTENDED_ARG", "RESUME"}
_UNCONDITIONAL_JUMPS = {"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"}
_EXITS = {"RETURN_VALUE", "RAISE_VARARGS", "RERAISE"}
_STACK_MOVES = {"SWAP", "STORE_FAST", "POP_TOP"}
_CANNOT_RAISE = {
    "LOAD_CONST",
    "LOAD_COMMON_CONSTANT",
    "LOAD_SMALL_INT",
    "RETURN_VALUE",
}
_JUMPS, _LOCALS = frozenset(dis.hasjump), frozenset(dis.haslocal + dis.hasfree)
_WITH_ARGUMENT = frozenset(dis.hasarg)
_NAMES, _CONSTANTS = frozenset(dis.hasname), frozenset(dis.hasconst)

#: The low bits of these operations' arguments are flags, above which is the index of a name.
_FLAG_BITS = {"LOAD_GLOBAL": 1, "LOAD_ATTR": 1, "LOAD_SUPER_ATTR": 2, "IMPORT_NAME": 2}
_GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_COSMETIC_STORES = {("STORE_NAME", "__doc__"), ("STORE_NAME", "__firstlineno__")}

#: For each opcode, the plain operations that it stands for: two for a superinstruction.
_OPERATION_NAMES = [
    plain.replace("_FAST_", "_FAST ").split() if plain.count("_FAST") == 2 else [plain]
    for plain in (
        name.replace("_BORROW", "").replace("_FAST_CHECK", "_FAST") for name in dis.opname
    )
]
_SUPERINSTRUCTIONS = {opcode for opcode, names in enumerate(_OPERATION_NAMES) if len(names) == 2}


class Import(NamedTuple):
    """An `import` statement inside a function."""

    module: str
    level: int
    fromlist: tuple[str, ...]
    #: The attributes that are read in turn from what `__import__` returns.
    attributes: tuple[str, ...]


class CodeSummary(NamedTuple):
    """The digest of a code object and the names that it reads, nested code included."""

    digest: str
    #: Each global with the attributes that are read from it in turn: `("config", "RATE")`.
    global_paths: tuple[tuple[str, ...], ...]
    imports: tuple[Import, ...]


class _Listing(NamedTuple):
    """Decoded bytecode. The keys and values of both dicts are indices of operations."""

    operations: list[Operation]
    jump_targets: dict[int, int]
    handlers: dict[int, int]  #: of exceptions


@functools.lru_cache(maxsize=8192)
def summarize_code(code: CodeType) -> CodeSummary:
    """Return a summary that is independent of line numbers, formatting and docstrings."""
    listing = _decode(code)
    parameters = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], code.co_freevars
    definition = parameters, names, code.co_flags & _SEMANTIC_FLAGS, _serialize_graph(listing)
    paths = [*_find_paths(listing.operations, _GLOBAL_LOADS)]
    has_imports = dis.opmap["IMPORT_NAME"] in code.co_code[::2]
    imports = [*_find_imports(listing.operations)] if has_imports else []
    for nested in code.co_consts:
        if isinstance(nested, CodeType) and nested.co_name != "__annotate__":
            paths += summarize_code(nested).global_paths
            imports += summarize_code(nested).imports
    digest = hashlib.sha256(serialize_plain_data(definition)).hexdigest()
    return CodeSummary(digest, tuple(sorted(set(paths))), tuple(sorted(set(imports))))


def _decode(code: CodeType) -> _Listing:
    """`dis.get_instructions` would take five times as long."""
    cells = [name for name in code.co_cellvars if name not in code.co_varnames]
    variables = *code.co_varnames, *cells, *code.co_freevars
    opcodes, arguments = code.co_code[::2], code.co_code[1::2]
    offsets = [*itertools.compress(itertools.count(), opcodes), len(opcodes)]  # CACHE is opcode 0
    operations: list[Operation] = []
    indices, jumps, high_bits = {}, {}, 0
    for offset, next_offset in itertools.pairwise(offsets):
        opcode, argument = opcodes[offset], arguments[offset] | high_bits
        name = _OPERATION_NAMES[opcode][0]
        indices[offset], high_bits = len(operations), argument << 8 if name == "EXTENDED_ARG" else 0
        if name in _NO_EFFECT:
            continue
        if opcode in _SUPERINSTRUCTIONS:
            operations.append((name, variables[argument >> 4]))
            operations.append((_OPERATION_NAMES[opcode][1], variables[argument & 15]))
        elif opcode in _LOCALS:
            operations.append((name, variables[argument]))
        elif opcode in _NAMES:
            operations.append((name, code.co_names[argument >> _FLAG_BITS.get(name, 0)]))
            if operations[-1] in _COSMETIC_STORES and operations[-2][0].startswith("LOAD_"):
                del operations[-2:]
        elif opcode in _CONSTANTS:
            operations.append((name, _encode_constant(code.co_consts[argument])))
        elif opcode in _JUMPS:
            is_backward = "BACKWARD" in name or name == "END_ASYNC_FOR"
            jumps[len(operations)] = next_offset + (-argument if is_backward else argument)
            operations.append((name, None))
        else:
            operations.append((name, argument if opcode in _WITH_ARGUMENT else None))
    indices[len(opcodes)] = len(operations)
    handlers = {
        index: indices[entry.target // 2]
        for entry in (dis.Bytecode(code).exception_entries if code.co_exceptiontable else ())  # type: ignore[attr-defined]
        for index in range(indices[entry.start // 2], indices[entry.end // 2])
    }
    return _Listing(operations, {index: indices[to] for index, to in jumps.items()}, handlers)


def _encode_constant(value: Any) -> Any:
    """Return plain data. A list marks a replacement, since no constant is a list."""
    if isinstance(value, CodeType):
        return [summarize_code(value).digest]
    if isinstance(value, slice):
        return [value.start, value.stop, value.step]
    return tuple(map(_encode_constant, value)) if isinstance(value, tuple) else value


def _serialize_graph(listing: _Listing) -> list[tuple[Any, ...]]:
    """Return the distinct segments in depth-first postorder, each with its successors' numbers."""
    segments: dict[int, tuple[bytes, list[int]]] = {}
    nodes: dict[tuple[Any, ...], int] = {}
    numbers: dict[int, int] = {}
    loop_headers: dict[int, int] = {}  # a back edge refers to its target by a negative number
    stack = [0]
    while stack:
        if (start := stack[-1]) in numbers:
            stack.pop()
        elif start not in segments:
            segments[start] = _read_segment(listing, start)
            stack += [each for each in segments[start][1] if each not in segments]
        else:
            content, successors = segments[start]
            edges = [
                numbers[each]
                if each in numbers
                else loop_headers.setdefault(each, -1 - len(loop_headers))
                for each in successors
            ]
            numbers[start] = nodes.setdefault(
                (content, loop_headers.get(start), *edges), len(nodes)
            )
    return [*nodes]


def _read_segment(listing: _Listing, index: int) -> tuple[bytes, list[int]]:
    """Return the operations up to the next conditional jump or exit, and their successors."""
    operations, jump_targets, handlers = listing
    segment: list[Any] = []
    moves: list[Operation] = []
    successors, visited, handler = [], set(), None
    while index not in visited:
        operation = operations[index]
        if (name := operation[0]) in _UNCONDITIONAL_JUMPS:
            visited.add(index)
            index = jump_targets[index]
            continue
        if name in _STACK_MOVES:
            moves.append(operation)
            index += 1
            continue
        if moves:
            segment.append(moves[0] if len(moves) == 1 else _evaluate_moves(moves))
            moves = []
        if handlers and name not in _CANNOT_RAISE and handlers.get(index) != handler:
            handler = handlers.get(index)
            segment.append(("HANDLER", handler is not None))
            successors += [] if handler is None else [handler]
        segment.append(operation)
        if index in jump_targets:
            successors += index + 1, jump_targets[index]
            break
        if name in _EXITS:
            break
        index += 1
    return serialize_plain_data(segment), successors


def _evaluate_moves(moves: list[Operation]) -> tuple[Any, ...]:
    """Return their net effect, by the depth at which each value was on the stack before them.

    CPython reorders and drops such operations only where they are on one line.
    """
    depths: dict[int, int] = {}
    variables, popped = {}, 0
    for name, argument in moves:
        top = depths.pop(popped, popped)
        if name == "SWAP":
            other = popped + argument - 1
            depths[popped], depths[other] = depths.get(other, other), top
            continue
        if name == "STORE_FAST":
            variables[argument] = top
        popped += 1
    return popped, sorted(variables.items()), sorted(p for p in depths.items() if p[0] != p[1])


def _read_attributes(operations: list[Operation], start: int) -> tuple[str, ...]:
    end = start
    while operations[end][0] in ("LOAD_ATTR", "STORE_ATTR"):
        end += 1
    return tuple(name for _, name in operations[start:end])


def _find_paths(operations: list[Operation], loads: set[str]) -> Iterator[tuple[str, ...]]:
    for index, (operation, name) in enumerate(operations):
        if operation in loads:
            yield name, *_read_attributes(operations, index + 1)


def _find_imports(operations: list[Operation]) -> Iterator[Import]:
    for index, (operation, module) in enumerate(operations):
        if operation == "IMPORT_NAME":
            level, fromlist = operations[index - 2][1], operations[index - 1][1]
            fromlist = fromlist if isinstance(fromlist, tuple) else ()
            for attributes in _find_import_uses(operations, index + 1, fromlist):
                yield Import(module, level, fromlist, attributes)


def _find_import_uses(
    operations: list[Operation], start: int, fromlist: tuple[str, ...]
) -> Iterator[tuple[str, ...]]:
    """What is bound to a plain local variable is read only where that variable is."""
    prefix: tuple[str, ...] = ()
    for operation, name in operations[start:]:
        if operation == "IMPORT_FROM":
            prefix = (name,) if fromlist else (*prefix, name)
        elif operation.startswith("STORE_"):
            uses = [path[1:] for path in _find_paths(operations, {"LOAD_FAST"}) if path[0] == name]
            yield from ((*prefix, *use) for use in (uses if operation == "STORE_FAST" else [()]))
            if not fromlist or prefix == fromlist[-1:]:
                return
