"""Computes rewards for the relabelled goals of hindsight replay (HER), through GoalEnv's API."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rltrain_bridge.errors import PlainError
from rltrain_bridge.layers import RewardTap, layers_of
from rltrain_bridge.spaces import Leaf


def owner_of(env: Any, method: str) -> Any:
    """The outermost layer that has `method`, or None. A SyncVectorEnv gives its first copy."""
    return next((layer for layer in layers_of(env) if callable(getattr(layer, method, None))), None)


class Goals:
    """The interface lets `compute_terminated` draw the next goal, and `compute_reward` do anything.
    So both are called on a spare copy, which is never stepped."""

    def __init__(self, env: Any, make_spare: Callable[[], Any], leaf: Any) -> None:
        self.make_spare, self.leaf = make_spare, leaf
        self.can_terminate = owner_of(env, "compute_terminated") is not None
        owner = owner_of(env, "compute_reward")
        self.tap = None if owner is env else RewardTap(owner)
        # Gives the spare the constants of the latest episode, for a curriculum.
        self.set_constants: Callable[[Any], None] = lambda _: None

    @cached_property
    def spare(self) -> Any:
        try:
            return self.make_spare()
        except Exception as error:
            hint = "hindsight makes one more copy in this process, to compute rewards on"
            error.rltrain_hint = hint  # type: ignore[attr-defined]
            raise

    def answer(self, payload: bytes) -> bytes:
        """Takes the achieved goals and then the desired ones, as float32. Returns the rewards as
        float64, and then a byte for each that says whether it terminates."""
        goals = np.frombuffer(payload, np.float32).reshape(2, -1, *self.leaf.shape)
        achieved, desired = goals.astype(self.leaf.dtype)
        self.set_constants(self.spare)
        return self.rewards(achieved, desired).tobytes() + self.terminations(achieved, desired)

    def rewards(self, achieved: Any, desired: Any) -> np.ndarray[Any, Any]:
        count, compute = len(achieved), owner_of(self.spare, "compute_reward").compute_reward
        try:
            given = compute(achieved, desired, np.array([{} for _ in range(count)]))
        except Exception as error:
            error.rltrain_hint = (  # type: ignore[attr-defined]
                f"for hindsight, compute_reward gets {count} goals at once, as arrays of shape "
                f"{achieved.shape}, and an empty info for each"
            )
            raise
        rewards = np.asarray(given, np.float64)
        if rewards.size != count:
            raise PlainError(
                f"compute_reward was given {count} goals at once, and returned shape "
                f"{rewards.shape}: it must return a reward for each, as with axis=-1"
            )
        if not np.isfinite(rewards).all():
            raise PlainError("compute_reward returned a reward that is not finite")
        return rewards

    def terminations(self, achieved: Any, desired: Any) -> bytes:
        """One goal at a time, since only compute_reward must accept batches."""
        if not self.can_terminate:
            return bytes(len(achieved))
        compute = owner_of(self.spare, "compute_terminated").compute_terminated
        try:
            return bytes(bool(compute(a, d, {})) for a, d in zip(achieved, desired))
        except NotImplementedError:  # GoalEnv's own method raises it.
            self.can_terminate = False
            return bytes(len(achieved))
        except Exception as error:
            error.rltrain_hint = (  # type: ignore[attr-defined]
                "for hindsight, compute_terminated is called on a copy that never steps, so it "
                "must go by the goals alone"
            )
            raise

    def check_reward(self, reward: float) -> None:
        """Takes the first copy's latest reward. Raises PlainError if a wrapper changed it."""
        if "spare" not in vars(self):  # Try the interface now, not after the warm-up.
            self.answer(bytes(2 * 2 * np.zeros(self.leaf.shape, np.float32).nbytes))
        inner = reward if self.tap is None else np.ravel(self.tap.reward)[0]
        if not math.isclose(inner, reward, rel_tol=1e-4, abs_tol=1e-6):
            raise PlainError(
                f"a wrapper turned a reward of {inner:g} into {reward:g}, which hindsight cannot "
                "redo for another goal; give that wrapper a compute_reward of its own"
            )


def find_goals(env: Any, make_spare: Callable[[], Any], parts: list[Leaf]) -> Goals | None:
    leaf = dict(parts).get(("observation", "achieved_goal"))
    has_goals = leaf is not None and owner_of(env, "compute_reward") is not None
    return Goals(env, make_spare, leaf) if has_goals else None
