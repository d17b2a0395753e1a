"""What `rltrain init` must know of a Python environment before it can make a batch of it."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from rltrain_bridge.errors import ConfigError, SeveralAgents
from rltrain_bridge.factory import find_target, make, registering_module
from rltrain_bridge.masks import find_mask_source
from rltrain_bridge.padding import count_items, follow
from rltrain_bridge.parts import MASK
from rltrain_bridge.spaces import branches, is_padded, is_readable, name_of, observed_leaves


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


def random_action(env: Any, info: dict[str, Any]) -> Any:
    if MASK in info and isinstance(env.action_space, gymnasium.spaces.Discrete):
        return env.action_space.sample((np.ravel(info[MASK]) != 0).astype(np.int8))
    return env.action_space.sample()


def most_items(env: Any, paths: list[tuple[Any, ...]]) -> int:
    """The largest count of the padded parts at `paths`, in a second of random play."""
    env.action_space.seed(0)
    observation, info = env.reset(seed=0)
    source = None if MASK in info else find_mask_source(env, observation, lambda *_: None)
    most, deadline = 0, time.perf_counter() + 1
    for _ in range(10_000):
        counts = (count_items(path[-1].form, follow(path[1:-1], observation)) for path in paths)
        most = max(most, *counts)
        if time.perf_counter() > deadline:
            break
        action = random_action(env, source.add_to(info, env, observation) if source else info)
        observation, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            observation, info = env.reset()
    return most


def size_sets(env: Any, observe: list[str]) -> dict[str, int]:
    """Leaves room for larger sets, unless the action seems to have a choice for each item."""
    parts = observed_leaves(env.observation_space, {} if observe == [""] else {"observe": observe})
    paths = [path for path, _ in parts if is_padded(path)]
    if not paths:
        return {}
    most, actions = most_items(env, paths), env.action_space
    choices = int(actions.n) if isinstance(actions, gymnasium.spaces.Discrete) else 0
    limit = choices if 0 < most <= choices <= 2 * most else max(2 * most, 8)
    return {"most_items": most, "max_items": limit}


def survey(recipe: dict[str, Any], before_construction: Callable[[], None]) -> dict[str, Any]:
    """Returns the `id` with any module that registers it, the flags `vector`, `atari` and
    `time_limit`, the parts to `observe`, and the `unreadable` parts; for a Sequence or a Graph also
    the `most_items` seen, and a `max_items`. For several agents it returns only `multi_agent`."""
    name = recipe["id"]
    if module := registering_module(name):
        name = f"{module}:{name}"
    is_vector = recipe.get("vector", False) or takes_num_envs(name)
    try:
        env = make({**recipe, "id": name}, before_construction, 1 if is_vector else None)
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
        has_limit = getattr(getattr(env, "spec", None), "max_episode_steps", None) is not None
        found = {"id": name, "vector": is_vector, "atari": is_atari, "time_limit": has_limit}
        sizes = {} if is_vector else size_sets(env, recipe.get("observe", kept))
    finally:
        if not recipe.get("is_shared"):
            env.close()
    return {**found, "observe": kept, "unreadable": left, **sizes}
