"""A copy behaves as its original does, draws its own random numbers, and is the same on any executor."""

import multiprocessing
import random
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from users_code import cell

from hopt_core import (
    FiniteMDP,
    FourRooms,
    GridWorld,
    GymnasiumTask,
    OptionCritic,
    Pendulum,
    Result,
    blank_options,
    evaluate,
    rollout,
    sweep,
    train,
    tune,
)
from hopt_core.foundation.copying import copy_of
from hopt_core.foundation.fingerprints import fingerprint

gymnasium = pytest.importorskip("gymnasium")

LEARNER = OptionCritic(options=2)
TASK = """
import threading, types, gymnasium
SHARED = np.random.default_rng()
class Shop(Task):
    states, actions, horizon = 1, 2, 3
    in_class = {{"left": [0]}}
    def __init__(self):
        self.t = 0
        {holds}
    def reset(self, rng):
        return 0
    def step(self, state, action, rng):
        self.t += 1
        {pays}
        return 0, reward, False
class Env(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)
    def __init__(self):
        self.t = 0
        {holds}
    def reset(self, *, seed=None, options=None):
        return 0, {{}}
    def step(self, action):
        self.t += 1
        {pays}
        return 0, reward, False, self.t % 3 == 0, {{}}
"""


def defined(holds, pays, kind="Shop"):
    return cell(TASK.format(holds=holds, pays=pays))[kind]


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


def swept(task, executor=None, **settings):
    (trial,) = sweep(task, LEARNER, {}, 1, 2, executor=executor, compiled=False, **settings)
    return trial.result


@pytest.mark.parametrize(
    ("holds", "pays"),
    [
        ("self.pay = lambda: self.t", "reward = self.pay()"),
        ("self.pay = lambda shop=self: shop.t", "reward = self.pay()"),
        ("self.books = np.zeros(3); self.cash = self.books[:1]", "self.books += 1; reward = self.cash[0]"),
        ("self.a = self.b = []", "self.a.append(0); reward = len(self.b)"),
        (
            "self.note = (notes := []).append; self.count = lambda: len(notes)",
            "self.note(0); reward = self.count()",
        ),
        ("self.lock = threading.Lock()", "self.in_class['left'][0] += 1; reward = self.in_class['left'][0]"),
    ],
)
def test_a_task_earns_what_it_does_by_hand(holds, pays, processes):
    task = defined(holds, pays)()
    assert train(task, LEARNER, 1, runs=2).returns.tolist() == [[6], [6]]
    if "lock" not in holds:
        assert swept(task, processes).returns.tolist() == [[6], [6]]
    assert sum(task.step(0, 0, None)[1] for _ in range(3)) == 6


@given(st.slices(6), st.slices(4), st.booleans(), st.sampled_from("CF"))
def test_a_view_stays_a_view_of_the_copy(rows, columns, transposed, order):
    whole = np.zeros((6, 4), order=order)
    view = whole[rows, columns].T if transposed else whole[rows, columns]
    own_view, own_whole = copy_of((view, whole))
    own_whole[:] = np.arange(24).reshape(6, 4)
    assert not whole.any()
    whole[:] = own_whole
    assert np.array_equal(own_view, view)


def by_hand(env, actions, seed):
    env.reset(seed=seed)
    return [env.step(action)[:2] for action in actions]


def assert_plays_as_by_hand(env):
    task = GymnasiumTask(env, horizon=3)
    path = rollout(task, blank_options(task, 1))
    steps = by_hand(env, path.actions, int(np.random.default_rng(0).random() * 2**31))
    np.testing.assert_array_equal(path.rewards, [reward for _, reward in steps])
    np.testing.assert_array_equal(path.states[1:], [seen.ravel() for seen, _ in steps])
    return path


