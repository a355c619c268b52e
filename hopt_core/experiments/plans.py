"""From the arguments of `train` to an experiment: resolved, checked, and safe from later edits."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hopt_core.experiments.experiment import Experiment
from hopt_core.experiments.results import Result
from hopt_core.experiments.snapshots import code_fingerprints, pin
from hopt_core.experiments.taking_over import has_same_critic, require_same_reading
from hopt_core.foundation.checks import finite_array
from hopt_core.foundation.records import Record, users_records
from hopt_core.learners.learner import Learner
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.tasks.adapter import as_task
from hopt_core.tasks.finite import FiniteMDP
from hopt_core.tasks.task import Task

Steps = Annotated[int, Field(ge=1, le=10**12)]
POINTS = 100  # under a budget of steps, the policy is evaluated or recorded this often by default
NUMBER_TYPES = {"discount": float, "reward_ceiling": float, "horizon": int, "states": int, "actions": int}

NEEDS_AN_END = "At discount 1 a critic's values then grow without bound: mark an end, or lower the discount."


def plan(
    task: Any,
    learner: Learner,
    episodes: int | None,
    runs: int,
    seed: int,
    *,
    steps: int | None,
    evaluation_episodes: int,
    evaluate_every: int | None,
    record_parameters: bool,
    start_from: Any,
    compiled: bool,
) -> Experiment:
    """Resolve the settings, and refuse an experiment that is inconsistent. The arguments are `train`'s."""
    if (episodes is None) == (steps is None):
        raise ValueError("give one budget: either episodes or steps")
    if evaluate_every is None:
        evaluate_every = max(steps // POINTS, 1) if steps else 1
    task = pin(as_task(task).copy())
    for name, kind in NUMBER_TYPES.items():  # or `discount = 1` would compile another learner
        if type(getattr(task, name)) is not kind:
            vars(task)[name] = kind(getattr(task, name))
    if task.discount == 1 and isinstance(task, FiniteMDP) and not task.terminal.any():
        raise ValueError(f"the task has no terminal state. {NEEDS_AN_END}")
    policies = _policies_given(start_from, runs)
    if policies:
        learner, policies = _adopt(policies, learner, task)
    else:
        learner = learner.resolve(task)
    pinned = {name: pin(value.copy()) for name, value in learner if _holds_users_record(value)}
    learner = learner.model_copy(update=pinned)
    assert learner.policy is not None
    agent = learner.agent(task, learner.policy.copy(), np.random.default_rng(0))
    experiment = Experiment(
        task,
        learner,
        episodes,
        seed,
        steps=steps,
        evaluation_episodes=evaluation_episodes,
        evaluate_every=evaluate_every,
        record_parameters=record_parameters,
        compiled=compiled,
        start_policies=policies,
        critic_size=len(agent.memory()),
        code=code_fingerprints([task, *pinned.values(), *(policies or ())]),
    )
    if isinstance(start_from, Result):
        return _taking_over(experiment, start_from, runs)
    if start_from is None or policies:
        return experiment
    return _with_parameters(experiment, start_from, runs)


def _holds_users_record(value: Any) -> bool:
    return isinstance(value, Record) and any(users_records(value))


def _taking_over(experiment: Experiment, earlier: Result, runs: int) -> Experiment:
    """Start from an earlier result's policies and, if they are of the same kind, its critics."""
    require_same_reading(earlier.experiment.policy, experiment.policy)
    experiment = _with_parameters(experiment, earlier.final_parameters, runs)
    seeds = (*earlier.experiment.earlier_seeds, earlier.experiment.seed)
    experiment = replace(experiment, earlier_seeds=seeds)
    if has_same_critic(earlier.experiment, experiment):
        return replace(experiment, start_critic=earlier.final_critic.copy())
    return experiment


def _with_parameters(experiment: Experiment, parameters: Any, runs: int) -> Experiment:
    size = len(experiment.policy.parameters)
    starts = finite_array("start_from", parameters, runs=runs, parameters=size)
    return replace(experiment, start_parameters=starts)


def _policies_given(start_from: Any, runs: int) -> list[AugmentedPolicy] | None:
    """One policy for each run, if that is what `start_from` holds."""
    if isinstance(start_from, Result) and start_from.experiment.start_policies is not None:
        start_from = [start_from.policy(run) for run in range(len(start_from.steps))]
    if isinstance(start_from, AugmentedPolicy):
        raise ValueError(
            "start_from takes a list of one policy for each run; give a single one to the learner"
        )
    if not isinstance(start_from, list | tuple):
        return None
    are_policies = [isinstance(item, AugmentedPolicy) for item in start_from]
    if not any(are_policies):
        return None
    if not all(are_policies):
        raise ValueError(f"start_from[{are_policies.index(False)}] is not a policy, as the others are")
    if len(start_from) != runs:
        raise ValueError(f"start_from has {len(start_from)} policies, but runs={runs}; give one for each run")
    return list(start_from)


def _adopt(
    policies: list[AugmentedPolicy], learner: Learner, task: Task
) -> tuple[Learner, list[AugmentedPolicy]]:
    """The learner resolved for the first policy, and each policy as that learner takes it up."""
    first = learner.replace(policy=policies[0]).resolve(task)
    adopted = []
    for run, policy in enumerate(policies):
        if policy.options != policies[0].options or policy.blocks != policies[0].blocks:
            raise ValueError(f"start_from[{run}] is {policy}, whose blocks are not those of {policies[0]}")
        taken_up = learner.replace(policy=policy).resolve(task).policy
        assert taken_up is not None
        adopted.append(pin(taken_up.copy()))
    return first, adopted
