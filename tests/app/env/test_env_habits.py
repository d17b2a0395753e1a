"""Environments that follow other conventions, or fail at their edges."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    command,
    fingerprint,
    has_logged,
    metrics_of,
    results_of,
    rltrain,
    rltrain_json,
    wait_for,
)
from plugin import build
from project import RUN, run_words, score, settings, with_habits  # noqa: F401

PPO = ("algorithm={kind='ppo', rollout=64, entropy=0.05}", "optimizer.lr=1e-3", "run.steps=3000")
DQN = "algorithm={kind='dqn', warmup=50}"


def test_every_copy_and_wrapper_has_its_own_options():
    wrapper = "env.wrappers=[{name='habits:PoppingBonus', options.config.bonuses=[2]}]"
    final = rltrain_json(*run_words("Popping", "env.options.config.length=50", wrapper))["final"]
    metrics = final["splits"]["validation"]
    assert (metrics["length"], metrics["return"], metrics["return_std"]) == (50, 150, 0)


def test_global_generators_repeat_with_the_seed():
    for out in ("a", "b"):
        rltrain(*run_words("Global", "env.processes=2", out=out))
    assert fingerprint(Path("a")) == fingerprint(Path("b"))
    recorded = results_of(Path("a"))["final"]["splits"]["validation"]
    assert score("a") == recorded and recorded["return_std"] > 0
    other = rltrain_json(*run_words("Global", "env.processes=2", "run.seed=2"))
    assert other["final"]["splits"]["validation"] != recorded


@pytest.mark.parametrize(
    ("name", "assignment", "source"),
    [
        ("MaskMethod", DQN, "action_masks()"),
        ("MaskPart", "algorithm.kind=ppo", "the observation's action_mask"),
        ("MaskPart", "env.wrappers=['FlattenObservation']", "the observation's action_mask"),
    ],
)
def test_other_mask_conventions_are_obeyed(name, assignment, source):
    rltrain(*run_words(name, assignment))
    assert (RUN / "log.txt").read_text().count(f"obeying the masks of {source}") == 1
    assert score(RUN, "--mode=sample", "--episodes=30")["return"] == 1


def test_masks_can_be_ignored_and_one_that_does_not_fit_is_refused():
    found = rltrain_json("inspect", *settings("MaskMethod", "env.find_masks=false"))
    assert not found["spaces"]["action_mask"]
    wider = "{func='py:lambda a: a % 3', action_space='py:spaces.Discrete(4)'}"
    wrapper = f"env.wrappers=[{{name='TransformAction', options={wider}}}]"
    done = rltrain(*run_words("MaskMethod", wrapper), status=2)
    assert "cannot be obeyed as a mask: it has 3 entries, but the actions have 4" in done.stderr


@pytest.mark.parametrize(
    ("name", "seen", "key"),
    [
        ("Codes", "from 0 to 10", "env.bytes_as_floats"),
        ("Huge", "to 1.2e+09", "env.normalize_observations"),
        ("Rich", "to 2e+09", "env.normalize_rewards"),
    ],
)
def test_a_bad_range_is_reported_with_a_key_that_cures_it(name, seen, key):
    findings = rltrain_json("check", *settings(name))["findings"]
    (finding,) = [finding for finding in findings if finding["topic"] == "ranges"]
    assert finding["verdict"] == "warning"
    assert seen in finding["detail"] and f"set {key} = true" in finding["detail"]
    assert rltrain(*run_words(name, out="plain")).stderr.count(f"set {key} = true") == 1
    assert "warning" not in rltrain(*run_words(name, *PPO, f"{key}=true")).stderr
    assert score(RUN, "--episodes=30")["return"] == (2e9 if name == "Rich" else 1)


@pytest.mark.parametrize(
    ("last", "assignment", "warnings"),
    [("none", DQN, 0), ("nan", DQN, 1), ("nan", "env.normalize_observations=true", 1)],
)
def test_an_unusable_observation_is_ignored_at_termination(last, assignment, warnings):
    done = rltrain(*run_words("Vanishing", f"env.options.last='{last}'", assignment))
    assert done.stderr.count("warning:") == warnings
    assert results_of(RUN)["final"]["splits"]["validation"]["return"] == 3


@pytest.mark.parametrize(("last", "cause"), [("none", "it is None"), ("nan", "is NaN")])
def test_an_unusable_observation_is_an_error_at_truncation(last, cause):
    options = f"env.options={{last='{last}', truncates=true}}"
    assert cause in rltrain(*run_words("Vanishing", options), status=1).stderr


def test_a_plug_in_needs_no_observation_at_termination():
    old = "step_cost;\n  show(corridor, result);"
    words = build(old, old + "if (result->terminated) *(float*)result->observation[0] = 0.0 / 0.0;")
    done = rltrain(*words, "--out", RUN, "--set=env.normalize_observations=true")
    assert done.stderr.count("element 0 is NaN") == 1
    assert results_of(RUN)["best"]["holdout"]["is_success"] == 1


@pytest.mark.parametrize(
    ("assignments", "status"),
    [
        (["env.count=12", "env.options.seconds=0.5"], 0),
        (["env.options.fault=close"], 0),
        (["env.options.fault=step", "env.processes=2"], 1),
    ],
)
def test_every_copy_is_closed(assignments, status):
    done = rltrain(*run_words("Closing", "eval.episodes=0", *assignments), status=status)
    assert Path("closed").read_text() == Path("made").read_text()
    assert done.stderr.count("the door stuck") == ("env.options.fault=close" in assignments)


def test_a_close_that_hangs_is_killed_and_reported():
    done = rltrain("inspect", *settings("Closing", "env.options.seconds=600", "sync.timeout=0.5"))
    assert "were not closed, but killed" in done.stderr


def test_a_closed_stderr_does_not_fail_an_environment_that_prints():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command(*run_words("Chatty")), stdout=subprocess.DEVNULL, stderr=writer)
    os.close(writer)
    assert (done.returncode, results_of(RUN)["status"]) == (0, "completed")


def test_python_survives_a_hangup_of_the_whole_job(start):
    words = run_words("Chatty", "run.steps=1e9", "log.every=100", "eval.episodes=0")
    process = start(*words)
    wait_for(lambda: has_logged(RUN))
    (python,) = Path().glob("*.pid")
    os.killpg(int(python.stem), signal.SIGHUP)
    process.terminate()
    process.communicate()
    assert process.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize("name", ["Plain", "Popping"])
def test_video_without_a_renderer_blames_no_option(name):
    options = ["env.options.config={}"] if name == "Popping" else []
    rltrain(*run_words(name, "eval.episodes=0", *options))
    last = RUN / "checkpoints/last.safetensors"
    error = rltrain("eval", "--checkpoint", last, "--trust", "--video=a.gif", status=2).stderr
    assert "a video needs the render mode rgb_array" in error and "these options" not in error


def test_an_id_from_a_known_package_names_the_package():
    error = rltrain("check", *settings("Plain", "env.id=ALE/Pong-v5"), status=2).stderr
    assert 'id = "ale_py:ALE/Pong-v5"' in error


def test_an_environment_that_exists_once_in_a_process_is_told_what_to_set():
    assert "set env.processes to" in rltrain(*run_words("Single", out="a"), status=1).stderr
    rltrain(*run_words("Single", "env={count=2, processes=2}", "eval.count=1"))


def test_an_environment_that_exists_once_on_a_machine_is_told_what_to_set():
    alone = ("env.options.lock=lock", "env.count=1")
    error = rltrain(*run_words("Single", *alone, out="a"), status=1).stderr
    assert "set eval.share_env = true" in error
    rltrain(*run_words("Single", *alone, "eval={share_env=true, count=1}", out="shared"))
    rltrain(*run_words("Single", *alone, "eval.episodes=0"))
    assert score(RUN, "--set=eval.count=1")["return"] == 1


def test_bounds_may_be_drawn_as_the_environment_is_made():
    assert rltrain_json(*run_words("DrawnBounds", "env.count=1"))["status"] == "completed"


def test_training_and_evaluation_share_what_a_module_draws_as_it_is_imported():
    rltrain(*run_words("Drawn", "log.every=100"))
    assert metrics_of(RUN)[-1]["episode_return"] == pytest.approx(score()["return"])
