"""Gymnasium environments as tasks, by Gymnasium's contract, and our tasks as environments."""

import gc
import itertools
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopt_core import (
    Controller,
    FiniteMDP,
    FourRooms,
    GymnasiumTask,
    NaturalActorCritic,
    OptionCritic,
    Pendulum,
    Pinball,
    QLearning,
    Result,
    blank_options,
    evaluate,
    fewest_steps,
    rollout,
    to_gymnasium,
    train,
    value_iteration,
)
from hopt_core.foundation.copying import copy_of

gymnasium = pytest.importorskip("gymnasium")
from gymnasium import spaces, wrappers  # noqa: E402
from gymnasium.envs.toy_text import FrozenLakeEnv, TaxiEnv  # noqa: E402
from gymnasium.utils.env_checker import check_env  # noqa: E402

LEARNERS = [OptionCritic(options=2), NaturalActorCritic(options=2)]


class Scripted(gymnasium.Env):
    """Stays where it is, and reports each call to a `listener`."""

    def __init__(self, observations=None, actions=None, tell=lambda *call: None, ending=None):
        self.observation_space = observations or spaces.Discrete(3, start=5)
        self.action_space = actions or spaces.Discrete(2, start=-7)
        self.tell, self.ending = tell, ending or {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tell("reset", seed)
        self.observation_space.seed(0)
        self.seen, self.steps = self.observation_space.sample(), 0
        return self.seen, {}

    def step(self, action):
        self.tell("step", action)
        self.steps += 1
        return self.seen, np.float32(1), *self.ending.get(self.steps, (False, False)), {}

    def close(self):
        self.tell("close", None)


def listener(kind):
    """A list, and what fills it. That is a class, since copies share classes and nothing else that can change."""

    class Tell:
        heard = []  # noqa: RUF012

        def __init__(self, what, value):
            if kind in (what, "all"):
                self.heard.append((what, value) if kind == "all" else value)

    return Tell.heard, Tell


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)
@pytest.mark.parametrize(
    ("name", "episodes", "runs", "level"),
    [  # random actions earn about 0.014, −10,000, −770 and 22
        ("FrozenLake-v1", 800, 4, 0.15),
        ("CliffWalking-v1", 200, 1, -60),
        ("Taxi-v4", 500, 1, -100),
        ("CartPole-v1", 40, 2, 150),
    ],
)
def test_defaults_learn(learner, name, episodes, runs, level):
    result = train(gymnasium.make(name), learner, episodes, runs)
    played = [
        result.evaluate(run, 100 // runs).returns for run in range(runs)
    ]  # without the learner's detours
    assert np.mean(played) > level and not result.diverged


def test_a_learned_policy_balances_the_pole_in_a_plain_gymnasium_loop():
    env = gymnasium.make("CartPole-v1")
    controller, (seen, _) = Controller(train(env, LEARNERS[0], 40).policy()), env.reset(seed=1)
    for _ in range(100):
        seen, _, fell, _, _ = env.step(controller.act(seen))
        assert not fell


@pytest.mark.parametrize("learner", [*LEARNERS, QLearning()], ids=lambda learner: type(learner).__name__)
def test_defaults_follow_the_scale_of_the_rewards(learner):
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
    plain, scaled = (
        train(wrappers.TransformReward(lake, lambda r, gain=gain: gain * r), learner, 150, 2, compiled=False)
        for gain in (1, 1000)
    )
    assert plain.returns.any() and (plain.steps == scaled.steps).all()


class Queue(gymnasium.Env):
    """Every step costs, and chance moves the queue more than the action does."""

    observation_space, action_space = spaces.Discrete(6), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.waiting = 0
        return 0, {}

    def step(self, action):
        reward, arrives, leaves = (
            -self.waiting - action,
            *(self.np_random.random(2) < (0.5, 0.3 + 0.5 * action)),
        )
        self.waiting = min(max(self.waiting + int(arrives) - int(leaves), 0), 5)
        return self.waiting, reward, False, False, {}


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)
def test_defaults_learn_from_dense_noisy_rewards(learner):
    result = train(GymnasiumTask(Queue(), horizon=100), learner, 60, 6)
    assert result.returns[:, -20:].mean() > -170  # random actions earn about −215


