"""The binary that tests/CMakeLists.txt makes from examples/algorithm/ and one row of the table."""

from pathlib import Path
from statistics import median

import harness
import pytest
from harness import ROOT, fingerprint, rltrain, rltrain_json, sets, train

CONFIG = ROOT / "examples/algorithm/reinforce.toml"


@pytest.fixture(autouse=True)
def example_binary(monkeypatch):
    monkeypatch.setattr(harness, "BINARY", harness.BINARY.with_name("rltrain_example"))


def test_it_learns_cartpole():
    runs = [train(f"run-{seed}", CONFIG, f"run.seed={seed}") for seed in (1, 2, 3)]
    assert median(run["best"]["holdout"]["return"] for run in runs) > 400


def test_lock_step_workers_resume_bit_for_bit():
    settings = ["run.steps=6000", "sync.workers=2"]
    train("whole", CONFIG, *settings)
    train("paused", CONFIG, *settings, "run.stop_at=2500")
    rltrain("resume", "paused")
    assert fingerprint(Path("paused")) == fingerprint(Path("whole"))


def test_it_is_listed_swept_and_exported():
    assert "baseline" in rltrain("list", "algorithms").stdout
    Path("sweep.toml").write_text(
        f'extends = "{CONFIG}"\nrun.steps = 2000\n'
        "[sweep]\nseeds = 1\nconfirm_seeds = 0\nparameters.algorithm.baseline = [true, false]\n"
    )
    sweep = rltrain_json("sweep", "sweep.toml", "--out", "sweep")
    assert [trial["failures"] for trial in sweep["trials"]] == [0, 0]
    exported = rltrain_json("export", "--checkpoint", "sweep", "--out", "policy.onnx")
    assert exported["outputs"][0]["name"] == "action"


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("env.id=Pendulum-v1", "reinforce needs one discrete action"),
        ("network.memory=gru", "has memory"),
    ],
)
def test_what_it_does_not_declare_is_refused(setting, cause):
    assert cause in rltrain("run", CONFIG, *sets(setting), status=2).stderr
