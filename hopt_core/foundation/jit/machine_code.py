"""A compiled kernel as bytes, in the form that numba's own cache uses.

numba's `cache=True` is of no use here: it needs a source file, trusts whatever it finds on disk, and takes
a third of a second to start the compiler even when nothing has to be compiled.
"""

import os
import pickle
import sys
from collections.abc import Callable
from typing import Any

import llvmlite
import numba
import numpy as np
import scipy
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys


def toolchain() -> tuple[Any, ...]:
    """All that machine code depends on besides its source: the versions, numba's settings and the processor."""
    versions = [sys.version, *(library.__version__ for library in (llvmlite, numba, np, scipy))]
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    return versions, settings, numba.config.USING_SVML, cpu_target.target_context.codegen().magic_tuple()


def connect(result: CompileResult) -> None:
    """Give inlined functions their Python constants, which `print` needs. Loading does this by itself."""
    for environment in result._find_referenced_environments():
        result.library.codegen.set_env(environment.env_name, environment)


def dump(result: CompileResult) -> bytes | None:
    """None if the code means something only in this process."""
    if result.library.has_dynamic_globals:  # it holds an address, such as that of a large global array
        return None
    data = serialize.dumps(result._replace(type_annotation="")._reduce())
    # A class that cannot be imported, such as an exception from a notebook, would come back as a lookalike.
    return None if b"_make_skeleton_" in data else data


def load(data: bytes) -> Callable[..., Any]:
    context = cpu_target.target_context
    rtsys.initialize(context)
    if b"_numba_hashsecret" in data:  # only the started compiler defines these symbols
        context.refresh()
    return CompileResult._rebuild(context, *pickle.loads(data)).entry_point
