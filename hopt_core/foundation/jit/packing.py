"""How a record reaches compiled code: as the address of its fields, which lie end to end in 8-byte words.

A number is its bytes. An array is its address, shape and strides, a generator is numpy's `bitgen_t`, and a tuple or
another record lies in place. Python writes the words once, so a call converts nothing.
"""

import ctypes
import functools
import struct
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from hopt_core.foundation.records import Record, fields

WORD = 8
BIT_GENERATOR = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")
NUMBERS = {float: struct.Struct("d").pack, int: struct.Struct("q").pack, bool: struct.Struct("?7x").pack}
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Arguments:
    """A kernel's arguments, with an address for each record. Arguments of equal `kinds` have the same types."""

    def __init__(self, args: tuple[Any, ...]) -> None:
        self.held: list[Any] = []  # all that an address points to
        self.packed: dict[int, tuple[Any, bytes]] = {}
        self.values = list(args)
        kinds = []
        for k, value in enumerate(args):
            kind, words = self._pack(value)
            kinds.append(kind)
            if isinstance(value, Record):
                memory = np.frombuffer(words, np.int64).copy()  # which aligns it
                self.values[k] = memory.ctypes.data
                self.held.append(memory)
        self.kinds = tuple(kinds)

    def _pack(self, value: Any) -> tuple[Any, bytes]:
        """(what decides the value's type, its words)."""
        cls = type(value)
        if cls in NUMBERS:
            return cls, NUMBERS[cls](value)
        if isinstance(value, np.ndarray):
            self.held.append(value)
            words = _words(1 + 2 * value.ndim)(_data_of(value), *value.shape, *value.strides)
            return (value.dtype, value.ndim, value.flags.num), words
        if id(value) not in self.packed:
            self.held.append(value)
            self.packed[id(value)] = self._pack_anew(value)
        return self.packed[id(value)]

    def _pack_anew(self, value: Any) -> tuple[Any, bytes]:
        if isinstance(value, Record | tuple):
            members = fields(value) if isinstance(value, Record) else dict(enumerate(value))
            kinds, words = zip((type(value), b""), *map(self._pack, members.values()))
            return (*members, *kinds), b"".join(words)
        if isinstance(value, np.random.Generator):
            address = _pointer_in(value.bit_generator.capsule, b"BitGenerator")
            return type(value), ctypes.string_at(address, WORD * len(BIT_GENERATOR))
        number = np.asarray(value)
        return number.dtype, number.tobytes().ljust(WORD, b"\0")


def _data_of(array: np.ndarray) -> int:
    """`array.ctypes.data`, in a fifth of the time: numpy's C API keeps it right after the object's header."""
    return ctypes.c_ssize_t.from_address(id(array) + object.__basicsize__).value


@functools.cache
def _words(count: int) -> Any:
    return struct.Struct(f"{count}q").pack


def size_of(kind: Any) -> int:
    """The bytes that a value of this numba type takes."""
    if isinstance(kind, types.Array):
        return WORD * (1 + 2 * kind.ndim)
    if isinstance(kind, types.BaseTuple):
        return sum(map(size_of, kind))
    if isinstance(kind, types.NumPyRandomGeneratorType):
        return WORD * len(BIT_GENERATOR)
    if hasattr(kind, "offsets"):  # a record
        return kind.size
    return 2 * WORD if kind == types.complex128 else WORD


def unpack(context: Any, builder: Any, kind: Any, base: Any, offset: int) -> Any:
    """Emit the code that reads a value. An array or a generator has no owner, and so costs no reference counting."""

    def address(words: int) -> Any:
        return builder.gep(base, [cgutils.intp_t(offset + WORD * words)], inbounds=True)

    def load(words: int, llvm_type: Any) -> Any:
        value = builder.load(builder.bitcast(address(words), llvm_type.as_pointer()), align=WORD)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if hasattr(kind, "offsets"):
        return address(0)
    if isinstance(kind, types.BaseTuple):
        members = []
        for member in kind:
            members.append(unpack(context, builder, member, base, offset))
            offset += size_of(member)
        return context.make_tuple(builder, kind, members)
    if isinstance(kind, types.Array):
        item = context.get_data_type(kind.dtype)
        sizes = [load(1 + k, cgutils.intp_t) for k in range(2 * kind.ndim)]
        itemsize = cgutils.intp_t(context.get_abi_sizeof(item))
        return _array(context, builder, kind, load(0, item.as_pointer()), sizes, itemsize)
    if isinstance(kind, types.NumPyRandomGeneratorType):
        words = {name: load(k, cgutils.intp_t) for k, name in enumerate(BIT_GENERATOR)}
        bits = _struct(context, builder, types.NumPyRandomBitGeneratorType("bit_generator"), words)
        return _struct(context, builder, kind, {"bit_generator": bits})
    model = context.data_model_manager[kind]
    return model.from_data(builder, load(0, model.get_data_type()))


def _array(context: Any, builder: Any, kind: Any, data: Any, sizes: list[Any], itemsize: Any) -> Any:
    shape = sizes[: kind.ndim]
    strides = sizes[kind.ndim :]
    if kind.layout == "C" and kind.ndim:
        strides[-1] = itemsize  # as a constant, it lets loops be vectorised
    items = shape[0] if shape else cgutils.intp_t(1)
    for length in shape[1:]:
        items = builder.mul(items, length)
    members = {
        "data": data,
        "nitems": items,
        "itemsize": itemsize,
        "shape": cgutils.pack_array(builder, shape, cgutils.intp_t),
        "strides": cgutils.pack_array(builder, strides, cgutils.intp_t),
    }
    return _struct(context, builder, kind, members)


def _struct(context: Any, builder: Any, kind: Any, members: dict[str, Any]) -> Any:
    """The other members are zero."""
    model = context.data_model_manager[kind]
    value = ir.Constant(model.get_value_type(), None)
    for name, member in members.items():
        value = model.set(builder, value, member, name)
    return value
