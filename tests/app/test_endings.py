"""Runs that end short of what was asked are called what they are."""

import csv
import json
from pathlib import Path

import pytest
from harness import CONFIGS, results_of, rltrain, rltrain_json, sets, train

BUDGETED = f"""
extends = "{CONFIGS / "a2c.toml"}"
run = {{ steps = 1e9, seconds = 0.1 }}
[sweep]
seeds = 1
confirm_seeds = 0
parameters.optimizer.lr = [1e-3, 1e-4]
"""


def test_runs_with_a_time_budget_are_shown_with_the_steps_that_they_reached():
    Path("s.toml").write_text(BUDGETED)
    assert "time budget of 0.1 s" in rltrain("sweep", "s.toml", "--dry-run").stdout
    assert "time budget of 0.1 s" in rltrain("sweep", "s.toml").stdout
    trials = rltrain_json("sweep", "s.toml")["trials"]
    reached = [results_of(Path("runs/s/trials", t["trial"], "seed-1"))["steps"] for t in trials]
    assert [(t["time_budget"], t["steps"]) for t in trials] == [(0.1, steps) for steps in reached]
    with Path("runs/s/trials.csv").open() as file:
        assert [int(row["steps"]) for row in csv.DictReader(file)] == reached

    assert "time budget of 0.1 s" in rltrain("compare", "runs/s").stdout
    groups = rltrain_json("compare", "runs/s")["groups"]
    assert {(g["time_budget"], g["steps"]) for g in groups} == {(0.1, steps) for steps in reached}


@pytest.mark.parametrize("lost", ["seed-1.rung-0.json", "seed-1/results.json"])
def test_a_repair_gives_no_run_a_second_time_budget(lost):
    Path("s.toml").write_text(BUDGETED)
    before = rltrain_json("sweep", "s.toml")
    Path("runs/s/trials/0000", lost).unlink()
    done = rltrain("sweep", "s.toml", "--json")
    assert lost in done.stderr
    assert json.loads(done.stdout) == before


def test_a_run_that_ends_within_its_warm_up_says_so_at_its_start_and_its_end():
    short = sets("run.steps=500", "algorithm.warmup=1000", "eval.episodes=1")
    warnings = rltrain("run", CONFIGS / "dqn.toml", "--out", "run", *short).stderr
    assert "run.steps ends within algorithm.warmup" in warnings
    assert "ended before its first update" in warnings


def test_a_sweep_warns_if_any_trial_ends_within_its_warm_up():
    Path("s.toml").write_text(
        f'extends = "{CONFIGS / "dqn.toml"}"\nrun.steps = 500\n'
        "sweep.parameters.algorithm.warmup = [100, 1000]\n"
    )
    assert "within algorithm.warmup" in rltrain("sweep", "s.toml", "--dry-run").stderr


def test_a_run_that_learned_has_no_such_warning():
    train("run", "dqn.toml", "run.steps=1500", "algorithm.warmup=100", "eval.episodes=1")
    assert "warning" not in Path("run/log.txt").read_text()
