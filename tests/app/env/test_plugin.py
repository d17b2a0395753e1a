"""The C example, as it is and with faults written in."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, fingerprint, metrics_of, results_of, rltrain, rltrain_json, sets
from plugin import build

RUN = Path("run")
STEP = "corridor->place += chosen[0] == 1 ? 1 : -1;"


@pytest.mark.parametrize("example", ["corridor.c", "corridor_batch.c"])
def test_the_example_learns_resumes_exactly_and_needs_trust(example):
    words = [*build(example=example), *sets("env.frame_stack=2", "env.time_limit=20")]
    rltrain(*words, "--out", "whole")
    assert results_of(Path("whole"))["best"]["holdout"]["is_success"] == 1
    rltrain(*words, "--out", RUN, *sets("run.stop_at=9000"))
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))
    assert "mine.so" in rltrain("eval", "--checkpoint", RUN, status=2).stderr
    assert rltrain_json("eval", "--checkpoint", RUN, "--trust")["metrics"]["is_success"] == 1
    done = rltrain("eval", "--checkpoint", RUN, "--trust", "--video=a.gif", status=2)
    assert "no renderer" in done.stderr


def test_a_version_1_plugin_gives_the_same_run_with_its_own_header_and_with_todays():
    source, strict = ROOT / "tests/data/plugin-1", ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    for name, include in (("old", source), ("new", ROOT / "include")):
        flags = ["-shared", "-fPIC", "-I", include, source / "corridor.c", "-o", f"{name}.so"]
        subprocess.run(["cc", *strict, *flags], check=True)
        words = ["run", ROOT / "examples/c/corridor.toml", *sets(f"env.library={name}.so")]
        rltrain(*words, "--out", name, *sets("run.steps=4000"))
        assert "has no `set`" in rltrain(*words, *sets("env.randomize.x=[0, 1]"), status=2).stderr
    assert fingerprint(Path("old")) == fingerprint(Path("new"))


@pytest.mark.parametrize("example", ["corridor.c", "corridor_batch.c"])
def test_a_curriculum_calls_set_and_resumes_exactly(example):
    ramp = "env.curriculum.step_cost={from=100, to=0}", "env.metrics.is_success=last"
    words = [*build(example=example), *sets(*ramp, "run.steps=8000")]
    score = rltrain_json(*words, "--out", "whole")["best"]["holdout"]
    assert score["return"] == score["is_success"]
    first, *_, last = metrics_of(Path("whole"))
    assert first["episode_return"] < -100 * first["episode_length"] / 2 < last["episode_return"]
    assert 0 < first["episode_is_success"] < last["episode_is_success"] <= 1
    rltrain(*words, "--out", RUN, *sets("run.stop_at=3000"))
    rltrain("resume", RUN)
    assert fingerprint(RUN) == fingerprint(Path("whole"))
    said = rltrain(*words, *sets("env.randomize.width=[1, 2]"), status=2).stderr
    assert "cannot set 'width' to 1: only step_cost can be set" in said


@pytest.mark.parametrize(
    ("old", "new", "status", "cause"),
    [
        (": RLTRAIN_TRUNCATED", ": 3", 1, "its `dones` must be"),
        ("teacher[0] = (float)", "(void)teacher; (void)", 1, "the teacher's action is missing"),
        ("free, reset, step,", "free, reset, NULL,", 2, "it must set create"),
    ],
)
def test_a_batch_plugins_error_is_reported_with_its_cause(old, new, status, cause):
    assert cause in rltrain(*build(old, new, example="corridor_batch.c"), status=status).stderr


def test_without_save_a_resume_restarts_episodes_and_printing_does_no_harm():
    words = build("metric, save, load, set};", 'metric};\n puts("hello");')
    done = rltrain(*words, "--out", RUN, "--json", *sets("run.stop_at=2000"))
    assert (json.loads(done.stdout)["steps"], "hello" in done.stderr) == (2048, True)
    assert "its episodes restart" in rltrain("resume", RUN).stderr


@pytest.mark.parametrize(
    ("old", "new", "status", "cause"),
    [
        (STEP, 'return "it is dark";', 1, "mine failed at step 1: it is dark"),
        (STEP, "sleep(600);", 1, "has stalled in mine at step 1"),
        (
            "? 1 : -corridor->step_cost",
            "/ 0.0",
            1,
            "mine failed at step 1: the reward is not finite",
        ),
        (".shape = {2}", ".shape = {0}", 1, "observation cannot have the shape [0]"),
        ("RLTRAIN_ENV_VERSION,", "99,", 2, "version 99"),
        ("rltrain_env_entry(void)", "other(void)", 2, "no rltrain_env_entry"),
        ('"length") != 0', '"size") != 0', 2, "the only option is length"),
    ],
)
def test_a_plugin_error_is_reported_with_its_cause(old, new, status, cause):
    words = [*build(old, new), "--out", RUN, *sets("sync.timeout=1")]
    assert cause in rltrain(*words, status=status).stderr


def test_check_finds_a_state_that_is_not_all_loaded():
    _, *words = build("memcpy(env, state, size);", "")
    findings = rltrain_json("check", *words, status=1)["findings"]
    assert [finding["topic"] for finding in findings if finding["verdict"] == "failed"] == [
        "saving"
    ]


def test_check_finds_a_state_that_loads_only_where_it_was_saved():
    load = (
        ";\n}\n\nstatic const char* load(void* env, size_t copy, const void* state, size_t size) {"
    )
    _, *words = build(load, f" + copy{load} size -= copy;", example="corridor_batch.c")
    assert "that is not a corridor's state" in rltrain("check", *words, status=1).stdout


def test_readers_call_a_run_failed_whose_plugin_crashed():
    crash = "static int steps;\n if (++steps > 3000) *(volatile int*)0 = 0;\n"
    words = [*build(STEP, crash + STEP), "--out", RUN, *sets("eval={every=1000, episodes=1}")]
    rltrain(*words, status=-signal.SIGSEGV)
    assert f"{RUN} failed before its end" in rltrain("best", RUN).stderr
    done = rltrain("report", RUN, "--out", "report.html")
    assert f"{RUN} failed before its end" in done.stderr
