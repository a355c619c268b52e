"""A hash of what an object holds and does, which is the same in every process.

It keys compiled code, in memory and on disk, and the runs that a sweep keeps. So it follows all that code
reads, and whatever it cannot see through is an error: nothing is passed over as unlikely to matter.
"""

import functools
import hashlib
import importlib
import inspect
import operator
import os
import sys
from contextlib import closing, suppress
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np
from scipy import sparse

from hopt_core.foundation.contents import PROVENANCE, attributes_of
from hopt_core.foundation.own_code import own_code
from hopt_core.foundation.randomness import GENERATORS
from hopt_core.foundation.reading import (
    LIBRARIES,
    closure,
    file_of,
    imported_values,
    is_jitted,
    is_library,
    is_ours,
    is_users,
    module_of,
    outside_values,
)

BOOKKEEPING = {*PROVENANCE, "_abc_impl", "_np_random", "_np_random_seed"}
DATA = (np.ndarray, list, tuple, dict, float)  # none of these is a connection
IMMUTABLE_TYPE = 1 << 8  # the flag of a class that is written in C
# What these read is named by text, so it cannot be followed.
REFLECTION = (eval, exec, globals, __import__, importlib.import_module, os.getenv)


def fingerprint(thing: Any) -> str:
    """Equal for equal contents. Code counts with all that it reads, and a library's by its version.

    It raises ValueError if some of the contents cannot be read.
    """
    try:
        return _digest(thing, {}).hex()
    except RecursionError:
        raise ValueError(
            f"the contents of a {type(thing).__name__} are nested too deeply to be read"
        ) from None


def _digest(thing: Any, seen: dict[int, tuple[Any, bytes]]) -> bytes:
    if thing is None or type(thing) in (bool, int, float, complex, str, bytes):
        return _hash(repr(thing).encode())
    if id(thing) in seen:
        return seen[id(thing)][1]
    seen[id(thing)] = thing, _hash(b"cycle %d" % len(seen))  # holding the object keeps its id its own
    is_array = type(thing) is np.ndarray or isinstance(thing, np.generic)
    if is_array and not thing.dtype.hasobject:
        pieces = [repr((thing.dtype, thing.shape)).encode(), thing.tobytes()]
    elif type(thing) in (set, frozenset):
        pieces = sorted(_digest(item, dict(seen)) for item in thing)
    else:
        pieces = [_digest(part, seen) for part in _parts(thing)]
    digest = _hash(b"".join([type(thing).__name__.encode(), *pieces]))
    seen[id(thing)] = thing, digest
    return digest


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _parts(thing: Any) -> Any:
    """The things whose fingerprints make up that of this one."""
    if type(thing) in (list, tuple):
        return thing
    if type(thing) in (dict, MappingProxyType):
        return thing.items()
    if sparse.issparse(thing):
        return thing.shape, *sparse.find(thing)
    if isinstance(thing, FunctionType):
        return _function(thing)
    if isinstance(thing, type | ModuleType):
        return _namespace(thing)
    if isinstance(thing, CodeType):
        return _code(thing)
    if isinstance(thing, property):
        return thing.fget, thing.fset
    if isinstance(thing, functools.cached_property):
        return (thing.func,)
    if isinstance(thing, staticmethod | classmethod):
        return (thing.__func__,)
    if isinstance(thing, MethodType):
        return thing.__func__, thing.__self__
    if isinstance(thing, functools._lru_cache_wrapper):
        return (thing.__wrapped__,)
    if is_jitted(thing):
        return (thing.py_func,)
    if isinstance(thing, GENERATORS):  # each run seeds them anew
        return (type(thing),)
    attributes = getattr(thing, "__dict__", {})
    if "_origin" in attributes:
        return type(thing), thing._origin.factory, readable_digests(thing)
    if is_ezpickle(thing):
        return _as_pickled(thing), changed_since_built(thing)
    if not BOOKKEEPING.isdisjoint(attributes):  # a record, or one of Gymnasium's objects
        return type(thing), _attributes(attributes_of(thing))
    return _as_pickled(thing), _withheld(thing)


def is_ezpickle(thing: Any) -> bool:
    """Whether it is an environment that pickles as its constructor's arguments, as MuJoCo's and Box2D's do."""
    return "_ezpickle_args" in getattr(thing, "__dict__", ())


def changed_since_built(env: Any) -> dict[str, Any]:
    """The attributes that building it again would lose, as after `env.gravity = -3`.

    A simulator that cannot be read is left to the constructor. So is an object, an integer or a text that the
    constructor makes differently each time, since that may be a connection.
    """

    def as_built() -> dict[str, bytes | None]:
        with closing(type(env)(*env._ezpickle_args, **env._ezpickle_kwargs)) as fresh:
            return dict.fromkeys(vars(fresh)) | readable_digests(fresh)

    first = as_built()
    second = functools.cache(as_built)
    changed = {}
    for name, digest in readable_digests(env).items():
        value = vars(env)[name]
        if first.get(name, b"") in (None, digest):
            continue
        if isinstance(value, DATA) or name not in first or first[name] == second().get(name):
            changed[name] = value
    return changed


