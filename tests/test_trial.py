"""Users' compiled code is first run beside the interpreter, and refused if the two differ."""

import numpy as np
import pytest
from users_code import cell, run

from hopt_core import CompileError, GridWorld, OptionCritic, analyze, blank_options, evaluate, train

GRID = GridWorld("S.G", horizon=10)
OVERLAP = "x = np.ones(5); x[1:] += x[:-1]"  # x[4] is 2 in Python, and 5 compiled
TASK = """
class Shop(Task):
    compiled = True
    states, actions, horizon = 2, 2, 3
    def __init__(self):
        self.day, self.note, self.small = np.zeros(1), "text", np.zeros(1, np.int8)
    def reset(self, rng):
        {first}
    def step(self, state, action, rng):
        {body}
        return 0, reward, False
"""


def played(body, first="return 0"):
    task = cell(TASK.format(body=body, first=first))["Shop"]()
    return evaluate(task, blank_options(task, 1), 2).returns.tolist()


@pytest.mark.parametrize(
    ("body", "difference"),
    [
        (f"{OVERLAP}; reward = x[4]", "the reward is 5.0, and in Python 2.0"),
        (f"{OVERLAP}; reward = 0; self.day[0] = x[4]", r"Shop.day is \[5.\], and in Python \[2.\]"),
        ("self.day[0] += 1; reward = 2 ** int(self.day[0] * 20)", "the reward is"),
        ("reward = np.random.random()", "the reward is"),
    ],
)
def test_a_task_that_means_something_else_when_compiled_is_refused(body, difference):
    with pytest.raises(CompileError, match=f"Shop means something else when compiled: {difference}"):
        played(body)


def test_its_reset_is_tried_too():
    with pytest.raises(CompileError, match="the first state is 1, and in Python 0"):
        played("reward = 0", f"{OVERLAP}; return int(x[4] > 3)")


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("reward = rng.poisson(-2)", ValueError),
        ("reward = 0; self.small[0] = 201", OverflowError),
        ("reward = self.day.flat[10**10]", IndexError),
    ],
)
def test_what_python_refuses_is_never_run_compiled(body, error):
    with pytest.raises(error):
        played(body)


def test_an_index_is_still_checked_after_the_trial():
    task = cell(
        TASK.format(body="self.day[0] += 1; reward = self.small[int(self.day[0]) // 1000]", first="return 0")
    )
    with pytest.raises(IndexError):
        evaluate(task["Shop"](), blank_options(task["Shop"](), 1), 400)


def test_chaos_and_single_precision_are_no_differences():
    body = "x = np.float32(self.day[0] or 0.3); self.day[0] = 3.99 * x * (1 - x); reward = self.day[0] > 0"
    assert played(body) == [3, 3]


@pytest.mark.parametrize(
    "body", ["self.count = 1; reward = 1", "reward = len(self.note)", "reward = math.dist((0,), (1,))"]
)
def test_what_numba_cannot_compile_is_named_with_its_line_and_the_way_out(body):
    with pytest.raises(
        CompileError, match=r"(?s)Shop.step cannot be compiled, at line 10 .*without `compiled = True`"
    ):
        played(body)


PART = f"""
class Stop(Termination):
    def stop_probability(self, weights, option, x):
        {OVERLAP.replace("x", "y")}
        return y[4] / 10
class Seen(Features):
    size = 1
    def encode(self, state, out):
        {OVERLAP}
        out[0] = x[4]
"""


@pytest.mark.parametrize(
    "use",
    [
        evaluate,
        lambda task, policy: analyze(task, policy).expected_return,
        lambda task, policy: train(task, OptionCritic(policy), 1),
    ],
)
def test_so_is_a_part_or_a_feature_wherever_it_is_compiled(use):
    own = cell(PART)
    blank = blank_options(GRID, 1)
    for name, policy in [
        ("Stop", blank.replace(termination=own["Stop"]([[]]))),
        ("Seen", blank.replace(features=own["Seen"]())),
    ]:
        with pytest.raises(CompileError, match=f"{name} means something else"):
            use(GRID, policy)


AGENT = """
from hopt_core.learners.learner import Agent, Learner
from hopt_core.policies.playing import play
from hopt_core.policies.scores import Sampler
class Mine(Learner):
    def agent(self, task, policy, rng):
        return Counting(policy)
class Counting(Agent):
    def __init__(self, policy):
        super().__init__(policy, np.zeros(1), 0)
        self.sampler = Sampler()
    def learn(self, episode, number, rng):
        play(self.policy, episode, self.sampler, rng)
        {}
        self.critic_weights[0] += x[4]
"""


def test_so_is_an_agent():
    assert train(GRID, cell(AGENT.format("x = np.ones(5)"))["Mine"](), 3).final_critic == 3
    learner = cell(AGENT.format(OVERLAP))["Mine"]()
    with pytest.raises(CompileError, match=r"Counting means something else.*critic_weights"):
        train(GRID, learner, 3)
    assert train(GRID, learner, 3, compiled=False).final_critic == 6


RULE = """
class Base(Record):
    def half(self, k):
        return k / 2
class Rule(Base):
    def apply(self, k, rng):
        {body}
    def __init__(self):
        self.table, self.mixed = np.arange(3.0), (1, 2.5, (np.float32(1), True), np.arange(6).reshape(2, 3).T[::2])
        self.wave, self.byte, self.inner = np.complex128(1j), np.int8(-3), (Base(), Base())
    @staticmethod
    def twice(k):
        return 2 * k
class Config:
    WAGE = 3
"""


def call(rule, k, rng):
    return rule.apply(k, rng)


@pytest.mark.parametrize(
    "body",
    [
        "return rng.integers(4), rng.integers(2, 9), rng.integers(1), rng.integers(3, endpoint=True)",
        "return rng.choice(7), rng.choice(self.table), rng.choice([4, 5, 6]), rng.choice((0.5, 1.5))",
        "return [rng.choice(3, p=[0.2, 0, 0.8]) + rng.choice(self.table, p=self.table / 3) for _ in range(30)]",
        "return np.clip(k + 5, 0, 2), np.clip(self.table, 0, 1).sum(), float(k == 0)",
        "return self.twice(4), Rule.twice(5), Base.half(self, 3), Config.WAGE",
        "return self.mixed[:3], self.mixed[3][1, 1], self.mixed[3].sum(), self.wave, self.byte, self.inner[1].half(3)",
    ],
)
def test_compiled_it_gives_pythons_result_and_leaves_the_same_random_stream(body):
    def outcome(compiled):
        rng = np.random.default_rng(5)
        return run(call, compiled, cell(RULE.format(body=body))["Rule"](), 0, rng), rng.random()

    assert outcome(compiled=True) == outcome(compiled=False)
