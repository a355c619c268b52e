"""Softmax, ε-greedy, sigmoid and Gaussian parts, each over a table, linear features or a network."""

import math
from typing import Any

from hopt_core.foundation.checks import Fraction, Positive, checked
from hopt_core.foundation.hints import window
from hopt_core.foundation.numerics import scale, sigmoid
from hopt_core.foundation.records import Flags, Floats, Record, fixed
from hopt_core.policies.features import AugmentedState
from hopt_core.policies.functions import Function
from hopt_core.policies.parts import Blocks, Categorical, Normal, Part, Termination, flat_blocks


class Initiation(Record):
    """Where options may start. This base allows every option everywhere."""

    def allows(self, chooser: int, choice: int, x: AugmentedState) -> bool:
        return True


class InitiationTable(Initiation):
    """Initiation sets over finite states, as flags [chooser, state, choice]."""

    def __init__(self, allowed: Flags) -> None:
        self.allowed = allowed

    def allows(self, chooser: int, choice: int, x: AugmentedState) -> bool:
        return self.allowed[chooser, x.state, choice]


class OnFunction(Part):
    """A part with one copy of a function for each output. Its blocks are [row, output, weight]."""

    function: Function

    def use(self, function: Function, weights: Blocks, outputs: int | None = None) -> list[int]:
        """Adopt the function, and count each block's outputs."""
        self.function = function
        self.rows = function.rows
        each = function.rows * function.size
        sizes = [len(block) for block in flat_blocks(weights)]
        for owner, size in enumerate(sizes):
            if not size or size % each or outputs not in (None, size // each):
                raise ValueError(f"weights[{owner}] has {size} entries, but each output needs {each}")
        return [size // each for size in sizes]

    def row(self, x: AugmentedState) -> int:
        """The row of weights that the function reads at x."""
        return self.function.row(x)

    def check_fits(self, user: str, states: int, features: int) -> None:
        """Refuse a number of states or of features that the function was not made for."""
        self.function.check_fits(user, states, features)

    def output(self, weights: Floats, k: int, x: AugmentedState) -> float:
        """f_k(s)."""
        return self.function.value(weights, k * self.function.size, x)

    def backpropagate(self, weights: Floats, k: int, x: AugmentedState, slope: float, out: Floats) -> None:
        """The chain rule, given the slope of the log-probability in output k."""
        at = k * self.function.size
        self.function.add_gradient(weights, at, x, slope, window(out, at, self.function.size))


class Preferences(OnFunction, Categorical):
    """A choice made by comparing one number for each alternative."""

    def __init__(self, function: Function, weights: Blocks, initiation: Initiation | None) -> None:
        super().__init__(weights, self.use(function, weights))
        self.initiation = initiation or Initiation()

    def may_start(self, owner: int, choice: int, x: AugmentedState) -> bool:
        """s ∈ 𝓘, the initiation set of the option chosen (LS §2.2)."""
        return self.initiation.allows(owner, choice, x)

    def preferences(self, weights: Floats, owner: int, x: AugmentedState, out: Floats) -> float:
        """out ← each alternative's number, or −∞ if it may not start. Returns the largest."""
        best = -math.inf
        for k in range(len(out)):
            out[k] = self.output(weights, k, x) if self.may_start(owner, k, x) else -math.inf
            best = out[k] if out[k] > best else best  # quicker than max, which minds NaN
        return best


class Softmax(Preferences):
    """P(k | s) ∝ exp(f_k(s) / T): a choice among actions or options.

    - `function`: f, a `Table`, a `Linear` function or a `Network`.
    - `weights`: a block [row, alternative, weight] for each owner, such as [option, state, action] for a table.
    - `temperature`: T.
    - `initiation`: where each alternative may be chosen, by default everywhere. `tabular_options` makes it from flags.
    """

    temperature = fixed()

    @checked
    def __init__(
        self,
        function: Function,
        weights: Any,
        temperature: Positive = 1.0,
        initiation: Initiation | None = None,
    ) -> None:
        super().__init__(function, weights, initiation)
        self.temperature = temperature
        self.coldness = 1 / temperature

    def predict(self, weights: Floats, owner: int, x: AugmentedState, out: Floats) -> None:
        """out ← P(· | s)."""
        best = self.preferences(weights, owner, x, out)
        total = 0.0
        for k in range(len(out)):
            out[k] = math.exp((out[k] - best) * self.coldness)
            total += out[k]
        scale(out, 1 / total)

    def score(
        self, weights: Floats, owner: int, x: AugmentedState, prediction: Floats, outcome: int, out: Floats
    ) -> None:
        """out ← out + Σ_k (1{k = outcome} − P(k)) ∇f_k / T."""
        for k in range(len(prediction)):
            slope = (int(k == outcome) - prediction[k]) * self.coldness
            self.backpropagate(weights, k, x, slope, out)


class EpsilonGreedy(Preferences):
    """argmax_k f_k(s), with ties shared; or, with probability `epsilon`, any k that may start.

    `function`, `weights` and `initiation` are those of `Softmax`.
    """

    @checked
    def __init__(
        self, function: Function, weights: Any, epsilon: Fraction, initiation: Initiation | None = None
    ) -> None:
        super().__init__(function, weights, initiation)
        self.epsilon = epsilon

    def predict(self, weights: Floats, owner: int, x: AugmentedState, out: Floats) -> None:
        """out ← P(· | s)."""
        best = self.preferences(weights, owner, x, out)
        allowed = 0
        ties = 0
        for k in range(len(out)):
            allowed += out[k] > -math.inf
            ties += out[k] == best
        explore = self.epsilon / max(allowed, 1)
        exploit = (1 - self.epsilon) / max(ties, 1)
        for k in range(len(out)):
            by_chance = explore if out[k] > -math.inf else 0.0
            by_choice = exploit if out[k] == best else 0.0
            out[k] = by_chance + by_choice

    def score(
        self, weights: Floats, owner: int, x: AugmentedState, prediction: Floats, outcome: int, out: Floats
    ) -> None:
        """0: away from ties, the probabilities do not change with the weights."""


class Sigmoid(OnFunction, Termination):
    """β(s) = 1 / (1 + exp(−f(s))): a termination.

    - `function`: f, a `Table`, a `Linear` function or a `Network`.
    - `weights`: a block of the function's weights for each option, such as [option, state] for a table.
    """

    @checked
    def __init__(self, function: Function, weights: Any) -> None:
        self.use(function, weights, outputs=1)
        super().__init__(weights)

    def stop_probability(self, weights: Floats, option: int, x: AugmentedState) -> float:
        """β(s) of the option whose block is `weights`."""
        return sigmoid(self.output(weights, 0, x))

    def score(
        self, weights: Floats, owner: int, x: AugmentedState, prediction: Floats, outcome: int, out: Floats
    ) -> None:
        """out ← out + (1{stop} − β) ∇f (LS Eq. 22)."""
        self.backpropagate(weights, 0, x, outcome - prediction[1], out)


class Gaussian(OnFunction, Normal):
    """a_k ~ N(f_k(s), noise_k²): continuous actions.

    - `function`: f, a `Table`, a `Linear` function or a `Network`.
    - `weights`: a block [row, coordinate, weight] for each option.
    - `noise`: the standard deviation of each coordinate of the action.
    """

    @checked
    def __init__(self, function: Function, weights: Any, noise: Any) -> None:
        super().__init__(weights, noise)
        self.use(function, weights, outputs=len(self.noise))

    def predict(self, weights: Floats, owner: int, x: AugmentedState, out: Floats) -> None:
        """out ← the mean f(s)."""
        for k in range(len(out)):
            out[k] = self.output(weights, k, x)

    def score(
        self, weights: Floats, owner: int, x: AugmentedState, prediction: Floats, outcome: Floats, out: Floats
    ) -> None:
        """out ← out + Σ_k (a_k − f_k) ∇f_k / noise_k²."""
        for k in range(len(prediction)):
            self.backpropagate(weights, k, x, self.mean_score(prediction, outcome, k), out)
