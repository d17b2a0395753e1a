"""Finds the random generators within an environment, and reads and sets their states."""

from __future__ import annotations

import random
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

# How many objects deep a generator is looked for: 2 finds `env.simulator.random`.
DEPTH = 3
OPAQUE = (type, types.ModuleType, types.FunctionType, types.MethodType)
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)

Place = tuple[str, ...]


def find_generators(owner: Any, seen: set[int], depth: int = DEPTH) -> Iterator[Place]:
    """The chains of attributes that lead to a generator. Objects whose id is in `seen` are
    skipped, and the visited ones join it."""
    for name, value in list(getattr(owner, "__dict__", {}).items()):
        kind = type(value)  # `isinstance` would wake up lazy proxies.
        if id(value) in seen or issubclass(kind, (*OPAQUE, random.SystemRandom)):
            continue
        if issubclass(kind, GENERATORS):
            seen.add(id(value))
            yield (name,)
        elif depth > 1 and kind.__dictoffset__:
            seen.add(id(value))
            yield from ((name, *rest) for rest in find_generators(value, seen, depth - 1))


def generator_at(owner: Any, place: Place) -> Any:
    """None if it is no longer there. A seeded reset replaces the object, but not its place."""
    for name in place:
        owner = getattr(owner, name, None)
    return owner


def state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, np.random.BitGenerator):
        return generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    if isinstance(generator, random.Random):
        version, words, gaussian = generator.getstate()
        return version, np.array(words, np.uint32), gaussian
    return None if generator is None else generator.get_state()  # PyTorch's.


def set_state(generator: Any, state: Any) -> None:
    if generator is None or state is None:
        return
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, np.random.BitGenerator):
        generator.state = state
    elif isinstance(generator, random.Random):
        version, words, gaussian = state
        generator.setstate((version, tuple(words.tolist()), gaussian))
    else:
        generator.set_state(state)
