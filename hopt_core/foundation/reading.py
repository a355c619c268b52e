"""What a function reads from outside itself, and whose code it is."""

import builtins
import dis
import functools
import importlib
import importlib.util
import os
import sys
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from enum import EnumType
from itertools import takewhile
from types import CodeType, FunctionType, ModuleType
from typing import Any

# These are known by their versions. All other code is read, wherever it is installed.
LIBRARIES = ("gymnasium", "llvmlite", "matplotlib", "numba", "numpy", "pandas", "pydantic", "scipy")
PACKAGE_FOLDERS = ("site-packages", "dist-packages")
STANDARD_FOLDER = os.path.dirname(os.__file__)


def module_of(thing: Any) -> str:
    """Where a thing was written. A decorator can disguise a function's `__module__`, but not its globals."""
    if isinstance(thing, ModuleType):
        return thing.__name__
    if isinstance(thing, FunctionType):
        return thing.__globals__.get("__name__") or ""
    try:
        return thing.__module__ or ""
    except AttributeError:  # an object of a class that is written in C
        return ""


def file_of(module: str) -> str:
    """The file of a module that has been imported. A built-in one has none."""
    return getattr(sys.modules.get(module), "__dict__", {}).get("__file__") or ""


def is_ours(thing: Any) -> bool:
    return module_of(thing).partition(".")[0] == "hopt_core"


def is_library(module: str) -> bool:
    package = module.partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in LIBRARIES
    file = file_of(package)  # a user may have a queue.py
    return not file.endswith(".py") or file.startswith(STANDARD_FOLDER)


def is_users(thing: Any) -> bool:
    return not is_ours(thing) and not is_library(module_of(thing))


def is_users_own(thing: Any) -> bool:
    """Whether it is the user's, and not of some package that is installed."""
    return is_users(thing) and not any(folder in file_of(module_of(thing)) for folder in PACKAGE_FOLDERS)


def is_jitted(thing: Any) -> bool:
    return module_of(type(thing)).startswith("numba") and hasattr(thing, "py_func")


def is_namespace(thing: Any) -> bool:
    """A module or a class. To read one of its attributes is not to read the others."""
    return isinstance(thing, ModuleType | type) and not isinstance(thing, EnumType)


def codes(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


def instructions(code: CodeType) -> list[dis.Instruction]:
    every = (step for inner in codes(code) for step in dis.get_instructions(inner))
    return [step for step in every if step.opname != "EXTENDED_ARG"]


def closure(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    return values


def outside_values(function: FunctionType) -> dict[str, Any]:
    """The globals and closure variables that a function reads, by names such as "WAGE" and "config.WAGE"."""
    cells = closure(function)
    visible = ChainMap(function.__globals__, vars(builtins))
    found = {}
    for (name, *attributes), is_global in _dotted_names(function.__code__):
        scope = visible if is_global else cells
        if name in scope:
            dotted_name, value = _followed(name, scope[name], attributes)
            found[dotted_name] = value
    return found


def _followed(name: str, value: Any, attributes: list[str]) -> tuple[str, Any]:
    """The name and the value that the attributes lead to, as far as they pass through modules and classes."""
    for attribute in attributes:
        if not is_namespace(value):
            break
        try:
            value = getattr(value, attribute)
        except AttributeError:  # the function will fail in the same way
            break
        name = f"{name}.{attribute}"
    return name, value


@functools.lru_cache(4096)
def _dotted_names(code: CodeType) -> list[tuple[list[str], bool]]:
    """Each variable that is loaded, with the attributes that follow it, and whether it is a global."""
    steps = instructions(code)
    names = []
    for k, step in enumerate(steps):
        is_global = step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
        is_cell = step.opname.startswith("LOAD") and step.opname.endswith("DEREF")
        if is_global or is_cell:
            attributes = [later.argval for later in takewhile(_loads_attribute, steps[k + 1 :])]
            names.append(([step.argval, *attributes], is_global))
    return names


def _loads_attribute(step: dis.Instruction) -> bool:
    return step.opname in ("LOAD_ATTR", "LOAD_METHOD")


def imported_values(function: FunctionType) -> list[Any]:
    """What the import statements inside a function would give. A library's modules stay unimported, as names."""
    found: list[Any] = []
    for name, members in _imports(function.__code__):
        try:
            absolute = importlib.util.resolve_name(name, function.__globals__.get("__package__"))
            if is_library(absolute) and absolute not in sys.stdlib_module_names:
                found.append(absolute)
                continue
            module = importlib.__import__(absolute, fromlist=members)
        except ImportError:  # the function will fail in the same way, or do without
            found.append(None)
        else:
            found += [_member(module, member) for member in members] or [module]
    return found


def _member(module: ModuleType, name: str) -> Any:
    try:
        return getattr(module, name)
    except AttributeError:  # the function will fail to import it, or do without
        return None


@functools.lru_cache(4096)
def _imports(code: CodeType) -> list[tuple[str, tuple[str, ...]]]:
    """(module, members) of each import statement, which loads its level and its members first."""
    steps = instructions(code)
    return [
        ("." * level.argval + step.argval, members.argval or ())
        for level, members, step in zip(steps, steps[1:], steps[2:])
        if step.opname == "IMPORT_NAME"
    ]
