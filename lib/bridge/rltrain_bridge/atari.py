"""The Python part of `preset = "atari"`. rltrain itself stacks the frames and clips the rewards."""

from __future__ import annotations

import importlib
from typing import Any

import gymnasium

from rltrain_bridge.errors import ConfigError, missing


class EpisodicLife(gymnasium.Wrapper):  # type: ignore[type-arg]
    """Ends an episode whenever a life is lost. The next reset continues the same game, unless it
    has a seed."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.game: Any = env.unwrapped
        self.after_lost_life: tuple[Any, Any] | None = None

    def step(self, action: Any) -> Any:
        lives = self.game.ale.lives()
        observation, reward, terminated, truncated, info = self.env.step(action)
        # Some games show 0 lives for a few frames before they end.
        has_lost_life = 0 < self.game.ale.lives() < lives
        goes_on = has_lost_life and not (terminated or truncated)
        self.after_lost_life = (observation, info) if goes_on else None
        return observation, reward, terminated or has_lost_life, truncated, info

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        start, self.after_lost_life = self.after_lost_life, None
        return start if start and seed is None else self.env.reset(seed=seed, options=options)


def register() -> dict[str, Any]:
    """Registers the games. Returns the options that they need, since the preset skips frames."""
    importlib.import_module("ale_py")
    return {"frameskip": 1}


def preprocess(env: Any, is_training: bool) -> Any:
    if not hasattr(env.unwrapped, "ale"):
        raise ConfigError("env.preset", f"{env.unwrapped} is no Atari game")
    try:
        env = gymnasium.wrappers.AtariPreprocessing(env)
    except gymnasium.error.DependencyNotInstalled as error:
        raise ConfigError("env.preset", missing(error, "the preset"), "install OpenCV") from None
    except (AssertionError, ValueError) as error:
        raise ConfigError("env.preset", f"the preset does not suit this game: {error}") from None
    return EpisodicLife(env) if is_training else env
