"""Results as objects to keep: files, tidy rows, and what can be done with a loaded result."""

import csv
import json
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from hopt_core import (
    FiniteMDP,
    Fourier,
    FourRooms,
    GridWorld,
    GymnasiumTask,
    NaturalActorCritic,
    OptionCritic,
    Pendulum,
    Pinball,
    QLearning,
    Result,
    Task,
    Termination,
    blank_options,
    doorway_options,
    pendulum_options,
    rollout,
    train,
)
from hopt_core.experiments.recipes import decode, encode
from hopt_core.foundation.records import Record, arguments, class_name

FORMAT_1 = Path(__file__).parent / "data" / "result_format_1.npz"
CORRIDOR = GridWorld("S..G", horizon=20)


def quick(task=CORRIDOR, learner=None, episodes=4, **settings):
    return train(task, learner or OptionCritic(options=2), episodes, runs=2, compiled=False, **settings)


def reloaded(result, folder, **given):
    result.save(folder / "result.npz")
    return Result.load(folder / "result.npz", **given)


def assert_same_runs(first, second):
    for name in (
        "steps",
        "returns",
        "final_parameters",
        "final_critic",
        "expected_return",
        "parameter_paths",
    ):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), strict=True)


def rewrite(path, change):
    arrays = dict(np.load(path))
    description = json.loads(change(arrays["description"].tobytes().decode()))
    np.savez(path, **arrays | {"description": np.frombuffer(json.dumps(description).encode(), np.uint8)})


class Walk(Task):
    states, actions, horizon = 3, 2, 10

    def __init__(self, prize=1.0, **extras):
        self.prize = prize

    def reset(self, rng):
        return 0

    def step(self, state, action, rng):
        return state + action, self.prize * action, state + action == 2


def coin():
    return FiniteMDP(sparse.csr_array(np.full((4, 2), 0.5)), [[1, 0], [0, 2]], 0.9, [1, 0], horizon=5)


CASES = {
    "rooms": lambda: (
        FourRooms(move_goal_at=2, horizon=30),
        OptionCritic(options=2, frozen={2: "termination"}),
    ),
    "pendulum": lambda: (Pendulum(horizon=10), NaturalActorCritic(pendulum_options("hard"))),
    "rescaled critic": lambda: (Pendulum(horizon=10), OptionCritic(pendulum_options())),
    "sparse, two levels": lambda: (coin(), NaturalActorCritic(options=(2, 2))),
    "doorways": lambda: (FourRooms(horizon=30), QLearning(doorway_options(FourRooms()))),
    "networks": lambda: (Pinball(horizon=10), OptionCritic(blank_options(Pinball(), 2, hidden=3))),
    "a user's task": lambda: (Walk(2.0, note="kept"), QLearning()),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CASES)
def test_a_loaded_result_repeats_and_continues_its_experiment(case, tmp_path):
    task, learner = CASES[case]()
    recording = {"evaluation_episodes": 1, "record_parameters": True}
    result = quick(task, learner, **recording)
    loaded = reloaded(result, tmp_path)
    assert_same_runs(loaded, result)
    assert (loaded.settings, loaded.versions, repr(loaded)) == (
        result.settings,
        result.versions,
        repr(result),
    )
    assert_same_runs(quick(loaded.task, loaded.learner, **recording), result)
    further = quick(loaded.task, loaded.learner, start_from=loaded, seed=1)
    assert_same_runs(further, quick(task, learner, start_from=result, seed=1))
    assert_same_runs(reloaded(further, tmp_path), further)
    paths = [rollout(each.final_task(1), each.policy(1)) for each in (result, loaded)]
    assert (paths[0].states == paths[1].states).all()


def test_settings_are_strict_json_even_with_unbounded_features():
    task = Pendulum(horizon=2)
    policy = blank_options(task, 2, features=Fourier([0, -np.inf], [7, np.inf]))
    assert "-inf" in json.dumps(quick(task, OptionCritic(policy)).settings, allow_nan=False)


