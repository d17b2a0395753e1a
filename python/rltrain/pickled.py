"""Pickles an environment that exists only in this interpreter into an importable module."""

import hashlib
from pathlib import Path
from typing import Any

from rltrain import _core
from rltrain.edits import Edit
from rltrain.files import make_directory

# Within a run. RunDirectory lets a new run start beside a folder of this name.
PICKLED_FOLDER = "pickled_env"
SOURCE = '''"""This run's environment, as the interpreter that started it defined it."""

import pickle


def _load(data):
    """Also repeats what that interpreter had changed in the modules that it imported."""
    env, edits = pickle.loads(data)
    for owner, name, values in edits:
        if owner is None:
            __import__("gymnasium").registry[name] = values[0]
        elif name.isdigit():
            owner.__closure__[int(name)].cell_contents = values[0]
        elif values:
            setattr(owner, name, values[0])
        else:
            delattr(owner, name)
    return env


{name} = _load({data!r})
'''


def dumps(value: Any, name: str, cure: str) -> bytes:
    import cloudpickle  # Gymnasium depends on it.

    try:
        data: bytes = cloudpickle.dumps(value)
    except Exception as error:
        raise _core.UsageError(
            f"{name} cannot be sent to another process: {error}; {cure}"
        ) from None
    return data


def is_pickled(env_id: str, folder: Path) -> bool:
    return env_id.startswith("pickled_") and (folder / f"{env_id.partition(':')[0]}.py").exists()


def save_pickled(env: Any, edits: list[Edit], folder: Path, registered_id: str = "") -> str:
    """Returns the id. The module is named after its content, so names never collide.

    `env` is a class or a function; or with `registered_id`, the module that registers it, if any.
    """
    name = getattr(env, "__name__", "")
    name = name if name.isidentifier() and not registered_id else "make"
    for edit in edits:
        cure = "it has changed since its module was imported: undo that, or set it in the file"
        dumps(edit.values, edit.label, cure)
    steps = [(edit.owner, edit.name, edit.values) for edit in edits]
    cure = "create such objects in its constructor, or define it in a file"
    data = dumps((env, steps), name, cure)
    module = f"pickled_{hashlib.sha256(data).hexdigest()[:12]}"
    make_directory(folder)
    _core.write_text(folder / f"{module}.py", SOURCE.format(name=name, data=data))
    return f"{module}:{registered_id or name}"
