"""A task that runs as Python, in the form that compiled learners step. They call back into the interpreter."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from hopt_core.foundation.callbacks import Callback
from hopt_core.foundation.records import Floats, Record
from hopt_core.foundation.returned import as_flag, as_index, as_number, as_point, as_triple, container_like
from hopt_core.tasks.episode import FIRST_STATE, NEXT_STATE, OUTCOME, REWARD, TERMINAL, TRUNCATED
from hopt_core.tasks.task import Task

NUMBERS = frozenset({float, int, bool, np.float64, np.int64, np.bool_})


class IntegerSlot(Record):
    """A state or an action on its way between the two: `get` and `put` are compiled, `read` and `write` are not."""

    def __init__(self, count: int) -> None:
        self.values = np.zeros(1, np.int64)
        self._count = count
        self._memory = self.values.data  # quicker to index than the array

    def get(self) -> int:
        return self.values[0]

    def put(self, value: int) -> None:
        self.values[0] = value

    def read(self) -> int:
        return self._memory[0]

    def write(self, value: Any, task: Task, complaint: str) -> None:
        if type(value) is not int or not 0 <= value < self._count:
            value = as_index(value, self._count, task, complaint)
        self._memory[0] = value

    def take_form_of(self, state: Any) -> None:
        """An integer has only one."""


class VectorSlot(Record):
    """The same for floats. The learner sees an array, and the task the container that its `reset` returned."""

    def __init__(self, size: int) -> None:
        self.values = np.zeros(size)
        self._contain: Callable[[Floats], Any] = np.ndarray.copy
        self._pack = struct.Struct(f"{size}d").pack_into
        self._memory = self.values.data

    def get(self) -> Floats:
        """A copy, since learners keep a state while they step to the next."""
        return self.values.copy()

    def put(self, values: Floats) -> None:
        for k in range(len(self.values)):
            self.values[k] = values[k]

    def read(self) -> Any:
        return self._contain(self.values)

    def write(self, value: Any, task: Task, complaint: str) -> None:
        if isinstance(value, tuple | list):
            try:
                return self._pack(self._memory, 0, *value)
            except (struct.error, TypeError):
                pass  # `as_point` says what is wrong
        elif type(value) is np.ndarray and value.shape == self.values.shape and value.dtype.kind == "f":
            self.values[:] = value
            return None
        self.values[:] = as_point(value, self.values, self.values, task, complaint)

    def take_form_of(self, state: Any) -> None:
        self._contain = container_like(state)


class PythonTask(Task):
    """Stands for `task`, whose methods get `rng`. Its type says only whether states and actions are integers.

    So one compiled learner serves all such tasks, and an edit to one compiles nothing.
    """

    compiled = True

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.discount = float(task.discount)
        self.horizon = int(task.horizon)
        self.states = int(task.states)
        self.actions = int(task.actions)
        self.low, self.high = np.array(task.low, float), np.array(task.high, float)
        self.action_low, self.action_high = (
            np.array(task.action_low, float),
            np.array(task.action_high, float),
        )
        self.state = IntegerSlot(self.states) if self.states else VectorSlot(len(self.low))
        self.action = IntegerSlot(self.actions) if self.actions else VectorSlot(len(self.action_low))
        self.outcome = np.zeros(3)  # the reward, whether the state is terminal, whether the episode is cut
        self.steps = np.zeros(1, np.int64)
        self.beginning = Callback(task.begin_episode)
        self.resetting = Callback(_resetter(task, rng, self.state))
        self.stepping = Callback(_stepper(task, rng, self.state, self.action, self.outcome.data))

    def begin_episode(self, episode: int) -> None:
        self.beginning.call(episode)

    def reset(self, rng: np.random.Generator) -> Any:
        self.steps[0] = 0
        self.resetting.call(0)
        return self.state.get()

    def step(self, state: Any, action: Any, rng: np.random.Generator) -> tuple[Any, float, bool]:
        self.state.put(state)
        self.action.put(action)
        self.steps[0] += 1
        self.stepping.call(self.steps[0])
        return self.state.get(), self.outcome[0], self.outcome[1] != 0

    def truncated(self, steps: int) -> bool:
        return self.outcome[2] != 0


def _resetter(task: Task, rng: np.random.Generator, state: Any) -> Callable[[int], None]:
    def reset(_: int) -> None:
        first = task.reset(rng)
        state.write(first, task, FIRST_STATE)
        state.take_form_of(first)

    return reset


def _stepper(
    task: Task, rng: np.random.Generator, state: Any, action: Any, out: Any
) -> Callable[[int], None]:
    """It runs at every step, so each check first tries the usual type."""

    def step(steps: int) -> None:
        outcome = task.step(state.read(), action.read(), rng)
        if type(outcome) is not tuple or len(outcome) != 3:
            outcome = as_triple(outcome, task, OUTCOME)
        entered, reward, terminal = outcome
        state.write(entered, task, NEXT_STATE)
        out[0] = reward if type(reward) in NUMBERS else as_number(reward, task, REWARD)
        out[1] = terminal if type(terminal) in NUMBERS else as_flag(terminal, task, TERMINAL)
        cut = task.truncated(steps)
        out[2] = cut if type(cut) is bool else as_flag(cut, task, TRUNCATED)

    return step


def for_compiled_code(task: Task, rng: np.random.Generator) -> Task:
    """The task itself if its class asks to be compiled."""
    return task if type(task).compiled else PythonTask(task, rng)
