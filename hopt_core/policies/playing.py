"""Running a policy without learning."""

from typing import Any

import numpy as np

from hopt_core.foundation.checks import Seed, checked
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.scores import Sampler
from hopt_core.tasks.task import Episode


def play(policy: AugmentedPolicy, episode: Episode, sampler: Sampler, rng: np.random.Generator) -> float:
    """Σ_t γᵗ r_t over one episode."""
    state, option = episode.reset(rng), policy.first_arrival
    total, weight, over = 0.0, 1.0, False
    while not over:
        stops, option, action = policy.step(policy.observe(option, state, 0), sampler, rng)
        state, reward, _, over = episode.step(state, stops > 0, option, action, rng)
        total += weight * reward
        weight *= episode.task.discount
    return total


class Controller:
    """Acts with a policy one state at a time, remembering the running option."""

    @checked
    def __init__(self, policy: AugmentedPolicy, seed: Seed = 0) -> None:
        self.policy, self.rng = policy.copy(), np.random.default_rng(seed)
        self.reset()

    def reset(self) -> None:
        """Begin an episode."""
        self.option, self.stops = self.policy.first_arrival, 0

    def act(self, state: Any) -> Any:
        """The next action. Afterwards `option` is the one that chose it, and `stops` is φ."""
        rows = max(part.rows for part in self.policy.parts.values())
        if rows > 1 and not (isinstance(state, int | np.integer) and 0 <= state < rows):
            raise ValueError(f"state={state!r:.80}, but the policy is a table of states 0 to {rows - 1}")
        x = self.policy.observe(self.option, np.ravel(state) if np.ndim(state) else state, 0)
        self.stops, self.option, action = self.policy.step(x, Sampler(), self.rng)
        return action.copy() if isinstance(action, np.ndarray) else action
