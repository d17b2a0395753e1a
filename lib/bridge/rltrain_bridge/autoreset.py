"""Checks that a vector environment starts its episodes in the way that it declares."""

from __future__ import annotations

import pickle
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np

from rltrain_bridge.errors import ConfigError, PlainError
from rltrain_bridge.layers import RewardTap

# The values of gymnasium.vector.AutoresetMode.
NEXT_STEP, SAME_STEP, DISABLED = "NextStep", "SameStep", "Disabled"
MODE = 'metadata["autoreset_mode"]'


def is_adapted(env: Any) -> bool:
    """Whether a wrapper declares a different autoreset mode than the unwrapped environment."""
    return bool(env.metadata.get("autoreset_mode") != env.unwrapped.metadata.get("autoreset_mode"))


def autoreset_mode(env: Any) -> str:
    # Gymnasium's own vector environments share their metadata with their copies' class.
    attribute = None if is_adapted(env) else getattr(env.unwrapped, "autoreset_mode", None)
    stated = attribute or env.metadata.get("autoreset_mode")
    mode = getattr(stated, "value", stated)
    if mode not in (NEXT_STEP, SAME_STEP, DISABLED):
        hint = "set it to the gymnasium.vector.AutoresetMode that says when its copies restart"
        raise ConfigError("env.id", f"the vector environment's {MODE} is {stated!r}", hint)
    return str(mode)


class KeepLastStep(gymnasium.Wrapper):  # type: ignore[type-arg]
    """Copies an episode's last observation and `info`, whose buffers the reset may reuse."""

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            observation, info = deepcopy(observation), dict(info)
        return observation, reward, terminated, truncated, info


def protect_last_steps(env: Any) -> bool:
    """Wraps each copy of a SyncVectorEnv in KeepLastStep, and returns False for any other class.
    Under SAME_STEP, a SyncVectorEnv resets a copy before it has read the last step."""
    bare = env.unwrapped
    if not isinstance(bare, gymnasium.vector.SyncVectorEnv):
        return False
    bare.envs = [KeepLastStep(copy) for copy in bare.envs]
    return True


class ResetStepCheck:
    """Under NEXT_STEP, a step that only resets a copy earns nothing and ends nothing."""

    def __init__(self, env: Any) -> None:
        # Another wrapper may shift all rewards.
        self.tap = RewardTap(env if is_adapted(env) else env.unwrapped)

    def check(self, resetting: Any, ended: Any) -> None:
        rewards = np.ravel(self.tap.reward)[resetting]
        if rewards.any() or ended[resetting].any():
            found = f"earned {rewards[rewards != 0][0]:g}" if rewards.any() else "ended another"
            raise PlainError(
                f"its {MODE} is NEXT_STEP, so the step after an episode's end must only reset that "
                f"copy, but it {found}; if a copy restarts within its last step, declare SAME_STEP"
            )


class FinalObservationCheck:
    """Under SAME_STEP, detects a reset that overwrites the buffer of `final_obs`.

    The symptom is a part of `final_obs` that equals the next episode's first observation at every
    truncation. That can be correct, as for the hour of a day. So it is an error only if the buffer
    changes again in the next step, or is in another process and cannot be watched.
    """

    enough, most = 8, 64  # Truncations.

    def __init__(self, env: Any, part_starts: list[int]) -> None:
        self.is_out_of_sight = isinstance(env.unwrapped, gymnasium.vector.AsyncVectorEnv)
        self.part_starts = part_starts
        self.matches = np.zeros(len(part_starts))  # By part; -inf once it has differed.
        self.truncations_left = self.most
        self.suspect: tuple[Any, bytes] | None = None  # A `final_obs`, and its content.

    def differs(self, a: Any, b: Any) -> Any:
        """Whether two rows differ, for each part."""
        return np.logical_or.reduceat(a.view(np.uint32) != b.view(np.uint32), self.part_starts)

    def check(self, previous: Any, final: Any, first: Any, final_obs: Any) -> None:
        """Takes the rows of a truncated copy."""
        self.truncations_left = max(self.truncations_left - 1, 0)
        self.matches += self.differs(final, previous)
        self.matches[self.differs(final, first)] = -np.inf
        if self.matches.max() >= self.enough:
            self.suspect = final_obs, pickle.dumps(final_obs)

    def check_suspect(self) -> None:
        """Call this after the step that follows `check`."""
        suspect, self.suspect = self.suspect, None
        if suspect and (self.is_out_of_sight or pickle.dumps(suspect[0]) != suspect[1]):
            raise PlainError(
                "final_obs is always the next episode's first observation, as if the reset wrote "
                "into its buffer; copy it before the reset, or use the autoreset mode NEXT_STEP"
            )


def require_others_unchanged(before: Any, after: Any) -> None:
    """Under DISABLED: takes the rows of the copies that a reset_mask left out."""
    if before.tobytes() != after.tobytes():
        raise PlainError(
            'a reset with options["reset_mask"] changed the observations of other copies; it must '
            "reset only those in the mask, and return the others' observations as they were"
        )
