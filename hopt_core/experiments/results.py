"""What training returns."""

import csv
import html
import io
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from hopt_core.experiments import storage
from hopt_core.experiments.evaluation import Evaluation, evaluate
from hopt_core.experiments.run import Experiment, Run
from hopt_core.experiments.statistics import band, estimate
from hopt_core.foundation.checks import Count, checked
from hopt_core.foundation.files import replacing
from hopt_core.foundation.records import Floats, Integers, Record, arguments
from hopt_core.foundation.wording import unknown
from hopt_core.learners.learner import Learner
from hopt_core.policies.augmented import AugmentedPolicy
from hopt_core.tasks.adapter import as_task
from hopt_core.tasks.gymnasium_task import is_environment
from hopt_core.tasks.task import Task

CURVES = {"returns": "return", "steps": "steps per episode", "expected_return": "expected discounted return"}


@dataclass(repr=False, eq=False)
class Result:
    """The runs of one experiment. The first axis of every array is the run.

    A run that diverges is kept: from that episode on it plays its starting policy, as having learned nothing.
    """

    experiment: Experiment
    settings: dict[str, Any]  # resolved, as plain data
    versions: dict[str, str]
    steps: Integers  # [run, episode]
    returns: Floats  # [run, episode], undiscounted
    final_parameters: Floats
    final_critic: Floats
    option_steps: Integers  # [run, option], over the last tenth of the episodes
    option_starts: Integers
    diverged_at: Integers  # the episode, or −1
    cpu_seconds: Floats
    expected_return: Floats | None = None  # [run, evaluation]; column 0 is before learning
    parameter_paths: Floats | None = None  # [run, episode + 1, parameter]

    def store(self, run: int, rows: Run) -> None:
        for name, row in rows.items():
            if row is not None:
                getattr(self, name)[run] = row

    @property
    def diverged(self) -> dict[int, int]:
        """{run: the episode in which it diverged}."""
        return {int(run): int(self.diverged_at[run]) for run in np.flatnonzero(self.diverged_at >= 0)}

    @property
    def option_share(self) -> Floats:
        """[run, option]: its share of the steps, over the last tenth of the episodes."""
        return self.option_steps / self.option_steps.sum(axis=1, keepdims=True)

    @property
    def option_length(self) -> Floats:
        """[run]: the mean steps that an option runs, over the last tenth of the episodes."""
        return self.option_steps.sum(axis=1) / np.maximum(self.option_starts.sum(axis=1), 1)

    @property
    def task(self) -> Task:
        """The task as it was before training."""
        return self.experiment.task.copy()

    @property
    def learner(self) -> Learner:
        """The learner, with every setting resolved."""
        return self.experiment.learner.replace()

    def policy(self, run: int = 0) -> AugmentedPolicy:
        """The policy that a run ended with."""
        return self.experiment.policy.replace(parameters=self.final_parameters[self._number(run)])

    def final_task(self, run: int = 0) -> Task:
        """The task as a run left it: in the four rooms, with the goal where it had moved to."""
        task = self.experiment.task.for_run(self.experiment.streams(self._number(run))[0])
        task.begin_episode(self.experiment.episodes - 1)
        return task

    def evaluate(self, run: int = 0, episodes: int = 100, seed: int = 0) -> Evaluation:
        """Play a run's final policy on its final task."""
        return evaluate(self.final_task(run), self.policy(run), episodes, seed)

    @checked
    def plot(self, curve: str = "returns", ax: Any = None, window: Count = 1, **style: Any) -> Any:
        """Draw a curve's mean over runs and its 95% band, averaged over stretches of `window` points."""
        from matplotlib import pyplot

        if curve not in CURVES:
            raise ValueError(unknown("curve", curve, CURVES))
        if (values := getattr(self, curve)) is None:
            raise ValueError("there is no expected_return: train with evaluation_episodes")
        starts = np.arange(0, values.shape[1], window)
        lengths = np.diff(starts, append=values.shape[1])
        mean, low, high = band(np.add.reduceat(values, starts, axis=1, dtype=float) / lengths)
        spacing = self.settings["evaluate_every"] if curve == "expected_return" else 1
        episodes, ax = spacing * (starts + (lengths - 1) / 2), ax or pyplot.gca()
        (line,) = ax.plot(episodes, mean, **style)
        ax.fill_between(episodes, low, high, color=line.get_color(), alpha=0.25, linewidth=0)
        ax.set(xlabel="episode", ylabel=CURVES[curve])
        return ax

    def columns(self) -> dict[str, np.ndarray]:
        """A tidy table with a row for each episode of each run, as `pandas.DataFrame` takes it."""
        return self._columns(slice(None))

    def to_csv(self, path: str | Path) -> None:
        """Write `columns()`, a run at a time."""
        with replacing(Path(path).expanduser()) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
            writer = csv.writer(text, lineterminator="\n")
            writer.writerow(self._columns(slice(0, 1)))
            for run in range(len(self.steps)):
                writer.writerows(zip(*(c.tolist() for c in self._columns(slice(run, run + 1)).values())))

    def save(self, path: str | Path) -> None:
        """Write one .npz file, at exactly this path. An older file there stays until the new one is whole."""
        curves = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        notes = {"settings": self.settings, "versions": self.versions}
        storage.save(Path(path).expanduser(), self.experiment, notes, curves)

    @staticmethod
    def load(path: str | Path, task: Any = None, learner: Learner | None = None) -> "Result":
        """Read a saved result. Give `task` or `learner` only if the file cannot rebuild it."""
        given = {"task": None if task is None else as_task(task).copy()}
        experiment, notes, curves = storage.load(Path(path).expanduser(), given)
        if learner is not None:
            experiment = replace(experiment, learner=learner.resolve(experiment.task.copy()))
        try:
            result = Result(experiment, **notes, **curves)
        except TypeError as error:
            raise ValueError(f"{path} is damaged: {error}") from None
        shape = (result.settings["runs"], experiment.episodes)
        if not result.steps.shape == result.returns.shape == shape:
            raise ValueError(f"{path} is damaged: its curves should have shape {shape}")
        if (task is not None or learner is not None) and isinstance(experiment.learner, Learner):
            result.policy().check_fits(experiment.task)
        return result

    def _columns(self, runs: slice) -> dict[str, np.ndarray]:
        run, episode = np.meshgrid(range(len(self.steps))[runs], range(self.steps.shape[1]), indexing="ij")
        since = self.diverged_at[runs, None]
        table = {"run": run, "episode": episode, "steps": self.steps[runs], "return": self.returns[runs]}
        table["diverged"] = (since >= 0) & (since <= episode)
        if self.expected_return is not None:  # as measured after the episode, or NaN if it was not
            every, table["expected_return"] = self.experiment.evaluate_every, np.full(run.shape, np.nan)
            table["expected_return"][:, every - 1 :: every] = self.expected_return[runs, 1:]
        return {name: column.flatten() for name, column in table.items()}

    def _number(self, run: int) -> int:
        if run not in range(-len(self.steps), len(self.steps)):
            raise ValueError(f"run={run!r}, but the runs are numbered 0 to {len(self.steps) - 1}")
        return int(run) % len(self.steps)

    def divergence_note(self) -> str:
        named = [f"run {run} in episode {episode}" for run, episode in self.diverged.items()]
        listed = ", ".join(named[:10]) + (", …" if len(named) > 10 else "")
        return (
            f"{len(named)} of {len(self.steps)} runs diverged, and count as having learned nothing: {listed}"
        )

    def __repr__(self) -> str:
        (runs, episodes), names = (
            self.steps.shape,
            [self.settings[key]["type"] for key in ("learner", "task")],
        )
        note = f"; {self.divergence_note()}" if self.diverged else ""
        return f"Result({' on '.join(names)}, runs={runs}, episodes={episodes}, seed={self.settings['seed']}{note})"

    def _repr_html_(self) -> str:
        last = slice(self.steps.shape[1] * 9 // 10, None)
        rows = {
            "return": f"{estimate(self.returns[:, last].mean(axis=1)):.4g}",
            "steps per episode": f"{estimate(self.steps[:, last].mean(axis=1))}",
            "steps per option": f"{estimate(self.option_length):.2f}",
            "each option's share": ", ".join(f"{share:.0%}" for share in self.option_share.mean(axis=0)),
        }
        body = "".join(f"<tr><th>{name}</th><td>{text}</td></tr>" for name, text in rows.items())
        head = "<tr><th>Last tenth of the episodes</th><th>Mean over runs [95% interval]</th></tr>"
        return f"<p><code>{html.escape(repr(self))}</code></p><table>{head}{body}</table>"


def allocate(experiment: Experiment, runs: int, sample: Run) -> Result:
    """A result with room for `runs` runs shaped like the sample."""
    arrays = {
        name: np.zeros((runs, *row.shape), row.dtype) for name, row in sample.items() if row is not None
    }
    recorded = ("episodes", "seed", "evaluation_episodes", "evaluate_every")
    settings = {"task": _summary(experiment.task), "learner": _summary(experiment.learner), "runs": runs}
    return Result(
        experiment, settings | {name: getattr(experiment, name) for name in recorded}, versions(), **arrays
    )


def versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in ("hopt", "numpy", "scipy", "numba")}


def _summary(value: Any) -> Any:
    """A task's or a learner's settings as plain data. Of a large array, only the shape."""
    if isinstance(value, Record) or hasattr(value, "model_fields_set"):
        named = arguments(value) if isinstance(value, Record) else dict(value)
        return {"type": type(value).__name__} | _summary(named)
    if is_environment(value):
        return {"name": str(value)} | _summary(value.spec.kwargs if value.spec else {})
    if isinstance(value, dict):
        return {str(name): _summary(item) for name, item in value.items()}
    if hasattr(value, "shape"):
        small = np.prod(value.shape) <= 16 and hasattr(value, "tolist")
        return _summary(value.tolist()) if small else f"array {value.shape}"
    if isinstance(value, list | tuple):
        return [_summary(item) for item in value] if len(value) <= 64 else f"{len(value)} items"
    plain = isinstance(value, str | int | None) or (isinstance(value, float) and np.isfinite(value))
    return value if plain else repr(value)  # JSON has no infinity
