"""Whole runs on a GPU. They are skipped without one; tests/net checks its arithmetic."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import CONFIGS, fingerprint, results_of, rltrain, rltrain_json, sets, train

RUN = Path("run")
CUDA = "network.device=cuda"


def has_gpu():
    if not shutil.which("nvidia-smi"):
        return False
    return subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True).returncode == 0


needs_gpu = pytest.mark.skipif(not has_gpu(), reason="there is no GPU")


def test_cuda_is_refused_where_there_is_none():
    words = [CONFIGS / "a2c.toml", *sets("network.device=cuda:63")]
    assert "there is no cuda:63 here" in rltrain("run", *words, "--out", RUN, status=2).stderr
    assert not RUN.exists()
    assert rltrain_json("inspect", *words)["backend_reason"] == "network.device is cuda:63"


@needs_gpu
def test_ppo_learns_on_a_gpu_and_its_checkpoint_runs_on_the_cpu():
    results = train(RUN, "ppo.toml", CUDA, "eval.target=475")
    assert (results["backend"], results["stop_reason"]) == ("torch", "target")
    again = rltrain_json("eval", "--checkpoint", RUN)
    assert again["metrics"]["return"] == results["best"]["value"]
    elsewhere = rltrain_json("eval", "--checkpoint", RUN, *sets("network.device=cpu"))
    assert elsewhere["metrics"]["return"] >= 475


@needs_gpu
@pytest.mark.parametrize(
    ("config", "steps"),
    [
        ("ppo-pixels.toml", 8192),
        ("ppo-memory.toml", 2048),
        ("navigation.toml", 6000),
        ("dqn.toml", 2400),
        ("sac.toml", 400),
    ],
)
def test_two_workers_on_a_gpu_repeat_across_a_resume(config, steps):
    settings = [config, CUDA, f"run.steps={steps}", "sync.workers=2", "eval.episodes=0"]
    train("whole", *settings)
    train(RUN, *settings, f"run.stop_at={steps // 2}")
    assert results_of(RUN)["updates"] > 0
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))
