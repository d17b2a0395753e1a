"""Turns an id, a class or a function into the keys of [env]."""

import dataclasses
import hashlib
import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from rltrain import _core

Environment = str | Callable[..., Any]

# Within a run. RunDirectory lets a new run start beside a folder of this name.
PICKLED_FOLDER = "pickled_env"
PICKLED_SOURCE = '''"""This run's environment, as the interpreter that started it defined it."""

import pickle

{name} = pickle.loads({data!r})
'''


def import_directories() -> list[str]:
    """Those of `sys.path` that a new interpreter would lack."""
    own = (os.path.join(sys.prefix, "lib", ""), os.path.join(sys.base_prefix, "lib", ""))
    directories = dict.fromkeys(os.path.abspath(entry) for entry in [*sys.path, ""])
    return [path for path in directories if not path.startswith(own) and os.path.isdir(path)]


def importable_name(env: Callable[..., Any]) -> str | None:
    name = getattr(env, "__qualname__", "")
    module = sys.modules.get(getattr(env, "__module__", ""))
    if module is None or module.__name__ == "__main__" or not hasattr(module, "__file__"):
        return None
    return f"{module.__name__}:{name}" if getattr(module, name, None) is env else None


@cache
def stock_spec(name: str) -> str:
    """`ascii` of the EnvSpec that a new interpreter has for this id."""
    code = "import gymnasium, sys; print(ascii(gymnasium.registry.get(sys.argv[1])), end='')"
    return subprocess.run([sys.executable, "-c", code, name], capture_output=True, text=True).stdout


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


def save_pickled(env: Callable[..., Any], folder: Path) -> str:
    """Returns the id. The module is named after its content, so none is mistaken for another."""
    import cloudpickle  # Gymnasium depends on it.

    name = getattr(env, "__name__", "")
    name = name if name.isidentifier() else "make"
    try:
        data = cloudpickle.dumps(env)
    except Exception as error:
        raise _core.UsageError(
            f"{name} cannot be sent to another process: {error}; create such objects in its "
            "constructor, or define it in a file"
        ) from None
    module = f"pickled_{hashlib.sha256(data).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{module}.py").write_text(PICKLED_SOURCE.format(name=name, data=data), "utf-8")
    return f"{module}:{name}"


def prepare_environment(env: Environment, folder: Path, saved_id: str = "") -> dict[str, Any]:
    """The keys of [env]. If no file defines `env`, it is saved in `folder`, unless `saved_id` names
    one that is there already."""
    if isinstance(env, str):
        env = locally_registered(env)
    if isinstance(env, str) and _core.is_native(env):
        return {"id": env}
    keys: dict[str, Any] = {"kind": "gymnasium", "path": import_directories()}
    if isinstance(env, str):
        return {**keys, "id": env}
    if not callable(env):
        raise TypeError(
            "env must be an id, a class or a function, since rltrain makes its own copies; "
            f"this is an instance of {type(env).__name__}"
        )
    if callable(getattr(env, "action_space", None)):
        keys["kind"] = "pettingzoo"
    elif any(base.__name__ == "VectorEnv" for base in getattr(env, "__mro__", ())):
        keys["vector"] = True
    if known := importable_name(env):
        return {**keys, "id": known}
    keys["path"].insert(0, os.path.abspath(folder))
    if (folder / f"{saved_id.partition(':')[0]}.py").exists():
        warnings.warn(
            f"the run goes on with the environment in {folder}: later edits are not used, "
            "unless you start a new run with another `out`",
            stacklevel=4,
        )
        return {**keys, "id": saved_id}
    return {**keys, "id": save_pickled(env, folder)}
