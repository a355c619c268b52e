"""Give each run its own random numbers, wherever its code draws them."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from hopt_core.foundation.contents import class_contents, contents, readings

GENERATORS = (np.random.Generator, np.random.BitGenerator, np.random.RandomState, random.Random)
GLOBAL_GENERATORS = [np.random.random.__self__, random.random.__self__]  # type: ignore[attr-defined]
_one_at_a_time = threading.RLock()  # the global generators belong to the whole process


@contextmanager
def seeded(thing: Any, rng: np.random.Generator) -> Iterator[None]:
    """Seed every generator that the thing holds or that its methods read, and numpy's and Python's global ones.

    The seeds are spawned from `rng`, whose own stream is not touched. Afterwards those that the thing holds go on,
    and the others are put back.
    """
    with _one_at_a_time:
        held = contents(thing)
        classes = dict.fromkeys(map(type, held))
        outside = [*map(class_contents, classes), *(reading.value for reading in readings(classes))]
        shared = GLOBAL_GENERATORS + _generators(contents(outside))
        states = [generator.__getstate__() for generator in shared]
        try:
            _seed_all(shared, rng)
            _seed_all(_generators(held) + _seed_sequences(held), rng)
            yield
        finally:
            for generator, state in zip(shared, states):
                generator.__setstate__(state)


def seed_held(thing: Any, rng: np.random.Generator) -> None:
    """Seed only the generators that the thing holds."""
    _seed_all([each for each in _generators(contents(thing)) if each not in GLOBAL_GENERATORS], rng)


def _seed_all(generators: list[Any], rng: Any) -> None:
    (seeds,) = rng.bit_generator.seed_seq.spawn(1)
    for generator, seed in zip(generators, seeds.spawn(len(generators))):
        _seed(generator, seed)


def _generators(things: list[Any]) -> list[Any]:
    """A `Generator` keeps its state in its bit generator. `SystemRandom` has none."""
    found = [each.bit_generator if isinstance(each, np.random.Generator) else each for each in things]
    return [
        each for each in found if isinstance(each, GENERATORS) and not isinstance(each, random.SystemRandom)
    ]


def _seed_sequences(things: list[Any]) -> list[Any]:
    """A task may spawn generators from one."""
    return [each for each in things if isinstance(each, np.random.SeedSequence)]


def _seed(generator: Any, seed: np.random.SeedSequence) -> None:
    if isinstance(generator, random.Random):
        generator.seed(seed.generate_state(4).tobytes())
    elif isinstance(generator, np.random.SeedSequence):
        np.random.SeedSequence.__init__(generator, seed.generate_state(4))
    elif not isinstance(generator, np.random.RandomState):
        generator.__setstate__(type(generator)(seed).__getstate__())
    elif isinstance(generator._bit_generator, np.random.MT19937):
        generator.seed(seed.generate_state(4))  # which also drops a normal deviate that it had kept
    else:
        _seed(generator._bit_generator, seed)
