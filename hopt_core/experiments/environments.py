"""A Gymnasium environment as the arguments of `gymnasium.make`, and what was changed in it afterwards."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any

from hopt_core.foundation.contents import contents
from hopt_core.foundation.fingerprints import DATA, readable_digests
from hopt_core.foundation.randomness import GENERATORS
from hopt_core.tasks.gymnasium.wrappers import time_limit, wrappers_of

HARMLESS = ("OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics")  # they change no step


def environment_recipe(env: Any) -> list[Any]:
    """The arguments of `environment` that give this one."""
    if env.spec is None:
        raise ValueError(f"{env} is not as gymnasium.make returns it")
    recipe: list[Any] = [env.spec.id, time_limit(env), env.spec.kwargs]
    with closing(environment(*recipe)) as made, closing(environment(*recipe)) as again:
        if _wrappers(made) != _wrappers(env):
            raise ValueError(f"{env} is not as gymnasium.make returns it")
        first, second = readable_digests(made.unwrapped), readable_digests(again.unwrapped)
    attributes = {}
    states = {}
    for name, digest in readable_digests(env.unwrapped).items():
        value = vars(env.unwrapped)[name]
        is_unsteady = first.get(name) != second.get(name) and not isinstance(
            value, DATA
        )  # as a connection is
        if digest == first.get(name) or is_unsteady or name == "spec" or isinstance(value, GENERATORS):
            continue
        if name in first and isinstance(value.__getstate__(), bytes):  # as a MuJoCo model's is
            states[name] = value.__getstate__()
        else:
            attributes[name] = value
    simulators = {id(vars(env.unwrapped)[name]) for name in states}
    for name, value in list(attributes.items()):
        if simulators & set(map(id, contents(value))):  # it differs by holding one, as MuJoCo's renderer does
            del attributes[name]
    return [*recipe, attributes, states]


def _wrappers(env: Any) -> list[type]:
    return [type(wrapper) for wrapper in wrappers_of(env) if type(wrapper).__name__ not in HARMLESS]


def environment(
    name: str, limit: int | None, settings: dict[str, Any], attributes: Any = (), states: Any = ()
) -> Any:
    """The inverse of `environment_recipe`. It imports no module and opens no file that the recipe names."""
    try:
        import gymnasium
    except ImportError:
        raise ValueError(f"it needs the environment {name}; pip install gymnasium") from None
    if name not in gymnasium.registry:  # `make` would import a module for a name such as "module:Name-v0"
        raise ValueError(f"it needs the environment {name}; register that first")
    spec = gymnasium.registry[name]
    for key, value in settings.items():
        if _names_a_file(value) and value != spec.kwargs.get(key):
            raise ValueError(f"its {key} names the file {str(value)!r:.80}, and loading opens no other file")
    env = gymnasium.make(spec.id, max_episode_steps=limit or -1, **settings)
    own = vars(env.unwrapped)
    own.update(attributes)
    for attribute, state in dict(states).items():
        cls: Any = type(own[attribute])
        own[attribute] = cls.__new__(cls)
        own[attribute].__setstate__(state)
    return env


def _names_a_file(value: Any) -> bool:
    return isinstance(value, str | Path) and os.path.isfile(os.path.expanduser(value))
