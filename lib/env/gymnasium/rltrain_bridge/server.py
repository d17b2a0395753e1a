"""A batch of environments, and the requests that it answers."""

from __future__ import annotations

import json
import math
import numbers
import struct
from typing import Any

import numpy as np

from rltrain_bridge.faults import Fault
from rltrain_bridge.film import Film
from rltrain_bridge.making import make, prepare
from rltrain_bridge.spaces import RowWriter, action_reader, describe_action, describe_observation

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
        raise Fault("reset must return (observation, info)")
    return result


class Server:
    def __init__(self) -> None:
        self.envs: list[Any] = []
        self.film: Film | None = None
        self.episodes = 0  # Started since opening.
        self.requests = {
            b"o": self.open,
            b"l": self.lay_out,
            b"r": self.reset,
            b"s": self.step,
            b"m": self.metrics,
            b"p": self.pose,
            b"d": self.develop,
        }

    def open(self, payload: bytes) -> bytes:
        """Takes a recipe with a number of `slots`; gives the spaces."""
        recipe = parse(payload)
        prepare(recipe)
        for _ in range(recipe["slots"]):
            self.envs.append(make(recipe))
        first = self.envs[0]
        spaces: dict[str, Any] = {
            "observation": describe_observation(first.observation_space),
            "action": describe_action(first.action_space),
        }
        self.read_actions, self.action_width = action_reader(first.action_space)
        self.film = Film(first) if recipe.get("film") else None
        # Only a reset shows masks and a teacher. All get one, so that no slot is special.
        self.infos = [start(env, 0)[1] for env in self.envs]
        self.last_infos = list(self.infos)
        spaces["action_mask"] = "action_mask" in self.infos[0]
        spaces["teacher"] = "teacher_action" in self.infos[0]
        return json.dumps(spaces).encode()

    def lay_out(self, payload: bytes) -> bytes:
        first = self.envs[0]
        self.write = RowWriter(first.observation_space, first.action_space, parse(payload)).write
        return b""

    def reset(self, payload: bytes) -> bytes:
        """Takes a slot and a seed; gives a row."""
        return self.start_episode(*struct.unpack("=II", payload))

    def start_episode(self, slot: int, seed: int | None) -> bytes:
        self.last_infos[slot] = dict(self.infos[slot])  # A reset may reuse the dictionary.
        row = self.write(*start(self.envs[slot], seed))
        self.episodes += 1
        if self.film and self.episodes == 1:
            self.film.shoot()
        return row

    def step(self, payload: bytes) -> bytes:
        """Takes all actions, then which slots are active. Gives each of those a result and a row,
        and after an ending the next episode's first row too."""
        slots = len(self.envs)
        rows = np.frombuffer(payload, np.float32, slots * self.action_width).reshape(slots, -1)
        actions = self.read_actions(rows)
        reply: list[bytes] = []
        for slot, is_active in enumerate(payload[-slots:]):
            if not is_active:
                continue
            result = self.envs[slot].step(actions[slot])
            if len(result) != 5:
                raise Fault("step must return (observation, reward, terminated, truncated, info)")
            observation, given, terminated, truncated, info = result
            self.infos[slot] = info
            reward = given if type(given) is float else as_number(given)
            if reward is None:
                raise Fault(f"the reward is {given!r}, not a number")
            if self.film and self.episodes == 1:
                self.film.shoot()
            ending = 1 if terminated else 2 if truncated else 0
            reply += RESULT.pack(reward, ending), self.write(observation, info, ending != 0)
            if ending:
                reply.append(self.start_episode(slot, None))
        return b"".join(reply)

    def metrics(self, payload: bytes) -> bytes:
        """Takes a slot; gives the numbers in the last info of the episode that it has left."""
        (slot,) = struct.unpack("=I", payload)
        values = {str(key): as_number(value) for key, value in self.last_infos[slot].items()}
        values.pop("teacher_action", None)
        finite = {
            key: x if math.isfinite(x) else None for key, x in values.items() if x is not None
        }
        return json.dumps(finite).encode()

    def pose(self, payload: bytes) -> bytes:
        assert self.film
        self.film.shoot_pose(np.frombuffer(payload, np.float64))
        return b""

    def develop(self, _: bytes) -> bytes:
        assert self.film
        return self.film.develop()

    def close(self) -> None:
        for env in self.envs:
            env.close()
