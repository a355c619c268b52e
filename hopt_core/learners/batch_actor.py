"""The natural gradient w = G⁻¹c by one small solve for each block (LS Corollary 1)."""

import math

import numpy as np

from hopt_core.foundation.checks import require_memory
from hopt_core.foundation.numerics import add_scaled, clear, dot, scale, solve_damped
from hopt_core.foundation.records import Floats, Integers
from hopt_core.learners.actors import Actor, ActorLearner
from hopt_core.policies.augmented import AugmentedPolicy


def solve_blocks(
    fisher: Floats, bounds: Integers, damping: float, c: Floats, work: Floats, w: Floats
) -> None:
    """w_b ← (G_b + damping · I)⁻¹ c_b for each b (LS Eq. 29). `fisher` stacks the G_b, flush left."""
    for b in range(len(bounds) - 1):
        first, last = bounds[b], bounds[b + 1]
        solve_damped(fisher[first:last], damping, c[first:last], work, w[first:last])


class BatchActor(Actor):
    """Once an episode: c is the time average of signal · ψ, G a running mean of ψψᵀ, and Θ ← Θ + α w.

    With `normalize`, the step is α w / √(wᵀc). With no `damping` there is no G either, and w is c.
    """

    def __init__(
        self,
        policy: AugmentedPolicy,
        settings: ActorLearner,
        steps: int,
        damping: float = 0.0,
        memory: float = 0.0,
    ) -> None:
        super().__init__(policy, settings, steps)
        size, width = len(policy.parameters), int(policy.widths.max()) if damping else 0
        require_memory(f"Fisher blocks of {width:,} parameters", 3.0 * size * width)
        self.normalize, self.damping, self.memory = settings.normalize, damping, memory
        self.block_starts, self.episodes = policy.block_starts, np.zeros(1, np.int64)
        spans = zip(
            policy.block_starts, policy.block_starts[1:], policy.widths
        )  # a table: a square for each row
        self.squares = np.array(
            [*(at for first, last, n in spans if n for at in range(first, last, n)), size]
        )
        self.c, self.w, self.work = np.zeros(size), np.zeros(size), np.zeros((width, width + 1))
        self.fisher, self.new_fisher = np.zeros((size, width)), np.zeros((size, width))

    def reinforce(self, entry: int, signal: float) -> None:
        start, score = self.starts[entry], self.score(entry)
        add_scaled(self.c[start:], signal, score)
        if self.damping:
            for k in range(len(score)):
                add_scaled(self.new_fisher[start + k], score[k], score)

    def end_episode(self, steps: int) -> None:
        scale(self.c, 1 / steps)
        if self.damping:
            self.average_fisher(steps)
            solve_blocks(self.fisher, self.squares, self.damping, self.c, self.work, self.w)
        else:
            clear(self.w)
            add_scaled(self.w, 1.0, self.c)
        length = self.length() if self.normalize else 1.0
        for block in range(len(self.step_sizes) if length != 0 else 0):
            first, last = self.block_starts[block], self.block_starts[block + 1]
            self.move(block, first, 1 / length, self.w[first:last])
        clear(self.c)

    def average_fisher(self, steps: int) -> None:
        memory = self.memory if self.episodes[0] else 0.0
        self.episodes[0] += 1
        for row in range(len(self.fisher)):
            scale(self.fisher[row], memory)
            add_scaled(self.fisher[row], (1 - memory) / steps, self.new_fisher[row])
            clear(self.new_fisher[row])

    def length(self) -> float:
        """√(wᵀc), over the blocks that will move."""
        total = 0.0
        for block in range(len(self.step_sizes)):
            first, last = self.block_starts[block], self.block_starts[block + 1]
            total += dot(self.w[first:last], self.c[first:last]) if self.step_sizes[block] else 0.0
        return math.sqrt(abs(total))
