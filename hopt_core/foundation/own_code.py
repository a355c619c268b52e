"""Our own code as it is in memory, for its fingerprint.

The package's files do not tell all: a notebook may set `pendulum.GRAVITY`, or replace a method. Every call
of a kernel asks, so the answer is kept for as long as each name that went into it has the same value.
"""

import functools
import hashlib
from collections.abc import Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from hopt_core.foundation.reading import codes, is_jitted, is_ours, module_of

CONSTANTS = (type(None), int, float, complex, str, np.generic)


class Survey:
    """The functions and constants that a function, class or module of ours leads to."""

    def __init__(self, thing: Any) -> None:
        self.hash = hashlib.sha256(f"{module_of(thing)} {thing.__name__}".encode())
        self.others: list[Any] = []  # arrays and others' code, which must be read afresh each time
        self.lookups: list[tuple[Mapping[str, Any], str, Any]] = []
        self.sizes: list[tuple[Mapping[str, Any], int]] = []
        self.functions: dict[FunctionType, CodeType] = {}
        if isinstance(thing, FunctionType):
            self.follow(thing)
        elif not isinstance(thing, ModuleType):
            for base in filter(is_ours, thing.__mro__):
                self.read_class(vars(base))

    def holds(self) -> bool:
        """Whether all that was read is still as it was."""
        return (
            all(namespace.get(name) is value for namespace, name, value in self.lookups)
            and all(len(namespace) == size for namespace, size in self.sizes)
            and all(function.__code__ is code for function, code in self.functions.items())
        )

    def read_class(self, namespace: Mapping[str, Any]) -> None:
        self.sizes.append((namespace, len(namespace)))
        for name in sorted(namespace):
            if not name.startswith("__"):
                self.read(namespace, name)

    def read(self, namespace: Mapping[str, Any], name: str) -> None:
        value = namespace[name]
        self.lookups.append((namespace, name, value))
        if _is_constant(value):
            self.hash.update(f"{name}={value!r};".encode())
        elif isinstance(value, FunctionType) and is_ours(value) and not value.__closure__:
            self.hash.update(f"{name}={value.__module__}.{value.__qualname__};".encode())
            self.follow(value)
        elif isinstance(value, FunctionType | np.ndarray) or is_jitted(value):
            self.hash.update(f"{name};".encode())
            self.others.append(value)

    def follow(self, function: FunctionType) -> None:
        if function in self.functions:
            return
        self.functions[function] = function.__code__
        text, names = _summary(function.__code__)
        self.hash.update(text)
        self.hash.update(repr(_constants(function.__defaults__ or ())).encode())
        for name in names:
            if name in function.__globals__ and not name.startswith("__"):
                self.read(function.__globals__, name)


_surveys: WeakKeyDictionary[Any, Survey] = WeakKeyDictionary()


def own_code(thing: Any) -> tuple[bytes, list[Any]]:
    """A hash of our part of a function, class or module, and the other values that it leads to."""
    survey = _surveys.get(thing)
    if survey is None or not survey.holds():
        survey = Survey(thing)
        _surveys[thing] = survey
    return survey.hash.digest(), survey.others


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, CONSTANTS)


def _constants(values: tuple[Any, ...]) -> list[Any]:
    return [value for value in values if _is_constant(value)]


@functools.cache
def _summary(code: CodeType) -> tuple[bytes, list[str]]:
    """The code's instructions and constants, and every name in it."""
    inner = list(codes(code))
    text = [(each.co_code, each.co_names, _constants(each.co_consts)) for each in inner]
    names = {name for each in inner for name in each.co_names}
    return repr(text).encode(), sorted(names)
