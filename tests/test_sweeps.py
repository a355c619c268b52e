"""Sweeps give what `train` gives, wherever they run, and reuse only what is truly the same."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import Executor, Future

import numpy as np
import pytest

from hopt_core import FiniteMDP, GridWorld, OptionCritic, QLearning, blank_options, sweep, train
from hopt_core.experiments import shelves
from hopt_core.foundation.fingerprints import fingerprint

GRID, LEARNER = GridWorld("S..G", horizon=20), OptionCritic(options=2)


def quick(task=GRID, learner=LEARNER, over=None, episodes=3, runs=2, **settings):
    return sweep(task, learner, over or {}, episodes, runs, compiled=False, **settings)


def same(first, second):
    names = ("steps", "returns", "final_parameters", "final_critic", "expected_return", "option_steps")
    return first.settings == second.settings and all(
        np.array_equal(getattr(first, name), getattr(second, name)) for name in names
    )


def cell(source, **namespace):
    """Run code as a notebook does: in `__main__`, with no file."""
    namespace["__name__"] = "__main__"
    exec(source, namespace)
    return namespace


WALK = """
from hopt_core import Task
BONUS = {"left": 0.0}
def prize(scale=1.0):
    return 2.0 * scale
class Walk(Task):
    states, actions, horizon = 3, 2, 10
    def reset(self, rng):
        return self.first()
    def step(self, state, action, rng):
        return state + action, prize() * action + BONUS["left"], state + action == self.states - 1
    @staticmethod
    def first():
        return 0
