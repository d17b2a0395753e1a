"""The requests that rltrain makes. Actions and observations pass through shared memory."""

from __future__ import annotations

import json
import math
import struct

import numpy as np

from rltrain_bridge.agent_batch import AgentBatch
from rltrain_bridge.batch import Batch
from rltrain_bridge.copies import Copies
from rltrain_bridge.errors import Notify
from rltrain_bridge.factory import prepare
from rltrain_bridge.metrics import as_number
from rltrain_bridge.rows import SharedArrays
from rltrain_bridge.survey import survey
from rltrain_bridge.values import parse
from rltrain_bridge.vector_batch import VectorBatch
from rltrain_bridge.video import VideoRecorder


class Server:
    def __init__(self, notify: Notify, memory: int) -> None:
        """`memory` is the descriptor of the shared file."""
        self.notify, self.memory = notify, memory
        self.batch = Batch({}, notify)
        self.requests = {
            b"u": self.survey,
            b"o": self.open,
            b"l": self.set_layout,
            b"r": self.reset,
            b"s": self.step,
            b"t": self.truncate,
            b"m": self.metrics,
            b"g": self.compute_rewards,
            b"p": self.render_state,
            b"d": self.encode_gif,
        }

    def survey(self, payload: bytes) -> bytes:
        """Takes a recipe."""
        recipe = parse(payload)
        prepare(recipe)
        return json.dumps(survey(recipe)).encode()

    def open(self, payload: bytes) -> bytes:
        """Takes a recipe with `num_envs`; `steps_together`, for one vector environment of them all;
        and for `seed_globals` a `seed` and the `first_index` of this process's copies in their
        batch. Returns the spaces."""
        recipe = parse(payload)
        prepare(recipe)
        kind: type[Batch] = VectorBatch if recipe.get("steps_together") else Copies
        self.batch = (AgentBatch if recipe.get("multi_agent") else kind)(recipe, self.notify)
        self.batch.generators.begin_import()
        return json.dumps(self.batch.open()).encode()

    def set_layout(self, payload: bytes) -> bytes:
        """Takes the places of the shared arrays, and of the parts within a row."""
        layout = parse(payload)
        self.batch.attach(SharedArrays(self.memory, layout["memory"]), layout["row"])
        return b""

    def reset(self, payload: bytes) -> bytes:
        """Takes an environment's index and a seed."""
        self.batch.reset(*struct.unpack("=II", payload))
        return b""

    def step(self, _: bytes) -> bytes:
        self.batch.step()
        return b""

    def truncate(self, payload: bytes) -> bytes:
        """Takes an environment's index."""
        self.batch.truncate(*struct.unpack("=I", payload))
        return b""

    def metrics(self, payload: bytes) -> bytes:
        """Takes an environment's index; returns the numbers in its previous episode's last info."""
        info = self.batch.last_info(*struct.unpack("=I", payload))
        values = {str(key): as_number(value) for key, value in info.items()}
        values.pop("teacher_action", None)
        finite = {
            key: x if math.isfinite(x) else None for key, x in values.items() if x is not None
        }
        return json.dumps(finite).encode()

    def compute_rewards(self, payload: bytes) -> bytes:
        assert self.batch.goals
        return self.batch.goals.answer(payload)

    @property
    def recorder(self) -> VideoRecorder:
        assert self.batch.recorder
        return self.batch.recorder

    def render_state(self, payload: bytes) -> bytes:
        self.recorder.capture_state(np.frombuffer(payload, np.float64))
        return b""

    def encode_gif(self, _: bytes) -> bytes:
        return self.recorder.encode_gif()

    def close(self) -> None:
        for env in [*self.batch.envs, *self.batch.spares]:
            try:
                env.close()
            except BaseException as error:
                self.notify(b"w", f"the environment's close raised {type(error).__name__}: {error}")
            self.notify(b"c", "")
