"""The one way to copy a task, an environment or a policy: for a run, an evaluation or another process.

It is pickling, which follows closures where `deepcopy` does not. To that it adds that a view stays a view of its
array, and that an environment which pickles as its constructor's arguments keeps what was changed in it.
"""

import copy
import io
import operator
import pickle
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import numpy as np

from hopt_core.foundation.contents import contents, readings, set_attribute
from hopt_core.foundation.fingerprints import changed_since_built, is_ezpickle
from hopt_core.foundation.reading import is_users, is_users_own

T = TypeVar("T")
USE_A_FACTORY = (
    "Pass a function that makes it instead, such as `lambda: gymnasium.make(...)`. "
    "For a saved result, give that to `Result.load` as `task`"
)


def copy_of(thing: T) -> T:
    """A copy that behaves as the thing does, and shares nothing with it that can change."""
    shared: list[Any] = []
    try:
        return Unpacker(pack(thing, shared), shared).load()
    except Exception as error:  # each class refuses in its own way
        if hasattr(thing, "_origin"):  # the error is the factory's own
            raise
        raise ValueError(
            f"each run needs its own copy of {_culprit(thing)}, which cannot be made: {error}. {USE_A_FACTORY}"
        ) from error


def pack(thing: Any, shared: list[Any] | None = None) -> bytes:
    """Bytes that `pickle.loads` takes in any process; or, with a list to fill with `shared` objects, in this one."""
    file = io.BytesIO()
    Packer(file, thing, shared).dump(thing)
    return file.getvalue()


def refuse_outside_references(task: Any) -> None:
    """A method that reaches its own task or environment through a global would, in a copy, read the original."""
    held = contents(task)
    layers = {id(each) for each in held if hasattr(type(each), "step")}
    for reading in readings(map(type, held)):
        if any(id(each) in layers for each in contents(reading.value)):
            raise ValueError(
                f"{task} cannot be copied faithfully, since {reading} would still be the original. "
                "Reach it through `self`, or pass a function that makes the task"
            )


def can_copy(value: Any, owner: Any) -> bool:
    """Whether one of the owner's attributes can be copied, whatever the others are."""
    try:
        Packer(io.BytesIO(), None, [], owner).dump(value)
    except Exception:  # each class refuses in its own way
        return False
    return True


def _culprit(thing: Any) -> str:
    if hasattr(thing, "_attributes_to_copy"):
        for name, value in thing._attributes_to_copy().items():
            if not can_copy(value, thing):
                return f"{type(thing).__name__}.{name}"
    return str(thing)


class Shared(NamedTuple):
    """Marks a value that the copy is to have itself."""

    value: Any


NEVER_COPIED = (Shared, type, ModuleType, CodeType, np.dtype, np.ufunc)  # within a process


class Packer(cloudpickle.Pickler):
    """`root` is what is being copied. The `owner` of the attributes that are being packed is left out."""

    def __init__(self, file: io.BytesIO, root: Any, shared: list[Any] | None, owner: Any = None) -> None:
        super().__init__(file)
        self.root = root
        self.shared = shared
        self.owner = owner

    def reducer_override(self, thing: Any) -> Any:
        if thing is self.owner:
            return tuple, ()
        if type(thing) is np.ndarray and not thing.dtype.hasobject:
            return self._array(thing)
        if isinstance(thing, FunctionType):
            return self._function(thing)
        if self.shared is not None and (isinstance(thing, NEVER_COPIED) or type(thing) is object):
            self.shared.append(thing.value if isinstance(thing, Shared) else thing)
            return _shared, (len(self.shared) - 1,)
        if isinstance(thing, type):
            return super().reducer_override(thing)
        if "_origin" in getattr(thing, "__dict__", ()):  # see `factories.py`
            make, factory, changed = thing._origin.recipe()
            return make, (self._sharing(factory), changed)
        if self.shared is not None:
            reduced = self._by_its_own_rule(thing)
            if reduced:
                return reduced
        if is_ezpickle(thing):
            constructor = (type(thing), thing._ezpickle_args, thing._ezpickle_kwargs)
            return _built, constructor, changed_since_built(thing), None, None, _update
        return NotImplemented

    def _sharing(self, thing: Any) -> Any:
        return thing if self.shared is None else Shared(thing)

    def _array(self, array: np.ndarray) -> Any:
        whole = _owner(array)
        if whole is not array and whole.flags.forc:
            offset = array.ctypes.data - whole.ctypes.data
            return _view, (whole, offset, array.shape, array.strides, array.dtype, array.flags.writeable)
        if self.shared is None:
            return NotImplemented
        self.shared.append(array)
        return _shared, (len(self.shared) - 1, array.flags.writeable)  # a read-only one cannot change

    def _function(self, function: FunctionType) -> Any:
        """A user's function is copied with the variables that it reads, since one of them may be the task."""
        if not is_users_own(function):
            return super().reducer_override(function)
        nameless = FunctionType(function.__code__, function.__globals__, None, None, function.__closure__)
        nameless.__defaults__ = function.__defaults__
        nameless.__kwdefaults__ = function.__kwdefaults__
        nameless.__dict__ = function.__dict__
        return super().reducer_override(nameless)  # it is not the one under its name, so it goes by value

    def _by_its_own_rule(self, thing: Any) -> Any:
        cls = type(thing)
        if hasattr(cls, "_attributes_to_copy"):
            if thing is not self.root and is_users(cls.copy):
                return operator.methodcaller("copy"), (Shared(thing),)
            if not hasattr(cls, "__setstate__"):
                return _blank, (cls,), thing._attributes_to_copy(), None, None, _update
        elif hasattr(cls, "__deepcopy__") and is_users(cls):
            return copy.deepcopy, (Shared(thing),)
        return None


class Unpacker(pickle.Unpickler):
    def __init__(self, packed: bytes, shared: list[Any]) -> None:
        super().__init__(io.BytesIO(packed))
        self.shared = shared

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, "_shared"):
            return partial(_shared, self.shared)
        return super().find_class(module, name)


def _shared(shared: list[Any], number: int, as_copy: bool = False) -> Any:
    """`Unpacker` supplies the list."""
    return shared[number].copy("K") if as_copy else shared[number]


def _blank(cls: type) -> Any:
    return object.__new__(cls)


def _built(cls: type, args: Any, kwargs: Any) -> Any:
    return cls(*args, **kwargs)


def _update(thing: Any, attributes: dict[str, Any]) -> None:
    if not hasattr(thing, "__slots__"):  # the usual case, and much the quicker
        vars(thing).update(attributes)
        return
    for name, value in attributes.items():
        set_attribute(thing, name, value)


def _owner(array: np.ndarray) -> np.ndarray:
    """The outermost array that this one is a view of."""
    base = array.base
    while base is not None:
        if type(base) is np.ndarray:
            array = base
        base = getattr(base, "base", None)
    return array


def _view(
    whole: np.ndarray, offset: int, shape: Any, strides: Any, dtype: Any, writeable: bool
) -> np.ndarray:
    view = np.ndarray(shape, dtype, whole, offset, strides)
    view.flags.writeable &= writeable
    return view
