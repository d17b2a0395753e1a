"""A batch of environments, and the requests that it answers."""

from __future__ import annotations

import json
import math
import numbers
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from rltrain_bridge.errors import EnvError
from rltrain_bridge.factory import make, prepare
from rltrain_bridge.masks import MaskSource, find_mask_source
from rltrain_bridge.seeding import seed_globals, seed_spaces
from rltrain_bridge.spaces import RowWriter, action_reader, describe_action, describe_observation
from rltrain_bridge.video import VideoRecorder

RESULT = struct.Struct("=dB")  # The reward; and 0 going on, 1 terminated or 2 truncated.


def parse(payload: bytes) -> Any:
    return json.loads(payload, object_hook=lambda t: float(t["<float>"]) if "<float>" in t else t)


def as_number(value: Any) -> float | None:
    if getattr(value, "shape", None) in ((), (1,)):
        value = value.item()
    return float(value) if isinstance(value, numbers.Real) else None


@contextmanager
def blaming_other_copies(env_index: int) -> Iterator[None]:
    """A later copy that fails where the first did not may be one that cannot share a process."""
    try:
        yield
    except Exception as error:
        if env_index > 0:
            error.rltrain_hint = (  # type: ignore[attr-defined]
                f"this was copy {env_index + 1} in its process, and the first one worked. If each "
                "needs its own process, set env.processes to the larger of env.count and eval.count"
            )
        raise


class Server:
    def __init__(self, notify: Callable[[bytes, str], None]) -> None:
        """`notify` sends information (b"i"), a warning (b"w") or a sign of closing (b"c")."""
        self.notify = notify
        self.envs: list[Any] = []
        self.seeds_globals = False
        self.mask_source: MaskSource | None = None
        self.has_warned_of_terminal = False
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
        """Takes a recipe with `num_envs`, and for `seed_globals` a `seed` and the `first_index` of
        this process's copies in their batch. Returns the spaces."""
        recipe = parse(payload)
        prepare(recipe)
        self.seeds_globals = recipe.get("seed_globals", False)
        seed, first_index = recipe.get("seed", 0), recipe.get("first_index", 0)
        # What a module draws as it is imported is part of the task, so all processes draw alike.
        self.seed_globals(0)
        for env_index in range(recipe["num_envs"]):
            seed_copy = partial(self.seed_globals, seed + ((first_index + env_index + 1) << 32))
            with blaming_other_copies(env_index):
                self.envs.append(make(recipe, seed_copy))
        first = self.envs[0]
        spaces: dict[str, Any] = {
            "observation": describe_observation(first.observation_space),
            "action": describe_action(first.action_space),
        }
        self.read_actions, self.action_width = action_reader(first.action_space)
        self.recorder = VideoRecorder(first) if recipe.get("record_video") else None
        # Only a reset reveals masks and a teacher. All are reset, so that they stay alike.
        starts = []
        for env_index, env in enumerate(self.envs):
            with blaming_other_copies(env_index):
                starts.append(self.start(env, 0))
        self.infos = [info for _, info in starts]
        self.last_infos = list(self.infos)
        if recipe.get("find_masks") and "action_mask" not in self.infos[0]:
            self.mask_source = find_mask_source(first, starts[0][0], self.notify)
        spaces["action_mask"] = "action_mask" in self.infos[0] or self.mask_source is not None
        spaces["teacher"] = "teacher_action" in self.infos[0]
        return json.dumps(spaces).encode()

    def seed_globals(self, seed: int) -> None:
        if self.seeds_globals:
            seed_globals(seed)

    def start(self, env: Any, seed: int | None) -> tuple[Any, Any]:
        if self.seeds_globals and seed is not None:
            seed_globals(seed)
            seed_spaces(env, seed)
        result = env.reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise EnvError("reset must return (observation, info)")
        return result

    def set_layout(self, payload: bytes) -> bytes:
        first = self.envs[0]
        self.writer = RowWriter(first.observation_space, first.action_space, parse(payload))
        return b""

    def write(self, env: Any, observation: Any, info: Any, is_final: bool = False) -> bytes:
        if self.mask_source:
            self.writer.write_parts(observation)
            return self.writer.finish(self.mask_source.add_to(info, env, observation), is_final)
        return self.writer.write(observation, info, is_final)

    def write_terminal(self, observation: Any, info: Any) -> bytes | None:
        """The row of an observation that comes with termination. None if it does not fit."""
        try:
            self.writer.write_parts(observation)
        except EnvError as error:
            if observation is not None and not self.has_warned_of_terminal:
                self.has_warned_of_terminal = True
                ignored = "that observation is not needed, so it is ignored"
                self.notify(b"w", f"as an episode terminated, {error.env_error}; {ignored}")
            return None
        return self.writer.finish(info, is_final=True)

    def reset(self, payload: bytes) -> bytes:
        """Takes an environment's index and a seed; returns an observation row."""
        return self.start_episode(*struct.unpack("=II", payload))

    def start_episode(self, env_index: int, seed: int | None) -> bytes:
        self.last_infos[env_index] = dict(
            self.infos[env_index]
        )  # A reset may reuse the dictionary.
        env = self.envs[env_index]
        row = self.write(env, *self.start(env, seed))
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
            env = self.envs[env_index]
            result = env.step(actions[env_index])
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
            reply.append(RESULT.pack(reward, done))
            if terminated:
                terminal = self.write_terminal(observation, info)
                first = self.start_episode(env_index, None)
                reply += terminal or first, first
                continue
            reply.append(self.write(env, observation, info, done != 0))
            if truncated:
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
            try:
                env.close()
            except BaseException as error:
                self.notify(b"w", f"the environment's close raised {type(error).__name__}: {error}")
            self.notify(b"c", "")
