"""What unset settings become: the published values on the papers' tasks, and ours elsewhere."""

from typing import Any

from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.tasks.grid import FourRooms
from hopt_core.tasks.task import Task

Settings = dict[str, Any]


def natural_actor_critic(task: Task, policy: AugmentedPolicy | None, form: str, gradient: str) -> Settings:
    if form == "batch":
        return {"step_size": 0.1, "half_life": 60, "trace_decay": 0.9, "normalize": True}
    if form == "tabular":
        critic = {"critic_step": 0.03, "shared_step": 0.3, "trace_decay": 0.5}
        step = 150 if isinstance(task, FourRooms) else 30
        return critic | {"step_size": step, "termination_step": 3, "selection_step": 3, "max_move": 2}
    return {"critic_step": 0.01, "step_size": 0.001}


def option_critic(task: Task, policy: AugmentedPolicy | None) -> Settings:
    if isinstance(task, FourRooms):
        return {"temperature": 0.001, "critic_step": 0.5, "step_size": 0.25, "termination_step": 0.25}
    if task.states:
        return {"temperature": 0.01, "critic_step": 0.5, "step_size": 0.03, "termination_step": 0.25}
    return {"action_values": "estimated", "critic_step": 0.01, "step_size": 0.001}


def q_learning(task: Task, update: str) -> Settings:
    if isinstance(task, FourRooms) and update == "sarsa":
        return {"temperature": 0.001, "critic_step": 0.5}
    return {"selection": "epsilon_greedy", "critic_step": 0.25 if task.states else 0.01}
