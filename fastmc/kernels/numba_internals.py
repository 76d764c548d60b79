"""The uses of Numba's private interfaces, other than the passes in `engine/semantics/`."""

import functools
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.core import callconv, cgutils, serialize
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.imputils import lower_constant as lower_constant
from numba.core.registry import cpu_target
from numba.extending import get_cython_function_address, intrinsic
from numba.misc.appdirs import AppDirs
from numba.np.arrayobj import populate_array
from numba.np.ufunc.dufunc import DUFunc
lazy from numba.core.ccallback import CFunc
lazy from numba.experimental.jitclass.base import JitClassType
lazy from numba.np.ufunc.gufunc import GUFunc
lazy from scipy.special import cython_special

#: Options of code that allocates nothing. Without them every slice makes an atomic update of a
#: reference count, which threads fight over.
NO_REFERENCE_COUNTS = {"_nrt": False}

#: Options of code that only compiled code calls.
NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

# How Numba's runtime shows in LLVM code. An allocation returns a record that holds, at an offset,
# the pointer to the data.
RUNTIME_CALL = re.compile(r"call [^@\n]*@NRT_")
REFERENCE_COUNT = re.compile(r"^.*call void @NRT_(?:in|de)cref\(.*\n", re.MULTILINE)
ALLOCATION = re.compile(r"(?:tail )?call [^@\n]*@NRT_MemInfo_alloc_aligned\(i64 (\d+), .*")
DATA_OFFSET = 24

#: In LLVM code, the pointer to the data of an array argument.
DATA_OF_ARGUMENT = "%arg.{}.4"

type Optimizer = Callable[[llvm.ModuleRef], llvm.ModuleRef]


# A child that was forked while another thread compiled would wait for that thread for ever.
if hasattr(os, "register_at_fork"):
    _release = global_compiler_lock.release
    os.register_at_fork(
        before=global_compiler_lock.acquire, after_in_parent=_release, after_in_child=_release
    )


class _Unoptimized(JITCodeLibrary):
    _final_module: llvm.ModuleRef

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass


class _OnlyForLinking(_Unoptimized):
    """It gets no machine code of its own, which a function needs only if it is recursive."""

    def _finalize_final_module(self) -> None:
        # Numba writes to a function's environment at once, so that much must be loaded.
        code = self._final_module
        names = [each.name for each in code.global_variables if "NumbaEnv" in each.name]
        stub = llvm.parse_assembly("".join(f'@"{n}" = common global ptr null\n' for n in names))
        stub.triple, stub.data_layout, self._final_module = code.triple, code.data_layout, stub
        super()._finalize_final_module()
        self._final_module = code


def pipeline(
    optimize: Optimizer | None,
    *,
    distinct_arrays: bool = False,
    edit_passes: Callable[[Any], None] | None = None,
) -> type:
    """Returns a `pipeline_class` that shows a function's linked LLVM module to `optimize`.

    Numba's own optimisation follows. With `None` there is none at all, which leaves the function
    in its plainest form for its caller to inline. `distinct_arrays` promises that no array that
    the function writes to overlaps another argument. `edit_passes` changes Numba's pass manager,
    for users' code, which may also be recursive.
    """

    class Optimized(_Unoptimized):
        def _optimize_final_module(self) -> None:
            self._final_module = optimize(self._final_module)  # type: ignore[misc]
            JITCodeLibrary._optimize_final_module(self)

    library = Optimized if optimize else _Unoptimized if edit_passes else _OnlyForLinking

    class Pipeline(Compiler):
        def define_pipelines(self) -> list[Any]:
            (steps,) = super().define_pipelines()
            if edit_passes:
                edit_passes(steps)
                steps.finalize()
            return [steps]

        def compile_extra(self, function: Callable[..., Any]) -> CompileResult:
            self.state.flags.noalias = distinct_arrays
            self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

    return Pipeline


def is_vectorized(value: Any) -> bool:
    """Return whether `value` is a `@vectorize` function that converts no argument or result."""
    return isinstance(value, DUFunc) and not (
        value._frozen and set("".join(value.types)) - set("d->")
    )


def get_python_function(value: Any) -> Any:
    """Return the source of an `@njit` or `@vectorize` function, and any other value itself."""
    if isinstance(value, Dispatcher):
        return value.py_func
    return value._dispatcher.py_func if is_vectorized(value) else value


def get_return_type(function: Any, argument_types: tuple[Any, ...]) -> Any:
    """Compile a function for these types, and return that of its result."""
    return types.unliteral(_compiled(function, argument_types).signature.return_type)


