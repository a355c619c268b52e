"""Budgets in steps, curves against steps, the use of options over training, and agents that grow."""

import csv
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from hopt_core import (
    FourRooms,
    GridWorld,
    OptionCritic,
    QLearning,
    Result,
    Task,
    options_from_probabilities,
    sweep,
    train,
)
from hopt_core.experiments import stretches
from hopt_core.experiments.curves import against_steps
from hopt_core.learners.learner import Agent, Learner
from hopt_core.policies.playing import play
from hopt_core.policies.scores import Sampler

GRID = GridWorld("S...G", horizon=30)
CRITIC = OptionCritic(options=2)


class Countdown(Task):
    """Pays 1 a step, and ends after `length` steps."""

    actions, discount = 1, 0.5

    def __init__(self, length, horizon=100):
        self.length, self.states, self.horizon = length, length + 1, horizon

    def reset(self, rng):
        return 0

    def step(self, state, action, rng):
        return state + 1, 1.0, state + 1 == self.length


class Player(Learner):
    """Learns nothing, unless its agent does."""

    kind: type

    def agent(self, task, policy, rng):
        return self.kind(policy)


class Playing(Agent):
    def __init__(self, policy):
        super().__init__(policy, np.zeros(1), 0)
        self.sampler = Sampler()

    def learn(self, episode, number, rng):
        play(self.policy, episode, self.sampler, rng)


def quick(task=GRID, learner=CRITIC, **settings):
    return train(task, learner, compiled=False, **settings)


@given(st.integers(1, 8), st.integers(1, 8), st.integers(1, 40))
def test_the_budget_is_spent_exactly_and_a_cut_episode_is_not_a_whole_one(length, horizon, budget):
    result = quick(Countdown(length, horizon), Player(kind=Playing), steps=budget)
    each = min(length, horizon)
    whole, left = divmod(budget, each)
    assert result.steps.tolist() == result.returns.tolist() == [[each] * whole]
    assert (result.whole_episodes[0], result.cut_steps[0], result.cut_return[0]) == (whole, left, left)
    assert result.stretch_steps.sum() == budget


def test_the_cut_episode_bootstraps():
    """Q(0) = 1, Q(1) = 1 after one episode. One more step makes Q(0) = 1 + γ Q(1), not 1."""
    learner = QLearning(update="sarsa", critic_step=1)
    assert quick(Countdown(2), learner, steps=2).policy().weights_of("selection")[0] == 1
    assert quick(Countdown(2), learner, steps=3).policy().weights_of("selection")[0] == 1.5


def test_the_runs_are_those_of_a_budget_of_episodes_until_the_cut(monkeypatch):
    monkeypatch.setattr(stretches, "FIRST_ROOM", 2)  # so that the log grows
    by_steps = train(GRID, CRITIC, steps=500, runs=3)
    by_episodes = quick(episodes=by_steps.whole_episodes.max(), runs=3)
    assert len(set(by_steps.whole_episodes)) > 1
    for k, whole in enumerate(by_steps.whole_episodes):
        np.testing.assert_array_equal(by_steps.steps[k, :whole], by_episodes.steps[k, :whole])
        assert np.isnan(by_steps.steps[k, whole:]).all() and np.isnan(by_steps.returns[k, whole:]).all()


@pytest.mark.parametrize("compiled", [False, True])
def test_the_policy_is_read_after_exactly_so_many_steps_and_learns_the_same(compiled):
    recording = {"evaluation_episodes": 2, "evaluate_every": 35, "record_parameters": True}
    watched = train(GRID, CRITIC, steps=280, compiled=compiled, **recording)
    assert watched.curve("expected_return").x.tolist() == list(range(0, 281, 35))
    assert watched.final_parameters.any() and (watched.expected_return > 0).any()
    for point in (1, 3, 5, 8):
        shorter = quick(steps=35 * point).final_parameters
        np.testing.assert_allclose(watched.parameter_paths[:, point], shorter, rtol=0, atol=1e-9)


def test_an_environment_is_evaluated_mid_episode_without_being_disturbed():
    env = pytest.importorskip("gymnasium").make("CliffWalking-v1", max_episode_steps=40)
    plain, watched = quick(env, steps=100), quick(env, steps=100, evaluation_episodes=1, evaluate_every=25)
    assert watched.steps.tolist() == plain.steps.tolist()
    assert watched.steps[0, 0] > 25  # so the first evaluation fell within an episode
    np.testing.assert_array_equal(watched.final_parameters, plain.final_parameters)


