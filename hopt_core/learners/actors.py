"""The one path from a decision's score, and a signal such as the TD error, to a move of the parameters."""

import math
from collections.abc import Sequence

import numpy as np

from hopt_core.foundation.checks import Fraction, Index, NonNegative, Positive, Real
from hopt_core.foundation.hints import nonnegative, window
from hopt_core.foundation.numerics import add_scaled, dot
from hopt_core.foundation.records import Flags, Floats
from hopt_core.foundation.wording import unknown
from hopt_core.learners.adaptive import Scale, per, settling, slowdown
from hopt_core.learners.learner import Learner
from hopt_core.learners.tables import is_network
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.parts import Normal
from hopt_core.policies.scores import Scores
from hopt_core.tasks.task import Task

Names = str | Sequence[str]
NEVER = 2**62


class ActorLearner(Learner):
    """The settings of learners that follow a gradient."""

    step_size: NonNegative | None = 0.1  # α for the actions; None adapts to what the actor sees
    termination_step: NonNegative | None = None  # by default, as `step_size`
    selection_step: NonNegative | None = None  # likewise
    deliberation_cost: Real = 0.0  # η: the learner counts a reward of −η whenever an option stops
    pace: NonNegative = 1.0  # a factor on the step sizes that adapt
    max_move: Positive | None = None  # no update moves a weight further
    shrinkage: Fraction = 0.0  # action and choice weights lose this fraction of themselves when updated
    normalize: bool | None = None  # one update an episode, of length α in the gradient's own metric
    frozen: Names | dict[Index, Names] = ()  # blocks or kinds of block; or {from this episode on: these}

    def step_sizes(self) -> dict[str, float | None]:
        """α for each kind of block."""
        own = {"action": None, "termination": self.termination_step, "selection": self.selection_step}
        return {kind: self.step_size if size is None else size for kind, size in own.items()}

    def schedule(self) -> dict[int, tuple[str, ...]]:
        """{from this episode on: the names that are frozen}, in order."""
        given = self.frozen if isinstance(self.frozen, dict) else {0: self.frozen}
        changes = sorted(({0: ()} | given).items())
        return {episode: (names,) if isinstance(names, str) else tuple(names) for episode, names in changes}

    def frozen_blocks(self, policy: AugmentedPolicy) -> Flags:
        """[change of the schedule, block]."""
        changes = self.schedule().values()
        flags = {names: _select(policy, names) for names in set(changes)}
        return np.array([flags[names] for names in changes])

    def check(self, task: Task) -> None:
        assert self.policy is not None
        self.frozen_blocks(self.policy)

    def unused(self) -> dict[str, str]:
        if self.step_size is None:
            return {}
        return {"pace": "where step_size is a number; it scales the step sizes that adapt"}


def _select(policy: AugmentedPolicy, chosen: Sequence[str]) -> list[bool]:
    known = [*policy.parts, *policy.block_names]
    for name in chosen:
        if name not in known:
            raise ValueError(f"frozen: {unknown('block', name, dict.fromkeys(known))}")
    return [block in chosen or block.partition("[")[0] in chosen for block in policy.block_names]


