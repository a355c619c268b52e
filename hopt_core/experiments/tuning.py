"""Give every method the same search for its settings, on seeds that no notebook reports."""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError
from scipy.special import expit, logit

from hopt_core.experiments.contenders import CONTENDERS, Contender, Settings
from hopt_core.experiments.training import train
from hopt_core.foundation.checks import Count, checked
from hopt_core.foundation.files import replacing
from hopt_core.foundation.records import Floats
from hopt_core.foundation.wording import unknown
from hopt_core.learners.learner import Learner
from hopt_core.policies.pendulum import STARTS, pendulum_options
from hopt_core.tasks.grid import FourRooms
from hopt_core.tasks.pendulum import Pendulum

PACKAGED = Path(__file__).with_name("tuned.json")
ROUND, RUNS, FINAL_RUNS = 16, 6, 40  # candidates in a round; runs for each candidate, and for each finalist
SPREADS = 0.8, 0.3  # the standard deviation of a setting's logarithm, in the first round and the last
FIRST_SEED = 1000
FRACTIONS = {"critic_step", "shared_step", "shrinkage", "trace_decay", "advantage_decay", "memory"}

Cost = Callable[[Settings, int, int], float]  # of settings, over so many runs, with a seed


class Finding(BaseModel):
    """One method's entry in a tuned file. The last seed is that of the finalists' `costs`."""

    settings: Settings
    costs: dict[str, float]
    budget: dict[str, int]
    seeds: list[int]


@checked
def tune(out: Path, methods: list[str], candidates: Count = 112) -> None:
    """Search the methods' settings, by default all, and put them in `out` beside any others that it holds."""
    from tqdm.auto import tqdm

    contenders = {name: _contender(name) for name in methods or CONTENDERS}
    findings = _read(out) if out.exists() else {}
    for name, contender in tqdm(contenders.items(), unit="method", leave=False, disable=None):
        with replacing(out) as file:  # opened first, so that a bad path fails before the work
            findings[name] = search(_cost(contender), contender.guess, contender.reference, candidates)
            text = json.dumps({method: found.model_dump() for method, found in findings.items()}, indent=1)
            file.write(f"{text}\n".encode())


@checked
def tuned(name: str, file: Path | None = None, start: Any = None) -> Learner:
    """A method with the settings that `hopt tune` wrote to `file`, by default those that come with the package.

    For the pendulum's three options, `start` is as in `pendulum_options`.
    """
    contender, findings = _contender(name), _read(file or PACKAGED)
    if name not in findings:
        raise ValueError(f"{file} has no settings for {name}; `hopt tune {name} --out {file}` adds them")
    learner = contender.learner.replace(**findings[name].settings)
    if start is None:
        return learner
    if learner.policy is None or learner.policy.options == 1:
        raise ValueError(f"start={start!r} is for the pendulum's three options, which {name} does not use")
    return learner.replace(policy=learner.policy.replace(parameters=pendulum_options(start).parameters))


def search(cost: Cost, guess: dict[str, float], reference: Settings | None, candidates: int) -> Finding:
    """An evolution strategy: draw a round of candidates about a centre, and move it to the best quarter's mean.

    Settings vary by factors (fractions, in their odds) and have no bounds, so none has a narrower range than
    another. A round's candidates share a seed. The last centre then meets the guess and the reference afresh.
    """
    rng, fractions = np.random.default_rng(FIRST_SEED), np.isin(list(guess), list(FRACTIONS))

    def settings(point: Floats) -> Settings:
        values = np.where(fractions, expit(point), np.exp(point))
        return {name: float(f"{value:.3g}") for name, value in zip(guess, values)}

    sizes = [min(ROUND, candidates - drawn) for drawn in range(0, candidates, ROUND)]
    seeds = list(range(FIRST_SEED, FIRST_SEED + len(sizes) + 1))
    centre = np.array([logit(value) if name in FRACTIONS else np.log(value) for name, value in guess.items()])
    for size, seed, spread in zip(sizes, seeds, np.geomspace(*SPREADS, len(sizes))):
        points = rng.normal(centre, spread, (size, len(centre)))
        order = np.argsort([cost(settings(point), RUNS, seed) for point in points])
        centre = points[order[: max(size // 4, 1)]].mean(axis=0)
    finalists = {"search": settings(centre), "guess": guess} | ({"reference": reference} if reference else {})
    costs = {name: round(cost(finalist, FINAL_RUNS, seeds[-1]), 3) for name, finalist in finalists.items()}
    budget = {"candidates": candidates, "runs": RUNS, "final_runs": FINAL_RUNS}
    best = min(costs, key=costs.__getitem__)
    return Finding(settings=finalists[best], costs=costs, budget=budget, seeds=seeds)


def _cost(contender: Contender) -> Cost:
    """Regret, up to a constant: the mean steps per episode, or minus the pendulum's mean expected return."""

    def cost(settings: Settings, runs: int, seed: int) -> float:
        learner = contender.learner.replace(**settings)
        with warnings.catch_warnings():  # a run that diverges counts as having learned nothing
            warnings.filterwarnings("ignore", ".* runs diverged")
            if learner.policy is None:
                return float(train(FourRooms(), learner, 2000, runs, seed, progress=False).steps.mean())
            starts = np.resize(list(STARTS.values()), (runs, 8)) if learner.policy.options > 1 else None
            result = train(
                Pendulum(), learner, 150, runs, seed,
                evaluation_episodes=1, evaluate_every=5, start_from=starts, progress=False,
            )  # fmt: skip
        return -float(np.mean(result.expected_return))  # type: ignore[arg-type]

    return cost


def _contender(name: str) -> Contender:
    if name not in CONTENDERS:
        raise ValueError(unknown("method", name, CONTENDERS))
    return CONTENDERS[name]


def _read(file: Path) -> dict[str, Finding]:
    try:
        return TypeAdapter(dict[str, Finding]).validate_json(file.read_bytes())
    except ValidationError as error:
        raise ValueError(f"{file} was not written by `hopt tune`: {error.errors()[0]['msg']}") from None
