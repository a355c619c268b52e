"""Check and convert what a method returns, where it enters our code.

Compiled learners index their tables without looking, so these checks are what keeps a slip from corrupting
memory. Each takes the record whose method was called, and a complaint that begins with the method's name.
Their compiled forms, in `jit/intrinsics.py`, check only what can change from call to call.
"""

import functools
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from hopt_core.foundation.reading import is_ours
from hopt_core.foundation.records import Floats, Record

REAL = (float, int, numbers.Real, np.bool_)  # the first two are far quicker to recognise


def require(holds: bool, shown: Any, record: Record, complaint: str) -> None:
    """Refuse the value `shown`, unless the condition holds."""
    if not holds:
        raise ValueError(f"{type(record).__name__}.{complaint}: {shown!r:.80}")


def _plain(value: Any) -> Any:
    """The number in an array that holds just one."""
    return value.item() if isinstance(value, np.ndarray) and value.size == 1 else value


def as_number(value: Any, record: Record, complaint: str) -> float:
    number = _plain(value)
    require(isinstance(number, REAL), value, record, complaint)
    return float(number)


def as_flag(value: Any, record: Record, complaint: str) -> bool:
    return bool(as_number(value, record, complaint))


def as_index(value: Any, count: int, record: Record, complaint: str) -> int:
    """An integer of any type in range(count)."""
    index = _plain(value)
    require(
        isinstance(index, int | np.integer | np.bool_) and 0 <= int(index) < count, value, record, complaint
    )
    return int(index)


def as_triple(value: Any, record: Record, complaint: str) -> tuple[Any, Any, Any]:
    require(isinstance(value, tuple | list) and len(value) == 3, value, record, complaint)
    return tuple(value)


def as_point(value: Any, space: Any, like: Any, record: Record, complaint: str) -> Any:
    """An integer below `space`; or, if that is an array, a copy of as many floats, in a container like `like`."""
    if isinstance(space, int):
        return as_index(value, space, record, complaint)
    if isinstance(value, np.ndarray):
        fits = value.shape == space.shape and value.dtype.kind in "biuf"
    else:
        fits = isinstance(value, tuple | list) and len(value) == len(space)
        fits = fits and all(isinstance(x, REAL) for x in value)
    require(fits, value, record, complaint)
    return container_like(like)(np.array(value, float))


def container_like(model: Any) -> Any:
    """The function that copies an array into a tuple, a named tuple, a list or an array, as the model is."""
    if isinstance(model, tuple):
        kind = type(model)
        return lambda values: tuple.__new__(kind, values.tolist())
    return np.ndarray.tolist if isinstance(model, list) else np.ndarray.copy


def require_written(result: Any, out: Floats, record: Record, complaint: str) -> None:
    """Refuse the slip of returning numbers that should have been written into `out`."""
    if isinstance(result, np.ndarray | list | tuple):
        require(bool(out.any() or not np.any(result)), result, record, complaint)


def users_only(check: Callable[[Any, Any, Any], None]) -> Callable[[Any, Any, Any], None]:
    """A check of a record, of what it was given and of what it gave. For our own classes it is not even compiled."""

    @functools.wraps(check)
    def wrapper(record: Any, given: Any, result: Any) -> None:
        if not is_ours(type(record)):
            check(record, given, result)

    vars(wrapper)["users_check"] = check
    return wrapper
