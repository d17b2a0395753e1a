"""Disks that fail, and files that are damaged or too large."""

import ctypes
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from failing_disk import FULL, fail_in_turn, files_in
from harness import (
    CONFIGS,
    command,
    fingerprint,
    rewrite_metadata,
    rltrain,
    rltrain_json,
    sets,
)

RUN = Path("run")
LAST = RUN / "checkpoints/last.safetensors"
SHORT = [
    CONFIGS / "a2c.toml",
    *sets("run.steps=1200", "eval={every=400, episodes=2}", "log.every=200", "checkpoint.keep=2"),
]


@pytest.fixture
def paused():
    rltrain("run", *SHORT, "--out", RUN, *sets("run.stop_at=800"))


def test_each_write_flush_and_rename_fails_in_turn_and_a_resume_gives_the_unbroken_run():
    rltrain("run", *SHORT, "--out", "whole")
    unbroken = fingerprint(Path("whole"))
    words = ["run", *SHORT, "--out", RUN.resolve(), "--resume"]
    injected = set()
    for operation, done in fail_in_turn(command(*words), RUN):
        injected.add(operation)
        failures = [line for line in done.stderr.splitlines() if FULL in line]
        only_the_log = all("log.txt" in line for line in failures)
        assert done.returncode == (0 if only_the_log else 1), done.stderr
        assert failures and str(RUN.resolve()) in failures[-1]
        for checkpoint in RUN.glob("checkpoints/*.safetensors"):
            rltrain("inspect", checkpoint)
        rltrain(*words)
        assert fingerprint(RUN) == unbroken, done.stderr
        shutil.rmtree(RUN)
    assert injected == {"write", "flush", "rename"}


def test_a_log_that_cannot_be_written_is_named_once_and_the_run_goes_on(paused):
    (RUN / "log.txt").unlink()
    (RUN / "log.txt").symlink_to("/dev/full")
    assert rltrain("resume", RUN).stderr.count("No space left on device") == 1


def obey_permissions():
    drop_capability, override_writing, override_reading = 24, 1, 2
    for capability in (override_writing, override_reading):
        ctypes.CDLL(None).prctl(drop_capability, capability, 0, 0, 0)


def test_a_folder_that_cannot_be_entered_does_not_end_the_search_for_runs(finished):
    Path("lost+found").mkdir(mode=0)
    RUN.symlink_to(finished)
    done = rltrain("best", ".", preexec_fn=obey_permissions)
    assert "run/checkpoints" in done.stdout
    assert "lost+found is left out: Permission denied" in done.stderr


def test_a_read_only_directory_is_named_and_can_still_be_read(paused):
    before = files_in(RUN)
    subprocess.run(["chmod", "-R", "a-w", RUN], check=True)
    for words in (["resume", RUN], ["run", *SHORT, "--out", RUN / "inner"]):
        said = rltrain(*words, status=1, preexec_fn=obey_permissions).stderr
        assert "run/" in said and "Permission denied" in said
    rltrain("eval", "--checkpoint", RUN, preexec_fn=obey_permissions)
    subprocess.run(["chmod", "-R", "u+w", RUN], check=True)
    assert files_in(RUN) == before


def test_a_closed_stdout_is_an_error_that_costs_no_result():
    done = rltrain("run", *SHORT, "--out", RUN, status=1, preexec_fn=lambda: os.close(1))
    assert "cannot write to stdout" in done.stderr
    assert rltrain_json("resume", RUN)["status"] == "completed"


def test_a_flipped_bit_or_a_truncation_is_detected_anywhere(paused):
    whole = LAST.read_bytes()
    for at in [*range(0, 48, 3), *range(48, len(whole), len(whole) // 20), len(whole) - 1]:
        flipped = whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]
        for damaged in (flipped, whole[:at]):
            Path("bad.safetensors").write_bytes(damaged)
            said = rltrain("eval", "--checkpoint", "bad.safetensors", status=1).stderr
            assert "bad.safetensors" in said and ("damaged" in said or "cut short" in said)


@pytest.mark.parametrize("cut", [False, True])
def test_resume_repairs_incomplete_last_lines(paused, cut):
    for name in ("metrics.jsonl", "log.txt"):
        text = (RUN / name).read_text()
        (RUN / name).write_text(text[:-9] if cut else text + '{"step": 9')
    rltrain("report", RUN, "--out", "report.html")
    rltrain("resume", RUN)
    steps = [json.loads(line)["step"] for line in (RUN / "metrics.jsonl").read_text().splitlines()]
    assert steps == [step for step in range(200, 1201, 200) if not (cut and step == 800)]
    assert all(line.count(" info: ") < 2 for line in (RUN / "log.txt").read_text().splitlines())


@pytest.mark.parametrize("name", ["results.json", "checkpoints/last.safetensors"])
def test_a_newer_format_is_refused_and_left_alone(paused, name):
    path = RUN / name
    if name == "results.json":
        path.write_text(path.read_text().replace('"format": 2', '"format": 3'))
        (RUN / "config.toml").write_text("future = true")
    else:
        rewrite_metadata(path, format="3")
    before = files_in(RUN)
    said = rltrain("resume", RUN, status=1).stderr
    assert name in said and "from a newer rltrain" in said
    assert files_in(RUN) == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#" * 2**21, "larger than the limit"),
        ("a." * 200_000 + "a = 1", "nested more than 64 deep"),
        ("[" + '"a" . ' * 100_000 + "a]", "nested more than 64 deep"),
        ("a = " + "{a = " * 100 + "1" + "}" * 100, "nested more than 64 deep"),
        ("a = " + "[" * 200_000, "nested"),
        ("".join(f"k{i} = 1\n" for i in range(80_000)), "more than 10,000 keys"),
    ],
    ids=range(6),
)
def test_a_config_beyond_the_limits_is_refused(text, cause):
    Path("huge.toml").write_text(text)
    assert cause in rltrain("run", "huge.toml", status=2).stderr


def test_files_beyond_the_limits_are_refused_unread(paused):
    assert "not written by rltrain" in rltrain("eval", "--checkpoint", "/dev/zero", status=1).stderr
    for path, words in {LAST: ["inspect", LAST], RUN / "results.json": ["compare", RUN]}.items():
        os.truncate(path, 2**42)
        assert "larger than the limit" in rltrain(*words, status=1).stderr
    (RUN / "results.json").write_text("[" * 1_000_000)
    assert "nested more than" in rltrain("compare", RUN, status=1).stderr
