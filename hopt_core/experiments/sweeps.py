"""Train under many settings, on any executor, and pick up where an interrupted sweep stopped."""

import itertools
import math
import warnings
from collections.abc import Collection, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from hopt_core.experiments.plans import Steps, plan
from hopt_core.experiments.rebuilding import changed_attributes, rebuild
from hopt_core.experiments.results import Result
from hopt_core.experiments.scheduler import Workers, carry_out
from hopt_core.experiments.training import cautions
from hopt_core.foundation.checks import CALLER, CONFIG, Count, Index, Runs, Seed, checked, plain_errors
from hopt_core.foundation.factories import is_made
from hopt_core.foundation.records import arguments
from hopt_core.foundation.wording import unknown
from hopt_core.learners.learner import Learner
from hopt_core.tasks.adapter import as_task
from hopt_core.tasks.task import Task

MOST_COMBINATIONS = 10**5
OF_TRAIN = ("seed", "episodes", "steps", "start_from", "task", "learner")


class Trial(NamedTuple):
    """One combination of a sweep."""

    settings: dict[str, Any]  # the swept values
    result: Result  # what `train` would return for them
    reused: int  # how many of its runs came from the folder


class Budget(BaseModel):
    """Swept values of these must pass the same checks as the arguments of `train`."""

    model_config = CONFIG

    episodes: Count | None
    steps: Steps | None
    seed: Seed


@checked
def sweep(
    task: Any,
    learner: Learner,
    over: dict[str, Any] | list[dict[str, Any]],
    episodes: Count | None = None,
    runs: Runs = 1,
    seed: Seed = 0,
    *,
    steps: Steps | None = None,
    executor: Executor | None = None,
    folder: Path | None = None,
    evaluation_episodes: Index = 0,
    evaluate_every: Steps | None = None,
    record_parameters: bool = False,
    start_from: Any = None,
    workers: Workers | None = None,
    progress: bool | None = None,
    compiled: bool = True,
) -> list[Trial]:
    """Train under every combination of the values in `over`, or under each of a list of dictionaries.

    It returns a (settings, result, reused) for each: the swept values, the `Result` that `train` would give, and
    how many of its runs came from the folder.

    A name in `over` is a setting of the learner, an argument of the task, or one of `train`'s: "seed", "episodes",
    "steps", "start_from", "task" or "learner". Where it could be two of these, write "learner.name", "task.name"
    or "train.name".

    Each finished run is kept in `folder`, and reused where all else is the same. `executor` is any
    `concurrent.futures` executor, such as a Dask client's. The other arguments are as in `train`.
    """
    usual = {
        "task": task,
        "learner": learner,
        "episodes": episodes,
        "runs": runs,
        "seed": seed,
        "steps": steps,
        "evaluation_episodes": evaluation_episodes,
        "evaluate_every": evaluate_every,
        "record_parameters": record_parameters,
        "start_from": start_from,
        "compiled": compiled,
    }
    combinations = _combinations(over)
    experiments = [plan(**_arguments_of_train(usual, settings)) for settings in combinations]
    shelves = carry_out(
        experiments, runs, executor=executor, workers=workers, folder=folder, progress=progress
    )
    trials = [Trial(settings, shelf.result(), shelf.reused) for settings, shelf in zip(combinations, shelves)]
    for settings, result, _ in trials:
        for note in cautions(result):
            warnings.warn(f"{settings}: {note}", RuntimeWarning, stacklevel=CALLER)
    return trials


def _combinations(over: dict[str, Any] | list[dict[str, Any]]) -> list[dict[str, Any]]:
    if isinstance(over, list):
        return over
    lists = [_values(name, values) for name, values in over.items()]
    count = math.prod(map(len, lists))
    if count > MOST_COMBINATIONS:
        raise ValueError(f"over has {count:,} combinations; the limit is {MOST_COMBINATIONS:,}")
    return [dict(zip(over, values)) for values in itertools.product(*lists)]


def _values(name: str, given: Any) -> Sequence[Any]:
    values = given.tolist() if isinstance(given, np.ndarray) else given
    if isinstance(values, str) or not isinstance(values, Sequence) or not values:
        raise ValueError(f"over[{name!r}] must be a list of at least one value, not {given!r:.80}")
    return values


def _arguments_of_train(usual: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """The usual arguments, as one combination of settings changes them."""
    swapped = {name.removeprefix("train."): value for name, value in settings.items()}
    task = as_task(swapped.get("task", usual["task"]))
    learner = swapped.get("learner", usual["learner"])
    if not isinstance(learner, Learner):
        raise ValueError(f"over['learner'] must hold learners, not {learner!r:.80}")
    owned = _by_owner(settings, task, learner)
    if "episodes" in owned["train"] or "steps" in owned["train"]:  # in place of the usual budget
        usual = usual | {"episodes": None, "steps": None}
    given = usual | owned["train"]
    given["task"] = _rebuilt(task, owned["task"])
    given["learner"] = learner.replace(**owned["learner"])
    with plain_errors("sweep", Budget.__annotations__):
        budget = Budget(episodes=given["episodes"], steps=given["steps"], seed=given["seed"])
    return given | dict(budget)


def _by_owner(settings: dict[str, Any], task: Task, learner: Learner) -> dict[str, dict[str, Any]]:
    """The settings, sorted into the learner's, the task's and `train`'s."""
    known: dict[str, Collection[str]] = {
        "learner": type(learner).model_fields,
        "task": arguments(task),
        "train": OF_TRAIN,
    }
    owned: dict[str, dict[str, Any]] = {owner: {} for owner in known}
    for written, value in settings.items():
        owner, name = _owner_and_name(written, known)
        if name in owned[owner]:
            raise ValueError(f"over names {owner}.{name} twice")
        owned[owner][name] = value
    return owned


def _owner_and_name(written: str, known: dict[str, Collection[str]]) -> tuple[str, str]:
    """Whose setting "owner.name", or a bare "name", is."""
    prefix, _, name = written.rpartition(".")
    owners = [owner for owner, names in known.items() if name in names and prefix in ("", owner)]
    if len(owners) > 1:
        spellings = " or ".join(f"'{owner}.{name}'" for owner in owners)
        raise ValueError(f"over[{name!r}] is ambiguous; write {spellings}")
    if not owners:
        possible = []
        for owner, names in known.items():
            possible += [f"{owner}.{each}" if prefix else each for each in names]
        raise ValueError(unknown("setting", written, possible))
    return owners[0], name


def _rebuilt(task: Task, new_arguments: dict[str, Any]) -> Task:
    if not new_arguments:
        return task
    if is_made(task):
        raise ValueError("a task that a function makes has no arguments to sweep; use over={'task': [...]}")
    changed = changed_attributes(task)
    if changed:
        raise ValueError(
            f"building the task again would lose its {', '.join(changed)}; use over={{'task': [...]}}"
        )
    return rebuild(type(task), arguments(task) | new_arguments)
