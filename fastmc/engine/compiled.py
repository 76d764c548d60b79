"""Compiles a user's function of one draw into a loop over a block."""

import dataclasses
import functools
import inspect
import math
import re
from collections.abc import Callable, Hashable, Mapping
from types import FunctionType, MethodType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from ..kernels import numba_internals
from ..kernels.block import ROW, Stack, call_from_python
from ..kernels.jit import PORTABLE, Floats
from . import signatures, small_arrays
from .block_function import BlockFunction
from .deoptimization import BlockInterpreter
from .draw_by_draw import DrawByDraw
from .elementwise import create_compiled_ufunc
from .lifting import Lifted
from .packing import Packed, as_array, copy_array, fetcher, unpacker
from .references import compute_cache_key, rebind, source_of
from .semantics.inference import CallContext, Origin
from .semantics.pipeline import compile_checked
from .semantics.substitution import RunTimeGlobal
from .semantics.verification import NUMPY_BOOL_REASON

small_arrays.take_over()


class CannotCompile(Exception):
    """The message says why, in a phrase."""


@dataclasses.dataclass(frozen=True)
class _Request:
    """What to compile. Two requests are equal if they would give the same code."""

    cache_key: Hashable
    layout: Hashable
    draw: tuple[int, ...]
    results: int
    loop_over: Callable[..., Any]
    context: CallContext
    f: FunctionType = dataclasses.field(compare=False)
    lifted: Mapping[Any, tuple[int, Hashable]] = dataclasses.field(compare=False)


class CompiledFunction(BlockFunction):
    """`f(draw, *args)` for each column of a block, in machine code."""

    backend = "numba"
    checked_on: Floats  #: the draws on which it agreed with `plain`

    def __init__(
        self,
        f: Callable[..., Any],
        args: tuple[Any, ...],
        plain: DrawByDraw,
        loop_over: Callable[..., Any],
    ) -> None:
        """`plain` is the same function, interpreted, and `loop_over` one of `loops`."""
        self.draw, self.value, self.plain = plain.draw, plain.value, plain
        function, args = _spelled_out(f, args)
        context = CallContext(
            True, Origin.NUMPY if plain.has_numpy_draws else Origin.PYTHON, Origin.UNKNOWN
        )
        for is_lifting in True, False:  # a recursive helper, for one, cannot reach the words
            self.packed = Packed(args, math.prod(self.draw))
            lifted = Lifted(self.packed)
            key = compute_cache_key(function, lifted if is_lifting else None)
            request = _Request(
                key,
                self.packed.layout,
                self.draw,
                self.results,
                loop_over,
                context,
                function,
                lifted.places,
            )
            compiled = _loop_and_address(request)
            # Few functions depend on whose scalars they get, so only these compile for each.
            if (
                isinstance(compiled, str)
                and NUMPY_BOOL_REASON in compiled
                and not self.packed.has_numpy_scalars
            ):
                specialized = context._replace(run_time_values=Origin.PYTHON)
                compiled = _loop_and_address(dataclasses.replace(request, context=specialized))
            if not isinstance(compiled, str) or not lifted.places:
                break
        if isinstance(compiled, str):
            raise CannotCompile(compiled)
        self.interpreter = BlockInterpreter(plain, self.packed)
        self.packed.set_interpreter(self.interpreter)
        (self._loop, self._address), self._words = compiled, self.packed.words

    def stack(self, compiled: bool) -> Stack:
        functions = np.array([self._address]) if compiled else [self._run]
        return Stack(functions, np.array([0, self.results]), np.zeros(1, int), self._words[None])

    def _vary(self, changes: Mapping[int, Any]) -> None:
        (self._words,) = self.packed.for_each({i: np.array([v]) for i, v in changes.items()})
        self.plain = self.plain.varied(changes, self.where)

    def fill(self, x: Floats, y: Floats, count: int) -> None:
        self._run(self._words, x, y, count)

    def _run(self, *arguments: Any) -> None:
        call_from_python(self._address, arguments)

    def explain(self, x: Floats) -> None:
        """Python's error has the user's traceback and whole message, which compiled code loses."""
        try:
            self.plain.rerun(x)
        except Exception as error:
            raise error from None

    def show(self, point: Floats, number: int | None = None) -> str:
        return self.plain.show(point, number)


def _spelled_out(f: Any, args: tuple[Any, ...]) -> tuple[FunctionType, tuple[Any, ...]]:
    """Returns a plain function, with default and `partial` values moved to run-time arguments."""
    if spelled := signatures.without_defaults(f, args, {}):
        return spelled
    if source_of(getattr(f, "func", f)) and not getattr(f, "args", ()):
        raise CannotCompile("it takes *args or **kwargs as well as default values")
    if isinstance(f, MethodType) or not hasattr(f, "__name__"):
        raise CannotCompile(f"it is a {type(f).__name__} object, not a plain function")
    if len(args) > 2:
        raise CannotCompile(f"it is the library function {f.__name__}, with over two args")
    wrappers: Any = [lambda x: f(x), lambda x, a: f(x, a), lambda x, a, b: f(x, a, b)]
    return wrappers[len(args)], args