def get_definition_state(value: Any) -> tuple[Any, ...] | None:
    """Return the Python functions, options and data behind an object of Numba's, or None."""
    if isinstance(value, Dispatcher):
        return value.py_func, value.targetoptions, value._can_compile or str(value.signatures)
    if isinstance(value, DUFunc):
        return value._dispatcher.py_func, value.targetoptions, value._frozen and value.types
    if isinstance(value, GUFunc):
        return value.gufunc_builder.py_func, value.signature
    if isinstance(value, CFunc):
        return value._pyfunc, str(value._sig)
    if isinstance(value, JitClassType):
        return _get_jitclass_state(value.class_type)
    numba_type = vars(type(value)).get("_numba_type_")
    if isinstance(numba_type, types.ClassInstanceType):
        fields = [getattr(value, name) for name in numba_type.struct]
        return _get_jitclass_state(numba_type.class_type), fields
    if type(value).__module__.startswith("numba.typed."):
        items = value.items() if isinstance(value, Mapping) else value
        return (str(value._numba_type_), [*items]) if value._typed else ("untyped",)
    return None


def _get_jitclass_state(class_type: Any) -> tuple[Any, ...]:
    members = class_type.jit_methods, class_type.jit_props, class_type.jit_static_methods
    return str(class_type.struct), *members


def is_picklable_function(value: Any) -> bool:
    """Return whether `value` is a compiled function that `reduce_function` takes."""
    return isinstance(value, serialize.ReduceMixin)


def reduce_function(function: Any, identifier: str) -> tuple[Any, ...]:
    """Like `__reduce__`, but the calling pickler handles the function's source.

    A receiver reuses the machine code, and so the globals, that it has for an `identifier`.
    """
    state = function._reduce_states()
    if "uuid" in state:
        state["uuid"] = identifier
    return _rebuild_function, (function._reduce_class(), state)


def _rebuild_function(cls: Any, state: dict[str, Any]) -> Any:
    return cls._rebuild(**state)


def target_machine() -> llvm.TargetMachine:
    """Returns LLVM's description of the CPU that Numba compiles for."""
    return cpu_target.target_context.codegen()._tm


def calls_other_code(function: Any) -> bool:
    """Whether a compiled function may call one of its helpers' own machine code, by address."""
    (code,) = function.inspect_llvm().values()
    return "numba.unresolved$" in code or "numba.dynamic.globals" in code


def _compiled(function: Any, argument_types: tuple[Any, ...]) -> CompileResult:
    function.compile(argument_types)
    return function.overloads[argument_types]


def as_c_function(function: Any, arity: int, name: str) -> llvm.ModuleRef:
    """Returns an LLVM module that defines a function of floats as `double name(double, ...)`."""
    result = _compiled(function, (types.float64,) * arity)
    context, double = result.target_context, ir.DoubleType()
    module = context.create_module(name)
    wrapper = ir.Function(module, ir.FunctionType(double, [double] * arity), name)
    wrapper.attributes.add("alwaysinline")
    builder = ir.IRBuilder(wrapper.append_basic_block())
    _, value = context.call_internal_no_propagate(
        builder, result.fndesc, result.signature, wrapper.args
    )
    builder.ret(value)
    linked = llvm.parse_assembly(str(module))
    linked.link_in(result.library._get_module_for_linking(), preserve=True)
    return linked


def show_new_definitions() -> None:
    """Lets a compilation that is under way, and has just imported them, see new overloads."""
    if global_compiler_lock.is_locked():
        cpu_target.typing_context.refresh()
        cpu_target.target_context.refresh()


def scipy_function(name: str, arity: int) -> Any:
    """A function of `scipy.special` for compiled code. It takes floats, and then the integer 0."""
    wanted = f'"double ({"double, " * arity}int __pyx_skip_dispatch)"'
    exported = next(
        key
        for key, capsule in cython_special.__pyx_capi__.items()
        if re.fullmatch(rf"(__pyx_fuse_\d+)?{name}", key) and wanted in repr(capsule)
    )
    symbol = f"fastmc.scipy.{name}"
    llvm.add_symbol(symbol, get_cython_function_address(cython_special.__name__, exported))
    return types.ExternalFunction(symbol, types.float64(*[types.float64] * arity, types.intc))


def type_key(values: tuple[Any, ...]) -> bytes:
    """Identifies the Numba types of `values`, much faster than `typeof`."""
    return compute_fingerprint(values)


