"""A user's project, with the environments of habits.py."""

import shutil
from pathlib import Path

import pytest
from harness import SUPPORT, rltrain_json, sets

RUN = Path("run")
CONFIG = Path("project/mine.toml")


@pytest.fixture(autouse=True)
def with_habits(in_scratch_directory, python_on_path):
    Path("project").mkdir()
    shutil.copy(SUPPORT / "habits.py", "project")
    CONFIG.write_text(
        "run.steps = 200\neval = { every = 1e6, episodes = 8, count = 4 }\n"
        '[env]\nkind = "gymnasium"\nid = "habits:Plain-v0"\ncount = 4\npath = ["."]\n'
    )


def settings(name, *assignments):
    return [CONFIG, *sets(f"env.id=habits:{name}-v0", *assignments)]


def run_words(name, *assignments, out=RUN):
    return ["run", *settings(name, *assignments), "--out", out]


def score(run=RUN, *words, **options):
    """The metrics of the run's last checkpoint."""
    last = Path(run).absolute() / "checkpoints/last.safetensors"
    return rltrain_json("eval", "--checkpoint", last, "--trust", *words, **options)["metrics"]
