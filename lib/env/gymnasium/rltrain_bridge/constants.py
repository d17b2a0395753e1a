"""The attributes that [env.curriculum] and [env.randomize] set as an episode starts."""

from __future__ import annotations

import difflib
import numbers
from functools import reduce
from typing import Any

from rltrain_bridge.errors import ConfigError
from rltrain_bridge.factory import lacks_train_wrappers
from rltrain_bridge.masks import has_attribute


class Attribute:
    def __init__(self, env: Any, name: str, key: str, is_whole: bool, drawn: list[float]) -> None:
        """Each dot in `name` goes one object deeper. `is_whole` says that the config wrote
        integers, and `key` where. `drawn` has the ends of a draw, and is empty for a ramp."""
        self.drawn = drawn
        self.first, *self.inner = name.split(".")
        try:
            value = reduce(getattr, self.inner, env.get_wrapper_attr(self.first))
        except AttributeError:
            close = difflib.get_close_matches(name, list(vars(env.unwrapped)), 1)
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

    def set(self, env: Any, value: float) -> None:
        value = self.whole(value) if self.is_whole else value
        if self.inner:
            owner = reduce(getattr, self.inner[:-1], env.get_wrapper_attr(self.first))
            setattr(owner, self.inner[-1], value)
        else:
            env.set_wrapper_attr(self.first, value)


def find_attributes(env: Any, recipe: dict[str, Any]) -> dict[int, Attribute]:
    """The recipe's `constants` by their positions, but for those of wrappers that `env` lacks."""
    return {
        position: Attribute(env, **constant)
        for position, constant in enumerate(recipe.get("constants", []))
        if not lacks_train_wrappers(recipe) or has_attribute(env, constant["name"].split(".")[0])
    }
