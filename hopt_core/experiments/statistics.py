"""Means with 95% bootstrap intervals over whole runs, and when runs converge."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from hopt_core.foundation.records import Floats

RESAMPLES = 2000


class Estimate(NamedTuple):
    """A mean and its 95% interval. One run gives no interval: the ends are then NaN."""

    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".1f"
        interval = "" if np.isnan(self.low) else f" [{self.low:{spec}}, {self.high:{spec}}]"
        return f"{self.mean:{spec}}{interval}".replace("-", "−")

    def below(self, level: float) -> bool | None:
        """Whether the mean is below `level`, or None if the interval does not settle it."""
        return True if self.high < level else False if self.low >= level else None

    def above(self, level: float) -> bool | None:
        """Whether the mean is above `level`, or None if the interval does not settle it."""
        return True if self.low > level else False if self.high <= level else None


def band(curves: npt.ArrayLike) -> tuple[Floats, Floats, Floats]:
    """The mean of [run, point] over runs, and the ends of its percentile bootstrap interval at each point."""
    curves = np.asarray(curves, dtype=float)
    return curves.mean(axis=0), *np.quantile(_resampled_means(curves, 0), [0.025, 0.975], axis=0)


def estimate(values: npt.ArrayLike) -> Estimate:
    """The mean of one number for each run."""
    return Estimate(*(float(end[0]) for end in band(np.reshape(values, (-1, 1)))))


def difference(first: npt.ArrayLike, second: npt.ArrayLike) -> Estimate:
    """mean(first) − mean(second), with the two sets of runs resampled independently."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    low, high = np.quantile(_resampled_means(a, 0) - _resampled_means(b, 1), [0.025, 0.975])
    return Estimate(float(a.mean() - b.mean()), float(low), float(high))


def _resampled_means(values: Floats, seed: int) -> Floats:
    """A resample's mean is a weighted mean, so one matrix product makes them all and no run is copied."""
    runs, rng = len(values), np.random.default_rng(seed)
    if runs == 1:
        return np.full(values.shape, np.nan)
    shares = (rng.multinomial(runs, np.full(runs, 1 / runs), RESAMPLES // 20) / runs for _ in range(20))
    return np.concatenate([share @ values for share in shares])


def first_converged(curves: npt.ArrayLike, level: float) -> Floats:
    """For each run, the first point at or above `level`; infinity if there is none."""
    good = np.asarray(curves) >= level
    return np.where(good.any(axis=1), good.argmax(axis=1), np.inf)


def stays_converged(curves: npt.ArrayLike, level: float) -> Floats:
    """For each run, the first point from which it never falls below `level` again; infinity if there is none."""
    return first_converged(np.minimum.accumulate(np.asarray(curves)[:, ::-1], axis=1)[:, ::-1], level)
