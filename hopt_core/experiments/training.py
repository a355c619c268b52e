"""Train many runs at once, on threads."""

import gc
import os
import warnings
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hopt_core.experiments.results import Result, allocate
from hopt_core.experiments.run import Experiment, Run
from hopt_core.foundation.checks import (
    CALLER,
    Count,
    Index,
    Runs,
    Seed,
    checked,
    finite_array,
    require_memory,
)
from hopt_core.learners.learner import Learner
from hopt_core.tasks.adapter import as_task

Workers = Annotated[int, Field(ge=1, le=1024)]


@checked
def train(
    task: Any,
    learner: Learner,
    episodes: Count,
    runs: Runs = 1,
    seed: Seed = 0,
    *,
    evaluation_episodes: Index = 0,
    evaluate_every: Count = 1,
    record_parameters: bool = False,
    start_from: Any = None,
    workers: Workers | None = None,
    progress: bool = True,
    compiled: bool = True,
) -> Result:
    """Train `runs` independent agents. Run k depends on the settings, the seed and k, and on nothing else.

    `evaluation_episodes` fresh episodes measure the expected return, before learning and then after every
    `evaluate_every` episodes. `start_from` is an earlier Result, whose policies and critics the runs take up,
    or an array [run, parameter]. `workers` defaults to all cores. With `compiled=False` the same code runs
    in the interpreter, where a debugger can follow it.
    """
    experiment = plan(
        task, learner, episodes, runs, seed, start_from,
        evaluation_episodes=evaluation_episodes, evaluate_every=evaluate_every,
        record_parameters=record_parameters, compiled=compiled,
    )  # fmt: skip
    workers = workers or (available_cores() if experiment.task.parallel else 1)
    result = _run_on_threads(experiment, runs, min(workers, runs), progress)
    if result.diverged:
        warnings.warn(result.divergence_note(), RuntimeWarning, stacklevel=CALLER)
    return result


def plan(
    task: Any, learner: Learner, episodes: int, runs: int, seed: int, start_from: Any = None, **recording: Any
) -> Experiment:
    """Resolve the settings, and refuse an experiment that is inconsistent or too large."""
    task = as_task(task).copy()
    learner = learner.resolve(task)
    experiment = Experiment(task, learner, episodes, seed, **recording)
    size = len(experiment.policy.parameters)
    critic_size = len(learner.agent(task, experiment.policy.copy(), np.random.default_rng(0)).critic_weights)
    per_episode = 1.5 + bool(experiment.evaluation_episodes) + experiment.record_parameters * size
    require_memory(
        f"{runs:,} runs of {episodes:,} episodes", runs * (episodes * per_episode + size + critic_size)
    )
    if start_from is None:
        return experiment
    critic = None
    if isinstance(start_from, Result):
        same_learner = start_from.settings["learner"]["type"] == type(learner).__name__
        if same_learner and start_from.final_critic.shape[1] == critic_size:
            critic = start_from.final_critic
        start_from = start_from.final_parameters
    parameters = finite_array("start_from", start_from, runs=runs, parameters=size)
    return Experiment(
        task, learner, episodes, seed, **recording, start_parameters=parameters, start_critic=critic
    )


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def progress_bar(total: int, unit: str, wanted: bool) -> Any:
    """A bar for a terminal or a notebook. tqdm's notebook bar ignores TQDM_DISABLE unless told."""
    from tqdm.auto import tqdm

    hidden = not wanted or bool(os.environ.get("TQDM_DISABLE"))
    return tqdm(total=total, unit=f" {unit}", unit_scale=total >= 1000, leave=False, disable=hidden)


def compile_now(experiment: Experiment) -> Run:
    """A run that is cancelled at once. It compiles in the caller's thread, where Ctrl-C can reach it."""
    with ExitStack() as stack:
        if gc.isenabled():  # collecting takes an eighth of the compiler's time
            gc.disable()
            stack.callback(gc.enable)
        return experiment.run(0, cancelled=np.ones(1, np.int64))


def _run_on_threads(experiment: Experiment, runs: int, workers: int, progress: bool) -> Result:
    cancelled, waiting = np.zeros(1, np.int64), iter(range(runs))
    in_hand, done = np.zeros((2, workers, 16), np.int64)  # episodes, a cache line apart for each worker
    result = allocate(experiment, runs, compile_now(experiment))

    def work(worker: int) -> None:
        for run in waiting:
            if cancelled[0]:
                return
            result.store(run, experiment.run(run, cancelled, in_hand[worker]))
            in_hand[worker, 0], done[worker, 0] = 0, done[worker, 0] + experiment.episodes

    with (
        ThreadPoolExecutor(workers) as pool,
        progress_bar(runs * experiment.episodes, "episodes", progress) as bar,
    ):
        try:
            running = {pool.submit(work, worker) for worker in range(workers)}
            while running:
                ended, running = wait(running, timeout=0.1, return_when="FIRST_EXCEPTION")
                for future in ended:
                    future.result()
                bar.update(max(int(in_hand.sum() + done.sum()) - bar.n, 0))
        finally:
            cancelled[0] = 1  # on Ctrl-C or an error, the other runs stop after their present episode
    return result