def _snapshot(value: Any) -> Any:
    """Numba reads a large array in place, where a later change would not match the cache key."""
    return as_array(copy_array(value))


def _compile_with_helpers(
    root: Any, context: CallContext, run_time_globals: Mapping[Any, Any] = frozendict()
) -> Any:
    """`context` is that of `root`, if it is a function. All other functions are helpers."""

    def compile_copy(original: Any, copy: FunctionType) -> Any:
        if copy.__code__.co_flags & inspect.CO_VARKEYWORDS:
            raise CannotCompile(f"{copy.__name__} takes **kwargs")
        is_entry_point = context.is_entry_point and original is root
        compiled = compile_checked(copy, context._replace(is_entry_point=is_entry_point))
        is_ufunc = numba_internals.is_vectorized(original)
        return create_compiled_ufunc(compiled) if is_ufunc else compiled

    return rebind(root, compile_copy, _snapshot, run_time_globals)


@intrinsic
def _as_floats(typing_context: Any, value: Any) -> Any:
    """Returns a number or a tuple of them as a tuple of floats, and an array or list as it is."""
    if isinstance(value, types.Array | types.List):

        def same(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.nrt.incref(builder, value, values[0])
            return values[0]

        return value(value), same
    is_tuple = isinstance(value, types.BaseTuple)
    kinds = list(value) if is_tuple else [value]
    certain = [kind.type if isinstance(kind, types.Optional) else kind for kind in kinds]
    if not all(isinstance(kind, types.Float | types.Integer | types.Boolean) for kind in certain):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = (
            [builder.extract_value(values[0], i) for i in range(len(kinds))] if is_tuple else values
        )
        floats = [
            context.cast(builder, *pair, types.float64) for pair in zip(items, kinds, strict=True)
        ]
        return context.make_tuple(builder, signature.return_type, floats)

    return types.UniTuple(types.float64, len(kinds))(value), generate


def _new_loop(request: _Request) -> Any:
    given = {name: RunTimeGlobal(fetcher(*place)) for name, place in request.lifted.items()}
    one_draw = _compile_with_helpers(request.f, request.context, given)
    helper_context = request.context._replace(is_entry_point=False)
    unpack = unpacker(request.layout, lambda value: _compile_with_helpers(value, helper_context))
    results = request.results

    def evaluate(draw: Any, words: Any, out: Floats) -> None:
        value = _as_floats(one_draw(*unpack(draw, words)))
        if len(value) != results:
            raise ValueError("the function must return as many values for every draw")
        for result in range(results):
            out[result] = value[result]

    def compiled_for(draw: Any) -> Any:
        compiled = numba.njit(**PORTABLE, boundscheck=True)(evaluate)
        compiled.compile((draw, types.int64[::1], types.float64[::1]))
        return compiled

    return request.loop_over(compiled_for, request.draw, results)


@functools.lru_cache(maxsize=256)
def _loop_and_address(request: _Request) -> tuple[Any, int] | str:
    """Returns the reason instead, if there is no loop, so that a failure is remembered too."""
    words, rows = np.empty(0, np.int64), np.empty((1, ROW))
    try:
        loop = _new_loop(request)
        address = numba_internals.address(loop, (words, rows, rows, 0))
        if request.lifted and numba_internals.calls_other_code(loop):
            return "a helper is not inlined"
        return loop, address
    except Exception as error:  # Numba reports what it does not support in many ways
        return _reason(error)


def _reason(error: Exception) -> str:
    """Picks the line that says what went wrong out of Numba's report."""
    lines = [line.strip() for line in re.sub(r"\x1b\[[0-9;]*m", "", str(error)).splitlines()]
    telling = [line for line in lines if line and not line.startswith("Failed in nopython")]
    if not telling:
        return type(error).__name__
    if methods := re.findall(r"Record'>, '(\w+)'\) for (\w+)", str(error)):
        return "no support for this use of {1}.{0}".format(*methods[-1])
    if telling[0].endswith("for signature:"):
        return f"no support for {telling[1].removeprefix('>>> ')}"
    if "NumPyRandomGenerator" in str(error) or "OverloadSelector" in telling[0]:
        return "it uses a value that Numba has no constant for, such as a Generator"
    return re.sub(r"\b(of type \w+)\[.*", r"\1", telling[0]).rstrip(".:")
