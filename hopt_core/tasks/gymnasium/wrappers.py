"""Look through and adjust the layers of a Gymnasium environment."""

import sys
from collections.abc import Iterator
from typing import Any


def is_environment(thing: object) -> bool:
    """Whoever has an environment has imported Gymnasium, so we need not."""
    return "gymnasium" in sys.modules and isinstance(thing, sys.modules["gymnasium"].Env)


def wrappers_of(env: Any) -> Iterator[Any]:
    """From the outermost in."""
    while env is not env.unwrapped:
        yield env
        env = env.env


def is_switched_on(env: Any, flag: str) -> bool:
    """Whether the outermost layer that has this attribute has it set."""
    return env.has_wrapper_attr(flag) and bool(env.get_wrapper_attr(flag))


def time_limit(env: Any) -> int | None:
    """The limit of a TimeLimit wrapper. `env.spec` would miss it on an environment that is not registered."""
    layers = [*wrappers_of(env), env.unwrapped]
    name = "_max_episode_steps"
    limits = [int(layer.get_wrapper_attr(name)) for layer in layers if is_switched_on(layer, name)]
    return min(limits, default=None)


def extend_time_limit(env: Any, steps: int) -> None:
    """Let episodes last at least `steps`."""
    from gymnasium.wrappers import TimeLimit

    for wrapper in wrappers_of(env):
        if isinstance(wrapper, TimeLimit):
            wrapper._max_episode_steps = max(wrapper._max_episode_steps, steps)


def refuse_running_statistics(env: Any) -> None:
    """Each copy would gather its own, so a policy would be judged on other inputs than it learned from."""
    for wrapper in reversed(list(wrappers_of(env))):  # an outer layer would answer for an inner one
        if is_switched_on(wrapper, "update_running_mean"):
            raise ValueError(
                f"{type(wrapper).__name__} keeps running statistics, which would start again in every run and "
                "evaluation. Remove it, since the defaults follow the scale of rewards and of "
                "observations; or play some episodes and then set its update_running_mean = False"
            )
