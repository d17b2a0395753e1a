"""What format 1 wrote must go on working. Never regenerate tests/data/format-1."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from failing_disk import fail_in_turn, files_in
from harness import (
    ROOT,
    command,
    fingerprint,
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


@pytest.fixture
def with_stored_envs(python_on_path, monkeypatch):
    """The directories that the runs recorded are gone, as on another machine."""
    monkeypatch.setenv("PYTHONPATH", str(KEPT))


def totals_in(tensors):
    """The metrics' sums and weights since the last logging point, by name, over all workers."""
    totals = {}
    for key, total in tensors.items():
        scope, _, name = key.partition(".metrics.")
        if name and re.fullmatch(r"workers\.\d+", scope):
            totals[name] = totals.get(name, 0) + total
    return totals


def assert_holds_all_of(saved, migrated):
    """Each tensor of format 1 has the same bytes in format 2, wherever it now stands."""
    for key, tensor in saved.items():
        if key.endswith(".metrics"):
            recorded = sorted(tuple(total) for total in tensor.reshape(-1, 2) if total[1] > 0)
            named = [tuple(t) for name, t in migrated.items() if name.startswith(f"{key}.")]
            earlier = [tuple(t) for name, t in saved.items() if name.startswith(f"{key}.")]
            assert sorted(recorded + earlier) == sorted(named), key
        elif tensor.size > 0 and not key.endswith(".time"):
            moved = key.replace(".sampler.residuals", ".hindsight.residuals")
            assert migrated[moved].tobytes() == tensor.tobytes(), key


@pytest.mark.parametrize("name", sorted(path.parent.name for path in KEPT.glob("*/results.json")))
def test_a_run_is_opened_evaluated_and_resumed(name, with_stored_envs):
    run = Path(shutil.copytree(KEPT / name, name))
    before, lines, files = results_of(run), metrics_of(run), files_in(run)
    score = rltrain_json("eval", "--checkpoint", run, "--trust")
    assert score["step"] == before["best"]["step"]
    recorded = before["best"]["splits"][score["split"]]
    recorded.pop("rating", None)  # Of training.
    # Another CPU may round differently.
    assert {key: score["metrics"][key] for key in recorded} == pytest.approx(recorded, rel=1e-3)
    policy = [
        word
        for name in before["config"].get("agents", {}).get("policies", [])
        for word in ("--policy", name)
    ][:2]
    rltrain("export", "--checkpoint", run, "--out", "policy.onnx", *policy)
    rltrain("report", run, "--out", "report.html")
    rltrain("inspect", run)
    assert files_in(run) == files

    saved = tensors_of(run / "checkpoints/last.safetensors")
    rltrain("resume", run, *sets(f"run.stop_at={before['steps']}"))
    again = tensors_of(run / "checkpoints/last.safetensors")
    assert_holds_all_of(saved, again)

    after = rltrain_json("resume", run)
    assert after["stop_reason"] == "steps" and after["updates"] > before["updates"]
    if before["config"]["run"]["stop_at"] % before["config"]["log"].get("every", 1) > 0:
        # Only the pause wrote this line, from the totals that format 1 stored without names.
        paused = lines.pop()
        means = {name: np.divide(*total) for name, total in totals_in(again).items()}
        assert means and means == pytest.approx({name: paused[name] for name in means})
    assert metrics_of(run)[: len(lines)] == lines
    assert before.keys() <= after.keys()


def test_a_migration_that_fails_at_any_write_loses_nothing():
    whole, run = Path(shutil.copytree(KEPT / "sac", "whole")), Path("run").resolve()
    rltrain("resume", whole)
    shutil.copytree(KEPT / "sac", run)
    failures = 0
    for _ in fail_in_turn(command("resume", run), run):
        failures += 1
        rltrain("resume", run)
        assert fingerprint(run) == fingerprint(whole)
        shutil.rmtree(run)
        shutil.copytree(KEPT / "sac", run)
    assert failures > 5


def test_a_dataset_is_learned_from():
    Path("clone.toml").write_text("env.id = 'Pendulum-v1'\nalgorithm.kind = 'bc'\nrun.steps = 10")
    results = rltrain_json("run", "clone.toml", *sets(f"data.path={KEPT}/demos.safetensors"))
    assert results["updates"] == 10


def test_a_convolution_keeps_its_layer_norm_over_the_whole_feature_map():
    checkpoint = KEPT / "pqn-pixels.safetensors"
    config = rltrain("inspect", checkpoint).stdout
    Path("again.toml").write_text(config)
    frozen = sets(f"run.init_from={checkpoint}", "optimizer.lr=0", "run.steps=1")
    again = rltrain_json("run", "again.toml", "--out", "again", *frozen)["best"]
    assert again["value"] == rltrain_json("eval", "--checkpoint", checkpoint)["metrics"]["return"]
    rltrain("run", "again.toml", "--out", "new", *sets("run.steps=1"))

    def norm_shapes(path):
        return {
            t.shape for name, t in tensors_of(path).items() if "norm" in name and "params" in name
        }

    best = "checkpoints/best.safetensors"
    assert norm_shapes(checkpoint) == norm_shapes(f"again/{best}") != norm_shapes(f"new/{best}")
    assert (16,) in norm_shapes(f"new/{best}")


@pytest.mark.parametrize("name", ["sweep", "tpe", "pbt"])
def test_a_sweep_is_read_and_extended(name, python_on_path):
    sweep = Path(shutil.copytree(KEPT / name, name))
    trials = len(json.loads((sweep / "sweep.json").read_text())["trials"])
    kept = {path: path.read_bytes() for path in sweep.glob("trials/*/seed-1/results.json")}
    files = files_in(sweep)
    rltrain("eval", "--checkpoint", rltrain_json("best", sweep)["checkpoint"])
    rltrain("report", sweep, "--out", "report.html")
    assert files_in(sweep) == files
    summary = rltrain_json("sweep", KEPT / f"{name}.toml", "--out", sweep, *sets("sweep.seeds=2"))
    assert [len(trial["runs"]) for trial in summary["trials"]] == [2] * trials
    assert kept and all(path.read_bytes() == content for path, content in kept.items())
