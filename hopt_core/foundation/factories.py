"""Tasks that a function makes. Such a task is never copied: its copies are made anew, and take up its changes."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from hopt_core.foundation.changes import Changes, Snapshot, apply, changes, snapshot
from hopt_core.foundation.contents import attributes_of
from hopt_core.foundation.copying import copy_of
from hopt_core.foundation.fingerprints import DATA, readable_digests
from hopt_core.foundation.randomness import seeded

_products: WeakValueDictionary[int, Any] = WeakValueDictionary()


class Origin(NamedTuple):
    """What a product keeps as its `_origin`."""

    factory: Callable[[], Any]
    as_made: Snapshot

    def recipe(self) -> tuple[Callable[..., Any], Callable[[], Any], Changes]:
        """A function and its arguments, which give a thing like the product as it is now."""
        return _make, self.factory, changes(self.as_made)[0]


def is_factory(thing: Any) -> bool:
    """A function or a class, and not a task that happens to be callable."""
    return isinstance(thing, type) or (callable(thing) and not hasattr(thing, "step"))


def is_made(thing: Any) -> bool:
    return "_origin" in getattr(thing, "__dict__", ())


def made_by(factory: Callable[[], Any]) -> Any:
    """What the factory makes, as its variables are now, once a second product has shown that they are alike."""
    factory = _own_copy(factory)
    thing = _make(factory, {})
    probes = [_make(factory, {})]
    differing = _differing(thing, *probes)
    if differing and hasattr(thing, "unwrapped"):  # an environment may have been reset, without a seed
        probes.append(_make(factory, {}))
        for env in probes:
            with seeded(env, np.random.default_rng(0)):
                env.reset(seed=0)
        differing = _differing(*probes)
    for probe in probes:
        getattr(probe, "close", lambda: None)()
    if differing:
        raise ValueError(
            f"the function must make the same task each time, but its `{differing[0]}` differs. "
            "Give its generator a seed; a Task can draw what differs between runs in `for_run`"
        )
    return thing


def _differing(*products: Any) -> list[str]:
    """The attributes whose data differ between two. Integers may, since they can number connections."""
    first, second = (getattr(each, "unwrapped", each) for each in products)
    ours, theirs = readable_digests(first), readable_digests(second)
    data = [name for name, value in attributes_of(first).items() if isinstance(value, DATA)]
    return [name for name in data if ours.get(name) != theirs.get(name)]


def _own_copy(factory: Callable[[], Any]) -> Callable[[], Any]:
    """With the variables that it reads, so that no two products share them; unless they cannot be copied."""
    with suppress(ValueError):
        return copy_of(factory)
    return factory


def _make(factory: Callable[[], Any], changed: Changes) -> Any:
    with seeded(None, np.random.default_rng(0)):  # so that all are made alike
        thing = _own_copy(factory)()
    if not hasattr(thing, "step") or isinstance(thing, type):
        raise ValueError(f"the function must return a task or a Gymnasium environment, not {thing!r:.80}")
    inner = getattr(thing, "unwrapped", thing)
    if id(inner) in _products:
        vars(thing).pop("_origin", None)
        raise ValueError(f"the function must make a new task each time, but it gave {inner} twice")
    _products[id(inner)] = inner
    vars(thing)["_origin"] = Origin(factory, snapshot(thing))
    apply(thing._origin.as_made, changed)
    return thing
