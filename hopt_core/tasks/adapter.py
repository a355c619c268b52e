"""Accept whatever a user may pass as a task."""

from typing import Any

from hopt_core.tasks.gymnasium_task import GymnasiumTask, is_environment
from hopt_core.tasks.task import Task, check_task


def as_task(task: Any) -> Task:
    """The task itself, or a Gymnasium environment wrapped as one, once checked."""
    if is_environment(task):
        task = GymnasiumTask(task)
    if not isinstance(task, Task):
        hint = f"; try gymnasium.make({task!r})" if isinstance(task, str) else ""
        raise ValueError(
            f"task must be an instance of a Task or a single Gymnasium environment, not {task!r:.200}{hint}"
        )
    check_task(task)
    return task
