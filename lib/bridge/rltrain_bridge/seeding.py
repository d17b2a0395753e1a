"""Seeds the generators that an environment may draw from besides its own `np_random`."""

from __future__ import annotations

import gc
import random
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from rltrain_bridge.generators import set_state, state_of


class GlobalGenerators:
    """The global generators of `random`, `np.random` and torch, and any generators that the
    environment's module creates on import or unpickling. Without reseeding, every process would
    replay the same streams."""

    def __init__(self, is_enabled: bool) -> None:
        self.is_enabled = is_enabled
        self.of_module: list[Any] = []
        self.known_modules: set[str] = set()
        self.is_importing = False

    def all(self) -> list[Any]:
        torch = getattr(sys.modules.get("torch"), "default_generator", None)
        libraries = [random._inst, np.random.mtrand._rand, torch]
        return [*libraries, *self.of_module] if self.is_enabled else []

    def read(self) -> list[Any]:
        return [state_of(generator) for generator in self.all()]

    def write(self, states: list[Any]) -> None:
        for generator, state in zip(self.all(), states):
            set_state(generator, state)

    def begin_import(self) -> None:
        """What a module draws on import is part of the task, so every process uses seed 0."""
        self.seed_libraries(0)
        # Until `end_import`, `get_objects` then lists only what is new, in the order of creation.
        gc.freeze()
        gc.disable()
        self.is_importing = True

    def end_import(self) -> None:
        if not self.is_importing:
            return
        self.is_importing = False
        self.add(gc.get_objects())
        gc.unfreeze()
        gc.enable()
        self.known_modules = set(sys.modules)

    def add_later_imports(self) -> None:
        """Adds the generators of modules imported later, as by a constructor. Only module globals
        are searched, since any other generator may belong to one copy."""
        for name in sorted(sys.modules.keys() - self.known_modules):
            self.known_modules.add(name)
            self.add(list(getattr(sys.modules[name], "__dict__", {}).values()))

    def add(self, objects: list[Any]) -> None:
        for found in objects if self.is_enabled else ():
            kind = type(found)  # `isinstance` would wake up lazy proxies.
            if found is np.random.mtrand._rand:  # `seed_libraries` seeds this generator.
                continue
            if issubclass(kind, (np.random.Generator, np.random.RandomState)):
                found = found._bit_generator
            elif kind is not random.Random:
                continue
            if not any(found is known for known in self.of_module):
                self.of_module.append(found)

    def seed_libraries(self, seed: int) -> None:
        """Each generator gets its own seed, so that no two give the same numbers."""
        if not self.is_enabled:
            return
        seeds = np.random.SeedSequence(seed).generate_state(3).tolist()
        python_seed, numpy_seed, torch_seed = seeds
        random.seed(python_seed)
        np.random.seed(numpy_seed)
        generator = getattr(sys.modules.get("torch"), "default_generator", None)
        if generator is not None:
            generator.manual_seed(torch_seed)

    def seed_episode(self, seed: int) -> None:
        self.seed_libraries(seed)
        if self.known_modules and len(sys.modules) != len(self.known_modules):
            self.add_later_imports()
        for number, generator in enumerate(self.of_module):
            if isinstance(generator, random.Random):
                generator.seed(f"{number} {seed}")
            else:
                generator.state = type(generator)([seed, 1 + number]).state


def seed_spaces(env: Any, seed: int) -> None:
    """For an environment that samples its own spaces, as one with a random opponent may."""
    for offset, name in enumerate(("action_space", "observation_space"), start=1):
        with suppress(AttributeError, NotImplementedError):  # A wrapper may supply the real one.
            getattr(env.unwrapped, name).seed(seed + offset)
