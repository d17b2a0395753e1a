"""Training on Python environments, sound and faulty."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import imageio_ffmpeg
import pytest
from harness import (
    CONFIGS,
    ROOT,
    SUPPORT,
    fingerprint,
    has_logged,
    results_of,
    rltrain,
    rltrain_json,
    sets,
    train,
    wait_for,
)
from PIL import Image

RUN = Path("run")


@pytest.fixture(autouse=True)
def with_a_project(in_scratch_directory, python_on_path):
    """A user's directory: their module, and a config beside it."""
    Path("project").mkdir()
    shutil.copy(SUPPORT / "scripted.py", "project")
    Path("project/mine.toml").write_text(
        "run.steps = 400\neval = { every = 200, episodes = 4 }\n"
        '[env]\nkind = "gymnasium"\nid = "scripted:Counter-v0"\ncount = 4\n'
    )


def mine(*assignments, out=RUN):
    return ["run", "project/mine.toml", "--out", out, *sets(*assignments)]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_for_no_children():
    pids = [path.stem for path in Path().glob("*.pid")]
    assert pids
    wait_for(lambda: not any(map(is_alive, pids)), seconds=10)


def test_the_example_learns_and_its_checkpoint_needs_trust():
    done = rltrain("run", ROOT / "examples/python/treasure.toml", "--out", RUN)
    best = results_of(RUN)["best"]
    assert (best["metric"], best["holdout"]["is_success"]) == ("is_success", 1)
    (line,) = [line for line in done.stdout.splitlines() if line.startswith("Evaluate:")]
    assert line.endswith(" --trust")
    words = line.split()[2:]
    assert rltrain_json(*words, "--video", "a.gif")["metrics"]["is_success"] == best["value"]
    assert Image.open("a.gif").size == (200, 200)
    refusal = rltrain(*words[:-1], status=2).stderr
    assert all(part in refusal for part in ("treasure:Treasure-v0", "python3", "--trust"))


def test_without_trust_no_interpreter_starts():
    spy = Path("project/spy")
    spy.write_text(f'#!/bin/sh\ntouch started\nexec {sys.executable} "$@"\n')
    spy.chmod(0o755)
    split = "eval.splits.other={kind='gymnasium', python='project/spy'}"
    train(RUN, "a2c.toml", "run.steps=100", "eval.every=100", split)
    Path("started").unlink()
    rltrain("inspect", RUN)
    rltrain("eval", "--checkpoint", RUN)
    for words in (["--split=other"], ["--split=other", "--video=a.gif"]):
        assert "project/spy" in rltrain("eval", "--checkpoint", RUN, *words, status=2).stderr
    assert not Path("started").exists()


def test_the_path_follows_into_checkpoints_and_sweeps(tmp_path):
    Path("project/sweep.toml").write_text(
        'extends = "mine.toml"\n[sweep]\nseeds = 1\nconfirm_seeds = 0\n'
        '[sweep.parameters]\n"optimizer.lr" = [1e-3]\n'
    )
    rltrain("sweep", "project/sweep.toml", "--out", "sweep")
    Path("elsewhere").mkdir()
    rltrain("eval", "--checkpoint", tmp_path / "sweep", "--trust", cwd="elsewhere")


def test_the_number_of_processes_changes_nothing():
    for count in (1, 3):
        rltrain(*mine(f"env.processes={count}", "sync.workers=2", out=f"run{count}"))
    assert fingerprint(Path("run1"), across_processes=True) == fingerprint(
        Path("run3"), across_processes=True
    )
    assert Path("closed").exists()
    wait_for_no_children()


def test_info_becomes_metrics():
    results = rltrain_json(*mine("eval.metric=count", "env.time_limit=3", "env.options.limit=inf"))
    metrics = results["best"]["holdout"]
    assert set(metrics) >= {"is_success", "count"} and "note" not in metrics
    assert [metrics[n] for n in ("count", "length", "env_length", "is_unlimited")] == [3, 3, 2, 1]
    assert rltrain_json("best", RUN, "--metric", "is_success")["metric"] == "is_success"
    error = rltrain_json(*mine("eval.metric=is_sucess", out="typo"), status=1)["error"]
    assert "did you mean 'is_success'?" in error