def test_memory_follows_the_episodes_played():
    task = FourRooms(move_goal_at=None)
    learner = Player(kind=Playing, options=1)
    train(task, learner, steps=1)
    tracemalloc.start()
    result = train(task, learner, steps=3_000_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.steps.shape == (1, result.whole_episodes[0])
    assert peak < 3_000_000  # a log with room for an episode a step would take 36 MB


def test_a_run_that_diverges_still_spends_its_budget():
    with pytest.warns(RuntimeWarning, match="diverged"):
        result = quick(learner=CRITIC.replace(critic_step=1e9), steps=900, evaluation_episodes=1)
    assert np.nansum(result.steps) + result.cut_steps.sum() == result.stretch_steps.sum() == 900
    assert result.stretch_steps.sum(axis=2).tolist() == [[18] * 50]
    assert np.isfinite(result.expected_return).all()


def test_a_stretch_counts_each_episode_by_its_share():
    """Episodes of 2, 4 and 1 steps, and then a cut one. Steps 3 to 6 hold three quarters of the second."""
    values, steps = np.array([[10, 20, 50, np.nan]]), np.array([[2, 4, 1, np.nan]])
    x, (means,) = against_steps(values, steps, 11, 3)
    assert x.tolist() == [1.5, 4.5, 7.5, 10]
    np.testing.assert_allclose(means, [(10 + 20 / 4) / 1.25, 20, 50, 50])


def test_curves_against_steps_are_tabulated_and_plotted(tmp_path):
    result = quick(steps=200, runs=2, evaluation_episodes=1, evaluate_every=50)
    table = result.columns()
    assert len(table["run"]) == result.whole_episodes.sum()
    assert table["step"][table["run"] == 1][-1] == 200 - result.cut_steps[1]
    result.to_csv(tmp_path / "curve.csv", "expected_return")
    header, *rows = csv.reader((tmp_path / "curve.csv").read_text().splitlines())
    assert header == ["run", "step", "expected_return"]
    assert np.array(rows, float)[7].tolist() == [1, 100, result.expected_return[1, 2]]
    ax = result.plot("steps", Figure().subplots(), window=40)
    assert ax.get_xlabel() == "step"
    np.testing.assert_allclose(ax.lines[0].get_ydata(), result.curve("steps", window=40).values.mean(axis=0))
    assert "steps=200" in repr(result) and "nan" not in result._repr_html_()


def test_a_budget_of_episodes_gives_curves_against_steps_too():
    result = quick(Countdown(4), Player(kind=Playing), episodes=5)
    x, values = result.curve("returns", against="steps", window=10)
    assert (x.tolist(), values.tolist()) == ([5, 15], [[4, 4]])


def test_a_result_in_steps_is_saved_kept_and_swept(tmp_path):
    result = quick(steps=100, runs=3)
    result.save(tmp_path / "result.npz")
    others = [Result.load(tmp_path / "result.npz")]
    for reused in (0, 3):
        (trial,) = sweep(GRID, CRITIC, {"steps": [100]}, 7, 3, folder=tmp_path, compiled=False)
        assert trial.reused == reused
        others.append(trial.result)
    for other in others:
        assert other.settings == result.settings and other.settings["steps"] == 100
        for name in ("steps", "returns", "cut_return", "cut_steps", "stretch_steps", "final_parameters"):
            np.testing.assert_array_equal(getattr(other, name), getattr(result, name))


@pytest.mark.parametrize("budget", [{"episodes": 100}, {"steps": 500}])
def test_the_use_of_options_is_followed_over_training(budget):
    """Option 0 is always chosen, and never stops: one start for each episode of five steps."""
    policy = options_from_probabilities(np.ones((2, 6, 1)), np.zeros((2, 6)), np.tile([1.0, 0.0], (6, 1)))
    result = quick(Countdown(5), Player(policy, kind=Playing), **budget)
    assert result.curve("option_length").values.tolist() == [[5] * 50]
    assert result.curve("option_share", window=10).values.tolist() == [[[1, 0]] * 5]
    assert (result.option_steps.tolist(), result.option_starts.tolist()) == ([[50, 0]], [[10, 0]])
    assert result.columns("option_share")["option"][:3].tolist() == [0, 1, 0]


def test_plotted_shares_show_a_collapse_onto_different_options():
    result = quick(episodes=4, runs=2)
    result.stretch_steps[:] = np.array([[[9, 1]], [[1, 9]]])
    lines = result.plot("option_share", Figure().subplots()).lines
    np.testing.assert_allclose([line.get_ydata() for line in lines], [[0.9] * 4, [0.1] * 4])


class Hoarding(Playing):
    """Keeps each episode's number, and writes their sum into the parameters only when it settles."""

    def __init__(self, policy):
        super().__init__(policy)
        self.kept, self.count = np.zeros(1), np.zeros(1, np.int64)

    def learn(self, episode, number, rng):
        play(self.policy, episode, self.sampler, rng)
        self.kept[self.count[0]] = number
        self.count[0] += 1

    def full(self):
        return self.count[0] == len(self.kept)

    def flush(self):
        self.kept = np.append(self.kept, [0.0, 0.0])

    def settle(self):
        self.policy.parameters[0] = self.kept.sum()


@pytest.mark.parametrize("compiled", [False, True])
def test_an_agent_grows_when_full_and_settles_before_it_is_read(compiled):
    learner = Player(kind=Hoarding, options=1)
    result = train(Countdown(2), learner, 6, record_parameters=True, compiled=compiled)
    assert result.parameter_paths[0, :, 0].tolist() == [0, 0, 1, 3, 6, 10, 15]
    assert train(Countdown(2), learner, 7, compiled=compiled).final_parameters[0, 0] == 21


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: quick(), "either episodes or steps"),
        (lambda: quick(episodes=3, steps=3), "either episodes or steps"),
        (lambda: quick(steps=0), "steps=0"),
        (lambda: quick(steps=10**12, runs=1000), "would need"),
        (lambda: quick(steps=2).curve(), "run 0 finished no episode in 2 steps"),
        (lambda: quick(episodes=2).curve("option_length", "steps"), "train with steps="),
        (lambda: quick(episodes=2).columns(window=2), "name one"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
