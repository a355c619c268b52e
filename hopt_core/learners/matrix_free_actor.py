"""The natural gradient for blocks too large to solve."""

import numpy as np

from hopt_core.foundation.numerics import add_scaled, dot, scale
from hopt_core.learners.actors import Actor, ActorLearner
from hopt_core.policies.augmented import AugmentedPolicy


class MatrixFreeActor(Actor):
    """w ← [w + α_w (signal − ψᵀw) ψ] / (1 + α_w · damping) in each block, then Θ ← Θ + α w.

    This is stochastic gradient descent on E(signal − ψᵀw)² + damping · ‖w‖², which is least where
    (G + damping · I) w = c. Undamped, w would go on pushing in directions that recent steps never test.
    """

    def __init__(
        self, policy: AugmentedPolicy, settings: ActorLearner, natural_step: float, damping: float
    ) -> None:
        super().__init__(policy, settings)
        self.natural_step, self.fade = natural_step, 1 / (1 + natural_step * damping)
        self.w = np.zeros(len(policy.parameters))

    def reinforce(self, entry: int, signal: float) -> None:
        start, score = self.starts[entry], self.score(entry)
        w = self.w[start : start + len(score)]
        add_scaled(w, self.natural_step * (signal - dot(w, score)), score)
        scale(w, self.fade)
        self.move(self.blocks[entry], start, 1.0, w)
