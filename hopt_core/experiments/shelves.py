"""Gathering an experiment's runs into a result, and keeping them in a folder."""

import json
import math
import threading
from pathlib import Path
from typing import Any

import numpy as np

from hopt_core.experiments.archives import as_text, read_arrays, write_arrays
from hopt_core.experiments.experiment import Experiment, Rows
from hopt_core.experiments.recipes import decode, encode
from hopt_core.experiments.results import Result, versions
from hopt_core.experiments.summaries import settings_of
from hopt_core.experiments.task_states import TaskState
from hopt_core.foundation.fingerprints import SOURCE, fingerprint
from hopt_core.foundation.memory import require_memory


def numbers_needed(experiment: Experiment, runs: int) -> float:
    """The size of the result, in 8-byte numbers. Under a budget of steps, with episodes as long as can be."""
    numbers = 0.0
    for row in experiment.layout().values():
        numbers += math.prod(row.shape) * np.dtype(row.dtype).itemsize / 8
    if experiment.steps:
        fewest_episodes = experiment.steps // experiment.task.horizon
        numbers += 2 * fewest_episodes  # their steps and returns
    return runs * numbers


class Shelf:
    """Gathers one experiment's runs, from any thread, and keeps a file for each if there is a folder."""

    def __init__(self, experiment: Experiment, runs: int, folder: Path | None) -> None:
        self.experiment = experiment
        self.runs = runs
        self.missing = set(range(runs))
        self.layout = experiment.layout()
        self.arrays: dict[str, Any] = {}
        self.longest: dict[str, int] = {}  # so far, of each kind of row whose length differs between runs
        for name, row in self.layout.items():
            self.arrays[name] = np.zeros((runs, *row.shape), row.dtype)
            if row.padding is not None:
                self.longest[name] = row.shape[0]
        self.final_tasks: dict[int, TaskState] = {}  # for tasks that may change
        self.lock = threading.Lock()
        self.folder = None
        if folder is not None:
            self.folder = folder.expanduser() / _key(experiment)
            self.folder.mkdir(parents=True, exist_ok=True)  # a bad folder fails before the work
            self._take_kept_runs(self.folder)
        self.reused = runs - len(self.missing)

    def add(self, run: int, rows: Rows) -> None:
        """Take in a run that has just finished."""
        final_task = rows.pop("final_task", None)
        if self.folder:
            arrays = dict(rows)
            arrays["final_task"] = as_text(encode(final_task and final_task.as_plain_data(), arrays))
            write_arrays(self.folder / f"{run}.npz", arrays)
        self._take(run, rows, final_task)

    def result(self) -> Result:
        """All the runs, once none is missing."""
        arrays = dict(self.arrays)
        for name, length in self.longest.items():
            arrays[name] = arrays[name][:, :length]
        if (arrays["stopped_at"] >= 0).any():  # what was never played must not pass for 0 steps
            arrays["steps"] = np.where(arrays["steps"] > 0, arrays["steps"], np.nan)
        settings = settings_of(self.experiment, self.runs)
        return Result(self.experiment, settings, versions(), **arrays, final_tasks=self.final_tasks)

    def _take_kept_runs(self, folder: Path) -> None:
        """A run whose file is damaged or incomplete is simply made again."""
        for run in range(self.runs):
            try:
                arrays = read_arrays(folder / f"{run}.npz")
                rows = {name: arrays[name] for name in self.layout}
                kept = decode(json.loads(arrays["final_task"].tobytes()), arrays)
            except (FileNotFoundError, KeyError, ValueError):
                continue
            if self._is_whole(rows):
                self._take(run, rows, kept and TaskState(*kept))

    def _is_whole(self, rows: Rows) -> bool:
        if rows["steps"].shape != rows["returns"].shape:
            return False
        return all(row.fits(rows[name]) for name, row in self.layout.items())

    def _take(self, run: int, rows: Rows, final_task: TaskState | None) -> None:
        with self.lock:
            if final_task:
                self.final_tasks[run] = final_task
            for name, values in rows.items():
                if name in self.longest:
                    self._make_room(name, len(values))
                    self.arrays[name][run, : len(values)] = values
                else:
                    self.arrays[name][run] = values
            self.missing.remove(run)

    def _make_room(self, name: str, length: int) -> None:
        """Widen an array for a longer row than it holds, and by a little more so that this is rare."""
        self.longest[name] = max(self.longest[name], length)
        width = self.arrays[name].shape[1]
        if length <= width:
            return
        more = length + length // 8 - width
        held = sum(array.nbytes for array in self.arrays.values()) / 8
        require_memory(f"{self.runs:,} runs with {length:,} entries in `{name}`", held + self.runs * more)
        padding: Any = self.layout[name].padding
        self.arrays[name] = np.pad(self.arrays[name], [(0, 0), (0, more)], constant_values=padding)


def _key(experiment: Experiment) -> str:
    """The name of an experiment's folder: a hash of all that its runs depend on."""
    try:
        return fingerprint((experiment, SOURCE, versions()))[:32]
    except ValueError as error:
        raise ValueError(f"folder: a kept run could not be told from another's, since {error}") from None
