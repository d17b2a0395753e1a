"""Serves an environment instance with the code that serves any other environment."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rltrain_bridge import factory, old_gym
from rltrain_bridge.errors import ConfigError, Notify
from rltrain_bridge.seeding import GlobalGenerators
from rltrain_bridge.server import Server

from rltrain import _core

IS_SERVING = threading.Lock()


class InstanceServer(Server):
    """It leaves this process's working directory and garbage collector alone."""

    def prepare(self, recipe: dict[str, Any]) -> None:
        if recipe["options"]:
            raise ConfigError("env.options", "an instance is already made, so it takes no options")
        sys.path += recipe["path"]
        self.generators.is_enabled = recipe.get("seed_globals", False)


@contextmanager
def serving(instance: Any, notify: Notify, memory: int) -> Iterator[Server]:
    """Afterwards `sys.path` and the global generators are as they were. The instance stays open."""
    if not IS_SERVING.acquire(blocking=False):
        raise _core.UsageError("this process is already training on an instance")
    generators = GlobalGenerators(is_enabled=True)
    path, states = list(sys.path), generators.read()
    server = InstanceServer(notify, memory)
    try:
        factory.ONLY_COPY[:] = [old_gym.adapt(instance)]
        yield server
    finally:
        factory.ONLY_COPY.clear()
        sys.path[:] = path
        if server.generators.is_enabled:
            generators.write(states)
        IS_SERVING.release()
