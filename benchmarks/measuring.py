"""Clocks and inputs that the benchmarks share."""

import subprocess
import sys
import time

import numpy as np

from hopt_core import GridWorld, train


def seconds(work, repeats=3):
    """The median wall time of `work()`."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def rates(*works, repeats=5):
    """Each work's median steps per CPU second. They take turns, so a busy spell slows all alike.

    A work returns the steps that it took. A first round, which waits for the compiler, is left out.
    """
    found = np.zeros((repeats + 1, len(works)))
    for row in found:
        for k, work in enumerate(works):
            began = time.process_time()
            row[k] = np.sum(work()) / (time.process_time() - began)
    return np.median(found[1:], axis=0)


def training(task, learner, episodes, runs=1, **settings):
    """The work of training on one thread."""
    return lambda: train(task, learner, episodes, runs, workers=1, **settings).steps


def fresh_process(code):
    """The wall time of a new interpreter that runs `code`, and its peak memory in GB."""
    peak = "\nprint(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
    began = time.perf_counter()
    output = subprocess.run([sys.executable, "-c", code + peak], check=True, capture_output=True).stdout
    return time.perf_counter() - began, int(output.split()[-1]) * 1024 / 1e9


def open_grid(side):
    """side² free cells, with the goal in the middle."""
    cells = np.full((side, side), ".")
    cells[side // 2, side // 2] = "G"
    return GridWorld("\n".join(map("".join, cells)))


def per_second(rate):
    return f"{rate / 1e6:.2f} million steps/s" if rate >= 1e6 else f"{round(rate, -2):,.0f} steps/s"


def versus(work, ours, theirs, least):
    ratio = ours / theirs
    measured = f"{ratio:,.{0 if ratio > 10 else 2}f} times ({per_second(ours)} against {per_second(theirs)})"
    return work, measured, f"≥ {least:.3g}", ratio >= least
