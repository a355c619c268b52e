"""Small formulas for compiled loops. None of them allocates."""

import math

import numpy as np

from hopt_core.foundation.hints import reorderable
from hopt_core.foundation.records import Floats


def sigmoid(z: float) -> float:
    """1 / (1 + e^−z), without overflow."""
    return 0.0 if z < -700 else 1 / (1 + math.exp(-z))


def normal_cdf(z: float) -> float:
    """Φ(z)."""
    return 0.5 * math.erfc(-z * math.sqrt(0.5))


def normal_pdf(z: float) -> float:
    """Φ′(z)."""
    return math.exp(-0.5 * z * z) * (1 / math.sqrt(2 * math.pi))


def draw(probabilities: Floats, rng: np.random.Generator) -> int:
    """An index k with probability `probabilities[k]`; rounding never picks an impossible one."""
    left = rng.random()
    for k in range(len(probabilities)):
        left -= probabilities[k]
        if left < 0:
            return k
    last = len(probabilities) - 1
    while last and not probabilities[last] > 0:
        last -= 1
    return last


@reorderable
def dot(a: Floats, b: Floats) -> float:
    """aᵀb."""
    total = 0.0
    for k in range(len(b)):
        total += a[k] * b[k]
    return total


def add_scaled(target: Floats, amount: float, source: Floats) -> None:
    """target ← target + amount · source."""
    for k in range(len(source)):
        target[k] += amount * source[k]


def scale(target: Floats, factor: float) -> None:
    """target ← factor · target."""
    for k in range(len(target)):
        target[k] *= factor


def clear(target: Floats) -> None:
    """target ← 0."""
    for k in range(len(target)):
        target[k] = 0.0


def within(values: Floats, limit: float) -> bool:
    """Whether every |value| ≤ limit; NaN is not."""
    outside = 0
    for k in range(len(values)):
        outside += not abs(values[k]) <= limit
    return outside == 0


def solve_damped(matrix: Floats, damping: float, vector: Floats, work: Floats, out: Floats) -> None:
    """out ← (matrix + damping · I)⁻¹ vector, by Gaussian elimination in `work`, of shape [n, n + 1].

    numba's own `linalg.solve` takes seconds to compile and raises on the NaN of a diverging run.
    """
    n = len(vector)
    for row in range(n):
        for column in range(n):
            work[row, column] = matrix[row, column]
        work[row, row] += damping
        work[row, n] = vector[row]
    for k in range(n):
        pivot = k
        for row in range(k + 1, n):
            if abs(work[row, k]) > abs(work[pivot, k]):
                pivot = row
        for column in range(k, n + 1):
            work[k, column], work[pivot, column] = work[pivot, column], work[k, column]
        for row in range(k + 1, n):
            add_scaled(work[row, k + 1 : n + 1], -work[row, k] / work[k, k], work[k, k + 1 : n + 1])
    for k in range(n - 1, -1, -1):
        out[k] = (work[k, n] - dot(work[k, k + 1 : n], out[k + 1 : n])) / work[k, k]
