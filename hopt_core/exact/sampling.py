"""Sample the basis functions, where states or actions are too many to list."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from hopt_core.exact.enumeration import Odometer
from hopt_core.foundation.checks import Count, Seed, checked
from hopt_core.foundation.compiled import kernel
from hopt_core.foundation.records import Floats, Integers
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.parts import Categorical, Decision, Part
from hopt_core.policies.scores import Sampler
from hopt_core.tasks.adapter import as_task
from hopt_core.tasks.task import Episode


class Probe(Odometer):
    """Picks discrete outcomes evenly; `probability` gathers the ratio of their true chance to that.

    A score averages to 0 only together with its rare outcomes. The policy's own draws would miss those, and
    a nearly certain policy would seem to break orthogonality.
    """

    def __init__(self, policy: AugmentedPolicy, steps: int) -> None:
        super().__init__(*policy.score_capacity(steps))
        parts = [part for part in policy.parts.values() for _ in part.outputs]
        self.discrete = np.array([isinstance(part, Categorical) for part in parts])
        self.even = np.zeros(max(len(part.prediction) for part in parts))
        self.ratios = np.zeros(steps)

    def pick(self, part: Part, decision: Decision, rng: Any) -> Any:
        true = used = decision.prediction
        if self.discrete[decision.block]:
            used = self.even[: len(true)]
            used.fill(1 / len(true))
        outcome = part.sample(used, rng)
        self.probability[0] *= math.exp(
            part.log_probability(true, outcome) - part.log_probability(used, outcome)
        )
        return outcome


@checked
def sample_scores(
    task: Any, policy: AugmentedPolicy, episodes: Count, seed: Seed = 0
) -> tuple[Floats, sparse.csr_array, Integers]:
    """Weights, ψ and episode numbers, a row for each step, such that Σ weight · f · g estimates ⟨f, g⟩ (LS Eq. 7).

    The states are those that the policy visits. A weight is γᵗ / episodes, times the ratio of its `Probe`.
    """
    task, rng = as_task(task), np.random.default_rng(seed)
    policy.check_fits(task)
    policy.score_capacity(task.horizon * episodes)  # refuses what would not fit
    policy, probe = policy.copy(), Probe(policy, task.horizon)
    episode, weights, matrices = Episode(task.for_run(rng), policy.options), [], []
    for _ in range(episodes):
        probe.forget()
        steps = kernel(_visit)(policy, episode, Sampler(), probe, rng)
        weights.append(task.discount ** np.arange(steps) * probe.ratios[:steps] / episodes)
        matrices.append(probe.matrix(len(policy.parameters)).copy())
    numbers = np.repeat(np.arange(episodes), list(map(len, weights)))
    return np.concatenate(weights), sparse.vstack(matrices, format="csr"), numbers


def _visit(
    policy: AugmentedPolicy, episode: Episode, sampler: Sampler, probe: Probe, rng: np.random.Generator
) -> int:
    """Play one episode, and beside each of its steps score one that the probe picks. Returns their count."""
    state, option, over = episode.reset(rng), policy.first_arrival, False
    while not over:
        x = policy.observe(option, state, 0)
        probe.probability[0] = 1.0
        policy.step(x, probe, rng)
        probe.ratios[episode.steps[0]] = probe.probability[0]
        stops, option, action = policy.step(x, sampler, rng)
        state, _, _, over = episode.step(state, stops > 0, option, action, rng)
    return episode.steps[0]
