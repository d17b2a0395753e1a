"""Scores of different tasks are never pooled, ranked or tested against each other."""

import csv
import shutil
from pathlib import Path

import pytest
from harness import SUPPORT, rltrain, rltrain_json, sets, train
from test_sweep import summary_of, write

TASKS = ["Acrobot-v1", "CartPole-v1"]
GRID = f"""
[sweep]
seeds = 2
leaders = 1
confirm_seeds = 1
parameters."env.id" = {TASKS}
variants = {{ adam = {{ optimizer.kind = "adam" }}, rmsprop = {{}} }}
"""


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    home = tmp_path_factory.mktemp("tasks")
    rltrain("sweep", write(GRID, home), "--out", home / "out", *sets("run.steps=900"))
    return home / "out"


def test_each_task_has_its_own_winner_and_the_sweep_has_none(swept):
    summary = summary_of(swept)
    assert summary["best"] is None and not (swept / "best.toml").exists()
    winners = [group["best"] for group in summary["groups"]]
    assert [winner["parameters"]["env.id"] for winner in winners] == TASKS
    for task, winner in zip(TASKS, winners, strict=True):
        assert rltrain_json("inspect", swept / winner["config"])["config"]["env"]["id"] == task
    rows = csv.DictReader((swept / "trials.csv").read_text().splitlines())
    assert [(row["task"], row["rank"]) for row in rows] == [(t, r) for t in TASKS for r in "12"]


@pytest.mark.parametrize("by", [[], ["--by", "variant"], ["--by", "optimizer.kind"]], ids=str)
def test_compare_keeps_to_one_task_in_each_group_and_pair(swept, by):
    compared = rltrain_json("compare", swept, *by)
    assert [group["task"] for group in compared["groups"]] == sorted(2 * TASKS)
    task_of = [group["task"] for group in compared["groups"]]
    pairs = [(task_of[pair["a"]], task_of[pair["b"]]) for pair in compared["comparisons"]]
    assert pairs == [(task, task) for task in TASKS]


def test_plot_draws_a_line_for_each_task(swept):
    drawn = rltrain_json("plot", swept, "--by", "variant", "--out", "lines.csv")
    assert len(drawn["lines"]) == 4


def test_best_refuses_to_choose_between_tasks(swept):
    for words in (["best", swept], ["eval", "--checkpoint", swept]):
        assert "different tasks cannot be ranked" in rltrain(*words, status=2).stderr
    assert Path(rltrain("best", swept / "trials/0000").stdout.strip()).exists()


def test_files_of_one_name_in_two_folders_are_two_tasks(python_on_path):
    for folder in "ab":
        Path(folder).mkdir()
        shutil.copy(SUPPORT / "own_envs.py", folder)
        env = f"env={{kind='gymnasium', id='{folder}/own_envs.py:Shop'}}"
        train(f"runs/{folder}", "a2c.toml", env, "run.steps=1")
    assert "different tasks" in rltrain("best", "runs", status=2).stderr


def test_a_search_cannot_choose_the_task():
    tpe = sets("sweep={method='tpe', trials=6, startup=6}")
    assert "in sweep.by" in rltrain("sweep", write(GRID), *tpe, "--dry-run", status=2).stderr
