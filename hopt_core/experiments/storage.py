"""The file of a result: one .npz, with its arrays and a description in JSON. It holds no pickle."""

import json
import warnings
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from hopt_core.experiments.recipes import Arrays, decode, encode
from hopt_core.experiments.run import Experiment
from hopt_core.foundation.files import replacing

FORMAT = 1
BUILT = ("task", "learner")  # the fields of an experiment that need classes


class Unavailable:
    """Stands in for a task or a learner that could not be rebuilt, and says why whenever it is used.

    It keeps the recipe and the arrays that recipes refer to, so that saving again loses nothing.
    """

    def __init__(self, role: str, reason: str, recipe: dict[str, Any], arrays: Arrays) -> None:
        self.role, self.reason, self.recipe = role, reason, recipe
        self.arrays = {name: array for name, array in arrays.items() if name.startswith("array_")}

    def __repr__(self) -> str:
        return f"<the {self.role} is not available: {self.reason}. Or use Result.load(path, {self.role}=...)>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise ValueError(repr(self)[1:-1])


def write_arrays(path: Path, arrays: Arrays) -> None:
    with replacing(path) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def read_arrays(path: Path) -> Arrays:
    with path.open("rb") as file:
        try:
            if member := zipfile.ZipFile(file).testzip():
                raise ValueError(f"the checksum of {member} is wrong")
            file.seek(0)
            return dict(np.load(file, allow_pickle=False))
        except MemoryError:
            raise
        except Exception as error:  # damage has a dozen kinds, depending on the byte that it hits
            raise ValueError(f"{path} is damaged, or is not a saved result: {error}") from None


def save(path: Path, experiment: Experiment, notes: dict[str, Any], curves: Arrays) -> None:
    missing = [value for value in vars(experiment).values() if isinstance(value, Unavailable)]
    arrays: Arrays = dict(missing[0].arrays) if missing else {}
    recipes = {}
    for field in fields(experiment):
        value = getattr(experiment, field.name)
        try:
            recipes[field.name] = value.recipe if isinstance(value, Unavailable) else encode(value, arrays)
        except Exception as error:  # the runs are worth keeping, whatever a user's constructor does
            recipes[field.name] = {"unavailable": str(error)}
            warnings.warn(
                f"saved without its {field.name}: {error}. To use it, Result.load(path, {field.name}=...)",
                stacklevel=3,
            )
    text = json.dumps({"format": FORMAT, **notes, "curves": list(curves), "experiment": recipes})
    write_arrays(path, {"description": np.frombuffer(text.encode(), np.uint8), **curves, **arrays})


def load(path: Path, given: dict[str, Any]) -> tuple[Experiment, dict[str, Any], dict[str, Any]]:
    """What `save` was handed. `given` replaces fields of the experiment."""
    arrays = read_arrays(path)
    try:
        notes = json.loads(arrays["description"].tobytes())
        if notes["format"] <= FORMAT:
            recipes, curves = notes["experiment"], {name: arrays[name] for name in notes["curves"]}
            plain = {name: decode(recipe, arrays) for name, recipe in recipes.items() if name not in BUILT}
            built = {role: given.get(role) or _rebuilt(role, recipes[role], arrays) for role in BUILT}
            return (
                Experiment(**plain, **built),
                {name: notes[name] for name in ("settings", "versions")},
                curves,
            )
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{path} is damaged, or is not a saved result: {error!r}") from None
    raise ValueError(
        f"{path} has format {notes['format']}, but this hopt reads only up to {FORMAT}; upgrade it"
    )


def _rebuilt(role: str, recipe: dict[str, Any], arrays: Arrays) -> Any:
    if "unavailable" in recipe:
        return Unavailable(role, recipe["unavailable"], recipe, arrays)
    try:
        return decode(recipe, arrays)
    except Exception as error:  # the curves need no class, so the result still opens
        return Unavailable(role, str(error), recipe, arrays)
