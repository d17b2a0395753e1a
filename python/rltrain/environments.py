"""Turns an id, a class or a function into the keys of [env]."""

import dataclasses
import os
import re
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from rltrain import _core, fingerprints
from rltrain.edits import Edit, ModuleState
from rltrain.files import scratch_directory
from rltrain.interpreter import call_afresh, import_directories
from rltrain.pickled import is_pickled, save_pickled

Environment = str | Callable[..., Any]


def importable_name(env: Callable[..., Any]) -> str | None:
    name = getattr(env, "__qualname__", "")
    module = sys.modules.get(getattr(env, "__module__", ""))
    if module is None or module.__name__ == "__main__" or not hasattr(module, "__file__"):
        return None
    return f"{module.__name__}:{name}" if getattr(module, name, None) is env else None


def is_shadowed(env: Callable[..., Any]) -> bool:
    """Whether its name would be read as a registered id that makes something else: the id Name-v0
    of a module wins over that module's class Name."""
    name = getattr(env, "__name__", "").lower()
    return any(
        spec.kwargs
        or spec.max_episode_steps
        or spec.additional_wrappers
        or spec.entry_point not in (env, importable_name(env))
        for spec in getattr(sys.modules.get("gymnasium"), "registry", {}).values()
        if spec.id.lower().rsplit("-v", 1)[0] == name
        and not str(spec.entry_point).startswith("gymnasium.")
    )


@cache
def stock_spec(name: str) -> str:
    return call_afresh(fingerprints.stock_spec, [], name)


def locally_registered(name: str) -> Environment:
    """Another process does not know an id that this one has registered, so it gets a function."""
    gymnasium = sys.modules.get("gymnasium")
    spec = gymnasium.registry.get(name) if gymnasium else None
    if gymnasium is None or spec is None or ascii(spec) == stock_spec(name):
        return name
    if isinstance(spec.entry_point, str):
        creator = gymnasium.envs.registration.load_env_creator(spec.entry_point)
        spec = dataclasses.replace(spec, entry_point=creator)
    return partial(gymnasium.make, spec)


def loaded_module(source: str) -> ModuleType | None:
    """The module of a `module:Name` or `file.py:Name`, or None if it is not imported here."""
    if not source.endswith(".py"):
        return None if source == "__main__" else sys.modules.get(source)
    module = sys.modules.get(Path(source).stem)
    file = Path(getattr(module, "__file__", None) or "")
    is_same = file.match(source) or file.resolve() == Path(source).resolve()
    return module if is_same else None


def modules_named_in(text: str) -> list[ModuleType]:
    """The imported modules that a config's ids, wrappers and "py:" expressions name."""
    sources = re.findall(r"""["']([^"':\n]+):\w""", text)
    for _, expression in re.findall(r"""(["'])py:(.*?)\1""", text):
        sources += re.findall(r"(?<![\w.])([\w.]+)\.\w", expression)
    return [module for source in sources if (module := loaded_module(source))]


def refuse_edits(config_text: str) -> None:
    """Raises UsageError if a module that the config names has been changed in this interpreter."""
    modules = modules_named_in(config_text)
    state = ModuleState(modules, import_directories(), config_text)
    if changed := [edit.label for edit in state.edits() if edit.label not in state.volatile]:
        raise _core.UsageError(
            f"this interpreter has changed {listed(changed)}, but what a "
            "config names is imported from its file: pass the environment as `env` instead"
        )


def listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def save(env: Environment, edits: list[Edit], folder: Path) -> str:
    if not isinstance(env, str):
        return save_pickled(env, edits, folder)
    source, _, name = env.rpartition(":")
    module = loaded_module(source)
    if source and module is None:
        raise _core.UsageError(
            f"this interpreter has changed {listed([edit.label for edit in edits])}, which an id "
            f"of {source} cannot take along: import that module first"
        )
    if callable(defined := getattr(module, name, None)):
        return save_pickled(defined, edits, folder)
    return save_pickled(module, edits, folder, name)


