"""Gymnasium environments as tasks, by Gymnasium's contract, and our tasks as environments."""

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
    blank_options,
    evaluate,
    rollout,
    to_gymnasium,
    train,
    value_iteration,
)

gymnasium = pytest.importorskip("gymnasium")
from gymnasium import spaces, wrappers  # noqa: E402
from gymnasium.envs.toy_text import FrozenLakeEnv  # noqa: E402
from gymnasium.utils.env_checker import check_env  # noqa: E402

LEARNERS = [OptionCritic(options=2), NaturalActorCritic(options=2)]


class Scripted(gymnasium.Env):
    """Stays where it is, and reports each call to a function, which deep copies share."""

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


def listener(kind):
    heard = []
    return heard, lambda what, value: heard.append(value) if what == kind else None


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
    assert result.returns[:, episodes * 3 // 4 :].mean() > level and not result.diverged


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


@pytest.mark.parametrize("space", [spaces.MultiBinary(2), spaces.Tuple([spaces.Discrete(2)]), spaces.Text(3)])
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


def test_bad_observations_are_refused():
    outside = wrappers.TransformObservation(Scripted(), lambda seen: 8, None)
    with pytest.raises(ValueError, match="outside range"):
        train(outside, LEARNERS[0], 1)
    lost = wrappers.TransformObservation(gymnasium.make("CartPole-v1"), lambda seen: seen * np.nan, None)
    with pytest.raises(ValueError, match="NaN"):
        train(lost, LEARNERS[0], 1)


@pytest.mark.parametrize("error", [KeyError("slip"), KeyboardInterrupt()])
@pytest.mark.parametrize("compiled", [True, False])
def test_the_environments_own_exception_reaches_the_caller(error, compiled):
    task = GymnasiumTask(Scripted(tell=lambda what, _: armed and what == "step" and _raise(error)))
    armed = False
    learner = LEARNERS[0].resolve(task)
    armed = True
    with pytest.raises(type(error)) as caught:
        train(task, learner, 3, compiled=compiled)
    assert caught.value is error


def _raise(error):
    raise error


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


def test_an_exported_task_steps_as_the_task_does():
    task, env = Pendulum(horizon=3), to_gymnasium(Pendulum(horizon=3))
    state, _ = env.reset(seed=0)
    for step in (1, 2, 3):
        expected, reward, _ = task.step(tuple(state), np.array([7.0]), None)
        state, *outcome, _ = env.step(np.array([50.0]))
        assert tuple(state) == expected and outcome == [reward, False, step == 3]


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
