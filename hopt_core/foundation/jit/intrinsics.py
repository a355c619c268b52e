"""The compiled forms of the hints, of a call into Python, and of the checks on what methods return.

Users' compiled code has first run in the interpreter, where the checks are whole. Types cannot change after that.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hopt_core.foundation import callbacks, hints, returned
from hopt_core.foundation.reading import is_ours
from hopt_core.foundation.records import Floats

WHOLE = (types.Integer, types.Boolean)
REAL = (*WHOLE, types.Float)
with_literals = intrinsic(prefer_literal=True)


@intrinsic
def rarely(typing_context: Any, condition: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(cgutils.bool_t, [cgutils.bool_t, cgutils.bool_t])
        expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
        return builder.call(expect, [args[0], cgutils.false_bit])

    return types.boolean(types.boolean), lower


def _assume_nonnegative(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    if not context.enable_boundscheck:  # where there are checks, users' numbers may come
        builder.assume(builder.icmp_signed(">=", args[0], cgutils.intp_t(0)))
    return args[0]


@intrinsic
def nonnegative(typing_context: Any, index: Any) -> Any:
    return types.intp(types.intp), _assume_nonnegative


@intrinsic
def window(typing_context: Any, array: Any, start: Any, length: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        if context.enable_boundscheck:
            size = builder.extract_value(view.shape, 0)
            late = builder.icmp_unsigned(">", args[1], size)
            long = builder.icmp_unsigned(">", args[2], builder.sub(size, args[1]))
            with cgutils.if_unlikely(builder, builder.or_(late, long)):
                context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
        _assume_nonnegative(context, builder, signature, args[2:])
        view.data = builder.gep(view.data, [args[1]], inbounds=True)
        view.nitems = args[2]
        view.shape = cgutils.pack_array(builder, [args[2]])
        context.nrt.incref(builder, array, args[0])
        return view._getvalue()

    return array(array, types.intp, types.intp), lower


@intrinsic
def call_python(typing_context: Any, callback: Any, address: Any, argument: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        gil = python.gil_ensure()
        number = python.long_from_longlong(args[2])
        result = python.call_function_objargs(builder.inttoptr(args[1], python.pyobj), [number])
        python.decref(number)
        python.decref(result)
        python.gil_release(gil)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)  # the exception is already set
        return context.get_dummy_value()

    return types.none(callback, types.int64, types.int64), lower


def _nothing(context: Any, *_: Any) -> Any:
    return context.get_dummy_value()


def _first_argument(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """numba has already converted it to the type in the signature."""
    context.nrt.incref(builder, signature.return_type, args[0])
    return args[0]


@intrinsic
def keepable(typing_context: Any, buffer: Any) -> Any:
    return buffer(buffer), _first_argument


def _fail_if(context: Any, builder: Any, condition: Any, signature: Any) -> None:
    record, complaint = signature.args[-2:]
    with cgutils.if_unlikely(builder, condition):
        message = f"{record.cls.__name__}.{complaint.literal_value}"
        context.call_conv.return_user_exc(builder, ValueError, (message,))


@with_literals
def require(typing_context: Any, holds: Any, shown: Any, record: Any, complaint: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _fail_if(context, builder, builder.not_(args[0]), signature)
        return context.get_dummy_value()

    return types.none(types.boolean, shown, record, complaint), lower


@with_literals
def require_written(typing_context: Any, result: Any, out: Any, record: Any, complaint: Any) -> Any:
    return types.none(result, out, record, complaint), _nothing


def _require_type(found: Any, kinds: Any, record: Any, complaint: Any) -> Any:
    """The type, less a None that a branch may return. Converting that raises an error when it comes."""
    found = found.type if isinstance(found, types.Optional) else found
    if not isinstance(found, kinds):
        raise ValueError(f"{record.cls.__name__}.{complaint.literal_value}: compiled, its type is {found}")
    return found


@with_literals
def as_number(typing_context: Any, value: Any, record: Any, complaint: Any) -> Any:
    _require_type(value, REAL, record, complaint)
    return types.float64(types.float64, record, complaint), _first_argument


@with_literals
def as_flag(typing_context: Any, value: Any, record: Any, complaint: Any) -> Any:
    _require_type(value, REAL, record, complaint)
    return types.boolean(types.boolean, record, complaint), _first_argument


@with_literals
def as_triple(typing_context: Any, value: Any, record: Any, complaint: Any) -> Any:
    triple = _require_type(value, types.BaseTuple, record, complaint)
    return triple(triple, record, complaint), _first_argument


def _index(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Where all the code is ours, no index is out of range."""
    if context.enable_boundscheck or not is_ours(signature.args[-2].cls):
        _fail_if(context, builder, builder.icmp_unsigned(">=", args[0], args[1]), signature)
    return _assume_nonnegative(context, builder, signature, args)


