"""Value estimates, learned by temporal differences or by least squares."""

import math

import numpy as np

from hopt_core.foundation.checks import require_memory
from hopt_core.foundation.compiled import window
from hopt_core.foundation.numerics import add_scaled, clear, dot, scale, solve_damped
from hopt_core.foundation.records import Floats, Record
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.functions import Function

FAINTEST_TRACE = 0.005  # older steps are left out of a trace, so that its cost is bounded
LONGEST_TRACE = 64


class Critic(Record):
    """`outputs` values of the state, such as Q(s, ·), learned by TD(0). Weights are [row, output, weight]."""

    def __init__(self, function: Function, outputs: int, weights: Floats) -> None:
        self.function, self.outputs, self.weights = function.copy(), outputs, weights

    def place(self, x: AugmentedState, k: int) -> int:
        return (self.function.row(x) * self.outputs + k) * self.function.size

    def value(self, x: AugmentedState, k: int) -> float:
        return self.function.value(self.weights, self.place(x, k), x)

    def begin_episode(self) -> None:
        """Forget the steps that led here."""

    def update(self, x: AugmentedState, k: int, amount: float) -> None:
        """v ← v + amount · ∇value(x, k), where the amount is a step size times an error."""
        at = self.place(x, k)
        self.function.add_gradient(self.weights, at, x, amount, window(self.weights, at, self.function.size))


class TracedCritic(Critic):
    """TD(λ): an error also reaches the value of n steps ago, scaled by `decay`ⁿ, where decay = γλ."""

    def __init__(self, function: Function, outputs: int, weights: Floats, decay: float) -> None:
        super().__init__(function, outputs, weights)
        length = min(math.ceil(math.log(FAINTEST_TRACE) / math.log(decay)), LONGEST_TRACE)
        self.decay, self.time = decay, np.zeros(1, np.int64)
        self.places, self.gradients = np.zeros(length, np.int64), np.zeros((length, function.size))

    def begin_episode(self) -> None:
        self.time[0] = 0

    def update(self, x: AugmentedState, k: int, amount: float) -> None:
        slot = self.time[0] % len(self.places)
        self.time[0] += 1
        self.places[slot] = self.place(x, k)
        clear(self.gradients[slot])
        self.function.add_gradient(self.weights, self.places[slot], x, 1.0, self.gradients[slot])
        for _ in range(min(self.time[0], len(self.places))):
            add_scaled(
                window(self.weights, self.places[slot], self.function.size), amount, self.gradients[slot]
            )
            amount, slot = amount * self.decay, (slot if slot else len(self.places)) - 1


def td_critic(function: Function, outputs: int, weights: Floats, decay: float) -> Critic:
    return TracedCritic(function, outputs, weights, decay) if decay else Critic(function, outputs, weights)


class LSTD(Critic):
    """V(i, s) = vᵀ f(i, s), where (A + ridge · I) v = b, A = Σ e_t (f_t − γ f_{t+1})ᵀ, b = Σ e_t r_t and
    e_t = γλ e_{t−1} + f_t. f(i, s) holds the features of s in the slot of i (LS §6).
    """

    def __init__(
        self, function: Function, arrivals: int, horizon: int, trace_decay: float, ridge: float
    ) -> None:
        size = function.rows * arrivals * function.size
        require_memory(f"LSTD over {size:,} features", 3.0 * size**2 + horizon * function.size)
        super().__init__(function, arrivals, np.zeros(size))
        self.trace_decay, self.ridge = trace_decay, ridge
        self.a_columns, self.b, self.work = np.zeros((size, size)), np.zeros(size), np.zeros((size, size + 1))
        self.a = np.zeros((size, size))
        self.trace, self.change = np.zeros(size), np.zeros(size)
        self.places, self.features = np.zeros(horizon + 1, np.int64), np.zeros((horizon + 1, function.size))

    def visit(self, time: int, x: AugmentedState, terminal: bool) -> None:
        """Remember f_t, which is 0 in a terminal state."""
        self.places[time] = self.place(x, x.arrived)
        clear(self.features[time])
        self.function.add_gradient(self.weights, self.places[time], x, 1.0 - terminal, self.features[time])

    def value_at(self, time: int) -> float:
        return dot(self.weights[self.places[time] :], self.features[time])

    def fit(self, rewards: Floats, discount: float, memory: float) -> None:
        """Fade the sums by `memory`, add the episode just visited, and solve.

        A is summed as Σ (e_t − γ e_{t−1}) f_tᵀ, so that a step touches the columns of one slot alone.
        """
        for column in range(len(self.b)):
            scale(self.a_columns[column], memory)
        scale(self.b, memory)
        clear(self.trace)
        for time in range(len(rewards) + 1):
            clear(self.change)
            add_scaled(self.change, -discount, self.trace)
            at, features = self.places[time], self.features[time]
            if time < len(rewards):
                scale(self.trace, discount * self.trace_decay)
                add_scaled(self.trace[at:], 1.0, features)
                add_scaled(self.b, rewards[time], self.trace)
                add_scaled(self.change, 1.0, self.trace)
            for k in range(len(features)):
                add_scaled(self.a_columns[at + k], features[k], self.change)
        for row in range(len(self.b)):
            for column in range(len(self.b)):
                self.a[row, column] = self.a_columns[column, row]
        solve_damped(self.a, self.ridge, self.b, self.work, self.weights)