"""


def test_every_combination_is_what_train_returns():
    over = {"options": [1, 3], "slip_probability": np.array([0, 0.5]), "seed": range(4, 6)}
    trials = quick(over=over, runs=3)
    assert len(trials) == 8 and trials[5].settings == {"options": 3, "slip_probability": 0, "seed": 5}
    for settings, result, _ in trials:
        task = GridWorld("S..G", slip_probability=settings["slip_probability"], horizon=20)
        assert same(
            result,
            train(task, OptionCritic(options=settings["options"]), 3, 3, settings["seed"], compiled=False),
        )


def test_a_list_of_settings_may_swap_the_task_and_the_learner():
    other = GridWorld("G.S")
    (trial,) = quick(over=[{"task": other, "learner": QLearning(), "epsilon": 0.5}], runs=130)
    assert same(trial.result, train(other, QLearning(epsilon=0.5), 3, 130, compiled=False))


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({"step_sise": [1]}, "Did you mean 'step_size'"),
        ({"step_size": 1}, "list of at least one"),
        ({"slip": "direction"}, "list of at least one"),
        ({"seed": []}, "list of at least one"),
        ({"seed": [0, -1]}, "seed=-1"),
        ({"discount": [0.9, 1.5]}, "discount=1.5"),
        ({"episodes": [10**7] * 2000}, "GB"),
    ],
)
def test_bad_settings_are_refused_before_any_work(over, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        quick(over=over, folder=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_task_changed_by_hand_is_not_silently_rebuilt():
    task = GridWorld("S..G")
    task.horizon = 5
    with pytest.raises(ValueError, match="would lose its horizon"):
        quick(task, over={"discount": [0.5]})


class Interrupted(Executor):
    """Finishes a few jobs; the next meets Ctrl-C."""

    def __init__(self, jobs):
        self.jobs = jobs

    def submit(self, function, *args):
        future, self.jobs = Future(), self.jobs - 1
        if self.jobs >= 0:
            future.set_result(function(*args))
        elif self.jobs == -1:
            future.set_exception(KeyboardInterrupt())
        return future


def test_an_interrupted_sweep_resumes_from_its_finished_runs(tmp_path):
    settings = {"over": {"seed": [0, 1]}, "evaluation_episodes": 1}
    with pytest.raises(KeyboardInterrupt):
        quick(**settings, runs=3, folder=tmp_path, executor=Interrupted(4))
    resumed = quick(**settings, runs=4, folder=tmp_path)
    assert [trial.reused for trial in resumed] == [3, 1]
    next(tmp_path.glob("*/0.npz")).write_bytes(b"damaged")
    mended = quick(**settings, runs=4, folder=tmp_path)
    assert sum(trial.reused for trial in mended) == 7
    for fresh, *others in zip(quick(**settings, runs=4), resumed, mended):
        assert all(same(fresh.result, other.result) for other in others)


def chain(prize):
    rewards = np.zeros((40, 1))  # larger than any array that `settings` spells out
    rewards[-1] = prize
    return FiniteMDP(np.full((40, 1, 40), 1 / 40), rewards, 0.9, np.full(40, 1 / 40), horizon=3)


def test_no_other_setting_is_ever_reused(tmp_path, monkeypatch):
    nudged, edited = blank_options(GRID, 2), GRID.copy()
    nudged.parameters[0], edited.discount = 1e-9, 0.5
    variants = [
        {},
        {"seed": 1},
        {"episodes": 4},
        {"evaluation_episodes": 1},
        {"record_parameters": True},
        {"learner": OptionCritic(options=2, margin=0.01)},
        {"learner": OptionCritic(blank_options(GRID, 2))},
        {"learner": OptionCritic(nudged)},
        {"task": edited},
        {"task": chain(1)},
        {"task": chain(2)},
    ]
    for reused in (0, 2):
        assert [quick(**variant, folder=tmp_path)[0].reused for variant in variants] == [reused] * len(
            variants
        )
    monkeypatch.setattr(shelves, "SOURCE", "an edit to the package")
    assert quick(folder=tmp_path)[0].reused == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2.0 * scale", "3.0 * scale"),
        ("scale=1.0", "scale=1.5"),
        ('"left": 0.0', '"left": 0.5'),
        ("3, 2, 10", "3, 2, 11"),
        ("return 0", "return 1"),
        ("* action +", "* action -"),
    ],
)
def test_an_edit_to_a_users_code_is_never_reused(old, new, tmp_path):
    sources = [WALK, f"\n\nstates = 'unrelated'{WALK}", WALK.replace(old, new)]
    assert [quick(cell(source)["Walk"](), folder=tmp_path)[0].reused for source in sources] == [0, 2, 0]


def test_environments_are_told_apart_by_their_contents(tmp_path):
    gymnasium = pytest.importorskip("gymnasium")
    lakes = [gymnasium.make("FrozenLake-v1", is_slippery=slippery) for slippery in (True, False, True, True)]
    lakes[2].unwrapped.P[0][0] = [(1.0, 15, 1, True)]
    assert lakes[3].spec
    lakes += [
        gymnasium.wrappers.TransformReward(lakes[0], lambda r, gain=gain: gain * r) for gain in (2, 3, 2)
    ]
    assert [quick(lake, folder=tmp_path)[0].reused for lake in lakes] == [0, 0, 0, 2, 0, 0, 2]


def test_contents_that_cannot_be_read_are_refused_only_with_a_folder(tmp_path):
    task = Oven()
    task.lock = threading.Lock()
    assert quick(task)
    with pytest.raises(ValueError, match=r"folder.*lock"):
        quick(task, folder=tmp_path)


def test_a_fingerprint_is_the_same_in_another_process():
    source = f"""{WALK}
from hopt_core import OptionCritic
from hopt_core.foundation.fingerprints import fingerprint
key = fingerprint((Walk(), OptionCritic(options=2).resolve(Walk()), {{"a", "b", "c"}}))
"""
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    printed = subprocess.check_output(
        [sys.executable, "-c", f"{source}print(key)"], env=environment, text=True
    )
    assert printed.strip() == cell(source)["key"] != fingerprint(None)


def test_a_worker_with_other_source_is_refused():
    class Stale(Interrupted):
        def submit(self, function, *args):
            return super().submit(function, args[0], args[1]._replace(source="other source"))

    with pytest.raises(ValueError, match="another version of hopt"):
        quick(executor=Stale(1))


PART = """
from hopt_core import Termination
from hopt_core.foundation.numerics import sigmoid
class Patience(Termination):
    def stop_probability(self, weights, option, x):
        return sigmoid(weights[0] + SLOPE * x.state)
    def score(self, weights, option, x, prediction, stopped, out):
        out[0] += stopped - prediction[1]
