"""What has changed in an object, as plain data that another like it can take up, and that a file can hold."""

import copy
import hashlib
import io
import logging
import pickle
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from types import CellType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from hopt_core.foundation.contents import PROVENANCE
from hopt_core.foundation.fingerprints import fingerprint
from hopt_core.foundation.randomness import GENERATORS
from hopt_core.foundation.reading import is_library, module_of

Path = tuple[Any, ...]  # attribute names, keys and indices, from the outside in
Snapshot = dict[Path, tuple[Any, Any]]  # each value, and a summary of it as it was
Change = tuple[Path, Any, bool]  # where; the value now; whether it is the same object, written into
STATELESS = (*GENERATORS, ModuleType, io.IOBase, logging.Logger)  # each copy seeds its generators anew


class Layout(NamedTuple):
    """The summary of a value whose members are summarised one by one."""

    kind: Any
    keys: list[Any]


def snapshot(thing: Any) -> Snapshot:
    """What to give `changes` later."""
    return {path: (value, summary) for path, value, summary in _walk(thing, (), set()) if path}


def changes(thing: Any, before: Snapshot) -> list[Change]:
    """The outermost values that differ."""
    found: dict[Path, Change] = {}
    for path, value, summary in _walk(thing, (), set()):
        old, old_summary = before.get(path, (None, None))
        if path and summary != old_summary and not any(path[:k] in found for k in range(len(path))):
            found[path] = (path, value, value is old)
    return list(found.values())


def differ(first: Any, second: Any) -> bool:
    return bool(changes(SimpleNamespace(value=second), snapshot(SimpleNamespace(value=first))))


def plain_part(changed: list[Change]) -> list[Change]:
    """The changes of those objects whose changes are all plain data. Half of an object's might not work."""
    spoiled = {path[:-1] for path, value, _ in changed if _plain_digest((path, value)) is None}
    return [change for change in changed if change[0][:-1] not in spoiled]


def apply(thing: Any, changed: list[Change]) -> None:
    """Make these changes. What was written into is written into again, since something may be a view of it."""
    for (*way, key), value, in_place in copy.deepcopy(changed):
        owner = member_at(thing, tuple(way))
        if in_place and _can_take(_members(owner).get(key), value):
            _overwrite(_members(owner)[key], value)
        elif isinstance(owner, list | dict | deque):
            owner[key] = value
        elif key in getattr(owner, "__dict__", ()):
            vars(owner)[key] = value
        else:
            object.__setattr__(owner, key, value)


def member_at(thing: Any, path: Path) -> Any:
    for key in path:
        thing = _members(thing)[key]
    return thing


def _can_take(target: Any, value: Any) -> bool:
    if isinstance(target, np.ndarray):
        return target.shape == np.shape(value)
    return type(target) is type(value) and hasattr(target, "clear")


def _overwrite(target: Any, value: Any) -> None:
    if isinstance(target, np.ndarray):
        if target.flags.writeable:  # otherwise it is a view of one that is
            target[...] = value
        return
    target.clear()
    fill = target.update if isinstance(target, dict | set) else target.extend
    fill(value)


def _walk(value: Any, path: Path, seen: set[int]) -> Iterator[tuple[Path, Any, Any]]:
    if isinstance(value, STATELESS):
        return
    digest = _plain_digest(value)
    members = _members(value) if digest is None else {}
    if not members:
        yield path, value, digest or _opaque_digest(value)
        return
    kind = value.__code__ if isinstance(value, FunctionType) else type(value)
    yield path, value, Layout(kind, _fixed_members(value))
    if id(value) not in seen:
        seen.add(id(value))
        for key, member in members.items():
            yield from _walk(member, (*path, key), seen)


def _fixed_members(value: Any) -> list[Any]:
    """What a container cannot take up one member at a time. An object may gain attributes."""
    if isinstance(value, tuple):
        return [_plain_digest(member) for member in value]
    return list(_members(value)) if isinstance(value, list | dict | deque) else []


def _members(value: Any) -> dict[Any, Any]:
    """By key, index or name. An object of a library other than Gymnasium is not looked into."""
    if isinstance(value, dict):
        return value
    if isinstance(value, list | tuple | deque):
        return dict(enumerate(value))
    if isinstance(value, FunctionType):
        return dict(zip(value.__code__.co_freevars, value.__closure__ or ()))
    if isinstance(value, CellType):
        with suppress(ValueError):  # not assigned yet
            return {"cell_contents": value.cell_contents}
    module = module_of(type(value))
    is_foreign = is_library(module) and not module.startswith("gymnasium")
    if isinstance(value, type) or (is_foreign and not isinstance(value, SimpleNamespace)):
        return {}
    attributes = dict(getattr(value, "__dict__", {}))
    for name in getattr(value, "__slots__", ()):
        attributes[name] = getattr(value, name, None)
    return {name: member for name, member in attributes.items() if name not in PROVENANCE}


def _opaque_digest(value: Any) -> Any:
    """What cannot be read, such as a connection, counts as unchanged."""
    if callable(value) and hasattr(value, "__qualname__"):
        return value.__qualname__
    with suppress(ValueError):
        return fingerprint(value)
    return type(value)


class _PlainPickler(pickle.Pickler):
    """Refuses all but numbers, text, arrays and the built-in containers, at the speed of C."""

    def reducer_override(self, value: Any) -> Any:
        if value is tuple:
            return NotImplemented
        if type(value) is deque:
            return tuple, ([value.maxlen, *value],)
        if type(value) is complex:
            return tuple, ([value.real, value.imag],)
        if (type(value) is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            return tuple, ([value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).digest()],)
        raise ValueError("it is not plain data")


def _plain_digest(value: Any) -> bytes | None:
    """None unless the value is plain data."""
    file = io.BytesIO()
    pickler = _PlainPickler(file)
    pickler.fast = True  # so that equal data give equal bytes, whichever of their parts are one object
    try:
        pickler.dump(value)
    except (ValueError, RecursionError):
        return None
    return hashlib.sha256(file.getbuffer()).digest()
