"""What `rltrain init` must know of a Python environment before it can make a batch of it."""

from __future__ import annotations

import inspect
from typing import Any

import gymnasium

from rltrain_bridge.errors import ConfigError, SeveralAgents
from rltrain_bridge.factory import find_target, make, registering_module
from rltrain_bridge.spaces import branches, is_readable, name_of


def takes_num_envs(name: str) -> bool:
    try:
        target = find_target(name)
    except ModuleNotFoundError:
        return False  # Making it will report that.
    if isinstance(target, str):
        spec = gymnasium.registry.get(target)
        return spec is not None and spec.entry_point is None
    if inspect.isclass(target):
        return issubclass(target, gymnasium.vector.VectorEnv)
    return "num_envs" in inspect.signature(target).parameters


def sort_parts(space: Any, path: tuple[Any, ...], kept: list[str], left: dict[str, str]) -> None:
    """Adds the largest parts that a network can read to `kept`, and the others' kinds to `left`."""
    if is_readable(space):
        kept.append(name_of(path))
    elif branches(space) is None:
        left[name_of(path)] = type(space).__name__
    else:
        for key, inner in branches(space):
            sort_parts(inner, (*path, key), kept, left)


def survey(recipe: dict[str, Any]) -> dict[str, Any]:
    """Returns the `id` with any module that registers it, the flags `vector` and `atari`, the parts
    to `observe`, and the `unreadable` parts. For several agents it returns only `multi_agent`."""
    name = recipe["id"]
    if module := registering_module(name):
        name = f"{module}:{name}"
    is_vector = recipe.get("vector", False) or takes_num_envs(name)
    try:
        env = make({**recipe, "id": name}, lambda: None, 1 if is_vector else None)
    except SeveralAgents:
        return {"multi_agent": True}
    try:
        space = env.single_observation_space if is_vector else env.observation_space
        kept: list[str] = []
        left: dict[str, str] = {}
        sort_parts(space, (), kept, left)
        if not kept:
            raise ConfigError("env.id", f"a network can read no part of the observation, {space}")
        is_atari = hasattr(env.unwrapped, "ale") and len(space.shape or ()) > 1
    finally:
        env.close()
    return {"id": name, "vector": is_vector, "atari": is_atari, "observe": kept, "unreadable": left}