def entry_point(function: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    """The compiled function for the types of `arguments`. It must be given no others."""
    return _compiled(function, tuple(map(numba.typeof, arguments))).entry_point


def address(function: Any, arguments: tuple[Any, ...], references: int = 0) -> int:
    """Compiles `function` for the types of `arguments` and returns what `call_address` takes.

    It takes so many of the first by `reference`.
    """
    kinds = [numba.typeof(argument) for argument in arguments]
    kinds[:references] = map(types.CPointer, kinds[:references])
    with global_compiler_lock:
        result = _compiled(function, tuple(kinds))
        if types.unliteral(result.signature.return_type) not in (types.boolean, types.none):
            raise TypeError(f"{function.__name__} must return a bool or nothing")
        return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


@intrinsic
def pointer_to(typing_context: Any, value: Any) -> Any:
    """To a copy on the stack."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.data_model_manager[value].as_data(builder, values[0])
        return cgutils.alloca_once_value(builder, data)

    return types.CPointer(value)(value), generate


@intrinsic
def pointee(typing_context: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.unpack_value(builder, pointer.dtype, values[0])

    return pointer.dtype(pointer), generate


def _emit_call(context: Any, builder: Any, return_type: Any, signature: Any, values: Any) -> Any:
    """Return the status and the result of a call of an address on a tuple of arguments."""
    convention, argument_types = context.call_conv, tuple(signature.args[1])
    function_type = convention.get_function_type(return_type, argument_types)
    function = builder.inttoptr(values[0], function_type.as_pointer())
    unpacked = cgutils.unpack_tuple(builder, values[1])
    return convention.call_function(builder, function, return_type, argument_types, unpacked)


def _caller(return_type: Any) -> Any:
    @intrinsic
    def call_address(typing_context: Any, address: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            status, result = _emit_call(context, builder, return_type, signature, values)
            with builder.if_then(status.is_error, likely=False):
                context.call_conv.return_status_propagate(builder, status)
            return result

        return return_type(types.intp, arguments), generate

    return call_address


#: In compiled code, these call the function at an address on a tuple of arguments, whose types
#: must be those given to `address`. What it raises propagates.
call_address, ask_address = _caller(types.none), _caller(types.boolean)


@intrinsic
def call_address_or_interpret(typing_context: Any, address: Any, arguments: Any) -> Any:
    """Like `call_address`, but if the function raises, call a Python object in its place.

    That object's address is the first item of the first argument. It gets the address and the
    length of each array, and each integer. What it raises propagates.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        status, result = _emit_call(context, builder, types.none, signature, values)
        with builder.if_then(status.is_error, likely=False):
            with builder.if_then(builder.not_(status.is_user_exc)):
                context.call_conv.return_status_propagate(builder, status)
            unpacked, integers = cgutils.unpack_tuple(builder, values[1]), []
            for argument_type, value in zip(arguments, unpacked, strict=True):
                if isinstance(argument_type, types.Array):
                    array = context.make_array(argument_type)(context, builder, value)
                    integers.append(builder.ptrtoint(array.data, cgutils.intp_t))
                    value = builder.extract_value(array.shape, 0)
                integers.append(value)
            python = context.get_python_api(builder)
            first_word = builder.load(data_pointer(context, builder, arguments[0], unpacked[0]))
            lock = python.gil_ensure()
            boxed = [*map(python.long_from_ssize_t, integers)]
            returned = python.call_function_objargs(
                builder.inttoptr(first_word, python.pyobj), boxed
            )
            for reference in *boxed, returned:
                python.decref(reference)
            python.gil_release(lock)
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, returned)):
                context.call_conv.return_exc(builder)
        return result

    return types.none(types.intp, arguments), generate


@intrinsic
def error_of(typing_context: Any, function: Any, arguments: Any) -> Any:
    """Calls a compiled function without a result. Returns the address of what it raised, or 0."""
    result = _compiled(function.dispatcher, tuple(arguments))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.add_linking_libs([result.library])
        callee = context.declare_function(builder.module, result.fndesc)
        # Both places are cleared, or each round of a loop would depend on the one before.
        returned, raised = (
            cgutils.alloca_once(builder, kind, zfill=True)
            for kind in (context.get_data_type(types.none), callconv.excinfo_ptr_t)
        )
        unpacked = cgutils.unpack_tuple(builder, values[1])
        packed = context.get_arg_packer(tuple(arguments)).as_arguments(builder, unpacked)
        code = builder.call(callee, [returned, raised, *packed])
        status = context.call_conv._get_return_status(builder, code, builder.load(raised))
        with builder.if_then(builder.and_(status.is_error, builder.not_(status.is_user_exc))):
            context.call_conv.return_status_propagate(builder, status)
        address = builder.ptrtoint(builder.load(raised), ir.IntType(64))
        return builder.select(status.is_error, address, address.type(0))  # it may have been caught

    return types.uint64(function, arguments), generate


