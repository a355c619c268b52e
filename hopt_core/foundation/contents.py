"""All that an object holds, and all that the methods of the user's classes in it read from outside."""

import gc
import io
import logging
from collections.abc import Iterable
from itertools import filterfalse
from types import CodeType, FrameType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from hopt_core.foundation.reading import closure, imported_values, is_users_own, outside_values

ENDS = (type, ModuleType, CodeType, FrameType, io.IOBase, logging.Logger)  # these lead to everything else
PROVENANCE = ("_call", "_origin", "_cached_spec")  # attributes that only say how an object was made
SCALARS = {type(None), bool, int, float, str, np.float64, np.int64}
CONTAINERS = {list, tuple, dict}


def attributes_of(thing: Any) -> dict[str, Any]:
    """Its own, in slots too."""
    attributes = dict(getattr(thing, "__dict__", {}))
    if hasattr(thing, "__slots__"):
        state: Any = object.__getstate__(thing)
        attributes |= state[1] if isinstance(state, tuple) else {}
    return {name: value for name, value in attributes.items() if name not in PROVENANCE}


def set_attribute(thing: Any, name: str, value: Any) -> None:
    """Past any property or frozen class, as a copy must."""
    if hasattr(thing, "__dict__") and not isinstance(getattr(type(thing), name, None), MemberDescriptorType):
        vars(thing)[name] = value
    else:
        object.__setattr__(thing, name, value)


def contents(thing: Any) -> list[Any]:
    """The thing and each object within it, in an order that is the same for equal things."""
    found = {id(thing): thing}
    level = [thing]
    while level:
        members = gc.get_referents(*[each for each in level if type(each) in CONTAINERS])
        for each in level:
            if type(each) not in CONTAINERS:
                members += _members(each)
        new = {id(each): each for each in members if type(each) not in SCALARS}
        level = [new[key] for key in filterfalse(found.__contains__, new)]
        found |= new
    return [each for each in found.values() if type(each) not in CONTAINERS]


def _members(thing: Any) -> list[Any]:
    if isinstance(thing, ENDS):
        return []
    if isinstance(thing, np.ndarray):
        return list(thing.flat) if thing.dtype == object else []
    if isinstance(thing, FunctionType):
        variables = outside_values(thing) if is_users_own(thing) else closure(thing)
        return [*variables.values(), thing.__defaults__, thing.__kwdefaults__]
    attributes = getattr(thing, "__dict__", None) or {}
    if any(name in attributes for name in PROVENANCE):
        return list(attributes_of(thing).values())
    return [*attributes.values(), *(each for each in gc.get_referents(thing) if each is not attributes)]


class Reading(NamedTuple):
    """A value that a function reads from outside itself, by a name such as "config.WAGE"."""

    function: FunctionType
    name: str
    value: Any

    def __str__(self) -> str:
        return f"`{self.name}` in {self.function.__qualname__}"


def readings(code: Iterable[Any]) -> list[Reading]:
    """What the user's own code among these classes and functions reads, directly or not."""
    found = []
    seen = {}
    waiting = list(code)
    for thing in waiting:  # the list grows
        each = thing if isinstance(thing, type | FunctionType) else type(thing)
        if id(each) in seen:
            continue
        seen[id(each)] = each
        if isinstance(each, type):
            waiting += class_contents(each)
        elif is_users_own(each):
            read = outside_values(each) | {"import": imported_values(each)}
            found += [Reading(each, name, value) for name, value in read.items()]
            waiting += contents(list(read.values()))
    return found


def class_contents(cls: type) -> list[Any]:
    """The user's methods and data, apart from the constructor, which has done its work."""
    found = []
    for base in filter(is_users_own, cls.__mro__):
        for name, value in vars(base).items():
            if name != "__init__" and not name.startswith("__annotate"):
                found += contents(value)
    return found