def test_defaults_learn_continuous_actions():
    result = train(gymnasium.make("Pendulum-v1"), LEARNERS[0], 150)
    assert result.returns[0, -30:].mean() > -700  # random torques earn about −1,200


def test_a_run_depends_on_its_number_alone_and_leaves_the_environment_untouched():
    env = gymnasium.make("FrozenLake-v1")
    many = train(env, LEARNERS[0], 30, runs=3, workers=2)
    few = train(env, LEARNERS[0], 30, runs=2, evaluation_episodes=1, compiled=False)
    assert (many.steps[:2] == few.steps).all() and (many.steps[0] != many.steps[1]).any()
    assert not hasattr(env.unwrapped, "s")


def test_each_copy_is_seeded_once_and_differently():
    seeds, tell = listener("reset")
    task = GymnasiumTask(Scripted(tell=tell))
    for copy, rng in [(task.copy(), np.random.default_rng(k)) for k in (0, 1, 0)]:
        copy.reset(rng), copy.reset(rng)
    assert seeds[1::2] == [None] * 3 and seeds[0] == seeds[4] != seeds[2]


@pytest.mark.parametrize(
    ("ending", "value"), [((False, True), 1 + 0.9 * 1), ((True, False), 1), ((True, True), 1)]
)
def test_truncation_bootstraps_and_termination_does_not(ending, value):
    task = GymnasiumTask(Scripted(spaces.Discrete(1), spaces.Discrete(1), ending={1: ending}), discount=0.9)
    result = train(task, QLearning(critic_step=1), 2, compiled=False)
    assert result.steps.tolist() == [[1, 1]] and result.final_parameters[0, -1] == pytest.approx(value)


def test_an_endless_episode_meets_the_cap():
    for task, steps in [
        (Scripted(), 1000),
        (wrappers.TimeLimit(Scripted(), 1200), 1200),
        (GymnasiumTask(Scripted(), horizon=7), 7),
        (GymnasiumTask(wrappers.TimeLimit(Scripted(), 5), horizon=9), 9),
        (wrappers.TimeLimit(wrappers.TimeLimit(Scripted(), 5), 9), 5),
    ]:
        assert train(task, LEARNERS[0], 1).steps.item() == steps


def test_discrete_spaces_may_start_anywhere():
    actions, tell = listener("step")
    task = GymnasiumTask(Scripted(tell=tell), horizon=20)
    path = rollout(task, blank_options(task, 2))
    assert set(actions) == {-7, -6} and (path.actions - 7 == actions).all() and set(path.states) < {0, 1, 2}


@given(st.sampled_from([(), (1,), (2, 3)]), st.sampled_from([np.float32, np.float64, np.int16, np.uint8]))
def test_box_actions_are_new_arrays_within_the_space(shape, dtype):
    actions, tell = listener("step")
    space = spaces.Box(0, 3, shape, dtype)
    task = GymnasiumTask(Scripted(spaces.Box(-1, 1, (2, 1)), space, tell), horizon=20)
    path = rollout(task, blank_options(task, 1, noise=5))
    assert all(action in space and action.dtype == dtype for action in actions)
    tolerance = 0.5 if np.issubdtype(dtype, np.integer) else 1e-6
    assert abs(np.reshape(actions, (20, -1)) - path.actions.clip(0, 3)).max() <= tolerance
    assert path.states.shape == (21, 2)


@pytest.mark.parametrize(
    ("space", "count"),
    [
        (spaces.Discrete(3, start=-1), 3),
        (spaces.MultiBinary((2, 2)), 16),
        (spaces.MultiDiscrete([2, 3], start=[-1, 4]), 6),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3, start=1)]), 6),
        (spaces.Dict(b=spaces.Discrete(2), a=spaces.Tuple([spaces.MultiBinary(2)])), 8),
    ],
)
def test_a_product_of_finite_spaces_is_numbered_one_to_one(space, count):
    task = GymnasiumTask(Scripted(space, space))
    elements = [task.action_for(number) for number in range(count)]
    assert task.states == task.actions == count and all(element in space for element in elements)
    assert [task.state_of(element) for element in elements] == list(range(count))


