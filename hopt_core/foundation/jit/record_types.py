"""Teach numba to take records as they are, so that each formula has one source.

A record's methods are compiled on first use, and inlined.
"""

import functools
import inspect
from itertools import accumulate
from types import FunctionType
from typing import Any

import numba
from numba import types
from numba.core.errors import TypingError
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

from hopt_core.foundation.fingerprints import fingerprint
from hopt_core.foundation.jit.errors import explained
from hopt_core.foundation.jit.packing import size_of, unpack
from hopt_core.foundation.jit.translation import inlined
from hopt_core.foundation.reading import is_ours
from hopt_core.foundation.records import Record, fields, records_in


class RecordType(types.Type):
    """numba's type for the records of one class with one set of field types.

    `code` is a fingerprint of the class's methods. Those of a `guarded` record check every index.
    The name is a hash of all this, so that machine code from different processes can be loaded side by side.
    """

    def __init__(self, cls: type, layout: dict[str, Any], code: str, guarded: bool) -> None:
        self.cls = cls
        self.fields = layout
        self.guarded = guarded
        *offsets, self.size = accumulate(map(size_of, layout.values()), initial=0)
        self.offsets = dict(zip(layout, offsets))
        field_types = [(name, full_name(field)) for name, field in layout.items()]
        described = repr([code, guarded, *field_types])
        super().__init__(f"{cls.__name__}#{fingerprint(described)[:24]}")
        self.identity = (self.name, cls, *layout.values())  # a redefined class is a new type
        self.hash = hash(self.identity)

    @property
    def key(self) -> Any:
        return self.identity

    def __hash__(self) -> int:
        return self.hash

    def __reduce__(self) -> Any:
        """Machine code that is loaded from disk has no more use for its types."""
        return types.Opaque, (self.name,)


register_model(RecordType)(models.OpaqueModel)


def type_of(value: Any, guarded: bool) -> Any:
    """The type, tied to the present code of its classes. A user's record is guarded, with all that it holds."""
    if isinstance(value, Record):
        guarded = guarded or not is_ours(type(value))
        layout = {name: type_of(field, guarded) for name, field in fields(value).items()}
        return RecordType(type(value), layout, _methods(type(value)), guarded)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([type_of(member, guarded) for member in value], type(value))
    return numba.typeof(value)


def full_name(numba_type: Any) -> str:
    """A type's name, with the field names of a named tuple."""
    if not isinstance(numba_type, types.BaseTuple):
        return numba_type.name
    names = numba_type.fields if isinstance(numba_type, types.BaseNamedTuple) else ""
    return f"{names}({', '.join(map(full_name, numba_type))})"


def is_unchecked(value: Any) -> bool:
    """Whether it holds a user's record that can hand our code a number that nothing checks."""
    return any(_replaces_ours(type(record)) for record in records_in(value))


def _replaces_ours(cls: Any) -> bool:
    """Whether a user's class replaces a method of ours other than its `_open_methods`."""
    if is_ours(cls):
        return False
    if cls._open_methods is None:
        return True
    ours = {name for base in cls.__mro__ if is_ours(base) for name in vars(base) if name[0] != "_"}
    methods = [getattr(cls, name) for name in ours.difference(cls._open_methods, ["copy"])]
    return any(inspect.isfunction(method) and not is_ours(method) for method in methods)


def _methods(cls: type) -> str:
    """A fingerprint of the methods. One that has none is never compiled, so it may do what it likes."""
    if is_ours(cls):
        return fingerprint(cls)
    found: list[Any] = [cls.__name__]
    for base in cls.__mro__:
        if is_ours(base):
            found.append(base)
            continue
        for name, value in sorted(vars(base).items()):
            if isinstance(value, FunctionType | staticmethod) and not name.startswith("__"):
                try:
                    found.append((name, fingerprint(value)))
                except ValueError:
                    found.append(name)
    return fingerprint(found)


@unbox(RecordType)
def _unbox(record: RecordType, address: Any, c: Any) -> Any:
    return NativeValue(c.pyapi.long_as_voidptr(address))


@lower_getattr_generic(RecordType)
def _read_field(context: Any, builder: Any, record: RecordType, pointer: Any, name: str) -> Any:
    return unpack(context, builder, record.fields[name], pointer, record.offsets[name])


@infer_getattr
class _Attributes(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        if name in record.fields:
            return record.fields[name]
        value = inspect.getattr_static(record.cls, name, None)
        if isinstance(value, FunctionType | staticmethod) and not name.startswith("__"):
            return types.BoundFunction(_method_call(record, name), record)
        raise TypingError(
            f"`{record.cls.__name__}.{name}` is not a method, nor a public number, array or tuple of them."
        )


@functools.cache
def _method_call(record: RecordType, name: str) -> type:
    """Register how a call of one method is typed and lowered."""
    function = getattr(record.cls, name)
    title = f"{record.cls.__name__}.{name}"
    static = isinstance(inspect.getattr_static(record.cls, name), staticmethod)
    with explained(function, title):
        method = types.Dispatcher(inlined(function, record.guarded))

    class Call(AbstractTemplate):
        key = (record, name)

        def generic(self, args: tuple[Any, ...], kws: dict[str, Any]) -> Any:
            with explained(function, title):
                if static:
                    return method.get_call_type(self.context, args, kws).replace(recvr=record)
                return method.get_call_type(self.context, (record, *args), kws).as_method()

    @lower_builtin(Call.key, record, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if static:
            signature = signature.replace(args=signature.args[1:])
            args = args[1:]
        implementation = context.get_function(method, signature)
        return implementation(builder, args)

    return Call
