"""How a decision's score and a signal, such as the TD error, become a move of the parameters."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from hopt_core.foundation.checks import Fraction, Index, NonNegative, Positive, unknown
from hopt_core.foundation.compiled import window
from hopt_core.foundation.records import Flags, Floats
from hopt_core.learners.learner import Learner, slowdown
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.parts import Decision, Part
from hopt_core.policies.scores import Scores

Names = str | Sequence[str]


class ActorLearner(Learner):
    """The settings of learners that follow a gradient."""

    step_size: NonNegative = 0.1  # α for the action blocks, and for the others unless they have their own
    termination_step: NonNegative | None = None
    max_move: Positive | None = None  # a trust region: no update moves a weight further
    shrinkage: Fraction = 0.0  # action and choice weights lose this fraction of themselves when updated
    normalize: bool = False  # one update an episode, of length α in the gradient's own metric
    frozen: Names | dict[Index, Names] = ()  # blocks or kinds of block; or {from this episode on: these}

    def step_sizes(self) -> dict[str, float | None]:
        return {"action": self.step_size, "termination": self.termination_step}

    def freezing(self, policy: AugmentedPolicy) -> tuple[list[int], Flags]:
        """The episodes at which the frozen set changes, and the set as flags [change, block]."""
        schedule = {0: ()} | (self.frozen if isinstance(self.frozen, dict) else {0: self.frozen})
        episodes = sorted(schedule)
        names = [
            (each,) if isinstance(each, str) else tuple(each) for each in map(schedule.__getitem__, episodes)
        ]
        flags = {each: _select(policy, each) for each in set(names)}
        return episodes, np.array([flags[each] for each in names])

    def resolve(self, task: Any) -> Self:
        learner = super().resolve(task)
        learner.freezing(learner.policy)  # type: ignore[arg-type]
        return learner


def _select(policy: AugmentedPolicy, chosen: Sequence[str]) -> list[bool]:
    known = [*policy.parts, *policy.block_names]
    for name in chosen:
        if name not in known:
            raise ValueError(f"frozen: {unknown('block', name, dict.fromkeys(known))}")
    return [block in chosen or block.partition("[")[0] in chosen for block in policy.block_names]


class Actor(Scores):
    """The plain gradient, online: Θ ← Θ + α · signal · ψ."""

    def __init__(self, policy: AugmentedPolicy, settings: ActorLearner, steps: int = 1) -> None:
        super().__init__(*policy.score_capacity(steps))
        owners = [(kind, part) for kind, part in policy.parts.items() for _ in part.outputs]
        sizes = [settings.step_sizes().get(kind) for kind, _ in owners]
        self.parameters = policy.parameters
        self.first_steps = np.array([settings.step_size if size is None else size for size in sizes])
        self.step_sizes = self.first_steps.copy()
        self.half_life, self.max_move = settings.half_life or math.inf, settings.max_move or math.inf
        self.keep = np.array([1.0 if kind == "termination" else 1 - settings.shrinkage for kind, _ in owners])
        self.low, self.high = np.array([(part.low, part.high) for _, part in owners]).T.copy()
        limited = settings.max_move or settings.shrinkage or np.isfinite([self.low, self.high]).any()
        self.direct = type(self) is Actor and not limited  # then a score can go straight into the weights
        changes, self.frozen = settings.freezing(policy)
        self.changes, self.phase = np.array([*changes, 2**62]), np.zeros(1, np.int64)

    def begin_episode(self, number: int) -> None:
        while number >= self.changes[self.phase[0] + 1]:
            self.phase[0] += 1
        factor = slowdown(number, self.half_life)
        for block in range(len(self.step_sizes)):
            self.step_sizes[block] = (
                0.0 if self.frozen[self.phase[0], block] else factor * self.first_steps[block]
            )

    def reinforce(self, entry: int, signal: float) -> None:
        """Learn from one decision."""
        self.move(self.blocks[entry], self.starts[entry], signal, self.score(entry))

    def ascend(self, part: Part, decision: Decision, x: AugmentedState, outcome: Any, signal: float) -> None:
        """Learn from one decision that was not recorded."""
        if not self.direct:
            self.forget()
            self.add(part, decision, x, outcome)
            self.reinforce(0, signal)
        elif self.step_sizes[decision.block]:
            part.ascend(decision, x, outcome, self.step_sizes[decision.block] * signal, self.numbers)

    def reinforce_step(self, step: int, signal: float) -> None:
        """Learn from all the decisions of a step."""
        for entry in range(self.first_entry[step], self.first_entry[step + 1]):
            self.reinforce(entry, signal)

    def end_episode(self, steps: int) -> None:
        """Make any update that waited for the episode's end."""

    def move(self, block: int, start: int, amount: float, direction: Floats) -> None:
        """θ ← θ + α · amount · direction, within the limits. A frozen block is not touched at all."""
        if self.step_sizes[block] == 0:
            return
        weights, step = window(self.parameters, start, len(direction)), self.step_sizes[block] * amount
        keep, low, high = self.keep[block], self.low[block], self.high[block]
        for k in range(len(direction)):
            weights[k] = clip(
                keep * weights[k] + clip(step * direction[k], -self.max_move, self.max_move), low, high
            )


def clip(value: float, low: float, high: float) -> float:
    """NaN passes through, so that divergence shows."""
    value = low if value < low else value
    return high if value > high else value
