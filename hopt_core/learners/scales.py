"""The sizes of a task's rewards and of a policy's features, which set the units of default step sizes.

The random draws have a fixed seed, so that the defaults depend on the task and the policy alone.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from hopt_core.foundation.records import Floats
from hopt_core.policies.features import AugmentedState, Features
from hopt_core.policies.functions import Function, Linear
from hopt_core.tasks.task import Episode, Task

STEPS, MOST_STEPS, STATES = 200, 3000, 30


class Rescaled(Linear):
    """f(s) = Σ_k w_k scale_k features_k(s). One step size cannot suit features of very different sizes."""

    def __init__(self, scales: Floats) -> None:
        super().__init__(len(scales))
        self.scales = scales

    def value(self, weights: Floats, at: int, x: AugmentedState) -> float:
        total = 0.0
        for k in range(self.size):
            total += weights[at + k] * self.scales[k] * x.features[k]
        return total

    def add_gradient(self, weights: Floats, at: int, x: AugmentedState, amount: float, out: Floats) -> None:
        for k in range(self.size):
            out[k] += amount * self.scales[k] * x.features[k]


def reward_scale(task: Task) -> tuple[float, bool]:
    """The median size of the non-zero rewards in some random steps (1 if none), and whether most steps pay."""
    rng, over, sizes = np.random.default_rng(0), True, list[float]()
    with suppress(Exception):  # a task may refuse random actions; a real fault will show in the run itself
        episode = Episode(task.for_run(rng), 1)
        for steps in range(MOST_STEPS):
            if sizes and steps >= STEPS:  # only sparse rewards take longer to find
                break
            if over:
                state = episode.reset(rng)
            action = _draw(task.actions, task.action_low, task.action_high, rng)
            state, reward, _, over = episode.step(state, False, 0, action, rng)
            if 0 < abs(reward) < np.inf:
                sizes.append(abs(reward))
    return _rounded(np.median(sizes)) if sizes else 1.0, len(sizes) > STEPS / 2


def gradient_scale(task: Task, features: Features, function: Function) -> float:
    """The mean of ‖∇f‖² over random states: 1 for a table, and ‖features‖² for a linear function."""
    weights, gradients = (
        function.initial_weights(1, np.random.default_rng(0)),
        np.zeros((STATES, function.size)),
    )
    for x, gradient in zip(_random_states(task, features), gradients):
        function.add_gradient(weights, 0, x, 1.0, gradient)
    return _rounded(np.sum(gradients**2) / STATES) or 1.0


def rescaled(task: Task, features: Features) -> Rescaled:
    """The linear function that shrinks each feature to a root mean square of at most 1."""
    sizes = np.sqrt(np.mean([x.features**2 for x in _random_states(task, features)], axis=0))
    return Rescaled(np.array([1 / max(_rounded(size), 1) for size in sizes]))


def _random_states(task: Task, features: Features) -> list[AugmentedState]:
    rng, features = np.random.default_rng(0), features.copy()
    states = [_draw(task.states, task.low, task.high, rng) for _ in range(STATES)]
    observed = [AugmentedState(0, state, np.zeros(features.size)) for state in states]
    for x in observed:
        features.encode(x.state, x.features)
    return observed


def _draw(count: int, low: Any, high: Any, rng: np.random.Generator) -> Any:
    """An integer below `count`, or else a point of a box: near 0 along an axis that is unbounded."""
    if count:
        return int(rng.integers(count))
    low, high = np.clip(np.array([low, high], dtype=float), -1e9, 1e9)
    return np.where(high - low > 1e6, np.clip(rng.normal(size=len(low)), low, high), rng.uniform(low, high))


def _rounded(size: float) -> float:
    """To one digit, so that another machine's rounding gives the same settings."""
    return float(f"{size:.0e}")