"""

FRAGILE = """
import os
from hopt_core import GridWorld
class Fragile(GridWorld):
    def for_run(self, rng):  # the worker that begins the third run dies on the spot
        if os.getpid() != CLIENT:
            with open(LOG, "a") as log:
                print(os.getpid(), file=log, flush=True)
            if len(open(LOG).readlines()) >= 3 and not os.path.exists(LOG + ".killed"):
                open(LOG + ".killed", "w").close()
                os._exit(1)
        return super().for_run(rng)
"""


def test_a_dask_cluster_gives_the_local_results_though_a_worker_dies(tmp_path):
    distributed = pytest.importorskip("distributed")
    defined = cell(PART + FRAGILE, SLOPE=0.3, CLIENT=os.getpid(), LOG=str(tmp_path / "log"))
    task = defined["Fragile"]("S..G", horizon=20)
    policy = blank_options(task, 2).replace(termination=defined["Patience"]([[0.0], [1.0]]), parameters=None)
    arguments = (task, OptionCritic(policy), {"seed": [0, 1]}, 20, 4)
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as cluster,
        distributed.Client(cluster) as client,
    ):
        remote = sweep(*arguments, executor=client.get_executor(), folder=tmp_path / "runs")
    assert (tmp_path / "log.killed").exists() and len(set((tmp_path / "log").read_text().split())) >= 2
    assert all(same(there.result, here.result) for there, here in zip(remote, sweep(*arguments), strict=True))
    assert [trial.reused for trial in sweep(*arguments, folder=tmp_path / "runs")] == [4, 4]


class Oven(GridWorld):
    def __init__(self, temperature=200.0, seed=0):
        super().__init__("S..G", horizon=20)


@pytest.mark.parametrize(("name", "other"), [("temperature", "learner"), ("seed", "train")])
def test_a_name_with_two_owners_must_say_which(name, other):
    with pytest.raises(ValueError, match=f"ambiguous.*(?=.*'task.{name}')(?=.*'{other}.{name}')"):
        quick(Oven(), over={name: [1]})
    (trial,) = quick(Oven(), over={f"task.{name}": [3], f"{other}.{name}": [2]})
    settings = trial.result.settings
    assert (settings["task"][name], settings.get(other, settings)[name]) == (3, 2)


def test_a_kept_run_that_lost_or_changed_a_member_is_made_again(tmp_path):
    (fresh,) = quick(runs=3, folder=tmp_path)
    first, second, _ = sorted(tmp_path.glob("*/*.npz"))
    np.savez(first, **{name: row for name, row in np.load(first).items() if name != "returns"})
    np.savez(second, **dict(np.load(second)) | {"returns": np.zeros(1)})
    (mended,) = quick(runs=3, folder=tmp_path)
    assert mended.reused == 1 and same(mended.result, fresh.result)


def test_finished_runs_are_kept_when_a_later_setting_cannot_start(tmp_path):
    class Late(GridWorld):
        def for_run(self, rng):
            while len(list(tmp_path.glob("*/*.npz"))) < 2 and next(patience, None):
                time.sleep(0.01)
            raise TypeError("it cannot be compiled")

    patience = iter([True] * 500)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TypeError, match="cannot be compiled"):
        patch.setattr(shelves, "_key", lambda experiment: type(experiment.task).__name__)
        quick(over={"task": [GRID, Late("S..G")]}, folder=tmp_path)
    assert sorted(path.name for path in tmp_path.glob("GridWorld/*")) == ["0.npz", "1.npz"]


FAILING = """
import os
from hopt_core import GridWorld
class Failing(GridWorld):
    def for_run(self, rng):
        if not os.path.exists(MENDED):
            raise OSError("not yet mended")
        return super().for_run(rng)
"""


def test_a_sweep_that_failed_on_dask_runs_once_the_cause_is_mended(tmp_path):
    distributed = pytest.importorskip("distributed")
    task = cell(FAILING, MENDED=str(tmp_path / "mended"))["Failing"]("S..G", horizon=20)
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(n_workers=1, processes=False, **loopback) as client:
        executor = client.get_executor()
        with pytest.raises(OSError, match="not yet mended") as kept:  # as a notebook keeps its last error
            quick(task, runs=1, executor=executor)
        (tmp_path / "mended").touch()
        assert same(quick(task, runs=1, executor=executor)[0].result, quick(task, runs=1)[0].result)
        del kept