def test_changes_made_after_construction_are_kept(tmp_path):
    task = coin()
    task.discount, task.rewards[0, 0] = 0.5, 7.0
    policy = blank_options(task, 2)
    policy.parameters[0] = 3.0
    loaded = reloaded(quick(task, NaturalActorCritic(policy)), tmp_path)
    assert (loaded.task.discount, loaded.task.rewards[0, 0], loaded.learner.policy.parameters[0]) == (
        0.5,
        7,
        3,
    )


def test_without_the_users_class_all_else_works_and_the_message_names_it(tmp_path, monkeypatch):
    result = quick(Walk())
    result.save(tmp_path / "walk")
    monkeypatch.delitem(Record.classes, class_name(Walk))
    loaded = Result.load(tmp_path / "walk")
    assert_same_runs(loaded, result)
    assert loaded._repr_html_() == result._repr_html_()
    assert (loaded.policy(1).parameters == result.final_parameters[1]).all()
    with pytest.raises(ValueError, match=r"needs the class .*Walk.*task=\.\.\."):
        loaded.evaluate()
    assert Result.load(tmp_path / "walk", task=Walk()).task.prize == 1
    with pytest.raises(ValueError, match="actions"):
        Result.load(tmp_path / "walk", task=CORRIDOR)


def test_an_edited_class_is_announced(tmp_path, monkeypatch):
    quick(Walk()).save(tmp_path / "walk")
    monkeypatch.setattr(Walk, "reset", lambda self, rng: 1)
    with pytest.warns(UserWarning, match="Walk has been edited"):
        Result.load(tmp_path / "walk")


def test_saving_again_while_a_class_is_missing_loses_nothing(tmp_path, monkeypatch):
    result = quick(FourRooms(slip="direction", horizon=20))
    result.save(tmp_path / "kept")
    with monkeypatch.context() as patch:
        patch.delitem(Record.classes, "Sigmoid")
        partial = Result.load(tmp_path / "kept")
        assert "needs the class Sigmoid" in repr(partial.experiment.learner)
        partial.save(tmp_path / "kept")
    loaded = Result.load(tmp_path / "kept")
    assert_same_runs(quick(loaded.task, loaded.learner), result)


def test_an_argument_that_no_file_can_hold_costs_only_the_task(tmp_path):
    result = quick(Walk(shape=print))
    with pytest.warns(UserWarning, match="saved without its task.*print"):
        loaded = reloaded(result, tmp_path)
    assert_same_runs(loaded, result)


def test_an_environment_is_rebuilt_only_if_make_gives_the_same_wrappers(tmp_path):
    gymnasium = pytest.importorskip("gymnasium")
    env = gymnasium.make("FrozenLake-v1", is_slippery=False, max_episode_steps=9)
    env.reset(), env.step(1)
    result = quick(GymnasiumTask(env, discount=0.8))
    loaded = reloaded(result, tmp_path)
    assert loaded.task.discount == 0.8 and loaded.settings["task"]["env"]["is_slippery"] is False
    assert_same_runs(quick(loaded.task, loaded.learner), result)
    clipped = gymnasium.wrappers.ClipReward(env, 0, 0.5)
    with pytest.warns(UserWarning, match="not as gymnasium.make"):
        assert reloaded(quick(clipped, episodes=1), tmp_path, task=clipped).task.actions


@pytest.mark.filterwarnings("error")
def test_what_was_changed_in_an_environment_is_saved(tmp_path):
    heavy = pytest.importorskip("gymnasium").make("CartPole-v1")
    usual = quick(heavy)
    heavy.unwrapped.gravity = 200.0
    result = quick(heavy)
    loaded = reloaded(result, tmp_path)
    assert_same_runs(quick(loaded.task, loaded.learner), result)
    assert (result.steps != usual.steps).any()


def test_without_gymnasium_the_result_opens_and_says_what_to_install(tmp_path, monkeypatch):
    quick(pytest.importorskip("gymnasium").make("CliffWalking-v1"), episodes=1).save(tmp_path / "cliff")
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    loaded = Result.load(tmp_path / "cliff")
    assert loaded.policy().options == 2
    with pytest.raises(ValueError, match=r"CliffWalking-v1; pip install"):
        loaded.evaluate()


