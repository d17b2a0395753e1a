import json
import math
import os
import resource
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import (
    CONFIGS,
    events_of,
    fingerprint,
    has_logged,
    metrics_of,
    on_terminal,
    results_of,
    rltrain,
    rltrain_json,
    sets,
    tensors_of,
    train,
    wait_for,
)
from safetensors import safe_open

A3C = CONFIGS / "a3c.toml"


@pytest.mark.parametrize(
    "config, assignments",
    [
        ("a3c.toml", []),
        ("a3c.toml", ["sync.kind=locked"]),
        ("a3c.toml", ["sync.kind=barrier"]),
        ("a3c.toml", ["network.backend=torch"]),
        ("a2c.toml", []),
        ("ppo.toml", []),
        ("ppo.toml", ["sync.kind=hogwild", "sync.workers=2"]),
        ("ppo.toml", ["sync.kind=locked", "sync.workers=2"]),
    ],
)
def test_learns_cartpole(config, assignments):
    results = train("run", config, "eval.target=475", *assignments)
    assert results["stop_reason"] == "target"
    assert results["best"]["holdout"]["return"] > 300  # Random actions get 22.


def test_learns_continuous_control():
    assert train("run", "ppo-pendulum.toml")["best"]["holdout"]["return"] > -300


def test_results_describe_the_run(finished):
    results = results_of(finished)
    assert (results["format"], results["status"], results["backend"]) == (2, "completed", "fused")
    assert sum(worker["steps"] for worker in results["workers"]) == results["steps"] == 8000
    for timed in (results, *results["workers"]):
        assert sum(timed["time"].values()) == pytest.approx(results["seconds"])
        assert min(timed["time"].values()) > 0
    scores = [e for e in results["evaluations"] if e["split"] == "validation"]
    assert results["best"]["value"] == max(e["metrics"]["return"] for e in scores)
    assert all((finished / e["checkpoint"]).exists() for e in results["evaluations"])
    assert results["final"]["step"] == 8000


def test_asynchronous_workers_report_staleness():
    results = train("run", "a3c.toml", "run.steps=2000", "env.delay.seconds=2e-5")
    assert all(worker["staleness"] > 0 for worker in results["workers"])
    assert results["time"]["sync"] == 0


def test_json_is_the_results_file_and_its_config_repeats_the_run(finished):
    printed = rltrain_json("run", finished / "config.toml")
    again = Path(printed["directory"])
    assert again.parent == Path("runs")
    assert printed == results_of(again)
    assert fingerprint(again) == fingerprint(finished)
    best = "checkpoints/best.safetensors"
    assert (again / best).read_bytes() == (finished / best).read_bytes()


def test_another_seed_is_another_run(finished):
    other = rltrain_json("run", finished / "config.toml", *sets("run.seed=2"))
    assert other["best"] != results_of(finished)["best"]


def test_tensorboard_reads_what_the_metrics_file_says(finished):
    lines = metrics_of(finished)
    assert [step for step, _ in events_of(finished)] == [line["step"] for line in lines]
    expected = {key: value for key, value in lines[-1].items() if key not in ("step", "seconds")}
    assert events_of(finished)[-1][1] == pytest.approx(expected, rel=1e-6)


def test_a_copied_checkpoint_reproduces_every_recorded_score(finished):
    results = results_of(finished)
    for evaluation in results["evaluations"]:
        shutil.copy(finished / evaluation["checkpoint"], "copy")
        score = rltrain_json("eval", "--checkpoint", "copy", "--split", evaluation["split"])
        assert (score["step"], score["metrics"]) == (evaluation["step"], evaluation["metrics"])
    holdout = rltrain_json("eval", "--checkpoint", finished, "--split", "holdout")
    assert holdout["metrics"] == results["best"]["holdout"]


def test_eval_options(finished):
    plain = rltrain_json("eval", "--checkpoint", finished)
    assert plain["metrics"]["return"] == results_of(finished)["best"]["value"]
    assert plain["metrics"]["return_std"] == pytest.approx(np.std(plain["returns"]))
    fewer = rltrain_json("eval", "--checkpoint", finished, "--episodes", "7")
    assert fewer["returns"] == plain["returns"][:7]
    for words in (["--seed", "9"], ["--mode", "greedy"], sets("env.options.gravity=30")):
        assert rltrain_json("eval", "--checkpoint", finished, *words)["returns"] != plain["returns"]
    other_task = sets("env.id=Pendulum-v1", "unset=['eval.splits']")
    refused = rltrain("eval", "--checkpoint", finished, *other_task, status=2)
    assert "the policy is for observation [4]" in refused.stderr


@pytest.mark.parametrize("change", ["network.hidden=[64]", "env.normalize_observations=false"])
def test_eval_refuses_to_change_the_policy(finished, change):
    refused = rltrain("eval", "--checkpoint", finished, *sets(change), status=2)
    assert change.split("=")[0] in refused.stderr


def test_best_skips_damaged_files(finished):
    for name in "ab":
        shutil.copytree(finished, name)
    Path("a/results.json").write_text("")
    Path("a/checkpoints/last.safetensors").write_text("")  # It would stand in for the results.
    Path("b/checkpoints/best.safetensors").write_text("")
    done = rltrain("best", "a", "b")
    assert (
        done.stdout
        == f"b/checkpoints/step-{results_of(finished)['best']['step']:012}.safetensors\n"
    )
    assert done.stderr.count("warning") == 2


