"""Makes an environment from a recipe.

A recipe has `id` and `options`, and may have `path`, `working_directory`, `wrappers`,
`attributes`, `find_masks`, `seed_globals` and `record_video`.
"""

from __future__ import annotations

import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gymnasium

from rltrain_bridge.errors import ConfigError, missing
from rltrain_bridge.masks import MaskTap, observes_mask
from rltrain_bridge.values import build
from rltrain_bridge.wrappers import wrap

# Ids that exist only once a well-known package has been imported.
REGISTERING_MODULES = {
    r"ALE/.*|.*NoFrameskip-v\d": "ale_py",
    r"(MiniGrid|BabyAI)-.*": "minigrid",
    r"dm_control/.*": "shimmy",
}


def prepare(recipe: dict[str, Any]) -> None:
    sys.path[:0] = recipe.get("path", [])
    if "working_directory" in recipe:
        os.chdir(recipe["working_directory"])
    if recipe.get("record_video"):
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        if sys.platform == "linux" and "DISPLAY" not in os.environ:
            os.environ.setdefault("MUJOCO_GL", "egl")


def no_renderer(cause: str) -> ConfigError:
    hint = 'it must take render_mode, list "rgb_array" in metadata["render_modes"], and render()'
    return ConfigError("env.id", f"--video needs the render mode rgb_array, but {cause}", hint)


def registration_hint(name: str) -> str:
    for pattern, module in REGISTERING_MODULES.items():
        if re.fullmatch(pattern, name, re.IGNORECASE):
            return f'the package {module} registers it: write id = "{module}:{name}"'
    own = name.rpartition(":")[2]
    return f'if a module registers it, name that too: id = "my_module:{own}"'


def registered_spelling(name: str) -> str:
    """The registered id that matches `name` ignoring case, if there is exactly one."""
    module, colon, own = name.rpartition(":")
    if module:
        importlib.import_module(module)
    matches = [known for known in gymnasium.registry if known.lower() == own.lower()]
    return module + colon + (matches[0] if len(matches) == 1 else own)


def make_bare(recipe: dict[str, Any], before_construction: Callable[[], None]) -> Any:
    name, path = recipe["id"], recipe.get("path", [])
    options: dict[str, Any] = {}
    try:
        spelling = registered_spelling(name)
        before_construction()
        options = build(recipe["options"], "env.options")
        if recipe.get("record_video"):
            options["render_mode"] = "rgb_array"
        return gymnasium.make(spelling, **options)
    except (ModuleNotFoundError, gymnasium.error.DependencyNotInstalled) as error:
        hint = f"install it, set env.python, or add its directory to env.path, which is {path}"
        raise ConfigError("env.id", missing(error, name), hint) from None
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
        message = f"Gymnasium cannot make {name}: {error}"
        raise ConfigError("env.id", message, registration_hint(name)) from None
    except TypeError as error:
        cause = str(error).split(" was raised from ")[0]
        takes_none = "takes no arguments" in cause
        unexpected = [key for key in options if takes_none or f"keyword argument '{key}'" in cause]
        if not unexpected:
            raise
        if recipe.get("record_video") and unexpected == ["render_mode"]:
            raise no_renderer(f"{name} takes no render_mode") from None
        raise ConfigError("env.options", f"{name} does not take these options: {cause}") from None


def is_constant(env: Any, name: str) -> bool:
    """Whether `name` is a plain float attribute, rather than a property."""
    return isinstance(inspect.getattr_static(env, name, None), float)


def make(recipe: dict[str, Any], before_construction: Callable[[], None]) -> Any:
    """Calls `before_construction` once the environment's module has been imported."""
    env = make_bare(recipe, before_construction)
    for name, value in recipe.get("attributes", {}).items():
        for spelling in (name, name.upper()):
            if is_constant(env.unwrapped, spelling):
                setattr(env.unwrapped, spelling, value)
    wrappers = recipe.get("wrappers", [])
    if recipe.get("find_masks") and wrappers and observes_mask(env):
        env = MaskTap(env)
    try:
        for wrapper in wrappers:
            env = wrap(env, wrapper["name"], wrapper["options"])
    except BaseException:
        with suppress(Exception):
            env.close()
        raise
    return env
