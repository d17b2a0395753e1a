"""Makes directories, and reports a full disk as the core does."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rltrain import _core


def make_directory(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _core.Failure(f"cannot create {path}: {error.strerror}") from None


@contextmanager
def scratch_directory() -> Iterator[Path]:
    try:
        directory = tempfile.TemporaryDirectory(prefix="rltrain-")
    except OSError as error:
        raise _core.Failure(f"cannot create a temporary directory: {error}") from None
    with directory as name:
        yield Path(name)
