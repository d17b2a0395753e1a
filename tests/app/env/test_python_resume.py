"""A run on a Python environment resumes exactly, or says why it does not."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    CONFIGS,
    SUPPORT,
    command,
    fingerprint,
    results_of,
    rltrain,
    rltrain_json,
    sets,
    train,
    wait_for,
)

pytestmark = pytest.mark.usefixtures("python_on_path")
RUN = Path("run")
RESTART = "its episodes restart"
SHORT = [
    "run.steps=600",
    "algorithm={rollout=10, minibatch=10, epochs=1}",
    "eval={every=300, episodes=2, count=2}",
]
WALK, SAVED = "resumable_envs:Walk", "resumable_envs:Saved-v0"
KEPT, DRIFTING = (f"env.train_wrappers=['resumable_envs:{name}']" for name in ("Kept", "Drifting"))
TEAM = "env.kind=pettingzoo"
METRICS = "env.metrics.distance='mean'"
BY_REPEATING, BY_STATE = "by repeating the episode", "through state_dict"
EXACT = {
    "own": (BY_REPEATING, WALK, METRICS, "env={time_limit=9, frame_stack=2, processes=2}"),
    "nested": (BY_REPEATING, WALK, "env={options.noise='nested', randomize.wind=[-1.0, 1.0]}"),
    "global": (BY_REPEATING, WALK, "env={options.noise='global', count=1}"),
    "wrapper": (BY_REPEATING, WALK, KEPT, "env.action_repeat=2"),
    "workers": (BY_REPEATING, "Taxi-v3", "sync.workers=2", "env.time_limit=70"),
    "actors": (BY_REPEATING, WALK, "sync.kind=actor_learner"),
    "state": (BY_STATE, SAVED, KEPT, METRICS, "env.randomize.wind=[-1.0, 1.0]"),
    "partial-state": (BY_REPEATING, "resumable_envs:Levels"),
    "team": (BY_REPEATING, "resumable_envs:Crowd", TEAM, METRICS, "agents.central_critic=true"),
    "team-state": (BY_STATE, "resumable_envs:SavedCrowd", TEAM, METRICS),
    "turns": (BY_REPEATING, "agent_envs:Nim", TEAM),
    "vector": (BY_STATE, "resumable_envs:SavedWalks", "env.vector=true", METRICS),
}
INEXACT = {
    "clock": ("differs from its start", WALK, "env.options.noise=clock"),
    "hidden": ("differs at its step 1", WALK, DRIFTING),
    "shared-globals": ("a repeated episode differs", WALK, "env.options.noise=global"),
    "vector": ("a vector environment cannot repeat", "resumable_envs:Walks", "env.vector=true"),
}


def settings(name, *assignments):
    return [
        *SHORT,
        f"env={{kind='gymnasium', id='{name}', path=['{SUPPORT}'], count=3}}",
        *assignments,
    ]


def saving_finding(*arguments):
    words = ["check", "ppo", "--json", *sets(*settings(*arguments))]
    done = subprocess.run(command(*words), capture_output=True, text=True, timeout=120)
    return next(each for each in json.loads(done.stdout)["findings"] if each["topic"] == "saving")


@pytest.mark.parametrize("case", EXACT)
def test_a_resumed_run_equals_the_unbroken_one(case):
    train("whole", "ppo.toml", *settings(*EXACT[case][1:]))
    train(RUN, "ppo.toml", *settings(*EXACT[case][1:]), "run.stop_at=10")
    for later in (sets("run.stop_at=410"), []):
        assert RESTART not in rltrain("resume", RUN, *later).stderr
    assert fingerprint(RUN) == fingerprint(Path("whole"))


@pytest.mark.parametrize("case", ["global", "state", "partial-state"])
def test_check_says_how(case):
    method, *arguments = EXACT[case]
    assert saving_finding(*arguments)["detail"] == f"a resume is exact, {method}"


def test_a_killed_run_on_lunar_lander_resumes_to_the_same_bits(start):
    assignments = settings("LunarLander-v3", "run.steps=12000", "eval={every=700, episodes=1}")
    train("whole", "ppo.toml", *assignments)
    words = ["run", CONFIGS / "ppo.toml", "--out", RUN, "--resume", *sets(*assignments)]
    process = start(*words)
    wait_for((RUN / "checkpoints/previous.safetensors").exists)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert results_of(RUN)["steps"] < 12000
    assert RESTART not in rltrain(*words).stderr
    assert fingerprint(RUN) == fingerprint(Path("whole"))


@pytest.mark.parametrize("case", INEXACT)
def test_what_cannot_be_repeated_restarts_and_says_why(case):
    cause, *arguments = INEXACT[case]
    train(RUN, "ppo.toml", *settings(*arguments), "run.stop_at=100")
    errors = rltrain("resume", RUN).stderr
    assert cause in errors and RESTART in errors
    assert results_of(RUN)["steps"] >= 600


@pytest.mark.parametrize("case", ["own", "vector"])
def test_a_resume_may_change_the_number_of_processes(case):
    train(RUN, "ppo.toml", *settings(*EXACT[case][1:]), "run.stop_at=100")
    errors = rltrain("resume", RUN, *sets("env.processes=3")).stderr
    assert ("changed the size of its vector environments" in errors) == (case == "vector")
    assert (RESTART in errors) == (case == "vector")


def test_check_finds_a_clock():
    detail = saving_finding(*INEXACT["clock"][1:])["detail"]
    assert detail.startswith("none: a resume restarts episodes, since a repeated episode differs")


def test_a_state_dict_outlasts_a_restart_and_a_failure():
    assignments = settings(WALK, KEPT, "env={options.noise='clock', count=1}", "eval.episodes=0")
    words = ["run", CONFIGS / "ppo.toml", "--out", RUN, *sets(*assignments)]
    errors = rltrain(*words, status=1, env={**os.environ, "FAIL_AT": "0.2495"}).stderr
    assert "the cable came loose" in errors
    assert rltrain_json("inspect", RUN / "checkpoints/last.safetensors")["step"] == 250
    assert "written after a round failed" in rltrain("resume", RUN, *sets("run.stop_at=405")).stderr
    assert RESTART in rltrain("resume", RUN).stderr
    assert float(Path("multiplier").read_text()) == pytest.approx(0.6)


def test_a_state_dict_that_fails_later_costs_no_checkpoint():
    words = sets(*settings("resumable_envs:Flaky"), "run.stop_at=300")
    errors = rltrain("run", "ppo", "--out", RUN, *words).stderr
    assert "will lack the state_dict of Flaky: OSError('the cable came loose')" in errors
    assert "resuming from step 300" in rltrain("resume", RUN).stderr


def test_a_state_that_cannot_be_saved_is_refused_before_the_first_step():
    words = sets(*settings("resumable_envs:Unsavable"))
    errors = rltrain("run", "ppo", "--out", RUN, *words, status=1).stderr
    assert "Unsavable.state_dict holds the type Engine" in errors
    assert not RUN.exists()
