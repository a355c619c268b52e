"""Run a user's source as a notebook would, compiled and interpreted."""

import numpy as np

from hopt_core.foundation.compiled import kernel
from hopt_core.tasks.episode import Episode

IMPORTS = (
    "import math, random, numba, numpy as np, scipy.stats; from collections import deque, namedtuple; "
    "from hopt_core import Categorical, FiniteMDP, Normal, Task, Termination; "
    "from hopt_core.foundation.records import Record; from hopt_core.policies.features import Features"
)


def cell(source, namespace=None):
    namespace = {"__name__": "__main__"} if namespace is None else namespace
    exec(IMPORTS, namespace)
    exec(compile(source, "cell", "exec"), namespace)
    return namespace


def run(function, compiled, *args):
    return (kernel(function) if compiled else function)(*args)


def wander(episode, action, rng, rewards):
    state = episode.reset(rng)
    for k in range(len(rewards)):
        state, rewards[k], _, _ = episode.step(state, False, 0, action, rng)
    return state


def walk(task, compiled, action=0, steps=3):
    """The last state and the rewards. It compiles far sooner than a learner does."""
    rewards = np.zeros(steps)
    state = run(wander, compiled, Episode(task.copy(), 1), action, np.random.default_rng(0), rewards)
    return state, rewards.tolist()
