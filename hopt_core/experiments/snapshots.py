"""Keep a user's task or part as it was when it ran, whatever happens to its class afterwards."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from hopt_core.foundation.contents import PROVENANCE, attributes_of
from hopt_core.foundation.fingerprints import fingerprint
from hopt_core.foundation.records import Record, class_data, class_name, users_records

R = TypeVar("R", bound=Record)


def state(record: Record) -> dict[str, Any]:
    """The record's own attributes, apart from the arguments that built it."""
    if type(record).__getstate__ is object.__getstate__ or hasattr(record, "__slots__"):
        return attributes_of(record)
    attributes: Any = record.__getstate__() or {}
    return {name: value for name, value in attributes.items() if name not in PROVENANCE}


def pin(record: R) -> R:
    """Give each user's record within this one, in place, its own copy of the data in its class."""
    for each in users_records(record):
        for name, value in class_data(type(each)).items():
            if name not in vars(each) and name != "compiled" and _is_data(value):
                vars(each)[name] = copy.deepcopy(value)
    return record


def code_fingerprints(records: Iterable[Record]) -> dict[str, str]:
    """A fingerprint of each of the user's classes among the records, by name, where one can be taken."""
    found = {}
    classes = dict.fromkeys(type(record) for record in users_records(tuple(records)))
    for cls in classes:
        with suppress(ValueError):
            found[class_name(cls)] = fingerprint(cls)
    return found


def edited_classes(code: dict[str, str]) -> Iterator[str]:
    """The classes that are defined, and no longer have these fingerprints."""
    for name, digest in code.items():
        with suppress(ValueError):
            if name in Record.classes and fingerprint(Record.classes[name]) != digest:
                yield name


def _is_data(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_data, value))
    if type(value) is dict:
        return _is_data(list(value.items()))
    if isinstance(value, np.ndarray | np.generic):
        return not value.dtype.hasobject
    return value is None or type(value) in (bool, int, float, str)
