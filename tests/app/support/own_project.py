"""A user's project with the environments of own_envs.py, and a short config for one."""

import shutil
from pathlib import Path

import pytest
from harness import SUPPORT, rltrain, rltrain_json, sets

RUN = Path("run")
CONFIG = Path("mine.toml")


@pytest.fixture(autouse=True)
def with_own_envs(in_scratch_directory, python_on_path):
    shutil.copy(SUPPORT / "own_envs.py", ".")
    CONFIG.write_text(
        "run.steps = 400\neval = { every = 1e6, episodes = 4, count = 2 }\n"
        '[env]\nkind = "gymnasium"\nid = "own_envs:Shop"\ncount = 2\n'
    )


def run(*assignments, out=RUN):
    return rltrain_json("run", CONFIG, "--out", out, *sets(*assignments))


def refusal(*assignments, status=2):
    return rltrain("run", CONFIG, "--out", RUN, *sets(*assignments), status=status).stderr
