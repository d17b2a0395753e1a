"""Slurm's variables, and the batch script of docs/sync.md, with stand-ins for Slurm's programs."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import CONFIGS, ROOT, results_of, rltrain, sets, train


def test_a_shell_in_a_job_step_is_no_launcher(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    train("run", "a2c.toml", "run.steps=1000")
    rltrain("resume", "run", *sets("run.steps=2000"))
    assert results_of(Path("run"))["steps"] == 2000


def test_with_allreduce_slurms_tasks_must_be_ranks(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    words = ["run", CONFIGS / "a2c.toml", "--out", "run", *sets("sync.kind=allreduce")]
    assert "the launcher started 4 ranks" in rltrain(*words, status=2).stderr


@pytest.mark.parametrize(("status", "requeues", "fails"), [(0, 0, 0), (143, 1, 0), (1, 0, 1)])
def test_the_batch_script_requeues_only_a_stopped_run_and_keeps_its_directory(
    status, requeues, fails
):
    (script,) = re.findall(
        r"```sh\n(#!/bin/sh\n#SBATCH.*?)```", (ROOT / "docs/sync.md").read_text(), re.S
    )
    stand_ins = f'srun() {{ echo "$@"; return {status}; }}\nscontrol() {{ echo "$@"; }}\n'
    done = subprocess.run(
        ["/bin/sh", "-c", stand_ins + script],
        env={"SLURM_JOB_ID": "77", "SLURM_CPUS_PER_TASK": "16"},
        capture_output=True,
        text=True,
    )
    launch, *rest = done.stdout.splitlines()
    assert "-c 16" in launch and "--resume" in launch and "77" not in launch
    assert (rest, done.returncode) == (["requeue 77"] * requeues, fails)
