"""List everything that a policy can do, by walking its own code down every branch."""

from typing import Any, NamedTuple

import numpy as np

from hopt_core.foundation.checks import require_memory
from hopt_core.foundation.compiled import kernel
from hopt_core.foundation.records import Floats, Integers
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.parts import Decision, Part
from hopt_core.policies.scores import Scores
from hopt_core.tasks.finite import ROUNDING


class Odometer(Scores):
    """Stands in for chance: step after step, it picks each sequence of outcomes in turn."""

    def __init__(self, steps: int, entries_per_step: int, numbers_per_step: int) -> None:
        super().__init__(steps, entries_per_step, numbers_per_step)
        self.digits = np.zeros(entries_per_step, np.int64)
        self.bases = np.zeros(entries_per_step, np.int64)
        self.position = np.zeros(1, np.int64)
        self.probability = np.ones(1)  # of the outcomes picked in this step

    def pick(self, part: Part, decision: Decision, rng: Any) -> int:
        position = self.position[0]
        self.position[0] += 1
        self.bases[position] = len(decision.prediction)
        self.probability[0] *= decision.prediction[self.digits[position]]
        return self.digits[position]

    def add(self, part: Part, decision: Decision, x: AugmentedState, outcome: Any) -> None:
        """What cannot happen has no score: ∇P / P would divide by zero."""
        if self.probability[0] > 0:
            score = self.new_entry(decision)
            part.score(decision.weights, decision.owner, x, decision.prediction, outcome, score)

    def advance(self) -> bool:
        """Move to the next sequence. False once all have been seen."""
        last, self.position[0], self.probability[0] = self.position[0] - 1, 0, 1.0
        for position in range(last, -1, -1):
            self.digits[position] = (self.digits[position] + 1) % self.bases[position]
            if self.digits[position]:
                return True
        return False


class Pairs(NamedTuple):
    """Every pair of an augmented state (i, s) and an augmented action (φ, j, a), with Π of it."""

    arrived: Integers
    state: Integers
    stops: Integers
    option: Integers
    action: Integers
    probability: Floats


def enumerate_pairs(policy: AugmentedPolicy, states: int, scored: bool) -> tuple[Pairs, Scores]:
    """The pairs, sorted by augmented state, and if `scored` the basis functions at each."""
    count = states * int(policy.action.outputs[0]) * _routes(policy)
    require_memory(f"Listing {count:,} augmented state-action pairs", 12 * count)
    odometer = Odometer(*policy.score_capacity(count if scored else 1))
    indices, probabilities = np.zeros((5, count), np.int64), np.zeros(count)
    kernel(_walk)(policy.copy(), states, odometer, scored, indices, probabilities)
    arrived, state, stops, option, action = indices
    totals = np.bincount(arrived * states + state, abs(probabilities))  # a negative one shows as an excess
    for k in np.flatnonzero(~(abs(totals - 1) <= ROUNDING))[:1]:
        raise ValueError(
            f"policy: in state {k % states}, arriving with option {k // states}, a part's probabilities are "
            "negative or do not sum to 1"
        )
    return Pairs(arrived, state, stops, option, action, probabilities), odometer


def _routes(policy: AugmentedPolicy) -> int:
    """How many (i, φ, j) there are: a node that continues lets any leaf below it follow any other."""
    leaves = np.zeros(policy.root + 1, np.int64)
    leaves[: policy.options] = 1
    for node, parent in enumerate(policy.parents):
        leaves[parent] += leaves[node]
    return int(leaves @ leaves) + policy.options * (policy.arrivals - policy.options)


def _walk(
    policy: AugmentedPolicy,
    states: int,
    odometer: Odometer,
    scored: bool,
    indices: Integers,
    probabilities: Floats,
) -> None:
    k = 0
    for arrived in range(policy.arrivals):
        for state in range(states):
            x, more = policy.observe(arrived, state, 0), True
            while more:
                indices[0, k], indices[1, k] = arrived, state
                indices[2, k], indices[3, k], indices[4, k] = policy.step(x, odometer, None)  # type: ignore[arg-type]
                probabilities[k] = odometer.probability[0]
                k, more = k + 1, odometer.advance()
                if not scored:
                    odometer.forget()