def require_as_saved(
    env: Environment, edits: list[Edit], state: ModuleState, folder: Path, saved_id: str
) -> None:
    """Raises UsageError if `env` differs from the environment that the run started with."""
    changed = [edit.label for edit in edits] or ["env"]
    if is_pickled(saved_id, folder):
        with scratch_directory() as scratch:
            present = save(env, edits, scratch)
            if present == saved_id:
                return
            changed = state.changed_between((saved_id, str(folder)), (present, str(scratch)))
    if changed:
        raise _core.UsageError(
            f"the environment differs in {listed(changed)} from the one that {folder.parent} "
            "started with: choose another `out` for a new run, or go on with the old environment "
            f"by rltrain.Run({str(folder.parent)!r}).resume()"
        )


def kind_keys(env: Environment) -> dict[str, Any]:
    if callable(getattr(env, "action_space", None)):
        return {"kind": "pettingzoo"}
    if any(base.__name__ == "VectorEnv" for base in getattr(env, "__mro__", ())):
        return {"kind": "gymnasium", "vector": True}
    return {"kind": "gymnasium"}


def is_instance(env: Any) -> bool:
    return not isinstance(env, type) and callable(getattr(env, "step", None))


def instance_keys(env: Any) -> dict[str, Any]:
    """The id's brackets tell the binary that the caller has the environment."""
    if hasattr(env, "single_action_space"):
        raise _core.UsageError(
            "env is an instance of a vector environment, but evaluation must seed and end each "
            "episode by itself: pass a class or a function that takes num_envs, with env.vector"
        )
    name = getattr(getattr(env, "spec", None), "id", type(getattr(env, "unwrapped", env)).__name__)
    return {**kind_keys(env), "id": f"<{name}>"}


def is_only_here(source: str) -> bool:
    """Whether the file or the module is in the working directory, and is found nowhere else."""
    if source.endswith(".py"):
        return os.path.isfile(source) and not os.path.isabs(source)
    package = source.partition(".")[0]
    is_here = os.path.isfile(f"{package}.py") or os.path.isdir(package)
    return is_here and package not in sys.modules and find_spec(package) is None


def directories_for(env: Environment) -> list[str]:
    """The directories for `env.path`. They include the working directory only if this interpreter
    imports from it, or if the id names a file there."""
    is_here = isinstance(env, str) and is_only_here(env.rpartition(":")[0])
    return list(dict.fromkeys([*import_directories(), *([os.getcwd()] if is_here else [])]))


def prepare_environment(
    env: Environment, folder: Path, saved_id: str = "", config_text: str = ""
) -> dict[str, Any]:
    """The keys of [env]. Unless files define `env` as it is here, it is saved in `folder`.

    Args:
        saved_id: The `env.id` of the run that is being resumed, if any.
        config_text: The config as TOML, for the modules that it names.
    """
    if isinstance(env, str):
        env = locally_registered(env)
    elif not callable(env):
        raise TypeError(
            "env must be an environment, an id, a class or a function; "
            f"this is an instance of {type(env).__name__}"
        )
    keys = kind_keys(env)
    if callable(env) and is_shadowed(env) and saved_id != importable_name(env):
        env = partial(env)
    roots: list[Any] = [env, *modules_named_in(config_text)]
    if isinstance(env, str):
        source, _, name = env.rpartition(":")
        roots += [loaded_module(source), name]
        config_text += f"\n:{name}"
    directories = directories_for(env)
    state = ModuleState(roots, directories, config_text)
    edits = state.edits()
    plain_id = env if isinstance(env, str) else importable_name(env)
    if saved_id == plain_id:
        edits = [edit for edit in edits if edit.label not in state.volatile]
    if plain_id and not edits and not is_pickled(saved_id, folder):
        if _core.is_native(plain_id):
            return {"id": plain_id}
        return {**keys, "path": directories, "id": plain_id}
    if saved_id:
        require_as_saved(env, edits, state, folder, saved_id)
    path = [os.path.abspath(folder), *directories]
    return {**keys, "path": path, "id": saved_id or save(env, edits, folder)}
