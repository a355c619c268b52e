"""What unset settings become: the published values on the papers' tasks, and ours elsewhere.

Ours were searched for on FrozenLake, CliffWalking and Taxi (tables) and on CartPole, MountainCar and a
pendulum (features), with seeds from 100 up. They are stated in the task's own `Units`, so that they carry
over to other scales. They aim to learn within hundreds of episodes, which is too hasty for very noisy rewards.
"""

from typing import Any, NamedTuple

from hopt_core.learners.scales import gradient_scale, rescaled, reward_scale
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.blank import default_features, default_noise
from hopt_core.policies.features import Features
from hopt_core.policies.functions import Function, Linear, Table
from hopt_core.tasks.grid import GridWorld
from hopt_core.tasks.task import Task

Settings = dict[str, Any]


class Units(NamedTuple):
    """A step of α moves a function by α · `gradient` · signal, and signals are multiples of `reward`."""

    reward: float
    gradient: float  # ‖∇f‖²
    spread: float  # of the actions: a softmax's temperature, or the least Gaussian noise
    function: Function  # the critic's


def natural_actor_critic(
    task: Task, policy: AugmentedPolicy | None, form: str, gradient: str, temperature: float = 1.0
) -> Settings:
    if form == "batch":  # normalised steps have no units
        return {"step_size": 0.1, "half_life": 60, "trace_decay": 0.9, "normalize": True}
    natural = gradient == "natural"
    if form == "tabular" and isinstance(task, GridWorld):  # searched for on the four rooms
        trace_decay, *steps = (0.5, 150, 3, 3, 2) if natural else (0.6, 30, 25, 6, 0.5)
        return {"critic_step": 0.03, "shared_step": 0.3, "trace_decay": trace_decay} | _actor(*steps)
    r, g, spread, function = _units(task, policy, temperature)
    if form == "tabular":  # `max_move` lets one large step size serve both faint and strong signals
        step, move = (3 / r, spread) if natural else (10 * spread**2 / r, 0.5 * spread)
        critic = {"critic_step": 0.03, "shared_step": 0.2, "trace_decay": 0.3}
        return critic | _actor(step, 0.3 / r, step / 10, move)
    critic = {
        "critic_function": function,
        "critic_step": 0.05 / g,
        "shared_step": 0.2 / g,
        "trace_decay": 0.8,
    }
    if natural:  # w is stable while natural_step · ‖ψ‖² < 2, and ‖ψ‖² is about g / spread²
        return critic | {"step_size": 0.003 / r, "natural_step": 0.1 * min(spread**2, 1) / g}
    return critic | _actor(0.1 * spread**2 / (g * r), 0.1 / (g * r), 0.1 / (g * r), None)


def option_critic(task: Task, policy: AugmentedPolicy | None, temperature: float = 1.0) -> Settings:
    if isinstance(task, GridWorld):  # published for the four rooms
        return {"temperature": 0.001, "critic_step": 0.5, "step_size": 0.25, "termination_step": 0.25}
    r, g, spread, function = _units(task, policy, temperature)
    # ε-greedy choices, unlike Boltzmann's, do not depend on the size of the values.
    common = {"selection": "epsilon_greedy", "action_values": "estimated", "critic_function": function}
    if isinstance(function, Table) and task.actions:
        steps = {"step_size": 10 * spread / r, "termination_step": 3 / r, "max_move": 0.5 * spread}
        return common | steps | {"critic_step": 0.5}
    if policy and not hasattr(policy.action, "function"):  # written by hand; searched for on LS's pendulum
        steps = {"step_size": 0.06 / r, "termination_step": 0.002 / r, "max_move": 0.01}
        return common | steps | {"critic_step": 0.5 / g, "trace_decay": 0.8}
    step = 0.1 / (g * r)  # option-critic itself multiplies a softmax's step by one temperature
    steps = {"step_size": step * (spread if task.actions else spread**2), "termination_step": step}
    return common | steps | {"critic_step": 0.4 / g}


def q_learning(task: Task, update: str, policy: AugmentedPolicy | None = None) -> Settings:
    if isinstance(task, GridWorld) and update == "sarsa":  # published for the four rooms
        return {"temperature": 0.001, "critic_step": 0.5}
    features, function = _critic(task, policy)
    step = 0.25 / gradient_scale(task, features, function)
    return {"selection": "epsilon_greedy", "critic_function": function, "critic_step": step}


def _actor(action: float, termination: float, selection: float, max_move: float | None) -> Settings:
    steps = {"step_size": action, "termination_step": termination, "selection_step": selection}
    return steps | {"max_move": max_move}


def _units(task: Task, policy: AugmentedPolicy | None, temperature: float) -> Units:
    if policy is None:
        spread = temperature if task.actions else min(default_noise(task))
    else:
        spread = min(getattr(policy.action, "noise", [policy.action.temperature]))
    features, function = _critic(task, policy)
    return Units(reward_scale(task), gradient_scale(task, features, function), float(spread), function)


def _critic(task: Task, policy: AugmentedPolicy | None) -> tuple[Features, Function]:
    """The features that the critic will read, and its function: of the same kind as the policy's."""
    features = policy.features if policy and policy.features.size else default_features(task)
    if policy:
        policy.replace(features=features).check_fits(task)
        if hasattr(policy.action, "function"):
            return features, policy.action.function
        if policy.features.size:
            return features, rescaled(task, features)
    return features, Linear(features.size) if features.size else Table(task.states)
