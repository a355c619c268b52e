"""The best that any policy can do."""

from typing import Any, NamedTuple

import numpy as np

from hopt_core.foundation.records import Flags, Floats, Integers
from hopt_core.tasks.adapter import as_task
from hopt_core.tasks.finite import FiniteMDP

MOST_SWEEPS = 200_000


class Optimum(NamedTuple):
    """V* [s], Q* [s, a], and the mean of V* over the start distribution."""

    values: Floats
    action_values: Floats
    expected_return: float

    @property
    def actions(self) -> Integers:
        """A best action in each state. Ties within rounding go to the first, on any machine."""
        return np.argmax(
            self.action_values >= self.values[:, None] - 1e-9 * (1 + abs(self.values[:, None])), axis=1
        )


def value_iteration(task: Any) -> Optimum:
    """V(s) ← max_a [r(s, a) + γ Σ_s′ P(s′|s, a) V(s′)], until it stops changing."""
    mdp = as_task(task).mdp()
    return _iterate(mdp, mdp.rewards, mdp.discount, watched=np.ones(mdp.states, bool))


def fewest_steps(task: Any) -> float:
    """The least mean number of steps to a terminal state: value iteration with r = −1 and γ = 1."""
    mdp = as_task(task).mdp()
    if not mdp.terminal.any():
        raise ValueError("the task has no terminal state to count the steps to")
    costs = np.where(mdp.terminal[:, None], 0.0, -np.ones(mdp.actions))
    # A start's value stops changing only once its episodes have ended. A dead end's never does.
    return -_iterate(mdp, costs, 1.0, watched=mdp.start > 0).expected_return


def _iterate(mdp: FiniteMDP, rewards: Floats, discount: float, watched: Flags) -> Optimum:
    moves, values = mdp.continuing(), np.zeros(mdp.states)
    for _ in range(MOST_SWEEPS):
        action_values = rewards + discount * (moves @ values).reshape(rewards.shape)
        previous, values = values, action_values.max(axis=1)
        if abs(values - previous)[watched].max() <= 1e-14 * abs(values[watched]).max():
            return Optimum(values, action_values, float(mdp.start @ values))
    raise ValueError(
        f"value iteration did not settle in {MOST_SWEEPS:,} sweeps; can every start reach an end?"
    )
