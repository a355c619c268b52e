"""Q_Ω, and choosing options by it: what option-critic and Q-learning have in common."""

import math
from typing import Literal, Self

import numpy as np

from hopt_core.foundation.checks import Fraction
from hopt_core.foundation.records import Floats, Record
from hopt_core.learners.critics import td_critic
from hopt_core.learners.learner import Learner
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.standard_parts import EpsilonGreedy, Softmax
from hopt_core.tasks.task import Task


class ValueLearner(Learner):
    """The settings of learners that estimate Q_Ω.

    Unless `selection` is "fixed", the policy's selection weights are Q_Ω itself, so any that it came with
    are the first estimate. "fixed" keeps the policy's own rule, and learns Q_Ω beside it.
    """

    selection: Literal["boltzmann", "epsilon_greedy", "fixed"] = "boltzmann"
    epsilon: Fraction = 0.1
    value: Literal["max", "mean"] = (
        "max"  # V_Ω: the best Q_Ω (OC's algorithm) or its mean under μ (the theorems)
    )

    def completed(self, task: Task) -> Self:
        policy, function = self.policy, self.critic_function
        assert policy is not None and function is not None
        if policy.depth > 1:
            raise ValueError(f"{type(self).__name__} has one level of options; NaturalActorCritic takes more")
        if self.selection == "fixed":
            return self
        weights = policy.weights_of("selection")
        fresh = function.initial_weights(policy.options, np.random.default_rng(0))
        same_kind = isinstance(getattr(policy.selection, "function", None), type(function))
        if not same_kind or len(weights) != len(fresh):
            weights = fresh
        initiation = getattr(policy.selection, "initiation", None)
        if self.selection == "boltzmann":
            part: Softmax | EpsilonGreedy = Softmax(function, [weights], self.temperature, initiation)
        else:
            part = EpsilonGreedy(function, [weights], self.epsilon, initiation)
        return self.replace(policy=policy.replace(selection=part))

    def separate_values(self, policy: AugmentedPolicy, rng: np.random.Generator) -> Floats:
        """Weights for Q_Ω, or none if the policy holds them."""
        assert self.critic_function is not None
        return self.critic_function.initial_weights(policy.options if self.selection == "fixed" else 0, rng)


class OptionValues(Record):
    """Q_Ω(s, ω), and the values that OC derives from it."""

    def __init__(
        self, policy: AugmentedPolicy, settings: ValueLearner, separate: Floats, discount: float
    ) -> None:
        assert settings.critic_function is not None
        weights = separate if len(separate) else policy.weights_of("selection")
        self.critic = td_critic(
            settings.critic_function, policy.options, weights, discount * settings.trace_decay
        )
        self.policy, self.averages = policy, settings.value == "mean"

    def of_option(self, x: AugmentedState, option: int) -> float:
        """Q_Ω(s, ω)."""
        return self.critic.value(x, option)

    def of_choosing(self, x: AugmentedState) -> float:
        """V_Ω(s): the largest Q_Ω(s, ·) among the options that may start, or its mean under μ."""
        return self.mean(x) if self.averages else self.best(x)

    def of_arriving(self, x: AugmentedState, option: int, beta: float, choosing: float) -> float:
        """U(ω, s) = (1 − β_ω(s)) Q_Ω(s, ω) + β_ω(s) V_Ω(s) (OC Eq. 3), given V_Ω(s) as `choosing`."""
        return (1 - beta) * self.of_option(x, option) + beta * choosing

    def best(self, x: AugmentedState) -> float:
        best = -math.inf
        for option in range(self.policy.options):
            if self.policy.selection.may_start(0, option, x):
                best = max(best, self.of_option(x, option))
        return best

    def mean(self, x: AugmentedState) -> float:
        total, chances = 0.0, self.policy.consider(self.policy.selection, 0, x).prediction
        for option in range(self.policy.options):
            total += chances[option] * self.of_option(x, option)
        return total