def test_an_environments_prints_do_not_reach_stdout():
    done = rltrain(*mine("env.options.fault=print"), "--json")
    assert json.loads(done.stdout)["status"] == "completed"
    assert "said in Python" in done.stderr and "said in C" in done.stderr


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise", 'raise ValueError("the rope snapped")'),
        ("exit", "SystemExit: 3"),
        ("crash", "killed by signal 11"),
        ("stall", "has stalled"),
        ("stop", "has stalled"),
        ("shape", "shape (2,), not (1,)"),
        ("scalar", "shape (), not (1,)"),
        ("nan", "element 0 is NaN"),
        ("reward", "the reward is None"),
    ],
)
def test_an_environment_error_names_the_environment_and_step(fault, cause):
    timeout = 1 if cause == "has stalled" else 60
    options = f"env.options={{fault='{fault}', helper=true}}"
    results = rltrain_json(*mine(options, f"sync.timeout={timeout}", "eval.episodes=0"), status=1)
    assert results["status"] == "failed"
    assert all(part in results["error"] for part in (cause, "scripted:Counter-v0", "at step 7"))
    wait_for_no_children()


def test_no_subprocess_outlives_a_sigkill(start):
    process = start(*mine("env.options={fault='stall', helper=true}", "env.processes=2"))
    wait_for(Path("stalled").exists)
    process.kill()
    wait_for_no_children()


def test_a_signal_to_the_whole_job_leaves_a_run_that_resumes(start):
    process = start(*mine("run.steps=1e9", "log.every=100", "eval.episodes=0"))
    wait_for(lambda: has_logged(RUN))
    for pid in filter(is_alive, [*(int(path.stem) for path in Path().glob("*.pid")), process.pid]):
        os.kill(pid, signal.SIGTERM)
    assert process.wait() == 128 + signal.SIGTERM
    steps = results_of(RUN)["steps"] + 200
    assert "restart" not in rltrain("resume", RUN, *sets(f"run.steps={steps}")).stderr
    assert results_of(RUN)["steps"] == steps


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("env.id=CartPol-v1", "Did you mean: `CartPole`"),
        ("env.id=absent:Thing-v0", "No module named 'absent'"),
        ("env.id=scripted:Wordy-v0", "observation.mission is Text"),
        ("env.options.lenght=3", "unexpected keyword argument 'lenght'"),
        ("env.wrappers=['Absent']", "there is no wrapper Absent"),
        ("env.wrappers=['NormalizeReward']", "env.normalize_rewards"),
        ("env.python=python0", "no Python at 'python0' on PATH"),
        ("env.python=./bare", "cannot import gymnasium"),
    ],
)
def test_a_wrong_config_is_refused_before_anything_is_made(assignment, cause):
    Path("bare").write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    Path("bare").chmod(0o755)
    assert cause in rltrain(*mine("env.path=['project']", assignment), status=2).stderr
    assert not RUN.exists()


def test_every_space_converts_observations_and_actions():
    settings = "env={id='scripted:Everything-v0', path=['project'], normalize_observations=true}"
    learner = "algorithm={kind='ppo', rollout=64}", "optimizer.lr=3e-3"
    results = rltrain_json(*mine(settings, *learner, "run.steps=8000", "eval.every=4000"))
    assert results["best"]["holdout"]["return"] == 5


def test_masks_hold_in_training_and_evaluation():
    masked = "env={id='scripted:Masked-v0', path=['project'], frame_stack=2}"
    rltrain(*mine(masked, "algorithm.entropy=0.1"))
    rltrain("eval", "--checkpoint", RUN, "--trust", "--mode=sample")
    done = rltrain(*mine(masked, "env.options.allowed=0", out="none"), status=1)
    assert "forbids every choice" in done.stderr


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1", "Taxi-v3", "LunarLander-v3"])
def test_built_in_gymnasium_environments_train_unmodified(name):
    assert rltrain_json(*mine(f"env.id={name}"))["status"] == "completed"


def test_wrappers_apply_and_an_endless_evaluation_is_truncated():
    wrappers = "['TimeAwareObservation', {name='FrameStackObservation', options.stack_size=2}]"
    spaces = rltrain_json(
        "inspect", "project/mine.toml", *sets("env.id=cartpole-v1", f"env.wrappers={wrappers}")
    )["spaces"]
    assert spaces["observation"][0]["shape"] == [2, 5]
    assert "cut 4 of 4" in rltrain(*mine("env.options.length=0", "eval.max_steps=9")).stderr


