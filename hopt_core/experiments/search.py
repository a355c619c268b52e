"""One learner's search: rounds of candidates from Optuna's TPE sampler, then a final on fresh seeds."""

import html
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hopt_core.experiments.ranges import Domain
from hopt_core.experiments.statistics import Estimate, estimate
from hopt_core.foundation.records import Floats
from hopt_core.learners.learner import Learner

ROUND = 4  # candidates that run at once. It is fixed, so that the search is the same on any number of cores
FINALISTS = 4  # at most; one for every ten candidates
FINAL_SEEDS = 4
FIRST_SEED = 10**18  # far from any seed that a person would choose for `train`

Settings = dict[str, Any]
Scores = Callable[[list[Learner], list[int]], list[Floats]]  # each learner's, over the runs of all the seeds


class Candidate(NamedTuple):
    """Settings that were tried, and their mean score on the candidates' seed."""

    settings: Settings
    score: float


@dataclass(frozen=True, repr=False)
class Tuning:
    """What a search found."""

    learner: Learner  # the one that was given, with the best settings
    settings: Settings  # empty if no candidate beat the learner as it was given
    score: Estimate  # in the final; higher is better
    untuned: Estimate | None  # of the learner as it was given, in the final
    ranges: dict[str, Domain]  # what was searched
    candidates: list[Candidate]  # in the order tried
    seeds: list[int]  # the candidates', and then the final's

    @property
    def at_edge(self) -> dict[str, str]:
        """{setting: "low" or "high"}, for each best value in the outer tenth of its range."""
        edges = {name: self.ranges[name].edge(value) for name, value in self.settings.items()}
        return {name: edge for name, edge in edges.items() if edge}

    @property
    def notes(self) -> list[str]:
        """A sentence for each setting in `at_edge`."""
        return [
            f"{name}={self.settings[name]:g} lies at the {edge} edge of its range, {self.ranges[name]}"
            for name, edge in self.at_edge.items()
        ]

    def columns(self) -> dict[str, list[Any]]:
        """A table with a row for each candidate, as `pandas.DataFrame` takes it."""
        table = {name: [candidate.settings[name] for candidate in self.candidates] for name in self.ranges}
        return table | {"score": [candidate.score for candidate in self.candidates]}

    def __repr__(self) -> str:
        heading = f"{type(self.learner).__name__}, best of {len(self.candidates)} candidates"
        chosen = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        scores = f"Score: {self.score:.4g}"
        if self.untuned is not None:
            scores += f"; untuned: {self.untuned:.4g}"
        notes = [f"Note: {note}" for note in self.notes]
        return "\n".join([f"{heading}: {chosen or 'as it was given'}", scores, *notes])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def search(
    learner: Learner, ranges: dict[str, Domain], scores: Scores, candidates: int, seed: int, untuned: bool
) -> Tuning:
    """Candidates share one seed, so that they differ by their settings more than by luck.

    The best of them may still owe its place to that seed, so the best few meet again on others.
    """
    first = FIRST_SEED + seed * (1 + FINAL_SEEDS)
    final_seeds = [first + 1 + k for k in range(FINAL_SEEDS)]
    tried = _explore(learner, ranges, scores, candidates, first)
    finalists = _best(tried, _finalists(candidates))
    if untuned:
        finalists.append({})
    final = scores([learner.replace(**settings) for settings in finalists], final_seeds)
    means = [each.mean() for each in final]
    winner = -1 if untuned and means[-1] == max(means) else int(np.argmax(means))  # a tie beats nothing
    return Tuning(
        learner=learner.replace(**finalists[winner]),
        settings=finalists[winner],
        score=_estimate(final[winner]),
        untuned=_estimate(final[-1]) if untuned else None,
        ranges=ranges,
        candidates=tried,
        seeds=[first, *final_seeds],
    )


def experiments_needed(candidates: int, untuned: bool) -> int:
    """How many a search makes: one for each candidate, and one for each finalist on each seed."""
    finalists = _finalists(candidates) + int(untuned)
    return candidates + FINAL_SEEDS * finalists


def _explore(
    learner: Learner, ranges: dict[str, Domain], scores: Scores, candidates: int, seed: int
) -> list[Candidate]:
    tried: list[Candidate] = []
    with _quiet_optuna() as optuna:
        study = optuna.create_study(direction="maximize", sampler=_sampler(optuna, seed))
        while len(tried) < candidates:
            trials = [study.ask() for _ in range(min(ROUND, candidates - len(tried)))]
            drawn = [_proposed(trial, ranges) for trial in trials]
            found = scores([learner.replace(**settings) for settings in drawn], [seed])
            for trial, settings, score in zip(trials, drawn, found):
                tried.append(Candidate(settings, float(score.mean())))
                study.tell(trial, tried[-1].score)
    return tried


def _sampler(optuna: Any, seed: int) -> Any:
    """Optuna 4 warns that two of these settings are experimental."""
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        return optuna.samplers.TPESampler(
            n_startup_trials=3 * ROUND,
            multivariate=True,
            constant_liar=True,  # the candidates of a round keep apart
            seed=int(np.random.SeedSequence(seed).generate_state(1)[0]),
        )


def _proposed(trial: Any, ranges: dict[str, Domain]) -> Settings:
    return {name: each.suggest(trial, name) for name, each in ranges.items()}


def _finalists(candidates: int) -> int:
    return min(math.ceil(candidates / 10), FINALISTS)


def _best(tried: list[Candidate], count: int) -> list[Settings]:
    """Among choices, the same settings may have been drawn twice."""
    best: list[Settings] = []
    for settings, _ in sorted(tried, key=lambda candidate: -candidate.score):
        if len(best) < count and settings not in best:
            best.append(settings)
    return best


def _estimate(scores: Floats) -> Estimate:
    """A user's measure may be infinite, and then there is no interval."""
    if np.isfinite(scores).all():
        return estimate(scores)
    return Estimate(float(scores.mean()), math.nan, math.nan)


@contextmanager
def _quiet_optuna() -> Iterator[Any]:
    try:
        import optuna
    except ImportError:
        raise ValueError("tuning needs Optuna, which is hopt's extra `tune`: pip install optuna") from None
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(verbosity)
