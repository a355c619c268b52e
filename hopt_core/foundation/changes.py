"""What has changed in an object, in a form that another one like it can take up."""

import copy
import hashlib
import operator
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from types import CellType, FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from hopt_core.foundation.contents import ENDS, SCALARS, attributes_of, contents, set_attribute
from hopt_core.foundation.fingerprints import fingerprint
from hopt_core.foundation.randomness import GENERATORS
from hopt_core.foundation.reading import is_library, is_users, is_users_own, module_of

Path = tuple[str | int, ...]  # attribute names and positions, from the outside in
Place = tuple[Path, str | None]  # an object, and one of its attributes or else all its contents
Changes = dict[Place, list[Any]]  # the new value, or none if it was deleted
CONTAINERS = (list, dict, set, deque)
UNCHANGING = (
    *ENDS,
    *SCALARS,
    Enum,
    *GENERATORS,
    np.random.SeedSequence,
)  # each copy seeds its generators anew


class Node(NamedTuple):
    """An object, with the members that it had or, if it cannot be looked into, a digest."""

    value: Any
    members: Any
    digest: Any


Snapshot = dict[Path, Node]


@dataclass(frozen=True)
class Link:
    """Within a new value, stands for an object that was there before."""

    path: Path

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        return memo["target"][self.path].value if "target" in memo else self


def snapshot(thing: Any) -> Snapshot:
    """Each object within the thing, under the shortest path to it."""
    nodes: Snapshot = {}
    seen = set()
    waiting: list[tuple[Path, Any]] = [((), thing)]
    for path, value in waiting:  # the list grows
        if id(value) not in seen:
            seen.add(id(value))
            members = _members(value)
            nodes[path] = Node(value, members, _digest(value) if members is None else None)
            named = members.items() if isinstance(members, dict) else enumerate(members or ())
            waiting += [((*path, key), member) for key, member in named if not isinstance(member, UNCHANGING)]
    return nodes


def changed_places(before: Snapshot) -> list[Place]:
    """Where the objects of a snapshot now differ from it."""
    places: list[Place] = []
    for path, (value, members, digest) in before.items():
        now = _members(value)
        if isinstance(members, dict):
            names = [name for name in members | now if members.get(name, ...) is not now.get(name, ...)]
            places += [(path, name) for name in names if not isinstance(now.get(name), GENERATORS)]
        elif members is None:
            if _digest(value) != digest:
                places.append((path, None) if isinstance(value, np.ndarray) else _holder(path))
        elif len(now) != len(members) or not all(map(operator.is_, now, members)):
            places.append((path, None))
    return places


def changes(before: Snapshot, also: Collection[Place] = ()) -> tuple[Changes, list[Place]]:
    """Copies of what has changed, or lies at the places `also`; and the places where that cannot be copied."""
    places = dict.fromkeys([*changed_places(before), *(place for place in also if place[0] in before)])
    links: dict[Any, Any] = {}
    for path, node in before.items():
        is_replaced = (
            node.members is None and not isinstance(node.value, np.ndarray) and _holder(path) in places
        )
        if not (is_replaced and node.digest):
            links[id(node.value)] = Link(path)
    found = {}
    lost = []
    for place in places:
        try:
            path, name = place
            value = before[path].value
            new = [_contents_of(value)] if name is None else [*_lookup(_members(value), name)]
            found[place] = copy.deepcopy(new, links)
            _require_own(found[place])
        except Exception:  # each class refuses in its own way
            lost.append(place)
    return without(found, lost), lost


def without(changed: Changes, lost: list[Place]) -> Changes:
    """Less the changes of each object that has lost one. With only half of them, it might not work."""
    spoiled = {_owner(place) for place in lost}
    return {place: new for place, new in changed.items() if _owner(place) not in spoiled}


def apply(target: Snapshot, changed: Changes) -> None:
    """Make these changes in the objects of a snapshot. Arrays are written into, since they may have views."""
    for (path, name), new in copy.deepcopy(changed, {"target": target}).items():  # type: ignore[dict-item]
        value = target[path].value
        if name is None:
            _fill(value, *new)
        elif new:
            set_attribute(value, name, *new)
        elif name in attributes_of(value):
            object.__delattr__(value, name)


def _holder(path: Path) -> Place:
    """Where an object lies. One that cannot be written into, such as an iterator, is replaced there."""
    last = path[-1]
    return path[:-1], last if isinstance(last, str) else None


def _owner(place: Place) -> Path:
    path, name = place
    return path[:-1] if name is None else path


def _lookup(members: dict[str, Any], name: str) -> list[Any]:
    return [members[name]] if name in members else []


def _members(value: Any) -> Any:
    """A list for a container, a dictionary for an object, and None for an array or a library's own object."""
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, (tuple, *CONTAINERS)):
        return list(value)
    if isinstance(value, FunctionType):
        return list(value.__closure__ or ())
    if isinstance(value, CellType):
        with suppress(ValueError):  # not assigned yet
            return {"cell_contents": value.cell_contents}
    module = module_of(type(value))
    is_foreign = is_library(module) and not module.startswith("gymnasium")
    if is_foreign and not isinstance(value, SimpleNamespace):
        return None
    return attributes_of(value) if hasattr(value, "__dict__") or attributes_of(value) else None


def _digest(value: Any) -> Any:
    """What cannot be read, such as a connection, counts as unchanged. So does a method, whose object is looked at."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.flags.writeable and hashlib.sha256(value.tobytes()).digest()
    if not hasattr(value, "__qualname__"):
        with suppress(ValueError):
            return fingerprint(value)
    return None


def _contents_of(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, CONTAINERS):
        return dict(value) if isinstance(value, dict) else list(value)
    raise ValueError("it cannot be written into")


def _fill(target: Any, new: Any) -> None:
    if isinstance(target, np.ndarray):
        target[...] = new
        return
    target.clear()
    fill = target.update if isinstance(target, dict | set) else target.extend
    fill(new)


def _require_own(new: list[Any]) -> None:
    """An installed package's object may be a connection, and a closure would still read the original."""
    for each in contents(new):
        is_installed = is_users(type(each)) and not is_users_own(type(each))
        if is_installed or (isinstance(each, FunctionType) and each.__closure__):
            raise ValueError("it must not be shared")