@pytest.mark.parametrize(
    ("settings", "cut"),
    [
        (["eval.max_steps=200"], None),
        (["eval.max_steps=199"], 1),
        (["eval.max_steps=50", "env.time_limit=50"], None),
        (["eval.max_steps=50", "env.time_limit=51", "env.frame_stack=2"], 1),
    ],
)
def test_an_episode_that_ends_by_itself_at_the_limit_is_not_cut_short(settings, cut):
    command = ["run", "ppo-pendulum.toml", *sets("run.steps=1", *settings)]
    assert rltrain_json(*command)["best"]["holdout"].get("cut_short") == cut


@pytest.mark.parametrize(
    ("options", "status", "topic", "verdict"),
    [
        ("{}", 0, "seeding", "ok"),
        ("{}", 0, "endings", "warning"),
        ("{fault='unseeded'}", 1, "seeding", "failed"),
        ("{fault='remembers'}", 1, "seeding", "failed"),
        ("{fault='stray'}", 1, "spaces", "failed"),
        ("{fault='nan'}", 1, "stepping", "failed"),
    ],
)
def test_check_finds_contract_violations(options, status, topic, verdict):
    found = rltrain_json(
        "check", "project/mine.toml", *sets(f"env.options={options}"), status=status
    )
    assert {finding["topic"]: finding["verdict"] for finding in found["findings"]}[topic] == verdict


def test_a_native_policy_scores_the_same_in_gymnasium():
    train(RUN, "ppo-pendulum.toml", "run.steps=80000", "eval.episodes=0")
    words = ["eval", "--checkpoint", RUN / "checkpoints/last.safetensors", "--episodes=300"]
    native = rltrain_json(*words)["metrics"]
    in_gymnasium = rltrain_json(*words, *sets("env.kind=gymnasium"))["metrics"]
    assert native["return"] > -1000
    assert (
        abs(native["return"] - in_gymnasium["return"]) < 4 * native["return_std"] * (2 / 300) ** 0.5
    )


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "Hopper-v5"])
def test_video_of_a_native_task_is_rendered_by_gymnasium(name):
    settings = sets(f"env.id={name}", "run.steps=10", "env.time_limit=6")
    rltrain("run", CONFIGS / "a2c.toml", "--out", RUN, *settings)
    rltrain("eval", "--checkpoint", RUN, "--video", "a.gif")
    assert 1 < Image.open("a.gif").n_frames <= 7
    assert ".gif" in rltrain("eval", "--checkpoint", RUN, "--video", "a.avi", status=2).stderr
    rltrain("eval", "--checkpoint", RUN, "--video", "a.mp4")
    assert 1 < imageio_ffmpeg.count_frames_and_secs("a.mp4")[0] <= 7


def test_a_round_does_not_wait_for_ever_for_an_episode():
    endless = ("env.count=1", "env.options.length=-1", "algorithm.rollout_episodes=1")
    assert "with env.time_limit" in rltrain_json(*mine(*endless), status=1)["error"]
    limited = ("env.options.max_episode_steps=1e6", "env.time_limit=150_000", "network.hidden=[1]")
    once = ("algorithm.rollout_episodes=1", "run.steps=1", "eval.episodes=0", "env.count=1")
    assert (
        train(Path("long"), "a2c.toml", "env.id=Pendulum-v1", *limited, *once)["steps"] == 150_000
    )


def test_an_option_that_looks_like_a_schedule_does_not_stop_a_resume():
    rltrain(*mine("run.stop_at=200", "env.options.limit={from='2020', to='x'}"))
    assert rltrain_json("resume", RUN)["stop_reason"] == "steps"


@pytest.mark.parametrize("free", [1, 2], ids=["for training", "for evaluation"])
def test_an_environment_that_cannot_start_leaves_the_run_as_it_was(free):
    rltrain(*mine("env.count=1", "env.options.copies=9"))
    before = results_of(RUN)
    for taken in range(len(list(Path().glob("*.pid"))), 9 - free):
        Path(f"other-{taken}.pid").touch()
    assert "no licence left" in rltrain("resume", RUN, *sets("run.steps=800"), status=1).stderr
    assert results_of(RUN) == before
