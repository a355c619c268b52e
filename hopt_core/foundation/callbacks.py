"""How compiled code calls a Python function, and passes on its exceptions."""

import ctypes
import threading
import weakref
from collections.abc import Callable, Generator

import numpy as np

from hopt_core.foundation.records import Record

Pointer = ctypes.CFUNCTYPE(None, ctypes.c_int64)
_caught = threading.local()


class Reraise(Exception):
    """Compiled code can only raise a fixed class. Making this one raises what the function raised."""

    def __init__(self) -> None:
        raise vars(_caught).pop("error", KeyboardInterrupt())  # nothing else can get past `_serve`


class Callback(Record):
    """A Python function of one integer. It hands anything else over in arrays."""

    def __init__(self, function: Callable[[int], None]) -> None:
        self.returned = np.zeros(1, np.int64)
        server = _serve(function, self.returned.data)
        next(server)
        self.pointer = Pointer(server.send)
        weakref.finalize(self, server.close)  # the pointer is in a cycle, and would wait for the collector

    def call(self, argument: int) -> None:
        self.returned[0] = 0
        self.pointer(argument)
        if not self.returned[0]:
            raise Reraise


def _serve(function: Callable[[int], None], returned: memoryview) -> Generator[None, int, None]:
    """Call the function for each integer that is sent.

    ctypes discards an exception that leaves a callback. A generator resumes inside its `try`, so it also
    catches a Ctrl-C that arrived during compiled code, which a function would meet before its first line.
    """
    while True:
        try:
            argument = yield
            while True:  # inside the `try`, because Python also delivers Ctrl-C where a loop turns
                function(argument)
                returned[0] = 1
                argument = yield
        except GeneratorExit:
            return
        except BaseException as error:
            _caught.error = error
            returned[0] = 0
