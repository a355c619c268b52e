"""Runs in another process, such as a Dask worker. It must have the same code, and read the same values."""

import pickle
import uuid
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from hopt_core.experiments.control import Control
from hopt_core.experiments.experiment import Experiment, Rows
from hopt_core.experiments.runner import Run, prepare
from hopt_core.experiments.task_states import TaskState
from hopt_core.foundation.contents import contents, readings
from hopt_core.foundation.copying import pack
from hopt_core.foundation.factories import is_made
from hopt_core.foundation.fingerprints import SOURCE, fingerprint
from hopt_core.foundation.reading import is_ours, is_users_own, module_of
from hopt_core.foundation.records import Record

# A worker may be a thread of this process. Unpacking there would overwrite the methods of a notebook's classes.
_sent: WeakValueDictionary[str, Experiment] = WeakValueDictionary()


class Job(NamedTuple):
    """An experiment on its way. Packed by value, a class that a notebook defines reaches any process."""

    packed: bytes
    ticket: str  # makes it unlike any earlier job, whose outcome Dask would hand back, even an error
    source: str
    imported: dict[str, str]


def packed_job(experiment: Experiment) -> Job:
    try:
        packed = pack(experiment)
    except Exception as error:  # each class refuses in its own way
        raise ValueError(
            f"the experiment cannot be sent to another process: {error}. Pass a function that makes the task"
        ) from error
    ticket = uuid.uuid4().hex
    _sent[ticket] = experiment
    return Job(packed, ticket, SOURCE, _imported(experiment))


def run_elsewhere(runs: list[int], job: Job) -> dict[int, Rows]:
    if job.source != SOURCE:
        raise ValueError("a worker has another version of hopt; install the same one everywhere")
    experiment = _sent.get(job.ticket) or _unpacked(job)
    prepare(experiment)
    outcomes = {run: Run(experiment, run, Control()).finish() for run in runs}
    for rows in outcomes.values():
        if "final_task" in rows:
            rows["final_task"] = TaskState(*rows["final_task"].as_plain_data())
    return outcomes


def _unpacked(job: Job) -> Experiment:
    experiment = pickle.loads(job.packed)
    for name, digest in _imported(experiment).items():
        if job.imported.get(name, digest) != digest:
            raise ValueError(
                f"{name} is not the same on a worker, which imports its own modules. "
                "Make the value an attribute of the task; or, if a file was edited, restart the workers"
            )
    return experiment


def _imported(experiment: Experiment) -> dict[str, str]:
    """A fingerprint of each thing that a worker takes from its own modules, and not from the job."""
    held = contents((experiment.task, experiment.learner, experiment.start_policies))
    held += contents([each._origin.factory for each in held if is_made(each)])
    things: dict[str, Any] = {}
    for reading in readings(held):
        is_in_job = module_of(reading.function) == "__main__"
        if not is_in_job:
            things[f"the code of {reading.function.__qualname__}"] = reading.function.__code__
        if reading.name == "__class__":  # of `super()`
            continue
        if not is_in_job or "." in reading.name or reading.name == "import":
            things[str(reading)] = reading.value
    for cls in set(map(type, held)):
        is_imported = is_users_own(cls) and module_of(cls) != "__main__"
        if is_ours(cls) if issubclass(cls, Record) else is_imported:  # a record brings its class's data along
            things[f"the class {cls.__qualname__}"] = cls
    digests = {}
    for name, thing in things.items():
        with suppress(ValueError):
            digests[name] = fingerprint(thing)
    return digests
