"""The task as a run left it. It is kept as its changes, which take little room and need no pickle."""

from contextlib import suppress
from typing import NamedTuple

from hopt_core.foundation.changes import Change, Snapshot, changes, plain_part
from hopt_core.foundation.factories import is_made
from hopt_core.tasks.task import Task


class FinalTask(NamedTuple):
    """What a run changed in its task."""

    changes: list[Change]  # as far as they are plain data
    is_whole: bool  # whether that is all of them
    task: Task | None = None  # if it is not, a copy; but none leaves this process


def final_task_of(task: Task, first_state: Snapshot) -> FinalTask:
    changed = changes(task, first_state)
    plain = plain_part(changed)
    if len(plain) == len(changed):
        return FinalTask(plain, True)
    if not is_made(task):
        with suppress(ValueError):
            return FinalTask(plain, False, task.copy())
    return FinalTask(plain, False)
