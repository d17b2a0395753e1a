"""The compiled core. It is private: the rest of the package checks what it is given."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

version: str

class UsageError(ValueError):
    """An argument or a config is wrong. The command would exit with status 2."""

class Failure(RuntimeError):
    """The work could not be done. The command would exit with status 1."""

class Predictor:
    """Arrays are C-contiguous float32, or uint8 for a part of bytes, with a row for each
    observation. Each method writes its last array, and `act` also advances `states`."""

    def __init__(self, path: Path, name: str | None, python: str | None) -> None:
        """Torch layers run in the interpreter `python`. Without one they are refused."""

    def describe(self) -> str: ...
    def state_dict(self) -> dict[str, tuple[bytearray, int, list[int]]]:
        """Each tensor's bytes, the size of one float in them, and its shape."""

    def seed(self, seed: int) -> None: ...
    def act(
        self,
        parts: list[NDArray[Any]],
        mask: NDArray[Any] | None,
        states: NDArray[Any],
        actions: NDArray[Any],
        is_greedy: bool,
    ) -> None: ...
    def probabilities(
        self,
        parts: list[NDArray[Any]],
        mask: NDArray[Any] | None,
        states: NDArray[Any],
        result: NDArray[Any],
    ) -> None: ...
    def values(
        self,
        parts: list[NDArray[Any]],
        mask: NDArray[Any] | None,
        states: NDArray[Any],
        result: NDArray[Any],
    ) -> None: ...

def set_executable_path(path: Path) -> None:
    """Says where the rltrain binary is, so that the core finds the shipped configs beside it."""

def to_assignments(config: dict[str, Any]) -> list[str]:
    """One value of --set for each table."""

def to_toml(config: dict[str, Any]) -> str: ...
def is_native(id: str) -> bool: ...
def saved_env_id(config: Path) -> str: ...
def import_paths(files: list[str], assignments: list[str]) -> list[Path]:
    """The `env.path` that the config files and the --set assignments give, if any."""

def holds_run(directory: Path) -> bool: ...
def make_run_directory(stem: str) -> Path: ...
def make_memory_file() -> int:
    """The descriptor of an empty file in memory, which the binary can share."""

def stop_with_parent() -> None:
    """Asks for SIGTERM when the parent process dies."""

def check_output_path(name: str, path: Path) -> None:
    """Raises UsageError, naming the argument `name`, if `path` is a run's or a sweep's file."""

def write_text(path: Path, text: str) -> None:
    """Replaces the file atomically, or raises Failure."""

def write_dataset(path: Path, arrays: dict[str, NDArray[Any]]) -> None:
    """The arrays are float32, float64, int64, uint8 or bool."""

def write_weights(
    path: Path, config: dict[str, Any], spaces: str, arrays: dict[str, NDArray[Any]], step: int
) -> None:
    """Checks that the arrays fit the config's network, and writes a checkpoint."""
