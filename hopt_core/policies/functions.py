"""Differentiable numbers of the state: a logit, a mean or a value. Parts and critics are built on them."""

import math

import numpy as np

from hopt_core.foundation.checks import Count, checked
from hopt_core.foundation.numerics import add_scaled, clear, dot
from hopt_core.foundation.records import Floats, Record
from hopt_core.policies.features import AugmentedState


class Function(Record):
    """f(x; w), where w is the `size` weights that begin at `weights[at]`.

    A table keeps separate weights for each of its `rows`, so one step touches one row alone.
    """

    size: int = 1
    rows: int = 1
    inputs: int = 0  # how many features it reads

    def row(self, x: AugmentedState) -> int:
        return 0

    def value(self, weights: Floats, at: int, x: AugmentedState) -> float:
        """f(x; w)."""
        raise NotImplementedError

    def add_gradient(self, weights: Floats, at: int, x: AugmentedState, amount: float, out: Floats) -> None:
        """out ← out + amount · ∂f/∂w, where `out` has `size` entries and may be w itself."""
        raise NotImplementedError

    def initial_weights(self, outputs: int, rng: np.random.Generator) -> Floats:
        """Weights, [row, output, weight] flattened, for several outputs that are 0 everywhere."""
        return np.zeros(self.rows * outputs * self.size)

    def check_fits(self, user: str, states: int, features: int) -> None:
        if self.inputs not in (0, features):
            raise ValueError(f"{user} reads {self.inputs} features, but the policy has {features}")


class Table(Function):
    """f(s) = w_s."""

    @checked
    def __init__(self, states: Count) -> None:
        self.rows = states

    def row(self, x: AugmentedState) -> int:
        return x.state

    def value(self, weights: Floats, at: int, x: AugmentedState) -> float:
        return weights[at]

    def add_gradient(self, weights: Floats, at: int, x: AugmentedState, amount: float, out: Floats) -> None:
        out[0] += amount

    def check_fits(self, user: str, states: int, features: int) -> None:
        if self.rows != states:
            raise ValueError(
                f"{user} is a table of {self.rows} states, but the task has {states or 'continuous'} states"
            )


class Linear(Function):
    """f(s) = wᵀ features(s)."""

    @checked
    def __init__(self, inputs: Count) -> None:
        self.size = self.inputs = inputs

    def value(self, weights: Floats, at: int, x: AugmentedState) -> float:
        return dot(weights[at:], x.features)

    def add_gradient(self, weights: Floats, at: int, x: AugmentedState, amount: float, out: Floats) -> None:
        add_scaled(out, amount, x.features)


class Network(Function):
    """f(s) = c + vᵀ g(b + U features(s)), with weights c, v, b and then the columns of U.

    g(z) = z / √(1 + z²) has the shape of tanh, but the compiler can apply it to several units at once.
    """

    @checked
    def __init__(self, inputs: Count, hidden: Count = 16) -> None:
        self.inputs, self.hidden, self.size = inputs, hidden, 1 + hidden * (inputs + 2)
        self.units = np.zeros(hidden)

    def column(self, weights: Floats, at: int, k: int) -> Floats:
        """v for k = 0, b for k = 1, and then U."""
        return weights[at + 1 + k * self.hidden :][: self.hidden]

    def activate(self, weights: Floats, at: int, x: AugmentedState) -> Floats:
        """g(b + U features(s)), valid until the next call."""
        units = self.units
        clear(units)
        add_scaled(units, 1.0, self.column(weights, at, 1))
        for k in range(self.inputs):
            add_scaled(units, x.features[k], self.column(weights, at, 2 + k))
        for h in range(len(units)):
            units[h] /= math.sqrt(1 + units[h] ** 2)
        return units

    def value(self, weights: Floats, at: int, x: AugmentedState) -> float:
        return weights[at] + dot(self.column(weights, at, 0), self.activate(weights, at, x))

    def add_gradient(self, weights: Floats, at: int, x: AugmentedState, amount: float, out: Floats) -> None:
        units, v, v_out = self.activate(weights, at, x), self.column(weights, at, 0), self.column(out, 0, 0)
        out[0] += amount
        for h in range(len(units)):  # each unit gives way to ∂f/∂b = v g′, where g′ = (1 − g²)^(3/2)
            g, rest = units[h], max(1 - units[h] ** 2, 0.0)
            units[h] = v[h] * rest * math.sqrt(rest)
            v_out[h] += amount * g
        add_scaled(self.column(out, 0, 1), amount, units)
        for k in range(self.inputs):
            add_scaled(self.column(out, 0, 2 + k), amount * x.features[k], units)

    def initial_weights(self, outputs: int, rng: np.random.Generator) -> Floats:
        weights = rng.standard_normal((outputs, self.size))
        weights[:, : 1 + self.hidden] = 0.0
        return weights.ravel()
