"""Looks through a built environment's wrappers, however the user's code has stacked them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import gymnasium

from rltrain_bridge.errors import ConfigError

# Where the wrappers of Gymnasium and PettingZoo keep what they wrap.
INNER_NAMES = ("env", "aec_env")
# Where wrappers keep running statistics, and the config key that replaces each wrapper.
STATISTICS = {
    "obs_rms": "env.normalize_observations",
    "return_rms": "env.normalize_rewards",
    "ret_rms": "env.normalize_rewards",
}


def inner_layers(env: Any) -> list[Any]:
    attributes = getattr(env, "__dict__", {})
    copies = attributes["envs"] if isinstance(attributes.get("envs"), list) else []
    found = [*map(attributes.get, INNER_NAMES), *copies]
    return [inner for inner in found if inner is not env and callable(getattr(inner, "step", None))]


def layers_of(env: Any) -> Iterator[Any]:
    """`env` and every layer inside it, outermost first. Vector copies come in order."""
    yield env
    for inner in inner_layers(env):
        yield from layers_of(inner)


def require_distinct(envs: list[Any], name: str) -> None:
    layers = [id(layer) for env in envs for layer in layers_of(env)]
    if len(set(layers)) < len(layers):
        message = f"{name} gives the same object for several copies, which would step each other"
        raise ConfigError("env.id", message, "make a new environment in each call")


def has_statistics(layer: Any, name: str) -> bool:
    if isinstance(layer, gymnasium.vector.AsyncVectorEnv):  # Its copies are in other processes.
        return any(layer.call("has_wrapper_attr", name))
    return name in getattr(layer, "__dict__", {}) and getattr(layer, "update_running_mean", True)


def refuse_running_statistics(env: Any, key: str) -> None:
    """Refuses normalising wrappers, whose statistics would differ between copies, and between
    training and evaluation. `key` is the config key that built `env`."""
    for layer in layers_of(env):
        for name, remedy in STATISTICS.items():
            if has_statistics(layer, name):
                kind = type(layer).__name__
                message = f"the statistics of {kind} would not be saved with the policy"
                raise ConfigError(key, message, f"remove it, and set {remedy} instead")


class RewardTap:
    """Keeps the reward of a layer's latest step, as it was before the wrappers around it."""

    def __init__(self, layer: Any) -> None:
        self.reward: Any = None
        self.inner_step, layer.step = layer.step, self.step

    def step(self, action: Any) -> Any:
        result = self.inner_step(action)
        if isinstance(result, tuple) and len(result) > 1:
            # A wrapper may change an array in place.
            self.reward = result[1].copy() if hasattr(result[1], "copy") else result[1]
        return result
