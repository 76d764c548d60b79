"""Turns arithmetic that a user typed into a function.

Nothing typed is evaluated as it stands. A new syntax tree is built from the few kinds of node
listed here, and its code sees only the names that the caller allows.
"""

import ast
import functools
from collections.abc import Callable, Mapping
from types import CodeType, FunctionType
from typing import Any

LONGEST, DEEPEST = 10_000, 200
_MULTIPLIED = 16  # a whole power up to this stays an integer, and so compiles to a few products

_ARITHMETIC = ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow
_COMPARISONS = ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq
_METHODS = "truncate", "from_moments", "pdf", "logpdf", "cdf", "sf", "ppf"  # of distributions
_PREFIXES = "np", "numpy", "math", "fm"


def function_of(text: str, names: Mapping[str, Any], variables: tuple[str, ...]) -> FunctionType:
    """Returns `lambda *variables: text`, in which `names` are the functions and constants."""
    if len(text) > LONGEST:
        raise ValueError(f"an expression may have {LONGEST:,} characters, not {len(text):,}")
    shown = repr(text if len(text) < 60 else text[:57] + "...")
    try:
        tree = ast.parse(text.strip(), mode="eval").body
        body = _Builder(names, variables).top(tree)
    except SyntaxError as error:
        raise ValueError(f"{shown} is not an arithmetic expression: {error.msg}") from None
    except RecursionError, MemoryError:
        raise ValueError(f"{shown} is nested more than {DEEPEST} deep") from None
    parameters = ast.arguments([], [ast.arg(name) for name in variables], None, [], [], None, [])
    source = ast.fix_missing_locations(ast.Expression(ast.Lambda(parameters, body)))
    (code,) = (c for c in compile(source, "<expression>", "eval").co_consts if type(c) is CodeType)
    return FunctionType(code, {**names, "__builtins__": {}, "__name__": "expression"})


def _as_float(test: ast.expr) -> ast.expr:
    """Truth values are 0.0 and 1.0, so that they add up alike on every backend."""
    return ast.BinOp(test, ast.Mult(), ast.Constant(1.0))


def _compared(left: ast.expr, operator: ast.cmpop, right: float = 0.0) -> ast.expr:
    return _as_float(ast.Compare(left, [operator], [ast.Constant(right)]))


def _chained(operator: ast.operator, operands: list[ast.expr]) -> ast.expr:
    return functools.reduce(lambda a, b: ast.BinOp(a, operator, b), operands)


def _integer(node: ast.expr | None) -> int | None:
    match node:
        case ast.Constant(int(value)) if value < 2**31:
            return int(value)
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value))) if value < 2**31:
            return -value
    return None