class Actor(Scores):
    """The plain gradient, online: Θ ← Θ + α · signal · ψ.

    Where α adapts, it is such that a typical signal changes a log-probability by at most `usual_step`.
    """

    usual_step = 0.1
    gaussian_pace = 5.0  # a choice can saturate, and never recover; a linear Gaussian cannot,
    network_pace = 2.0  # and one on a network lies between
    warm_up = 2e3  # updates of a block
    patience = 1e4  # likewise, for each row that it has

    def __init__(self, policy: AugmentedPolicy, settings: ActorLearner, steps: int = 1) -> None:
        super().__init__(*policy.score_capacity(steps))
        kinds = [kind for kind, part in policy.parts.items() for _ in part.outputs]  # of each block
        self.parameters = policy.parameters
        self.options = policy.options
        self.deliberation_cost = settings.deliberation_cost
        self._set_steps(policy, settings, kinds)
        self._set_limits(policy, settings, kinds)
        self.frozen = settings.frozen_blocks(policy)
        self.changes = np.array([*settings.schedule(), NEVER])
        self.phase = np.zeros(1, np.int64)

    def reinforce(self, entry: int, signal: float) -> None:
        """Learn from one decision."""
        block = nonnegative(self.blocks[entry])
        score = self.score(entry)
        if self.adapts[block]:
            signal *= self.per_signal(block, signal) * self.per_score(block, score)
        self.move(block, self.starts[entry], signal, score)

    def move(self, block: int, start: int, amount: float, direction: Floats) -> None:
        """θ ← θ + α · amount · direction, within the limits. A frozen block is not touched at all."""
        if self.step_sizes[block] == 0:
            return
        weights = window(self.parameters, start, len(direction))
        step = self.step_sizes[block] * amount
        if not self.limited[block]:
            add_scaled(weights, step, direction)
            return
        for k in range(len(direction)):
            change = clip(step * direction[k], -self.max_move, self.max_move)
            weights[k] = clip(self.keep[block] * weights[k] + change, self.low[block], self.high[block])

    def per_signal(self, block: int, signal: float) -> float:
        """1 / (the signal's root mean square); less until that is well known, and again as samples add up."""
        unit = self.signals.include(block, signal)
        samples = self.signals.samples[block]
        warmth = samples / (samples + self.warm_up)
        return warmth * settling(samples, self.patience * self.rows[block]) * per(unit)

    def per_score(self, block: int, score: Floats) -> float:
        """1 / max ‖ψ‖²."""
        self.largest_score[block] = max(self.largest_score[block], dot(score, score))
        return per(self.largest_score[block])

    def reinforce_step(self, step: int, signal: float) -> None:
        """Learn from all the decisions of a step."""
        for entry in range(self.first_entry[step], self.first_entry[step + 1]):
            self.reinforce(entry, signal)

    def begin_episode(self, number: int) -> None:
        while number >= self.changes[self.phase[0] + 1]:
            self.phase[0] += 1
        factor = slowdown(number, self.half_life)
        for block in range(len(self.step_sizes)):
            is_frozen = self.frozen[self.phase[0], block]
            self.step_sizes[block] = 0.0 if is_frozen else factor * self.first_steps[block]

    def end_episode(self, steps: int) -> None:
        """Make any update that waited for the episode's end."""

    def cost_of(self, x: AugmentedState, stops: int) -> float:
        """η, if an option stopped. An episode's first choice is free."""
        return self.deliberation_cost * (stops > 0 and x.arrived < self.options)

    # The rest runs in Python.

    def _set_steps(self, policy: AugmentedPolicy, settings: ActorLearner, kinds: list[str]) -> None:
        sizes = list(map(settings.step_sizes().get, kinds))
        self.adapts = np.array([size is None for size in sizes])
        self.gaussian = np.array([isinstance(policy.parts[kind], Normal) for kind in kinds])
        gaussian_pace = self.network_pace if is_network(policy.action) else self.gaussian_pace
        usual = settings.pace * self.usual_step * np.where(self.gaussian, gaussian_pace, 1.0)
        self.first_steps = np.where(self.adapts, usual, [size or 0.0 for size in sizes])
        self.step_sizes = self.first_steps.copy()
        self.half_life = settings.half_life or math.inf
        self.signals = Scale(len(kinds))
        self.largest_score = np.zeros(len(kinds))  # ‖ψ‖²
        self.rows = np.array([policy.parts[kind].rows for kind in kinds])

    def _set_limits(self, policy: AugmentedPolicy, settings: ActorLearner, kinds: list[str]) -> None:
        self.max_move = settings.max_move or math.inf
        self.keep = np.array([1.0 if kind == "termination" else 1 - settings.shrinkage for kind in kinds])
        self.low = np.array([policy.parts[kind].low for kind in kinds])
        self.high = np.array([policy.parts[kind].high for kind in kinds])
        bounded = np.isfinite(self.low) | np.isfinite(self.high)
        self.limited = bounded | (self.keep < 1) | (self.max_move < math.inf)


def clip(value: float, low: float, high: float) -> float:
    """NaN passes through, so that divergence shows."""
    value = low if value < low else value
    return high if value > high else value
