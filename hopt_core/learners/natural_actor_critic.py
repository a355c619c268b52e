"""Levy & Shimkin's learner: an ordinary natural actor-critic, applied to the augmented policy."""

from typing import Any, Literal, Self

import numpy as np

from hopt_core.foundation.checks import Fraction, NonNegative, Positive
from hopt_core.foundation.records import Floats
from hopt_core.learners import defaults
from hopt_core.learners.actors import Actor, ActorLearner
from hopt_core.learners.batch_actor import BatchActor
from hopt_core.learners.critics import LSTD, td_critic
from hopt_core.learners.learner import Agent
from hopt_core.learners.matrix_free_actor import MatrixFreeActor
from hopt_core.learners.tabular_actor import TabularActor
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.functions import Function, Network, Table
from hopt_core.policies.standard_parts import Sigmoid, Softmax
from hopt_core.tasks.task import Episode, Task

FORMS_THAT_USE = {
    **dict.fromkeys(["normalize", "advantage_decay", "memory", "ridge"], ("batch",)),
    "damping": ("batch", "matrix_free"),
    **dict.fromkeys(["critic_step", "shared_step"], ("tabular", "matrix_free")),
    "floor": ("tabular",),
    "natural_step": ("matrix_free",),
}


class NaturalActorCritic(ActorLearner):
    """Θ ← Θ + α w, where G w = c in each block, c = E[ψ δ], G = E[ψψᵀ] and δ = r + γ V(i′, s′) − V(i, s).

    The "batch" form is the paper's: LSTD(λ), and a small solve for each block after each episode.
    The "tabular" and "matrix_free" forms learn at every step from a TD(λ) critic.
    Unless it is given, the form follows from the policy. With `gradient="plain"`, w is c.
    """

    form: Literal["batch", "tabular", "matrix_free"] = "batch"
    gradient: Literal["natural", "plain"] = "natural"
    selection_step: NonNegative | None = None
    advantage_decay: Fraction = 0.0  # λ in the signal Σ_k (γλ)ᵏ δ_{t+k}; 0 is the paper's δ_t
    memory: Fraction = 0.8  # the share of LSTD's sums and of G that an episode keeps
    ridge: Positive = 0.01
    damping: Positive = 0.001
    shared_step: NonNegative = 0.0  # the step size of a part of V that all arrive-options share
    floor: Fraction = 0.0  # under the probability that divides δ
    natural_step: NonNegative = 0.01  # the step size of w

    def step_sizes(self) -> dict[str, float | None]:
        return super().step_sizes() | {"selection": self.selection_step}

    def defaults(self, task: Task) -> dict[str, Any]:
        form = self.form if "form" in self.model_fields_set else _fitting_form(task, self.policy)
        for name, forms in FORMS_THAT_USE.items():
            if name in self.model_fields_set and form not in forms:
                raise ValueError(
                    f"{name} has no effect in the {form!r} form; it belongs to {' and '.join(forms)}"
                )
        found = defaults.natural_actor_critic(task, self.policy, form, self.gradient, self.temperature)
        return {"form": form} | found

    def completed(self, task: Task) -> Self:
        if self.form == "tabular" and not _is_tabular(self.policy):
            raise ValueError("form='tabular' needs softmax and sigmoid tables, as tabular_options makes")
        if self.form == "batch" and isinstance(self.critic_function, Network):
            raise ValueError("form='batch' needs a critic_function that is linear in its weights")
        return self

    def agent(self, task: Task, policy: AugmentedPolicy, rng: np.random.Generator) -> Agent:
        assert self.critic_function is not None
        natural = self.gradient == "natural"
        if self.form == "batch":
            actor = BatchActor(policy, self, task.horizon, self.damping if natural else 0.0, self.memory)
            critic = LSTD(self.critic_function, policy.arrivals, task.horizon, self.trace_decay, self.ridge)
            return BatchAgent(policy, actor, critic, self, task.horizon)
        return OnlineAgent(policy, self._online_actor(policy), self.critic_function, self, task.discount, rng)

    def _online_actor(self, policy: AugmentedPolicy) -> Actor:
        if self.gradient == "plain":
            return Actor(policy, self)
        if self.form == "tabular":
            return TabularActor(policy, self, self.floor)
        return MatrixFreeActor(policy, self, self.natural_step, self.damping)


