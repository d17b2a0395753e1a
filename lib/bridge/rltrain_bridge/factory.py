"""Makes an environment from a recipe.

A recipe has `id` and `options`, and may have `path`, `working_directory`, `vector`, `preset`,
`wrappers`, `train_wrappers`, `is_training`, `observe`, `max_items`, `metrics`, `constants`,
`attributes`, `find_masks`, `ignore_masks`, `seed_globals`, `is_shared`, `needs_goals`, `info_keys`
and `record_video`. One with `multi_agent` is for agent_factory.py, and also has `needs_state` and
`needs_teachers`.
"""

from __future__ import annotations

import difflib
import inspect
import os
import re
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache, partial
from types import ModuleType
from typing import Any

import gymnasium

from rltrain_bridge import atari, old_gym
from rltrain_bridge.errors import ConfigError, SeveralAgents, missing
from rltrain_bridge.layers import refuse_running_statistics
from rltrain_bridge.loading import import_source
from rltrain_bridge.masks import MaskTap, hide_masks, observes_mask
from rltrain_bridge.values import build, strings_in
from rltrain_bridge.wrappers import wrap

# Ids that exist only once a well-known package has been imported.
REGISTERING_MODULES = {
    r"ALE/.*|.*NoFrameskip-v\d": "ale_py",
    r"(MiniGrid|BabyAI)-.*": "minigrid",
    r"dm_control/.*": "shimmy",
}
# Under `is_shared`, the one copy before the recipe's wrappers, once it is made or given.
ONLY_COPY: list[Any] = []


def names_own_code(recipe: dict[str, Any]) -> bool:
    """Whether the recipe can name a module of the user's: as `module:Name`, or in an expression."""
    keys = ("id", "options", "wrappers", "train_wrappers")
    texts = strings_in([recipe.get(key) for key in keys])
    return any(":" in text and not text.startswith("rltrain_bridge.") for text in texts)


def prepare(recipe: dict[str, Any]) -> None:
    path = recipe.get("path", [])
    if not names_own_code(recipe):  # A stray file must not pass for a library that Gymnasium needs.
        working = {os.getcwd(), recipe.get("working_directory")}
        path = [directory for directory in path if os.path.realpath(directory) not in working]
    sys.path[:0] = path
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
    return ConfigError("env.id", f"a video needs the render mode rgb_array, but {cause}", hint)


def registering_module(name: str) -> str | None:
    matches = (
        m for ids, m in REGISTERING_MODULES.items() if re.fullmatch(ids, name, re.IGNORECASE)
    )
    return next(matches, None)


def registration_hint(name: str) -> str:
    if module := registering_module(name):
        return f'the package {module} registers it: write id = "{module}:{name}"'
    if "." in name and name.replace(".", "_").isidentifier():
        return f'if it is a module, name its class or function too, such as "{name}:parallel_env"'
    bare_name = name.rpartition(":")[2]
    return f'if a module registers or defines it, name that too: id = "my_module:{bare_name}"'


def registered_spelling(name: str, ids: Collection[str]) -> str | None:
    """The id that matches `name` ignoring case, or `name` itself if it only lacks its version.
    None if no id matches."""
    matches = [known for known in ids if known.lower() == name.lower()]
    if len(matches) == 1:
        return matches[0]
    has_versions = any(known.rpartition("-v")[0] == name for known in ids)
    return name if matches or has_versions else None


def defined_in(module: ModuleType, name: str) -> Any:
    found = getattr(module, name, None)
    if callable(found):
        return found
    kinds = (gymnasium.Env, gymnasium.vector.VectorEnv)
    classes = [
        key
        for key, value in vars(module).items()
        if inspect.isclass(value) and issubclass(value, kinds) and value not in kinds
    ]
    close = difflib.get_close_matches(name, classes, 1)
    hint = f"did you mean '{close[0]}'?" if close else classes and f"it has {', '.join(classes)}"
    message = f"{module.__name__} neither registers nor defines an environment {name}"
    raise ConfigError("env.id", message, hint or "")