def test_numpy_plays_the_checkpoint_in_gymnasium():
    import gymnasium

    train("run", "ppo.toml", "env.normalize_observations=true")
    path = "run/checkpoints/best.safetensors"
    with safe_open(path, "numpy") as file:
        assert file.metadata()["format"] == "2"
    saved = tensors_of(path)
    env = gymnasium.make("CartPole-v1")
    x, _ = env.reset(seed=0)
    for _ in range(400):
        x = x - saved["normalizer.observation.mean"]
        x = np.clip(x / np.sqrt(saved["normalizer.observation.variance"] + 1e-8), -10, 10)
        for layer in ("policy_1", "policy_2", "policy"):
            x = np.tanh(saved[f"params.{layer}.weight"] @ x + saved[f"params.{layer}.bias"])
        x, _, fell, _, _ = env.step(int(x.argmax()))
        assert not fell


def test_best_prints_only_a_path_and_skips_what_is_gone(finished):
    shutil.copytree(finished, "all/a")
    train("all/b", "a2c.toml", "run.steps=40", "optimizer.lr=0", "eval.mode=sample")
    assert rltrain("best", "all").stdout == "all/a/checkpoints/best.safetensors\n"
    long = [e for e in results_of(finished)["evaluations"] if e["split"] == "long"]
    for evaluation in sorted(long, key=lambda e: e["metrics"]["return_std"])[:2]:
        chosen = rltrain_json("best", "all/a", "--split", "long", "--metric", "return_std")
        assert chosen["step"] == evaluation["step"]
        Path(chosen["checkpoint"]).unlink()
        Path("all/a", evaluation["checkpoint"]).unlink(missing_ok=True)


def test_best_skips_a_run_that_lacks_the_split(finished):
    shutil.copytree(finished, "all/b")
    train("all/a", "a2c.toml", "run.steps=40")
    done = rltrain("best", "all", "--split", "long")
    assert done.stdout.startswith("all/b/") and "all/a is left out" in done.stderr
    assert "did you mean 'long'?" in rltrain("best", "all", "--split", "lnog", status=2).stderr


def test_keep_leaves_only_the_best():
    results = train("run", "a2c.toml", "run.steps=8000", "checkpoint.keep=2")
    ranked = sorted(results["evaluations"], key=lambda e: (e["metrics"]["return"], e["step"]))
    on_disk = {f"checkpoints/{path.name}" for path in Path("run/checkpoints").glob("step-*")}
    assert on_disk == {e["checkpoint"] for e in ranked[-2:]}
    assert all(e["checkpoint"] is None for e in ranked[:-2])


def test_init_from_takes_weights_and_normalisers_only(finished):
    frozen = ["env.normalize_observations=true", "env.freeze_normalizers=true", "optimizer.lr=0"]
    results = train("run", "a2c.toml", f"run.init_from={finished}", "run.steps=40", *frozen)
    assert (results["steps"], results["updates"]) == (40, 1)
    source, copy = (tensors_of(Path(r, "checkpoints/best.safetensors")) for r in (finished, "run"))
    np.testing.assert_equal(copy, source)
    words = sets(f"run.init_from={finished}", "network.hidden=[8]")
    assert "params.policy_1.weight" in rltrain("run", A3C, *words, status=2).stderr
    assert not Path("runs").exists()


def test_divergence_fails_and_leaves_a_good_checkpoint():
    soaring = "optimizer={kind='sgd', clip_norm=0, lr={from=0, to=1e4}}"
    results = train("run", "a2c.toml", soaring, "eval.every=40", "eval.episodes=1", status=1)
    assert results["status"] == "failed"
    assert "diverged" in results["error"]
    score = rltrain_json("eval", "--checkpoint", "run/checkpoints/last.safetensors")
    assert math.isfinite(score["metrics"]["return"])


def test_a_write_that_fails_is_named():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    results = train("run", "a2c.toml", status=1, preexec_fn=limit_files)
    assert "last.safetensors" in results["error"]
    assert "File too large" in results["error"]
    assert rltrain_json("resume", "run")["status"] == "completed"


def test_the_torch_back_end_starts_no_threads_of_its_own(start):
    wide = sets("network.backend=torch", "network.hidden=[512, 512]", "log.every=1")
    process = start("run", A3C, "--out", "run", *wide, *sets("sync.workers=3", "run.steps=1e9"))
    # The main thread, and each worker's thread and sleeping HomeThread.
    wait_for(lambda: has_logged(Path("run")) and len(os.listdir(f"/proc/{process.pid}/task")) >= 7)
    assert len(os.listdir(f"/proc/{process.pid}/task")) == 7


def test_a_small_run_loads_neither_libtorch_nor_mpi(start):
    process = start("run", A3C, "--out", "run", *sets("run.steps=1e9", "log.every=1000"))
    wait_for(lambda: has_logged(Path("run")))
    libraries = Path(f"/proc/{process.pid}/maps").read_text()
    assert "libtorch" not in libraries
    assert "libmpi" not in libraries


def test_a_terminal_gets_a_bar_a_curve_and_a_command_that_works():
    words = ["run", A3C, *sets("run.steps=4000", "env.delay.seconds=2e-4")]
    shown = on_terminal([*words, "--out", "it's $here"])
    assert all(part in shown for part in ("░", "steps/s", " left", "│", "\x1b[36m"))
    hint = shown.split("Evaluate: ")[1].splitlines()[0]
    assert json.loads(subprocess.check_output([*shlex.split(hint), "--json"]))["episodes"] == 20
    assert "\x1b[36m" not in on_terminal(words, NO_COLOR="1")
    piped = rltrain(*words)
    assert not {"\x1b", "\r", "░"} & set(piped.stdout + piped.stderr)