@pytest.mark.parametrize("function", ["lambda r: r + 100 * abs(env.unwrapped.state[1])", "shaped"])
def test_a_wrappers_function_reads_the_copy_even_through_a_global(function):
    source = f"""
import gymnasium
def shaped(r):
    return r + 100 * abs(env.unwrapped.state[1])
env = gymnasium.make("MountainCar-v0")
env = gymnasium.wrappers.TransformReward(env, {function})
"""
    assert len(set(assert_plays_as_by_hand(cell(source)["env"]).rewards)) == 3


class Clock(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    render_mode = "rgb_array"
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return 0, {}

    def step(self, action):
        self.t += 1
        return 0, 0.0, False, False, {}

    def render(self):
        return np.full((1, 1, 3), self.t, np.uint8)


def test_a_rendered_observation_shows_the_copy():
    path = assert_plays_as_by_hand(gymnasium.wrappers.AddRenderObservation(Clock()))
    assert path.states[:, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("kind", ["Shop", "Env"])
@pytest.mark.parametrize(
    ("holds", "draw"),
    [
        ("self.own = np.random.default_rng()", "self.own.normal()"),
        ("self.own = np.random.RandomState(1); self.own.normal()", "self.own.normal()"),
        (
            "self.own = {'a': [types.SimpleNamespace(deep=random.Random(1))]}",
            "self.own['a'][0].deep.random()",
        ),
        ("self.own = scipy.stats.norm(5)", "self.own.rvs()"),
        ("own = np.random.default_rng(1); self.draw = lambda: own.normal()", "self.draw()"),
        ("self.own = np.random.SeedSequence(1)", "np.random.default_rng(self.own.spawn(1)[0]).random()"),
        ("pass", "np.random.normal()"),
        ("pass", "random.random()"),
        ("pass", "scipy.stats.norm.rvs()"),
        ("pass", "SHARED.normal()"),
        ("type(self).own = type(self).own if hasattr(self, 'own') else random.Random()", "self.own.random()"),
    ],
)
def test_runs_are_independent_and_repeat_wherever_they_draw(kind, holds, draw):
    make = defined(holds, f"reward = {draw}", kind)
    shared = make.step.__globals__["SHARED"]

    def states():
        return repr((random.getstate(), np.random.get_state(), shared.bit_generator.state))  # noqa: NPY002

    before = states()
    first = train(make(), LEARNER, 2, runs=3, evaluation_episodes=1)
    assert len(np.unique(first.returns)) == 6 and len(np.unique(first.expected_return)) == 9
    assert np.array_equal(train(make(), LEARNER, 2, runs=2).returns, first.returns[:2])
    assert np.array_equal(
        train(make, LEARNER, 2, runs=2).returns, train(make, LEARNER, 2, runs=3).returns[:2]
    )
    assert not np.isin(train(make(), LEARNER, 2, seed=1).returns, first.returns).any()
    played = [first.evaluate(episodes=1, seed=seed).returns for seed in (0, 0, 1)]
    assert played[0] == played[1] != played[2]
    assert states() == before


def test_threads_of_the_users_own_take_turns_with_the_global_generators():
    task = defined("pass", "reward = np.random.normal(); time.sleep(0.001)")()
    task.step.__globals__["time"] = sys.modules["time"]
    with ThreadPoolExecutor(2) as threads:
        assert np.array_equal(swept(task, threads).returns, swept(task).returns)


def test_a_compiled_tasks_own_generator_is_seeded_too():
    make = defined("self.own = np.random.default_rng(0)", "reward = self.own.normal()")

    class Compiled(make):
        compiled = True

        def step(self, state, action, rng):
            return 0, self.own.normal(), False

    returns = train(Compiled(), LEARNER, 1, runs=3).returns
    assert len(np.unique(returns)) == 3 and np.array_equal(
        returns[:2], train(Compiled(), LEARNER, 1, runs=2).returns
    )


@pytest.mark.parametrize("kind", ["Shop", "Env"])
def test_what_cannot_be_copied_is_refused_and_a_function_that_makes_it_works(kind, processes, tmp_path):
    make = defined("self.stream = (k for k in range(1, 100))", "reward = next(self.stream)", kind)
    with pytest.raises(ValueError, match=r"its own copy.*Pass a function"):
        train(make(), LEARNER, 1)
    result = train(lambda: make(), LEARNER, 1, runs=2, evaluation_episodes=1)
    assert result.returns.tolist() == swept(make, processes).returns.tolist() == [[6], [6]]
    assert [sweep(make, LEARNER, {}, 1, folder=tmp_path)[0].reused for _ in range(2)] == [0, 1]
    pytest.importorskip("optuna")
    assert tune(make, LEARNER, 1, runs=1, candidates=1, evaluation_episodes=0).score.mean == 6


def test_a_function_makes_separate_tasks_from_its_variables_as_they_were():
    class Spending(defined("pass", "self.stock -= 1; reward = self.stock[0]")):
        def __init__(self, stock):
            self.t, self.stock = 0, stock

    results = []
    for first in (10.0, 20.0):
        stock = np.array([first])
        results.append(train(lambda: Spending(stock), LEARNER, 1, runs=2))  # noqa: B023
    assert results[0].returns.tolist() == [[9 + 8 + 7]] * 2 and stock == 20
    assert [each.task.stock[0] for each in results] == [10, 20]


def test_a_function_must_make_a_new_task_and_the_same_one_each_time():
    stuck = defined("self.stream = (k for k in range(3))", "reward = 0", "Env")()
    with pytest.raises(ValueError, match="a new task each time"):
        train(lambda: gymnasium.wrappers.ClipReward(stuck, 0, 1), LEARNER, 1)
    with pytest.raises(ValueError, match="the same task each time, but its `deck` differs"):
        train(defined("self.deck = np.random.default_rng().permutation(52)", "reward = 0"), LEARNER, 1)


def test_a_function_may_reset_the_environment_that_it_makes():
    def make():
        env = gymnasium.make("CartPole-v1")
        env.reset()
        return env

    assert np.array_equal(
        train(make, LEARNER, 3).steps, train(gymnasium.make("CartPole-v1"), LEARNER, 3).steps
    )


DATACLASS = """
from dataclasses import dataclass, field
@dataclass({})
class Till(Task):
    wage: float = 1.0
    takings: list = field(default_factory=list)
    states, actions, horizon = 1, 2, 3
    def reset(self, rng):
        return 0
    def step(self, state, action, rng):
        self.takings.append(self.wage)
        return 0, sum(self.takings), False
"""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", ["", "slots=True", "frozen=True"])
def test_a_task_may_be_a_dataclass(options, tmp_path):
    till = cell(DATACLASS.format(options))["Till"]
    for task in (till(2.0), lambda: till(2.0)):
        swept(task, folder=tmp_path).save(tmp_path / "result.npz")
        loaded = Result.load(tmp_path / "result.npz")
        assert loaded.returns.tolist() == [[12]] * 2 and loaded.final_task().takings == [2] * 3
        assert loaded.settings["task"]["wage"] == 2 and not loaded.task.takings


def test_a_method_that_reaches_its_task_through_a_global_is_refused():
    namespace = cell(TASK.format(holds="pass", pays="reward = shop.t") + "shop = Shop()")
    with pytest.raises(ValueError, match=r"`shop` in Shop.step would still be the original"):
        train(namespace["shop"], LEARNER, 1)


def test_a_task_may_write_its_own_copy():
    class Streaming(defined("self.stream = (k for k in range(1, 9))", "reward = next(self.stream)")):
        def copy(self):
            twin = super().copy()
            twin.stream = (k for k in range(1, 9))
            return twin

    assert train(Streaming(), LEARNER, 1, runs=2).returns.tolist() == [[6], [6]]


SIMULATOR = """
import gymnasium, types, numpy as np
class Model(bytearray):
    '''As MuJoCo's, it has no attributes to look into, and pickles as bytes.'''
    __slots__ = ()
    gravity = property(lambda self: np.frombuffer(self))
    def __getstate__(self):
        return bytes(self)
    def __setstate__(self, state):
        self[:] = state
    def __reduce_ex__(self, protocol):
        return Model, (), self.__getstate__()
class Falling(gymnasium.Env, gymnasium.utils.EzPickle):
    observation_space = action_space = gymnasium.spaces.Discrete(1)
    def __init__(self):
        gymnasium.utils.EzPickle.__init__(self)
        self.model = Model(np.array([-9.8]).tobytes())
        self.renderer = types.SimpleNamespace(model=self.model)
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}
    def step(self, action):
        return 0, self.model.gravity[0], True, False, {}
"""


@pytest.fixture
def importable(tmp_path, monkeypatch):
    """Writes a module that this process and its children import."""
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        monkeypatch.delitem(sys.modules, name, raising=False)
        return __import__(name)

    return write


@pytest.mark.filterwarnings("error::UserWarning:test_copies")
def test_a_change_to_an_ezpickle_environment_is_kept_everywhere(importable, tmp_path, monkeypatch):
    simulator = importable("simulator", SIMULATOR)
    spec = gymnasium.envs.registration.EnvSpec("Falling-v0", simulator.Falling)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    env = gymnasium.make(spec.id)
    assert swept(env, folder=tmp_path).returns[0] == -9.8
    env.unwrapped.model.gravity[0] = -0.5
    assert swept(env, folder=tmp_path).returns[0] == -0.5
    assert sweep(env, LEARNER, {}, 1, 2, folder=tmp_path, compiled=False)[0].reused == 2
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert swept(env, pool).returns[0] == -0.5
        monkeypatch.setattr(simulator.Falling, "wind", 1, raising=False)
        with pytest.raises(ValueError, match="the class Falling is not the same on a worker"):
            swept(env, pool)
    swept(env).save(tmp_path / "result.npz")
    assert Result.load(tmp_path / "result.npz").evaluate(episodes=1).returns == -0.5


def test_a_worker_that_would_read_another_value_refuses(importable, tmp_path):
    config = importable("config", "WAGE = 1")
    task = cell("import config" + TASK.format(holds="pass", pays="reward = config.WAGE"))["Shop"]()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert swept(task, pool).returns[0] == 3
        config.WAGE = 5
        with pytest.raises(ValueError, match=r"`config.WAGE` in Shop.step is not the same on a worker"):
            swept(task, pool, folder=tmp_path)
    assert swept(task, folder=tmp_path).returns[0] == 15


def test_an_assignment_to_a_built_in_task_works_or_is_refused():
    grid = GridWorld("S.G", slip_probability=0.5)
    mdp = FiniteMDP(np.full((2, 1, 2), 0.5), np.ones((2, 1, 2)), 0.9, [1, 0])
    refused = {
        grid: {"slip_probability": 0, "slip": "direction", "layout": "SG"},
        FourRooms(): {"slip": "direction"},
        mdp: {"start": [0, 1], "rewards": np.zeros((2, 1)), "terminal": [1], "transitions": None},
        Pendulum(): {"integrator": "explicit"},
        blank_options(grid, 1).action: {"temperature": 2},
    }
    for record, changes in refused.items():
        for name, value in changes.items():
            with pytest.raises(AttributeError, match=f"{name} cannot be changed; make a new"):
                setattr(record, name, value)
    for array in (mdp.start, mdp.copy().start, mdp.copy().rewards):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    mdp.horizon = 4
    assert evaluate(mdp, blank_options(mdp, 1), 1).steps == 4


def test_moving_an_annotated_class_does_not_change_its_fingerprint():
    source = "class Shop(Task):\n    states: int = 3\n    def reset(self, rng) -> int:\n        return 0"
    assert fingerprint(cell(source)["Shop"]) == fingerprint(cell(f"\n\n{source}")["Shop"])
