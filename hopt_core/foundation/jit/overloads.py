"""Common calls that numba lacks, by its extension API. They draw the same random numbers as numpy's."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, overload_method

# numba's own `rng.integers` needs both bounds and cannot be replaced, so users' code calls ours by another name.
INTEGERS = "hopt_integers"


def _is_absent(argument: Any) -> bool:
    return argument is None or isinstance(argument, types.NoneType | types.Omitted)


@overload(np.clip, strict=False)
def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    if isinstance(a, types.Number):
        return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)
    return None


@overload(float, strict=False)
def _float(x: Any) -> Any:
    """A reward is often written as `float(state == goal)`."""
    return (lambda x: 1.0 if x else 0.0) if isinstance(x, types.Boolean) else None


@overload_method(types.NumPyRandomGeneratorType, INTEGERS, strict=False)
def _integers(rng: Any, low: Any, high: Any = None, size: Any = None, endpoint: Any = False) -> Any:
    if _is_absent(high):
        return lambda rng, low, high=None, size=None, endpoint=False: rng.integers(
            0, low, size, np.int64, endpoint
        )
    return lambda rng, low, high=None, size=None, endpoint=False: rng.integers(
        low, high, size, np.int64, endpoint
    )


@overload_method(types.NumPyRandomGeneratorType, "choice", strict=False, jit_options={"boundscheck": True})
def _choice(rng: Any, a: Any, p: Any = None) -> Any:
    """One value."""
    if not isinstance(a, types.Integer):
        return lambda rng, a, p=None: np.asarray(a)[rng.choice(len(a), p=p)]
    if _is_absent(p):
        return lambda rng, a, p=None: rng.integers(0, a)
    return _weighted_index


def _weighted_index(rng: Any, a: int, p: Any = None) -> int:
    total = 0.0
    for chance in p:
        total += chance if chance >= 0 else np.nan
    if len(p) != a or not abs(total - 1) < 1e-5:
        raise ValueError("rng.choice: p must be a probability for each value, and sum to 1")
    level = rng.random()
    below = 0.0
    for k in range(a - 1):
        below += p[k]
        if level < below / total:
            return k
    return a - 1