def test_a_name_in_a_file_is_never_imported(tmp_path, monkeypatch):
    (tmp_path / "elsewhere.py").write_text("class Walk: pass")
    monkeypatch.syspath_prepend(tmp_path)
    lake = pytest.importorskip("gymnasium").make("FrozenLake-v1")
    for task, old, new in [
        (Walk(), class_name(Walk), "elsewhere.Walk"),
        (lake, "FrozenLake-", "elsewhere:Lake-"),
    ]:
        quick(task).save(tmp_path / "result.npz")
        rewrite(tmp_path / "result.npz", lambda text, old=old, new=new: text.replace(old, new))
        with pytest.raises(ValueError, match="elsewhere"):
            Result.load(tmp_path / "result.npz").evaluate()
    assert "elsewhere" not in sys.modules


def test_the_kept_file_of_format_1_still_works():
    result = Result.load(FORMAT_1)
    assert result.settings["seed"] == 7 and result.steps.shape == (2, 20) and result.task.states == 4
    assert result.expected_return.shape == (2, 3) and (result.returns == 1).all()
    assert rollout(result.task, result.policy(1)).rewards.sum() == 1
    further = quick(result.task, result.learner, start_from=result, record_parameters=True)
    assert (further.parameter_paths[:, 0] == result.final_parameters).all()


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_damage_is_either_refused_or_harmless(tmp_path_factory, place, cut):
    content, path = bytearray(FORMAT_1.read_bytes()), tmp_path_factory.mktemp("damage") / "result.npz"
    content[int(place * len(content))] ^= 0xFF
    path.write_bytes(content[: int(place * len(content))] if cut else content)
    try:
        loaded = Result.load(path)
    except ValueError as error:
        assert "result.npz is damaged" in str(error)
    else:  # the byte was in a timestamp or the like
        assert not cut
        assert_same_runs(loaded, Result.load(FORMAT_1))


def test_newer_and_foreign_files_are_refused(tmp_path):
    path = tmp_path / "result.npz"
    quick().save(path)
    rewrite(path, lambda text: text.replace('"format": 3', '"format": 4'))
    with pytest.raises(ValueError, match=r"format 4.*upgrade"):
        Result.load(path)
    for arrays in ({"x": np.zeros(3)}, {"description": np.array([{}])}):
        np.savez(path, **arrays)
        with pytest.raises(ValueError, match="not a saved result"):
            Result.load(path)


