"""run.threads, network.chunk, network.precision and replays of frames, as a user meets them."""

import os
import tomllib
from pathlib import Path

import pytest
from harness import CONFIGS, fingerprint, rltrain, rltrain_json, sets, tensors_of, train

SHORT = ("sync.workers=1", "run.steps=600", "eval={every=300, episodes=2}")
FRAMES = (
    "env={id='Catch-v0', frame_stack=4}",
    "network.hidden=[16]",
    "algorithm={warmup=50, replay=200, batch=8, rollout=20, updates=2}",
)


def run(*assignments, config="ppo-pendulum.toml", **options):
    brief = sets(*SHORT, "algorithm.rollout=64", *assignments)
    return rltrain("run", CONFIGS / config, "--out", "a", *brief, **options)


@pytest.mark.parametrize(
    ("config", "assignments"),
    [
        ("ppo-hopper.toml", ("env.count=3", "algorithm.rollout=32", "network.chunk=20")),
        ("sac.toml", ("network={precision='bf16', hidden=[32, 32], chunk=100}",)),
        ("dqn.toml", FRAMES),
    ],
)
def test_a_run_resumes_to_the_same_bits_on_another_number_of_threads(config, assignments):
    train("whole", config, *SHORT, *assignments)
    train("parts", config, *SHORT, *assignments, "run={threads=2, stop_at=300}")
    rltrain("resume", "parts", *sets("run.threads=3"))
    assert fingerprint(Path("parts")) == fingerprint(Path("whole"))


def test_a_replay_of_frames_takes_one_frame_a_step():
    train("a", "dqn.toml", *SHORT, *FRAMES)
    tensors = tensors_of(Path("a/checkpoints/last.safetensors"))
    stored = sum(tensor.nbytes for name, tensor in tensors.items() if ".replay." in name)
    assert stored < 1.1 * 200 * 16 * 16 * 3


def test_bf16_is_stored_as_float32_and_evaluated_in_either_precision():
    run("network.precision=bf16")
    tensors = tensors_of(Path("a/checkpoints/best.safetensors"))
    assert {str(t.dtype) for name, t in tensors.items() if name.startswith("params.")} == {
        "float32"
    }
    scores = [
        rltrain_json("eval", "--checkpoint", "a", *words)["metrics"]["return"]
        for words in ([], sets("network={precision='float32', backend='torch'}"))
    ]
    assert scores[0] == pytest.approx(scores[1], rel=0.02)


def test_a_cpu_without_bf16_says_so_and_computes_in_float32():
    older = {**os.environ, "RLTRAIN_VECTOR_TARGET": "SSE4"}
    older.pop("RLTRAIN_EMULATE_BF16", None)
    assert "has no AVX512-BF16" in run("network.precision=bf16", env=older).stderr
    asked = fingerprint(Path("a"))
    assert "BF16" not in run(env=older, cwd=Path("a")).stderr
    assert fingerprint(Path("a/a")) == asked


@pytest.mark.parametrize("key", ["network.precision=bf16", "run.threads=2"])
def test_the_torch_back_end_refuses_by_name(key):
    assert key.split("=")[0] in run("network.backend=torch", key, status=2).stderr
    assert not Path("a").exists()


def test_more_threads_than_cores_are_warned_of():
    one_core = {next(iter(os.sched_getaffinity(0)))}
    done = run("run.threads=2", preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert "makes 2 threads, for 1 core" in done.stderr


def test_threads_without_a_chunk_are_warned_of_with_a_size_that_helps():
    assert "network.chunk = 32 would" in run("run.threads=2", "algorithm.minibatch=64").stderr
    again = run("run.threads=2", "algorithm.minibatch=64", "network.chunk=32", cwd=Path("a"))
    assert "network.chunk" not in again.stderr


def test_the_chunk_that_a_warning_names_is_an_even_share():
    assert "network.chunk = 22 would" in run("run.threads=3", "algorithm.minibatch=64").stderr
    few = run("run.threads=3", "algorithm.minibatch=2", "run.steps=1", cwd=Path("a"))
    assert "only 2 to share, so lower run.threads" in few.stderr


def write_sweep(parameters):
    Path("sweep.toml").write_text(f"""
        extends = "{CONFIGS / "ppo.toml"}"
        run = {{ steps = 300, threads = 2 }}
        [sweep]
        method = "grid"
        seeds = 1
        confirm_seeds = 0
        parameters = {{ {parameters} }}
    """)


def test_a_sweep_checks_the_threads_of_every_trial_before_it_starts():
    write_sweep('"network.backend" = ["fused", "torch"]')
    assert (
        "run.threads above 1 cannot be"
        in rltrain("sweep", "sweep.toml", "--out", "s", status=2).stderr
    )
    assert not Path("s").exists()


def test_a_sweep_varies_the_precision_on_threads():
    write_sweep('"network.precision" = ["float32", "bf16"]')
    rltrain("sweep", "sweep.toml", "--out", "s")
    saved = [tomllib.loads(path.read_text()) for path in Path("s").glob("trials/*/*/config.toml")]
    assert {config["network"]["precision"] for config in saved} == {"float32", "bf16"}
