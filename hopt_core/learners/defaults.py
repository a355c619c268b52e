"""What unset settings become: the published values on the papers' tasks, and ours elsewhere.

Ours were searched for on FrozenLake, CliffWalking, Taxi and a queue (tables) and on CartPole, MountainCar
and a pendulum (features), with seeds from 100 up. They are stated in the task's own `Units`, so that they carry
over to other scales. They aim to learn within hundreds of episodes, which is too hasty for very noisy rewards.
"""

from typing import Any, NamedTuple

from hopt_core.learners.scales import gradient_scale, rescaled, reward_scale
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.blank import default_features, default_noise
from hopt_core.policies.features import Features
from hopt_core.policies.functions import Function, Linear, Network, Table
from hopt_core.tasks.grid import GridWorld
from hopt_core.tasks.pinball import Pinball
from hopt_core.tasks.task import Task

Settings = dict[str, Any]


class Units(NamedTuple):
    """A step of α moves a function by α · `gradient` · signal, and signals are multiples of `reward`."""

    reward: float
    gradient: float  # ‖∇f‖²
    spread: float  # of the actions: a softmax's temperature, or the least Gaussian noise
    function: Function  # the critic's


def natural_actor_critic(
    task: Task, policy: AugmentedPolicy | None, form: str, gradient: str, temperature: float
) -> Settings:
    natural = gradient == "natural"
    if form == "batch":  # LS's form. Normalised steps have no units.
        return {"step_size": 0.1, "half_life": 60, "trace_decay": 0.9, "normalize": True}
    if form == "tabular" and isinstance(task, GridWorld):  # searched for on the four rooms
        if natural:
            return _critic_steps(0.03, 0.3, 0.5) | _actor_steps(150, 3, 3, max_move=2)
        return _critic_steps(0.03, 0.3, 0.6) | _actor_steps(30, 25, 6, max_move=0.5)
    if natural and isinstance(task, Pinball):  # its own search: the typical reward says nothing of the goal's
        return _critic_steps(0.002, 0, 0.9) | {"step_size": 1e-5, "natural_step": 0.01, "damping": 0.1}
    r, g, spread, function = _units(task, policy, temperature)
    if form == "tabular":  # `max_move` lets one large step size serve both faint and strong signals
        step, move = (3 / r, spread) if natural else (10 * spread**2 / r, 0.5 * spread)
        return _critic_steps(0.03, 0.2, 0.3) | _actor_steps(step, 0.3 / r, step / 10, move)
    precision = min(spread**2, 1)  # w is stable while natural_step · ‖ψ‖² < 2, and ‖ψ‖² is about g / spread²
    if natural and isinstance(function, Network):  # searched for on LS's pendulum
        steps = {"step_size": 0.002 / r, "natural_step": 0.01 * precision, "damping": 0.1}
        return _critic_steps(0.001, 0.006, 0) | steps
    critic = _critic_steps(0.05 / g, 0.2 / g, 0.8) | {"critic_function": function}
    if natural:  # linear features
        return critic | {"step_size": 0.003 / r, "natural_step": 0.1 * precision / g}
    step = 0.1 / (g * r)  # option-critic's, below
    return critic | _actor_steps(step * spread**2, step, step, max_move=None)


def option_critic(task: Task, policy: AugmentedPolicy | None, temperature: float) -> Settings:
    if isinstance(task, GridWorld):  # OC's, for the four rooms
        return {"temperature": 0.001, "critic_step": 0.5, "step_size": 0.25, "termination_step": 0.25}
    # ε-greedy choices, unlike Boltzmann's, do not depend on the size of the values.
    found: Settings = {"selection": "epsilon_greedy", "action_values": "estimated"}
    if isinstance(task, Pinball):  # OC's step sizes and ε
        return found | {"temperature": 100, "epsilon": 0.01, "critic_step": 0.01, "step_size": 0.001}
    r, g, spread, found["critic_function"] = _units(task, policy, temperature)
    if isinstance(found["critic_function"], Table) and task.actions:  # tables, again with a trust region
        steps = {"step_size": 10 * spread / r, "termination_step": 3 / r, "max_move": 0.5 * spread}
        return found | steps | {"critic_step": 0.5}
    if policy and not hasattr(policy.action, "function"):  # written by hand; searched for on LS's pendulum
        steps = {"step_size": 0.06 / r, "termination_step": 0.002 / r, "max_move": 0.01}
        return found | steps | {"critic_step": 0.5 / g, "trace_decay": 0.8}
    if isinstance(found["critic_function"], Network):  # searched for on CartPole
        critic, action, termination = 0.01, 0.003 / r, 0.001 / r
    else:  # linear features
        critic, action, termination = 0.4 / g, 0.1 / (g * r), 0.1 / (g * r)
    action *= spread if task.actions else spread**2  # the learner itself supplies a softmax's second factor
    return found | {"critic_step": critic, "step_size": action, "termination_step": termination}


def q_learning(task: Task, update: str, policy: AugmentedPolicy | None) -> Settings:
    if isinstance(task, GridWorld) and update == "sarsa":  # OC's, for the four rooms
        return {"temperature": 0.001, "critic_step": 0.5}
    features, function = _critic(task, policy)
    step = 0.25 / gradient_scale(task, features, function)  # a quarter of the way to each target
    return {"selection": "epsilon_greedy", "critic_function": function, "critic_step": step}


def _critic_steps(own: float, shared: float, trace_decay: float) -> Settings:
    return {"critic_step": own, "shared_step": shared, "trace_decay": trace_decay}


def _actor_steps(action: float, termination: float, selection: float, max_move: float | None) -> Settings:
    steps = {"step_size": action, "termination_step": termination, "selection_step": selection}
    return steps | {"max_move": max_move}


def _units(task: Task, policy: AugmentedPolicy | None, temperature: float) -> Units:
    if policy is None:
        spread = temperature if task.actions else min(default_noise(task))
    else:
        spread = min(getattr(policy.action, "noise", [policy.action.temperature]))
    features, function = _critic(task, policy)
    reward, dense = reward_scale(task)
    if dense and task.actions and isinstance(function, Table):
        reward *= 10  # values then sum many rewards, and the steps that suit a sparse one would follow noise
    return Units(reward, gradient_scale(task, features, function), float(spread), function)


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
