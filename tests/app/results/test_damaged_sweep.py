"""One file of a halving sweep is deleted, emptied or cut, and the commands are tried on it."""

import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import CONFIGS, DAMAGES, command, rltrain, rltrain_json, sets, wait_for

SWEEP = Path("out")
CONFIG = f"""
extends = "{CONFIGS / "a2c.toml"}"
run.steps = 1600
sync.workers = 1
network.hidden = [8]
eval = {{ every = 1000, episodes = 2 }}
[sweep]
method = "halving"
trials = 2
rungs = 2
reduction = 2
leaders = 1
seeds = 1
confirm_seeds = 0
parameters.optimizer.lr = {{ log = [1e-3, 3e-2] }}
"""
RUN_SWEEP = ["sweep", "s.toml", "--out", SWEEP]
TIMED = {"seconds", "cpu_seconds", "steps_per_second", "time", "checkpoint"}
# Each command, and the files whose damage it must mention.
COMMANDS = {
    "sweep": (RUN_SWEEP, r"sweep\.json|trials\.csv|best\.toml|.*\d{4}/config|.*rung-|.*results"),
    "best": (["best", SWEEP], r"sweep\.json"),
    "compare": (["compare", SWEEP], r".*results"),
    "report": (["report", SWEEP, "--out", "report.html"], r"sweep\.json|.*results"),
}


@pytest.fixture
def original():
    Path("s.toml").write_text(CONFIG)
    rltrain(*RUN_SWEEP)
    return SWEEP.rename("original")


def timeless(value):
    if isinstance(value, dict):
        return {key: timeless(inner) for key, inner in value.items() if key not in TIMED}
    return [timeless(item) for item in value] if isinstance(value, list) else value


def try_on_copy(original, words, damage=lambda path: None, file=""):
    shutil.rmtree(SWEEP, ignore_errors=True)
    shutil.copytree(original, SWEEP)
    damage(SWEEP / file)
    return subprocess.run(command(*words, "--json"), capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_gives_the_same_result_or_says_what_to_do(original, name):
    words, mentions = COMMANDS[name]
    expected = timeless(json.loads(try_on_copy(original, words).stdout))
    files = [str(path.relative_to(original)) for path in original.rglob("*") if path.is_file()]
    assert sum("rung-" in file for file in files) == 3

    for file in files:
        for how, damage in DAMAGES.items():
            done = try_on_copy(original, words, damage, file)
            case = f"{file} {how}: {done.stderr}"
            if re.match(mentions, file):
                assert file in done.stderr, case
            if done.returncode != 0 or timeless(json.loads(done.stdout)) != expected:
                assert name != "sweep", case
                assert file in done.stderr, case
                assert "the same `rltrain sweep` command rebuilds it" in done.stderr, case
            if name == "sweep" and re.match(mentions, file):
                assert (SWEEP / file).stat().st_size > (original / file).stat().st_size * 0.7, case


def test_a_lost_record_of_which_there_is_no_copy_is_trained_again(original):
    """Format 1 allows records without "earlier"."""
    expected = timeless(json.loads(try_on_copy(original, RUN_SWEEP).stdout))
    (later,) = SWEEP.glob("trials/*/seed-1.rung-1.json")
    record = json.loads(later.read_text())
    del record["earlier"]
    later.write_text(json.dumps(record))
    first = later.with_name("seed-1.rung-0.json")
    score = json.loads(first.read_text())["score"]
    first.write_text("")

    done = rltrain(*RUN_SWEEP, "--json")
    assert "by training to that rung again" in done.stderr
    assert json.loads(first.read_text())["score"] == score
    assert timeless(json.loads(done.stdout)) == expected
    assert not list(SWEEP.glob("trials/*/*.again"))


def test_a_sweep_whose_directory_is_deleted_fails_and_leaves_the_next_sweep_alone(start):
    Path("s.toml").write_text(CONFIG)
    old = start(*RUN_SWEEP, "--jobs", 1, *sets("env.delay.seconds=0.002", "log.every=10"))
    wait_for(lambda: any(SWEEP.glob("trials/*/seed-1/metrics.jsonl")))
    old.send_signal(signal.SIGSTOP)
    SWEEP.rename("moved")
    new = rltrain_json(*RUN_SWEEP)
    old.send_signal(signal.SIGCONT)
    assert old.wait(30) == 1
    assert "deleted or moved" in old.stderr.read()
    assert json.loads((SWEEP / "sweep.json").read_text()) == new
