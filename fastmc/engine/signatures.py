"""Rewrites a call with keywords or default values as one that is all positional."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

from .references import source_of


def get_signature(f: Any, *, follow_wrapped: bool = True) -> inspect.Signature:
    """Return the signature of a plain or `@njit` function, without evaluating its annotations."""
    return inspect.signature(
        getattr(f, "py_func", f), follow_wrapped=follow_wrapped, annotation_format=Format.STRING
    )


def without_defaults(
    f: Any, args: tuple[Any, ...], keywords: Mapping[str, Any]
) -> tuple[FunctionType, tuple[Any, ...]] | None:
    """Returns a plain function, and all its arguments after the draw, if `f` is or wraps one."""
    if isinstance(f, functools.partial) and not f.args:
        f, keywords = f.func, f.keywords | dict(keywords)
    function = source_of(f)
    if function is None:
        return None
    if not (keywords or function.__defaults__ or function.__kwdefaults__):
        return function, args
    call = get_signature(function, follow_wrapped=False).bind(None, *args, **keywords)
    call.apply_defaults()
    code = function.__code__
    if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        return None
    positional = code.replace(co_argcount=len(call.arguments), co_kwonlyargcount=0)
    bare = FunctionType(positional, function.__globals__, None, None, function.__closure__)
    return bare, tuple(call.arguments.values())[1:]


def with_places(
    f: Any, args: tuple[Any, ...], keywords: Mapping[str, Any]
) -> tuple[Callable[..., Any], tuple[Any, ...], list[int]]:
    """Likewise for any `f`, with the place of each keyword among the arguments."""
    if spelled := without_defaults(f, args, keywords):
        return *spelled, [spelled[0].__code__.co_varnames.index(name) - 1 for name in keywords]
    names, given = list(keywords), len(args)

    def by_keyword(draw: Any, *rest: Any) -> Any:
        return f(draw, *rest[:given], **dict(zip(names, rest[given:], strict=True)))

    return by_keyword, (*args, *keywords.values()), list(range(given, given + len(names)))


def check_names(name: str, f: Any, names: list[str], *before: Any) -> None:
    """Raises an error unless `f` can be called with `before` and then these keywords."""
    try:
        signature = get_signature(f)
    except ValueError:  # a built-in without a signature
        return
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    unknown = [key for key in names if key not in signature.parameters]
    if unknown and inspect.Parameter.VAR_KEYWORD not in kinds:
        raise TypeError(
            f"{name} has no parameter {unknown[0]!r}; it takes ({', '.join(signature.parameters)})"
        )
    try:
        signature.bind(*before, **dict.fromkeys(names))
    except TypeError as error:
        raise TypeError(f"{name}{signature} cannot be given {', '.join(names)}: {error}") from None
