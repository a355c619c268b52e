"""Tell the compiler what it cannot know. The compiled forms are in `jit/intrinsics.py`."""

from typing import Any

from hopt_core.foundation.records import Floats


def rarely(condition: bool) -> bool:
    """The condition, which is seldom true. What it guards then takes no registers from the code around it."""
    return condition


def reorderable(function: Any) -> Any:
    """Let the compiler reorder a function's sums, which it must do to vectorise them."""
    function.fastmath = {"reassoc", "contract"}
    return function


def window(array: Floats, start: int, length: int) -> Floats:
    """A slice that is known to lie within the array. Compiled, it skips the clamping that slices need."""
    return array[start : start + length]
