"""Teach numba to take records as they are, so that each formula has one source.

A record reaches compiled code as a pointer to its fields. Its methods, and the plain functions they call,
are compiled on first use and inlined. Nothing is cached on disk, so an edit is never ignored.
"""

import functools
import inspect
import itertools
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, errors
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from hopt_core.foundation.inlining import InlineOnly
from hopt_core.foundation.records import Floats, Record, code_digest, fields, is_ours, outside_values


class CompileError(TypeError):
    """A method uses Python that numba cannot compile."""


@functools.cache
def kernel(function: Callable[..., Any]) -> Any:
    """The compiled form of a function of records. It releases the GIL, so threads run it in parallel."""
    return numba.njit(
        _with_compiled_helpers(function, ""), nogil=True, error_model="numpy", no_cfunc_wrapper=True
    )


def reorderable(function: Any) -> Any:
    """Let the compiler reorder a function's sums, which it must do to vectorise them."""
    function.fastmath = {"reassoc", "contract"}
    return function


def window(array: Floats, start: int, length: int) -> Floats:
    """A slice that is known to lie within the array. Compiled, it skips the clamping that slices need."""
    return array[start : start + length]


@intrinsic
def _window(typing_context: Any, array: Any, start: Any, length: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        view.data, view.nitems = builder.gep(view.data, [args[1]], inbounds=True), args[2]
        view.shape = cgutils.pack_array(builder, [args[2]])
        context.nrt.incref(builder, array, args[0])
        return view._getvalue()

    return array(array, types.intp, types.intp), lower


@functools.cache
def _inlined(function: Any, digest: str) -> Any:
    if function is window:
        return _window
    return numba.njit(
        _with_compiled_helpers(function, digest),
        forceinline=True,
        error_model="numpy",
        fastmath=getattr(function, "fastmath", False),
        boundscheck=not is_ours(function),  # a user's slip raises IndexError instead of corrupting memory
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        pipeline_class=InlineOnly,
    )


def _with_compiled_helpers(function: Any, digest: str) -> FunctionType:
    """A copy of the function in which the plain functions it calls are compiled too."""
    outside = outside_values(function)
    for name, value in outside.items():
        if inspect.isfunction(value) and value is not function:
            if is_ours(value):
                outside[name] = _inlined(value, "")
            elif not value.__module__.startswith(("numpy", "numba", "scipy")):
                outside[name] = _inlined(value, digest)
    cells = tuple(CellType(outside[name]) for name in function.__code__.co_freevars)
    return FunctionType(function.__code__, function.__globals__ | outside, None, function.__defaults__, cells)


class RecordType(types.Type):
    """numba's type for the records of one class with one set of field types."""

    serial = itertools.count()

    def __init__(self, cls: type, digest: str, layout: dict[str, Any]) -> None:
        self.cls, self.digest, self.fields = cls, digest, layout
        self.contents = types.Tuple(list(self.fields.values()))
        super().__init__(f"{cls.__name__}#{next(self.serial)}")  # a redefined class is a new type

    def method(self, name: str) -> Any:
        function = getattr(self.cls, name)
        return types.Dispatcher(_inlined(function, "" if is_ours(function) else self.digest))


register_model(RecordType)(models.OpaqueModel)
_record_types: dict[tuple[Any, ...], RecordType] = {}


@typeof_impl.register(Record)
def _type_of(record: Record, context: Any) -> RecordType:
    cls, values = type(record), fields(record)
    digest = "" if is_ours(cls) else code_digest(cls)
    key = (cls, digest, *values, *(_kind(value, context) for value in values.values()))
    if key not in _record_types:
        layout = {name: typeof_impl(value, context) for name, value in values.items()}
        _record_types.setdefault(key, RecordType(cls, digest, layout))  # another thread may have been first
    return _record_types[key]


def _kind(value: Any, context: Any) -> Any:
    """What decides a value's numba type. It is far quicker to find than the type, and every run needs it."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return (
            value.dtype,
            value.ndim,
            flags.c_contiguous or 2 * flags.f_contiguous,
            flags.writeable,
            flags.aligned,
        )
    return type(value) if isinstance(value, int | float) else typeof_impl(value, context)


@unbox(RecordType)
def _unbox(record: RecordType, instance: Any, c: Any) -> Any:
    values = []
    for name, field in record.fields.items():
        attribute = c.pyapi.object_getattr_string(instance, name)
        values.append(c.unbox(field, attribute).value)
        c.context.nrt.decref(c.builder, field, values[-1])  # the Python object outlives the call
        c.pyapi.decref(attribute)
    contents = cgutils.alloca_once_value(c.builder, c.context.make_tuple(c.builder, record.contents, values))
    return NativeValue(c.builder.bitcast(contents, cgutils.voidptr_t))


@lower_getattr_generic(RecordType)
def _read_field(context: Any, builder: Any, record: RecordType, pointer: Any, name: str) -> Any:
    contents = builder.bitcast(pointer, context.get_value_type(record.contents).as_pointer())
    value = builder.load(cgutils.gep_inbounds(builder, contents, 0, list(record.fields).index(name)))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return _uncounted(context, builder, record.fields[name], value)


def _uncounted(context: Any, builder: Any, field: Any, value: Any) -> Any:
    """Drop an array's or a generator's owner: with none, the compiler removes its reference counting."""
    if isinstance(field, types.Array | types.NumPyRandomGeneratorType):
        owner = context.data_model_manager[field].get_field_position("meminfo")
        return builder.insert_value(value, ir.Constant(value.type.elements[owner], None), owner)
    if isinstance(field, types.BaseTuple):
        for k, member in enumerate(field):
            value = builder.insert_value(
                value, _uncounted(context, builder, member, builder.extract_value(value, k)), k
            )
    return value


@infer_getattr
class _Attributes(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        if inspect.isfunction(getattr(record.cls, name, None)):
            return types.BoundFunction(_method_call(record, name), record)
        return record.fields.get(name)


@functools.cache
def _method_call(record: RecordType, name: str) -> type:
    """Register how a call of one method is typed and lowered."""
    method = record.method(name)

    class Call(AbstractTemplate):
        key = (record, name)

        def generic(self, args: tuple[Any, ...], kws: dict[str, Any]) -> Any:
            try:
                return method.get_call_type(self.context, (record, *args), kws).as_method()
            except (errors.NumbaError, errors.UnsupportedBytecodeError, TypeError) as error:
                raise _explained(record.cls, name, error) from None

    @lower_builtin(Call.key, record, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        implementation = context.get_function(method, signature)
        context.add_linking_libs(getattr(implementation, "libs", ()))
        return implementation(builder, args)

    return Call


def _explained(cls: type, name: str, error: Exception) -> CompileError:
    if isinstance(error, CompileError):
        return error
    code = getattr(cls, name).__code__
    line = getattr(getattr(error, "loc", None), "line", None) or code.co_firstlineno
    cause = "\n".join(text for text in str(error).splitlines()[:14] if "nopython mode pipeline" not in text)
    return CompileError(
        f"{cls.__name__}.{name} cannot be compiled, at line {line} of {code.co_filename}:\n{cause}\n"
        "Compiled methods can use numbers, tuples, arrays, `math` and most of numpy. They can read "
        "attributes of those kinds (no lists or properties), and write into arrays, but not assign attributes. "
        "train(..., compiled=False) runs any Python, slowly."
    )
