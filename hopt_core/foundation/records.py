"""Records: ordinary Python objects whose methods also run compiled."""

import functools
import inspect
import io
from collections.abc import Iterator
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
import numpy.typing as npt

from hopt_core.foundation.contents import attributes_of
from hopt_core.foundation.copying import Shared, can_copy, copy_of
from hopt_core.foundation.reading import is_ours, module_of

Floats = npt.NDArray[np.float64]
Integers = npt.NDArray[np.int64]
Flags = npt.NDArray[np.bool_]


@runtime_checkable
class Lock(Protocol):
    """The locks of threads and processes have no class in common."""

    def acquire(self) -> Any: ...


SHARED = (io.IOBase, Lock)  # what runs are meant to share


class Record:
    """The base of tasks, parts and learning agents.

    Compiled code can call any method and read any public attribute that is a number, an array, a tuple
    of numbers or another record. It cannot assign attributes, so whatever changes lives in an array.
    """

    classes: ClassVar[dict[str, type["Record"]]] = {}
    # A user's subclass may write these methods, whose results are checked or harmless. If it replaces any
    # other of ours, the whole compiled loop checks every index.
    _open_methods: ClassVar[tuple[str, ...] | None] = None
    _call: tuple[tuple[Any, ...], dict[str, Any]]

    def __init_subclass__(cls) -> None:
        Record.classes[class_name(cls)] = cls

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        record = super().__new__(cls)
        vars(record)["_call"] = (args, kwargs)  # saved results rebuild a record from these
        return record

    def __repr__(self) -> str:
        simple = str | int | float | Record
        texts = [f"{name}={value!r}" for name, value in arguments(self).items() if isinstance(value, simple)]
        short = [text for text in texts if len(text) < 80]
        return f"{type(self).__name__}({', '.join(short)})"

    def copy(self) -> Self:
        """A record that behaves as this one does, and shares nothing with it that can change."""
        return copy_of(self)

    def _attributes_to_copy(self) -> dict[str, Any]:
        """In our own classes only the instance changes. A user's may keep things in the class too."""
        cls = type(self)
        if is_ours(cls):
            attributes = dict(vars(self))
            shared = ["_call"]
        else:
            attributes = _changeable_class_data(cls) | vars(self) | attributes_of(self)
            shared = ["_call", *(name for name, value in attributes.items() if self._shares(value))]
        return attributes | {name: Shared(attributes[name]) for name in shared if name in attributes}

    def _shares(self, value: Any) -> bool:
        """A subclass that has its own `copy` replaces there what cannot be copied."""
        return isinstance(value, SHARED) or (type(self).copy is not Record.copy and not can_copy(value, self))


FIELDS = (float, Record, np.random.Generator)


class Fixed:
    """An attribute that others are worked out from, so that a new value would not take effect."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, record: Record, value: Any) -> None:
        present = vars(record).setdefault(self.name, value)
        if present is not value and not (np.isscalar(value) and np.array_equal(present, value)):
            kind = type(record).__name__
            raise AttributeError(
                f"{kind}.{self.name} cannot be changed; make a new {kind} with the value you want"
            )


def fixed() -> Any:
    """In a class body: this attribute is set once."""
    return Fixed()


def class_data(cls: type) -> dict[str, Any]:
    """What the user wrote in this class or in its bases, apart from methods and properties."""
    names = {name for base in cls.__mro__ if not is_ours(base) for name in vars(base)}
    found = {name: inspect.getattr_static(cls, name) for name in sorted(names)}
    return {name: value for name, value in found.items() if _is_data(name, value)}


def _changeable_class_data(cls: type) -> dict[str, Any]:
    return {name: value for name, value in class_data(cls).items() if not _is_constant(value)}


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return value is None or isinstance(value, int | float | str | type)


def _is_data(name: str, value: Any) -> bool:
    is_code = hasattr(type(value), "__get__")  # a method or a property
    return not is_code and not name.startswith(("__", "_abc_"))


def class_name(cls: type) -> str:
    """Our classes go by their bare names, which survive a move to another module."""
    return cls.__name__ if is_ours(cls) else f"{cls.__module__}.{cls.__qualname__}"


def arguments(record: Record) -> dict[str, Any]:
    """The arguments that built the record, by name, with defaults filled in."""
    cls = type(record)
    if cls.__init__ is object.__init__:
        return {}
    args, kwargs = record._call
    bound = inspect.signature(cls.__init__).bind(record, *args, **kwargs)
    bound.apply_defaults()
    _, *after_self = bound.arguments.items()
    return {
        name: value for name, value in after_self if module_of(type(value)) != "dataclasses"
    }  # no <factory>


def _public_names(cls: type, own: tuple[str, ...]) -> list[str]:
    inherited = {name for name in dir(cls) if name[0] != "_" and _is_field(getattr(cls, name))}
    return sorted(inherited | {name for name in own if name[0] != "_"})


_our_public_names = functools.cache(_public_names)  # a user may add to a class at any time


def _is_field(value: object) -> bool:
    if type(value) is np.ndarray:
        return _is_numeric(value.dtype)
    if isinstance(value, FIELDS):
        return True
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return _is_numeric(value.dtype) and not hasattr(value, "mask")
    if isinstance(value, int):
        return -(2**63) <= value < 2**63
    return isinstance(value, tuple) and all(map(_is_field, value))


@functools.cache
def _is_numeric(dtype: np.dtype) -> bool:
    """Whether numba has the type: it lacks half and extended precision, and foreign byte orders."""
    if dtype.names:
        return all(_is_numeric(dtype[name].base) for name in dtype.names)
    return dtype.isnative and dtype.char in "?bBhHiIlLqQpPfdFD"


def fields(record: Record) -> dict[str, Any]:
    """The attributes that compiled code can read."""
    cls: type = type(record)
    public_names = _our_public_names if is_ours(cls) else _public_names
    names = public_names(cls, tuple(vars(record)))
    return {name: value for name in names if _is_field(value := getattr(record, name))}


def records_in(value: Any) -> Iterator[Record]:
    """The records that compiled code can reach from a value."""
    if isinstance(value, Record):
        yield value
        value = tuple(member for name, member in vars(value).items() if name[0] != "_")
    if isinstance(value, tuple):
        for member in value:
            yield from records_in(member)


def users_records(value: Any) -> list[Record]:
    return [record for record in records_in(value) if not is_ours(type(record))]
