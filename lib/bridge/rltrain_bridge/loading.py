"""Finds what a config names as `module:Name` or `file.py:Name`."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from types import ModuleType

from rltrain_bridge.errors import ConfigError

# The interpreter's original path, before a recipe extends it.
LIBRARY_PATH = list(sys.path)


def import_library(name: str) -> ModuleType:
    """Imports what the bridge itself needs, which no file in the user's directories may shadow."""
    extended, sys.path[:] = list(sys.path), LIBRARY_PATH
    try:
        return importlib.import_module(name)
    finally:
        sys.path[:] = extended


def import_source(source: str, key: str, path_key: str = "env.path") -> ModuleType:
    """A file is looked for in `sys.path`, and imported under its own name. Its directory joins
    `sys.path`, so that it can import its neighbours."""
    if not source.endswith(".py"):
        return importlib.import_module(source)
    path = next((Path(d, source).resolve() for d in sys.path if Path(d, source).is_file()), None)
    if path is None:
        hint = f"a relative path starts from the directories in {path_key}"
        raise ConfigError(key, f"there is no file {source}", hint)
    if "." in path.stem:
        raise ConfigError(key, f"Python cannot import {path.name}", "rename it without the dot")
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    module = importlib.import_module(path.stem)
    if Path(getattr(module, "__file__", None) or "").resolve() != path:
        raise ConfigError(key, f"{source} has the name of another module, {module}", "rename it")
    return module
