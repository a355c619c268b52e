"""Say which method could not be compiled, and at which line."""

import inspect
import linecache
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import errors

from hopt_core.foundation.checks import ANY_PYTHON, CompileError

ADVICE = (
    "Compiled methods can use numbers, tuples, arrays, `math`, `rng` and most of numpy, and assign no attribute. "
    "A task without `compiled = True` may use any Python."
)
FAILURES = (
    errors.NumbaError,
    errors.UnsupportedBytecodeError,
    TypeError,
    NotImplementedError,
    RecursionError,
)


@contextmanager
def explained(function: Any, title: str) -> Iterator[None]:
    """Turn a failure to compile the function into a CompileError, with the start of numba's report."""
    try:
        yield
    except CompileError:
        raise
    except FAILURES as error:
        report = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        reason = report.partition('\nFile "')[0].splitlines()
        cause = [line for line in reason if line.strip() and "mode pipeline" not in line][:8]
        lines = [f"{title} cannot be compiled, {_place(function, report)}", *cause, ADVICE, ANY_PYTHON]
        raise CompileError("\n".join(lines)) from None


def _place(function: Any, report: str) -> str:
    """The first line of the function's own file that numba's report names."""
    code = inspect.unwrap(function).__code__
    file = re.escape(re.split(r"[\\/]", code.co_filename)[-1])
    found = re.search(rf'{file}(?:", line | \()(\d+)', report)
    line = int(found[1]) if found else code.co_firstlineno
    return f"at line {line} of {code.co_filename}:\n    {linecache.getline(code.co_filename, line).strip()}"
