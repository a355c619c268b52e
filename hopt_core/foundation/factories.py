"""Tasks that a function makes. Such a task is never copied: its copies are made anew, and take up its changes."""

from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from hopt_core.foundation.changes import Change, Snapshot, apply, changes, plain_part, snapshot
from hopt_core.foundation.randomness import seeded

_products: WeakValueDictionary[int, Any] = WeakValueDictionary()


class Origin(NamedTuple):
    factory: Callable[[], Any]
    as_made: Snapshot


def is_factory(thing: Any) -> bool:
    """A function or a class, and not a task that happens to be callable."""
    return isinstance(thing, type) or (callable(thing) and not hasattr(thing, "step"))


def made_by(factory: Callable[[], Any], changed: list[Change] | None = None) -> Any:
    """What the factory makes, with these changes."""
    with seeded(None, np.random.default_rng(0)):  # so that all are made alike
        thing = factory()
    if not hasattr(thing, "step") or isinstance(thing, type):
        raise ValueError(f"the function must return a task or a Gymnasium environment, not {thing!r:.80}")
    inner = getattr(thing, "unwrapped", thing)
    if id(inner) in _products:
        vars(thing).pop("_origin", None)
        raise ValueError(f"the function must make a new task each time, but it gave {inner} twice")
    _products[id(inner)] = inner
    vars(thing)["_origin"] = Origin(factory, snapshot(thing))
    apply(thing, changed or [])
    return thing


def is_made(thing: Any) -> bool:
    return "_origin" in getattr(thing, "__dict__", ())


def recipe_of(thing: Any) -> tuple[Callable[[], Any], list[Change]]:
    """The arguments of `made_by` that give a thing like this one."""
    factory, as_made = thing._origin
    return factory, plain_part(changes(thing, as_made))
