"""Learning the values of fixed options (SPS)."""

import math
from typing import Any, Literal, Self

import numpy as np

from hopt_core.learners import defaults
from hopt_core.learners.fixed_options import FixedOptions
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
        if self.policy is None:
            return self.replace(policy=primitive_options(task.states, task.actions)).resolve(task)
        return super().resolve(task)

    def agent(self, task: Task, policy: AugmentedPolicy, rng: np.random.Generator) -> Agent:
        return (IntraOptionAgent if self.update == "intra_option" else SMDPAgent)(policy, self, task, rng)


class ValueAgent(Agent):
    def __init__(
        self, policy: AugmentedPolicy, settings: QLearning, task: Task, rng: np.random.Generator
    ) -> None:
        super().__init__(policy, settings.separate_values(policy, rng), 0)
        self.values = OptionValues(policy, settings, self.critic_weights, task.discount)
        self.options, self.sampler = FixedOptions(policy), Sampler()
        self.on_policy, self.discrete = settings.update == "sarsa", task.actions > 0
        self.first_step, self.half_life = settings.critic_step, settings.half_life or math.inf

    def choose(self, x: AugmentedState, row: int, rng: np.random.Generator) -> tuple[bool, int]:
        """Whether the arriving option stops, and the option that acts."""
        if x.arrived < self.policy.options and rng.random() >= self.options.stops[row, x.arrived]:
            return False, x.arrived
        return True, self.policy.decide(self.policy.selection, 0, x, self.sampler, rng)

    def move_toward(self, x: AugmentedState, option: int, target: float, step: float) -> None:
        self.values.critic.update(x, option, step * (target - self.values.of_option(x, option)))


class SMDPAgent(ValueAgent):
    def learn(self, episode: Episode, number: int, rng: np.random.Generator) -> None:
        step = self.first_step * slowdown(number, self.half_life)
        begun = x = self.policy.observe(self.policy.first_arrival, episode.reset(rng), 0)
        earned, weight, starts, terminal, over = 0.0, 1.0, 0, False, False
        while not over:
            row = self.options.row(x, 0)
            stopped, option = self.choose(x, row, rng)
            if stopped and starts:
                value = self.values.of_option(x, option) if self.on_policy else self.values.of_choosing(x)
                self.move_toward(begun, x.arrived, earned + weight * value, step)
            if stopped or not starts:
                begun, earned, weight, starts = x, 0.0, 1.0, starts + 1
            action = self.policy.action.sample(self.options.actions[row, option], rng)
            state, reward, terminal, over = episode.step(x.state, stopped, option, action, rng)
            earned, weight = earned + weight * reward, weight * episode.task.discount
            x = self.policy.observe(option, state, starts)  # leaves the features of `begun` alone
        self.move_toward(begun, x.arrived, earned + (0.0 if terminal else weight * self.when_cut(x)), step)

    def when_cut(self, x: AugmentedState) -> float:
        """U(ω, s), or V_Ω(s) where ω may not start, since this update never learns Q_Ω(s, ω) there."""
        may_start = self.policy.selection.may_start(0, x.arrived, x)
        beta = self.options.stops[self.options.row(x, 0), x.arrived] if may_start else 1.0
        return self.values.of_arriving(x, x.arrived, beta, self.values.of_choosing(x))


class IntraOptionAgent(ValueAgent):
    def learn(self, episode: Episode, number: int, rng: np.random.Generator) -> None:
        step = self.first_step * slowdown(number, self.half_life)
        x, over = self.policy.observe(self.policy.first_arrival, episode.reset(rng), 0), False
        row = self.options.row(x, 0)
        while not over:
            stopped, option = self.choose(x, row, rng)
            action = self.policy.action.sample(self.options.actions[row, option], rng)
            state, reward, terminal, over = episode.step(x.state, stopped, option, action, rng)
            entered = self.policy.observe(option, state, episode.steps[0])
            next_row, choosing = self.options.row(entered, episode.steps[0]), self.values.of_choosing(entered)
            for other in range(self.policy.options):
                share = self.share(row, option, other, self.policy.action.index(action))
                if share > 0:
                    if self.values.averages:  # μ may depend on the option that arrives
                        choosing = self.values.mean(AugmentedState(other, state, entered.features))
                    onward = self.values.of_arriving(
                        entered, other, self.options.stops[next_row, other], choosing
                    )
                    target = reward if terminal else reward + episode.task.discount * onward
                    self.move_toward(x, other, target, step * share)
            x, row = entered, next_row

    def share(self, row: int, acting: int, other: int, action: int) -> float:
        """With continuous actions the ratio of two options has no bound, so only the acting one learns."""
        return self.options.share(row, acting, other, action) if self.discrete else 1.0 * (other == acting)
