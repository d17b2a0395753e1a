import random
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import (
    CONFIGS,
    fingerprint,
    has_logged,
    metrics_of,
    results_of,
    rltrain,
    rltrain_json,
    sets,
    wait_for,
)

RUN = Path("run")
LAST = RUN / "checkpoints/last.safetensors"
# Everything that has state: schedules, both normalisers, shuffling, episodes that span rounds.
STATEFUL = [
    CONFIGS / "ppo-pendulum.toml",
    *sets(
        "run.steps=30000",
        "env={count=2, normalize_observations=true, normalize_rewards=true}",
        "algorithm={rollout=37, epochs=2, minibatch=25, clip={from=0.3, to=0.1}}",
        "optimizer.lr={from=1e-3, to=1e-4}",
        "sync.workers=2",
        "eval={every=2500, episodes=3}",
        "checkpoint={keep=3, seconds=0.01}",
        "log.every=700",
    ),
]
SLOWLY = sets("env.delay.seconds=3e-5")
ENDLESS = [CONFIGS / "a3c.toml", "--out", RUN, *sets("run.steps=1e12", "log.every=1000")]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    run = tmp_path_factory.mktemp("unbroken")
    rltrain("run", *STATEFUL, "--out", run)
    return fingerprint(run)


def pause_at(step):
    return rltrain_json("run", *STATEFUL, "--out", RUN, *sets(f"run.stop_at={step}"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_at_one_step_and_resume_gives_the_unbroken_run(start, unbroken, number):
    process = start("run", *STATEFUL, *SLOWLY, "--out", RUN)
    wait_for(lambda: has_logged(RUN))
    process.send_signal(number)
    assert process.wait(60) == 128 + number
    results = results_of(RUN)
    assert results["status"] == "interrupted"
    assert rltrain_json("inspect", LAST)["step"] == results["steps"]
    resumed = rltrain_json("resume", RUN)
    assert fingerprint(RUN) == unbroken
    assert resumed["seconds"] > results["seconds"]


def test_kills_at_random_moments_change_nothing(start, unbroken):
    moments = random.Random(0)
    kills = 0
    while kills < 25:
        shutil.rmtree(RUN, ignore_errors=True)
        while True:
            process = start("run", *STATEFUL, "--out", RUN, "--resume")
            time.sleep(moments.uniform(0, 0.06) if moments.random() < 0.9 else 0.5)
            process.kill()
            if process.wait() != -signal.SIGKILL:
                break
            kills += 1
        assert process.returncode == 0, process.stderr.read()
        assert fingerprint(RUN) == unbroken


def test_a_pause_is_scored_but_leaves_no_trace(unbroken):
    paused = pause_at(6100)
    assert (paused["status"], paused["stop_reason"]) == ("completed", "stop_at")
    assert paused["evaluations"][-1]["step"] == paused["steps"] < 6300
    assert rltrain_json("resume", RUN, *sets("run.stop_at=9000"))["steps"] < 9200
    rltrain("resume", RUN)
    assert fingerprint(RUN) == unbroken


def test_a_pause_removes_no_checkpoint(unbroken):
    for step in range(3100, 30000, 3300):
        paused = (
            rltrain_json("resume", RUN, *sets(f"run.stop_at={step}"))
            if step > 3100
            else pause_at(step)
        )
        *scheduled, _ = paused["evaluations"]
        assert sum(e["checkpoint"] is not None for e in scheduled) == min(len(scheduled), 3)
    rltrain("resume", RUN)
    assert fingerprint(RUN) == unbroken


def test_events_survive_being_turned_off():
    pause_at(5000)
    first = fingerprint(RUN)["events"][0]
    rltrain("resume", RUN, *sets("log.tensorboard=false", "run.stop_at=9000"))
    rltrain("resume", RUN, *sets("log.tensorboard=true"))
    assert fingerprint(RUN)["events"][0] == first


def test_seconds_count_for_each_invocation():
    words = ["run", *ENDLESS, *sets("run.seconds=0.2"), "--resume"]
    first, second = rltrain_json(*words), rltrain_json(*words)
    assert first["stop_reason"] == second["stop_reason"] == "seconds"
    assert second["steps"] > first["steps"]


def test_resume_falls_back_from_a_damaged_checkpoint_with_a_warning(unbroken):
    pause_at(12000)
    LAST.write_bytes(LAST.read_bytes()[:-100])
    with (RUN / "metrics.jsonl").open("a") as log:
        log.write('{"step": 12')
    assert "resuming from run/checkpoints/previous" in rltrain("resume", RUN).stderr
    (RUN / "checkpoints/last.safetensors.damaged").unlink()
    assert fingerprint(RUN) == unbroken


def test_a_run_with_no_whole_checkpoint_is_refused_and_left_alone():
    pause_at(12000)
    LAST.unlink()
    LAST.with_stem("previous").write_bytes(b"")
    before = {path: path.read_bytes() for path in RUN.rglob("*") if path.is_file()}
    assert "cannot be resumed" in rltrain("resume", RUN, status=1).stderr
    assert {path: path.read_bytes() for path in before} == before


def test_a_finished_run_is_left_alone_or_extended():
    first = rltrain_json("run", *STATEFUL, "--out", RUN, "--resume")
    assert rltrain_json("run", *STATEFUL, "--out", RUN, "--resume") == first
    assert rltrain_json("resume", RUN) == first
    said = rltrain("resume", RUN, *sets("run.steps=60000")).stderr
    assert "the schedule optimizer.lr moves from 0.0001 to 0.000549" in said
    assert "the schedule algorithm.clip moves from 0.1 to 0.199" in said
    steps = [line["step"] for line in metrics_of(RUN)]
    assert steps == sorted(set(steps))
    assert steps[-1] >= 60000


def test_a_worse_model_does_not_replace_the_best():
    solve = ["run", CONFIGS / "ppo.toml", "--out", RUN, *sets("eval.target=500")]
    best = rltrain_json(*solve)["best"]
    saved = (RUN / best["checkpoint"]).read_bytes()
    ruin = sets("unset=['eval.target']", "optimizer.lr=10")
    results = rltrain_json("resume", RUN, *ruin)
    assert results["final"]["holdout"]["return"] < 100
    assert results["best"] == best
    assert (RUN / best["checkpoint"]).read_bytes() == saved


@pytest.mark.parametrize("workers", [1, 3])
def test_the_number_of_workers_can_change(workers):
    pause_at(5000)
    assert "no longer exactly" in rltrain("resume", RUN, *sets(f"sync.workers={workers}")).stderr
    results = results_of(RUN)
    assert (results["status"], len(results["workers"])) == ("completed", workers)
    for worker in results["workers"]:
        assert sum(worker["time"].values()) == pytest.approx(results["seconds"])


def test_a_key_that_cannot_change_is_refused_by_name():
    pause_at(5000)
    refused = rltrain("resume", RUN, *sets("algorithm.gamma=0.5"), status=2)
    assert "'algorithm.gamma' cannot change" in refused.stderr
    assert "run.stop_at" in rltrain("run", *STATEFUL, "--out", RUN, "--resume", status=2).stderr
    config = RUN / "config.toml"
    config.write_text(config.read_text().replace("seed = 1", "seed = 2"))
    assert "'run.seed' cannot change" in rltrain("resume", RUN, status=2).stderr


def test_sigusr1_saves_and_goes_on_and_a_live_run_cannot_be_resumed(start):
    process = start("run", *ENDLESS)
    wait_for(lambda: has_logged(RUN))
    assert not LAST.exists()
    process.send_signal(signal.SIGUSR1)
    wait_for(LAST.exists)
    step = rltrain_json("inspect", LAST)["step"]
    wait_for(lambda: f'"step":{step + 5000}'[:-3] in (RUN / "metrics.jsonl").read_text())
    assert "still going" in rltrain("resume", RUN, status=2).stderr


def test_a_second_signal_exits_at_once(start):
    process = start("run", *ENDLESS, *sets("env.delay.seconds=100"))
    wait_for((RUN / "log.txt").exists)
    time.sleep(0.3)
    process.terminate()
    time.sleep(0.3)
    assert process.poll() is None
    process.terminate()
    assert process.wait(30) == 143


def test_a_stalled_worker_is_named_and_a_suspended_process_is_not(start):
    process = start("run", *ENDLESS, *sets("sync.timeout=0.5"))
    wait_for(lambda: has_logged(RUN))
    process.send_signal(signal.SIGSTOP)
    time.sleep(1)
    process.send_signal(signal.SIGCONT)
    time.sleep(0.1)
    process.terminate()
    assert process.wait(60) == 143

    stall = sets("env.delay={seconds=1e-6, slow_workers=[1], slow_factor=1e9}")
    assert "worker 1 has stalled" in rltrain_json("resume", RUN, *stall, status=1)["error"]
    assert results_of(RUN)["status"] == "failed"
