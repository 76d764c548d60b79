"""Adds this package's passes to Numba's compiler."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NativeLowering, PreLowerStripPhis
from numba.core.untyped_passes import FixupArgs, InlineClosureLikes

from ...kernels import numba_internals
from ...kernels.jit import PORTABLE
from .inference import CallContext, FactInference
from .lowering import GuardedLower
from .substitution import substitute_calls
from .unbound_variables import guard_unbound_variables
from .verification import Verifier


def _register_pass(run: Callable[[Any], None]) -> type:
    class Pass(FunctionPass):
        _name = f"fastmc{run.__name__}"

        def __init__(self) -> None:
            super().__init__()

        def run_pass(self, state: Any) -> bool:
            run(state)
            return True

    return register_pass(mutates_CFG=False, analysis_only=False)(Pass)


@_register_pass
def _guard_variables(state: Any) -> None:
    guard_unbound_variables(state.func_ir)


@_register_pass
def _substitute(state: Any) -> None:
    substitute_calls(state.func_ir)


@_register_pass
def _verify(state: Any) -> None:
    context = state.func_id.func.call_context
    facts = state.metadata["facts"] = FactInference(state.func_ir, state.typemap, context).facts
    Verifier(state.func_ir, state.typemap, facts, context).verify_function()


@register_pass(mutates_CFG=True, analysis_only=False)
class _GuardedLowering(NativeLowering):
    _name = "fastmc_guarded_lowering"
    lowering_class = GuardedLower


def _add_passes(manager: Any) -> None:
    manager.passes = [
        (_GuardedLowering if step is NativeLowering else step, title)
        for step, title in manager.passes
    ]
    manager.add_pass_after(_guard_variables, FixupArgs)
    manager.add_pass_after(_substitute, InlineClosureLikes)
    manager.add_pass_after(_verify, PreLowerStripPhis)


_OPTIONS = PORTABLE | {"pipeline_class": numba_internals.pipeline(None, edit_passes=_add_passes)}


def compile_checked(function: FunctionType, context: CallContext) -> Any:
    """Return a dispatcher for a private copy of a user's function."""
    function.call_context = context  # type: ignore[attr-defined]
    return numba.njit(**_OPTIONS, boundscheck=True)(function)
