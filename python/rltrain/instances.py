"""Serves an environment instance with the code that serves any other environment."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rltrain_bridge import factory, old_gym
from rltrain_bridge.errors import ConfigError, Notify
from rltrain_bridge.server import Server

from rltrain import _core

IS_SERVING = threading.Lock()


class InstanceServer(Server):
    """It leaves this process's working directory and garbage collector alone."""

    other_streams: Sequence[Any] = ()

    def swap_generators(self) -> None:
        """Switches the global generators between the run's streams and the caller's own."""
        streams = self.generators.read()
        self.generators.write(list(self.other_streams))
        self.other_streams = streams

    def prepare(self, recipe: dict[str, Any]) -> None:
        if recipe["options"]:
            raise ConfigError("env.options", "an instance is already made, so it takes no options")
        sys.path += recipe["path"]
        self.generators.is_enabled = recipe.get("seed_globals", False)
        self.swap_generators()


@contextmanager
def serving(instance: Any, notify: Notify, memory: int) -> Iterator[InstanceServer]:
    """Afterwards `sys.path` and the global generators are as they were. The instance stays open."""
    if not IS_SERVING.acquire(blocking=False):
        raise _core.UsageError("this process is already training on an instance")
    path, server = list(sys.path), InstanceServer(notify, memory)
    try:
        factory.ONLY_COPY[:] = [old_gym.adapt(instance)]
        yield server
    finally:
        factory.ONLY_COPY.clear()
        sys.path[:] = path
        server.swap_generators()
        IS_SERVING.release()
