"""How compiled code calls a Python function: for a task's step, or for what falls due in the middle of an episode."""

from collections.abc import Callable

from hopt_core.foundation.records import Record


class Callback(Record):
    """A Python function of one integer, which hands anything else over in arrays. Its exceptions pass through."""

    def __init__(self, function: Callable[[int], None]) -> None:
        self.function = function
        self.address = id(function)

    def call(self, argument: int) -> None:
        call_python(self, self.address, argument)


def call_python(callback: Callback, address: int, argument: int) -> None:
    """Its compiled form, in `jit/intrinsics.py`, takes the GIL and finds the function by its address."""
    callback.function(int(argument))
