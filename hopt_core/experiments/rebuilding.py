"""Building a record again from its arguments, and what that would lose."""

import inspect
from collections import OrderedDict
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from hopt_core.experiments.snapshots import pin, state
from hopt_core.foundation.contents import set_attribute
from hopt_core.foundation.fingerprints import readable_digests
from hopt_core.foundation.records import Record, arguments


def rebuild(cls: type[Record], named: dict[str, Any]) -> Any:
    """The inverse of `arguments`."""
    if not named:
        return cls()
    signature = inspect.signature(cls.__init__)
    strangers = named.keys() - signature.parameters
    if strangers:
        raise ValueError(f"{cls.__name__} takes no argument {min(strangers)!r}")
    after_self = list(signature.parameters.values())[1:]
    call = inspect.BoundArguments(signature.replace(parameters=after_self), OrderedDict(named))
    return cls(*call.args, **call.kwargs)


def changed_attributes(record: Record) -> dict[str, Any]:
    """Those that building it again would not give, as after `task.discount = 0.9`."""
    rebuilt = pin(rebuild(type(record), arguments(record)))
    before, now = readable_digests(rebuilt), readable_digests(record)
    return {name: value for name, value in state(record).items() if now.get(name) != before.get(name)}


def restore(record: Record, attributes: dict[str, Any]) -> None:
    """Set these attributes. One that is already equal stays, since something else may share its memory."""
    own = state(record)
    digests, wanted = readable_digests(record), readable_digests(SimpleNamespace(**attributes))
    for name, value in attributes.items():
        if name in digests and digests[name] == wanted.get(name):
            continue
        if _is_linked(own.get(name), own.values()) and np.shape(value) == own[name].shape:
            own[name][...] = value
        else:
            set_attribute(record, name, value)


def _is_linked(value: Any, others: Iterable[Any]) -> bool:
    """Whether it is an array that can be written, and one of the others is another view of its memory."""
    if not (isinstance(value, np.ndarray) and value.flags.writeable):
        return False
    arrays = [other for other in others if isinstance(other, np.ndarray) and other is not value]
    return any(np.may_share_memory(value, other) for other in arrays)
