"""Train many runs of one experiment."""

import warnings
from collections.abc import Callable
from typing import Any

from hopt_core.experiments.plans import NEEDS_AN_END, Steps, plan
from hopt_core.experiments.results import Result
from hopt_core.experiments.scheduler import Workers, carry_out
from hopt_core.experiments.stretches import Stretch
from hopt_core.foundation.checks import CALLER, Count, Index, Runs, Seed, checked
from hopt_core.learners.learner import Learner


@checked
def train(
    task: Any,
    learner: Learner,
    episodes: Count | None = None,
    runs: Runs = 1,
    seed: Seed = 0,
    *,
    steps: Steps | None = None,
    evaluation_episodes: Index = 0,
    evaluate_every: Steps | None = None,
    record_parameters: bool = False,
    start_from: Any = None,
    callback: Callable[[Stretch], Any] | None = None,
    workers: Workers | None = None,
    progress: bool | None = None,
    compiled: bool = True,
) -> Result:
    """Train `runs` independent agents of a learner on a task, a Gymnasium environment, or a function that makes one.

    Run k depends on the settings, the seed and k, and on nothing else. Its budget is either `episodes` or
    `steps`, which end mid-episode.

    With `evaluation_episodes`, so many fresh episodes measure the expected return, before learning and then
    after every `evaluate_every` of the budget's unit: by default each episode, or a hundredth of the steps.
    With `record_parameters`, the result keeps the paths of the policy's parameters.

    `start_from` is an earlier `Result`, whose policies and critics the runs take up, a list of one policy for
    each run, or an array [run, parameter].

    `callback` is given a `Stretch` after each fiftieth of each run's budget, with its figures and the present policy.
    If it returns True, that run ends there.

    `workers` is the number of threads for a compiled task, by default all cores. `progress` turns the bar on or
    off. With `compiled=False` the learner too runs in the interpreter, for a debugger.
    """
    experiment = plan(
        task,
        learner,
        episodes,
        runs,
        seed,
        steps=steps,
        start_from=start_from,
        evaluation_episodes=evaluation_episodes,
        evaluate_every=evaluate_every,
        record_parameters=record_parameters,
        compiled=compiled,
    )
    (shelf,) = carry_out([experiment], runs, workers=workers, progress=progress, callback=callback)
    result = shelf.result()
    for note in cautions(result):
        warnings.warn(note, RuntimeWarning, stacklevel=CALLER)
    return result


def cautions(result: Result) -> list[str]:
    """What went wrong in training that is no error."""
    notes = [result.divergence_note()] if result.diverged else []
    assert result.terminal_episodes is not None
    all_were_cut = result.whole_episodes.any() and not result.terminal_episodes.any()
    if result.experiment.task.discount == 1 and all_were_cut:
        notes.append(f"every episode was cut at the horizon. {NEEDS_AN_END}")
    return notes
