"""What happens around a run while it is going: signals, readers, and a directory that vanishes."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    CONFIGS,
    command,
    fingerprint,
    has_logged,
    metrics_of,
    results_of,
    rltrain,
    rltrain_json,
    sets,
    train,
    wait_for,
)
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.plugin_event_accumulator import (
    EventAccumulator as PluginAccumulator,
)

RUN = Path("run")
LAST = RUN / "checkpoints/last.safetensors"
ENDLESS = ["run", CONFIGS / "a2c.toml", "--out", RUN, *sets("run.steps=1e12", "log.every=1000")]


def test_a_run_whose_directory_is_deleted_fails_and_leaves_the_next_run_alone(start):
    old = start(*ENDLESS, *sets("eval.every=2000"))
    wait_for(LAST.exists)
    old.send_signal(signal.SIGSTOP)
    shutil.rmtree(RUN)
    new = train(RUN, "a2c.toml", "run.steps=1000", "run.seed=7")
    old.send_signal(signal.SIGCONT)
    assert old.wait(20) == 1
    assert "deleted or moved" in old.stderr.read()
    assert results_of(RUN) == new


@pytest.mark.parametrize("times", [1, 2])
def test_sighup_saves_and_stops_as_sigterm_does(start, times):
    process = start(*ENDLESS, *sets("env.delay.seconds=0.01", "log.every=1"))
    wait_for(lambda: has_logged(RUN))
    for _ in range(times):
        process.send_signal(signal.SIGHUP)
        time.sleep(0.03)
    assert process.wait(20) == 128 + signal.SIGHUP
    assert results_of(RUN)["status"] == "interrupted"
    assert LAST.exists()


def test_under_nohup_sighup_is_ignored():
    words = ["nohup", *command(*ENDLESS)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: has_logged(RUN))
        process.send_signal(signal.SIGHUP)
        size = (RUN / "metrics.jsonl").stat().st_size
        wait_for(lambda: (RUN / "metrics.jsonl").stat().st_size > size + 5000)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM


def test_last_is_always_there_once_it_has_been_written(start):
    start(*ENDLESS, *sets("checkpoint.seconds=0.001", "eval={every=100, episodes=1}"))
    wait_for(LAST.exists)
    versions = set()
    while len(versions) < 60:
        versions.add(os.stat(LAST).st_mtime_ns)


def test_an_endless_evaluation_warns_and_a_signal_ends_it(start):
    endless = sets("env.options.max_episode_steps=1e8", "eval.max_steps=1e8", "run.steps=512")
    process = start("run", CONFIGS / "ppo-pendulum.toml", "--out", RUN, *endless)
    assert any("set env.time_limit" in line for line in process.stderr)
    process.terminate()
    assert process.wait(20) == 128 + signal.SIGTERM
    assert results_of(RUN)["status"] == "interrupted"


@pytest.mark.parametrize("stop", ["run.steps=16000", "run.stop_at=4000"])
def test_an_evaluation_that_a_signal_ended_is_done_on_resuming(start, stop):
    """The second case ends a pause's scoring, which comes after the checkpoint."""
    config = CONFIGS / "a3c-pendulum.toml"
    slow = [
        "env.options.max_episode_steps=1e6",
        "eval={every=8000, episodes=1, count=1, max_steps=1e6}",
    ]
    settings = ["run.steps=16000", "sync.workers=1", "log.every=1000", *slow]
    process = start("run", config, "--out", RUN, *sets(*settings, stop))
    just_before = 7000 if "steps" in stop else 4000
    wait_for(lambda: has_logged(RUN) and metrics_of(RUN)[-1]["step"] >= just_before)
    time.sleep(0.1)
    process.terminate()
    assert process.wait(20) == 128 + signal.SIGTERM
    assert results_of(RUN)["evaluations"] == []

    rltrain("resume", RUN, *sets("unset=['run.stop_at']"))
    train("whole", config, *settings)
    assert fingerprint(RUN) == fingerprint(Path("whole"))


@pytest.mark.parametrize("reader", [EventAccumulator, PluginAccumulator])
def test_a_running_tensorboard_and_a_fresh_one_show_each_step_once_after_a_resume(start, reader):
    def steps(accumulator):
        accumulator.Reload()
        read = accumulator.Scalars if reader is EventAccumulator else accumulator.Tensors
        return [event.step for event in read("value_loss")]

    settings = sets("run.steps=4000", "sync.workers=1", "log.every=100", "eval.every=2000")
    process = start(
        "run", CONFIGS / "a2c.toml", "--out", RUN, *settings, *sets("env.delay.seconds=3e-4")
    )
    wait_for(lambda: LAST.exists() and metrics_of(RUN)[-1]["step"] > 2500)
    process.kill()
    process.wait()
    running = reader(str(RUN))
    assert steps(running)[-1] > 2500

    rltrain("resume", RUN, *sets("eval.every=700", "log.every=300", "env.delay.seconds=0"))
    logged = [line["step"] for line in metrics_of(RUN)]
    assert steps(running) == steps(reader(str(RUN))) == logged


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_replay_is_saved_and_loaded_without_a_copy(ranks):
    """300 MB of replay in each process, under a limit that a second copy would pass."""
    replay = [
        "env={id='Catch-v0', options.size=100}",
        "algorithm={replay=10_000, warmup=1e9, rollout=500}",
    ]
    small = ["network.layers.q.input='observation'", "eval.episodes=0", "sync.kind=allreduce"]

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (500 << 20, 500 << 20))

    steps = 10_000 * (ranks or 1)
    options = {"ranks": ranks, "preexec_fn": limit}
    train(RUN, "dqn.toml", *replay, *small, f"run.steps={steps}", **options)
    assert LAST.stat().st_size > 300e6 * (ranks or 1)
    rltrain("resume", RUN, *sets(f"run.steps={steps + 1000}"), **options)
    assert results_of(RUN)["steps"] == steps + 1000
    shutil.rmtree(RUN)


@pytest.mark.parametrize("ranks", [None, 2])
def test_stop_finishes_a_run_with_its_held_out_score(start, ranks):
    run, keys = Path("run"), ["run.steps=1e12", "log.every=1000", "sync.kind=allreduce"]
    process = start("run", "a2c", "--out", run, *sets(*keys), ranks=ranks)
    wait_for(lambda: has_logged(run))
    assert "Stopped on request after" in rltrain("stop", run).stdout
    assert process.wait() == 0
    results = results_of(run)
    assert (results["status"], results["stop_reason"]) == ("completed", "request")
    assert results["best"]["holdout"]["return"] > 0
    assert "has already ended" in rltrain("stop", run).stderr
    later = results["steps"] + 1000
    assert rltrain_json("resume", run, *sets(f"run.stop_at={later}"))["steps"] >= later