@lru_cache(maxsize=None)
def import_with_ids(source: str) -> tuple[ModuleType, list[str]]:
    """The module, and the ids that importing it has registered."""
    before = dict(gymnasium.registry)
    module = import_source(source, "env.id")
    return module, [key for key, spec in gymnasium.registry.items() if before.get(key) is not spec]


def find_target(name: str) -> Any:
    """Imports what `name` needs. Returns a registered id, or else a class or a function."""
    source, _, bare_name = name.rpartition(":")
    if source:
        module, new_ids = import_with_ids(source)
        # The module's class Pendulum must not be taken for Gymnasium's task of that name.
        rivals = new_ids if callable(getattr(module, bare_name, None)) else gymnasium.registry
        is_registered = registered_spelling(bare_name, rivals) or old_gym.gym_spec(bare_name)
        if bare_name.isidentifier() and not is_registered:
            return defined_in(module, bare_name)
    return registered_spelling(bare_name, gymnasium.registry) or bare_name


def make_registered_vector(name: str, num_envs: int, /, **options: Any) -> Any:
    spec = gymnasium.registry.get(name)
    if spec is not None and spec.vector_entry_point is None:
        hint = "remove env.vector, or name a class or a function that takes num_envs"
        raise ConfigError("env.vector", f"{name} has no vector entry point", hint)
    return gymnasium.make_vec(name, num_envs, "vector_entry_point", **options)


def registered_constructor(name: str, is_qualified: bool) -> Callable[..., Any]:
    """Imports the id's entry point. If a module was named with the id, gym's registry is searched
    too."""
    spec = gymnasium.registry.get(name)
    old_spec = old_gym.gym_spec(name) if is_qualified and spec is None else None
    creator = getattr(old_spec or spec, "entry_point", None)
    if isinstance(creator, str):
        creator = gymnasium.envs.registration.load_env_creator(creator)
    if old_spec or old_gym.is_old(creator):
        return partial(old_gym.make_registered, old_spec or spec, creator)
    return partial(gymnasium.make, name)


def find_constructor(name: str, num_envs: int | None) -> Callable[..., Any]:
    target = find_target(name)
    if isinstance(target, str):
        if num_envs is None:
            return registered_constructor(target, ":" in name)
        return partial(make_registered_vector, target, num_envs)
    if inspect.isclass(target):
        require_kind(target, name, num_envs)
    return partial(target) if num_envs is None else partial(target, num_envs=num_envs)


def is_multi_agent(env: Any) -> bool:
    """For an environment or its class. PettingZoo's spaces are methods that take an agent."""
    return callable(getattr(env, "action_space", None))


def require_kind(kind: type, name: str, num_envs: int | None) -> None:
    """Checks the environment's class. `num_envs` is None unless it must be a vector environment."""
    is_vector = issubclass(kind, gymnasium.vector.VectorEnv)
    if not (is_vector or issubclass(kind, gymnasium.Env) or old_gym.is_from_gym(kind)):
        if is_multi_agent(kind):
            raise SeveralAgents(name)
        message = f"{name} gives a {kind.__module__}.{kind.__name__}, which is no environment"
        raise ConfigError("env.id", message, "derive it from gymnasium.Env")
    if is_vector and num_envs is None:
        raise ConfigError("env.id", f"{name} is a vector environment", "set env.vector = true")
    if not is_vector and num_envs is not None:
        raise ConfigError("env.vector", f"{name} is a single environment", "remove env.vector")


