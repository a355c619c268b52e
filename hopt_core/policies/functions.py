"""Differentiable numbers of the state: a logit, a mean or a value. Parts and critics are built on them."""

import math

import numpy as np

from hopt_core.foundation.checks import Count, checked
from hopt_core.foundation.numerics import add_scaled, dot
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
    """f(s) = c + Σ_h v_h tanh(b_h + u_hᵀ features(s)), with weights c, then (v, b, u) for each unit h."""

    @checked
    def __init__(self, inputs: Count, hidden: Count = 16) -> None:
        self.inputs, self.hidden, self.size = inputs, hidden, 1 + hidden * (inputs + 2)

    def activation(self, weights: Floats, unit: int, x: AugmentedState) -> float:
        total = weights[unit + 1]
        for k in range(self.inputs):
            total += weights[unit + 2 + k] * x.features[k]
        return 2 / (1 + math.exp(-2 * max(total, -40.0))) - 1  # tanh, at a third of the library's cost

    def value(self, weights: Floats, at: int, x: AugmentedState) -> float:
        total = weights[at]
        for h in range(self.hidden):
            unit = at + 1 + h * (self.inputs + 2)
            total += weights[unit] * self.activation(weights, unit, x)
        return total

    def add_gradient(self, weights: Floats, at: int, x: AugmentedState, amount: float, out: Floats) -> None:
        out[0] += amount
        for h in range(self.hidden):
            unit = 1 + h * (self.inputs + 2)
            activation = self.activation(weights, at + unit, x)
            slope = amount * weights[at + unit] * (1 - activation**2)
            out[unit] += amount * activation
            out[unit + 1] += slope
            for k in range(self.inputs):
                out[unit + 2 + k] += slope * x.features[k]

    def initial_weights(self, outputs: int, rng: np.random.Generator) -> Floats:
        units = rng.standard_normal((outputs, self.hidden, self.inputs + 2))
        units[:, :, 0] = 0.0
        return np.column_stack([np.zeros(outputs), units.reshape(outputs, self.size - 1)]).ravel()