@intrinsic
def raise_any(typing_context: Any, address: Any) -> Any:
    """Raises what `error_of` returned, unless that is 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.if_then(cgutils.is_not_null(builder, values[0]), likely=False):
            error = builder.inttoptr(values[0], callconv.excinfo_ptr_t)
            status = context.call_conv._get_return_status(builder, callconv.RETCODE_USEREXC, error)
            context.call_conv.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.uint64), generate


def data_pointer(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """While generating code, returns the pointer to an array's first item."""
    return context.make_array(array_type)(context, builder, array).data


def borrowed_array(context: Any, builder: Any, array_type: Any, data: Any, shape: list[Any]) -> Any:
    """While generating code, builds a C-ordered array over memory that something else owns."""
    lengths = [cgutils.intp_t(length) if isinstance(length, int) else length for length in shape]
    item_type = context.get_data_type(array_type.dtype)
    itemsize = cgutils.intp_t(context.get_abi_sizeof(item_type))
    strides, stride = [], itemsize
    for length in reversed(lengths):
        strides.append(stride)
        stride = builder.mul(stride, length)
    array = context.make_array(array_type)(context, builder)
    data = builder.bitcast(data, item_type.as_pointer())
    populate_array(array, data, lengths, strides[::-1], itemsize, meminfo=None)
    return array._getvalue()


@intrinsic(prefer_literal=True)
def stack_array(typing_context: Any, length: Any) -> Any:
    """In compiled code, an uninitialised float64 array of constant length on the stack."""
    if not isinstance(length, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            data = builder.alloca(ir.ArrayType(ir.DoubleType(), length.literal_value))
            data.align = 64
        return borrowed_array(context, builder, signature.return_type, data, [length.literal_value])

    return types.float64[::1](length), generate


@intrinsic(prefer_literal=True)
def with_shape(typing_context: Any, array: Any, rows: Any, columns: Any) -> Any:
    """In compiled code, a C-ordered matrix again, with its constant shape known to LLVM."""
    if not isinstance(rows, types.IntegerLiteral) or not isinstance(columns, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = data_pointer(context, builder, array, values[0])
        return borrowed_array(
            context, builder, array, data, [rows.literal_value, columns.literal_value]
        )

    return array(array, rows, columns), generate


class Store(Protocol):
    """Keeps machine code between processes."""

    def load(self, key: str) -> Any: ...

    def save(self, key: str, data: bytes) -> None: ...


class _StoreCache(NullCache):
    def __init__(self, name: str, store: Store) -> None:
        self._name, self._store = name, store

    def _key(self, signature: Any, context: Any) -> str:
        return repr((self._name, signature, context.codegen().magic_tuple()))

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        context.refresh()
        if (entry := self._store.load(self._key(signature, context))) is None:
            return None
        # Parsing the LLVM code would be most of the wait, and only a caller's compiling needs it.
        symbols, ((name, kind, (machine_code, bitcode)), *rest) = entry
        context.codegen()._engine._defined_symbols.update(symbols)
        bare = name, kind, (machine_code, llvm.parse_assembly("").as_bitcode())
        result = CompileResult._rebuild(context, bare, *rest)
        result.library._get_module_for_linking = functools.cache(
            lambda: llvm.parse_bitcode(bitcode)
        )
        return result

    def save_overload(self, signature: Any, result: CompileResult) -> None:
        code = result.library._get_module_for_linking()
        symbols = [
            s.name for s in (*code.functions, *code.global_variables) if not s.is_declaration
        ]
        key = self._key(signature, result.target_context)
        self._store.save(key, serialize.dumps((symbols, result._reduce())))


def cache_in(store: Store, function: Any) -> None:
    """Makes a compiled function keep its machine code in `store`."""
    function._cache = _StoreCache(f"{function.__module__}.{function.__qualname__}", store)


def get_user_cache_directory(application: str) -> str:
    """Return the directory in which this operating system expects an application's cache."""
    return AppDirs(appname=application, appauthor=False).user_cache_dir
