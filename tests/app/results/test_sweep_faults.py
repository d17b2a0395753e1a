"""What the machine does to a run never counts for or against its trial."""

import itertools
import os
import shutil
import signal
from pathlib import Path

import pytest
from failing_disk import FULL, fail_in_turn
from harness import command, processes_here, rltrain, rltrain_json, sets, wait_for
from test_sweep import summary_of, timeless, write

OUT = Path("runs/s")
PBT = """
log.tensorboard = false
[sweep]
method = "pbt"
population = 2
every = 900
seeds = 1
leaders = 1
confirm_seeds = 1
parameters = { "optimizer.lr" = { log = [1e-3, 1e-1] } }
"""
SHARES = 4


@pytest.mark.parametrize("once", [True, False], ids=["once", "from then on"])
@pytest.mark.parametrize("share", range(SHARES))
def test_each_write_of_a_pbt_sweep_fails_in_turn_and_the_next_command_mends_it(share, once):
    words = ["sweep", write(PBT), "--jobs", 1, *sets("run.steps=1800", "log.every=900")]
    unbroken = timeless(rltrain_json(*words))
    assert any("parent" in trial for trial in unbroken["trials"])
    winner = (OUT / "best.toml").read_text()
    shutil.rmtree(OUT)
    injected = set()
    numbers = itertools.count(1 + share, SHARES)
    for operation, done in fail_in_turn(command(*words), OUT, once=once, numbers=numbers):
        injected.add(operation)
        assert done.returncode == 0 or (done.returncode == 1 and FULL in done.stderr), done.stderr
        assert timeless(rltrain_json(*words)) == unbroken, done.stderr
        assert (OUT / "best.toml").read_text() == winner
        assert not list(OUT.glob("*.partial"))
        shutil.rmtree(OUT)
    assert injected == {"write", "flush", "rename"}


def test_a_run_that_is_killed_from_outside_goes_on(start):
    words = ["sweep", write(PBT), "--jobs", 1, *sets("run.steps=1800", "env.delay.seconds=2e-4")]
    rltrain(*words, "--out", "whole")
    sweep = start(*words)
    children = set()
    wait_for(lambda: children.update(processes_here().keys() - {sweep.pid}) or children)
    os.kill(children.pop(), signal.SIGKILL)
    assert "it starts again from its checkpoint" in sweep.communicate()[1]
    assert timeless(summary_of()) == timeless(summary_of("whole"))