def _is_test(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return isinstance(node.op, ast.BitAnd | ast.BitOr)
    return isinstance(node, ast.Compare | ast.BoolOp)


def _tests(*nodes: ast.expr) -> bool:
    return all(map(_is_test, nodes))


class _Builder:
    def __init__(self, names: Mapping[str, Any], variables: tuple[str, ...]) -> None:
        self._names, self._variables = names, variables

    def top(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Tuple | ast.List) and node.elts:
            return ast.Tuple([self._build(item, 1) for item in node.elts], ast.Load())
        return self._build(node, 0)

    def _build(self, node: ast.expr, depth: int) -> ast.expr:
        if depth > DEEPEST:
            raise RecursionError
        build: Callable[[ast.expr], ast.expr] = functools.partial(self._build, depth=depth + 1)
        match node:
            case ast.Constant(int(value) | float(value)):
                # As floats, 9**9**9 overflows at once instead of filling the memory.
                return ast.Constant(float(value) if value < 1e308 else float(str(value)))
            case ast.Name(name) if name in self._variables:
                return ast.Name(name, ast.Load())
            case ast.Name() | ast.Attribute():
                return self._name(node, called=False)
            case ast.Subscript(ast.Name(name), index) if name in self._variables:
                return ast.Subscript(ast.Name(name, ast.Load()), _index(index), ast.Load())
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return ast.UnaryOp(sign, build(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return _compared(build(operand), ast.Eq())
            case ast.BinOp(base, ast.Pow(), power) if 0 < abs(_integer(power) or 0) <= _MULTIPLIED:
                return ast.BinOp(build(base), ast.Pow(), ast.Constant(_integer(power)))
            case ast.BinOp(left, operator, right) if isinstance(operator, _ARITHMETIC):
                return ast.BinOp(build(left), operator, build(right))
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as both, right) if _tests(left, right):
                return _logic(isinstance(both, ast.BitAnd), [build(left), build(right)])
            case ast.BinOp(_, ast.BitXor(), _):
                raise SyntaxError("write ** for a power, not ^")
            case ast.BoolOp(joint, operands):
                return _logic(isinstance(joint, ast.And), list(map(build, operands)))
            case ast.Compare(left, tests, rest) if all(isinstance(t, _COMPARISONS) for t in tests):
                return _comparison(list(map(build, [left, *rest])), tests)
            case ast.IfExp(test, then, otherwise):
                return ast.IfExp(build(test), build(then), build(otherwise))
            case ast.Call(function, operands, keywords) if all(k.arg for k in keywords):
                callee = self._callee(function, build)
                # Only a family takes lists, as in MultivariateNormal([0, 0], [[1, 0], [0, 1]]).
                if isinstance(self._names.get(getattr(callee, "id", "")), type):
                    build = functools.partial(self._listed, depth=depth + 1)
                named = [ast.keyword(k.arg, build(k.value)) for k in keywords]
                return ast.Call(callee, list(map(build, operands)), named)
        raise SyntaxError(f"{ast.unparse(node)[:40]} is not allowed")

    def _listed(self, node: ast.expr, depth: int) -> ast.expr:
        if isinstance(node, ast.List):
            return ast.List([self._listed(item, depth + 1) for item in node.elts], ast.Load())
        return self._build(node, depth)

    def _callee(self, node: ast.expr, build: Callable[[ast.expr], ast.expr]) -> ast.expr:
        if isinstance(node, ast.Attribute) and node.attr in _METHODS:
            is_family = node.attr == "from_moments"
            owner = self._name(node.value, called=True) if is_family else build(node.value)
            return ast.Attribute(owner, node.attr, ast.Load())
        return self._name(node, called=True)

    def _name(self, node: ast.expr, called: bool) -> Any:
        match node:
            case ast.Name(name):
                pass
            case ast.Attribute(ast.Name(prefix), name) if prefix in _PREFIXES:
                pass
            case _:
                raise SyntaxError(f"{ast.unparse(node)[:40]} is not allowed")
        known = [key for key, value in self._names.items() if callable(value) == called]
        if name not in known:
            options = ", ".join(known if called else [*self._variables, *known])
            raise SyntaxError(
                f"unknown {'function' if called else 'name'} {name!r} (use {options})"
            )
        return ast.Name(name, ast.Load())


def _index(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.Slice):
        return ast.Slice(*(part and _index(part) for part in (node.lower, node.upper, node.step)))
    if _integer(node) is None:
        raise SyntaxError("an index must be a whole number")
    return ast.Constant(_integer(node))


def _logic(is_and: bool, operands: list[ast.expr]) -> ast.expr:
    truths = [_compared(operand, ast.NotEq()) for operand in operands]
    return _compared(_chained(ast.Mult() if is_and else ast.Add(), truths), ast.NotEq())


def _comparison(operands: list[ast.expr], tests: list[ast.cmpop]) -> ast.expr:
    """`0 < x < 1` becomes a product, which also works on blocks of draws."""
    # A chain uses its inner operands twice, so chains within chains would grow exponentially.
    if any(isinstance(n, ast.Compare) for inner in operands[1:-1] for n in ast.walk(inner)):
        return _as_float(ast.Compare(operands[0], tests, operands[1:]))
    links = zip(operands, tests, operands[1:], strict=False)
    return _chained(ast.Mult(), [_as_float(ast.Compare(a, [test], [b])) for a, test, b in links])
