"""Results that hopt 0.1.0 and 0.2.0 saved, one for each learner, form and task, open whole and can be carried on."""

import json
from pathlib import Path

import numpy as np
import pytest

from hopt_core import FourRooms, Result, rollout, train
from hopt_core.experiments import recipes
from hopt_core.foundation.records import Record

FILES = sorted((Path(__file__).parent / "data").glob("format_*/*.npz"))
PUBLISHED_CALLS = {  # what the learner was given
    "published_option_critic_rooms": lambda policy: {"options": 2},
    "published_sarsa_rooms": lambda policy: {"update": "sarsa"},
    "published_batch_pendulum": lambda policy: {"policy": policy},
    "published_option_critic_pinball": lambda policy: {"policy": policy},
}
PUBLISHED = [path for path in FILES if path.stem in PUBLISHED_CALLS]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}")


def again(result, **settings):
    return train(result.task, result.learner, 6, runs=2, seed=1, compiled=False, **settings)


@each(FILES)
def test_every_array_and_setting_is_as_it_was_saved(path):
    stored, result = np.load(path), Result.load(path)
    description = json.loads(stored["description"].tobytes())
    assert f"format_{description['format']}" == path.parent.name
    assert result.settings == description["settings"]
    for name in description["curves"]:
        np.testing.assert_array_equal(getattr(result, name), stored[name], strict=True)


@each(FILES)
def test_its_policy_plays_and_training_goes_on_from_it(path):
    result = Result.load(path)
    assert len(rollout(result.final_task(1), result.policy(1)).rewards) > 0
    further = again(result, start_from=result, record_parameters=True)
    np.testing.assert_array_equal(further.parameter_paths[:, 0], result.final_parameters)


@each(FILES)
def test_it_survives_being_saved_again(path, tmp_path):
    result = Result.load(path)
    result.save(tmp_path / "again.npz")
    loaded = Result.load(tmp_path / "again.npz")
    assert loaded.settings == result.settings
    np.testing.assert_array_equal(loaded.policy(1).parameters, result.final_parameters[1])


@each(PUBLISHED)
def test_published_settings_give_the_runs_that_they_gave(path):
    result = Result.load(path)
    learner = type(result.learner)(**PUBLISHED_CALLS[path.stem](result.learner.policy))
    rerun = train(result.task, learner, 6, runs=2, seed=1, compiled=False)
    np.testing.assert_array_equal(rerun.steps, result.steps)
    np.testing.assert_allclose(rerun.final_parameters, result.final_parameters, rtol=1e-7, atol=1e-10)


@pytest.mark.filterwarnings("error")
def test_saving_again_while_a_class_is_missing_loses_nothing(tmp_path, monkeypatch):
    path = next(path for path in FILES if path.stem == "published_option_critic_rooms")
    with monkeypatch.context() as patch:
        patch.delitem(Record.classes, "FourRooms", raising=False)
        patch.setattr(recipes, "_import_our_classes", lambda: None)
        Result.load(path).save(tmp_path / "again.npz")
    assert json.loads(np.load(tmp_path / "again.npz")["description"].tobytes())["format"] == 3
    assert isinstance(Result.load(tmp_path / "again.npz").task, FourRooms)