def readable_digests(thing: Any) -> dict[str, bytes]:
    """A digest of each attribute that can be read."""
    digests = {}
    for name, value in _attributes(attributes_of(thing)):
        with suppress(ValueError, RecursionError):
            digests[name] = _digest(value, {id(thing): (thing, b"")})
    return digests


def _code(code: CodeType) -> Any:
    """Without its place in a file, so that code may move."""
    arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    names = code.co_names, code.co_varnames, code.co_freevars
    return code.co_code, code.co_exceptiontable, repr((arguments, names)), code.co_consts


def _function(function: FunctionType) -> Any:
    if is_users(function):
        return _users_function(function)
    if is_ours(function):
        inner = inspect.unwrap(function, stop=lambda wrapper: not is_ours(wrapper))
        if inner is not function:  # our wrappers, such as `checked`, change no result
            return (inner,)
        return *own_code(function), closure(function)
    name = function.__code__.co_qualname, *_version(module_of(function))
    if _is_published(function):
        return name
    return name, function.__defaults__, closure(function)  # it may wrap a user's function


def _users_function(function: FunctionType) -> Any:
    outside = outside_values(function)
    for name, value in outside.items():
        if function.__name__ != "__init__" and any(value is reader for reader in REFLECTION):
            raise ValueError(f"what {function.__qualname__} reads through `{name}` cannot be known")
    defaults = function.__defaults__, function.__kwdefaults__
    return function.__code__, defaults, outside, imported_values(function), _attributes(vars(function))


def _namespace(thing: type | ModuleType) -> Any:
    module = module_of(thing)
    name = module if isinstance(thing, ModuleType) else thing.__qualname__
    if is_ours(thing):
        return own_code(thing)
    if is_library(module) and _is_published(thing):
        return name, _version(module)
    extension = _extension(module)
    if extension:
        return name, extension
    bases = thing.__bases__ if isinstance(thing, type) else ()
    return name, bases, _attributes(vars(thing))


def _is_published(thing: Any) -> bool:
    """Whether a library offers this very thing under its name, and did not just make it for a caller."""
    if isinstance(thing, ModuleType):
        return True
    if isinstance(thing, type) and thing.__flags__ & IMMUTABLE_TYPE:
        return True
    module = thing.__module__ or ""
    try:
        offered = operator.attrgetter(thing.__qualname__)(sys.modules.get(module))
    except AttributeError:
        return False
    return offered is thing and is_library(module)


def _as_pickled(thing: Any) -> Any:
    """Whatever a copy would be made from."""
    if isinstance(thing, np.ufunc):
        return thing.__name__, _version("numpy"), _version("scipy")
    try:
        reduced = thing.__reduce_ex__(4)
    except Exception:  # each class refuses in its own way
        raise ValueError(f"the contents of {thing!r:.80} cannot be read") from None
    if isinstance(reduced, str):  # a name in its module
        module = module_of(thing)
        return reduced, _version(module) if is_library(module) else _extension(module)
    contents = [list(items or ()) for items in reduced[3:5]]  # those of a list, and of a dict
    return *reduced[:3], *contents


def _withheld(thing: Any) -> Any:
    """All the attributes, if a user's own method decides which of them a copy gets."""
    cls: Any = type(thing)
    methods = (cls.__getstate__, cls.__reduce__, cls.__reduce_ex__)
    if not any(isinstance(method, FunctionType) and is_users(method) for method in methods):
        return None
    state: Any = object.__getstate__(thing)
    groups = state if isinstance(state, tuple) else [state]  # slots come in a second dict
    return [_attributes(group or {}) for group in groups]


def _attributes(values: Any) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in sorted(values.items()) if not _is_bookkeeping(name, value)]


def _is_bookkeeping(name: str, value: Any) -> bool:
    """What Python or `Record` adds. Special methods, such as `__init__`, are not that."""
    if name.startswith("__annotate"):  # from Python 3.14 on, a function that knows its class's line
        return True
    if name.startswith("__"):
        return not isinstance(value, FunctionType | staticmethod | classmethod)
    return name in BOOKKEEPING


def _version(module: str) -> tuple[str, str]:
    package = module.partition(".")[0]
    if package in LIBRARIES:
        return module, importlib.import_module(package).__version__
    return module, str(sys.version_info[:2])


def _extension(module: str) -> bytes | None:
    """The machine code of a module that is not written in Python."""
    file = file_of(module)
    return _contents(Path(file)) if file.endswith((".so", ".pyd")) else None


@functools.cache
def _contents(file: Path) -> bytes:
    return _hash(file.read_bytes())


def _source() -> str:
    """A fingerprint of every file that a run may depend on."""
    package = Path(__file__).parents[1]
    hashes = {}
    for file in package.glob("*/**/[!.]*.py"):
        name = file.relative_to(package).as_posix()
        if not name.startswith(("reporting/", "course/")):  # no run uses them
            hashes[name] = _hash(file.read_text("utf-8").encode())
    return fingerprint(sorted(hashes.items()))


SOURCE = _source()  # taken on import, to describe the code that is running and not a later edit
