"""One run of an experiment: a pure function of the settings, the seed and the run's number."""

import math
import time
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np

from hopt_core.foundation.compiled import kernel
from hopt_core.foundation.records import Floats, Integers, Record
from hopt_core.learners.learner import Agent, Learner
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.policies.playing import play
from hopt_core.policies.scores import Sampler
from hopt_core.tasks.task import Episode, Task

Run = dict[str, Any]  # a row for each of a Result's arrays
_loops: WeakKeyDictionary["Experiment", dict[Any, Any]] = WeakKeyDictionary()


class Log(Record):
    """What a run records. Another thread may read `finished` and set `cancelled` while it does."""

    def __init__(
        self, experiment: "Experiment", rng: np.random.Generator, cancelled: Integers, finished: Integers
    ) -> None:
        episodes, self.rng = experiment.episodes, rng  # as a field, the generator costs no reference counting
        self.steps, self.returns = np.zeros(episodes, np.int32), np.zeros(episodes)
        self.last_tenth, self.cancelled, self.finished = episodes * 9 // 10, cancelled, finished
        self.paths = np.zeros(
            (experiment.record_parameters * (episodes + 1), len(experiment.policy.parameters))
        )

    def keep_parameters(self, number: int, policy: AugmentedPolicy) -> None:
        if len(self.paths):
            for k in range(len(policy.parameters)):
                self.paths[number, k] = policy.parameters[k]


class Judge(Record):
    """Measures the expected return on fresh episodes, with its own copy of the task."""

    def __init__(self, experiment: "Experiment", task: Task, rng: np.random.Generator) -> None:
        self.rng = rng
        self.episode, self.sampler = Episode(task.copy(), experiment.policy.options), Sampler()
        self.episodes, self.every = experiment.evaluation_episodes, experiment.evaluate_every
        self.expected_return = np.zeros(experiment.episodes // self.every + 1)

    def measure(self, number: int, policy: AugmentedPolicy) -> None:
        if number % self.every == 0:
            self.episode.task.begin_episode(max(number - 1, 0))
            total = 0.0
            for _ in range(self.episodes):
                total += play(policy, self.episode, self.sampler, self.rng)
            self.expected_return[number // self.every] = total / self.episodes


class Idle(Agent):
    """Plays without learning. It finishes a run that diverged, from that run's starting policy."""

    def __init__(self, policy: AugmentedPolicy) -> None:
        super().__init__(policy, np.zeros(0), 0)
        self.sampler = Sampler()

    def learn(self, episode: Episode, number: int, rng: np.random.Generator) -> None:
        play(self.policy, episode, self.sampler, rng)

    def diverged(self) -> bool:
        return False


def learn(agent: Agent, episode: Episode, log: Log, judge: Judge | None, first: int) -> int:
    """Train from episode `first` on. Returns the episode in which divergence showed, or −1."""
    episodes, unchecked = len(log.steps), 0
    patience = (len(agent.policy.parameters) + len(agent.critic_weights)) // 8  # a check then costs little
    for number in range(first, episodes + 1):
        log.keep_parameters(number, agent.policy)
        if judge is not None:
            judge.measure(number, agent.policy)
        if number == episodes or log.cancelled[0]:
            break
        if number == log.last_tenth:
            episode.forget_options()
        episode.task.begin_episode(number)
        agent.learn(episode, number, log.rng)
        log.steps[number], log.returns[number] = episode.steps[0], episode.total_reward[0]
        log.finished[0], unchecked = number + 1, unchecked + episode.steps[0]
        if not math.isfinite(log.returns[number]):
            return number
        if unchecked >= patience or number == episodes - 1 or judge is not None:
            unchecked = 0
            if agent.diverged():
                return number
    return -1


@dataclass(frozen=True, eq=False)
class Experiment:
    """Everything that decides the runs. The learner is resolved."""

    task: Task
    learner: Learner
    episodes: int
    seed: int
    evaluation_episodes: int = 0
    evaluate_every: int = 1
    record_parameters: bool = False
    compiled: bool = True
    start_parameters: Floats | None = None  # [run, parameter], in place of the policy's own
    start_critic: Floats | None = None

    @property
    def policy(self) -> AugmentedPolicy:
        assert self.learner.policy is not None
        return self.learner.policy

    def streams(self, run: int) -> list[np.random.Generator]:
        """Independent random streams for the run's task, its learning and its evaluation."""
        return [
            np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(run, k))) for k in range(3)
        ]

    def starting_policy(self, run: int) -> AugmentedPolicy:
        policy = self.policy.copy()
        if self.start_parameters is not None:
            policy.parameters[:] = self.start_parameters[run]
        return policy

    def compiled_learn(self, agent: Agent, episode: Episode, *rest: Any) -> int:
        """The compiled loop. Runs differ in their task alone, so the rest of the types are worked out once."""
        known, key = _loops.setdefault(self, {}), (type(agent), numba.typeof(episode))
        if key not in known:
            known[key] = kernel(learn).compile(tuple(map(numba.typeof, (agent, episode, *rest))))
        return known[key](agent, episode, *rest)

    def run(self, run: int, cancelled: Integers | None = None, finished: Integers | None = None) -> Run:
        """Carry out run number `run`."""
        began, (task_rng, rng, judge_rng) = time.thread_time(), self.streams(run)
        task = self.task.for_run(task_rng)
        agent, episode = (
            self.learner.agent(task, self.starting_policy(run), rng),
            Episode(task, self.policy.options),
        )
        if self.start_critic is not None:
            agent.critic_weights[:] = self.start_critic[run]
        log = Log(
            self, rng, *(np.zeros(1, np.int64) if flag is None else flag for flag in (cancelled, finished))
        )
        judge = Judge(self, task, judge_rng) if self.evaluation_episodes else None
        loop = self.compiled_learn if self.compiled else learn
        diverged_at = loop(agent, episode, log, judge, 0)
        if diverged_at >= 0:
            agent.critic_weights[:], agent.policy = 0.0, self.starting_policy(run)
            if (failed := loop(Idle(agent.policy), episode, log, judge, diverged_at)) >= 0:
                raise ValueError(
                    f"run {run}, episode {failed}: the task's rewards sum to {log.returns[failed]}"
                )
        return {
            "steps": log.steps,
            "returns": log.returns,
            "final_parameters": agent.policy.parameters,
            "final_critic": agent.critic_weights,
            "option_steps": episode.option_steps,
            "option_starts": episode.option_starts,
            "diverged_at": np.int64(diverged_at),
            "cpu_seconds": np.float64(time.thread_time() - began),
            "expected_return": judge.expected_return if judge else None,
            "parameter_paths": log.paths if self.record_parameters else None,
        }
