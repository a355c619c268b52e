"""Options that know nothing yet, shaped to fit a task."""

import math
from collections.abc import Sequence

import numpy as np

from hopt_core.foundation.checks import Count, Options, Positive, Seed, checked, require_memory
from hopt_core.foundation.records import Floats
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.features import Features, Fourier, Scaled
from hopt_core.policies.functions import Function, Linear, Network, Table
from hopt_core.policies.standard_parts import Gaussian, Sigmoid, Softmax
from hopt_core.tasks.task import Task


def default_features(task: Task) -> Features:
    """None for finite states. Otherwise Fourier features of order 3, mixing fewer coordinates the more there are."""
    axes = len(task.low)
    coupling = axes if axes <= 4 else 2 if axes <= 12 else 1
    return Features() if task.states else Fourier(task.low, task.high, 3, coupling)


@checked
def blank_options(
    task: Task,
    options: Options | Sequence[Options],
    features: Features | None = None,
    hidden: Count | None = None,
    temperature: Positive = 1.0,
    noise: Positive | Sequence[Positive] | None = None,
    seed: Seed = 0,
) -> AugmentedPolicy:
    """Uniform choices, β = ½ and zero means, as tables, linear functions or networks of `hidden` units.

    `options` is a count, or the number of children at each level from the root down, such as (2, 3).
    Continuous actions get Gaussian `noise`, by default a seventh of their range. `seed` draws hidden weights.
    """
    if features is None:
        features = Scaled(task.low, task.high) if hidden and not task.states else default_features(task)
    if hidden and not features.size:
        raise ValueError("a network on a task with finite states needs `features`")
    size = features.size
    function: Function = Network(size, hidden) if hidden else Linear(size) if size else Table(task.states)
    branching = [options] if isinstance(options, int) else list(options)
    leaves, outputs = math.prod(branching), task.actions or len(task.action_low)
    require_memory(f"{leaves:,} options", 8 * leaves * (outputs + 4) * function.rows * function.size)
    children = [count for level, count in enumerate(branching) for _ in range(math.prod(branching[:level]))]
    rng = np.random.default_rng(seed)

    def blocks(sizes: Sequence[int]) -> list[Floats]:
        return [function.initial_weights(size, rng) for size in sizes]

    actions = blocks([outputs] * leaves)
    return AugmentedPolicy(
        Softmax(function, actions, temperature)
        if task.actions
        else Gaussian(function, actions, _noise(task, noise)),
        Sigmoid(function, blocks([1] * sum(children))),
        Softmax(function, blocks(children[::-1]), temperature),
        features,
    )


def default_noise(task: Task) -> Floats:
    """A seventh of each action's range, or 1 where it has no bound."""
    span = np.subtract(task.action_high, task.action_low, dtype=float)
    return np.where((span > 0) & (span < 1e6), span / 7, 1.0)


def _noise(task: Task, noise: float | Sequence[float] | None) -> Floats:
    size = len(task.action_low)
    if noise is not None and np.size(noise) not in (1, size):
        raise ValueError(f"noise must be one number, or one for each of the {size} action coordinates")
    return default_noise(task) if noise is None else np.full(size, noise)
