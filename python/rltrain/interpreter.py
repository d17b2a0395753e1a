"""Calls functions in a new interpreter, which sees modules as an environment's processes do."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from rltrain import _core

Result = TypeVar("Result")

# `-c` puts the working directory first in sys.path, so the script removes it before any import.
# What the modules print goes to stderr.
SCRIPT = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import json, os, runpy
file, name, directories, arguments = json.load(sys.stdin)
answer = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
function = runpy.run_path(file)[name]
if directories:
    import gymnasium
    sys.path[:0] = directories
json.dump(function(*arguments), answer)
answer.flush()
"""


def import_directories() -> list[str]:
    """The entries of `sys.path` that a new interpreter would lack."""
    libraries = (os.path.join(sys.prefix, "lib", ""), os.path.join(sys.base_prefix, "lib", ""))
    directories = dict.fromkeys(os.path.abspath(entry) for entry in sys.path)
    return [path for path in directories if not path.startswith(libraries) and os.path.isdir(path)]


def call_afresh(function: Callable[..., Result], directories: list[str], *arguments: Any) -> Result:
    """Runs the file of `function` in a new interpreter that also imports from `directories`, and
    calls it. The arguments and the result travel as JSON."""
    done = subprocess.run(
        [sys.executable, "-B", *["-O"] * sys.flags.optimize, "-c", SCRIPT],
        input=json.dumps(
            [function.__code__.co_filename, function.__name__, directories, arguments]
        ),
        capture_output=True,
        text=True,
        errors="replace",
    )
    if not done.stdout:
        cause = done.stderr.strip()[-2000:] or f"it ended with status {done.returncode}"
        raise _core.Failure(f"a new interpreter cannot import the environment: {cause}")
    result: Result = json.loads(done.stdout)
    return result
