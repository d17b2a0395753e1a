"""compare --tasks, plot --tasks and --profile, and a sweep over tasks."""

import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import results_of, rltrain, rltrain_json, sets
from scipy import stats
from test_sweep import write

TASKS = ["Acrobot-v1", "CartPole-v1", "MountainCar-v0"]
LOWS, HIGHS = np.array([-1500, 20.5, -200]), np.array([-80, 1234.5, -100])
BY_TASK = "--tasks", "env.id"


@pytest.fixture
def scores(finished):
    """The normalised scores of runs/slow and runs/fast, as [seed, task]."""
    rng = np.random.default_rng(0)
    scores = {"slow": rng.uniform(0, 0.8, (7, 3)), "fast": rng.uniform(0.4, 1.2, (7, 3))}
    for lr, (name, table) in enumerate(scores.items(), 1):
        for (seed, task), score in np.ndenumerate(table):
            results = results_of(finished) | {"seed": seed}
            config = results["config"]
            config["run"] |= {"seed": seed, "steps": 1000 * (task + 1)}  # Each task has its own.
            config["env"]["id"], config["optimizer"]["lr"] = TASKS[task], lr
            results["best"]["holdout"]["return"] = LOWS[task] + score * (HIGHS - LOWS)[task]
            results["baseline"]["return"] = LOWS[task]
            Path(f"runs/{name}/{task}-{seed}").mkdir(parents=True)
            Path(f"runs/{name}/{task}-{seed}/results.json").write_text(json.dumps(results))
    lines = [f"{task},{low},{high}" for task, low, high in zip(TASKS, LOWS, HIGHS, strict=True)]
    Path("scale.csv").write_text("\n".join(["task,low,high", *lines]) + "\n")
    return scores


def compared(*words):
    return rltrain_json("compare", "runs", *BY_TASK, *words)


def stratified(statistic, table):
    """SciPy resamples each sample apart, so a sample is a task."""
    pooled = lambda *tasks, axis: statistic(np.concatenate(tasks, axis), axis=axis)  # noqa: E731
    found = stats.bootstrap(tuple(table.T), pooled, method="percentile", random_state=1)
    return [statistic(table.ravel(), axis=0), *found.confidence_interval]


def iqm(values, axis):
    return stats.trim_mean(values, 0.25, axis=axis)


def test_the_aggregate_and_its_interval_match_scipy(scores):
    fast, slow = compared("--normalize", "scale.csv")["groups"]
    assert (fast["settings"], fast["missing"]) == ({"optimizer.lr": 2}, [])
    for group, table in ((fast, scores["fast"]), (slow, scores["slow"])):
        value, low, high = stratified(iqm, table)
        assert group["score"]["value"] == pytest.approx(value)
        assert list(group["score"].values()) == pytest.approx([value, low, high], abs=0.015)
        assert list(group["tasks"].values()) == pytest.approx(iqm(table, 0))
    wins = (scores["slow"][:, None] > scores["fast"][None]).mean()
    assert (slow["beats_first"]["value"], slow["verdict"]) == (pytest.approx(wins), "worse")


def test_without_a_file_0_is_random_play_and_1_the_best_group(scores):
    document = compared()
    assert [task["low"] for task in document["tasks"]] == pytest.approx(LOWS)
    fast, slow = (list(group["tasks"].values()) for group in document["groups"])
    assert fast == pytest.approx([1, 1, 1])
    assert slow == pytest.approx(iqm(scores["slow"], 0) / iqm(scores["fast"], 0))


def test_a_missing_task_or_seed_is_named_and_never_filled_in(scores):
    for seed in range(7):
        shutil.rmtree(f"runs/fast/0-{seed}")
    shutil.rmtree("runs/slow/1-4")
    slow, fast = compared("--normalize", "scale.csv")["groups"]
    assert (fast["missing"], fast["score"]["value"]) == (["Acrobot-v1"], None)
    assert (slow["missing"], slow["runs"]) == (["seed 4 of CartPole-v1"], 20)
    text = rltrain("compare", "runs", *BY_TASK, "--csv", "table.csv").stdout
    assert "optimizer.lr=2 lacks Acrobot-v1." in text and "lacks seed 4 of CartPole-v1." in text
    assert "Acrobot-v1" in Path("table.csv").read_text().splitlines()[2]
    said = rltrain("plot", "runs", *BY_TASK, "--profile", "--out", "profile.svg").stderr
    assert "lacks Acrobot-v1, so it is left out" in said and "seed 4 of CartPole-v1" in said


def test_the_profile_is_the_share_of_runs_above_each_score(scores):
    words = "runs/fast", "runs/slow", *BY_TASK, "--normalize", "scale.csv", "--profile"
    rltrain("plot", *words, "--out", "profile.csv")
    rows = list(csv.DictReader(Path("profile.csv").read_text().splitlines()))
    for row in rows[5::40]:
        above = scores[row["group"]] > float(row["score"])
        share, low, high = (
            stratified(np.mean, above.astype(float)) if 0 < above.mean() < 1 else [above.mean()] * 3
        )
        assert float(row["share"]) == pytest.approx(share)
        assert [float(row["ci_low"]), float(row["ci_high"])] == pytest.approx([low, high], abs=0.05)


