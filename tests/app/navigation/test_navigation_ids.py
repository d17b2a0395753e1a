"""Ids that occur twice in navigation data."""

import json
import shutil
from pathlib import Path

from harness import CONFIGS, ROOT, rltrain, sets


def refusal(copied_to, split):
    """The error once train's second record is also the last of the split `copied_to`."""
    shutil.copytree(ROOT / "tests/data/navigation", "data")
    record = json.loads(Path("data/R2R_train.json").read_text())[1]
    file = Path(f"data/R2R_{copied_to}.json")
    records = [*json.loads(file.read_text()), record]
    file.write_text(json.dumps(records))
    settings = sets("env.options.data=data", f"env.options.split={split}", "run.steps=1")
    error = rltrain("run", CONFIGS / "navigation.toml", "--out", "run", *settings, status=2).stderr
    return error, record["path_id"], len(records)


def test_a_path_id_twice_in_a_file_is_refused_with_both_records():
    error, path_id, last = refusal("train", "train")
    assert f"R2R_train.json: record {last} (path_id {path_id})" in error
    assert "the same path_id: record 2" in error


def test_a_path_id_in_two_joined_splits_is_refused_with_both_places():
    error, path_id, last = refusal("val_seen", "train+val_seen")
    places = f"in record 2 of R2R_train.json, and in record {last} of R2R_val_seen.json"
    assert f"the path_id {path_id} twice: {places}" in error


def test_a_saved_config_with_such_splits_goes_on_with_a_warning():
    refusal("val_seen", "train+val_seen")
    settings = sets("env.options.data=data", "env.options.split=train+val_seen", "run.steps=1")
    rltrain("run", CONFIGS / "navigation.toml", "--as-saved", "--out", "run", *settings)
    assert "twice" in rltrain("resume", "run", *sets("run.steps=2")).stderr