def test_blackjack_is_a_table_of_states():
    env = gymnasium.make("Blackjack-v1")
    assert GymnasiumTask(env).state_of((21, 10, 1)) == np.ravel_multi_index((21, 10, 1), (32, 11, 2))
    returns = train(env, LEARNERS[1], 20_000).returns
    assert returns[0, -5000:].mean() > -0.2  # random play earns about −0.39


def test_a_controller_acts_within_a_single_precision_box():
    env = gymnasium.make("Pendulum-v1")
    controller = Controller(blank_options(env, 2, noise=9), task=env)
    seen, _ = env.reset(seed=0)
    assert all(controller.act(seen) in env.action_space for _ in range(20))


PICTURE = spaces.Box(0, 255, (3, 3, 3), np.uint8)


@pytest.mark.parametrize(
    "space",
    [
        spaces.MultiBinary(30),
        spaces.Tuple([PICTURE, spaces.Discrete(4)]),
        spaces.Tuple([spaces.Text(9), PICTURE]),
        spaces.Dict(image=PICTURE, direction=spaces.Discrete(4), mission=spaces.Text(9)),
    ],
)
def test_the_advice_on_a_refused_space_works(space):
    env = Scripted(space)
    with pytest.raises(ValueError, match="Use gymnasium") as caught:
        GymnasiumTask(env)
    advised = eval(str(caught.value).partition("Use ")[2], {"gymnasium": gymnasium, "env": env})
    assert train(GymnasiumTask(advised, horizon=3), LEARNERS[0], 1, compiled=False).steps.item() == 3


@pytest.mark.parametrize("wrapper", [wrappers.NormalizeObservation, wrappers.NormalizeReward])
def test_running_statistics_are_refused_until_they_are_frozen(wrapper):
    env = wrapper(gymnasium.make("CartPole-v1"))
    with pytest.raises(ValueError, match=f"{wrapper.__name__} keeps running statistics"):
        train(wrappers.RecordEpisodeStatistics(env), LEARNERS[0], 1)
    env.reset(seed=0)
    for action in (0, 1, 1, 0):
        env.step(action)
    env.update_running_mean = False
    task = GymnasiumTask(env).copy()
    ours = task.reset(np.random.default_rng(0))
    theirs, _ = env.reset(seed=int(np.random.default_rng(0).random() * 2**31))
    assert (ours == theirs).all() and task.step(ours, 0, None)[1] == env.step(0)[1]


class Rebuilt(Scripted, gymnasium.utils.EzPickle):
    def __init__(self, size=3):
        super().__init__(spaces.Discrete(size))
        gymnasium.utils.EzPickle.__init__(self, size)


