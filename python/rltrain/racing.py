"""`rltrain auto`, from Python."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rltrain import _core
from rltrain.command import run_with_progress, sets, to_assignments
from rltrain.environments import is_instance
from rltrain.files import scratch_directory
from rltrain.training import Run, environment_keys, remove_if_unused


def auto(
    env: Any,
    time: str | float = "10m",
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Run:
    """Finds settings and trains within `time`, and returns the winner's run.

    Ctrl-C saves the race first, and then raises KeyboardInterrupt. With `out`, the same call
    continues it.

    Args:
        env: An id, a class or a function, as for `train`; or a plug-in's or a MuJoCo model's file.
        time: The wall time, in seconds or as text such as "90s", "10m" or "2h".
        out: The race's directory; by default a new one under runs/.
        overrides: Keys that every candidate gets, as for `train`.
        progress: As for `train`.

    Raises:
        UsageError: For a wrong call.
        Failure: If the environment fails, or every candidate does.
    """
    if is_instance(env):
        raise _core.UsageError(
            "auto needs several copies, so `env` cannot be an instance: pass its class or a "
            "function that makes it, or use train"
        )
    directory = _core.make_run_directory("auto") if out is None else Path(out).expanduser()
    name = os.fspath(env) if isinstance(env, os.PathLike) else env
    keys: dict[str, Any] = {}
    if not (isinstance(name, str) and name.lower().endswith((".xml", ".so"))):
        keys = environment_keys(name, directory, [], to_assignments(overrides or {}))
        name = keys.pop("id")
        keys.pop("kind", None)  # The probe tells a team from a single agent.
    try:
        with scratch_directory() as scratch:
            words = ["auto", "--time", str(time), "--out", str(directory)]
            words += sets(scratch, overrides or {}, {"env": keys} if keys else {})
            run_with_progress([*words, "--", name], progress)
    finally:
        remove_if_unused(directory)
    summary = json.loads((directory / "sweep.json").read_bytes())
    (seed,) = summary["sweep"]["seeds"]
    return Run(directory / "trials" / summary["best"]["trial"] / f"seed-{seed}")