def test_an_interrupted_save_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupted(file, **arrays):
        file.write(b"half")
        raise KeyboardInterrupt

    old = reloaded(quick(), tmp_path)
    monkeypatch.setattr(np, "savez", interrupted)
    with pytest.raises(KeyboardInterrupt):
        quick(seed=1).save(tmp_path / "result.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["result.npz"]
    assert_same_runs(Result.load(tmp_path / "result.npz"), old)


def test_saving_copies_no_array(tmp_path):
    result = quick()
    result.returns = np.zeros((10_000, 1000))
    tracemalloc.start()
    result.save(tmp_path / "large.npz")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    (tmp_path / "large.npz").unlink()
    assert peak < result.returns.nbytes / 2


leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


@given(
    st.recursive(leaves, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(leaves, inner))
)
def test_plain_values_survive_json(value):
    assert repr(decode(json.loads(json.dumps(encode(value, {}))), {})) == repr(value)


def test_tidy_rows(tmp_path):
    result = quick(episodes=5, evaluation_episodes=1, evaluate_every=2)
    result.diverged_at[1] = 3
    result.to_csv(tmp_path / "rows.csv")
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    assert list(rows[0]) == list(result.columns()) and len(rows) == 10
    for k, row in enumerate(rows):
        run, episode = divmod(k, 5)
        measured = result.expected_return[run, (episode + 1) // 2] if episode % 2 else np.nan
        expected = [run, episode, result.steps[run, episode], result.returns[run, episode], k >= 8, measured]
        assert list(row.values()) == [str(value) for value in expected]
        np.testing.assert_array_equal([column[k] for column in result.columns().values()], expected)


def test_plot_draws_the_mean_over_runs_and_windows():
    from matplotlib.figure import Figure

    result = quick(episodes=5)
    (line,) = result.plot("steps", Figure().subplots(), window=3).lines
    np.testing.assert_allclose(
        line.get_xydata(), [[1, result.steps[:, :3].mean()], [3.5, result.steps[:, 3:].mean()]]
    )
    for use, message in [(lambda: result.plot(window=0), "window"), (lambda: result.policy(2), "0 to 1")]:
        with pytest.raises(ValueError, match=message):
            use()


RATE = 2.0


class Shop(Walk):
    wage, names = 3.0, ("low", "high")

    def __init__(self, **extras):
        super().__init__()
        self.tax = RATE * self.wage


def test_edits_to_a_class_or_a_global_do_not_reach_a_result(tmp_path, monkeypatch):
    result = quick(Shop())
    for name, value in {"wage": 5.0, "horizon": 2, "names": ()}.items():
        monkeypatch.setattr(Shop, name, value)
    monkeypatch.setitem(globals(), "RATE", 7.0)
    with pytest.warns(UserWarning, match="Shop has been edited"):
        loaded = reloaded(result, tmp_path)
    for each in (result, loaded):
        assert (each.task.wage, each.task.horizon, each.task.tax, len(each.task.names)) == (3, 10, 6, 2)
        assert each.settings["task"].items() >= {"wage": 3, "horizon": 10, "tax": 6}.items()


class Clock(Termination):
    chance = 0.25

    def stop_probability(self, weights, option, x):
        return self.chance


def test_edits_to_a_parts_class_reach_the_next_result_and_not_the_last(tmp_path, monkeypatch):
    learner = OptionCritic(blank_options(CORRIDOR, 2).replace(termination=Clock([[], []])))
    result = quick(learner=learner)
    result.save(tmp_path / "result.npz")
    monkeypatch.setattr(Clock, "chance", 0.75)
    with pytest.warns(UserWarning, match="Clock has been edited"):
        loaded = Result.load(tmp_path / "result.npz")
    chances = [each.policy().termination.chance for each in (result, loaded, quick(learner=learner))]
    assert chances == [0.25, 0.25, 0.75]


def test_settings_show_attributes_as_they_were_in_training():
    task = FourRooms(move_goal_at=None, horizon=5)
    task.discount = 0.5
    shown = quick(task).settings["task"]
    assert (shown["discount"], shown["move_goal_at"]) == (0.5, None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [np.float32, np.dtype("int16"), float, Path("a/b"), 1j, frozenset({1})])
def test_unusual_arguments_are_recorded_and_saved(value, tmp_path):
    loaded = reloaded(quick(Walk(dtype=value)), tmp_path)
    assert loaded.settings["task"]["extras"] == {"dtype": repr(value)}
    assert arguments(loaded.task)["extras"] == {"dtype": value}


def test_loading_opens_no_file_that_the_result_names(tmp_path):
    maze = "ball 0.02\ntarget 0.9 0.9 0.04\nstart 0.1 0.1\n"
    (tmp_path / "maze.txt").write_text(maze)
    quick(Pinball(maze, horizon=3)).save(tmp_path / "result.npz")
    path = json.dumps(str(tmp_path / "maze.txt"))
    rewrite(tmp_path / "result.npz", lambda text: text.replace(json.dumps(maze), path))
    with pytest.raises(ValueError, match=r"maze names the file .* opens no other file"):
        Result.load(tmp_path / "result.npz").evaluate()


def test_a_file_that_lost_any_member_is_refused(tmp_path):
    quick(coin()).save(tmp_path / "whole.npz")
    arrays = dict(np.load(tmp_path / "whole.npz"))
    for lost in arrays:
        np.savez(tmp_path / "part.npz", **{name: array for name, array in arrays.items() if name != lost})
        with pytest.raises(ValueError, match="damaged"):
            Result.load(tmp_path / "part.npz")
