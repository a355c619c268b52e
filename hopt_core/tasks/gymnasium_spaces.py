"""Gymnasium's spaces as buffers, which compiled code (`get`, `put`) and Python (`give`, `take`) share."""

import math
from typing import Any

import numpy as np

from hopt_core.foundation.records import Floats, Record


class DiscreteBuffer(Record):
    """One of `count` integers. The environment counts from `start`, and we from 0."""

    low, high = (), ()

    def __init__(self, space: Any) -> None:
        self.count, self.start, self.value = int(space.n), int(space.start), np.zeros(1, np.int64)

    def get(self) -> int:
        return self.value[0]

    def put(self, value: int) -> None:
        self.value[0] = value

    def give(self) -> int:
        return self.value.item() + self.start

    def take(self, value: Any) -> None:
        self.value[0] = int(value) - self.start


class BoxBuffer(Record):
    """An array of any shape and number type, which we see as a flat vector of floats."""

    count = 0

    def __init__(self, space: Any) -> None:
        self.low, self.high = space.low.astype(float).ravel(), space.high.astype(float).ravel()
        self.values, self.whole = np.zeros(self.low.size), space.dtype.kind != "f"
        self._shape, self._dtype = space.shape, space.dtype

    def get(self) -> Floats:
        """A copy, since learners keep a state while they step to the next."""
        values = np.empty(len(self.values))
        for k in range(len(values)):
            values[k] = self.values[k]
            if math.isnan(values[k]):
                raise ValueError("the environment returned an observation that contains NaN")
        return values

    def put(self, values: Floats) -> None:
        """Clip to the bounds. Even a run that is diverging must not leave the space."""
        for k in range(len(self.values)):
            value = values[k] if math.isfinite(values[k]) else 0.0
            self.values[k] = min(max(np.rint(value) if self.whole else value, self.low[k]), self.high[k])

    def give(self) -> np.ndarray:
        return self.values.reshape(self._shape).astype(self._dtype)  # a new array, which a wrapper may keep

    def take(self, values: Any) -> None:
        self.values[:] = np.asarray(values).reshape(len(self.values))


def buffer_for(env: Any, role: str) -> DiscreteBuffer | BoxBuffer:
    """The buffer for the environment's "observation" or "action" space."""
    from gymnasium import spaces

    space = getattr(env, f"{role}_space", None)
    if isinstance(space, spaces.Discrete):
        return DiscreteBuffer(space)
    if isinstance(space, spaces.Box):
        return BoxBuffer(space)
    wrapper = "FlattenObservation" if role == "observation" else "TransformAction"
    raise ValueError(
        f"the {role} space is {type(space).__name__}, but only Discrete and Box are supported; "
        f"gymnasium.wrappers.{wrapper} may convert it"
    )
