"""Translate between the elements of Gymnasium's spaces and our states and actions."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from hopt_core.foundation.records import Floats

MOST_ELEMENTS = 10**6  # of a product of spaces that is taken as finite


class Numbered:
    """One of `count` integers. The environment counts from the space's `start`, and we from 0."""

    low = ()
    high = ()

    def __init__(self, space: Any) -> None:
        self.count = int(space.n)
        self.start = int(space.start)

    def element(self, number: int) -> Any:
        return int(number) + self.start

    def point(self, element: Any) -> int:
        number = int(element) - self.start
        if not 0 <= number < self.count:
            raise ValueError(
                f"the observation {element} is outside range({self.start}, {self.start + self.count})"
            )
        return number


class NumberedProduct(Numbered):
    """An element of a product of finite spaces, numbered in C order: the last factor changes fastest."""

    def __init__(self, space: Any, factors: list[range]) -> None:
        self.space = space
        self.factors = factors
        self.count = math.prod(map(len, factors))

    def element(self, number: int) -> Any:
        digits = np.unravel_index(number, [len(factor) for factor in self.factors])
        return _assemble(self.space, (factor[digit] for factor, digit in zip(self.factors, digits)))

    def point(self, element: Any) -> int:
        number = 0
        for axis, (factor, value) in enumerate(
            zip(self.factors, _integers(self.space, element), strict=True)
        ):
            if value not in factor:
                raise ValueError(
                    f"coordinate {axis} of the observation is {value}, which is outside {factor}"
                )
            number = number * len(factor) + value - factor.start
        return number


class Flattened:
    """An array of any shape and number type, which we see as a flat vector of floats."""

    count = 0

    def __init__(self, space: Any) -> None:
        self.low = space.low.astype(float).ravel()
        self.high = space.high.astype(float).ravel()
        self.shape = space.shape
        self.dtype = space.dtype

    def element(self, values: Floats) -> np.ndarray:
        """A new array. Even a run that is diverging must give numbers."""
        if not math.isfinite(sum(values.tolist())):
            values = np.where(np.isfinite(values), values, 0.0).clip(self.low, self.high)
        if self.dtype.kind != "f":
            values = np.rint(values)
        return values.astype(self.dtype).reshape(self.shape)

    def point(self, element: Any) -> Floats:
        values = np.array(element, float).ravel()
        if len(values) != len(self.low):
            raise ValueError(f"the observation has shape {np.shape(element)}, but its space has {self.shape}")
        if math.isnan(values.dot(values)):
            raise ValueError(f"coordinate {np.isnan(values).argmax()} of the observation is NaN")
        return values


def translator(env: Any, role: str) -> Numbered | Flattened:
    """The translator for the environment's "observation" or "action" space."""
    from gymnasium import spaces

    name = f"{role}_space"
    space = env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None
    if isinstance(space, spaces.Discrete):
        return Numbered(space)
    if isinstance(space, spaces.Box):
        return Flattened(space)
    factors = _factors(space)
    if factors and math.prod(map(len, factors)) <= MOST_ELEMENTS:
        return NumberedProduct(space, factors)
    raise ValueError(
        f"the {role} space is {type(space).__name__}, but it must be a Box, Discrete, or a product of Discrete "
        f"with at most {MOST_ELEMENTS:,} elements. {_advice(space, role)}"
    )


def _advice(space: Any, role: str) -> str:
    from gymnasium import spaces

    if role == "action":
        return "Write a gymnasium.ActionWrapper that has such a space, and turns its actions into yours"
    if _flattens(space):
        return "Use gymnasium.wrappers.FlattenObservation(env)"
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        numeric = [key for key, part in parts if _flattens(part)]
        if numeric:
            return f"Use gymnasium.wrappers.FlattenObservation(gymnasium.wrappers.FilterObservation(env, {numeric}))"
    return "Write a gymnasium.ObservationWrapper that has such a space, and turns your observations into it"


def _flattens(space: Any) -> bool:
    """Text flattens too, but to numbers that mean nothing."""
    from gymnasium import spaces

    if isinstance(space, spaces.Dict | spaces.Tuple):
        return all(map(_flattens, _parts(space, space)))
    return isinstance(space, spaces.Box) or bool(_factors(space))


def _parts(space: Any, whole: Any) -> list[Any]:
    """The members of a Tuple or a Dict, or of one of its elements, in the order of the space."""
    return [whole[key] for key in space.spaces] if isinstance(space.spaces, dict) else list(whole)


def _factors(space: Any) -> list[range]:
    """The range of each integer in an element, or none if the space is not such a product."""
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        return [range(space.start, space.start + space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return [range(int(start), int(start) + int(n)) for start, n in zip(space.start.flat, space.nvec.flat)]
    if isinstance(space, spaces.MultiBinary):
        return [range(2)] * math.prod(space.shape)
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = [_factors(part) for part in _parts(space, space)]
        if all(parts):
            return [factor for part in parts for factor in part]
    return []


def _integers(space: Any, element: Any) -> Iterator[int]:
    if space.shape is None:  # a Tuple or a Dict
        for part, member in zip(_parts(space, space), _parts(space, element), strict=True):
            yield from _integers(part, member)
    elif space.shape:
        yield from map(int, np.ravel(element))
    else:
        yield int(element)


def _assemble(space: Any, integers: Iterator[int]) -> Any:
    """The inverse of `_integers`."""
    if space.shape is None:
        members = [_assemble(part, integers) for part in _parts(space, space)]
        return dict(zip(space.spaces, members)) if isinstance(space.spaces, dict) else tuple(members)
    if space.shape:
        return np.fromiter(integers, space.dtype, math.prod(space.shape)).reshape(space.shape)
    return next(integers)