def _is_tabular(policy: AugmentedPolicy | None) -> bool:
    parts = policy.parts.values() if policy else ()
    return all(isinstance(part, Softmax | Sigmoid) and isinstance(part.function, Table) for part in parts)


def _fitting_form(task: Task, policy: AugmentedPolicy | None) -> str:
    if task.states and task.actions and _is_tabular(policy):
        return "tabular"
    return "batch" if policy and not hasattr(policy.action, "function") else "matrix_free"


class BatchAgent(Agent):
    def __init__(
        self,
        policy: AugmentedPolicy,
        actor: BatchActor,
        critic: LSTD,
        settings: NaturalActorCritic,
        horizon: int,
    ) -> None:
        super().__init__(policy, critic.weights, len(policy.parameters))
        self.actor, self.critic, self.rewards = actor, critic, np.zeros(horizon)
        self.memory, self.advantage_decay = settings.memory, settings.advantage_decay

    def learn(self, episode: Episode, number: int, rng: np.random.Generator) -> None:
        self.actor.begin_episode(number)
        rewards = self.play(episode, rng)
        self.critic.fit(rewards, episode.task.discount, self.memory)
        self.credit(rewards, episode.task.discount)
        self.actor.end_episode(len(rewards))

    def play(self, episode: Episode, rng: np.random.Generator) -> Floats:
        """Show an episode's scores to the actor and its states to the critic, and return its rewards."""
        self.actor.forget()
        state, option = episode.reset(rng), self.policy.first_arrival
        time, terminal, over = 0, False, False
        while True:
            x = self.policy.observe(option, state, time)
            self.critic.visit(time, x, terminal)
            if over:
                return self.rewards[:time]
            stops, option, action = self.policy.step(x, self.actor, rng)
            state, self.rewards[time], terminal, over = episode.step(state, stops > 0, option, action, rng)
            time += 1

    def credit(self, rewards: Floats, discount: float) -> None:
        """δ_t = r_t + γ V_{t+1} − V_t (LS Eq. 12, with its γ restored)."""
        advantage, next_value = 0.0, self.critic.value_at(len(rewards))
        for time in range(len(rewards) - 1, -1, -1):
            value = self.critic.value_at(time)
            error = rewards[time] + discount * next_value - value
            advantage, next_value = error + discount * self.advantage_decay * advantage, value
            self.actor.reinforce_step(time, advantage)


class OnlineAgent(Agent):
    """V(i, s) = own(i, s) + shared(s). Through the shared part, what one option learns serves them all."""

    def __init__(
        self,
        policy: AugmentedPolicy,
        actor: Actor,
        function: Function,
        settings: NaturalActorCritic,
        discount: float,
        rng: np.random.Generator,
    ) -> None:
        own, shared = function.initial_weights(policy.arrivals, rng), function.initial_weights(1, rng)
        super().__init__(policy, np.concatenate([own, shared]), len(policy.parameters))
        decay = discount * settings.trace_decay
        self.own = td_critic(function, policy.arrivals, self.critic_weights[: len(own)], decay)
        self.shared = td_critic(function, 1, self.critic_weights[len(own) :], decay)
        self.actor, self.own_step, self.shared_step = actor, settings.critic_step, settings.shared_step

    def learn(self, episode: Episode, number: int, rng: np.random.Generator) -> None:
        self.actor.begin_episode(number)
        self.own.begin_episode()
        self.shared.begin_episode()
        x, over = self.policy.observe(self.policy.first_arrival, episode.reset(rng), 0), False
        while not over:
            self.actor.forget()
            stops, option, action = self.policy.step(x, self.actor, rng)
            state, reward, terminal, over = episode.step(x.state, stops > 0, option, action, rng)
            entered = self.policy.observe(option, state, episode.steps[0])
            self.update(x, reward + (0.0 if terminal else episode.task.discount * self.value(entered)))
            x = entered

    def value(self, x: AugmentedState) -> float:
        return self.own.value(x, x.arrived) + (self.shared.value(x, 0) if self.shared_step else 0.0)

    def update(self, x: AugmentedState, target: float) -> None:
        error = target - self.value(x)
        self.own.update(x, x.arrived, self.own_step * error)
        if self.shared_step:
            self.shared.update(x, 0, self.shared_step * error)
        self.actor.reinforce_step(0, error)
