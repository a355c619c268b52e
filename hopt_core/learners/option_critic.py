"""Option-critic (OC, Algorithm 1)."""

from typing import Any, Literal, Self

import numpy as np

from hopt_core.foundation.checks import NonNegative, Real
from hopt_core.learners import defaults
from hopt_core.learners.actors import Actor, ActorLearner
from hopt_core.learners.batch_actor import BatchActor
from hopt_core.learners.critics import td_critic
from hopt_core.learners.learner import Agent
from hopt_core.learners.option_values import OptionValues, ValueLearner
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.parts import Decision
from hopt_core.policies.scores import Sampler
from hopt_core.tasks.task import Episode, Task

STOP = 1


class OptionCritic(ValueLearner, ActorLearner):
    """θ ← θ + α_θ ∇log π_ω(a|s) Q_U(s, ω, a) and ϑ ← ϑ − α_ϑ ∇β_ω(s′) (A_Ω(s′, ω) + ξ).

    `step_size` is α_θ and `termination_step` is α_ϑ. As in the authors' program, α_θ multiplies a softmax's
    score without its 1/T. With one option this is the primitive actor-critic.
    """

    action_values: Literal["learned", "estimated"] = "learned"  # Q_U has weights, or is the one-step target
    baseline: bool = True  # subtract Q_Ω(s, ω) from Q_U
    margin: Real = 0.0  # ξ
    entropy: NonNegative = 0.0  # the weight of π_ω's entropy

    def step_sizes(self) -> dict[str, float | None]:
        temperature = self.policy.action.temperature if self.policy else self.temperature
        return super().step_sizes() | {"action": self.step_size * temperature}

    def defaults(self, task: Task) -> dict[str, Any]:
        has_rule = self.policy is not None and not hasattr(self.policy.selection, "function")
        found = defaults.option_critic(task, self.policy, self.temperature) | (
            {"selection": "fixed"} if has_rule else {}
        )
        selection = self.selection if "selection" in self.model_fields_set else found.get("selection")
        found["value"] = "mean" if selection == "fixed" else "max"  # a fixed rule does not take the best
        return found | {
            "action_values": found.get("action_values", "learned") if task.actions else "estimated"
        }

    def completed(self, task: Task) -> Self:
        assert self.policy is not None
        if self.action_values == "learned" and not task.actions:
            raise ValueError("action_values='learned' needs discrete actions; use 'estimated'")
        if self.selection != "fixed" and self.freezing(self.policy)[1][:, -1].any():
            raise ValueError("frozen: option-critic chooses by Q_Ω, which must learn; use selection='fixed'")
        return super().completed(task)

    def agent(self, task: Task, policy: AugmentedPolicy, rng: np.random.Generator) -> Agent:
        return OptionCriticAgent(policy, self, task, rng)


class OptionCriticAgent(Agent):
    def __init__(
        self, policy: AugmentedPolicy, settings: OptionCritic, task: Task, rng: np.random.Generator
    ) -> None:
        function = settings.critic_function
        assert function is not None
        self.actions = task.actions if settings.action_values == "learned" else 0
        q_u = function.initial_weights(policy.options * self.actions, rng)
        weights = np.concatenate([q_u, settings.separate_values(policy, rng)])
        super().__init__(policy, weights, len(policy.parameters) - len(policy.weights_of("selection")))
        decay = task.discount * settings.trace_decay
        self.action_values = td_critic(function, policy.options * self.actions, weights[: len(q_u)], decay)
        self.values = OptionValues(policy, settings, weights[len(q_u) :], task.discount)
        self.actor = BatchActor(policy, settings, 1) if settings.normalize else Actor(policy, settings)
        if settings.normalize:
            self.actor.first_steps[-1] = 0.0  # the selection block is not the actor's
        self.sampler, self.discount, self.critic_step = Sampler(), task.discount, settings.critic_step
        self.baseline, self.margin, self.entropy = settings.baseline, settings.margin, settings.entropy

    def learn(self, episode: Episode, number: int, rng: np.random.Generator) -> None:
        policy = self.policy
        self.actor.begin_episode(number)
        self.values.critic.begin_episode()
        self.action_values.begin_episode()
        x = policy.observe(policy.first_arrival, episode.reset(rng), 0)
        option, stopped, over = x.arrived, True, False
        while not over:
            if stopped:
                option = policy.decide(policy.selection, 0, x, self.sampler, rng)
            acting = policy.consider(policy.action, option, x)
            action = policy.action.sample(acting.prediction, rng)
            state, reward, terminal, over = episode.step(x.state, stopped, option, action, rng)
            entered = policy.observe(option, state, episode.steps[0])
            stopping = policy.consider(policy.termination, option, entered)
            self.update(x, acting, action, reward, entered, stopping, terminal)
            x, stopped = entered, policy.termination.sample(stopping.prediction, rng) == STOP
        self.actor.end_episode(episode.steps[0])

    def update(
        self,
        x: AugmentedState,
        acting: Decision,
        action: Any,
        reward: float,
        entered: AugmentedState,
        stopping: Decision,
        terminal: bool,
    ) -> None:
        """Learn from (s, ω, a, r, s′), given π_ω(·|s) in `acting` and β_ω(s′) in `stopping`."""
        option, beta = acting.owner, stopping.prediction[STOP]
        onward = self.values.of_arriving(entered, option, beta, self.values.of_choosing(entered))
        target = reward if terminal else reward + self.discount * onward
        signal = self.evaluate(x, option, action, target)
        if self.entropy:  # ∇H = E[−log π · ∇log π]
            signal -= self.entropy * self.policy.action.log_probability(acting.prediction, action)
        self.actor.ascend(self.policy.action, acting, x, action, signal)  # Theorem 1
        if not terminal:
            advantage = self.values.of_option(entered, option) - self.values.of_choosing(entered)
            signal = -beta * (advantage + self.margin)  # ∇β = β ∇log β
            self.actor.ascend(self.policy.termination, stopping, entered, STOP, signal)  # Theorem 2

    def evaluate(self, x: AugmentedState, option: int, action: Any, target: float) -> float:
        """Move Q_Ω and Q_U toward the target, and return Q_U less its baseline."""
        before = self.values.of_option(x, option)
        self.values.critic.update(x, option, self.critic_step * (target - before))
        if self.actions:
            k = option * self.actions + self.policy.action.index(action)
            self.action_values.update(x, k, self.critic_step * (target - self.action_values.value(x, k)))
            return self.action_values.value(x, k) - self.baseline * self.values.of_option(x, option)
        return target - self.baseline * before
