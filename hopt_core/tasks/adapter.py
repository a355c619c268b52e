"""Accept whatever a user may pass as a task."""

from typing import Any

from hopt_core.tasks.task import Task, check_task


def as_task(task: Any) -> Task:
    """The task itself, once checked."""
    if not isinstance(task, Task):
        raise ValueError(f"task must be an instance of a Task or a Gymnasium environment, not {task!r:.80}")
    check_task(task)
    return task
