"""Options that do not change, so that their probabilities need be worked out only once."""

import numpy as np

from hopt_core.foundation.records import Record
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.features import AugmentedState


class FixedOptions(Record):
    """π [row, ω, a] and β [row, ω]. Tabular options keep a row for each state; others, the last two states'."""

    def __init__(self, policy: AugmentedPolicy) -> None:
        self.policy, self.tabular = policy, policy.action.rows == policy.termination.rows > 1
        rows = policy.action.rows if self.tabular else 2
        self.actions = np.zeros((rows, policy.options, policy.action.outputs[0]))
        self.stops, self.known = np.zeros((rows, policy.options)), np.zeros(rows, bool)

    def row(self, x: AugmentedState, time: int) -> int:
        """The row that describes the state."""
        policy = self.policy
        row = policy.action.row(x) if self.tabular else time & 1
        if not self.known[row]:
            self.known[row] = self.tabular
            for option in range(policy.options):
                self.stops[row, option] = policy.consider(policy.termination, option, x).prediction[1]
                prediction = policy.consider(policy.action, option, x).prediction
                for k in range(len(prediction)):
                    self.actions[row, option, k] = prediction[k]
        return row

    def share(self, row: int, acting: int, other: int, action: int) -> float:
        """ρ(a) / max ρ, where ρ = π_other / π_acting: how much a step of one option counts for another.

        For deterministic options it is 1 if they agree and else 0. Dividing by max ρ bounds the step and adds
        no bias. It is 0 if ρ has no bound: if the acting option never takes one of the other's actions.
        """
        chances, largest = self.actions[row], 0.0
        if chances[other, action] == 0 or chances[other, action] == chances[acting, action] == 1:
            return chances[other, action]
        for k in range(chances.shape[1]):
            if chances[other, k] > 0:
                if chances[acting, k] < 1e-300:
                    return 0.0
                largest = max(largest, chances[other, k] / chances[acting, k])
        return chances[other, action] / chances[acting, action] / largest
