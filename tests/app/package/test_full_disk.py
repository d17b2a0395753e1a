"""Each write of a call fails in turn. The same call then gives what it would have given."""

import itertools
import shutil
import sys
from pathlib import Path

import pytest
from failing_disk import FULL, fail_in_turn
from notebook import START, VARIABLES, cells
from stable_baselines3 import PPO

LAKE = "lambda: gymnasium.make('FrozenLake-v1')"
DISK = Path("disk")


def files():
    found = (path for path in DISK.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in found if "__pycache__" not in path.parts}


def failures(code):
    """Yields after each call that failed, with an empty disk before it."""
    empty_disk()
    for _, done in fail_in_turn([sys.executable, "-Bc", START + code], DISK, env=VARIABLES):
        assert "Failure" in done.stderr and FULL in done.stderr
        yield
        empty_disk()


def empty_disk():
    shutil.rmtree(DISK)
    DISK.mkdir()


@pytest.fixture(autouse=True)
def disk():
    DISK.mkdir()


def test_from_sb3_leaves_no_part_of_a_file():
    PPO("MlpPolicy", "FrozenLake-v1").save("model")
    stem = DISK.resolve() / "start"
    code = f"rltrain.from_sb3('model', '{stem}.safetensors', {LAKE}, config_out='{stem}.toml')"
    cells(code)
    unbroken, left = files(), set()
    for _ in failures(code):
        assert files().items() <= unbroken.items()
        left.add(len(files()))
        cells(code)
        assert files() == unbroken
    assert left >= {0, 1, 2}


def test_train_saves_its_environment_whole_or_not_at_all():
    code = f"score({LAKE}, '{DISK.resolve()}/run', resume=True)"
    unbroken = cells(code).stdout
    # The later writes are the command's own, which test_faults.py fails in turn.
    for _ in itertools.islice(failures(code), 6):
        assert cells(code).stdout == unbroken
