"""Q_Ω, and choosing options by it: what option-critic and Q-learning have in common."""

import math
from typing import Literal

import numpy as np

from hopt_core.foundation.checks import Fraction, NonNegative
from hopt_core.foundation.hints import window
from hopt_core.foundation.records import Floats, Record
from hopt_core.learners.critics import Critic
from hopt_core.learners.learner import Learner, Settings
from hopt_core.learners.tables import is_network
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.functions import Function, Linear, Network
from hopt_core.policies.parts import Part
from hopt_core.policies.standard_parts import EpsilonGreedy, Initiation, OnFunction, Preferences, Softmax
from hopt_core.tasks.task import Task

BY_VALUE = ("boltzmann", "epsilon_greedy")
STEP_SIZES = {"step_size", "termination_step", "critic_step"}


class OptionValues(Record):
    """The critic of Q_Ω(s, ω), and the values that OC derives from it."""

    def __init__(self, policy: AugmentedPolicy, critic: Critic, settings: "ValueLearner") -> None:
        self.policy = policy
        self.critic = critic
        self.averages = settings.value == "mean"
        self.by_value = settings.selection in BY_VALUE
        self.shown = policy.weights_of("selection") if self.by_value else np.zeros(0)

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
        chances = self.chances(x)
        total = 0.0
        for option in range(self.policy.options):
            total += chances[option] * self.of_option(x, option)
        return total

    def chances(self, x: AugmentedState) -> Floats:
        """μ(· | s). A selection by value reads the critic's weights; any other has its own."""
        selection = self.policy.selection
        if not self.by_value:
            return self.policy.consider(selection, 0, x).prediction
        width = self.critic.outputs * self.critic.function.size
        selection.predict(
            window(self.critic.weights, self.critic.place(x, 0), width), 0, x, selection.prediction
        )
        return selection.prediction

    def choose(self, x: AugmentedState, rng: np.random.Generator) -> int:
        return self.policy.selection.sample(self.chances(x), rng)

    def show(self) -> None:
        """Give the policy a copy of the values that it chooses by, so that it can act without its critic."""
        self.shown[:] = self.critic.weights[: len(self.shown)]


class AsAllowedBy(Initiation):
    """The initiation sets of a user's selection part."""

    def __init__(self, part: Part) -> None:
        self.part = part

    def allows(self, chooser: int, choice: int, x: AugmentedState) -> bool:
        return self.part.may_start(chooser, choice, x)


class ValueLearner(Learner):
    """The settings of learners that estimate Q_Ω.

    A selection by value takes the place of the policy's own, whose weights are the first estimate if they fit.
    "fixed" keeps the policy's own rule, and learns Q_Ω beside it.
    """

    critic_step: NonNegative | None = None
    selection: Literal["boltzmann", "epsilon_greedy", "fixed"] = "epsilon_greedy"
    epsilon: Fraction = 0.1
    value: Literal["max", "mean"] = "max"  # V_Ω: the best Q_Ω (OC's algorithm), or its mean (the theorems)

    def published(self, task: Task, method: str) -> Settings:
        """The paper's settings. They do not suit other functions than its own, unless a step size is given."""
        settings = task.published_settings(method)
        tuned_by_hand = STEP_SIZES & self.given.keys()
        return settings if tuned_by_hand or self.is_like_the_papers(settings) else {}

    def is_like_the_papers(self, settings: Settings) -> bool:
        """Whether there is no network, nor a linear softmax at another temperature than in `settings`."""
        if isinstance(self.critic_function, Network):
            return False
        if self.policy is None:
            return True
        action = self.policy.action
        if isinstance(action, OnFunction) and isinstance(action.function, Linear):
            return bool(action.temperature == settings.get("temperature", action.temperature))
        return not is_network(action)

    def implied_selection(self) -> Settings:
        return {"selection": "epsilon_greedy"} if "epsilon" in self.given else {}

    def default_critic(self, task: Task, policy: AugmentedPolicy) -> Function:
        """A network that has learned to choose options is the first estimate, so the critic takes its width."""
        function = super().default_critic(task, policy)
        own = policy.selection.function if isinstance(policy.selection, Preferences) else None
        if self.selection in BY_VALUE and isinstance(function, Network) and isinstance(own, Network):
            heads = policy.weights_of("selection").reshape(-1, own.size)[:, : own.head]
            if heads.any():
                return Network(function.inputs, own.hidden)
        return function

    def adopt(self, policy: AugmentedPolicy, critic_function: Function) -> AugmentedPolicy:
        if policy.depth > 1:
            raise ValueError(f"{type(self).__name__} has one level of options; NaturalActorCritic takes more")
        if self.selection not in BY_VALUE:
            return policy
        own = policy.selection
        weights = critic_function.initial_weights(policy.options, np.random.default_rng(0))
        initiation = None
        if is_standard(own):
            assert isinstance(own, Preferences)
            initiation = own.initiation
            same_kind = type(own.function) is type(critic_function)
            if same_kind and len(policy.weights_of("selection")) == len(weights):
                weights = policy.weights_of("selection")
        elif type(own).may_start is not Part.may_start:
            initiation = AsAllowedBy(own)
        if self.selection == "boltzmann":
            return policy.replace(selection=Softmax(critic_function, [weights], self.temperature, initiation))
        return policy.replace(selection=EpsilonGreedy(critic_function, [weights], self.epsilon, initiation))

    def unused(self) -> dict[str, str]:
        unused = super().unused()
        if self.selection != "epsilon_greedy":
            unused["epsilon"] = f"with selection={self.selection!r}"
        if self.selection != "boltzmann":
            unused |= self.unused_temperature()
        return unused

    def first_values(self, policy: AugmentedPolicy, rng: np.random.Generator) -> Floats:
        """The weights that Q_Ω starts from."""
        assert self.critic_function is not None
        if self.selection in BY_VALUE:
            return policy.weights_of("selection").copy()
        return self.critic_function.initial_weights(policy.options, rng)


def is_standard(selection: Part) -> bool:
    return type(selection) in (Softmax, EpsilonGreedy)
