"""The natural gradient of tabular parts, at every step and with no matrix."""

import numpy as np

from hopt_core.foundation.numerics import scale
from hopt_core.learners.actors import Actor, ActorLearner, clip
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.parts import Decision, Part


class TabularActor(Actor):
    """For tables G⁺ψ has a closed form, so no matrix is needed.

    For a softmax it is (1{k = outcome} − 1/n) / P(outcome), and for a sigmoid ±1 / P(outcome).
    """

    def __init__(self, policy: AugmentedPolicy, settings: ActorLearner, floor: float) -> None:
        super().__init__(policy, settings)
        self.floor, self.factors = floor, np.zeros(len(self.blocks))

    def add(self, part: Part, decision: Decision, x: AugmentedState, outcome: int) -> None:
        self.factors[self.entries[0]] = part.temperature / max(decision.prediction[outcome], self.floor)
        direction = self.new_entry(decision)
        if len(direction) < len(decision.prediction):  # a sigmoid: one logit for two outcomes
            direction[0] = 2 * outcome - 1
            return
        alternatives = 0
        for k in range(len(direction)):
            direction[k] = part.may_start(decision.owner, k, x)
            alternatives += part.may_start(decision.owner, k, x)
        scale(direction, -1 / alternatives)
        direction[outcome] += 1

    def reinforce(self, entry: int, signal: float) -> None:
        block = self.blocks[entry]
        if self.step_sizes[block]:
            limit = self.max_move / self.step_sizes[block]  # clipped as a whole, the move keeps its direction
            self.move(
                block,
                self.starts[entry],
                clip(signal * self.factors[entry], -limit, limit),
                self.score(entry),
            )
