"""The basis functions of the augmented policy, collected as its decisions are made."""

from typing import Any

import numpy as np
from scipy import sparse

from hopt_core.foundation.hints import nonnegative, window
from hopt_core.foundation.numerics import clear
from hopt_core.foundation.records import Floats, Integers, Record
from hopt_core.foundation.returned import require_written
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.parts import UNWRITTEN_SCORE, Decision, Part


class Sampler(Record):
    """Draws each decision and remembers nothing."""

    def pick(self, part: Part, decision: Decision, rng: np.random.Generator) -> Any:
        return part.sample(decision.prediction, rng)

    def add(self, part: Part, decision: Decision, x: AugmentedState, outcome: Any) -> None:
        """Take note of a decision that was made."""

    def end_step(self) -> None:
        """Take note that a step's decisions are complete."""


class Scores(Sampler):
    """ψ = ∇ log Π (LS Eqs. 22–24), as a list with one entry for each decision made.

    log Π is a sum over the decisions, and each depends on its own block. So the indicators of those
    equations need no code: a block that made no decision has no entry.
    """

    def __init__(self, steps: int, entries_per_step: int, numbers_per_step: int) -> None:
        self.entries = np.zeros(1, np.int64)
        self.steps = np.zeros(1, np.int64)
        self.first_entry = np.zeros(steps + 1, np.int64)  # of each step
        self.blocks = np.zeros(steps * entries_per_step, np.int64)  # of each entry
        self.starts = np.zeros(steps * entries_per_step, np.int64)  # where its weights begin in Θ
        self.bounds = np.zeros(steps * entries_per_step + 1, np.int64)  # where its score begins in `numbers`
        self.numbers = np.zeros(steps * numbers_per_step)

    def add(self, part: Part, decision: Decision, x: AugmentedState, outcome: Any) -> None:
        score = self.new_entry(decision)
        result = part.score(decision.weights, decision.owner, x, decision.prediction, outcome, score)
        require_written(result, score, part, UNWRITTEN_SCORE)

    def new_entry(self, decision: Decision) -> Floats:
        """Room for the decision's score, filled with zeros."""
        entry = nonnegative(self.entries[0])
        self.entries[0] += 1
        self.blocks[entry] = decision.block
        self.starts[entry] = decision.start
        self.bounds[entry + 1] = self.bounds[entry] + len(decision.weights)
        score = self.score(entry)
        clear(score)
        return score

    def score(self, entry: int) -> Floats:
        return window(self.numbers, self.bounds[entry], self.bounds[entry + 1] - self.bounds[entry])

    def end_step(self) -> None:
        self.steps[0] += 1
        self.first_entry[self.steps[0]] = self.entries[0]

    def forget(self) -> None:
        self.entries[0] = 0
        self.steps[0] = 0

    def matrix(self, parameters: int) -> sparse.csr_array:
        """ψ, with a row for each step and a column for each parameter."""
        bounds: Integers = self.bounds[: self.entries[0] + 1]
        columns = np.repeat(self.starts[: self.entries[0]] - bounds[:-1], np.diff(bounds))
        columns += np.arange(bounds[-1])
        rows = bounds[self.first_entry[: self.steps[0] + 1]]
        return sparse.csr_array(
            (self.numbers[: bounds[-1]], columns, rows), shape=(self.steps[0], parameters)
        )
