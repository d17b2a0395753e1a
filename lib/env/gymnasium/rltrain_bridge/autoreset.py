"""Checks that a vector environment starts its episodes in the way that it declares."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np

from rltrain_bridge.errors import ConfigError, EnvError
from rltrain_bridge.layers import RewardTap

# The values of gymnasium.vector.AutoresetMode.
NEXT_STEP, SAME_STEP, DISABLED = "NextStep", "SameStep", "Disabled"
MODE = 'metadata["autoreset_mode"]'


def autoreset_mode(env: Any) -> str:
    # Gymnasium's own vector environments share their metadata with their copies' class.
    stated = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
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
    """Returns whether the copies are within reach. A SyncVectorEnv under SAME_STEP resets a copy
    before it has read the last step."""
    bare = env.unwrapped
    if not isinstance(bare, gymnasium.vector.SyncVectorEnv):
        return False
    bare.envs = [KeepLastStep(copy) for copy in bare.envs]
    return True


class ResetStepCheck:
    """Under NEXT_STEP, a step that only resets a copy earns nothing and ends nothing."""

    def __init__(self, env: Any) -> None:
        self.tap = RewardTap(env.unwrapped)  # A wrapper may shift all rewards.

    def check(self, resetting: Any, ended: Any) -> None:
        rewards = np.ravel(self.tap.reward)[resetting]
        if rewards.any() or ended[resetting].any():
            found = f"earned {rewards[rewards != 0][0]:g}" if rewards.any() else "ended another"
            raise EnvError(
                f"its {MODE} is NEXT_STEP, so the step after an episode's end must only reset that "
                f"copy, but it {found}; if a copy restarts within its last step, declare SAME_STEP"
            )


class FinalObservationCheck:
    """Under SAME_STEP, a reset that writes into the buffer of `final_obs` makes it the next
    episode's first observation. That can be chance, but not time after time."""

    enough = 8

    def __init__(self) -> None:
        self.suspects = 0
        self.is_cleared = False

    def check(self, previous: Any, final: Any, first: Any) -> None:
        """Takes the rows of a truncated copy."""
        if final.tobytes() != first.tobytes():
            self.is_cleared = True
        elif final.tobytes() != previous.tobytes():
            self.suspects += 1
        if self.suspects == self.enough and not self.is_cleared:
            raise EnvError(
                "final_obs is always the next episode's first observation, as if the reset wrote "
                "into its buffer; copy it before the reset, or use the autoreset mode NEXT_STEP"
            )


def require_others_unchanged(before: Any, after: Any) -> None:
    """Under DISABLED: takes the rows of the copies that a reset_mask left out."""
    if before.tobytes() != after.tobytes():
        raise EnvError(
            'a reset with options["reset_mask"] changed the observations of other copies; it must '
            "reset only those in the mask, and return the others' observations as they were"
        )
