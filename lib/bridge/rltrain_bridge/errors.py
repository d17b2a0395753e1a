"""Errors that rltrain shows as plain messages. Any other exception is shown as a traceback."""

import sys
from typing import Callable

# Sends rltrain a notice: information (b"i"), a warning (b"w") or progress in closing (b"c").
Notify = Callable[[bytes, str], None]


class ConfigError(Exception):
    """The config's `key` has a wrong value."""

    def __init__(self, key: str, message: str, hint: str = "") -> None:
        self.config_error = {"key": key, "message": message, "hint": hint}


class SeveralAgents(ConfigError):
    """A config for one agent names an environment with several."""

    def __init__(self, name: str) -> None:
        super().__init__("env.id", f"{name} has several agents", 'set env.kind = "pettingzoo"')


class PlainError(Exception):
    """The user's code does not follow its API, or an environment its own spaces."""

    def __init__(self, message: str) -> None:
        self.plain_message = message


def missing(error: Exception, name: str) -> str:
    return f"{name} needs something that {sys.executable} lacks: {error}"
