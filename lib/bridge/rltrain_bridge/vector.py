"""Adapts Gymnasium's vector environments: as a checked batch, or at size 1 as a single one."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from rltrain_bridge.autoreset import SAME_STEP, autoreset_mode, protect_last_steps
from rltrain_bridge.batch import STEP_RESULT, checked_start
from rltrain_bridge.errors import ConfigError, Notify, PlainError
from rltrain_bridge.masks import find_vector_mask_source


def unbatch(batch: Any, index: int) -> Any:
    """One copy's part of a batch of observations, or of an `info`."""
    if isinstance(batch, dict):
        return {
            key: unbatch(value, index)
            for key, value in batch.items()
            if not is_presence(batch, key) and (f"_{key}" not in batch or batch[f"_{key}"][index])
        }
    if isinstance(batch, tuple):
        return tuple(unbatch(value, index) for value in batch)
    return batch[index] if isinstance(batch, list) or np.ndim(batch) > 0 else batch


def is_presence(info: dict[Any, Any], key: Any) -> bool:
    """Whether `key` is Gymnasium's `_NAME`, which says for each copy whether it has NAME."""
    return isinstance(key, str) and key.startswith("_") and key[1:] in info


class Vector:
    """Checks what a vector environment returns, and puts any masks into its `info`."""

    def __init__(self, env: Any, num_envs: int, recipe: dict[str, Any], notify: Notify) -> None:
        self.env, self.num_envs = env, num_envs
        if getattr(env, "num_envs", None) != num_envs:
            message = f"it was asked for {num_envs} copies, but its num_envs is not that"
            raise ConfigError("env.id", message)
        for name in ("single_observation_space", "single_action_space"):
            if getattr(env, name, None) is None:
                raise ConfigError("env.id", f"a vector environment must set {name}")
        self.mode = autoreset_mode(env)
        self.has_safe_final_steps = self.mode == SAME_STEP and protect_last_steps(env)
        observations, info = checked_start(env.reset(seed=0))
        self.mask_source = None
        if recipe.get("find_masks") and "action_mask" not in info:
            self.mask_source = find_vector_mask_source(env, observations, notify)
        self.has_mask = "action_mask" in info or self.mask_source is not None
        self.has_teacher = "teacher_action" in info

    def with_masks(self, observations: Any, info: dict[str, Any]) -> dict[str, Any]:
        return self.mask_source.add_to(info, self.env, observations) if self.mask_source else info

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        observations, info = checked_start(self.env.reset(**arguments))
        return observations, self.with_masks(observations, info)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        result = self.env.step(actions)
        if not (isinstance(result, tuple) and len(result) == 5 and isinstance(result[4], dict)):
            raise PlainError(STEP_RESULT)
        observations, rewards, terminated, truncated, info = result
        if "final_obs" in info and self.mode != SAME_STEP:
            raise PlainError('info has final_obs, but metadata["autoreset_mode"] is not SAME_STEP')
        return (
            observations,
            self.for_each_copy(rewards, np.float64, "rewards"),
            self.for_each_copy(terminated, np.bool_, "terminations"),
            self.for_each_copy(truncated, np.bool_, "truncations"),
            self.with_masks(observations, info),
        )

    def for_each_copy(self, values: Any, dtype: Any, name: str) -> Any:
        try:
            if np.asarray(values).dtype.kind in "SU":  # NumPy takes "False" for true.
                raise TypeError
            return np.asarray(values, dtype).reshape(self.num_envs)
        except (TypeError, ValueError):
            raise PlainError(f"the {name} are not one number for each copy: {values!r}") from None

    def final_step(self, info: dict[str, Any], index: int) -> tuple[Any, dict[str, Any]]:
        """Under SAME_STEP: the last observation and `info` of the episode that a copy has ended.
        Without a `final_info`, the step's `info` is assumed to describe the ended episode."""
        observation = unbatch(info["final_obs"], index) if "final_obs" in info else None
        if "final_info" in info:
            return observation, unbatch(info["final_info"], index)
        of_next_episode = ("final_obs", "_final_obs", "action_mask", "_action_mask")
        return observation, unbatch(
            {k: v for k, v in info.items() if k not in of_next_episode}, index
        )


class SingleCopy(gymnasium.Env):  # type: ignore[type-arg]
    """A vector environment of size 1, so that evaluation can seed and end each episode alone."""

    def __init__(self, vector: Vector) -> None:
        self.vector, self.env = vector, vector.env
        self.observation_space = vector.env.single_observation_space
        self.action_space = vector.env.single_action_space
        self.metadata = vector.env.metadata

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return unbatch(self.vector.reset(seed=seed), 0)

    def step(self, action: Any) -> Any:
        actions = concatenate(self.action_space, [action], create_empty_array(self.action_space))
        observations, rewards, terminated, truncated, info = self.vector.step(actions)
        if self.vector.mode == SAME_STEP and (terminated[0] or truncated[0]):
            observation, copy_info = self.vector.final_step(info, 0)
        else:
            observation, copy_info = unbatch((observations, info), 0)
        return observation, rewards[0], terminated[0], truncated[0], copy_info

    def render(self) -> Any:
        return self.vector.env.render()[0]

    def close(self) -> None:
        self.vector.env.close()
