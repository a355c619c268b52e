"""The search, the file that it writes, and the settings that come with the package."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hopt_core import FourRooms, Pendulum, pendulum_options, train, tuned
from hopt_core.experiments import tuning
from hopt_core.experiments.contenders import CONTENDERS
from hopt_core.reporting.command import main

PACKAGED = json.loads(tuning.PACKAGED.read_bytes())


def bowl(values, runs, seed):
    """Least at a step size of 3 and a trace decay of 0.9."""
    odds = values["trace_decay"] / (1 - values["trace_decay"] + 1e-9)
    return np.log(values["step_size"] / 3) ** 2 + np.log(odds / 9) ** 2


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(tuning, "_cost", lambda contender: lambda values, runs, seed: values["step_size"])


def test_the_search_finds_a_minimum_far_from_its_guess():
    found = tuning.search(bowl, {"step_size": 0.1, "trace_decay": 0.3}, None, 112).settings
    assert found == {"step_size": pytest.approx(3, rel=0.3), "trace_decay": pytest.approx(0.9, abs=0.03)}


def test_a_better_reference_or_guess_is_kept():
    best, poor = {"step_size": 3, "trace_decay": 0.9}, {"step_size": 0.001, "trace_decay": 0.1}
    assert tuning.search(bowl, poor, best, 16).settings == best
    assert tuning.search(bowl, best, poor, 16).settings == best


@settings(max_examples=15)
@given(st.integers(1, 70))
def test_the_budget_is_spent_exactly_and_the_final_is_on_a_fresh_seed(candidates):
    calls, guess = [], {"step_size": 1.0, "trace_decay": 0.99}
    found = tuning.search(lambda *call: calls.append(call) or bowl(*call), guess, guess, candidates)
    values, runs, seeds = zip(*calls)
    assert runs == (found.budget["runs"],) * candidates + (found.budget["final_runs"],) * 3
    assert set(seeds[-3:]).isdisjoint(seeds[:-3]) and sorted(set(seeds)) == found.seeds
    assert all(0 < value["trace_decay"] <= 1 for value in values)


def test_the_pendulum_cost_is_over_both_starts(monkeypatch):
    def briefly(task, learner, episodes, *arguments, **options):
        return train(task, learner, 5, *arguments, **options, compiled=False)

    monkeypatch.setattr(tuning, "train", briefly)
    cost = tuning._cost(CONTENDERS["pendulum_natural"])(PACKAGED["pendulum_natural"]["settings"], 2, 7)
    curves = [
        briefly(
            Pendulum(),
            tuned("pendulum_natural", start=start),
            5,
            2,
            7,
            evaluation_episodes=1,
            evaluate_every=5,
        )
        for start in ("mild", "hard")
    ]
    assert cost == pytest.approx(-np.mean([curves[run].expected_return[run] for run in (0, 1)]))


def test_the_packaged_four_rooms_cost_can_be_reproduced():
    found = PACKAGED["natural_4"]
    cost = tuning._cost(CONTENDERS["natural_4"])(found["settings"], tuning.FINAL_RUNS, found["seeds"][-1])
    assert cost == pytest.approx(min(found["costs"].values()), abs=0.6)  # another CPU gives other runs


@pytest.mark.parametrize("name", CONTENDERS)
def test_every_packaged_method_had_the_same_budget_and_fits_its_task(name):
    found, first = PACKAGED[name], PACKAGED["natural_4"]
    assert (found["budget"], found["seeds"]) == (first["budget"], first["seeds"]) and min(found["seeds"]) > 5
    learner = tuned(name).resolve(Pendulum() if name.startswith("pendulum") else FourRooms())
    assert {key: getattr(learner, key) for key in found["settings"]} == found["settings"]


def test_the_start_is_the_callers():
    policy = tuned("pendulum_option_critic", start="hard").policy
    assert np.array_equal(policy.parameters, pendulum_options("hard").parameters)
    assert policy.features.size == 25
    for name in ("natural_4", "pendulum_flat"):
        with pytest.raises(ValueError, match="three options"):
            tuned(name, start="hard")


@pytest.mark.usefixtures("no_training")
def test_tuning_some_methods_keeps_the_others(tmp_path):
    out = tmp_path / "new" / "tuned.json"
    main(["tune", "--out", str(out), "--candidates", "2"])
    before = json.loads(out.read_bytes())
    tuning.tune(out, ["plain_4"], candidates=40)
    after = json.loads(out.read_bytes())
    assert list(before) == list(after) == list(CONTENDERS)
    assert [name for name in after if after[name] != before[name]] == ["plain_4"]
    assert tuned("natural_bare_4", out).step_size == after["natural_bare_4"]["settings"]["step_size"]


def test_an_interrupted_search_leaves_the_file_alone(tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    out = tmp_path / "tuned.json"
    out.write_bytes(tuning.PACKAGED.read_bytes())
    monkeypatch.setattr(tuning, "search", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tuning.tune(out, [])
    assert list(tmp_path.iterdir()) == [out] and out.read_bytes() == tuning.PACKAGED.read_bytes()


@pytest.mark.usefixtures("no_training")
def test_bad_input_is_refused_before_any_work(tmp_path):
    out = tmp_path / "tuned.json"
    with pytest.raises(ValueError, match="Did you mean 'natural_4'"):
        tuning.tune(out, ["plain_4", "natural4"])
    with pytest.raises(ValueError, match="candidates=0"):
        tuning.tune(out, [], candidates=0)
    assert not out.exists()
    for text in ('{"name": "another file"}', "not JSON"):
        out.write_text(text)
        with pytest.raises(ValueError, match="not written by `hopt tune`"):
            tuning.tune(out, [])
        assert out.read_text() == text
    out.write_text("{}")
    with pytest.raises(ValueError, match="no settings for plain_4"):
        tuned("plain_4", out)
