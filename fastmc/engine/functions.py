"""Chooses how to run a user's function, and checks the faster ways against the interpreter."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels.jit import Floats
from . import loops
from .block_function import TOLERANCE, BlockFunction
from .block_tracing import Finding
from .compiled import CannotCompile, CompiledFunction
from .draw_by_draw import DrawByDraw
from .notices import PerformanceWarning, warn
from .on_blocks import OnBlocks, OnSingleDraws, SpotChecked
lazy from .simulated import Simulated

_COMPARED_DRAWS = 16


def prepare(
    name: str, f: Callable[..., Any], args: Any, draws: Floats, *, listed: bool, backend: str
) -> BlockFunction:
    """Returns `f` ready to run on blocks.

    `draws` has the run's first draws as columns. `listed` says that the caller described the axes
    in a list, so that a function of a single axis may be written for an array.
    """
    args = checked_args(name, f, args)
    if backend == "numpy":
        on_blocks = _fitted(lambda draw: OnBlocks(f, args, draw, draws), len(draws), listed)
        return _keep_draws_independent(name, on_blocks, draws[:, :_COMPARED_DRAWS])
    plain = _fitted(lambda draw: DrawByDraw(f, args, draw, draws[:, 0]), len(draws), listed)
    if backend == "python":
        return plain
    compiled = _compiled(
        name, f, args, plain, loops.over_draws, draws[:, :_COMPARED_DRAWS], backend
    )
    if isinstance(compiled, str):
        return _falling_back(name, compiled, _on_blocks_if_alike(f, args, plain, draws))
    return compiled


def prepare_simulation(
    name: str,
    f: Callable[..., Any],
    args: Any,
    keys: Floats,
    backend: str,
    state: tuple[int, ...] | None = None,
) -> BlockFunction:
    """Likewise for a function of an `rng`. `keys` is the run's first block.

    Given the shape of a `state`, whose rows follow the key's, it takes the pair `(rng, state)`.
    """
    args = checked_args(name, f, args)
    plain = Simulated(f, args, keys[:, :_COMPARED_DRAWS], backend, state)
    if backend == "python":
        return plain
    loop_over = loops.over_simulations if state is None else loops.over_transitions
    compiled = _compiled(name, f, args, plain, loop_over, plain.tried, backend)
    return _falling_back(name, compiled, plain) if isinstance(compiled, str) else compiled


def reduced(holder: Any, *given: Any) -> tuple[Any, ...]:
    """For the `__reduce__` of what is built from `given`, and has a `function` and first `draws`.

    Another process compiles for itself, and checks that it has got the same function.
    """
    return _rebuilt, (type(holder), given, holder.function.at(holder.draws[:, :_COMPARED_DRAWS]))


def _rebuilt(kind: type, given: tuple[Any, ...], expected: Floats) -> Any:
    holder = kind(*given)
    values = holder.function.at(holder.draws[:, :_COMPARED_DRAWS])
    slack = TOLERANCE * np.nan_to_num(abs(expected), posinf=0).max(axis=1, keepdims=True)
    if not np.allclose(values, expected, 0, slack, equal_nan=True):
        raise ValueError(
            "the function gives other values on a worker than here; the modules that it imports, "
            "and their globals, must be the same there"
        )
    return holder


def checked_args(name: str, f: Any, args: Any) -> tuple[Any, ...]:
    if not callable(f):
        raise TypeError(f"{name} must be a function of one draw, not {type(f).__name__}")
    if not isinstance(args, tuple | list):
        raise TypeError(f"args must be a tuple, such as (value,), not {type(args).__name__}")
    return tuple(args)


def _compiled(
    name: str, f: Any, args: Any, plain: DrawByDraw, loop_over: Any, draws: Floats, backend: str
) -> BlockFunction | str:
    """Returns the reason instead, if there is no compiled form that agrees with `plain`."""
    try:
        compiled = CompiledFunction(f, args, plain, loop_over)
        reason = _difference(compiled, plain, draws)
        if reason is None and backend == "auto" and compiled.interpreter.has_run:
            reason = "its first draws already trap, as on an integer that needs more than 64 bits"
        if reason is None:
            compiled.checked_on = draws
            return compiled
    except CannotCompile as error:
        reason = str(error)
    if backend == "numba":
        raise TypeError(f"Numba cannot compile {name} ({reason}); use backend='auto'")
    return reason


def still_agrees(compiled: CompiledFunction) -> bool:
    """With the interpreter, now that its `args` have been varied."""
    return _difference(compiled, compiled.plain, compiled.checked_on) is None


def _falling_back(name: str, reason: str, fallback: BlockFunction) -> BlockFunction:
    way = "on NumPy blocks" if fallback.backend == "numpy" else "draw by draw in Python"
    warn(f"Numba cannot compile {name} ({reason}), so it runs {way}", PerformanceWarning)
    return fallback


def _fitted[Built: BlockFunction](
    build: Callable[[tuple[int, ...]], Built], dimension: int, listed: bool
) -> Built:
    if dimension == 1 and not listed:
        return build(())
    if dimension == 1:
        with contextlib.suppress(TypeError, ValueError, IndexError, AttributeError):
            return build(())
    return build((dimension,))


def _keep_draws_independent(name: str, on_blocks: OnBlocks, draws: Floats) -> BlockFunction:
    """For a function that was written for blocks."""
    if on_blocks.has_own_randomness():
        raise ValueError(
            f"{name} draws random numbers of its own, which a block's draws might share with "
            "backend='numpy'; add them to the distribution, or use simulate"
        )
    singles = OnSingleDraws(on_blocks)
    expected, values = singles.at(draws), on_blocks.at(draws)
    scale = np.nan_to_num(abs(expected), posinf=0).mean(axis=1, keepdims=True)
    if not np.allclose(values, expected, TOLERANCE, TOLERANCE * scale, equal_nan=True):
        raise ValueError(
            f"{name} mixes draws: with backend='numpy' its value for a draw depends on the others "
            "in the block, whose last axis runs over the draws; reduce over axis=0 only"
        )
    if Finding.REDUCES_DRAWS in on_blocks.trace():
        warn(f"{name} reduces across draws, so it gets one draw at a time", PerformanceWarning)
        return singles
    return SpotChecked(on_blocks, singles)


def _on_blocks_if_alike(
    f: Callable[..., Any], args: tuple[Any, ...], plain: DrawByDraw, draws: Floats
) -> BlockFunction:
    try:
        on_blocks = OnBlocks(f, args, plain.draw, draws)
        values, is_unsafe = on_blocks.at(draws), on_blocks.trace() or on_blocks.has_own_randomness()
    except Exception:
        return plain
    # Values that are all the same, as for a rare event, would agree by accident.
    varied = (values != values[:, :1]).any(axis=1).all()
    if (
        is_unsafe
        or not varied
        or on_blocks.value != plain.value
        or _difference(on_blocks, plain, draws)
    ):
        return plain
    return SpotChecked(on_blocks, plain)


def _difference(fast: BlockFunction, plain: DrawByDraw, draws: Floats) -> str | None:
    """Says how `fast` departs from `plain` by more than rounding explains, if it does."""
    expected = plain.at(draws)
    try:
        values = fast.at(draws)
    except Exception as error:
        return f"compiled, it raises {error!r}"
    if values.tobytes() == expected.tobytes():
        return None
    with np.errstate(all="ignore"):
        typical = np.nan_to_num(abs(expected), posinf=0).mean(axis=1, keepdims=True)
        excess = abs(values - expected) - TOLERANCE * (abs(expected) + typical)
        wrong = ~((excess <= 0) | (values == expected) | (np.isnan(values) & np.isnan(expected)))
        if wrong.any():
            # The function may magnify rounding. Then it also magnifies a nudge of the draw.
            nudged = [plain.nudged(draws, 1 + step) for step in (-1e-13, -1e-15, 1e-15, 1e-13)]
            noise = np.nan_to_num(abs(nudged - expected), posinf=0).max(axis=(0, 2))
            wrong &= ~(excess <= 10 * noise[:, None])
    if not wrong.any():
        return None
    result, column = np.argwhere(wrong)[0]
    return (
        f"at {plain.show(draws[:, column])} it would give {values[result, column]}, "
        f"where Python gives {expected[result, column]}"
    )
