"""Hand numba one function, with a snapshot of all that it reads and with its helpers compiled too."""

from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from hopt_core.foundation.fingerprints import fingerprint
from hopt_core.foundation.jit.inlining import ForInlining
from hopt_core.foundation.jit.intrinsics import COMPILED_FORMS, users_only
from hopt_core.foundation.jit.overloads import INTEGERS
from hopt_core.foundation.reading import closure, is_jitted, is_library, is_ours, module_of, outside_values

_inlined: dict[tuple[Any, ...], Any] = {}


def code_fingerprint(function: Any) -> str:
    """Compiled code is kept under its fingerprint, so code that has none cannot be compiled."""
    try:
        return fingerprint(function)
    except ValueError as error:
        raise TypeError(f"An edit to it could go unseen, since {error}.") from None


def inlined(function: Any, guarded: bool) -> Any:
    """The function, for other compiled code to call."""
    if function in COMPILED_FORMS:
        return COMPILED_FORMS[function]
    if hasattr(function, "users_check"):
        return users_only(partial(inlined, function.users_check, guarded=False))
    digest = code_fingerprint(function)[:24]
    key = (function, digest, guarded)
    if key not in _inlined:
        options = {"forceinline": True, "no_cpython_wrapper": True, "pipeline_class": ForInlining}
        _inlined[key] = translated(function, digest, guarded, **options)
    return _inlined[key]


def translated(function: Any, digest: str, guarded: bool, **options: Any) -> Any:
    """A numba dispatcher. Users' code is always guarded: an index out of range raises, and corrupts nothing."""
    guarded = guarded or not is_ours(function)
    copy = _with_snapshot(function, guarded)
    copy.__qualname__ = f"{function.__name__}_{digest}_{guarded:d}"  # the linker takes one name for one body
    if is_ours(function):
        options |= {"error_model": "numpy", "fastmath": getattr(function, "fastmath", False)}
    return numba.njit(copy, boundscheck=guarded, no_cfunc_wrapper=True, **options)


def _with_snapshot(function: FunctionType, guarded: bool) -> FunctionType:
    """A copy of the function that reads frozen values. `config` or `Base` becomes a module of what is read of it."""
    outside = ModuleType("outside")
    for dotted_name, value in outside_values(function).items():
        *owners, name = dotted_name.split(".")
        namespace = outside
        for owner in owners:
            namespace = vars(namespace).setdefault(owner, ModuleType(owner))
        vars(namespace)[name] = _frozen(value, guarded)
    cells = closure(function) | vars(outside)
    names = tuple(INTEGERS if name == "integers" else name for name in function.__code__.co_names)
    copy = FunctionType(
        function.__code__.replace(co_names=names),
        vars(outside) | {"__name__": __name__},  # loading from disk imports this module
        argdefs=_frozen(function.__defaults__, guarded),
        closure=tuple(CellType(cells.get(name)) for name in function.__code__.co_freevars),
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _frozen(value: Any, guarded: bool) -> Any:
    if is_jitted(value):  # its own machine code may hold globals that have changed since
        return inlined(value.py_func, guarded)
    if isinstance(value, FunctionType) and not is_library(module_of(value)):
        return inlined(value, guarded)
    if isinstance(value, np.ndarray):  # numba reads a large one where it lies
        return value.copy()
    if type(value) is tuple:
        return tuple(_frozen(item, guarded) for item in value)
    return value
