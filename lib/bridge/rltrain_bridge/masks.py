"""Finds action masks outside `info`: in an `action_masks()` method, or in the observation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from rltrain_bridge.errors import ConfigError, Notify, PlainError
from rltrain_bridge.parts import MASK, choice_count, flatten_mask
from rltrain_bridge.spaces import describe_action

IN_METHOD, IN_OBSERVATION = "action_masks()", f"the observation's {MASK}"


def is_vector(env: Any) -> bool:
    return isinstance(env, gymnasium.vector.VectorEnv)


def observes_mask(env: Any) -> bool:
    space = env.single_observation_space if is_vector(env) else env.observation_space
    return isinstance(space, gymnasium.spaces.Dict) and MASK in space.spaces


class MaskTap(gymnasium.ObservationWrapper):  # type: ignore[type-arg]
    """Keeps the observation's mask, which a wrapper outside this one may flatten or stack."""

    def observation(self, observation: Any) -> Any:
        self.observed_mask = observation.get(MASK) if isinstance(observation, dict) else None
        return observation


class WithoutMasks:
    """A mixin for a single or a vector wrapper, which removes the mask from `info`."""

    env: Any

    def reset(self, **arguments: Any) -> Any:
        return self.without_mask(self.env.reset(**arguments))

    def step(self, action: Any) -> Any:
        return self.without_mask(self.env.step(action))

    def without_mask(self, result: Any) -> Any:
        if isinstance(result, tuple) and isinstance(result[-1], dict):
            return *result[:-1], self.without_mask(result[-1])
        if not isinstance(result, dict):
            return result
        kept = {key: value for key, value in result.items() if key not in (MASK, f"_{MASK}")}
        if "final_info" in kept:
            kept["final_info"] = self.without_mask(kept["final_info"])
        return kept


def hide_masks(env: Any) -> Any:
    wrapper = gymnasium.vector.VectorWrapper if is_vector(env) else gymnasium.Wrapper
    return type("WithoutMasks", (WithoutMasks, wrapper), {})(env)


def from_method(env: Any, _: Any) -> Any:
    masks = env.get_wrapper_attr("action_masks")
    return masks() if callable(masks) else masks


def from_vector_method(env: Any, _: Any) -> Any:
    masks = env.unwrapped.action_masks
    return np.asarray(masks() if callable(masks) else masks)


def from_copies_methods(env: Any, _: Any) -> Any:
    masks = env.unwrapped.call("action_masks")
    return np.stack([flatten_mask(mask, env.single_action_space) for mask in masks])


def copies_have_method(env: Any) -> bool:
    """Whether `env` is a SyncVectorEnv or AsyncVectorEnv whose copies all have `action_masks`."""
    kinds = (gymnasium.vector.SyncVectorEnv, gymnasium.vector.AsyncVectorEnv)
    bare = env.unwrapped
    return isinstance(bare, kinds) and all(bare.call("has_wrapper_attr", "action_masks"))


def from_tap(env: Any, _: Any) -> Any:
    return env.get_wrapper_attr("observed_mask")


def from_observation(env: Any, observation: Any) -> Any:
    return observation[MASK]


def has_attribute(env: Any, name: str) -> bool:
    try:
        env.get_wrapper_attr(name)
    except AttributeError:
        return False
    return True


def actions_of(env: Any) -> tuple[Any, int]:
    """One copy's action space, and the number of copies."""
    return (env.single_action_space, env.num_envs) if is_vector(env) else (env.action_space, 1)


class MaskSource:
    def __init__(self, name: str, read: Callable[[Any, Any], Any]) -> None:
        self.name, self.read = name, read

    def add_to(self, info: dict[str, Any], env: Any, observation: Any) -> dict[str, Any]:
        mask = self.read(env, observation)
        if mask is None:
            raise PlainError(f"{self.name} gave no mask")
        return {**info, MASK: mask}

    def misfit(self, env: Any, observation: Any) -> str | None:
        """Why this source's mask does not fit `env`'s actions, or None if it fits."""
        space, copies = actions_of(env)
        needed = copies * choice_count(describe_action(space))
        try:
            mask = flatten_mask(self.read(env, observation), space)
        except Exception as error:
            return f"it raised {type(error).__name__}: {error}"
        if mask.size != needed:
            return f"it has {mask.size} entries, but the actions have {needed} choices"
        return None if np.isin(mask, (0, 1)).all() else "it holds values other than 0 and 1"


def find_mask_source(env: Any, observation: Any, notify: Notify) -> MaskSource | None:
    """The first source that gives a fitting mask for `env`, which has just been reset."""
    candidates = [
        (has_attribute(env, "action_masks"), MaskSource(IN_METHOD, from_method)),
        (observes_mask(env), MaskSource(IN_OBSERVATION, from_observation)),
        (has_attribute(env, "observed_mask"), MaskSource(IN_OBSERVATION, from_tap)),
    ]
    return first_that_fits(candidates, env, observation, notify)


def find_vector_mask_source(env: Any, observations: Any, notify: Notify) -> MaskSource | None:
    """`find_mask_source` for a vector environment. Its masks have a row for each copy."""
    candidates = [
        (hasattr(env.unwrapped, "action_masks"), MaskSource(IN_METHOD, from_vector_method)),
        (copies_have_method(env), MaskSource(IN_METHOD, from_copies_methods)),
        (observes_mask(env), MaskSource(IN_OBSERVATION, from_observation)),
    ]
    return first_that_fits(candidates, env, observations, notify)


def first_that_fits(
    candidates: list[tuple[bool, MaskSource]], env: Any, observation: Any, notify: Notify
) -> MaskSource | None:
    if choice_count(describe_action(actions_of(env)[0])) == 0:
        return None
    misfits = []
    for source in (source for is_present, source in candidates if is_present):
        misfit = source.misfit(env, observation)
        if misfit is None:
            notify(b"i", f"obeying the masks of {source.name}; env.find_masks = false ignores them")
            return source
        misfits.append(f"{source.name} cannot be obeyed as a mask: {misfit}")
    if misfits:
        raise ConfigError("env.id", misfits[0], "mend it, or set env.find_masks = false")
    return None
