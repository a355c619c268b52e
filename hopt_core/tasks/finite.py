"""A Markov decision process given by its tables."""

from typing import Any

import numpy as np
from scipy import sparse

from hopt_core.foundation.checks import Count, Discount, checked, finite_array
from hopt_core.foundation.compiled import window
from hopt_core.foundation.numerics import draw
from hopt_core.foundation.records import Flags, Floats, Record
from hopt_core.tasks.task import Task

ROUNDING = 1e-7  # how far a sum of probabilities may be from 1; single precision passes


class Distributions(Record):
    """The rows of a sparse matrix of probabilities, to draw from at a cost set by their non-zeros."""

    def __init__(self, rows: sparse.csr_array) -> None:
        self.bounds = rows.indptr.astype(np.int64)
        self.outcomes = rows.indices.astype(np.int64)
        self.probabilities = rows.data

    def draw(self, row: int, rng: np.random.Generator) -> int:
        first, last = self.bounds[row], self.bounds[row + 1]
        return self.outcomes[first + draw(window(self.probabilities, first, last - first), rng)]


class FiniteMDP(Task):
    """⟨S, A, r, P, γ⟩ with the start distribution η (LS §2).

    `transitions` is [s, a, s′]: dense, sparse, or a sparse matrix whose row s · actions + a is P(·|s, a).
    `rewards` is [s, a] and `start` is [s]. `terminal` is a mask over the states or a list of them; nothing
    is earned in a terminal state, and its rows are ignored. Sampled episodes are cut at `horizon`.
    """

    @checked
    def __init__(
        self,
        transitions: Any,
        rewards: Any,
        discount: Discount,
        start: Any,
        terminal: Any = (),
        horizon: Count = 1000,
    ) -> None:
        rows = _as_rows(transitions)
        self.states, self.actions = rows.shape[1], rows.shape[0] // rows.shape[1]
        self.discount, self.horizon = discount, horizon
        self.terminal = _as_mask(terminal, self.states)
        self.rewards = finite_array("rewards", rewards, states=self.states, actions=self.actions)
        self.rewards[self.terminal] = 0.0
        self.start = _as_distribution(finite_array("start", start, states=self.states))
        self.transitions = _as_stochastic(rows, self.terminal)
        self.successors = Distributions(self.transitions)
        self.start_below = np.cumsum(self.start)

    def reset(self, rng: np.random.Generator) -> int:
        low, high, level = 0, self.states - 1, rng.random() * self.start_below[-1]
        while low < high:  # bisection keeps a reset cheap however many states there are
            middle = (low + high) // 2
            low, high = (low, middle) if level < self.start_below[middle] else (middle + 1, high)
        return low

    def step(self, state: int, action: int, rng: np.random.Generator) -> tuple[int, float, bool]:
        entered = self.successors.draw(state * self.actions + action, rng)
        return entered, self.rewards[state, action], self.terminal[entered]

    def mdp(self) -> "FiniteMDP":
        return self

    def continuing(self) -> sparse.csr_array:
        """P(s′|s, a) for non-terminal s′, in row s · actions + a: the part of P that values flow through."""
        return sparse.csr_array(self.transitions @ sparse.diags_array((~self.terminal).astype(float)))


def _as_rows(transitions: Any) -> sparse.csr_array:
    if not sparse.issparse(transitions):
        transitions = finite_array("transitions", transitions, states=None, actions=None, next_states=None)
    shape, states = transitions.shape, transitions.shape[-1]
    if 0 in shape or (shape[0] % states if len(shape) == 2 else len(shape) != 3 or shape[0] != states):
        wanted = "[states · actions, states]" if len(shape) == 2 else "[states, actions, states]"
        raise ValueError(f"transitions must have shape {wanted}, but has shape {shape}")
    return sparse.csr_array(transitions.reshape(-1, states), dtype=np.float64, copy=True)


def _as_mask(terminal: Any, states: int) -> Flags:
    given = np.array([] if terminal is None else sorted(terminal) if isinstance(terminal, set) else terminal)
    if given.shape == (states,) and np.isin(given, (0, 1)).all():
        return given.astype(bool)
    if given.dtype == bool or given.ndim > 1 or not np.isin(given, np.arange(states)).all():
        raise ValueError(f"terminal must be a mask of {states} states or a list of states below {states}")
    return np.isin(np.arange(states), given)


def _as_distribution(start: Floats) -> Floats:
    if start.min() < 0:
        raise ValueError(f"start[{start.argmin()}] is {start.min():g}; a probability cannot be negative")
    if abs(start.sum() - 1) > ROUNDING:
        raise ValueError(f"start sums to {start.sum():.9g}, not 1")
    return start / start.sum()


def _as_stochastic(rows: sparse.csr_array, terminal: Flags) -> sparse.csr_array:
    """Check every row, and make terminal states absorbing."""
    actions = rows.shape[0] // len(terminal)
    entries = rows.tocoo()
    for k in np.flatnonzero(~np.isfinite(entries.data) | (entries.data < 0))[:1]:
        place = [*divmod(int(entries.row[k]), actions), int(entries.col[k])]
        raise ValueError(f"transitions{place} is {entries.data[k]:g}; it must be a probability")
    ended, sums = np.repeat(terminal, actions), rows.sum(axis=1)
    for row in np.flatnonzero(~ended & (abs(sums - 1) > ROUNDING))[:1]:
        raise ValueError(f"transitions{list(divmod(int(row), actions))} sums to {sums[row]:.9g}, not 1")
    loops = np.flatnonzero(ended)
    absorbing = sparse.csr_array((np.ones(len(loops)), (loops, loops // actions)), shape=rows.shape)
    return sparse.csr_array(sparse.diags_array(1 / np.where(ended, np.inf, sums)) @ rows + absorbing)
