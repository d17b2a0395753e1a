"""A batch of environments, and the requests that it answers."""

from __future__ import annotations

import json
import math
import numbers
import struct
from typing import Any

import numpy as np

from rltrain_bridge.errors import EnvError
from rltrain_bridge.factory import make, prepare
from rltrain_bridge.spaces import RowWriter, action_reader, describe_action, describe_observation
from rltrain_bridge.video import VideoRecorder

RESULT = struct.Struct("=dB")  # The reward; and 0 going on, 1 terminated or 2 truncated.


def parse(payload: bytes) -> Any:
    return json.loads(payload, object_hook=lambda t: float(t["<float>"]) if "<float>" in t else t)


def as_number(value: Any) -> float | None:
    if getattr(value, "shape", None) in ((), (1,)):
        value = value.item()
    return float(value) if isinstance(value, numbers.Real) else None


def start(env: Any, seed: int | None) -> tuple[Any, Any]:
    result = env.reset(seed=seed)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise EnvError("reset must return (observation, info)")
    return result


class Server:
    def __init__(self) -> None:
        self.envs: list[Any] = []
        self.recorder: VideoRecorder | None = None
        self.episodes = 0  # Started since opening.
        self.requests = {
            b"o": self.open,
            b"l": self.set_layout,
            b"r": self.reset,
            b"s": self.step,
            b"m": self.metrics,
            b"p": self.render_state,
            b"d": self.encode_gif,
        }

    def open(self, payload: bytes) -> bytes:
        """Takes a recipe with `num_envs`; returns the spaces."""
        recipe = parse(payload)
        prepare(recipe)
        for _ in range(recipe["num_envs"]):
            self.envs.append(make(recipe))
        first = self.envs[0]
        spaces: dict[str, Any] = {
            "observation": describe_observation(first.observation_space),
            "action": describe_action(first.action_space),
        }
        self.read_actions, self.action_width = action_reader(first.action_space)
        self.recorder = VideoRecorder(first) if recipe.get("record_video") else None
        # Only a reset reveals masks and a teacher. All are reset, so that they stay alike.
        self.infos = [start(env, 0)[1] for env in self.envs]
        self.last_infos = list(self.infos)
        spaces["action_mask"] = "action_mask" in self.infos[0]
        spaces["teacher"] = "teacher_action" in self.infos[0]
        return json.dumps(spaces).encode()

    def set_layout(self, payload: bytes) -> bytes:
        first = self.envs[0]
        self.write = RowWriter(first.observation_space, first.action_space, parse(payload)).write
        return b""

    def reset(self, payload: bytes) -> bytes:
        """Takes an environment's index and a seed; returns an observation row."""
        return self.start_episode(*struct.unpack("=II", payload))

    def start_episode(self, env_index: int, seed: int | None) -> bytes:
        self.last_infos[env_index] = dict(
            self.infos[env_index]
        )  # A reset may reuse the dictionary.
        row = self.write(*start(self.envs[env_index], seed))
        self.episodes += 1
        if self.recorder and self.episodes == 1:
            self.recorder.capture_frame()
        return row

    def step(self, payload: bytes) -> bytes:
        """Takes all actions, then the active flags. Returns a result and a row for each active
        environment, and if it is done, the next episode's first row too."""
        num_envs = len(self.envs)
        rows = np.frombuffer(payload, np.float32, num_envs * self.action_width).reshape(
            num_envs, -1
        )
        actions = self.read_actions(rows)
        reply: list[bytes] = []
        for env_index, is_active in enumerate(payload[-num_envs:]):
            if not is_active:
                continue
            result = self.envs[env_index].step(actions[env_index])
            if len(result) != 5:
                raise EnvError(
                    "step must return (observation, reward, terminated, truncated, info)"
                )
            observation, given, terminated, truncated, info = result
            self.infos[env_index] = info
            reward = given if type(given) is float else as_number(given)
            if reward is None:
                raise EnvError(f"the reward is {given!r}, not a number")
            if self.recorder and self.episodes == 1:
                self.recorder.capture_frame()
            done = 1 if terminated else 2 if truncated else 0
            reply += RESULT.pack(reward, done), self.write(observation, info, done != 0)
            if done:
                reply.append(self.start_episode(env_index, None))
        return b"".join(reply)

    def metrics(self, payload: bytes) -> bytes:
        """Takes an environment's index; returns the numbers in its previous episode's last info."""
        (env_index,) = struct.unpack("=I", payload)
        values = {str(key): as_number(value) for key, value in self.last_infos[env_index].items()}
        values.pop("teacher_action", None)
        finite = {
            key: x if math.isfinite(x) else None for key, x in values.items() if x is not None
        }
        return json.dumps(finite).encode()

    def render_state(self, payload: bytes) -> bytes:
        assert self.recorder
        self.recorder.capture_state(np.frombuffer(payload, np.float64))
        return b""

    def encode_gif(self, _: bytes) -> bytes:
        assert self.recorder
        return self.recorder.encode_gif()

    def close(self) -> None:
        for env in self.envs:
            env.close()
