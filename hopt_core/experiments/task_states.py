"""The task as a run has it: for evaluating along the way, and for keeping at the end."""

import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from types import FunctionType
from typing import Any, NamedTuple

from hopt_core.experiments.recipes import encode
from hopt_core.foundation.changes import (
    Changes,
    Place,
    Snapshot,
    apply,
    changed_places,
    changes,
    snapshot,
    without,
)
from hopt_core.foundation.contents import contents
from hopt_core.foundation.factories import is_made
from hopt_core.foundation.reading import is_users, is_users_own
from hopt_core.tasks.adapter import is_built_in
from hopt_core.tasks.gymnasium.task import GymnasiumTask
from hopt_core.tasks.task import Task


class TaskState(NamedTuple):
    """What a run has changed in its task, which takes far less room than a copy; and where that could not be kept."""

    changes: Changes
    lost: list[Place]

    def apply_to(self, target: Snapshot) -> Task:
        """The task of this snapshot, with the changes."""
        task = target[()].value
        lost = self.lost + [place for place in self.changes if place[0] not in target]  # its class was edited
        missed = [_name(place) for place in lost if _matters(place, target)]
        if missed:
            warnings.warn(
                f"what the run did to {', '.join(missed[:5])} could not be kept, so the object that holds it is as it "
                "was made. Plain data can always be kept: numbers, text, arrays, and containers of them",
                stacklevel=3,
            )
        apply(target, without(self.changes, lost))
        return task

    def as_plain_data(self) -> tuple[Changes, list[Place]]:
        """As much as a file can hold without a pickle."""
        lost = list(self.lost)
        for place, new in self.changes.items():
            try:
                encode(new, {})
            except ValueError:
                lost.append(place)
        return without(self.changes, lost), lost


def _name(place: Place) -> str:
    path, name = place
    return ".".join(str(step) for step in ("task", *path, name) if step is not None)


def _matters(place: Place, target: Snapshot) -> bool:
    """Not within an installed environment, whose simulator is reset anyway."""
    path, _ = place
    holders: list[Any] = [target[path[:k]].value for k in range(len(path) + 1) if path[:k] in target]
    layers = [each for each in holders if hasattr(each, "step")]
    return isinstance(layers[-1], Task) or is_users_own(type(layers[-1]))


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
        self.stand_in: Snapshot = {}
        self.declared = _declared(task)

    def state(self, also: Collection[Place] = ()) -> TaskState:
        return TaskState(*changes(self.first, also))

    def separate_task(self) -> Task:
        """A task to keep, which is as the run's is now."""
        copy = self._copy()
        return self.state().apply_to(snapshot(self.make())) if copy is None else copy

    def present_task(self) -> Task:
        """The same, to play on until the next call.

        What cannot be copied has one stand-in for the whole run. Making it may be slow, and closing it may close the
        run's window too.
        """
        copy = self._copy() if self.stand_in else None  # at first, nothing has changed
        if copy is not None:
            return copy
        self.stand_in = self.stand_in or snapshot(self.make())
        return self.state(also=changed_places(self.stand_in)).apply_to(self.stand_in)

    def check(self) -> None:
        """Refuse a change that the agent, which was built for the first values, would not follow."""
        for name, value in _declared(self.task).items():
            if value != self.declared[name]:
                raise ValueError(
                    f"{type(self.task).__name__}.{name} changed during a run, which a learner cannot follow. "
                    "For episodes of changing length, keep `horizon` at the longest, and write `truncated`"
                )

    def _copy(self) -> Task | None:
        """None if a function makes the task, or if it has opened something that cannot be copied."""
        if not any(map(is_made, (self.task, *vars(self.task).values()))):
            with suppress(ValueError):
                return self.task.copy()
        return None


def _declared(task: Task) -> dict[str, Any]:
    return {name: getattr(task, name) for name in ("horizon", "discount", "states", "actions")}
