"""Runs code in a new interpreter, as a notebook's cells are run."""

import os
import subprocess
import sys
from pathlib import Path

import rltrain

VARIABLES = {**os.environ, "PYTHONPATH": str(Path(rltrain.__file__).parents[1])}
START = """
import gymnasium, rltrain
TINY = {"algorithm": {"kind": "ppo", "rollout": 16}, "run.steps": 32, "eval.episodes": 1}

def score(env, out=None, keys={}, **options):
    results = rltrain.train({**TINY, **keys}, env, out, progress=False, **options).results
    print(results["best"]["value"], results["config"]["env"]["id"])
"""


def cells(code, status=0, file=None, **variables):
    """With `file`, the code runs as that script, which does not import from this directory."""
    if file:
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).write_text(START + code)
    words = [sys.executable, "-B", *([file] if file else ["-c", START + code])]
    done = subprocess.run(words, env=VARIABLES | variables, capture_output=True, text=True)
    assert status is None or done.returncode == status, done.stderr
    return done