@with_literals
def as_index(typing_context: Any, value: Any, count: Any, record: Any, complaint: Any) -> Any:
    _require_type(value, WHOLE, record, complaint)
    return types.int64(types.int64, types.int64, record, complaint), _index


@with_literals
def as_point(typing_context: Any, value: Any, space: Any, like: Any, record: Any, complaint: Any) -> Any:
    """A vector becomes a tuple if `like` is one, and otherwise an array."""
    if isinstance(space, types.Integer):
        _require_type(value, WHOLE, record, complaint)
        return types.int64(types.int64, types.int64, like, record, complaint), _index
    given = _require_type(value, (types.BaseTuple, types.Array, types.List), record, complaint)
    if isinstance(given, types.Tuple | types.UniTuple):
        given = types.UniTuple(types.float64, len(given))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        length = context.get_function(len, types.intp(given))(builder, args[:1])
        wanted = context.make_array(space)(context, builder, args[1]).nitems
        _fail_if(context, builder, builder.icmp_signed("!=", length, wanted), signature)
        result = signature.return_type
        if isinstance(result, types.Array):
            return context.compile_internal(builder, _as_array, result(given), args[:1])
        if given == result:
            return args[0]
        member = types.float64(given, types.intp)
        places = map(cgutils.intp_t, range(len(result)))
        members = [context.compile_internal(builder, _member, member, [args[0], k]) for k in places]
        return context.make_tuple(builder, result, members)

    result = types.float64[::1]
    if isinstance(like, types.BaseTuple):
        result = types.BaseTuple.from_types(
            [types.float64] * len(like), getattr(like, "instance_class", None)
        )
    is_safe = given == result and is_ours(record.cls)  # our tasks neither change a state nor reuse its array
    return result(given, space, like, record, complaint), _first_argument if is_safe else lower


def _member(values: Any, k: int) -> Any:
    return np.float64(values[k])


def _as_array(values: Any) -> Floats:
    array = np.empty(len(values))
    for k in range(len(values)):
        array[k] = values[k]
    return array


def users_only(check: Callable[[], Any]) -> Any:
    """`check()` gives the compiled check, which is called for a user's record alone."""

    @intrinsic
    def compiled(typing_context: Any, record: Any, given: Any, result: Any) -> Any:
        if is_ours(record.cls):
            return types.none(record, given, result), _nothing
        callee = types.Dispatcher(check())

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            implementation = context.get_function(callee, signature)
            return implementation(builder, args)

        return callee.get_call_type(typing_context, (record, given, result), {}), lower

    return compiled


COMPILED_FORMS = {
    callbacks.call_python: call_python,
    hints.keepable: keepable,
    hints.nonnegative: nonnegative,
    hints.rarely: rarely,
    hints.window: window,
    returned.require: require,
    returned.require_written: require_written,
    returned.as_number: as_number,
    returned.as_flag: as_flag,
    returned.as_triple: as_triple,
    returned.as_index: as_index,
    returned.as_point: as_point,
}