def test_each_task_has_a_panel_and_a_group_one_colour(scores):
    words = "runs/fast", "runs/slow", *BY_TASK, "--rename", "Acrobot-v1=<Acrobot>"
    rltrain("plot", *words, "--out", "figure.svg")
    figure = ElementTree.parse("figure.svg").getroot()
    panels = figure.findall("{*}g")
    assert [panel.find("{*}text").text for panel in panels] == ["<Acrobot>", *TASKS[1:]]
    colours = [
        [line.get("stroke") for line in part.findall("{*}polyline")] for part in [*panels, figure]
    ]
    assert colours == [["#0072b2", "#d55e00"]] * 4
    assert [text.text for text in figure.findall("{*}text")][:2] == ["fast", "slow"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "task,low,high\r\n{0},-1500,-80\r\n{1},20.5,1234.5\r\n{2},-200,-100\r\n,,\r\n",
            "utf-8-sig",
        ),
        ("Task;Low;High\n{0};-1.500;-80\n{1};20,5;1.234,5\n{2};-200;-100", "cp1252"),
        (
            "task\tlow\thigh\r{0}\t\u22121\u00a0500\t-80\r{1}\t20,5\t1\u202f234,5\r{2}\t-2E2\t-100\r",
            "utf-16",
        ),
        (
            '"high","note","task","low"\n-80,"a, ""b""\nc",{0},"-1,500"\n'
            '"1,234.50",,{1},20.5\n-100,,{2},-200',
            "utf-8",
        ),
        (
            "sep=|\n# From the paper.\n task | low | high \n\n"
            "{0}|-1500|-80\n{1}|+20.5|1234.5\n{2}|-200|-100\nPong|0|1",
            "utf-8",
        ),
    ],
)
def test_the_references_are_read_as_spreadsheets_save_them(scores, text, encoding):
    Path("saved.csv").write_bytes(text.format(*TASKS).encode(encoding))
    assert (
        compared("--normalize", "saved.csv")["tasks"]
        == compared("--normalize", "scale.csv")["tasks"]
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("name,min,max\n", "one column 'task'"),
        ("task,low,high\nAcrobot-v0,0,1", "no line for the task 'Acrobot-v1'; the nearest is"),
        ("task,low,high\nA,0,1,5", "line 2: it has more cells"),
        ("task,low,high\nA,0,", "line 2: it has too few"),
        ("task,low,high\nA,n/a,1", "'n/a' is no number"),
        ("task,low,high\n,0,1", "it names no task"),
        ("task,low,high\n" + "".join(f"{task},1,0\n" for task in TASKS), "swap its low and high"),
        ("task,low,high\nA,1,1", "low and high are equal"),
        ("task,low,high\nA,0,1\n\nA,0,2", "line 4: 'A' already has other scores"),
        ('task,low,high\nA,0,"1,234"', "may be 1.234 or 1234"),
        ("task;low;high\nA;0;1.234", "may be 1.234 or 1234"),
        ('task,low,high\n"A,0,1', "a quote is never closed"),
        ("PK\x03\x04", "save it as CSV"),
    ],
)
def test_doubtful_references_are_refused(scores, text, cause):
    Path("bad.csv").write_text(text)
    assert cause in rltrain("compare", "runs", *BY_TASK, "--normalize", "bad.csv", status=2).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["compare", "--tasks", "env.idd"], "did you mean 'env.id'"),
        (["compare", "--tasks", "optimizer.lr"], "would pool the tasks"),
        (["compare", "--normalize", "scale.csv"], "needs --tasks"),
        (["compare", *BY_TASK, "--target", "1"], "cannot go with --tasks"),
        (["plot", "--profile", "--out", "a.svg"], "needs --tasks"),
    ],
)
def test_a_misuse_is_named(scores, words, cause):
    assert cause in rltrain(words[0], "runs", *words[1:], status=2).stderr


def test_a_sweep_ranks_its_settings_over_its_tasks_and_shows_findings():
    grid = "{ 'env.id' = ['Acrobot-v1', 'CartPole-v1'], 'optimizer.lr' = [0, 2e-3] }"
    words = (
        write(f"[sweep]\nseeds = 2\nconfirm_seeds = 0\nparameters = {grid}"),
        *sets("run.steps=6e4"),
    )
    text = rltrain("sweep", *words).stdout
    summary = rltrain_json("sweep", *words)
    learning, frozen = summary["across_tasks"]["groups"]
    assert (learning["settings"], frozen["settings"]) == (
        {"optimizer.lr": 2e-3},
        {"optimizer.lr": 0},
    )
    assert list(learning["tasks"].values()) == pytest.approx([1, 1])
    assert frozen["score"]["value"] < 0.5
    for trial in summary["trials"]:
        runs = [
            results_of(Path(f"runs/s/trials/{trial['trial']}/seed-{run['seed']}"))
            for run in trial["runs"]
        ]
        assert trial["baseline"] == pytest.approx(
            np.mean([run["baseline"]["return"] for run in runs])
        )
        assert [run["interval"] for run in trial["runs"]] == [
            run["best"]["interval"] for run in runs
        ]
        assert trial["interval"][0] <= trial["holdout"] <= trial["interval"][1]
        assert trial["winner"] == (trial["parameters"]["optimizer.lr"] > 0)
    assert "no_better_than_random" in text and "Over all tasks:" in text
    assert text.count("on held-out episodes (95% interval") == 2
