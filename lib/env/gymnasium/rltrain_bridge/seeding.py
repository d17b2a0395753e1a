"""Seeds the generators that an environment may draw from besides its own `np_random`."""

from __future__ import annotations

import random
import sys
from contextlib import suppress
from typing import Any

import numpy as np


def seed_globals(seed: int) -> None:
    """Each generator gets its own seed, so that no two give the same numbers."""
    python_seed, numpy_seed, torch_seed = np.random.SeedSequence(seed).generate_state(3).tolist()
    random.seed(python_seed)
    np.random.seed(numpy_seed)
    generator = getattr(sys.modules.get("torch"), "default_generator", None)
    if generator is not None:
        generator.manual_seed(torch_seed)


def seed_spaces(env: Any, seed: int) -> None:
    """For an environment that samples its own spaces, as one with a random opponent may."""
    for offset, name in enumerate(("action_space", "observation_space"), start=1):
        with suppress(AttributeError, NotImplementedError):  # A wrapper may supply the real one.
            getattr(env.unwrapped, name).seed(seed + offset)
