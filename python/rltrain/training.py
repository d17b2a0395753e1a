"""Trains through the rltrain binary, so that a run from Python is like any other."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rltrain import _core
from rltrain.callbacks import Callback
from rltrain.command import run_with_progress, sets, to_assignments
from rltrain.environments import (
    Environment,
    instance_keys,
    is_instance,
    prepare_environment,
    refuse_edits,
)
from rltrain.files import scratch_directory
from rltrain.pickled import PICKLED_FOLDER

# What an instance implies. It lies over the config, and under the overrides.
ONE_COPY = {"env": {"count": 1, "processes": 1}, "eval": {"share_env": True, "count": 1}}


class Run(os.PathLike[str]):
    """A run's directory. It is a path, so `load` takes it. Its files are read at each access."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory).expanduser().absolute()

    def __fspath__(self) -> str:
        return str(self.directory)

    def __repr__(self) -> str:
        return f"rltrain.Run({os.fspath(self)!r})"

    @property
    def results(self) -> dict[str, Any]:
        """results.json. The score to report is `results["best"]["holdout"]`."""
        results: dict[str, Any] = json.loads((self.directory / "results.json").read_bytes())
        return results

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """metrics.jsonl: a dict for each logging point, as `pandas.DataFrame` takes them."""
        whole_lines = (self.directory / "metrics.jsonl").read_bytes().split(b"\n")[:-1]
        return [json.loads(line) for line in whole_lines]

    def resume(
        self,
        overrides: Mapping[str, Any] | None = None,
        *,
        env: Any = None,
        callback: Callback | None = None,
        progress: bool = True,
    ) -> "Run":
        """Continues the run, as `rltrain resume` does. `{"run.steps": N}` extends it. A run on an
        instance needs it again as `env`."""
        if env is not None:
            saved_id = _core.saved_env_id(self.directory / "config.toml")
            if not is_instance(env) or instance_keys(env)["id"] != saved_id:
                raise _core.UsageError(f"this run is on {saved_id}, and `env` is no such instance")
        with scratch_directory() as scratch:
            words = ["resume", os.fspath(self), *sets(scratch, overrides or {})]
            run_with_progress(words, progress, env, callback)
        return self


def text_of(files: list[str], assignments: list[str]) -> str:
    texts = [Path(file).read_text("utf-8", "replace") for file in files if os.path.isfile(file)]
    return "\n".join([*texts, *assignments])


def environment_keys(
    env: Environment, directory: Path, files: list[str], assignments: list[str]
) -> dict[str, Any]:
    """A run that exists keeps its `env.path`, whatever has become of `sys.path` since."""
    saved = directory / "config.toml"
    is_saved = _core.holds_run(directory) and saved.exists()
    saved_id = _core.saved_env_id(saved) if is_saved else ""
    keys = prepare_environment(
        env, directory / PICKLED_FOLDER, saved_id, text_of(files, assignments)
    )
    if "path" in keys and is_saved:
        keys["path"] = _core.import_paths([str(saved)], [])
    elif "path" in keys:
        beside = [Path(file).absolute().parent for file in files if os.path.isfile(file)]
        keys["path"] += _core.import_paths(files, assignments) or beside
    return keys


def remove_if_unused(directory: Path) -> None:
    """Undoes the preparations of a call that was refused. Any other file stays."""
    if any((directory / name).exists() for name in ("config.toml", "checkpoints", "sweep.json")):
        return
    shutil.rmtree(directory / PICKLED_FOLDER, ignore_errors=True)
    with suppress(OSError):
        directory.rmdir()


def train(
    config: str | os.PathLike[str] | Mapping[str, Any],
    env: Any = None,
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    callback: Callback | None = None,
    resume: bool = False,
    progress: bool = True,
) -> Run:
    """Trains until the run ends. Ctrl-C saves it first, and then raises KeyboardInterrupt.

    Args:
        config: A TOML file, a shipped config's name, or the same tables as a dict. A dict's
            top-level keys may be dotted, as in `{"run.steps": 50_000}`, and one may be `extends`.
        env: An id, a class or a function, in place of the config's `env.id`. It may be defined in
            a notebook or in `__main__`, and what was changed there in its modules goes with it.
            Or an instance, which is stepped in this process, and evaluated between its episodes.
        out: The run's directory; by default a new one under runs/.
        overrides: Keys that override `config`, written as in a dict `config`.
        callback: Gets an Event at each logging point and evaluation. If it returns False, the run
            finishes, as after `rltrain stop`.
        resume: Start, continue or do nothing, as `out` requires.
        progress: Whether to show the command's messages and its progress bar. Otherwise its
            warnings become Python's.

    Raises:
        UsageError: For a wrong config.
        Failure: If the training fails.
        BaseException: Whatever the instance or the callback raises, once the run is saved.
    """
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function, not a {type(callback).__name__}")
    if resume and out is None:
        raise _core.UsageError("resume needs `out`, to know which run to continue")
    table = dict(config) if isinstance(config, Mapping) else {"extends": config}
    extends: Any = table.pop("extends", [])
    files = [os.fspath(file) for file in (extends if isinstance(extends, list) else [extends])]
    assignments = to_assignments(table, overrides or {})

    stem = Path(files[0]).stem if files else "run"
    directory = _core.make_run_directory(stem) if out is None else Path(out).expanduser()
    if not resume and _core.holds_run(directory):
        raise _core.UsageError(
            f"{directory} holds a run: pass resume=True to continue it unchanged, or another `out`"
        )
    try:
        if env is None:
            refuse_edits(text_of(files, assignments))
        instance, keys = env if is_instance(env) else None, {}
        if instance is not None:
            keys = instance_keys(instance)
        elif env is not None:
            keys = environment_keys(env, directory, files, assignments)
        # The config may override the environment's kind, but not its id or path.
        identity = [{"env": {key: keys.pop(key)}} for key in ("id", "path") if key in keys]
        with scratch_directory() as scratch:
            defaults = scratch / "defaults.toml"
            _core.write_text(defaults, "run = {}\n" + _core.to_toml({"env": keys} if keys else {}))
            words = ["run", "--out", str(directory)]
            implied = {} if instance is None else {**ONE_COPY, "env.kind": keys["kind"]}
            words += sets(scratch, table, implied, overrides or {}, *identity)
            words += ["--resume"] if resume else []
            run_with_progress([*words, "--", str(defaults), *files], progress, instance, callback)
    finally:
        remove_if_unused(directory)
    return Run(directory)
