"""What format 1 wrote must go on working. Never regenerate tests/data/format-1."""

import shutil
from pathlib import Path

import pytest
from harness import (
    ROOT,
    metrics_of,
    results_of,
    rewrite_metadata,
    rltrain,
    rltrain_json,
    sets,
    tensors_of,
)

KEPT = ROOT / "tests/data/format-1"


def test_metadata_that_another_tool_added_is_ignored(finished):
    copy = Path(shutil.copy(finished / "checkpoints/best.safetensors", "noted.safetensors"))
    expected = rltrain_json("eval", "--checkpoint", copy)
    rewrite_metadata(copy, note="my best run", seeds="[1, 2]", remark="[sic]")
    assert rltrain_json("eval", "--checkpoint", copy) == expected


@pytest.mark.parametrize("name", ["ppo", "sac", "navigation"])
def test_a_run_is_opened_evaluated_and_resumed(name):
    run = Path(shutil.copytree(KEPT / name, name))
    before, lines = results_of(run), metrics_of(run)
    score = rltrain_json("eval", "--checkpoint", run)
    assert score["step"] == before["best"]["step"]
    # Another CPU may round differently.
    assert score["metrics"] == pytest.approx(before["best"]["splits"][score["split"]], rel=1e-3)
    rltrain("export", "--checkpoint", run, "--out", "policy.onnx")
    rltrain("report", run, "--out", "report.html")

    saved = tensors_of(run / "checkpoints/last.safetensors")
    rltrain("resume", run, *sets(f"run.stop_at={before['steps']}"))
    again = tensors_of(run / "checkpoints/last.safetensors")
    for key in saved.keys() - {"workers.0.time", "workers.1.time"}:
        assert again[key].tobytes() == saved[key].tobytes(), key

    after = rltrain_json("resume", run)
    assert after["stop_reason"] == "steps" and after["updates"] > before["updates"]
    assert metrics_of(run)[: len(lines)] == lines
    assert before.keys() <= after.keys()


def test_a_sweep_is_read_and_extended():
    sweep = Path(shutil.copytree(KEPT / "sweep", "sweep"))
    kept = {path: path.read_bytes() for path in sweep.glob("trials/*/seed-1/results.json")}
    rltrain("eval", "--checkpoint", rltrain_json("best", sweep)["checkpoint"])
    summary = rltrain_json("sweep", KEPT / "sweep.toml", "--out", sweep, *sets("sweep.seeds=2"))
    assert [len(trial["runs"]) for trial in summary["trials"]] == [2, 2]
    assert kept and all(path.read_bytes() == content for path, content in kept.items())
