"""The attributes that [env.curriculum] and [env.randomize] set as an episode starts."""

from __future__ import annotations

import difflib
import inspect
import math
import numbers
from functools import reduce
from typing import Any

from rltrain_bridge.errors import ConfigError, PlainError
from rltrain_bridge.factory import lacks_train_wrappers
from rltrain_bridge.layers import layers_of


def owner_of(env: Any, name: str) -> Any:
    """The outermost wrapper that has the attribute itself, or else the bare environment."""
    for layer in layers_of(env):
        if inspect.getattr_static(layer, name, owner_of) is not owner_of:
            return layer
    return getattr(env, "unwrapped", env)


class Attribute:
    def __init__(self, env: Any, name: str, key: str, is_whole: bool, drawn: list[float]) -> None:
        """Each dot in `name` goes one object deeper. `is_whole` says that the config wrote
        integers, and `key` where. `drawn` has the ends of a draw, and is empty for a ramp."""
        self.name, self.key, self.drawn = name, key, drawn
        self.path = name.split(".")
        self.first = self.path[0]
        try:
            value = self.get(env)
        except AttributeError:
            close = difflib.get_close_matches(name, list(vars(owner_of(env, self.first))), 1)
            hint = f"did you mean '{close[0]}'?" if close else "set it in the constructor"
            raise ConfigError(key, f"the environment has no attribute '{name}'", hint) from None
        if not isinstance(value, numbers.Real):
            raise ConfigError(key, f"the attribute '{name}' is {value!r}, and not a number")
        self.is_whole = is_whole and isinstance(value, numbers.Integral)

    def whole(self, value: float) -> int:
        if not self.drawn or self.drawn[0] == self.drawn[1]:
            return round(value)
        low, high = self.drawn  # Rounding would give these two half the chance of the others.
        return int(min(low + (value - low) / (high - low) * (high - low + 1) // 1, high))

    def get(self, env: Any) -> Any:
        return reduce(getattr, self.path, owner_of(env, self.first))

    def set(self, env: Any, value: float) -> None:
        self.assign(env, self.whole(value) if self.is_whole else value)

    def assign(self, env: Any, value: float) -> None:
        setattr(reduce(getattr, self.path[:-1], owner_of(env, self.first)), self.path[-1], value)

    def require_kept(self, env: Any, value: float) -> None:
        """After a reset, which may have put back the constructor's value."""
        wanted, found = self.whole(value) if self.is_whole else value, self.get(env)
        if not math.isclose(found, wanted, rel_tol=1e-6):  # It may be kept as float32.
            raise PlainError(
                f"{self.key} set '{self.name}' to {wanted:g}, but after reset it is {found:g}; "
                "name the attribute that reset reads it from, and let reset leave that as it is"
            )

    def require_unshared(self, env: Any, other: Any) -> None:
        """Each copy has its own draw, which must not reach another in mid-episode."""
        original, theirs = self.get(env), self.get(other)
        for end in self.drawn:
            self.set(env, end)
            if self.get(other) != theirs:
                message = f"the copies share '{self.name}', so each draw would change them all"
                raise ConfigError(self.key, message, "give each its own in the constructor")
        self.assign(env, original)


def find_attributes(envs: list[Any], recipe: dict[str, Any]) -> dict[int, Attribute]:
    """The recipe's `constants` by their positions, but for those of wrappers that `envs` lack."""
    env = envs[0]

    def exists(name: str) -> bool:
        return hasattr(owner_of(env, name), name)

    attributes = {
        position: Attribute(env, **constant)
        for position, constant in enumerate(recipe.get("constants", []))
        if not lacks_train_wrappers(recipe) or exists(constant["name"].split(".")[0])
    }
    for attribute in attributes.values():
        if attribute.drawn and len(envs) > 1:
            attribute.require_unshared(env, envs[1])
    return attributes
