"""Whole runs on a device: libtorch's CPU device, and a GPU if there is one."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import CONFIGS, fingerprint, results_of, rltrain, rltrain_json, sets, tensors_of, train

RUN = Path("run")
CUDA = "network.device=cuda"


def has_gpu():
    if not shutil.which("nvidia-smi"):
        return False
    return subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True).returncode == 0


needs_gpu = pytest.mark.skipif(not has_gpu(), reason="there is no GPU")
WORLD = "env.options={buildings=6, unseen_buildings=2, test_buildings=1, paths=14}"
REPLAY = ["algorithm={warmup=40, batch=16, rollout=8, updates=2}", "run.steps=120", "env.count=1"]
PPO = ["algorithm={rollout=20, minibatch=30, epochs=2}", "env.count=3", "run.steps=240"]
SGD = "optimizer={kind='sgd', lr=0.01, momentum=0.5}"
# Adam makes much of a gradient that is only rounding, so its epsilon is large.
ADAM = "optimizer={kind='adam', lr=0.01, epsilon=1e-3, weight_decay=0.1, clip_norm=0.5}"
RMSPROP = "optimizer={kind='rmsprop', lr=0.01, form='tensorflow'}"
TD7 = ["env.id=Pendulum-v1", "algorithm={embedding=8, target_every=5, auxiliary.a.target='reward'}"]
CASES = {
    "ppo": ["ppo-pendulum.toml", *PPO, ADAM, "network.chunk=8"],
    "pixels": ["ppo-pixels.toml", *PPO, SGD],
    "memory": ["ppo-memory.toml", *PPO, RMSPROP],
    "muon": ["cheap-steps.toml", "env.id=Pendulum-v1", *PPO, "optimizer={lr=3e-3, epsilon=1e-3}"],
    "teacher": ["navigation.toml", WORLD, "env.count=2", "run.steps=300", SGD],
    "sac": ["sac.toml", *REPLAY, ADAM, "sync.workers=2"],
    "batch-norm": [
        "costly-steps.toml",
        "env.id=Pendulum-v1",
        *REPLAY,
        ADAM,
        "network.block_size=8",
    ],
    "td7": ["td7-halfcheetah-small.toml", *REPLAY, *TD7, ADAM, "network.hidden=[8]"],
    "locked": ["dqn.toml", *REPLAY, SGD, "sync.kind=locked", "algorithm.target_every=3"],
    "actors": ["impala.toml", "run.steps=800", ADAM],
    "self-play": ["self-play.toml", *PPO, SGD, "self_play.every=100"],
}


@pytest.fixture(params=["cpu:0", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return f"network.device={request.param}"


def run_case(out, case, *assignments, **options):
    return train(out, *CASES[case], "eval.episodes=0", "log.summaries=0", *assignments, **options)


def check_same_training(run, reference):
    expected, actual = (tensors_of(f"{r}/checkpoints/last.safetensors") for r in (reference, run))
    for name in expected:
        if name.startswith(("params.", "targets.", "optimizer.")):
            np.testing.assert_allclose(actual[name], expected[name], 1e-3, 1e-4, err_msg=name)


@pytest.mark.parametrize("case", CASES)
def test_a_device_learns_what_the_host_does_and_resumes_exactly(device, case):
    assert run_case("host", case)["updates"] > 2
    run_case("whole", case, device)
    check_same_training("whole", "host")
    assert run_case(RUN, case, device, "run.stop_at=70")["updates"] > 0 or case == "teacher"
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


def test_evaluations_on_a_device_follow_the_training(device):
    scored = ["eval={episodes=2, every=60}"]
    expected, actual = (
        [e["metrics"]["return"] for e in run_case(out, "ppo", *scored, *more)["evaluations"]]
        for out, more in (("host", []), (RUN, [device]))
    )
    assert len(set(actual)) == 4
    assert actual == pytest.approx(expected, rel=0.01)


def test_ranks_send_only_gradients_through_the_host(device):
    assignments = ["sync={kind='allreduce', workers=2}", "run.steps=720"]
    run_case("host", "ppo", *assignments, ranks=2)
    spread = run_case(RUN, "ppo", *assignments, device, ranks=2)
    check_same_training(RUN, "host")
    alone = run_case("alone", "ppo", device)
    assert spread["transfers"]["parameters"] == alone["transfers"]["parameters"]
    assert spread["transfers"]["gradients"] > 0


@pytest.mark.parametrize("case", ["ppo", "sac", "td7", "locked", "actors"])
def test_no_parameter_moment_or_gradient_is_transferred_between_updates(device, case):
    short = run_case("short", case, device, "run.steps=1")
    long = run_case("long", case, device, "run.steps=480")
    assert long["updates"] > short["updates"]
    for content in ("parameters", "moments"):  # Those of the start, and of the one checkpoint.
        assert long["transfers"][content] == short["transfers"][content] > 0
    assert long["transfers"]["gradients"] == 0


def test_a_rollout_or_a_batch_goes_over_once(device):
    observation = 3 * 4  # Pendulum's, in bytes.
    # Each is sent to act on, and then to learn from. 4 rounds of 3 environments bootstrap from 12.
    sent = run_case("ppo", "ppo", device, "algorithm.epochs=5")["transfers"]["observations"]
    assert sent == (2 * 240 + 12) * observation
    # 14 of the 15 rounds make 2 updates, each from 16 observations and the 16 next ones.
    sac = run_case("sac", "sac", device, "sync.workers=1", "algorithm.warmup=8")
    assert sac["transfers"]["observations"] == (112 + 14 * 2 * 2 * 16) * observation


def test_cuda_is_refused_where_there_is_none():
    words = [CONFIGS / "a2c.toml", *sets("network.device=cuda:63")]
    assert "there is no cuda:63 here" in rltrain("run", *words, "--out", RUN, status=2).stderr
    assert not RUN.exists()
    assert rltrain_json("inspect", *words)["backend_reason"] == "network.device is cuda:63"


@needs_gpu
def test_libtorch_prints_no_warning_on_a_gpu():
    config, *assignments = CASES["pixels"]
    done = rltrain("run", CONFIGS / config, "--out", RUN, *sets(*assignments, CUDA))
    assert "Warning" not in done.stderr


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
