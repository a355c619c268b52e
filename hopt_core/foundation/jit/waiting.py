"""Wait for the compiler: tell the user, and answer Ctrl-C."""

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from numba.core import event

T = TypeVar("T")
NOTICE = "Compiling, which takes some seconds the first time..."


def patiently(compile_it: Callable[[], T]) -> T:
    """Compile on another thread. The compiler would lose a Ctrl-C in its callbacks, or sit on it in LLVM."""
    outcome: Future[T] = Future()
    abandoned = threading.Event()

    def work() -> None:
        try:
            with event.install_listener("numba:run_pass", _Watch(abandoned)):
                outcome.set_result(compile_it())
        except BaseException as error:
            outcome.set_exception(error)

    with _notice(), _no_collection():
        try:
            threading.Thread(target=work, name="hopt compiler", daemon=True).start()
            while not outcome.done():
                wait([outcome], timeout=0.1)  # on Windows, Ctrl-C cannot end a wait
        finally:
            abandoned.set()
    return outcome.result()


class _Watch(event.Listener):
    """Stops this thread's compilation at its next pass, once nobody waits for it."""

    def __init__(self, abandoned: threading.Event) -> None:
        self.abandoned = abandoned
        self.thread = threading.current_thread()

    def on_start(self, _: Any) -> None:
        if self.abandoned.is_set() and threading.current_thread() is self.thread:
            raise KeyboardInterrupt

    def on_end(self, _: Any) -> None:
        """A pass that has begun may finish."""


@contextmanager
def _no_collection() -> Iterator[None]:
    """Collecting garbage takes an eighth of the compiler's time."""
    with ExitStack() as stack:
        if gc.isenabled():
            gc.disable()
            stack.callback(gc.enable)
        yield


@contextmanager
def _notice() -> Iterator[None]:
    """A line in a terminal or a notebook that is gone afterwards. Files and pipes get none."""
    with ExitStack() as stack:
        if _in_notebook():
            from IPython.display import display

            shown = display({"text/plain": NOTICE}, raw=True, display_id=True)
            stack.callback(shown.update, {"text/plain": ""}, raw=True)
        elif sys.stderr is not None and sys.stderr.isatty():
            print(NOTICE, end="\r", file=sys.stderr, flush=True)
            stack.callback(print, " " * len(NOTICE), end="\r", file=sys.stderr, flush=True)
        yield


def _in_notebook() -> bool:
    """Whether a person runs this cell. Programs that run notebooks, and store their outputs, allow no input."""
    if "ipykernel.zmqshell" not in sys.modules:
        return False
    from ipykernel.zmqshell import ZMQInteractiveShell
    from IPython import get_ipython

    shell = get_ipython()
    if not isinstance(shell, ZMQInteractiveShell):
        return False
    request = shell.parent_header or {}
    return bool(request.get("content", {}).get("allow_stdin"))
