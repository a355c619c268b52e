"""Learning the values of fixed options (SPS)."""

import math
from typing import Any, Literal, Self

import numpy as np

from hopt_core.learners import defaults
from hopt_core.learners.learner import Agent, slowdown
from hopt_core.learners.option_values import OptionValues, ValueLearner
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.scores import Sampler
from hopt_core.policies.tabular import primitive_options
from hopt_core.tasks.task import Episode, Task


class QLearning(ValueLearner):
    """Q_Ω(s, ω) ← Q_Ω(s, ω) + α (target − Q_Ω(s, ω)), for options that do not change. α is `critic_step`.

    "smdp" waits until ω stops in s′ after k steps; its target is r₁ + … + γᵏ⁻¹ r_k + γᵏ V_Ω(s′).
    "sarsa" has the value of the next option chosen in place of V_Ω(s′). "intra_option" learns at every step,
    about every option that could have taken the action; its target is r + γ U(ω, s′).
    With no policy the options are the primitive actions, which gives plain Q-learning and SARSA(0).
    """

    update: Literal["smdp", "sarsa", "intra_option"] = "smdp"

    def defaults(self, task: Task) -> dict[str, Any]:
        on_policy = {"value": "mean"} if self.update == "sarsa" else {}  # for the target of a cut episode
        return defaults.q_learning(task, self.update, self.policy) | on_policy

    def resolve(self, task: Task) -> Self:
        if self.trace_decay:
            raise ValueError("trace_decay has no effect in QLearning")
        if self.policy is None and ("options" in self.model_fields_set or not (task.states and task.actions)):
            raise ValueError("QLearning needs a policy of fixed options, or else finite states and actions")
        return super(
            QLearning, self.replace(policy=self.policy or primitive_options(task.states, task.actions))
        ).resolve(task)

    def agent(self, task: Task, policy: AugmentedPolicy, rng: np.random.Generator) -> Agent:
        return (IntraOptionAgent if self.update == "intra_option" else SMDPAgent)(policy, self, task, rng)


class ValueAgent(Agent):
    def __init__(
        self, policy: AugmentedPolicy, settings: QLearning, task: Task, rng: np.random.Generator
    ) -> None:
        super().__init__(policy, settings.separate_values(policy, rng), 0)
        self.values = OptionValues(policy, settings, self.critic_weights, task.discount)
        self.sampler, self.on_policy = Sampler(), settings.update == "sarsa"
        self.first_step, self.half_life = settings.critic_step, settings.half_life or math.inf

    def move_toward(self, x: AugmentedState, option: int, target: float, step: float) -> None:
        self.values.critic.update(x, option, step * (target - self.values.of_option(x, option)))

    def onward(self, x: AugmentedState, option: int) -> float:
        """U(ω, s)."""
        stop_probability = self.policy.consider(self.policy.termination, option, x).prediction[1]
        return self.values.of_arriving(AugmentedState(option, x.state, x.features), option, stop_probability)


class SMDPAgent(ValueAgent):
    def learn(self, episode: Episode, number: int, rng: np.random.Generator) -> None:
        step = self.first_step * slowdown(number, self.half_life)
        begun = x = self.policy.observe(self.policy.first_arrival, episode.reset(rng), 0)
        earned, weight, starts, terminal, over = 0.0, 1.0, 0, False, False
        while not over:
            stops, option, action = self.policy.step(x, self.sampler, rng)
            if stops and starts:
                value = self.values.of_option(x, option) if self.on_policy else self.values.of_choosing(x)
                self.move_toward(begun, x.arrived, earned + weight * value, step)
            if stops or not starts:
                begun, earned, weight, starts = x, 0.0, 1.0, starts + 1
            state, reward, terminal, over = episode.step(x.state, stops > 0, option, action, rng)
            earned, weight = earned + weight * reward, weight * episode.task.discount
            x = self.policy.observe(option, state, starts)  # leaves the features of `begun` alone
        self.move_toward(begun, x.arrived, earned + (0.0 if terminal else weight * self.when_cut(x)), step)

    def when_cut(self, x: AugmentedState) -> float:
        """U(ω, s), or V_Ω(s) where ω may not start, since this update never learns Q_Ω(s, ω) there."""
        if self.policy.selection.may_start(0, x.arrived, x):
            return self.onward(x, x.arrived)
        return self.values.of_choosing(x)


class IntraOptionAgent(ValueAgent):
    def __init__(
        self, policy: AugmentedPolicy, settings: QLearning, task: Task, rng: np.random.Generator
    ) -> None:
        super().__init__(policy, settings, task, rng)
        self.acting = np.zeros(task.actions)  # π_ω(·|s) of the option that acted

    def learn(self, episode: Episode, number: int, rng: np.random.Generator) -> None:
        step = self.first_step * slowdown(number, self.half_life)
        x, over = self.policy.observe(self.policy.first_arrival, episode.reset(rng), 0), False
        while not over:
            stops, option, action = self.policy.step(x, self.sampler, rng)
            state, reward, terminal, over = episode.step(x.state, stops > 0, option, action, rng)
            entered = self.policy.observe(option, state, episode.steps[0])
            chances = self.policy.consider(self.policy.action, option, x).prediction
            for k in range(len(self.acting)):
                self.acting[k] = chances[k]
            for other in range(self.policy.options):
                share = 1.0 if other == option else self.share(x, other, self.policy.action.index(action))
                if share > 0:
                    onward = 0.0 if terminal else episode.task.discount * self.onward(entered, other)
                    self.move_toward(x, other, reward + onward, step * share)
            x = entered

    def share(self, x: AugmentedState, other: int, action: int) -> float:
        """ρ(a) / max ρ, where ρ = π_other / π_ω: how much a step of ω counts for another option.

        For deterministic options it is 1 if they agree and else 0. Dividing by max ρ bounds the step and
        adds no bias. It is 0 if ρ has no bound: if ω never takes one of the other's actions, or they are continuous.
        """
        chances, largest = self.policy.consider(self.policy.action, other, x).prediction, 0.0
        for k in range(len(self.acting)):
            if chances[k] > 0:
                largest = max(largest, chances[k] / self.acting[k] if self.acting[k] > 1e-300 else math.inf)
        return chances[action] / self.acting[action] / largest if largest else 0.0
