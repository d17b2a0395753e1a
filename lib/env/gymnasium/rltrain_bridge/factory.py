"""Makes an environment from a recipe.

A recipe has `id` and `options`, and may have `path`, `wrappers`, `attributes` and `record_video`.
"""

from __future__ import annotations

import importlib
import inspect
import os
import sys
from typing import Any

import gymnasium

from rltrain_bridge.errors import ConfigError


def prepare(recipe: dict[str, Any]) -> None:
    sys.path[:0] = recipe.get("path", [])
    if recipe.get("record_video"):
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        if sys.platform == "linux" and "DISPLAY" not in os.environ:
            os.environ.setdefault("MUJOCO_GL", "egl")


def missing(error: Exception, name: str) -> str:
    return f"{name} needs something that {sys.executable} lacks: {error}"


def registered_spelling(name: str) -> str:
    """The registered id that matches `name` ignoring case, if there is exactly one."""
    module, colon, own = name.rpartition(":")
    if module:
        importlib.import_module(module)
    matches = [known for known in gymnasium.registry if known.lower() == own.lower()]
    return module + colon + (matches[0] if len(matches) == 1 else own)


def make_bare(name: str, options: dict[str, Any], path: list[str]) -> gymnasium.Env[Any, Any]:
    try:
        return gymnasium.make(registered_spelling(name), **options)
    except (ModuleNotFoundError, gymnasium.error.DependencyNotInstalled) as error:
        hint = f"install it, set env.python, or add its directory to env.path, which is {path}"
        raise ConfigError("env.id", missing(error, name), hint) from None
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
        hint = "for an environment that a module registers, write my_module:MyEnv-v0"
        raise ConfigError("env.id", f"Gymnasium cannot make {name}: {error}", hint) from None
    except TypeError as error:
        if not any(f"unexpected keyword argument '{key}'" in str(error) for key in options):
            raise
        cause = str(error).split(" was raised from ")[0]
        raise ConfigError("env.options", f"{name} does not take these options: {cause}") from None


def find_wrapper(name: str) -> Any:
    module, _, own = name.rpartition(":")
    try:
        return getattr(importlib.import_module(module or "gymnasium.wrappers"), own)
    except (ModuleNotFoundError, AttributeError) as error:
        hint = "name a class in gymnasium.wrappers, or write my_module:MyWrapper"
        raise ConfigError("env.wrappers", f"there is no wrapper {name}: {error}", hint) from None


def is_constant(env: Any, name: str) -> bool:
    """Whether `name` is a plain float attribute, rather than a property."""
    return isinstance(inspect.getattr_static(env, name, None), float)


def make(recipe: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    render_options = {"render_mode": "rgb_array"} if recipe.get("record_video") else {}
    env = make_bare(recipe["id"], {**recipe["options"], **render_options}, recipe.get("path", []))
    for name, value in recipe.get("attributes", {}).items():
        for spelling in (name, name.upper()):
            if is_constant(env.unwrapped, spelling):
                setattr(env.unwrapped, spelling, value)
    for wrapper in recipe.get("wrappers", []):
        env = find_wrapper(wrapper["name"])(env, **wrapper["options"])
    return env
