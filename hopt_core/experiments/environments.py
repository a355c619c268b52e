"""A Gymnasium environment as the arguments of `gymnasium.make`, and what was changed in it afterwards."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from hopt_core.foundation.changes import Change, apply, changes, member_at, plain_part, snapshot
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
        as_made = snapshot(made.unwrapped)
        unsteady = {change[0] for change in changes(again.unwrapped, as_made) if not plain_part([change])}
        changed = []
        states = []
        for change in changes(env.unwrapped, as_made):
            path, value, _ = change
            if path in unsteady or path[0] == "spec":
                continue
            if plain_part([change]):
                changed.append(change)
            elif path in as_made and isinstance(value.__getstate__(), bytes):  # as a MuJoCo model's is
                states.append((path, value.__getstate__()))
            else:
                raise ValueError(
                    f"{env} is not as gymnasium.make returns it: a file cannot hold its {path[0]}"
                )
    return [*recipe, changed, states]


def _wrappers(env: Any) -> list[type]:
    return [type(wrapper) for wrapper in wrappers_of(env) if type(wrapper).__name__ not in HARMLESS]


def environment(
    name: str, limit: int | None, settings: dict[str, Any], changed: Sequence[Change] = (), states: Any = ()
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
    apply(env.unwrapped, list(changed))
    for path, state in states:
        cls: Any = type(member_at(env.unwrapped, path))
        simulator = cls.__new__(cls)
        simulator.__setstate__(state)
        apply(env.unwrapped, [(path, simulator, False)])
    return env


def _names_a_file(value: Any) -> bool:
    return isinstance(value, str | Path) and os.path.isfile(os.path.expanduser(value))
