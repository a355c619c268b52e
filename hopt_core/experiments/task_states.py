"""The task as a run has it: for evaluating along the way, and for keeping at the end."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import NamedTuple

from hopt_core.foundation.changes import Change, Snapshot, apply, changes, plain_part, snapshot
from hopt_core.foundation.contents import contents
from hopt_core.foundation.factories import is_made
from hopt_core.foundation.reading import is_users, is_users_own
from hopt_core.tasks.adapter import is_built_in
from hopt_core.tasks.gymnasium.task import GymnasiumTask
from hopt_core.tasks.task import Task


class TaskState(NamedTuple):
    """What a run has changed in its task. Changes take little room, and a file holds them without a pickle."""

    changes: list[Change]  # as far as they are plain data
    is_whole: bool  # whether that is all of them
    task: Task | None = None  # if it is not, a copy; but none leaves this process

    def apply_to(self, task: Task) -> Task:
        if not self.is_whole and not isinstance(task, GymnasiumTask):  # a simulator is reset anyway
            warnings.warn(
                f"the run changed its {type(task).__name__} in more than plain data, which this copy lacks",
                stacklevel=3,
            )
        apply(task, self.changes)
        return task


def may_change(task: Task) -> bool:
    """Whether playing it may change it for later episodes. Our tasks and Gymnasium's own environments do not."""
    if type(task) is not GymnasiumTask:
        return not is_built_in(task)
    code = [each if isinstance(each, type | FunctionType) else type(each) for each in contents(task)]
    return any(is_users_own(each) or (hasattr(each, "step") and is_users(each)) for each in set(code))


class Tracker:
    """Follows a run's task, which `make` gives afresh."""

    def __init__(self, task: Task, make: Callable[[], Task]) -> None:
        self.task = task
        self.first = snapshot(task)
        self.make = make
        self.stand_in: tuple[Task, Snapshot] | None = None

    def present_task(self) -> Task:
        """A task to play on, which is as the run's is now."""
        copy = self._copy() if self.stand_in else None  # at first, nothing has changed
        return self._stand_in() if copy is None else copy

    def separate_task(self) -> Task:
        """The same, to keep."""
        copy = self._copy()
        return self._state(self.first).apply_to(self.make()) if copy is None else copy

    def final_state(self) -> TaskState:
        state = self._state(self.first)
        return state if state.is_whole else state._replace(task=self._copy())

    def _copy(self) -> Task | None:
        """None if a function makes the task, or if it has opened something that cannot be copied."""
        if not any(map(is_made, (self.task, *vars(self.task).values()))):
            with suppress(ValueError):
                return self.task.copy()
        return None

    def _stand_in(self) -> Task:
        """One for the whole run, since making it may be slow, and closing it may close the run's window too."""
        if self.stand_in is None:
            task = self.make()
            self.stand_in = task, snapshot(task)
        task, as_made = self.stand_in
        played = {path for path, _, _ in changes(task, as_made)}  # these must be set again too
        before = {path: (value, None if path in played else was) for path, (value, was) in self.first.items()}
        return self._state(before).apply_to(task)

    def _state(self, before: Snapshot) -> TaskState:
        changed = changes(self.task, before)
        plain = plain_part(changed)
        return TaskState(plain, len(plain) == len(changed))
