"""Rewards under other goals, through Gymnasium-Robotics' interface, for hindsight."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rltrain_bridge.errors import EnvError, Notify
from rltrain_bridge.spaces import Leaf

# So many of the first steps are compared with what compute_reward says of them.
CHECKED_STEPS = 100


def find_method(env: Any, name: str) -> Callable[..., Any] | None:
    """The outermost wrapper's that has one, or else the environment's. A SyncVectorEnv has that of
    its first copy."""
    while env is not None and not callable(getattr(env, name, None)):
        env = getattr(env, "env", None) or next(iter(getattr(env, "envs", [])), None)
    return getattr(env, name, None)


class Goals:
    def __init__(self, env: Any, compute_reward: Callable[..., Any], leaf: Any) -> None:
        self.compute_reward, self.leaf = compute_reward, leaf
        self.compute_terminated = find_method(env, "compute_terminated")
        self.unchecked_steps = CHECKED_STEPS

    def answer(self, payload: bytes) -> bytes:
        """Takes the achieved goals and then the desired ones, as float32. Returns the rewards as
        float64, and then a byte for each that says whether it terminates."""
        goals = np.frombuffer(payload, np.float32).reshape(2, -1, *self.leaf.shape)
        achieved, desired = goals.astype(self.leaf.dtype)
        return self.rewards(achieved, desired).tobytes() + self.terminations(achieved, desired)

    def rewards(self, achieved: Any, desired: Any) -> np.ndarray[Any, Any]:
        count = len(achieved)
        try:
            given = self.compute_reward(achieved, desired, np.array([{} for _ in range(count)]))
        except Exception as error:
            error.rltrain_hint = (  # type: ignore[attr-defined]
                f"for hindsight, compute_reward gets {count} goals at once, as arrays of shape "
                f"{achieved.shape}, and an empty info for each"
            )
            raise
        rewards = np.asarray(given, np.float64)
        if rewards.size != count:
            raise EnvError(
                f"compute_reward was given {count} goals at once, and returned shape "
                f"{rewards.shape}: it must return a reward for each, as with axis=-1"
            )
        if not np.isfinite(rewards).all():
            raise EnvError("compute_reward returned a reward that is not finite")
        return rewards

    def terminations(self, achieved: Any, desired: Any) -> bytes:
        """One goal at a time, since the interface asks batches only of compute_reward."""
        if self.compute_terminated is None:
            return bytes(len(achieved))
        try:
            return bytes(bool(self.compute_terminated(a, d, {})) for a, d in zip(achieved, desired))
        except NotImplementedError:  # That of GoalEnv itself.
            self.compute_terminated = None
            return bytes(len(achieved))

    def check_step(self, observation: Any, reward: float, notify: Notify) -> None:
        """Warns if a real step's reward is not compute_reward's, as after a shaping wrapper."""
        if self.unchecked_steps == 0 or not isinstance(observation, Mapping):
            return
        self.unchecked_steps -= 1
        # Twice over, so that a function which takes no batch fails at once.
        goals = (np.array([observation[key]] * 2) for key in ("achieved_goal", "desired_goal"))
        computed = self.rewards(*goals).item(0)
        if not math.isclose(computed, reward, rel_tol=1e-4, abs_tol=1e-6):
            self.unchecked_steps = 0
            notify(
                b"w",
                f"a step earned {reward:g}, but compute_reward gives {computed:g} for its goals; "
                "with algorithm.hindsight, relabelled steps then learn from another reward",
            )


def find_goals(env: Any, parts: list[Leaf]) -> Goals | None:
    leaf = dict(parts).get(("observation", "achieved_goal"))
    compute_reward = find_method(env, "compute_reward")
    return Goals(env, compute_reward, leaf) if leaf is not None and compute_reward else None
