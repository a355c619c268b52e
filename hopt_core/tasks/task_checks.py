"""Refuse a faulty task before any work is done on it."""

import math

import numpy as np

from hopt_core.foundation.checks import Count, Discount, Index, Real, checked
from hopt_core.foundation.copying import refuse_outside_references
from hopt_core.foundation.reading import is_ours
from hopt_core.tasks.task import Task


@checked
def _task(discount: Discount, horizon: Count, states: Index, actions: Index) -> None:
    """The ranges of a task's attributes."""


@checked
def _ceiling(reward_ceiling: Real) -> None:
    """The range of one that is known."""


def check_task(task: Task) -> None:
    """Refuse a task whose attributes do not describe its states and actions."""
    _task(task.discount, task.horizon, task.states, task.actions)
    if task.reward_ceiling != math.inf:
        _ceiling(task.reward_ceiling)
    for method in ("reset", "step"):
        if getattr(type(task), method) is getattr(Task, method):
            raise ValueError(f"{type(task).__name__} needs a method `{method}`")
    if not task.states:
        _check_bounds(task, "states", "low", "high")
    if not task.actions:
        _check_bounds(task, "actions", "action_low", "action_high")
    if not is_ours(type(task)):
        refuse_outside_references(task)


def _check_bounds(task: Task, count: str, low: str, high: str) -> None:
    name = type(task).__name__
    lows = np.asarray(getattr(task, low))
    highs = np.asarray(getattr(task, high))
    if not (lows.ndim == 1 and 0 < lows.size == highs.size):
        raise ValueError(f"{name} must set either `{count}` or both `{low}` and `{high}`, of one length")
    if not (lows <= highs).all():
        raise ValueError(f"{name}: `{low}` must not exceed `{high}`")
