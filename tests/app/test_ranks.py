"""Real MPI ranks on this machine."""

import os
import platform
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import (
    CONFIGS,
    command,
    fingerprint,
    has_logged,
    processes_here,
    results_of,
    rltrain,
    sets,
    tensors_of,
    train,
    wait_for,
)

RUN = Path("run")
DDPPO = CONFIGS / "ddppo.toml"
EXACT = [
    "sync.preempt=1",
    "algorithm.rollout_episodes=1",
    "env={count=3, normalize_observations=true, normalize_rewards=true}",
]
ENDLESS = ["run", DDPPO, "--out", RUN, *sets("run.steps=1e12", "log.every=1000", "sync.timeout=2")]
# UCX's own names for TCP alone, on the loopback interface, with no shared memory beside it.
OVER_TCP = {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "lo"}


def pid_of(rank):
    (pid,) = (pid for pid, found in processes_here().items() if found["PMI_RANK"] == str(rank))
    return pid


@pytest.mark.parametrize("variables", [{}, OVER_TCP], ids=["shared memory", "tcp"])
@pytest.mark.parametrize("ranks, workers", [(2, 1), (3, 2)])
def test_ranks_equal_threads(ranks, workers, variables):
    short = [*EXACT, "run.steps=300", "algorithm.minibatch=7", "algorithm.epochs=2"]
    threads = train("threads", "ddppo.toml", *short, f"sync.workers={ranks * workers}")
    environment = os.environ | variables
    spread = train(
        RUN, "ddppo.toml", *short, f"sync.workers={workers}", ranks=ranks, env=environment
    )
    assert spread["updates"] == threads["updates"] > 4
    assert [w["steps"] for w in spread["workers"]] == [w["steps"] for w in threads["workers"]]
    expected, actual = (tensors_of(f"{r}/checkpoints/last.safetensors") for r in ("threads", RUN))
    for name in expected:
        if name.startswith(("params.", "normalizer.")):
            np.testing.assert_allclose(actual[name], expected[name], atol=2e-6, err_msg=name)


def test_ranks_learn():
    assert train(RUN, "ddppo.toml", "eval.target=475", ranks=4)["stop_reason"] == "target"


def test_only_the_root_needs_the_directory_and_resume_is_exact():
    def apart(*words):
        first, second = (["-n", "1", "-wdir", Path(d).resolve()] for d in (".", "elsewhere"))
        line = ["mpiexec", *first, *command(*words), ":", *second, *command(*words)]
        subprocess.run(line, check=True, timeout=120, stdin=subprocess.DEVNULL)

    Path("elsewhere").mkdir()
    train("unbroken", "ddppo.toml", *EXACT, "run.steps=5000", ranks=2)
    apart("run", DDPPO, "--out", RUN, *sets(*EXACT, "run.steps=5000", "run.stop_at=1234"))
    apart("resume", RUN)
    apart("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("unbroken"))
    assert not list(Path("elsewhere").iterdir())


def test_ranks_that_cannot_work_together_are_refused():
    assert "allreduce" in rltrain("run", CONFIGS / "a3c.toml", ranks=2, status=2).stderr
    for other, cause in (("run.seed=2", "they differ in run.seed"), ("run.sede=2", "unknown key")):
        line = [*command("run", DDPPO, ranks=1), ":", "-n", "1"]
        line += command("run", DDPPO, *sets(other))
        done = subprocess.run(line, capture_output=True, text=True, timeout=120)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not list(Path().iterdir())


def test_a_signal_to_one_rank_stops_all(start):
    process = start(*ENDLESS, ranks=3)
    wait_for(lambda: has_logged(RUN))
    os.kill(pid_of(2), signal.SIGTERM)
    assert process.wait(60) == 143
    assert results_of(RUN)["status"] == "interrupted"


@pytest.mark.parametrize(
    "rank, number", [(2, signal.SIGSTOP), (0, signal.SIGSTOP), (1, signal.SIGKILL)]
)
def test_a_lost_rank_ends_the_run_and_leaves_no_process(start, rank, number):
    process = start(*ENDLESS, ranks=3)
    wait_for(lambda: has_logged(RUN))
    os.kill(pid_of(rank), number)
    _, said = process.communicate(timeout=60)
    assert process.returncode != 0
    wait_for(lambda: not processes_here(), seconds=10)
    if number == signal.SIGSTOP:
        assert f"rank {rank} has stalled" in said
    if number == signal.SIGSTOP and rank != 0:
        assert results_of(RUN)["status"] == "failed"
    rltrain("resume", RUN, *sets("run.seconds=0.1"), ranks=3)


@pytest.mark.parametrize(
    "fault, cause",
    [
        ("env.delay={seconds=1e-6, slow_workers=[3], slow_factor=1e9}", "worker 3 on rank 1 has"),
        ("env.reward_scale=1e30", "the loss is not finite"),
    ],
)
def test_the_root_records_a_workers_failure(fault, cause):
    rltrain(*ENDLESS, *sets("sync.workers=2", fault), ranks=2, status=1)
    assert cause in results_of(RUN)["error"]
    wait_for(lambda: not processes_here(), seconds=10)


def test_a_long_evaluation_on_the_root_is_not_reported_as_a_stall():
    slow = ["run.steps=1", "sync.timeout=1", "env.id=Pendulum-v1", "eval.episodes=12000"]
    assert train(RUN, "ddppo.toml", *slow, ranks=3)["status"] == "completed"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has several targets")
def test_ranks_with_other_vector_instructions_are_warned_of():
    words = command("run", DDPPO, "--out", RUN, *sets("run.steps=1", "eval.episodes=0"))
    line = ["mpiexec", "-n", "1", *words, ":", "-n", "1"]
    line += ["-env", "RLTRAIN_VECTOR_TARGET", "SSE4", *words]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120, check=True)
    assert "rank 1 computes with SSE4 and rank 0 with AVX" in done.stderr
