"""The transition table of an environment that lists one, as Gymnasium's toy-text environments do."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from hopt_core.tasks.finite import FiniteMDP
from hopt_core.tasks.task import Episode, Task

HARMLESS_WRAPPERS = {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"}
TRIAL_STEPS = 300
Entry = tuple[int, int, float, int, float, bool]  # s, a, P(s′|s, a), s′, r, terminated


def transition_table(task: Task, env: Any) -> FiniteMDP:
    """The tables in `P[s][a]`, a list of (probability, s′, r, terminated), and `initial_state_distrib`."""
    try:
        _check_table_applies(task, env)
        entries, start = _entries(task, env), np.asarray(env.unwrapped.initial_state_distrib)
        state, action, chance, entered, reward, ends = map(np.array, zip(*entries))
        rows, size = state * task.actions + action, task.states * task.actions
        transitions = sparse.csr_array((chance, (rows, entered)), shape=(size, task.states))
        rewards = np.bincount(rows, chance * reward, size).reshape(task.states, task.actions)
        terminal = _terminal_states(state, entered, ends, start)
        _try_out(task, entries, start)
    except ValueError as reason:
        raise ValueError(f"{env.unwrapped} has no transition table to analyse: {reason}") from None
    return FiniteMDP(transitions, rewards, task.discount, start, terminal, task.horizon)


def _check_table_applies(task: Task, env: Any) -> None:
    if not (task.states and task.actions):
        raise ValueError("its spaces are not both Discrete")
    for name in ("P", "initial_state_distrib"):
        if not hasattr(env.unwrapped, name):
            raise ValueError(f"it has no attribute {name}")
    while env is not env.unwrapped:
        if type(env).__name__ not in HARMLESS_WRAPPERS:
            raise ValueError(f"P does not include what the wrapper {type(env).__name__} does")
        env = env.env
    if getattr(env, "fickle_passenger", False):
        raise ValueError("P does not include what fickle_passenger does")


def _entries(task: Task, env: Any) -> list[Entry]:
    first_state, first_action = int(env.observation_space.start), int(env.action_space.start)
    try:
        return [
            (state, action, chance, int(entered) - first_state, reward, bool(ends))
            for state, action in np.ndindex(task.states, task.actions)
            for chance, entered, reward, ends in env.unwrapped.P[state + first_state][action + first_action]
            if chance
        ]
    except (LookupError, TypeError, ValueError):
        raise ValueError("P[s][a] is not always a list of (probability, s′, r, terminated)") from None


def _terminal_states(
    state: np.ndarray, entered: np.ndarray, ends: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """P marks transitions as final, and we mark states. The two must agree wherever an episode can go."""
    links = sparse.csr_matrix((np.ones(sum(~ends)), (state[~ends], entered[~ends])), shape=start.shape * 2)
    live = np.isfinite(dijkstra(links, indices=np.flatnonzero(start), min_only=True))
    for both in entered[ends & live[state] & live[entered]][:1]:
        raise ValueError(f"state {both} ends some episodes and not others; give the ending its own state")
    return np.isin(np.arange(len(start)), entered[ends]) & ~live


def _try_out(task: Task, entries: list[Entry], start: np.ndarray) -> None:
    """A subclass may change `step` or `reset` and inherit the old table, so hold some random steps to it."""
    listed = {(state, action, *outcome) for state, action, _, *outcome in entries}
    episode, rng, over = Episode(task, 1), np.random.default_rng(0), True
    for action in rng.integers(task.actions, size=TRIAL_STEPS).tolist():
        if over and not start[state := episode.reset(rng)]:
            raise ValueError(f"it started in state {state}, which initial_state_distrib rules out")
        entered, reward, terminal, over = episode.step(state, False, 0, action, rng)
        if (state, action, entered, reward, terminal) not in listed:
            raise ValueError(f"action {action} in state {state} had an outcome that P does not list")
        state = entered
