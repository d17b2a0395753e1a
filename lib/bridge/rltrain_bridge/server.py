"""The requests that rltrain makes. Actions and observations pass through shared memory."""

from __future__ import annotations

import json
import math
import os
import select
import struct
from contextlib import suppress
from typing import Any

import numpy as np

from rltrain_bridge.agent_batch import AgentBatch
from rltrain_bridge.agent_factory import find_function
from rltrain_bridge.batch import Batch
from rltrain_bridge.copies import Copies
from rltrain_bridge.errors import Notify
from rltrain_bridge.factory import ONLY_COPY, find_constructor, prepare
from rltrain_bridge.metrics import as_number
from rltrain_bridge.rows import SharedArrays
from rltrain_bridge.seeding import GlobalGenerators
from rltrain_bridge.survey import survey
from rltrain_bridge.values import parse
from rltrain_bridge.vector_batch import VectorBatch
from rltrain_bridge.video import VideoRecorder

RUNG, TAKEN, WATCHING = range(3)
MOST_IDLE_LOOKS, LOOKS_BETWEEN_POLLS = 3200, 32  # About 200 microseconds in all.
HAS_ORDERED_MEMORY = os.uname().machine == "x86_64"


class Server:
    def __init__(self, notify: Notify, memory: int) -> None:
        """`memory` is the descriptor of the shared file."""
        self.notify, self.memory = notify, memory
        self.generators = GlobalGenerators(False)
        self.is_prepared = False
        self.failure: BaseException | None = None  # Of a step that no request has asked for yet.
        self.batches: list[Batch] = []
        self.batch = Batch({}, notify, self.generators)
        self.requests = {
            b"w": self.preload,
            b"u": self.survey,
            b"o": self.open,
            b"b": self.select_batch,
            b"l": self.set_layout,
            b"r": self.reset,
            b"s": self.step,
            b"t": self.truncate,
            b"m": self.metrics,
            b"g": self.compute_rewards,
            b"p": self.render_state,
            b"d": self.encode_video,
            b"v": self.save,
            b"a": self.load,
            b"e": self.restore,
            b"z": self.rewind,
        }

    def read_recipe(self, payload: bytes) -> Any:
        """The first recipe sets the process up for its imports."""
        recipe = parse(payload)
        if not self.is_prepared:
            self.is_prepared = True
            self.prepare(recipe)
        return recipe

    def prepare(self, recipe: dict[str, Any]) -> None:
        prepare(recipe)
        self.generators.is_enabled = recipe.get("seed_globals", False)
        self.generators.begin_import()

    def preload(self, payload: bytes) -> bytes:
        """Takes a recipe, and imports what it names. `open` will meet any error again."""
        recipe = self.read_recipe(payload)
        with suppress(Exception):
            if recipe.get("multi_agent"):
                find_function(recipe["id"])
            else:
                find_constructor(recipe["id"], 1 if recipe.get("vector") else None)
        return b""

    def survey(self, payload: bytes) -> bytes:
        """Takes a recipe."""
        return json.dumps(survey(self.read_recipe(payload), self.generators.end_import)).encode()

    def open(self, payload: bytes) -> bytes:
        """Takes a recipe with `num_envs`; `steps_together`, for one vector environment of them all;
        and for `seed_globals` a `seed` and the `first_index` of this process's copies in their
        batch. Returns the spaces, and whether rltrain `may_repeat` an episode to resume it."""
        recipe = self.read_recipe(payload)
        kind: type[Batch] = VectorBatch if recipe.get("steps_together") else Copies
        kind = AgentBatch if recipe.get("multi_agent") else kind
        self.batch = kind(recipe, self.notify, self.generators, *self.batches[-1:])
        self.batches.append(self.batch)
        return json.dumps({**self.batch.open(), "may_repeat": self.batch.start_saving()}).encode()

    def select_batch(self, payload: bytes) -> bytes:
        """Takes the number of the `open` that made it, from 0."""
        self.batch = self.batches[struct.unpack("=I", payload)[0]]
        return b""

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
        """Finishes the step that rltrain has rung for, unless `watch_bell` has."""
        failure, self.failure = self.failure, None
        bell = self.batch.shared.bell
        is_pending, bell[TAKEN] = bell[RUNG] != bell[TAKEN], bell[RUNG]
        if failure is not None:
            raise failure
        if is_pending:
            self.batch.step()
        return b""

    def watch_bell(self, readable: select.poll) -> None:
        """Takes steps as rltrain rings for them, until a request comes or it has been quiet for a
        moment. See SharedStep::ring."""
        if not (HAS_ORDERED_MEMORY and hasattr(self.batch, "shared")) or self.failure:
            return
        bell, step, idle = self.batch.shared.bell, self.batch.step, 0
        bell[WATCHING] = 1
        while idle < MOST_IDLE_LOOKS:
            if bell[RUNG] != bell[TAKEN]:
                try:
                    step()
                except BaseException as error:
                    self.failure = error
                    break
                bell[TAKEN], idle = bell[RUNG], 0
            elif (idle := idle + 1) % LOOKS_BETWEEN_POLLS == 0:
                if readable.poll(0):
                    break
                os.sched_yield()
        bell[WATCHING] = 0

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

    def encode_video(self, _: bytes) -> bytes:
        self.batch.episodes = 0
        return self.recorder.encode_video()

    def save(self, payload: bytes) -> bytes:
        """Takes an environment's index."""
        return self.batch.save(*struct.unpack("=I", payload))

    def load(self, payload: bytes) -> bytes:
        """Takes an environment's index, and its state."""
        self.batch.load(struct.unpack_from("=I", payload)[0], payload[4:])
        return b""

    def restore(self, _: bytes) -> bytes:
        """Returns why the loaded states are not whole, or nothing."""
        return self.batch.restore().encode()

    def rewind(self, _: bytes) -> bytes:
        self.batch.rewind()
        return b""

    def close(self) -> None:
        last = self.batches[-1] if self.batches else self.batch
        for env in [*(last.envs or ONLY_COPY), *last.spares]:
            try:
                env.close()
            except BaseException as error:
                self.notify(b"w", f"the environment's close raised {type(error).__name__}: {error}")
            self.notify(b"c", "")