@pytest.mark.filterwarnings("error::UserWarning:hopt_core", "ignore:.*WARN")
def test_an_ezpickle_environment_is_saved_with_its_result(tmp_path, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Rebuilt-v0", Rebuilt, max_episode_steps=4)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    task = GymnasiumTask(gymnasium.make("Rebuilt-v0", size=5), horizon=6)
    train(task, LEARNERS[0], 1, compiled=False).save(tmp_path / "result.npz")
    loaded = Result.load(tmp_path / "result.npz")
    assert loaded.task.states == 5 and len(rollout(loaded.task, loaded.policy()).rewards) == 6


class Simulated(gymnasium.Env, gymnasium.utils.EzPickle):
    """It pays `wage` and `bonus` for each step, through a connection of its own."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(2)
    connections = itertools.count()

    def __init__(self):
        gymnasium.utils.EzPickle.__init__(self)
        self.wage = 1.0
        self.model = {"bonus": np.zeros(1)}
        self.simulator = threading.Lock()
        self.connection = next(self.connections)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.wage + self.model["bonus"][0], False, False, {}


def test_changes_to_an_ezpickle_environment_reach_its_copies_but_its_connection_does_not():
    env = Simulated()
    env.wage = 3.0
    env.model["bonus"][0] = 0.5
    result = train(GymnasiumTask(env, horizon=2), LEARNERS[0], 1, runs=2, compiled=False)
    assert result.returns.tolist() == [[7.0], [7.0]]
    twin = copy_of(env)
    assert twin.connection != env.connection and twin.simulator is not env.simulator
    assert twin.model is not env.model


def test_every_copy_that_was_stepped_is_closed_without_waiting_for_the_collector():
    heard, tell = listener("all")
    env = wrappers.TimeLimit(Scripted(tell=tell), 3)
    train(env, LEARNERS[0], 2, evaluation_episodes=1)  # the compiler keeps what it saw until it is collected
    gc.collect()
    heard.clear()
    gc.disable()
    try:
        train(env, LEARNERS[0], 2, runs=30, evaluation_episodes=1)
    finally:
        gc.enable()
    opened = sum(what == "reset" and seed is not None for what, seed in heard)
    assert heard.count(("close", None)) == opened >= 60


@pytest.mark.parametrize("space", [spaces.MultiBinary(30), spaces.Tuple([PICTURE]), spaces.Text(3)])
def test_other_spaces_are_refused_by_name(space):
    with pytest.raises(ValueError, match=f"observation space is {type(space).__name__}"):
        train(Scripted(observations=space), LEARNERS[0], 1)
    with pytest.raises(ValueError, match=f"action space is {type(space).__name__}"):
        train(Scripted(actions=space), LEARNERS[0], 1)


def test_what_is_not_one_copyable_environment_is_refused():
    locked = Scripted()
    locked.lock = threading.Lock()
    for task, message in [
        ("Taxi-v4", r"gymnasium\.make\('Taxi-v4'\)"),
        (gymnasium.make_vec("CartPole-v1", 2), "single Gymnasium environment"),
        (locked, "its own copy"),
    ]:
        with pytest.raises(ValueError, match=message):
            train(task, LEARNERS[0], 1)


@pytest.mark.parametrize(
    ("space", "seen", "message"),
    [
        (spaces.Discrete(3, start=5), 8, r"observation 8 is outside range\(5, 8\)"),
        (
            spaces.MultiDiscrete([2] * 18),
            np.eye(18, dtype=int)[17] * 7,
            "coordinate 17 of the observation is 7",
        ),
        (spaces.Box(0, 1, (2,)), [0, np.nan], "coordinate 1 of the observation is NaN"),
        (spaces.Box(0, 1, (2,)), [0, 0, 0], r"shape \(3,\), but its space has \(2,\)"),
    ],
)
def test_a_bad_observation_is_shown(space, seen, message):
    with pytest.raises(ValueError, match=message):
        GymnasiumTask(wrappers.TransformObservation(Scripted(space), lambda _: seen, None)).reset(
            np.random.default_rng(0)
        )


def test_a_reward_may_be_an_array_of_one_number_but_no_vector():
    def paying(reward):
        return GymnasiumTask(wrappers.TransformReward(Scripted(), lambda _: reward), horizon=2)

    assert train(paying(np.array([2.0])), LEARNERS[0], 1).returns == 4
    with pytest.raises(ValueError, match=r"is a vector.*TransformReward"):
        train(paying(np.ones(2)), LEARNERS[0], 1)


def test_the_old_api_is_named_with_its_wrapper():
    class FourValues(Scripted):
        def step(self, action):
            return 5, 0.0, False, {}

    class NoInfo(Scripted):
        def reset(self, *, seed=None, options=None):
            return 5

    old = type("Env", (), {"__module__": "gym.core", "step": None})
    for env in (FourValues(), wrappers.TimeLimit(FourValues(), 5), NoInfo(), old(), old):
        with pytest.raises(ValueError, match=r"shimmy.GymV21CompatibilityV0"):
            train(env, LEARNERS[0], 1)


def test_a_picture_is_a_state():
    env = wrappers.TimeLimit(Scripted(spaces.Box(0, 255, (84, 84), np.uint8)), 3)
    assert train(env, LEARNERS[0], 1).policy().features.size == 1 + 3 * 84 * 84


@pytest.mark.parametrize("error", [KeyError("slip"), KeyboardInterrupt()])
@pytest.mark.parametrize("compiled", [True, False])
def test_the_environments_own_exception_reaches_the_caller(error, compiled):
    class Failing(Scripted):
        def step(self, action):
            raise error

    with pytest.raises(type(error)) as caught:
        train(Failing(), LEARNERS[0], 3, compiled=compiled)
    assert caught.value is error


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.filterwarnings("error")  # an exception that ctypes discards becomes a warning
def test_ctrl_c_is_never_lost_wherever_it_arrives():
    task = GymnasiumTask(Scripted())
    policy = blank_options(task, 2)
    evaluate(task, policy, 1)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(10):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.03)
                evaluate(task, policy, 200)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def test_tables_give_the_optimum_worked_by_hand():
    lake = GymnasiumTask(gymnasium.make("FrozenLake-v1", is_slippery=False), discount=0.9)
    assert value_iteration(lake).expected_return == pytest.approx(0.9**5)  # six steps
    cliff = value_iteration(gymnasium.make("CliffWalking-v1"))
    assert cliff.expected_return == pytest.approx(-(1 - 0.99**13) / 0.01)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalkingSlippery-v1", "Taxi-v4"])
def test_optimal_values_solve_the_environments_own_table(name):
    env = gymnasium.make(name)
    table, values = env.unwrapped.P, value_iteration(env).values
    for state in np.flatnonzero(env.unwrapped.initial_state_distrib):
        backups = [
            sum(p * (r + 0.99 * values[s] * (not end)) for p, s, r, end in row)
            for row in table[state].values()
        ]
        assert values[state] == pytest.approx(max(backups))


class Shaped(FrozenLakeEnv):
    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward - 0.01, *rest


class RicherGoal(FrozenLakeEnv):
    """Only the last step of a long way differs from the table."""

    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, 10 * reward, *rest


class Drifting(gymnasium.Wrapper):
    """Every outcome is listed, but the probabilities are not those of the table."""

    def __init__(self, real, listed):
        super().__init__(FrozenLakeEnv(success_rate=real))
        self.P = FrozenLakeEnv(success_rate=listed).P


class Doubled(gymnasium.RewardWrapper):
    """It brings its own, true table."""

    def __init__(self, env):
        super().__init__(env)
        self.P = {
            state: {action: [(p, s, 2 * r, end) for p, s, r, end in row] for action, row in rows.items()}
            for state, rows in env.P.items()
        }

    def reward(self, reward):
        return 2 * reward


@pytest.mark.parametrize("make", [lambda: FrozenLakeEnv(map_name="8x8"), TaxiEnv])
def test_a_true_table_on_a_wrapper_is_used(make):
    assert value_iteration(Doubled(make())).values == pytest.approx(2 * value_iteration(make()).values)


def test_an_environments_table_pays_for_the_transition():
    mdp, rng = GymnasiumTask(FrozenLakeEnv(), discount=1).mdp(), np.random.default_rng(0)
    assert {mdp.step(14, 2, rng)[:2] for _ in range(50)} == {(10, 0), (14, 0), (15, 1)}
    assert value_iteration(mdp).expected_return == pytest.approx(14 / 17)


def test_a_hole_is_not_mistaken_for_the_goal():
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
    with pytest.raises(ValueError, match=r"to=\[15\]"):
        fewest_steps(lake)
    assert fewest_steps(lake, to=[15]) == 6
    assert fewest_steps(gymnasium.make("CliffWalking-v1")) == 13


@pytest.mark.parametrize("wrap", [lambda env: env, gymnasium.Wrapper])
def test_a_start_that_is_already_the_end_is_worth_nothing(wrap):
    env = FrozenLakeEnv(desc=["SG"], is_slippery=False)
    env.initial_state_distrib = np.array([0.75, 0.25])
    assert value_iteration(wrap(env)).expected_return == 0.75


def unvisited():
    env = Doubled(FrozenLakeEnv(desc=["SGF"], is_slippery=False))
    env.P[0][0] = [(1 - 1e-9, 0, 0, False), (1e-9, 2, 0, False)]
    return env


def test_a_table_that_no_trial_can_confirm_is_used_on_request():
    assert value_iteration(GymnasiumTask(unvisited()).mdp(check=False)).expected_return == 2


def quitting():
    env = FrozenLakeEnv()
    env.P[0][0] = [(1.0, 0, 0, True)]
    return env


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: gymnasium.make("CartPole-v1"), "not both Discrete"),
        (Scripted, "no attribute P"),
        (lambda: wrappers.ClipReward(FrozenLakeEnv(), 0, 0.5), "ClipReward"),
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle_passenger"),
        (Shaped, "does not list"),
        (lambda: RicherGoal(map_name="8x8"), "does not list: state 63, reward 10"),
        (lambda: Drifting(0.75, 0.8), "tries, but the table gives"),
        (unvisited, "never came to action 0 in state 2"),
        (quitting, "state 0 ends some episodes"),
    ],
)
def test_a_missing_or_false_table_is_refused(make, reason):
    with pytest.raises(ValueError, match=f"has no transition table.*{reason}"):
        value_iteration(make())


CHAIN = FiniteMDP([[[0.5, 0.5]], [[0, 1]]], [[1], [0]], 0.9, [1, 0], terminal=[1])


@pytest.mark.filterwarnings("error", "ignore:.*symmetric and normalized")
@pytest.mark.parametrize("task", [FourRooms(), Pendulum(), Pinball(), CHAIN], ids=lambda t: type(t).__name__)
def test_our_tasks_pass_check_env(task):
    check_env(to_gymnasium(task))


def test_an_exported_task_is_made_again_from_its_spec():
    assert gymnasium.make(to_gymnasium(CHAIN).spec, render_mode=None).reset(seed=0) == (0, {})


def test_an_exported_task_steps_as_the_task_does():
    task, env = Pendulum(horizon=3), to_gymnasium(Pendulum(horizon=3))
    state, _ = env.reset(seed=0)
    for step in (1, 2, 3):
        expected, reward, _ = task.step(tuple(state), np.array([7.0]), None)
        state, *outcome, _ = env.step(np.array([50.0]))
        assert tuple(state) == expected and outcome == [reward, False, step == 3]


def test_an_exported_task_states_its_true_limits():
    env = to_gymnasium(Pendulum(horizon=300))
    assert env.spec.max_episode_steps == 300
    seen = [env.reset(seed=0)[0]]
    for _ in range(300):
        seen.append(env.step([np.copysign(7, seen[-1][1])])[0])
    assert max(abs(speed) for _, speed in seen) > 13 and all(state in env.observation_space for state in seen)
    table = to_gymnasium(Pinball())
    table.reset(seed=0)
    pushes = np.random.default_rng(0).integers(4, size=100).repeat(15)
    assert all(table.step(push)[0] in table.observation_space for push in pushes)


def test_an_exported_goal_moves_and_a_new_seed_brings_it_back():
    env = to_gymnasium(FourRooms(move_goal_at=2))
    goals = [(env.reset(seed=seed), env.episode.task.goal[0])[1] for seed in (0, None, None, 0)]
    assert goals[0] == goals[1] == goals[3] != goals[2]
    with pytest.raises(ValueError, match="not in Discrete"):
        env.step(4)


def test_gymnasium_is_not_imported_without_an_environment():
    code = (
        "import sys, hopt_core as h; h.to_gymnasium, h.sweep;"
        "h.train(h.FourRooms(), h.OptionCritic(), 1, compiled=False); assert 'gymnasium' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
