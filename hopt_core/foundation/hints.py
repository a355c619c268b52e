"""Tell the compiler what it cannot know. The compiled forms are in `jit/intrinsics.py`."""

from typing import Any

from hopt_core.foundation.records import Floats


def rarely(condition: bool) -> bool:
    """The condition, which is seldom true. What it guards then takes no registers from the code around it."""
    return condition


def nonnegative(index: int) -> int:
    """The index, which is known not to count from the end. Compiled, an array then need not allow for that."""
    return index


def keepable(buffer: Floats) -> Floats:
    """A copy, since Python code may keep what it is given. Compiled code cannot, and gets the buffer itself."""
    return buffer.copy()


def reorderable(function: Any) -> Any:
    """Let the compiler reorder a function's sums, which it must do to vectorise them."""
    function.fastmath = {"reassoc", "contract"}
    return function


def window(array: Floats, start: int, length: int) -> Floats:
    """A slice that is known to lie within the array. Compiled, it skips the clamping that slices need."""
    return array[start : start + length]