def construct(
    recipe: dict[str, Any],
    find: Callable[[], Callable[..., Any]],
    before_construction: Callable[[], None],
    num_envs: int | None = None,
) -> Any:
    """Calls the constructor that `find` imports, with the recipe's options."""
    name, path = recipe["id"], recipe.get("path", [])
    options: dict[str, Any] = {}
    if recipe.get("is_shared") and ONLY_COPY:
        before_construction()
        return ONLY_COPY[0]
    try:
        defaults = atari.register() if recipe.get("preset") else {}
        constructor = find()
        before_construction()
        options = {**defaults, **build(recipe["options"], "env.options")}
        if recipe.get("record_video"):
            options["render_mode"] = "rgb_array"
        env = old_gym.adapt(constructor(**options))
        if recipe.get("is_shared"):
            ONLY_COPY.append(env)
        return env
    except (ModuleNotFoundError, gymnasium.error.DependencyNotInstalled) as error:
        hint = f"install it, set env.python, or add its directory to env.path, which is {path}"
        raise ConfigError("env.id", missing(error, name), hint) from None
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
        message = f"Gymnasium cannot make {name}: {error}"
        raise ConfigError("env.id", message, registration_hint(name)) from None
    except TypeError as error:
        explain_arguments(error, recipe, list(options), num_envs)
        raise


def explain_arguments(
    error: TypeError, recipe: dict[str, Any], keys: list[str], num_envs: int | None
) -> None:
    """Raises ConfigError if the constructor itself refused its arguments."""
    name, cause = recipe["id"], str(error).split(" was raised from ")[0]
    takes_none = "takes no arguments" in cause
    if num_envs is not None and (takes_none or "keyword argument 'num_envs'" in cause):
        raise ConfigError("env.vector", f"{name} takes no num_envs") from None
    unexpected = [key for key in keys if takes_none or f"keyword argument '{key}'" in cause]
    if recipe.get("record_video") and unexpected == ["render_mode"]:
        raise no_renderer(f"{name} takes no render_mode") from None
    if recipe.get("preset") and unexpected == ["frameskip"]:
        raise ConfigError("env.preset", f"{name} is no Atari game") from None
    if unexpected:
        raise ConfigError("env.options", f"{name} does not take these options: {cause}") from None
    constructor = rf"(\w+\.__init__|{re.escape(name.rpartition(':')[2])})\(\)"
    if re.match(rf"{constructor} missing \d+ required", cause):
        hint = "set env.vector = true" if "'num_envs'" in cause else "give them in env.options"
        raise ConfigError("env.id", f"{name} needs arguments: {cause}", hint) from None


def is_constant(env: Any, name: str) -> bool:
    """Whether `name` is a plain float attribute, rather than a property."""
    return isinstance(inspect.getattr_static(env, name, None), float)


def lacks_train_wrappers(recipe: dict[str, Any]) -> bool:
    """Whether this is an evaluation's copy of an environment that training wraps further."""
    return bool(recipe.get("train_wrappers")) and not recipe.get("is_training")


def wrappers_of(recipe: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """The (config key, wrapper) pairs, innermost first."""
    keys = ["wrappers", "train_wrappers"] if recipe.get("is_training") else ["wrappers"]
    return [(f"env.{key}", wrapper) for key in keys for wrapper in recipe.get(key, [])]


def make(
    recipe: dict[str, Any], before_construction: Callable[[], None], num_envs: int | None = None
) -> Any:
    """Makes a single environment, or with `num_envs` a vector one. Calls `before_construction` once
    its module has been imported."""
    find = partial(find_constructor, recipe["id"], num_envs)
    env = construct(recipe, find, before_construction, num_envs)
    require_kind(type(env), recipe["id"], num_envs)
    for name, value in recipe.get("attributes", {}).items():
        for spelling in (name, name.upper()):
            if is_constant(env.unwrapped, spelling):
                setattr(env.unwrapped, spelling, value)
    wrappers = wrappers_of(recipe)
    if recipe.get("find_masks") and wrappers and num_envs is None and observes_mask(env):
        env = MaskTap(env)
    try:
        refuse_running_statistics(env, "env.id")
        if recipe.get("preset"):
            env = atari.preprocess(env, recipe.get("is_training", False))
        for key, wrapper in wrappers:
            env = wrap(env, wrapper["name"], wrapper["options"], key)
            refuse_running_statistics(env, key)
    except BaseException:
        with suppress(Exception):
            env.close()
        raise
    return hide_masks(env) if recipe.get("ignore_masks") else env
