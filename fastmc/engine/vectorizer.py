"""Reshapes the LLVM code of a loop over draws until LLVM's loop vectoriser accepts it.

That vectoriser takes only an innermost loop that calls nothing. So the user's function is inlined,
its loops of known length are written out, its temporary arrays move to the stack, and its calls of
the C library are replaced by the kernels' own functions. None of this changes what is computed
beyond rounding, and a loop that still does not qualify runs one draw at a time.
"""

import functools
import re
from collections.abc import Iterable
from typing import Any

import llvmlite.binding as llvm

from ..kernels import exponential, special, trigonometric
from ..kernels.jit import BRANCH, INTERLEAVE, prefer_wide_vectors, with_attribute, with_hint
from ..kernels.numba_internals import as_c_function, target_machine
from . import data_loops, packing, second_pass, temporaries
from .loop_text import loop_in

_REPLACEMENTS = {
    "exp": exponential.exp,
    "exp2": exponential.exp2,  # LLVM rewrites 2**x and 10**x
    "exp10": exponential.exp10,
    "expm1": exponential.expm1,
    "log": exponential.log,
    "log1p": exponential.log1p,
    "log2": exponential.log2,
    "log10": exponential.log10,
    "sinh": exponential.sinh,
    "cosh": exponential.cosh,
    "pow": exponential.power,
    "tanh": exponential.tanh,
    "sin": trigonometric.sin,
    "cos": trigonometric.cos,
    "tan": trigonometric.tan,
    "atan": trigonometric.atan,
    "erf": special.erf,
    "erfc": special.erfc,
    "lgamma": special.lgamma,
}
_SINGLY = {"exp": exponential.exp_singly}


def _calls_of(names: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"call double @(?:llvm\.)?({'|'.join(names)})(?:\.f64)?\(")


_LIBRARY_CALL = _calls_of(_REPLACEMENTS)

#: The most instructions that unrolling may leave. Compiling takes about a second at this size.
_LARGEST_BODY = 6000
_INSTRUCTIONS_PER_CALL = 50
_MOST_ROUNDS = 256
_LOOP_END = re.compile(r"%exitcond\S* = icmp \w+ i64 \S+, (\d+)")

#: A body with up to this many calls is too short to keep the CPU busy unless it is interleaved.
_FEW_CALLS = 3

# Unlike "full", which unrolls a million rounds if asked, "enable" keeps to LLVM's limit on size.
_UNROLL_IF_CONSTANT = '!{!"llvm.loop.unroll.enable"}, !{!"llvm.loop.unroll.runtime.disable"}'

#: In a loop of so few instructions, the jump back would take much of the time.
_SHORT_BODY, _UNROLL_TWICE = 200, '!{!"llvm.loop.unroll.count", i32 2}'


def vectorize(module: llvm.ModuleRef) -> llvm.ModuleRef:
    """Returns `module` in a form in which its loop over draws can be vectorised."""
    code = data_loops.loosened(temporaries.to_stack(str(_unroll(_inline(module)))))
    if 0 < len(_LIBRARY_CALL.findall(code)) <= _FEW_CALLS:
        code = with_hint(code, INTERLEAVE)
    return prefer_wide_vectors(_replace_library_calls(code, _REPLACEMENTS))


def flatten(module: llvm.ModuleRef) -> llvm.ModuleRef:
    """For a loop that takes one draw at a time, where most of the C library is the quicker."""
    code = str(_inline(module))
    if loop_in(code)["body"].count("\n  ") <= _SHORT_BODY:
        code = _unrolled(code, _UNROLL_TWICE)
    return prefer_wide_vectors(_replace_library_calls(code, _SINGLY))


def _pass_builder() -> llvm.PassBuilder:
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
    options.loop_interleaving = False
    return llvm.create_pass_builder(target_machine(), options)


def _simplify(module: llvm.ModuleRef) -> llvm.ModuleRef:
    """Optimises as usual, but leaves loops as they are."""
    builder = _pass_builder()
    passes = builder.getModulePassManager()
    passes.add_refprune_pass()  # drops reference counts that cancel
    passes.run(module, builder)
    return module


def _inline(module: llvm.ModuleRef) -> llvm.ModuleRef:
    def is_callee(heading: str) -> bool:
        return "define linkonce_odr" in heading and " noinline" not in heading

    # The words are read before any pass can conclude that they are unused.
    marked = with_attribute(str(module), "alwaysinline", is_callee)
    passes = llvm.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(marked, _pass_builder())
    return _simplify(llvm.parse_assembly(packing.with_words_loaded(str(marked))))


def _unrolled(code: str, hint: str) -> str:
    tagged, passes = (
        llvm.parse_assembly(with_hint(code, hint)),
        llvm.create_new_module_pass_manager(),
    )
    passes.add_loop_unroll_pass()
    passes.run(tagged, _pass_builder())
    return BRANCH.sub(r"\1", str(tagged))  # LLVM would warn of each request left open


def _unroll(module: llvm.ModuleRef) -> llvm.ModuleRef:
    """Writes out the loops of known length, unless the code would grow too large."""
    if any(int(rounds) > _MOST_ROUNDS for rounds in _LOOP_END.findall(str(module))):
        return module  # this only saves the time of finding out below
    unrolled = module
    for _ in range(2):  # an inner loop's length may depend on the outer loop's counter
        code = _unrolled(str(unrolled), _UNROLL_IF_CONSTANT)
        calls = len(_LIBRARY_CALL.findall(code))
        if code.count("\n  ") + _INSTRUCTIONS_PER_CALL * calls > _LARGEST_BODY:
            return module
        unrolled = _simplify(llvm.parse_assembly(code))
    return unrolled


def _replace_library_calls(code: str, replacements: dict[str, Any]) -> llvm.ModuleRef:
    pattern = _calls_of(replacements)
    calls = pattern.findall(code)
    arities = {name: 2 if name == "pow" else 1 for name in calls}
    declarations = "".join(
        f"declare double @fastmc.{name}({', '.join(['double'] * arity)})\n"
        for name, arity in arities.items()
    )
    to_kernels = functools.partial(pattern.sub, r"call double @fastmc.\1(")
    module = llvm.parse_assembly(second_pass.with_loop_changed(code, to_kernels) + declarations)
    for name, arity in arities.items():
        module.link_in(as_c_function(replacements[name], arity, f"fastmc.{name}"))
        module.get_function(f"fastmc.{name}").linkage = llvm.Linkage.internal
    return module
